"""What pixel values mean. Every reader returns NDSI in these codes, which are MODIS's own."""

from typing import Any

import numpy as np

from snowmap.common.arrays import Array, BoolArray, Codes, FloatArray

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

SIGNED_FLAGS = [flag - 256 for flag in FLAGS if flag >= MISSING]  # cloud is -6 in a signed byte
_SENTINELS = [-(2**31), -32768, -9999, -999, -128, -99, 32767, 65535]

_WORTH = np.full(256, 2, np.uint8)
_WORTH[[*range(101), LAKE, OCEAN]] = 3
_WORTH[MISSING], _WORTH[FILL] = 1, 0


def is_water(codes: Codes) -> BoolArray:
    water: Array = (codes | 2) == OCEAN  # the two codes differ in that one bit
    return water


def look_up(table: Array, codes: Codes) -> Array:
    """`table[codes]` for 256 bytes, but twice as quick: indexing widens each code to 64 bits."""
    found = codes.tobytes().translate(table.tobytes())
    return np.frombuffer(found, table.dtype).reshape(codes.shape)


def worth(codes: Array) -> Array:
    """Rank readings: an observation of the ground, then a flag, then missing data, then fill."""
    ranks: Array = _WORTH[np.nan_to_num(codes, nan=FILL).astype(np.uint8)]
    return ranks


def says_more(new: Codes, old: Codes) -> BoolArray:
    """Where one reading of a pixel should take the place of another.

    >>> says_more(np.uint8([60, 60, 250]), np.uint8([30, 250, 255])).tolist()
    [False, True, True]
    """
    better: BoolArray = look_up(_WORTH, new) > look_up(_WORTH, old)
    return better


def with_flags(codes: Array, flags: Array) -> Array:
    """Restore the flags that Earth Engine moves out of the NDSI into a band of their own.

    >>> with_flags(np.uint8([0, 0, 255, 60]), np.uint8([250, 0, 237, 255])).tolist()
    [250, 0, 237, 60]
    """
    is_masked = (codes == 0) | ~(codes < FILL)  # a table has NaN
    return np.where(is_masked & (flags >= MISSING) & (flags < FILL), flags, codes)


def whole_ndsi(values: Array) -> FloatArray:
    """Round down, but allow for float32, in which 0.41 x 100 falls just short of 41."""
    whole: Array = np.floor(values.astype(np.float64) + 1e-4)
    return whole


def is_absent(values: Array, nodata: float | None) -> BoolArray:
    """Where stored values mean that there is no data."""
    absent: BoolArray = np.isin(values, _SENTINELS) | ~(np.abs(values) < 1e30)
    # A nodata of 0 only gets this far once the user has vouched that 0 is bare ground.
    if nodata and nodata not in FLAGS:
        absent |= values == nodata
    return absent


def count_scales(values: Any, axes: tuple[int, ...] | None = None) -> tuple[Any, Any]:
    """How many values fit NDSI from -1 to 1, and how many fit 0 to 100, for NumPy or Dask.

    Those between count for neither, since flags divided by 100 reach 2.55.
    """
    size = abs(values)
    masks = (size > 0) & (size < 1), (size >= 3) & (size <= 100)
    fractions, high = (mask.sum(axes, keepdims=axes is not None) for mask in masks)
    return fractions, high


def is_unit_scale(values: Array) -> bool:
    """Whether NDSI runs from -1 to 1, by majority."""
    fractions, high = count_scales(values)
    return bool(fractions > high)


def decode(values: Array, nodata: float | None = None, *, unit_scale: bool = False) -> Codes:
    """Stored values as uint8 codes, whether they come from a raster, an array or a table.

    Fractions are rounded down. On the scale of 0 to 100, a negative value is a mark of some kind,
    and never bare ground.

    >>> decode(np.array([40.7, -20, -6, np.nan])).tolist()
    [40, 255, 250, 255]
    >>> decode(np.array([0.407, -0.2, -1, np.nan]), unit_scale=True).tolist()
    [40, 0, 201, 255]
    """
    if unit_scale:
        return _decode_unit_scale(values, nodata)
    codes = values
    if values.dtype != np.uint8:
        whole = whole_ndsi(values) if values.dtype.kind == "f" else values
        is_code = ((whole >= 0) & (whole <= FILL)) | np.isin(whole, SIGNED_FLAGS)
        # Signed flags wrap around to their codes.
        codes = np.where(is_code, whole, np.int16(FILL)).astype(np.int16).astype(np.uint8)
    if nodata and nodata not in FLAGS:
        codes = np.where(values == nodata, np.uint8(FILL), codes)
    return codes


def _decode_unit_scale(values: Array, nodata: float | None) -> Codes:
    absent = is_absent(values, nodata)
    if nodata == 0:  # bare ground is rarely exactly 0 on this scale, so the tag means what it says
        absent |= values == 0
    known = np.where(absent, 0, values).astype(np.float64)
    # No real surface reaches -1, which is a common mark for cloud.
    is_ndsi = (known > -1) & (known <= 1 + 1e-6)
    flags = np.where(np.isin(known, list(FLAGS)), known, NO_DECISION)
    codes = np.where(is_ndsi, whole_ndsi(known * 100).clip(0, 100), flags)
    return np.where(absent, FILL, codes).astype(np.uint8)
