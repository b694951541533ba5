"""Full-snow NDSI: how bright a pixel reads when it is covered in snow. Trees make it darker.

It is stored as a code. That is 0 for too little snow on record, and a flag where the ground was
never seen. docs/methods.md gives the reasons for the limits below.
"""

from collections.abc import Iterable
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Literal

import numpy as np

from snowmap.common.arrays import Array, BoolArray, Codes, IntArray
from snowmap.common.codes import FILL, MASKED, OUTSIDE
from snowmap.mapping.blocks import blocks

PERCENTILE = 90
LEAST_SNOW, PLAIN_SNOW = 10, 40  # the NDSI of a snow reading, and of one that is not in doubt
TOO_LITTLE_SNOW = 0
# A pixel needs this many snow readings, and this share of its clear days.
FEWEST_READINGS, LEAST_SHARE = 3, 0.08
ENOUGH_READINGS = 20  # with fewer, they must be half of its clear days
# Haze, shores and wet salt flats read 10 to 30 on many days. So this share of the snow readings
# must be plain snow. Where they are too few for that to mean one, the percentile must come close.
PLAIN_SHARE, NEARLY_PLAIN = 0.05, 35
OPEN_FROM = 72

Ground = Literal["forest", "open"]
GROUNDS: tuple[Ground, ...] = "forest", "open"

_IN_MEMORY, _IN_CACHE = 16_000_000, 2_000_000  # bytes of a series


def is_measured(full_snow: Codes) -> BoolArray:
    return (full_snow >= LEAST_SNOW) & (full_snow <= 100)


def is_unmapped(full_snow: Codes) -> BoolArray:
    """Where the measured days had no data at all, or the region or the mask left the pixel out."""
    return np.isin(full_snow, (OUTSIDE, MASKED, FILL))


def is_ground(full_snow: Codes, ground: Ground | None) -> BoolArray:
    """Which pixels are of this kind of ground. One with too little snow is of neither.

    >>> is_ground(np.uint8([0, 55, 72, 250]), "forest").tolist()
    [False, True, False, False]
    """
    least, most = (OPEN_FROM, 100) if ground == "open" else (LEAST_SNOW, OPEN_FROM - 1)
    return (full_snow >= least) & (full_snow <= most) & bool(ground)


def of_series(codes: Codes) -> Codes:
    """Each place's full-snow NDSI, from codes by (day, place).

    >>> of_series(np.uint8([[50, 0, 250], [60, 80, 237], [70, 0, 237]])).tolist()
    [68, 0, 237]
    """
    no_others = np.zeros(codes.shape[1], np.uint16)
    return _or_flag(_percentile(codes, no_others), codes.min(0, initial=FILL))


def of_images(images: Iterable[Codes], shape: tuple[int, int], folder: Path | None = None) -> Codes:
    """The same for daily images. A long series waits in a temporary file in `folder`."""
    size, stored = shape[0] * shape[1], 0
    other_clear_days, least = np.zeros(size, np.uint16), np.full(size, FILL, np.uint8)
    full_snow = np.zeros(size, np.uint8)
    with SpooledTemporaryFile(_IN_MEMORY, dir=str(folder) if folder else None) as file:
        for image in images:
            codes = image.ravel()
            np.minimum(least, codes, out=least)
            if _above_least_snow(codes).min() <= 100 - LEAST_SNOW:
                file.write(codes.data)
                stored += 1
            elif codes.min() <= 100:  # a day with no snow only has to be counted
                other_clear_days += codes <= 100
        for pixels, _ in blocks(size if stored else 0, _IN_MEMORY // max(stored, 1)):
            series = np.empty((stored, pixels.stop - pixels.start), np.uint8)
            for day, row in enumerate(series):
                file.seek(day * size + pixels.start)
                file.readinto(row.data)
            full_snow[pixels] = _percentile(series, other_clear_days[pixels])
    return _or_flag(full_snow, least).reshape(shape)


def _or_flag(full_snow: Codes, least_code: Codes) -> Codes:
    return np.where(least_code > 100, least_code, full_snow)


def _percentile(codes: Codes, other_clear_days: IntArray) -> Codes:
    """The percentile of each place's snow readings, where it has enough of them."""
    result = np.full(codes.shape[1], TOO_LITTLE_SNOW, np.uint8)
    for places, _ in blocks(len(result), max(_IN_CACHE // max(len(codes), 1), 4096)):
        values = _above_least_snow(codes[:, places])
        readings = _count(values <= 100 - LEAST_SNOW)
        if readings.max() < FEWEST_READINGS:
            continue
        clear = other_clear_days[places] + _count(codes[:, places] <= 100)
        plain = readings - _count(values < PLAIN_SNOW - LEAST_SNOW)
        # Between two readings it is interpolated, as in NumPy and R, and then rounded.
        rank, hundredths = np.divmod(PERCENTILE * (readings.astype(np.int32) - 1).clip(0), 100)
        low, high = _at_rank(values, rank.astype(readings.dtype))
        between = LEAST_SNOW + low + ((high - low) * hundredths + 50) // 100
        has_plain_share = plain + 0.5 > PLAIN_SHARE * readings
        is_plain = has_plain_share & ((plain > 0) | (between >= NEARLY_PLAIN))
        result[places] = between * (is_plain & _is_often_snowy(readings, clear))
    return result


def _is_often_snowy(readings: IntArray, clear: IntArray) -> BoolArray:
    is_lasting = (readings >= ENOUGH_READINGS) | (readings >= clear / 2)
    return (readings >= FEWEST_READINGS) & (readings >= LEAST_SHARE * clear) & is_lasting


def _above_least_snow(codes: Codes) -> Array:
    """Snow readings become 0 to 90. Flags stay above that, and bare ground wraps around to them."""
    return codes - np.uint8(LEAST_SNOW)


def _at_rank(values: Array, rank: IntArray) -> tuple[Array, Array]:
    """Each column's value at this rank from 0, and at the next. This is quicker than sorting."""
    found = np.zeros(len(rank), np.uint8)
    for step in map(np.uint8, (64, 32, 16, 8, 4, 2, 1)):
        found += step * (_count(values < found + step) <= rank)
    is_repeated = _count(values <= found) > rank + 1
    # Values up to `found` wrap around, which leaves the next greater one as the least.
    next_greater = (values - (found + 1)).min(0) + found + 1
    return found, np.where(is_repeated, found, next_greater)


def _count(mask: BoolArray) -> IntArray:
    """Count by column, in bytes for as long as they cannot overflow, which is much quicker."""
    total: IntArray = np.zeros(mask.shape[1], np.min_scalar_type(len(mask) + 1))
    for days, _ in blocks(len(mask), 255):
        total += mask[days].view(np.uint8).sum(0, np.uint8)
    return total
