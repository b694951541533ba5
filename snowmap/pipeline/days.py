"""One day of one sheet, read from its scenes or, where those were deleted, from its map."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from zlib_ng import zlib_ng

from snowmap.codes import BARE, FILL, LAKE, MISSING, SNOW, Array, merge
from snowmap.pipeline.inventory import Input
from snowmap.pipeline.sheets import Sheet
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Address, Scene
from snowmap.runtime.workspace import Scratch


@dataclass(frozen=True)
class Frozen:
    """What remains of a day whose inputs are lost: its map, and where it had water and fill."""

    lost: tuple[Input, ...]
    grids: tuple[Grid, ...]  # of those
    map: str
    water: str | None
    fill: str | None


@dataclass(frozen=True)
class Day:
    date: date
    fingerprint: str
    scenes: tuple[Scene, ...]
    frozen: Frozen | None = None

    @property
    def lost(self) -> tuple[Input, ...]:
        return self.frozen.lost if self.frozen else ()

    @property
    def isolate(self) -> bool:
        return any(needs_process(scene.path) for scene in self.scenes)


def band(path: str) -> Address:
    return Address(path, "", 1, None)


def read_day(reader: Reader, sheet: Sheet, day: Day, window: Window) -> Array:
    """A window of the day's codes, cut to the region and the mask."""
    if day.frozen:
        rank = min(lost.rank for lost in day.frozen.lost)
        before = reader.mosaic([s for s in day.scenes if s.rank <= rank], sheet.grid, window)
        after = reader.mosaic([s for s in day.scenes if s.rank > rank], sheet.grid, window)
        codes = merge(merge(before, _from_map(reader, sheet, day.frozen, window)), after)
    else:
        codes = reader.mosaic(day.scenes, sheet.grid, window)
    if (cut := sheet.layer("cut", window)) is not None:
        codes = codes * (cut == 0).view(np.uint8) + cut
    return codes


def _from_map(reader: Reader, sheet: Sheet, frozen: Frozen, window: Window) -> Array:
    table = np.full(256, MISSING, np.uint8)
    table[[BARE, SNOW]] = 0, 100
    codes = table.take(reader.stored(band(frozen.map), window))
    for name, code in ((frozen.water, LAKE), (frozen.fill, FILL)):
        if name and (sheet.cache / name).exists():
            codes[unpack(read_bits(sheet.cache / name, sheet.grid), window)] = code
    # Elsewhere the map came from rasters that are still here, or that were replaced.
    kept = np.full_like(codes, FILL)
    for place in filter(None, map(sheet.grid.place, frozen.grids)):
        if shared := place.overlap(window):
            kept[shared.within(window).slices] = codes[shared.within(window).slices]
    return kept


class BitWriter:
    """Keeps a mask in the cache at one bit a pixel. Days with the same mask share one file."""

    def __init__(self) -> None:
        self._stream = zlib_ng.compressobj(2, strategy=zlib_ng.Z_RLE)
        self._parts: list[bytes] = []
        self._any = False

    def add(self, rows: Array) -> None:
        bits = np.packbits(rows, axis=1)
        self._any |= bool(bits.any())
        self._parts.append(self._stream.compress(bits.data))

    def keep(self, scratch: Scratch) -> str | None:
        """The mask's name in the cache, or None if it is empty."""
        return (
            scratch.keep_bytes(b"".join([*self._parts, self._stream.flush()]))
            if self._any
            else None
        )


def read_bits(path: Path, grid: Grid) -> Array:
    return np.frombuffer(zlib_ng.decompress(path.read_bytes()), np.uint8).reshape(grid.height, -1)


def unpack(bits: Array, window: Window) -> Array:
    rows, cols = window.slices
    return np.unpackbits(bits[rows], axis=1)[:, cols].view(bool)
