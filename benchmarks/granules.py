"""NASA's own granules, against loops of pyhdf."""

import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from benchmarks.measure import (
    SHARED,
    config,
    peer,
    ratio,
    repeated,
    same_pixels,
    same_readings,
    snowmap,
    write_cameras,
)
from snowmap.rasters.grid import tile_grid

DAYS, CAMERAS = 365, 300
SMALL_REGION = "[region]\nbbox = [-5, 56.5, -4, 57]"
GRANULE = SHARED / "granules/MOD10A1.A2018010.h17v03.006.2018012030650.hdf"


def write_granules(folder: Path, days: int) -> Path:
    """Copies of one real granule under each day's name, and simulated cameras beside them."""
    (source := folder / "ndsi").mkdir(parents=True)
    for day in (date(2018, 1, 1) + timedelta(number) for number in range(days)):
        shutil.copyfile(GRANULE, source / GRANULE.name.replace("2018010", f"{day:%Y%j}"))
    places = np.random.default_rng(0).uniform(0, 2400, (2, CAMERAS))
    write_cameras(folder / "cameras.csv", tile_grid(17, 3), *places)
    return source


def granules(work: Path) -> None:
    if not GRANULE.exists():
        return
    folder = work / "granules"
    source = write_granules(folder, DAYS)
    maps, readings = folder / "maps", folder / "readings"

    whole = repeated(maps, lambda: snowmap("map", source, "--threshold", 41, "--out", maps))
    theirs = repeated(folder / "peer", lambda: peer("hdf_maps", source, folder / "peer"))
    same_pixels(maps / "maps", folder / "peer")
    ratio(f"pyhdf loop / snowmap map, {DAYS} granules", theirs, whole, least=5)

    settings = config(readings, source, "[cameras]\npath = 'cameras.csv'")
    ours = repeated(readings, lambda: snowmap("extract", settings))
    theirs = repeated(folder / "peer", lambda: peer("hdf_points", source, folder / "peer"))
    same_readings(readings, folder / "peer")
    ratio(f"pyhdf loop / snowmap extract, {CAMERAS} cameras", theirs, ours, least=2.5)

    settings = config(folder / "small", source, SMALL_REGION)
    small = repeated(folder / "small", lambda: snowmap("map", settings))
    ratio("Mapping a small region of them / the whole tile", small, whole)
