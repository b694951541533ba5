"""How often the checks of zeros are wrong, on random cut-outs of three real series."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import snowmap
from benchmarks.measure import SHARED, show
from snowmap.rasters.names import date_in
from tests.helpers import read, write_tif

SERIES = "maipo/ndsi/*", "andes-basin/ndsi/*", "western-us/ndsi/2023*"
CUT_OUTS, LONG_CUT_OUTS = 150, 100  # of each series, and of all of Maipo's days
MOST_WRONG_PIXELS = 0.01


def zeros(work: Path) -> None:
    if not SHARED.exists():
        show("Checks of zeros", "needs the real series")
        return
    random, wrong = np.random.default_rng(20), defaultdict(list)
    for pattern in SERIES:
        paths = sorted(SHARED.glob(pattern))
        codes = np.stack([read(path) for path in paths])
        days = np.array([date_in(path.name) for path in paths])
        for _ in range(CUT_OUTS):
            length = min(round(np.exp(random.uniform(np.log(10), np.log(365)))), len(days))
            first = random.integers(len(days) - length + 1)
            period = slice(first, first + length)
            cut = _cut_out(codes[period], random.integers(10, 51), random)
            for name, is_wrong in _trials(cut, days[period], work / "zeros", random):
                wrong[name].append(is_wrong)
        for _ in range(LONG_CUT_OUTS if "maipo" in pattern else 0):
            cut = _cut_out(codes, 20, random)
            opened = _open(cut, days, work / "zeros")
            wrong["Sound, all of Maipo's days: a day is refused or altered"].append(
                not np.array_equal(opened, cut)
            )
    for name, results in wrong.items():
        show(name, f"{sum(results)} of {len(results)} ({np.mean(results):.1%})")


def _cut_out(codes: np.ndarray, side: int, random: np.random.Generator) -> np.ndarray:
    """A square that is mostly land."""
    while True:
        row, col = (random.integers(size - side + 1) for size in codes.shape[1:])
        cut = codes[:, row : row + side, col : col + side]
        if (cut <= 100).any(0).mean() > 0.5:
            return cut


def _trials(
    sound: np.ndarray, days: np.ndarray, folder: Path, random: np.random.Generator
) -> Iterator[tuple[str, bool]]:
    """Each kind of trial, and whether snowmap was wrong in it."""
    opened = _open(sound, days, folder, cloud_masked=True)
    yield "Sound, as vouched files: a day is refused or altered", not np.array_equal(opened, sound)
    yield "Sound, as an array: refused", not _fills(sound, days)

    is_padding = (sound == 255).all(0)
    zeroed = np.where((sound > 100) & ~is_padding, 0, sound).astype("u1")
    is_snow = (sound >= 40) & (sound <= 100)
    if is_snow.sum() > 0.05 * (sound <= 100).sum() and (sound == 250).mean() > 0.05:
        yield "Cloud as 0, as files: passes", _open(zeroed, days, folder) is not None
        opened = _open(zeroed, days, folder, cloud_masked=True)
        yield "Cloud as 0, as vouched files: passes", opened is not None
        yield "Cloud as 0, as an array: passes", _fills(zeroed, days)

    hidden_snow = (is_snow[:-2] & (sound[1:-1] == 250) & is_snow[2:]).sum((1, 2))
    if len(harmful := np.flatnonzero(hidden_snow >= 50) + 1):
        one_day, place = sound.copy(), random.choice(harmful)
        one_day[place] = zeroed[place]
        yield "Cloud as 0 on one day: passes", _open(one_day, days, folder) is not None

    rows, cols = np.indices(is_padding.shape) / len(is_padding) - 0.5
    is_padding |= np.hypot(rows, cols) > 0.45
    opened = _open(np.where(is_padding, 0, sound).astype("u1"), days, folder, cloud_masked=True)
    right = np.where(is_padding, 255, sound)
    is_wrong = opened is not None and (opened != right).mean() > MOST_WRONG_PIXELS
    length = "30 days or more" if len(days) >= 30 else "under 30 days"
    yield f"Padding as 0, {length}: over 1% of pixels wrong", is_wrong


def _open(codes: np.ndarray, days: np.ndarray, folder: Path, **options: bool) -> np.ndarray | None:
    """What snowmap reads from a file for each day, or None if it refuses any."""
    shutil.rmtree(folder, ignore_errors=True)
    for day, values in zip(days, codes, strict=True):
        write_tif(folder / f"MOD10A1_{day}.tif", values)
    try:
        return snowmap.open_ndsi(folder, **options).to_numpy()
    except snowmap.SnowmapError:
        return None


def _fills(codes: np.ndarray, days: np.ndarray) -> bool:
    cube = xr.DataArray(codes, {"time": pd.to_datetime(days)}, ("time", "y", "x"))
    try:
        snowmap.fill_gaps(cube, 40)
    except snowmap.InputError:
        return False
    return True
