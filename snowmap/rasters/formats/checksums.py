"""Check a TIFF for damage that libtiff passes over.

libtiff stops inflating once its buffer is full, and never reaches the checksum. So a download with
a hole in it is often read without an error, as plausible wrong values.
"""

import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import deflate
import numpy as np
from zlib_ng import zlib_ng

from snowmap.codes import Array
from snowmap.rasters.grid import Window

_VALUE_BYTES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 16: 8, 17: 8}  # by type, or 1


class DeflatedBlocks:
    """The blocks of a DEFLATE GeoTIFF that rasterio has open."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.checked: set[str] = set()  # blocks, by their offset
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
                    offset, size = (
                        self.file.get_tag_item(f"BLOCK_{item}_{col}_{row}", "TIFF", band)
                        for item in ("OFFSET", "SIZE")
                    )
                    if not offset or (values is None and offset in self.checked):
                        values = None  # a sparse block, which GDAL knows how to fill
                        continue
                    raw.seek(int(offset))
                    data = self._inflate(raw.read(int(size)), height * width)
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


def check_directory(path: str) -> None:
    """libtiff skips a tag that was cut off, and the file then seems to have no CRS or nodata."""
    with Path(path).open("rb") as file:
        head = file.read(16)
        order = "<" if head.startswith(b"II") else ">"
        big = b"+" in head[2:4]  # BigTIFF
        # The layouts of the directory's offset, its number of entries, and an entry.
        start, number, entry = ("8xQ", "Q", "HHQQ") if big else ("4xI", "H", "HHII")
        inline_bytes = 8 if big else 4  # a value this short lies in its entry

        def take(layout: str) -> tuple[int, ...]:
            return struct.unpack(order + layout, file.read(struct.calcsize(order + layout)))

        size = file.seek(0, os.SEEK_END)
        file.seek(struct.unpack_from(order + start, head)[0])
        for _ in range(*take(number)):
            _, kind, count, offset = take(entry)
            length = count * _VALUE_BYTES.get(kind, 1)
            if length > inline_bytes and offset + length > size:
                raise ValueError("its header runs past its end")
