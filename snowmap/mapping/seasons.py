"""Snow-on, snow-off and snow days, from one snow year's filled maps taken a day at a time."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from snowmap.common.arrays import Array, BoolArray, Classes
from snowmap.common.bands import NO_DATE, SEASON
from snowmap.common.codes import BARE, SNOW, UNKNOWN
from snowmap.common.years import SnowYear, YearExtent, days_from
from snowmap.mapping.holes import Holes

OPEN_WATER = 2  # beside SNOW, BARE and UNKNOWN, in the maps that `Season` takes


@dataclass(frozen=True)
class SeasonRule:
    rule: Literal["first-last", "longest"] = "first-last"
    max_break: int = 2
    min_run: int = 5

    @property
    def values(self) -> tuple[object, ...]:
        """For fingerprints."""
        return self.rule, self.max_break, self.min_run


def year_to_suit(days: Array, snowy: Array, known: Array) -> SnowYear:
    """Southern, if June to August has twice the snow of December to February. Counts are by day."""
    month = days.astype("datetime64[M]").astype(int) % 12 + 1

    def snowy_share(months: tuple[int, ...], if_unknown: float) -> float:
        chosen = np.isin(month, months)
        return snowy[chosen].sum() / known[chosen].sum() if known[chosen].any() else if_unknown

    is_southern = snowy_share((6, 7, 8), 0) > 2 * snowy_share((12, 1, 2), 0.25)
    return SnowYear.choose(None, -1 if is_southern else 1)


class FilledDay(NamedTuple):
    snow: Classes
    is_seen: BoolArray
    is_water: BoolArray  # only counts where `snow` is UNKNOWN


def water_near(water_seen: Array, day: int, max_days: int) -> Array:
    """Where open water was seen within reach of a day. It takes booleans, or packed bits.

    Filling leaves a pixel unknown despite such a reading only if it takes the pixel for water.
    """
    within_reach = water_seen[max(day - max_days, 0) : day + max_days + 1]
    return np.asarray(np.bitwise_or.reduce(within_reach))


def season_layers(
    days: Iterable[FilledDay],
    shape: tuple[int, ...],
    extent: YearExtent,
    rule: SeasonRule,
    summer_months: Collection[int],
) -> dict[str, Array]:
    """The layers of one snow year, for rasters, arrays and cameras alike.

    A year that the data spans passes as whole, so it loses the values that a hole puts in doubt.
    """
    season = Season(shape, rule, extent.first_day)
    holes = Holes(season.size, days_from(extent.first, extent.last), summer_months)
    for snow, is_seen, is_water in days:
        is_open_water = is_water & (snow == UNKNOWN)
        today = snow - is_open_water.view(np.uint8) * np.uint8(UNKNOWN - OPEN_WATER)
        season.add(today, is_seen)
        if not extent.is_partial:
            holes.add(today.ravel())
    holes.finish()
    return season.finish(holes)


class Season:
    """Follows runs of snow. Each day, only the pixels that changed class are touched."""

    def __init__(self, shape: tuple[int, ...], rule: SeasonRule, first_day: int = 1) -> None:
        self.shape, self.rule, self.first_day = shape, rule, first_day
        self.day = first_day
        self.size = size = int(np.prod(shape))
        self.yesterday = np.full(size, UNKNOWN, np.uint8)
        self.known = np.zeros(size, bool)
        self.seen = np.zeros((366, -(-size // 8)), np.uint8)  # one bit a pixel for each day
        self.snow_days, self.observed = np.zeros((2, size), np.int16)
        # The current run: its first day (0 for none), the day after its last, and whether each
        # of those borders on bare ground. `melted` says that bare ground or water has followed.
        self.start, self.end = np.zeros((2, size), np.int16)
        self.start_sure, self.end_sure, self.melted = np.zeros((3, size), bool)
        self.on, self.off = np.full((2, size), NO_DATE, np.int16)
        self.longest = np.zeros(size, np.int16)

    def add(self, snow: Classes, seen: Array) -> None:
        """Take the next day's filled map, and where the ground was seen."""
        today, seen = snow.ravel(), seen.ravel()
        self.snow_days += today == SNOW
        self.observed += seen
        self.seen[self.day - self.first_day] = np.packbits(seen)
        changed = np.flatnonzero(today != self.yesterday)
        was, now = self.yesterday[changed], today[changed]
        self.known[changed[(now == SNOW) | (now == BARE)]] = True
        self._end_runs(changed[was == SNOW], sure=now[was == SNOW] == BARE)
        self.melted[changed[(now == BARE) | (now == OPEN_WATER)]] = True
        self._resume_or_start(changed[now == SNOW], sure=was[now == SNOW] == BARE)
        self.yesterday = today
        self.day += 1

    def _end_runs(self, pixels: Array, *, sure: Array | bool) -> None:
        self.end[pixels], self.end_sure[pixels], self.melted[pixels] = self.day, sure, False

    def _resume_or_start(self, pixels: Array, *, sure: Array) -> None:
        running, pause = self.start[pixels] > 0, self.day - self.end[pixels]
        unknown_only = running & ~self.melted[pixels]
        self.snow_days[pixels] += pause * unknown_only
        new = ~(unknown_only | (running & (pause <= self.rule.max_break)))
        self._count_runs(pixels[new & running])
        self.start[pixels[new]], self.start_sure[pixels[new]] = self.day, sure[new]

    def _count_runs(self, pixels: Array) -> None:
        length = self.end[pixels] - self.start[pixels]
        counts = length >= self.rule.min_run
        if self.rule.rule == "longest":
            counts &= length > self.longest[pixels]
        pixels, length = pixels[counts], length[counts]
        first = pixels if self.rule.rule == "longest" else pixels[self.longest[pixels] == 0]
        self.on[first] = np.where(self.start_sure[first], self.start[first], NO_DATE)
        self.off[pixels] = np.where(self.end_sure[pixels], self.end[pixels], NO_DATE)
        self.longest[pixels] = length

    def finish(self, holes: Holes | None = None) -> dict[str, Array]:
        """The layers named in `SEASON`, as int16 with `NO_DATE` where there is no answer."""
        self._end_runs(np.flatnonzero(self.yesterday == SNOW), sure=False)
        self._count_runs(np.flatnonzero(self.start))
        if holes:
            self._leave_out(holes)
        self.snow_days[~self.known] = self.observed[~self.known] = NO_DATE
        layers = (
            self.on,
            self.off,
            self.snow_days,
            self.observed,
            *map(self._gap, (self.on, self.off)),
        )
        return {name: layer.reshape(self.shape) for name, layer in zip(SEASON, layers, strict=True)}

    def _leave_out(self, holes: Holes) -> None:
        """A hole may hide snow days, and a run that would have set a date."""
        has_hole = holes.days > 0
        if self.rule.rule == "longest":
            other_days = self.snow_days - self.longest + holes.days
            on_in_doubt = off_in_doubt = other_days >= self.longest
        else:
            on_in_doubt, off_in_doubt = holes.first < self.on, holes.last >= self.off
        self.on[has_hole & on_in_doubt] = self.off[has_hole & off_in_doubt] = NO_DATE
        self.on[holes.amid_snow] = self.off[holes.amid_snow] = self.snow_days[has_hole] = NO_DATE

    def _gap(self, dates: Array) -> Array:
        """The unseen days between the observations on the two sides of each date."""
        before, after = self._nearest_view(dates, -1), self._nearest_view(dates, 1)
        return np.where((before > 0) & (after > 0), after - before - 1, NO_DATE).astype(np.int16)

    def _nearest_view(self, dates: Array, step: int) -> Array:
        """Walk from each date until its pixel was seen. Most walks end within a few days."""
        found, pixels = np.zeros_like(dates), np.flatnonzero(dates > 0)
        day = dates[pixels] - self.first_day - (step < 0)
        while len(pixels):
            within = (day >= 0) & (day < self.day - self.first_day)
            pixels, day = pixels[within], day[within]
            seen = self.seen[day, pixels >> 3] & (128 >> (pixels & 7)) > 0
            found[pixels[seen]] = day[seen] + self.first_day
            pixels, day = pixels[~seen], day[~seen] + step
        return found
