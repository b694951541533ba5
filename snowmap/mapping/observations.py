"""What the satellite saw of a pixel on the days around one day.

An observation is a reading of the ground. Arrays here have time as their first axis.
"""

from datetime import date
from functools import cache
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array, ByteArray, Codes, Evidence
from snowmap.common.codes import is_water, look_up
from snowmap.mapping.classify import whole_threshold

# Evidence is one signed byte, from -FULL for plainly bare to FULL for plainly snow.
FULL, NOT_OBSERVED, WATER = 15, 0, -128
_NO_AGE = 255
# A reading has full strength at half the threshold away from it, and at most this far.
_ALWAYS_PLAIN = 20


def evidence(codes: Codes, threshold: float | Array) -> Evidence:
    """How strongly each reading speaks for snow. Its sign is the map's class.

    >>> evidence(np.uint8([0, 39, 40, 50, 100, 250, 237]), 40).tolist()
    [-15, -1, 1, 8, 15, 0, -128]
    """
    least_snow = whole_threshold(threshold)
    if isinstance(least_snow, int):
        return look_up(_evidence_table()[least_snow], codes)
    # One index into the flat table is much quicker than two.
    return np.asarray(_evidence_table().take(least_snow.astype(np.uint16) << 8 | codes))


@cache
def _evidence_table() -> Evidence:
    """A table of evidence, by threshold and code."""
    threshold, code = np.ogrid[1:101, :256]
    margin = (code - threshold + 0.5) / np.minimum(threshold / 2, _ALWAYS_PLAIN)
    strength = np.sign(margin) * np.ceil(FULL * np.abs(margin).clip(max=1))
    table = np.zeros((101, 256), np.int8)
    table[1:] = np.select([code <= 100, is_water(code)], [strength, WATER], NOT_OBSERVED)
    return table


class Reach(NamedTuple):
    """The days on each side that may be used."""

    before: int
    after: int

    def within(self, days: int) -> "Reach":
        return Reach(min(self.before, days), min(self.after, days))


class Nearest(NamedTuple):
    """The nearest cloud-free reading on one side of each day, or on the day itself."""

    evidence: Evidence  # NOT_OBSERVED if there is none within reach
    age: ByteArray  # in days, or 255 if there is none

    def of(self, days: slice) -> "Nearest":
        return Nearest(self.evidence[days], self.age[days])


class Observations:
    """The observations around each day from `first`. The cube has the full reach on each side."""

    def __init__(self, cube: Evidence, first: date, reach: Reach) -> None:
        self.reach, self.dates = reach, np.datetime64(first) + np.arange(len(cube) - sum(reach))
        self.before = _latest(cube[: len(cube) - reach.after], reach.before)
        self.after = _latest(cube[reach.before :][::-1], reach.after).of(slice(None, None, -1))
        # Running totals. Their differences are exact, even where they overflow.
        shape, count = (len(cube) + 1, *cube.shape[1:]), np.min_scalar_type(sum(reach) + 1)
        self.evidence = np.empty(shape, np.int16)
        self.snow, self.land = np.empty(shape, count), np.empty(shape, count)
        self.evidence[0] = self.snow[0] = self.land[0] = 0
        for day, readings in enumerate(cube):
            of_land = readings * (readings != WATER).view(np.int8)
            np.add(self.evidence[day], of_land.astype(np.int16), out=self.evidence[day + 1])
            np.add(self.snow[day], (of_land > 0).view(np.uint8), out=self.snow[day + 1])
            np.add(self.land[day], (of_land != NOT_OBSERVED).view(np.uint8), out=self.land[day + 1])

    def around(self, total: Array, days: slice, window: Reach) -> Array:
        """One of the running totals, summed over a window around each of `days`."""
        start, stop = days.start + self.reach.before, days.stop + self.reach.before
        to_end = total[start + window.after + 1 : stop + window.after + 1]
        return np.subtract(to_end, total[start - window.before : stop - window.before])


def _latest(cube: Evidence, reach: int) -> Nearest:
    """The latest observation on or before each day after the first `reach`. `where` is too slow."""
    found = Nearest(np.empty_like(cube[reach:]), np.empty_like(cube[reach:], np.uint8))
    evidence, age = np.zeros_like(cube[0]), np.full_like(cube[0], _NO_AGE, np.uint8)
    for day, readings in enumerate(cube):
        hidden = readings == NOT_OBSERVED
        evidence = evidence * hidden.view(np.int8) + readings
        age = (age + (age < _NO_AGE).view(np.uint8)) * hidden.view(np.uint8)
        if day >= reach:
            in_reach = age <= reach
            found.evidence[day - reach] = evidence * in_reach.view(np.int8)
            found.age[day - reach] = age | (~in_reach).view(np.uint8) * np.uint8(_NO_AGE)
    return found
