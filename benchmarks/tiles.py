"""Simulated full-size MODIS tiles, with the texture that makes real ones costly to compress."""

import os
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage

from snowmap.rasters.grid import tile_grid
from tests.helpers import write_hdf5

GRID, FIRST = tile_grid(18, 4), date(2010, 9, 1)


def _field(random: np.random.Generator, *scales: int) -> np.ndarray:
    parts = [
        scale**0.6
        * ndimage.zoom(random.standard_normal((2400 // scale,) * 2, np.float32), scale, order=1)
        for scale in scales
    ]
    return (total := sum(parts)) / total.std()


def name(day: int) -> str:
    return f"MOD10A1.A{FIRST + timedelta(day):%Y%j}.h18v04.simulated.tif"


def write_tiles(folder: Path, days: int) -> None:
    """Half of each tile is cloud, and the snow line falls and rises once."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(0)
    terrain, sky = _field(random, 400, 80, 16, 4, 2), _field(random, 300, 60, 12, 3)
    grain = _field(random, 2, 1)
    profile = {"width": 2400, "height": 2400, "count": 1, "dtype": "uint8", "nodata": 255}
    profile |= {"crs": GRID.crs, "transform": GRID.transform, "compress": "deflate"}
    profile |= {"tiled": True, "blockxsize": 512, "blockysize": 512, "num_threads": "all_cpus"}
    for day in range(days):
        line = 1.6 - 2.4 * np.sin(np.pi * day / days)
        ndsi = 75 * np.tanh(2 * (terrain - np.float32(line)))
        ndsi += 6 * np.roll(grain, random.integers(2400, size=2), (0, 1))
        codes = np.where(ndsi < 10, 0, ndsi.clip(0, 100)).astype(np.uint8)
        codes[terrain < -1.9] = 237
        codes[np.roll(sky, random.integers(2400, size=2), (0, 1)) > random.normal(0, 0.4)] = 250
        with rasterio.open(folder / name(day), "w", **profile) as file:
            file.write(codes, 1)
            file.update_tags(SIMULATED="yes")


def repeat(source: Path, folder: Path, days: int, *, stretch: bool = False) -> Path:
    """A longer series, of links to the same files: over and over, or each for several days."""
    folder.mkdir()
    files = sorted(source.iterdir())
    for day in range(days):
        os.link(
            files[day * len(files) // days if stretch else day % len(files)], folder / name(day)
        )
    return folder


def write_viirs(folder: Path, days: int) -> Path:
    """The same ground, widened to a VIIRS tile, in HDF5 granules."""
    write_tiles(tiffs := folder.with_name(f"{folder.name}-tiffs"), days)
    for day, path in enumerate(sorted(tiffs.iterdir())):
        with rasterio.open(path) as file:
            ndsi = np.pad(file.read(1), (0, 600), "reflect")
        granule = folder / f"VNP10A1.A{FIRST + timedelta(day):%Y%j}.h18v04.simulated.h5"
        transform = tile_grid(18, 4, 3000).transform
        write_hdf5(granule, {"NDSI_Snow_Cover": ndsi}, transform, compression="gzip")
    return folder
