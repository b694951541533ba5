"""One day of one sheet, read from its scenes and, where those are lost, from its map."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from snowmap.archive.masks import read_mask
from snowmap.archive.records import Input
from snowmap.archive.sheets import Sheet
from snowmap.arrays import Array, Codes
from snowmap.codes import BARE, FILL, LAKE, MISSING, SNOW
from snowmap.rasters.bits import unpack
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.mosaic import Piece, mosaic
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Scene
from snowmap.rasters.stored import read_window

_CODE_OF_CLASS = np.full(256, MISSING, np.uint8)
_CODE_OF_CLASS[[BARE, SNOW]] = 0, 100


@dataclass(frozen=True)
class FrozenMap:
    """The files that stand in for a day's lost inputs. `MapFacts` describes them."""

    path: str
    water: Path | None
    fill: Path | None
    shares: Mapping[str, Path] | None  # None if its inputs overlap, and their shares are not known


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    fingerprint: str  # which losing an input does not change
    scenes: tuple[Scene, ...]
    lost: tuple[Input, ...] = ()
    frozen_map: FrozenMap | None = None  # `Plan.readable` adds it

    @property
    def sources(self) -> list[Scene | Input]:
        """In the order that they are used."""
        sources: list[Scene | Input] = [*self.scenes, *self.lost]
        return sorted(sources, key=lambda source: source.rank)

    @property
    def isolate(self) -> bool:
        return any(needs_process(scene.path) for scene in self.scenes)

    @property
    def has_shares(self) -> bool:
        """Whether its map should say which source gave each pixel, and can."""
        can_tell = not self.frozen_map or self.frozen_map.shares is not None
        return can_tell and any_overlap(self.sources)


def any_overlap(sources: Sequence[Scene | Input]) -> bool:
    return any(overlap(a.grid, b.grid) for a, b in combinations(sources, 2))


def overlap(first: Grid, second: Grid) -> bool:
    place = first.place(second)
    return bool(place and place.overlap(first.whole))


def read_day(
    reader: Reader, sheet: Sheet, day: Day, window: Window, origins: Array | None = None
) -> Codes:
    """A window of the day's codes, with the sheet's exclusions.

    `origins` gets each pixel's place among the day's sources.
    """
    pieces = [
        reader.piece(source)
        if isinstance(source, Scene)
        else Piece(source.grid, partial(_from_map, reader, sheet.grid, day, source))
        for source in day.sources
    ]
    codes = mosaic(pieces, sheet.grid, window, origins=origins)
    exclusions = sheet.exclusions(window)
    if exclusions is not None:
        codes = codes * (exclusions == 0).view(np.uint8) + exclusions  # far quicker than `where`
    return codes


def _from_map(reader: Reader, grid: Grid, day: Day, lost: Input, window: Window) -> Codes:
    """A window of a lost input's grid, as far as the map shows it."""
    frozen, place = day.frozen_map, grid.place(lost.grid)
    if not (frozen and place):
        raise ValueError("a frozen day is read through Plan.readable")
    on_map = window._replace(row=window.row + place.row, col=window.col + place.col)
    codes = _CODE_OF_CLASS.take(read_window(frozen.path, on_map))
    for mask, code in ((frozen.water, LAKE), (frozen.fill, FILL)):
        if mask:
            codes[unpack(read_mask(mask, grid), on_map)] = code
    if frozen.shares and lost.id in frozen.shares:
        codes[~unpack(read_mask(frozen.shares[lost.id], grid), on_map)] = FILL
    # A raster of the same satellite corrects it, even with cloud.
    corrections = [reader.piece(scene) for scene in day.scenes if scene.rank == lost.rank]
    codes[mosaic(corrections, grid, on_map) != FILL] = FILL
    return codes
