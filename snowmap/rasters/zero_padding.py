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

from snowmap.codes import CLOUD, FILL, Array
from snowmap.files import fingerprint
from snowmap.rasters.grid import Window

Day = TypeVar("Day")  # a scene, or a step of a cube

_MOST_DAYS, _MOST_BLANK_DAYS = 48, 2
# A rim is sharp where cloud has reached it on so many days. Half of it must be, and so many pixels.
_LEAST_CLOUDY_DAYS, _LEAST_SHARP_PIXELS = 3, 20


def days_to_search(series: Sequence[Day], dates: Sequence[date]) -> list[Day]:
    """Some days from all over a series, chosen by hash so that a new day seldom changes them."""
    shuffled = sorted(range(len(dates)), key=lambda place: fingerprint(dates[place]))
    return [series[place] for place in sorted(shuffled[:_MOST_DAYS])]


def find_zero_padding(
    days: Sequence[Day],
    strips: Sequence[Window],
    read: Callable[[Day, Window], Array],
    earlier: Array | None = None,
) -> Array | None:
    """A mask of the padding, if there is any. An `earlier` mask stands if it still fits."""
    if not _has_a_corner_of_zeros(days, strips, read):
        return None
    shape = strips[-1].row + strips[-1].height, strips[-1].width
    always_zero, ever_ground = np.ones(shape, bool), np.zeros(shape, bool)
    flagged_days, blank_days = np.zeros((2, *shape), np.uint8)
    for day in days:
        codes = np.concatenate([read(day, strip) for strip in strips])
        if (codes != FILL).any():
            always_zero &= codes == 0
            ever_ground |= codes <= 100
            flagged_days += codes == CLOUD
            blank_days += codes == FILL
    # Where cloud has its flag, no data is a missing tile, whose edge is sharp in a desert too.
    cloudy_days = flagged_days if flagged_days.any() else blank_days
    padding = _sharply_rimmed(always_zero, ever_ground, cloudy_days >= _LEAST_CLOUDY_DAYS)
    if earlier is not None and always_zero[earlier].mean() > 0.9:
        padding |= earlier & always_zero
    return padding if padding.any() else None


def _has_a_corner_of_zeros(
    days: Sequence[Day], strips: Sequence[Window], read: Callable[[Day, Window], Array]
) -> bool:
    """This spares reading most series, in which cloud or snow soon covers each corner."""
    zeros, most_misses = np.zeros(4, int), np.full(4, _MOST_BLANK_DAYS)
    for number, day in enumerate(days, 1):
        corners = np.r_[read(day, strips[0])[0, [0, -1]], read(day, strips[-1])[-1, [0, -1]]]
        zeros += corners == 0
        most_misses[(corners != 0) & (corners != FILL)] = 0
        if (number - zeros > most_misses).all():
            return False
    return bool(zeros.any())


def _sharply_rimmed(always_zero: Array, ever_ground: Array, often_cloudy: Array) -> Array:
    from scipy import ndimage

    areas, count = ndimage.label(always_zero)
    beside = ndimage.grey_dilation(areas, footprint=ndimage.generate_binary_structure(2, 1))
    rim = (beside > 0) & ever_ground & ~always_zero
    length = np.bincount(beside[rim], minlength=count + 1)
    sharp = np.bincount(beside[rim & often_cloudy], minlength=count + 1)
    on_the_edge = np.isin(range(count + 1), np.r_[areas[0], areas[-1], areas[:, 0], areas[:, -1]])
    is_padding = (
        (2 * sharp >= length) & (sharp > 0) & (on_the_edge | (sharp >= _LEAST_SHARP_PIXELS))
    )
    is_padding &= sharp[is_padding].sum() >= _LEAST_SHARP_PIXELS
    return np.asarray(is_padding[areas])


def pack(padding: Array) -> bytes:
    return zlib_ng.compress(np.packbits(padding, axis=1).tobytes())


def unpack(padding: bytes, height: int, window: Window) -> Array:
    rows, cols = window.slices
    bits = _inflated(padding).reshape(height, -1)[rows]
    return np.unpackbits(bits, axis=1)[:, cols].view(bool)


@lru_cache(maxsize=4)
def _inflated(padding: bytes) -> Array:
    return np.frombuffer(zlib_ng.decompress(padding), np.uint8)


def without_padding(codes: Array, padding: Array) -> Array:
    return np.where(padding & (codes == 0), np.uint8(FILL), codes)
