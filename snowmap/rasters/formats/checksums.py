"""Check a TIFF for damage that libtiff passes over.

libtiff stops inflating once its buffer is full, and never reaches the checksum. So a download with
a hole in it is often read without an error, as plausible wrong values.
"""

import os
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import deflate
import numpy as np
from zlib_ng import zlib_ng

from snowmap.codes import Array
from snowmap.rasters.grid import Window

_VALUE_BYTES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 16: 8, 17: 8}  # by type, or 1


def span_of_block(file: Any, band: int, row: int, col: int) -> tuple[int, int]:
    """Its offset and length in a GeoTIFF that rasterio has open. Both are 0 if it is not stored."""
    offset, size = (
        file.get_tag_item(f"BLOCK_{n}_{col}_{row}", "TIFF", band) for n in ("OFFSET", "SIZE")
    )
    return int(offset or 0), int(size or 0)


class DeflatedBlocks:
    """The blocks of a DEFLATE GeoTIFF that rasterio has open."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.checked: set[int] = set()  # blocks, by their offset
        structure = file.tags(ns="IMAGE_STRUCTURE") | file.tags(1, ns="IMAGE_STRUCTURE")
        coded = structure.get("PREDICTOR", "1") != "1" or "NBITS" in structure
        self.plain = file.dtypes == ("uint8",) and not coded

    def read(self, band: int, window: Window) -> Array | None:
        """Check the window's blocks. Plain bytes are returned, so as not to inflate them twice."""
        height, width = self.file.block_shapes[0]
        values = np.empty((window.height, window.width), np.uint8) if self.plain else None
        with Path(self.file.name).open("rb", buffering=0) as raw:
            for row in range(window.row // height, (window.row + window.height - 1) // height + 1):
                for col in range(window.col // width, (window.col + window.width - 1) // width + 1):
                    offset, size = span_of_block(self.file, band, row, col)
                    if not offset or (values is None and offset in self.checked):
                        values = None  # a sparse block, which GDAL knows how to fill
                        continue
                    raw.seek(offset)
                    data = self._inflate(raw.read(size), height * width)
                    self.checked.add(offset)
                    block = Window(row * height, col * width, len(data) // width, width)
                    if not min(height, self.file.height - block.row) <= block.height <= height:
                        values = None
                    if values is not None and (shared := block.overlap(window)):
                        pixels = np.frombuffer(data, np.uint8).reshape(-1, width)
                        values[shared.within(window).slices] = pixels[shared.within(block).slices]
        return values

    def _inflate(self, data: bytes, pixels: int) -> bytes | bytearray:
        """libdeflate is the quicker by a third, but has to be told the size."""
        if self.plain:
            with suppress(deflate.DeflateError):
                return deflate.zlib_decompress(data, pixels)
        return zlib_ng.decompress(data)


class Directory(NamedTuple):
    """Where the parts of a TIFF's first directory lie."""

    values: list[tuple[int, int]]  # the offset and length of each that is too long for its entry
    link: int  # the offset of the link to the next directory
    link_length: int


def first_directory(read: Callable[[int, int], bytes]) -> Directory:
    """`read` takes an offset and a length."""
    head = read(0, 16)
    if not head.startswith((b"II", b"MM")):
        raise ValueError("it does not start as a TIFF does")
    order = "<" if head.startswith(b"II") else ">"
    big = b"+" in head[2:4]  # BigTIFF
    # The layouts of the directory's offset, its number of entries, and an entry.
    layouts = ("8xQ", "Q", "HHQQ") if big else ("4xI", "H", "HHII")
    start, number, entry = (struct.Struct(order + layout) for layout in layouts)
    offset_length = 8 if big else 4  # a value this short lies in its entry
    [position] = start.unpack_from(head)
    [entries] = number.unpack(read(position, number.size))
    table = read(position + number.size, entries * entry.size)
    values = [
        (offset, length)
        for _, kind, count, offset in entry.iter_unpack(table)
        if (length := count * _VALUE_BYTES.get(kind, 1)) > offset_length
    ]
    return Directory(values, position + number.size + entries * entry.size, offset_length)


def check_directory(path: str) -> None:
    """libtiff skips a tag that was cut off, and the file then seems to have no CRS or nodata."""
    with Path(path).open("rb") as file:

        def read(offset: int, length: int) -> bytes:
            file.seek(offset)
            return file.read(length)

        directory, size = first_directory(read), file.seek(0, os.SEEK_END)
    if max([directory.link, *map(sum, directory.values)]) > size:
        raise ValueError("its header runs past its end")
