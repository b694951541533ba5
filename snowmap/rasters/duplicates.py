"""Two rasters of one satellite, day and place must agree, or neither can be trusted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from snowmap.common.codes import FILL, MISSING
from snowmap.errors import InputError, UnreadableError
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.mosaic import mosaic
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Scene

_SEAM = 0.001  # the share of the smaller raster that may differ, as along a resampled seam


class Duplicates(NamedTuple):
    first: Scene
    second: Scene
    shared: Window  # of the first's grid

    def error(self) -> InputError:
        return InputError(
            f"{self.first.path} and {self.second.path} are both of {self.first.date} and one "
            "place, and their values differ.\nRemove one. If they are from two satellites, put "
            "MOD10A1 or MYD10A1 in each one's name."
        )


def find_duplicates(scenes: Iterable[Scene]) -> Iterator[Duplicates]:
    @cache
    def shared(first: Grid, second: Grid) -> Window | None:
        place = first.place(second)
        return place and place.overlap(first.whole)

    rivals = defaultdict(list)
    for scene in scenes:
        rivals[scene.date, scene.rank].append(scene)
    for same_day in rivals.values():
        for first, second in combinations(same_day, 2):
            if window := shared(first.grid, second.grid):
                yield Duplicates(first, second, window)


def agree(reader: Reader, duplicates: Duplicates) -> bool:
    first, second, shared = duplicates
    grid, differing = first.grid.crop(shared), 0
    try:
        for strip in grid.strips():
            a, b = (mosaic([reader.piece(scene)], grid, strip) for scene in (first, second))
            present = (a != FILL) & (a != MISSING) & (b != FILL) & (b != MISSING)
            # Products may give different reasons for not seeing a pixel.
            differing += int(np.count_nonzero((a != b) & present & ((a <= 100) | (b <= 100))))
    except UnreadableError:  # the step that needs the file will leave it out
        return True
    if first.grid.agrees(second.grid):
        return not differing
    return differing <= _SEAM * min(first.grid.size, second.grid.size)
