"""Masks at one bit a pixel, among a folder's arrays. Days with the same mask share one file."""

from pathlib import Path

import numpy as np
from zlib_ng import zlib_ng

from snowmap.common.arrays import BoolArray, ByteArray
from snowmap.incremental import Scratch
from snowmap.rasters.grid import Grid


class MaskWriter:
    """Builds a mask from rows that are given from the top down."""

    def __init__(self) -> None:
        self._stream = zlib_ng.compressobj(2, strategy=zlib_ng.Z_RLE)
        self._parts: list[bytes] = []
        self.is_empty = True

    def add(self, rows: BoolArray) -> None:
        bits = np.packbits(rows, axis=1)
        self.is_empty &= not bits.any()
        self._parts.append(self._stream.compress(bits.data))

    def keep(self, scratch: Scratch) -> str:
        return scratch.keep_bytes(b"".join([*self._parts, self._stream.flush()]))


def read_mask(path: Path, grid: Grid) -> ByteArray:
    """Read a mask, still packed with eight pixels to a byte."""
    return np.frombuffer(zlib_ng.decompress(path.read_bytes()), np.uint8).reshape(grid.height, -1)
