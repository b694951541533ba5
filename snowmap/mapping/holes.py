"""Holes in a snow year: unknown days that may hide snow. docs/methods.md gives the rule."""

from collections.abc import Collection, Sequence
from datetime import date

import numpy as np

from snowmap.common.arrays import Array, Codes
from snowmap.common.codes import BARE, SNOW, UNKNOWN

LONGEST_HARMLESS_GAP = 9  # days outside summer, where there is no snow on either side
LONGEST_BRIDGE = 150  # days with snow on both sides, which is more than a polar night leaves


class Holes:
    """Finds holes, given a snow year's filled maps one day at a time. Days count from 1."""

    def __init__(self, size: int, days: Sequence[date], summer_months: Collection[int]) -> None:
        is_not_summer = [day.month not in summer_months for day in days]
        self._not_summer_before = np.cumsum([0, 0, *is_not_summer])  # by day
        self._day = 1
        self._yesterday = np.full(size, BARE, np.uint8)
        self._gap_start, self._snow_before = np.zeros(size, np.int16), np.zeros(size, bool)
        # The days in each pixel's holes, and the first and last of those days, or 0.
        self.days, self.first, self.last = np.zeros((3, size), np.int16)
        self.amid_snow = np.zeros(size, bool)  # whether one has snow on both sides

    def add(self, today: Codes) -> None:
        changed = np.flatnonzero((today == UNKNOWN) != (self._yesterday == UNKNOWN))
        starting, ending = changed[today[changed] == UNKNOWN], changed[today[changed] != UNKNOWN]
        self._gap_start[starting] = self._day
        self._snow_before[starting] = self._yesterday[starting] == SNOW
        self._end_gaps(ending, snow_after=today[ending] == SNOW)
        self._yesterday = today
        self._day += 1

    def finish(self) -> None:
        self.add(np.full_like(self._yesterday, BARE))

    def _end_gaps(self, pixels: Array, snow_after: Array) -> None:
        start, snow_before = self._gap_start[pixels], self._snow_before[pixels]
        days_outside_summer = self._not_summer_before[self._day] - self._not_summer_before[start]
        is_long = np.where(
            snow_before,
            self._day - start > LONGEST_BRIDGE,
            days_outside_summer > LONGEST_HARMLESS_GAP,
        )
        is_hole = (snow_before != snow_after) | is_long
        self.amid_snow[pixels] |= is_hole & snow_before & snow_after
        pixels, start = pixels[is_hole], start[is_hole]
        self.first[pixels] = np.where(self.days[pixels] > 0, self.first[pixels], start)
        self.last[pixels] = self._day - 1
        self.days[pixels] += self._day - start
