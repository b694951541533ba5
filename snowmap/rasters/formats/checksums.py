"""Check a TIFF for damage that libtiff passes over.

libtiff stops inflating once its buffer is full, and never reaches the checksum. So a download with
a hole in it is often read without an error, as plausible wrong values.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import deflate
import numpy as np
from zlib_ng import zlib_ng

from snowmap.common.arrays import Array
from snowmap.rasters.formats.tiff_directory import read_at
from snowmap.rasters.grid import Window


def span_of_block(file: Any, band: int, row: int, col: int) -> tuple[int, int]:
    """A block's offset and length in an open GeoTIFF. Both are 0 if the block is not stored."""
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
            for block, shared in window.blocks((height, width)):
                offset, size = span_of_block(
                    self.file, band, block.row // height, block.col // width
                )
                if not offset or (values is None and offset in self.checked):
                    values = None  # a sparse block, which GDAL knows how to fill
                    continue
                data = self._inflate(read_at(raw, offset, size), height * width)
                self.checked.add(offset)
                if not min(height, self.file.height - block.row) <= len(data) // width <= height:
                    values = None
                if values is not None:
                    pixels = np.frombuffer(data, np.uint8).reshape(-1, width)
                    values[shared.within(window).slices] = pixels[shared.within(block).slices]
        return values

    def _inflate(self, data: bytes, pixels: int) -> bytes | bytearray:
        """Decompress a block. libdeflate is a third quicker, but must be told the size."""
        if self.plain:
            with suppress(deflate.DeflateError):
                return deflate.zlib_decompress(data, pixels)
        return zlib_ng.decompress(data)
