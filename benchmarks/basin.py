"""A simulated basin of 300 x 300 pixels: its rasters in each container, and its tables."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import rasterio
import rioxarray  # noqa: F401 (adds .rio)
import shapely
import xarray as xr

from benchmarks.measure import write_cameras
from snowmap.demo.world import make_land, simulate
from snowmap.rasters.grid import Window, tile_grid

GRID, FIRST = tile_grid(18, 2).crop(Window(2000, 800, 300, 300)), date(2000, 9, 1)
_PROFILE = {"width": 300, "height": 300, "dtype": "uint8", "crs": GRID.crs}
_PROFILE |= {"transform": GRID.transform, "nodata": 255}


def calendar(days: int) -> list[date]:
    return [FIRST + timedelta(number) for number in range(days)]


def scenes(days: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(1)
    return (codes for _, codes in simulate(random, make_land(random, GRID.shape), calendar(days)))


def write_files(folder: Path, days: int) -> Path:
    folder.mkdir(parents=True)
    for day, codes in zip(calendar(days), scenes(days), strict=True):
        path = folder / f"MOD10A1_{day}.simulated.tif"
        with rasterio.open(path, "w", count=1, compress="deflate", **_PROFILE) as file:
            file.write(codes, 1)
    return folder


def write_stack(path: Path, days: int) -> Path:
    """As Earth Engine exports it: LZW, with every day of a pixel side by side in each tile."""
    options = {"compress": "lzw", "interleave": "pixel", "tiled": True}
    with rasterio.open(path, "w", count=days, **options, **_PROFILE) as file:
        file.write(np.stack(list(scenes(days))))
        file.descriptions = [f"{day:%Y_%m_%d}_NDSI_Snow_Cover" for day in calendar(days)]
    return path


def write_zones(path: Path, rows: int, columns: int) -> Path:
    """Boxes that cover the basin."""
    west, south, east, north = GRID.bounds
    x, y = np.linspace(west, east, columns + 1), np.linspace(south, north, rows + 1)
    boxes = [
        shapely.box(x[col], y[row], x[col + 1], y[row + 1])
        for row, col in product(range(rows), range(columns))
    ]
    names = [f"zone {number}" for number in range(len(boxes))]
    geopandas.GeoDataFrame({"name": names}, geometry=boxes, crs=GRID.crs).to_file(path)
    return path


def write_cube(path: Path, days: int) -> Path:
    """Zarr as xarray chunks it, or NetCDF with all the days of a few pixels in each chunk."""
    y, x = GRID.centres()
    coords = {"time": pd.to_datetime(calendar(days)), "y": y, "x": x}
    cube = xr.DataArray(np.stack(list(scenes(days))), coords, name="NDSI_Snow_Cover")
    cube = cube.rio.write_crs(GRID.crs).to_dataset()
    if path.suffix == ".zarr":
        cube.to_zarr(path, consolidated=False)
    else:
        cube["NDSI_Snow_Cover"].encoding |= {"zlib": True, "chunksizes": (days, 50, 50)}
        cube.to_netcdf(path)
    return path


def write_study(folder: Path, days: int) -> None:
    """100 cameras, their daily NDSI as a point table, and their labels on every tenth day."""
    random = np.random.default_rng(0)
    rows, cols = random.integers(300, size=(2, 100))
    names = write_cameras(folder / "cameras.csv", GRID, rows + 0.5, cols + 0.5)["camera"]
    ndsi = pd.DataFrame([codes[rows, cols] for codes in scenes(days)], calendar(days), names)
    snow = ndsi.where(ndsi <= 100).ffill().gt(30) ^ (random.random(ndsi.shape) < 0.05)
    for name, table in {"ndsi": ndsi, "snow": snow[::10].astype(int)}.items():
        table.rename_axis("date").stack().rename(name).to_csv(folder / f"{name}.csv")


def write_fixes(path: Path, fixes: int, days: int) -> Path:
    """As Movebank exports them."""
    random = np.random.default_rng(0)
    lon, lat = GRID.to_degrees(*random.uniform(0.01, 299.99, (2, fixes)))
    seconds = np.sort(random.integers(86400 * (days - 1), size=fixes))
    columns = {
        "event-id": np.arange(fixes),
        "timestamp": (pd.Timestamp(FIRST) + pd.to_timedelta(seconds, "s")).astype(str) + ".000",
        "location-long": lon.round(7),
        "location-lat": lat.round(7),
        "individual-local-identifier": random.integers(40, size=fixes),
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    return path
