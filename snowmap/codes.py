"""What pixel values mean. Every reader returns NDSI in these codes, which are MODIS's own."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# In maps.
BARE, SNOW, UNKNOWN = 0, 1, 255

# In scenes, above the NDSI range of 0 to 100.
MISSING, NO_DECISION, NIGHT, LAKE, OCEAN, CLOUD, FILL = 200, 201, 211, 237, 239, 250, 255
# No reader lets 101 to 199 through, so snowmap can use two of them for itself.
OUTSIDE, MASKED = 198, 199
# Exporters mark cloud and padding with a few negative values. More than this many are NDSI itself.
MOST_NEGATIVE_CODES = 4

FLAGS = {
    MASKED: "masked",
    MISSING: "missing data",
    NO_DECISION: "no decision",
    NIGHT: "night",
    LAKE: "water",
    OCEAN: "water",
    CLOUD: "cloud",
    251: "missing data",
    252: "missing data",
    253: "missing data",
    254: "saturated",
    FILL: "no data",
}

_WORTH = np.full(256, 2, np.uint8)
_WORTH[[*range(101), LAKE, OCEAN]] = 3
_WORTH[MISSING], _WORTH[FILL] = 1, 0


def is_water(codes: Array) -> Array:
    water: Array = (codes | 2) == OCEAN  # the two codes differ in that one bit
    return water


def worth(codes: Array) -> Array:
    """Rank readings: a view of the ground, then a flag, then missing data, then fill."""
    ranks: Array = _WORTH[
        np.where(codes <= 100, 0, np.nan_to_num(codes, nan=FILL)).astype(np.uint8)
    ]
    return ranks


def merge(first: Array, second: Array) -> Array:
    """Keep `first` unless `second` says more.

    >>> merge(np.uint8([30, 250, 255]), np.uint8([60, 60, 250])).tolist()
    [30, 60, 250]
    """
    return np.where(_WORTH.take(second) > _WORTH.take(first), second, first)


def whole_ndsi(values: Array) -> Array:
    """Round down, so `threshold <= NDSI` keeps its answer; allow for float32 (0.41 is 41)."""
    whole: Array = np.floor(values.astype(np.float64) + 1e-4)
    return whole
