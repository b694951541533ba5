"""Snow, bare or unknown."""

import math
from numbers import Real

import numpy as np

from snowmap.common.arrays import Array, Classes, Codes


def classify_codes(codes: Codes, threshold: float | Array) -> Classes:
    """1 where `threshold <= NDSI <= 100`, 0 below that, and 255 for every flag.

    >>> classify_codes(np.uint8([40, 41, 250]), 41).tolist()
    [0, 1, 255]
    """
    snow: Classes = (codes >= whole_threshold(threshold)).view(np.uint8)
    unknown = (codes > 100).view(np.uint8)
    snow |= np.negative(unknown, out=unknown)  # 1 wraps around to 255
    return snow


def whole_threshold(threshold: float | Array) -> int | Array:
    """The same threshold for whole NDSI values, in a type that keeps the comparison in bytes."""
    if isinstance(threshold, Real):
        return math.ceil(threshold)
    values = np.asarray(threshold)
    return values if values.dtype == np.uint8 else np.ceil(values).astype(np.uint8)
