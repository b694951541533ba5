"""What speaks for or against snow on one day. docs/methods.md defines each clue.

A pixel's clues come from the days within reach and the pixels within `HALO`, by sums that are
always taken in one order. So any split into blocks or runs gives the same bits.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from snowmap.arrays import Array, BoolArray, Evidence, IntArray
from snowmap.mapping.blocks import blocks
from snowmap.mapping.views import FULL, NO_VIEW, WATER, Nearest, Views

# Windows, as the days on each side. A view counts once for each window that holds it.
RECENT_DAYS, USUAL_DAYS = (1, 2, 4), (8, 24)
# Views that are imagined beside the real ones, so that a mean of very few stays modest.
IMAGINED_USUAL, IMAGINED_RECENT, IMAGINED_TODAY = 3, 1, 20
# Thin cloud can make a whole basin read bare for a day, but snow seldom melts and returns so soon.
CLOSE_DAYS = 2
LONG_GAP = 8  # days: a view that is further away makes no further difference
# A neighbourhood is three squares around a pixel. Each counts so many times more than the next.
SQUARES, CLOSER = (3, 9, 27), 8
OWN_WEIGHT = CLOSER**2 + CLOSER + 1  # of the pixel itself, which is in all three
DEPARTURE_WEIGHT = 2  # of what the neighbours show today, against the recent days
HALO = SQUARES[-1] // 2
_STEP_PIXELS = 80_000  # at once, which keeps the arrays in the processor's cache


class Clues:
    """For some days of series at separate places, (time, place), or of maps, (time, y, x).

    Maps need a margin of `HALO` pixels, whose own clues mean nothing.
    """

    def __init__(self, views: Views, days: slice) -> None:
        self._views, self._days = views, days
        self.dates = views.dates[days]
        self._before, self._after = before, after = views.before.of(days), views.after.of(days)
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
        """The ground was seen, all views in reach agree, or snow was seen close on both sides."""
        views, before, after = self._views, self._before, self._after
        snow = views.around(views.snow, self._days, views.reach)
        land = views.around(views.land, self._days, views.reach)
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
        return _mean(*self._totals(USUAL_DAYS), IMAGINED_USUAL)

    @property
    def recent(self) -> Array:
        """The usual evidence, plus the change that the neighbourhood shows in the days around."""
        evidence, views = self._totals(RECENT_DAYS)
        surplus = evidence - _floats(views) * self.usual
        alone = self.usual + _mean(surplus, views, IMAGINED_RECENT)
        if not self._has_neighbours:
            return np.asarray(alone)
        views_nearby = _nearby(views.astype(np.int16))
        change = _mean(_nearby(surplus), views_nearby, IMAGINED_RECENT * OWN_WEIGHT)
        return np.asarray(self.usual + change + DEPARTURE_WEIGHT * self._departure_today(alone))

    @property
    def between(self) -> Array:
        """On a straight line from the view before a gap to the one after. One alone holds level."""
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
        """The evidence and the number of views in some windows, leaving out the day itself."""
        views, days = self._views, self._days
        first, *others = map(views.reach.within, windows)
        evidence, number = (views.around(of, days, first) for of in (views.evidence, views.land))
        for window in others:
            evidence += views.around(views.evidence, days, window)
            number += views.around(views.land, days, window)
        evidence -= len(windows) * self._today
        number -= len(windows) * self.seen.view(np.uint8)
        return _as_share(evidence), number

    def _departure_today(self, expected: Array) -> Array:
        """For an unseen pixel: how far its clear neighbours are from what was expected of them."""
        seen = _floats(_ones(self.seen))
        departures = _nearby(self.today - seen * expected)
        views = _nearby(_ones(self.seen).astype(np.int16))
        return np.asarray((1 - seen) * _mean(departures, views, IMAGINED_TODAY))


def clues_of(views: Views) -> Iterator[tuple[slice, Clues]]:
    """All the days, a few at a time."""
    for days in blocks(len(views.dates), max(1, _STEP_PIXELS // views.land[0].size)):
        yield days.core, Clues(views, days.core)


def _is_land(evidence: Evidence) -> Array:
    return np.asarray((evidence != NO_VIEW) & (evidence != WATER))


def _pull(view: Nearest, other: Nearest) -> Array:
    """A view counts for as much as the other is far away."""
    return (other.age * _is_land(view.evidence).view(np.uint8)).astype(np.int16)


def _ones(mask: BoolArray) -> Array:
    return mask.view(np.int8)


def _floats(values: Array) -> Array:
    """Converting first is quicker than mixing types."""
    return values.astype(np.float32)


def _as_share(evidence: IntArray) -> Array:
    share = _floats(evidence)
    share *= 1 / FULL
    return share


def _mean(total: Array, views: Array, imagined: int) -> Array:
    number = _floats(views)
    number += imagined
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
