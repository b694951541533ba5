"""The full-snow NDSI of a cube: its region's own and, beyond that, measured on the cube."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import dask.array as da
import numpy as np
import xarray as xr

from snowmap.api.screening import ONE_AT_A_TIME, CubeReader, LazyCube, is_on_a_cluster
from snowmap.common.arrays import Array, Codes, IntArray
from snowmap.common.codes import OUTSIDE
from snowmap.mapping.full_snow import of_images
from snowmap.rasters.grid import TOLERANCE, Grid, Window, same_crs

_STRIP_PIXELS = 1_300_000  # 512 rows of a MODIS tile

Part = tuple[slice, slice]  # some rows and columns of a cube


def full_snow_of(codes: xr.DataArray, region: Mapping[Grid, Codes]) -> Callable[[Part], Codes]:
    """A function that gives any part of it. A lazy cube is not read until that is called."""
    stored = of_the_region(codes, region)
    if (stored != OUTSIDE).all():
        return partial(_cut, stored)
    if isinstance(codes.data, da.Array) and not is_on_a_cluster(codes.data):
        return partial(_when_first_needed, LazyCube(codes), stored)
    return partial(_cut, _stored_or_measured(stored, _measure(codes)))


def _cut(values: Codes, part: Part) -> Codes:
    return values[part]


def _stored_or_measured(stored: Codes, measured: Codes) -> Codes:
    return np.where(stored == OUTSIDE, measured, stored)


def of_the_region(cube: xr.DataArray, region: Mapping[Grid, Codes]) -> Codes:
    """The region's value at each of the cube's pixels, or OUTSIDE where it has none."""
    found = np.full((cube.sizes["y"], cube.sizes["x"]), OUTSIDE, np.uint8)
    if cube.rio.crs is None or not {"x", "y"} <= cube.coords.keys():
        return found
    for grid, codes in region.items():
        if same_crs(grid.crs, cube.rio.crs.to_wkt()):
            rows, its_rows = _shared((grid.north - cube["y"].data) / grid.dy, grid.height)
            cols, its_cols = _shared((cube["x"].data - grid.west) / grid.dx, grid.width)
            found[np.ix_(rows, cols)] = codes[np.ix_(its_rows, its_cols)]
    return found


def _shared(from_edge: Array, length: int) -> tuple[IntArray, IntArray]:
    """Which of the cube's centres are the grid's too, and their places along the grid's axis."""
    place = np.floor(from_edge).astype(int)
    is_shared = (abs(from_edge - place - 0.5) <= TOLERANCE) & (place >= 0) & (place < length)
    return np.flatnonzero(is_shared), place[is_shared]


def _measure(cube: xr.DataArray, scheduler: str | None = None) -> Codes:
    read, (days, height, width) = CubeReader(cube.data, None, scheduler), cube.shape
    strips = [
        of_images((read(day, strip) for day in range(days)), (strip.height, strip.width))
        for strip in Window(0, 0, height, width).strips(_STRIP_PIXELS)
    ]
    return np.vstack(strips)


@lru_cache(maxsize=4)
def _measured(lazy: LazyCube) -> Codes:
    return _measure(lazy.cube, "synchronous")


def _when_first_needed(lazy: LazyCube, stored: Codes, part: Part) -> Codes:
    with ONE_AT_A_TIME:  # as for the screening, the other blocks wait here
        measured = _measured(lazy)
    return _stored_or_measured(stored[part], measured[part])
