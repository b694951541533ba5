"""Read masks that are packed eight pixels to a byte, row by row."""

import numpy as np

from snowmap.common.arrays import BoolArray, ByteArray, IntArray
from snowmap.rasters.grid import Window


def unpack(bits: ByteArray, window: Window) -> BoolArray:
    rows, cols = window.slices
    return np.unpackbits(bits[rows], axis=1)[:, cols].view(bool)


def at_pixels(bits: ByteArray, rows: IntArray, cols: IntArray) -> BoolArray:
    return np.asarray(bits[rows, cols >> 3] & (128 >> (cols & 7)) > 0)
