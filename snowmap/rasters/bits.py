"""Read masks that are packed eight pixels to a byte, row by row."""

import numpy as np

from snowmap.codes import Array
from snowmap.rasters.grid import Window


def unpack(bits: Array, window: Window) -> Array:
    rows, cols = window.slices
    return np.unpackbits(bits[rows], axis=1)[:, cols].view(bool)


def at_pixels(bits: Array, rows: Array, cols: Array) -> Array:
    return np.asarray(bits[rows, cols >> 3] & (128 >> (cols & 7)) > 0)
