"""Find padding that is stored as 0, as when a raster with no nodata tag is clipped to a basin.

Such padding is 0 on every day, but so is a desert. What tells them apart is the rim: every cloud
stops exactly where padding begins, while each one ends somewhere else over a desert.
"""

from collections.abc import Callable, Sequence
from datetime import date
from functools import lru_cache
from typing import TypeVar

import numpy as np
from zlib_ng import zlib_ng

from snowmap.common.arrays import Array, BoolArray, Codes
from snowmap.common.codes import CLOUD, FILL, MISSING
from snowmap.common.files import fingerprint
from snowmap.rasters import bits
from snowmap.rasters.grid import Window

Day = TypeVar("Day")  # a scene, or a step of a cube

_MOST_DAYS = 48
# A rim pixel is sharp if cloud reached it on this many days. Half the rim must be sharp.
_LEAST_CLOUDY_DAYS, _LEAST_SHARP_PIXELS = 3, 20


def days_to_search(series: Sequence[Day], dates: Sequence[date]) -> list[Day]:
    """Some days from all over a series, chosen by hash so that a new day seldom changes them."""
    shuffled = sorted(range(len(dates)), key=lambda place: fingerprint(dates[place]))
    return [series[place] for place in sorted(shuffled[:_MOST_DAYS])]


def may_be_padded(
    days: Sequence[Day], strips: Sequence[Window], read: Callable[[Day, Window], Array]
) -> bool:
    """Whether a corner is always 0. This is quick, since cloud or snow soon covers each."""
    ever_zero, ever_other = np.zeros((2, 4), bool)
    for day in days:
        corners = np.r_[_row_ends(read(day, strips[0])), _row_ends(read(day, strips[-1])[::-1])]
        ever_zero |= corners == 0
        ever_other |= (corners != 0) & (corners != FILL)
        if ever_other.all():
            break
    return bool((ever_zero & ~ever_other).any())


def _row_ends(codes: Codes) -> Array:
    """The first and last value of the first row that has any. Padding may lie within nodata."""
    for row in codes:
        if len(values := row[~_is_blank(row)]):
            return np.asarray(values[[0, -1]])
    return np.full(2, FILL)


def _is_blank(codes: Codes) -> BoolArray:
    return np.asarray((codes == FILL) | (codes == MISSING))


def find_zero_padding(
    days: Sequence[Day],
    strips: Sequence[Window],
    read: Callable[[Day, Window], Array],
    earlier: Array | None = None,
) -> Array | None:
    """A mask of the padding, if there is any. An `earlier` mask stands unless it is disproved."""
    shape = strips[-1].row + strips[-1].height, strips[-1].width
    ever_zero, ever_other, ever_ground = np.zeros((3, *shape), bool)
    flagged_days, blank_days = np.zeros((2, *shape), np.uint16)
    for day in days:
        codes = np.concatenate([read(day, strip) for strip in strips])
        if not (is_blank := _is_blank(codes)).all():
            ever_zero |= codes == 0
            ever_other |= (codes != 0) & ~is_blank
            ever_ground |= codes <= 100
            flagged_days += codes == CLOUD
            blank_days += is_blank
    always_zero, cloudy_days = ever_zero & ~ever_other, flagged_days
    if not flagged_days.any():  # then cloud is stored as nodata
        always_zero, cloudy_days = always_zero & (blank_days == 0), blank_days
    often_cloudy, never_read = cloudy_days >= _LEAST_CLOUDY_DAYS, ~(ever_zero | ever_other)
    padding = _sharply_rimmed(always_zero, ever_ground, often_cloudy, never_read)
    if earlier is not None and ever_other[earlier].mean() < 0.1:
        padding |= earlier & ~ever_other
    return padding if padding.any() else None


def _sharply_rimmed(
    always_zero: BoolArray, ever_ground: BoolArray, often_cloudy: BoolArray, never_read: BoolArray
) -> BoolArray:
    from scipy import ndimage

    areas, count = ndimage.label(always_zero)
    beside = ndimage.grey_dilation(areas, footprint=ndimage.generate_binary_structure(2, 1))
    rim = (beside > 0) & ever_ground & ~always_zero
    length = np.bincount(beside[rim], minlength=count + 1)
    sharp = np.bincount(beside[rim & often_cloudy], minlength=count + 1)
    edge = ndimage.binary_dilation(never_read, border_value=1)
    on_the_edge = np.isin(range(count + 1), areas[edge])
    is_padding = (
        (2 * sharp >= length) & (sharp > 0) & (on_the_edge | (sharp >= _LEAST_SHARP_PIXELS))
    )
    is_padding &= sharp[is_padding].sum() >= _LEAST_SHARP_PIXELS
    return np.asarray(is_padding[areas])


def pack(padding: BoolArray) -> bytes:
    return zlib_ng.compress(np.packbits(padding, axis=1).tobytes())


def unpack(padding: bytes, height: int, window: Window) -> BoolArray:
    return bits.unpack(_inflated(padding).reshape(height, -1), window)


@lru_cache(maxsize=4)
def _inflated(padding: bytes) -> Array:
    return np.frombuffer(zlib_ng.decompress(padding), np.uint8)


def without_padding(codes: Codes, padding: BoolArray) -> Codes:
    return np.where(padding & (codes == 0), np.uint8(FILL), codes)
