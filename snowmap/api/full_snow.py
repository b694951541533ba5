"""The full-snow NDSI of a cube: its region's own, or else measured on the cube."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial

import dask.array as da
import numpy as np
import xarray as xr

from snowmap.api.arrays import grid_of
from snowmap.api.screening import ONE_AT_A_TIME, CubeReader, LazyCube, is_on_a_cluster
from snowmap.common.arrays import Codes
from snowmap.common.codes import FILL
from snowmap.mapping.full_snow import of_images
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.mosaic import Piece, mosaic

_STRIP_PIXELS = 1_300_000  # 512 rows of a MODIS tile


def full_snow_of(codes: xr.DataArray, region: Mapping[Grid, Codes]) -> Callable[[], Codes]:
    """A function that gives it. A lazy cube is not read until that is called."""
    if (found := _of_the_region(codes, region)) is not None:
        return partial(np.asarray, found)
    if isinstance(codes.data, da.Array) and not is_on_a_cluster(codes.data):
        return partial(_when_first_needed, LazyCube(codes))
    return partial(np.asarray, _measure(codes))


def _of_the_region(cube: xr.DataArray, region: Mapping[Grid, Codes]) -> Codes | None:
    """The region's values on the cube's pixels, if the cube lies within the region's grid."""
    if not region or cube.rio.crs is None or not {"x", "y"} <= cube.coords.keys():
        return None
    first = next(iter(region))
    if min(cube.rio.shape) < 2 or not all(map(first.place, region)):
        return None
    grid, whole = grid_of(cube), first.around(list(filter(None, map(first.place, region))))
    place = whole.place(grid)
    if not place or place.overlap(whole.whole) != place:
        return None
    pieces = (Piece(tile, partial(_cut, codes)) for tile, codes in region.items())
    north_up = mosaic(pieces, whole, place, nodata=np.uint8(FILL))
    rows, cols = (np.argsort(np.argsort(axis)) for axis in (-cube["y"].data, cube["x"].data))
    return north_up[np.ix_(rows, cols)]


def _cut(codes: Codes, window: Window) -> Codes:
    return codes[window.slices].copy()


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


def _when_first_needed(lazy: LazyCube) -> Codes:
    with ONE_AT_A_TIME:  # as for the screening, the other blocks wait here
        return _measured(lazy)
