"""Read back the rasters that `cog.py` wrote. Opening one in GDAL costs more than reading it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import unescape

import deflate
import numpy as np

from snowmap.common.arrays import Array, IntArray
from snowmap.rasters.formats import reading
from snowmap.rasters.formats.tiff_directory import Tag, directories, read_at
from snowmap.rasters.grid import Window, by_block

OWN_LAYER = "written by snowmap"  # in an `Address`, which is then read here and not by GDAL

# Sea and padding fill many tiles with one value, and each such tile has the same few bytes.
_EVEN_TILE_BYTES = 600
_inflate_again = lru_cache(maxsize=16)(deflate.zlib_decompress)


class StoredRaster:
    """The raster itself, or its coarsest overview."""

    def __init__(self, path: str, *, coarsest: bool = False) -> None:
        file = Path(path).open("rb")  # noqa: SIM115
        self.close = file.close
        self._read = partial(read_at, file)
        levels = directories(self._read)
        tags = partial([*levels][-1].numbers if coarsest else next(levels).numbers, self._read)
        [height], [width], [self.side] = map(tags, (Tag.HEIGHT, Tag.WIDTH, Tag.TILE_WIDTH))
        [bits], [kind] = tags(Tag.BITS), tags(Tag.SAMPLE_FORMAT)
        self.whole, self._across = Window(0, 0, height, width), -(-width // self.side)
        self.dtype = np.dtype(f"<{'uif'[kind - 1]}{bits // 8}")
        self._offsets, self._lengths = tags(Tag.TILE_OFFSETS), tags(Tag.TILE_LENGTHS)

    def tile(self, row: int, col: int) -> Array:
        """The tile that holds this pixel."""
        number = row // self.side * self._across + col // self.side
        data = self._read(self._offsets[number], self._lengths[number])
        inflate = _inflate_again if len(data) < _EVEN_TILE_BYTES else deflate.zlib_decompress
        pixels = inflate(data, self.side**2 * self.dtype.itemsize)
        return np.frombuffer(memoryview(pixels).toreadonly(), self.dtype).reshape(
            self.side, self.side
        )

    def block_shape(self) -> tuple[int, int]:
        return self.side, self.side

    def read(self, layer: str, step: int, window: Window) -> Array:
        values = np.empty((window.height, window.width), self.dtype)
        for block, shared in window.blocks((self.side, self.side)):
            tile = self.tile(block.row, block.col)
            values[shared.within(window).slices] = tile[shared.within(block).slices]
        return values


@contextmanager
def _open(path: str, *, coarsest: bool = False) -> Iterator[StoredRaster]:
    with reading(path), closing(StoredRaster(path, coarsest=coarsest)) as level:
        yield level


def read_window(path: str, window: Window) -> Array:
    with _open(path) as level:
        return level.read(OWN_LAYER, 1, window)


def read_metadata(path: str) -> dict[str, str]:
    """The metadata that `CogWriter` was given, as text."""
    with reading(path), Path(path).open("rb") as file:
        read = partial(read_at, file)
        _, offset, length = next(directories(read)).entries[Tag.GDAL_METADATA]
        items = ElementTree.fromstring(read(offset, length).rstrip(b"\0"))
    # GDAL escapes each value twice. An item with a sample describes a band.
    return {i.attrib["name"]: unescape(i.text or "") for i in items if "sample" not in i.attrib}


def read_coarsest(path: str) -> Array:
    """The coarsest overview, or all of a small raster."""
    with _open(path, coarsest=True) as level:
        return level.read(OWN_LAYER, 1, level.whole)


def read_pixels(path: str, rows: IntArray, cols: IntArray) -> Array:
    with _open(path) as level:
        values, side = np.empty(len(rows), level.dtype), level.side
        for members in by_block(rows, cols, (side, side)):
            r, c = rows[members], cols[members]
            values[members] = level.tile(r[0], c[0])[r % side, c % side]
    return values
