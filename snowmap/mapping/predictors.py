"""What speaks for or against snow on one day. docs/methods.md defines each predictor.

A pixel's predictors come from the days within reach and the pixels within `HALO`, by sums that are
always taken in one order. So any split into blocks or runs gives the same bits.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from snowmap.common.arrays import Array, BoolArray, Evidence, IntArray
from snowmap.mapping.blocks import blocks
from snowmap.mapping.observations import FULL, NOT_OBSERVED, WATER, Nearest, Observations

# Windows, as the days on each side. An observation counts once for each window that holds it.
RECENT_DAYS, USUAL_DAYS = (1, 2, 4), (8, 24)
# Each mean counts this many neutral observations too, which shrinks a mean of few towards 0.
PRIOR_USUAL, PRIOR_RECENT, PRIOR_TODAY = 3, 1, 20
# Thin cloud can make a whole basin read bare for a day, but snow seldom melts and returns so soon.
CLOSE_DAYS = 2
LONG_GAP = 8  # days: an observation that is further away makes no further difference
# A neighbourhood is three squares around a pixel. Each counts so many times more than the next.
SQUARES, CLOSER = (3, 9, 27), 8
OWN_WEIGHT = CLOSER**2 + CLOSER + 1  # of the pixel itself, which is in all three
DEPARTURE_WEIGHT = 2  # of what the neighbours show today, against the recent days
HALO = SQUARES[-1] // 2
_STEP_PIXELS = 80_000  # at once, which keeps the arrays in the processor's cache


class Predictors:
    """The predictors on some days, for separate places as (time, place) or maps as (time, y, x).

    Maps need a margin of `HALO` pixels, whose own predictors mean nothing.
    """

    def __init__(self, observations: Observations, days: slice) -> None:
        self._observations, self._days = observations, days
        self.dates = observations.dates[days]
        self._before, self._after = before, after = (
            observations.before.of(days),
            observations.after.of(days),
        )
        earlier = before.age <= after.age
        nearest = before.evidence * _ones(earlier) + after.evidence * _ones(~earlier)
        self.age = np.minimum(before.age, after.age)
        self.water = nearest == WATER
        self.known = _is_land(nearest)
        self.seen = self.known & (self.age == 0)
        self.nearest_is_snow = nearest > 0
        self._today = nearest * _ones(self.seen)
        self._has_neighbours = nearest.ndim == 3

    @cached_property
    def settled(self) -> Array:
        """Where the class is certain: seen, agreed by all days in reach, or close between snow."""
        observations, before, after = self._observations, self._before, self._after
        snow = observations.around(observations.snow, self._days, observations.reach)
        land = observations.around(observations.land, self._days, observations.reach)
        is_close = np.maximum(before.age, after.age) <= CLOSE_DAYS
        between_snow = is_close & (np.minimum(before.evidence, after.evidence) > 0)
        return np.asarray(self.seen | (snow == 0) | (snow == land) | between_snow)

    @cached_property
    def today(self) -> Array:
        """The day's own evidence. Like the next three, it runs from -1 for bare to 1 for snow."""
        return _as_share(self._today)

    @cached_property
    def usual(self) -> Array:
        """The mean evidence of the weeks around."""
        return _mean(*self._totals(USUAL_DAYS), PRIOR_USUAL)

    @property
    def recent(self) -> Array:
        """The usual evidence, plus the change that the neighbourhood shows in the days around."""
        evidence, observations = self._totals(RECENT_DAYS)
        surplus = evidence - _floats(observations) * self.usual
        alone = self.usual + _mean(surplus, observations, PRIOR_RECENT)
        if not self._has_neighbours:
            return np.asarray(alone)
        observations_nearby = _nearby(observations.astype(np.int16))
        change = _mean(_nearby(surplus), observations_nearby, PRIOR_RECENT * OWN_WEIGHT)
        return np.asarray(self.usual + change + DEPARTURE_WEIGHT * self._departure_today(alone))

    @property
    def between(self) -> Array:
        """The evidence, interpolated across a gap. With only one side observed, it stays level."""
        before, after = self._before, self._after
        early, late = _pull(before, after), _pull(after, before)
        total = early * before.evidence.astype(np.int16) + late * after.evidence.astype(np.int16)
        pull = FULL * (early + late)
        return np.asarray(_floats(total) / _floats(pull + (pull == 0).astype(np.int16)))

    @property
    def gap(self) -> Array:
        """From 0 on a clear day, to 1 deep in a spell of cloud."""
        return np.asarray((_floats(self.age) * (1 / LONG_GAP)).clip(0, 1))

    def _totals(self, windows: tuple[int, ...]) -> tuple[Array, Array]:
        """The total evidence and count of observations in some windows, without the day itself."""
        observations, days = self._observations, self._days
        first, *others = map(observations.reach.within, windows)
        evidence, number = (
            observations.around(of, days, first)
            for of in (observations.evidence, observations.land)
        )
        for window in others:
            evidence += observations.around(observations.evidence, days, window)
            number += observations.around(observations.land, days, window)
        evidence -= len(windows) * self._today
        number -= len(windows) * self.seen.view(np.uint8)
        return _as_share(evidence), number

    def _departure_today(self, expected: Array) -> Array:
        """For an unseen pixel: how far its clear neighbours are from what was expected of them."""
        seen = _floats(_ones(self.seen))
        departures = _nearby(self.today - seen * expected)
        observations = _nearby(_ones(self.seen).astype(np.int16))
        return np.asarray((1 - seen) * _mean(departures, observations, PRIOR_TODAY))


def predictors_of(observations: Observations) -> Iterator[tuple[slice, Predictors]]:
    """Yield the predictors for all the days, a few days at a time."""
    for days in blocks(len(observations.dates), max(1, _STEP_PIXELS // observations.land[0].size)):
        yield days.core, Predictors(observations, days.core)


def _is_land(evidence: Evidence) -> Array:
    return np.asarray((evidence != NOT_OBSERVED) & (evidence != WATER))


def _pull(view: Nearest, other: Nearest) -> Array:
    """An observation's weight in an interpolation, which is the other one's distance in days."""
    return (other.age * _is_land(view.evidence).view(np.uint8)).astype(np.int16)


def _ones(mask: BoolArray) -> Array:
    return mask.view(np.int8)


def _floats(values: Array) -> Array:
    """Convert to float32, which is quicker than arithmetic on mixed types."""
    return values.astype(np.float32)


def _as_share(evidence: IntArray) -> Array:
    share = _floats(evidence)
    share *= 1 / FULL
    return share


def _mean(total: Array, observations: Array, prior: int) -> Array:
    number = _floats(observations)
    number += prior
    return np.divide(total, number, out=number)


def _nearby(values: Array) -> Array:
    """The weighted sum over each pixel's neighbourhood. A square is nine of the one inside it."""
    square = total = _sum_of_nine(values, 1)
    for side in SQUARES[:-1]:
        square = _sum_of_nine(square, side)
        total *= CLOSER
        total += square
    return total


def _sum_of_nine(values: Array, spacing: int) -> Array:
    """Each pixel and the eight around it at this spacing.

    Rows are laid end to end, which is much quicker. Only the margin sees a row's far end.
    """
    flat = values.ravel()
    for step in (spacing, spacing * values.shape[-1]):
        sums = np.empty_like(flat)
        sums[:step] = sums[-step:] = 0
        np.add(flat[: -2 * step], flat[2 * step :], out=sums[step:-step])
        sums += flat
        flat = sums
    return flat.reshape(values.shape)
