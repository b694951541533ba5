"""Write the simulated region as the files that a user would have."""

import json
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.warp import transform

from snowmap.common.arrays import Array, FloatArray
from snowmap.common.bands import NDSI, Band
from snowmap.common.files import write_csv
from snowmap.common.years import days_from
from snowmap.demo.photos import simulated_photos
from snowmap.demo.world import Land, make_land, simulate
from snowmap.errors import OutputError
from snowmap.incremental import File, Key
from snowmap.incremental.state import Record
from snowmap.incremental.store import open_store
from snowmap.migration import load_state
from snowmap.rasters.cog import write_cog
from snowmap.rasters.grid import Grid, Window, tile_grid

FIRST, LAST = date(2021, 9, 1), date(2023, 8, 31)
SNOW_FROM_MM = 4  # of snow water: less is patchy, and a camera calls it bare
# In southern Norway, where two MODIS tiles meet at 60 degrees north.
GRID = tile_grid(18, 2).crop(Window(2340, 880, 120, 170))
_TILES = {"h18v02": Window(0, 0, 60, 170), "h18v03": Window(60, 0, 60, 170)}
_CAMERAS = 40
_WITH_PHOTOS = 1, 2, 3  # these cameras have photos, for the first winter
_PHOTO_DAYS = 273
_TAGS = {"SIMULATED": "Simulated by snowmap demo. This is not satellite data."}

Writer = Callable[[Path], object]


def world(seed: int, first: date, last: date) -> tuple[Land, Iterator[tuple[Array, Array]]]:
    random = np.random.default_rng(seed)
    land = make_land(random, GRID.shape)
    return land, simulate(random, land, days_from(first, last))


def write_demo(
    folder: str | Path, *, seed: int = 0, first: date = FIRST, last: date = LAST
) -> Path:
    """Write a simulated region: rasters, cameras, labels, some photos, terrain and a config.

    Parameters
    ----------
    folder
        Where to write it. No file of the user's is replaced.
    seed
        Another seed gives another region.
    first, last
        The days that it has rasters for.

    Returns
    -------
    Path
        The region's config.

    Examples
    --------
    >>> from datetime import date
    >>> snowmap.write_demo("small", last=date(2021, 9, 3)).as_posix()
    'small/demo.toml'
    """
    try:
        with open_store(Path(folder).absolute(), load_state) as store:
            staged = {name: store.scratch.stage(write) for name, write in _files(seed, first, last)}
            files = {name: File(name, file.stamp, file.sha256) for name, file in staged.items()}
            store.put("demo", Key(), Record("", files=files), staged)
    except OSError as error:
        raise OutputError(
            f"{folder}: {error.strerror}.\nGive a folder that can be written."
        ) from None
    return Path(folder, "demo.toml")


def _files(seed: int, first: date, last: date) -> Iterator[tuple[str, Writer]]:
    land, days = world(seed, first, last)
    random = np.random.default_rng([seed, 1])
    central = np.hypot(*np.meshgrid(*(np.linspace(-1, 1, n) for n in GRID.shape[::-1]))) < 0.78
    rows, cols = np.divmod(
        random.choice(np.flatnonzero(central & ~land.lake), _CAMERAS, replace=False), GRID.width
    )
    names = [f"simulated-{n + 1:02}" for n in range(_CAMERAS)]
    # A camera's spot holds more or less snow than its pixel, and one camera's labels are careless.
    exposure = np.exp(random.normal(0, 0.8, _CAMERAS))
    slips = np.r_[0.2, np.full(_CAMERAS - 1, 0.015)]
    labels: list[Any] = []
    cover: dict[date, FloatArray] = {}  # the share of the ground that is white, at each camera
    for day, (water, codes) in zip(days_from(first, last), days, strict=True):
        for tile, window in _TILES.items():
            raster = _raster(codes[window.slices], GRID.crop(window), NDSI)
            yield f"ndsi/MOD10A1.A{day:%Y%j}.{tile}.simulated.tif", raster
        snow = (water[rows, cols] * exposure >= SNOW_FROM_MM) ^ (random.random(_CAMERAS) < slips)
        if len(cover) < _PHOTO_DAYS:
            cover[day] = 1 - 0.5 ** (water[rows, cols] * exposure / SNOW_FROM_MM)
        for name, label, luck in zip(names, snow, random.random(_CAMERAS), strict=True):
            if day.month not in (7, 8) and luck > 0.1:
                labels.append([name, day, "" if luck > 0.99 else int(label)])
    lon, lat = _degrees(
        rows + random.uniform(0.1, 0.9, _CAMERAS), cols + random.uniform(0.1, 0.9, _CAMERAS)
    )
    habitat = np.where(land.canopy[rows, cols] > 0.3, "forest", "open")
    cameras = zip(names, lon, lat, habitat, strict=True)
    yield "cameras.csv", lambda path: write_csv(path, ["camera", "lon", "lat", "habitat"], cameras)
    yield "labels.csv", lambda path: write_csv(path, ["camera", "date", "snow"], labels)
    for camera in _WITH_PHOTOS:
        shares = {day: float(share[camera]) for day, share in cover.items()}
        for name, photo in simulated_photos(np.random.default_rng([seed, 2, camera]), shares):
            yield f"photos/{names[camera]}/{name}", partial(Path.write_bytes, data=photo)
    yield "canopy.tif", _raster(land.canopy * 100, GRID, Band("canopy", "canopy cover, percent"))
    metres = Band("elevation", "elevation, metres", "int16", -9999)
    yield "elevation.tif", _raster(land.elevation, GRID, metres)
    yield "region.geojson", lambda path: path.write_text(json.dumps(_boundary()))
    config = files(__package__).joinpath("demo.toml").read_text()
    yield "demo.toml", lambda path: path.write_text(config)


def _raster(values: Array, grid: Grid, band: Band) -> Writer:
    return partial(write_cog, values=values, grid=grid, band=band, metadata=_TAGS)


def _degrees(rows: FloatArray, cols: FloatArray) -> Array:
    x, y = GRID.west + cols * GRID.dx, GRID.north - rows * GRID.dy
    return np.array(transform(GRID.crs, "EPSG:4326", x, y)).round(6)


def _boundary() -> dict[str, Any]:
    angle = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    reach = 0.88 + 0.06 * np.sin(3 * angle + 1) + 0.04 * np.sin(7 * angle)
    ring = _degrees(
        GRID.height / 2 * (1 - reach * np.sin(angle)), GRID.width / 2 * (1 + reach * np.cos(angle))
    ).T.tolist()
    geometry = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
    feature = {"type": "Feature", "properties": {"name": "simulated region"}, "geometry": geometry}
    return {"type": "FeatureCollection", "features": [feature]}
