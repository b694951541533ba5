"""The maps to export: one layer, with each day's tiles joined."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, TypeVar

import numpy as np

from snowmap.common.arrays import Array
from snowmap.common.bands import Band
from snowmap.common.progress import Advance
from snowmap.exporting.resampling import Resampling
from snowmap.incremental import Output
from snowmap.incremental.machine import usable_workers
from snowmap.opening import Opened, read_output
from snowmap.rasters.cog_reader import read_metadata
from snowmap.rasters.mosaic import Piece, mosaic

T = TypeVar("T")
THREADS = min(usable_workers(), 4)  # each holds a day in memory


@dataclass(frozen=True)
class DailyMaps:
    opened: Opened
    band: Band
    days: dict[date, list[Output[Any]]]  # each with its tiles, in order of date
    resampling: Resampling
    advance: Advance  # the progress bar

    def read(self, day: date) -> Array:
        """One day, on the export's grid."""
        role, grid = self.band.name, self.resampling.source
        pieces = [
            Piece(
                self.opened.grids[tile.key.part],
                partial(read_output, tile.path(role), tile.record.files[role]),
            )
            for tile in self.days[day]
        ]
        values = mosaic(pieces, grid, grid.whole, nodata=np.uint8(self.band.nodata))
        self.advance(1)
        return self.resampling(values)

    def tags(self, day: date) -> dict[str, str]:
        """The day's GeoTIFF tags. Its tiles differ only in their sources."""
        tiles = [read_metadata(tile.path(self.band.name)) for tile in self.days[day]]
        sources = ", ".join(tags["SOURCES"] for tags in tiles if "SOURCES" in tags)
        return tiles[0] | {"SOURCES": sources} if sources else tiles[0]

    def each_day(self, work: Callable[[date], T]) -> Iterator[T]:
        """Do some work for each day, on threads, and yield the results in order."""
        with ThreadPoolExecutor(THREADS) as pool:
            yield from pool.map(work, self.days)
