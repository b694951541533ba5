"""Read a file's days together where it compresses them together.

Earth Engine's stacks and most NetCDF and Zarr cubes do, so one day costs as much as all of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array
from snowmap.rasters.grid import Grid, Window

SLAB_BYTES = 200_000_000

ReadSteps = Callable[[str, range, Window], Array]  # of a layer, as (step, row, column)


def days_together(grid: Grid, depth: int) -> int:
    """How many of the `depth` days that are compressed together fit in memory. It may be 0."""
    return min(depth, SLAB_BYTES // grid.size)


class Chunking(NamedTuple):
    """How one variable is chunked, by step, row and column."""

    shape: tuple[int, int, int]
    chunk: tuple[int, int, int]
    value_bytes: int

    def around(self, step: int, window: Window) -> tuple[range, Window]:
        """The chunks that hold a window of one step, less any steps that memory cannot hold."""
        (steps, height, width), (depth, rows, cols) = self.shape, self.chunk
        top, bottom = _widened(window.row, window.height, rows, height)
        left, right = _widened(window.col, window.width, cols, width)
        first, stop = _widened(step, 1, depth, steps)
        most = max(1, SLAB_BYTES // ((bottom - top) * (right - left) * self.value_bytes))
        first += (step - first) // most * most
        return range(first, min(first + most, stop)), Window(top, left, bottom - top, right - left)


def _widened(start: int, length: int, unit: int, limit: int) -> tuple[int, int]:
    return start // unit * unit, min(-(-(start + length) // unit) * unit, limit)


class _Slab(NamedTuple):
    layer: str
    steps: range
    window: Window
    values: Array


class Slabs:
    """A cache of the slabs of one file that were read last."""

    def __init__(self) -> None:
        self._kept: list[_Slab] = []

    def read(
        self, read: ReadSteps, layer: str, chunking: Chunking, step: int, window: Window
    ) -> Array:
        """Steps count from 0."""
        if chunking.chunk[0] == 1:
            return np.asarray(read(layer, range(step, step + 1), window)[0])
        for slab in self._kept:
            if slab.layer == layer and step in slab.steps and slab.window.overlap(window) == window:
                break
        else:
            # A whole slab can stay beside the new one: that of its QA, or of the days before it.
            while sum(slab.values.nbytes for slab in self._kept) > SLAB_BYTES:
                self._kept.pop()
            steps, whole = chunking.around(step, window)
            slab = _Slab(layer, steps, whole, read(layer, steps, whole))
            self._kept.insert(0, slab)
        values: Array = slab.values[step - slab.steps.start][window.within(slab.window).slices]
        return values.copy()
