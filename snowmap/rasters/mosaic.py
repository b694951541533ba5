"""Join rasters that lie on one grid: scenes, or the tiles of an output."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from snowmap.common.arrays import Array
from snowmap.common.codes import FILL, says_more
from snowmap.rasters.grid import Grid, Window


class Piece(NamedTuple):
    grid: Grid
    read: Callable[[Window], Array]  # a window of that grid


def mosaic(
    pieces: Iterable[Piece],
    grid: Grid,
    window: Window,
    *,
    nodata: np.generic | None = None,
) -> Array:
    """Join the pieces in a window of `grid`. A later one fills only what the earlier did not see.

    The values are NDSI codes, unless `nodata` is given.
    """
    blank: Any = np.uint8(FILL) if nodata is None else nodata
    shape = window.height, window.width
    result, covered = None, list[Window]()
    for piece in pieces:
        place = grid.place(piece.grid)
        if place is None:
            raise ValueError("a piece's pixels do not line up with the mosaic's")
        shared = place.overlap(window)
        if shared is None:
            continue
        values, where = piece.read(shared.within(place)), shared.within(window).slices
        if result is None:
            result = values if shared == window else np.full(shape, blank)
        if any(shared.overlap(earlier) for earlier in covered):
            taken = says_more(values, result[where]) if nodata is None else result[where] == nodata
            result[where] += (values - result[where]) * taken  # far quicker than `where`
        elif result is not values:
            result[where] = values
        covered.append(shared)
    return np.full(shape, blank) if result is None else result
