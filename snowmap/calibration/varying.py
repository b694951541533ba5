"""Thresholds that vary with the day of the year, or with a pixel's class or full-snow NDSI."""

from datetime import date, timedelta

import numpy as np

from snowmap.calibration import logistic
from snowmap.calibration.counts import Groups, Scores, numbered, tally
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.pairs import Pairs
from snowmap.common.arrays import Array, DateArray, IntArray
from snowmap.mapping.full_snow import GROUNDS, is_ground
from snowmap.mapping.thresholds import PixelRule

ENOUGH = 20  # pairs of snow in a month, or of each label in a class, for a threshold of its own
ENOUGH_SITES = 3  # on one kind of ground, to set that end of the rule by pixel
LOWEST, HIGHEST = 10, 100
_SMOOTHING_DAYS = 31  # a mean over these cannot move by more than (100 - 10) / 31 in a day
_LEAP_DAY = 59  # the place of 29 February

# Days are those of a leap year, so that a date keeps its month in every year.
_LEAP_YEAR = [date(2000, 1, 1) + timedelta(n) for n in range(366)]
MONTH_OF_DAY = np.array([day.month - 1 for day in _LEAP_YEAR])
_MONTH_STARTS = np.searchsorted(MONTH_OF_DAY, np.arange(12))


def leap_days(dates: DateArray) -> IntArray:
    """Each date's place in a table of 366 days."""
    months = dates.astype("datetime64[M]")
    places: IntArray = _MONTH_STARTS[months.astype(int) % 12] + (dates - months).astype(int)
    return places


def training(table: IntArray) -> Array:
    """From counts by fold: what is left when each fold is held out, and last the whole."""
    total = table.sum(0, keepdims=True)
    return np.concatenate([total - table, total])


def by_season(pairs: Pairs, scores: Scores, folds: Groups, regional: Array) -> tuple[Array, Array]:
    """Thresholds as (folds + 1, 366), and each row's column.

    Each is the NDSI at which a logistic fit on NDSI and one yearly wave gives even odds,
    smoothed, because a step in the threshold is a false snowfall or melt in the maps.
    """
    day = leap_days(np.asarray(pairs.date))
    cells, index = np.unique(day * scores.place.total + scores.place.of_row, return_inverse=True)
    cell_day, cell_score = np.divmod(cells, scores.place.total)
    design = np.column_stack([logistic.harmonic(cell_day + 1), scores.thresholds[cell_score] / 100])
    fits = logistic.fit(design, training(tally(pairs.snow, folds, Groups(index, len(cells)))))
    wave, slope = fits[:, :-1], fits[:, -1:]
    even_odds = -100 * wave @ logistic.harmonic(np.arange(1, 367)).T / slope.clip(1e-9, None)
    # Where the cameras saw little snow, the fit would take it off the mountains above them too.
    snow_by_month = training(tally(pairs.snow, folds, Groups(pairs.month - 1, 12)))[..., 1]
    enough = snow_by_month >= ENOUGH
    steps = np.where(enough[:, MONTH_OF_DAY] & (slope > 0), even_odds, regional[:, None])
    return _smoothed(steps.clip(LOWEST, HIGHEST)), day


def _smoothed(by_day: Array) -> Array:
    """A running mean, rounded up. Most years skip 29 February, so that day adds no step."""
    common_year = np.delete(by_day, _LEAP_DAY, axis=1)
    reach = _SMOOTHING_DAYS // 2
    mean = np.mean([np.roll(common_year, n, axis=1) for n in range(-reach, reach + 1)], axis=0)
    whole = np.ceil(mean.round(6))
    return np.asarray(np.insert(whole, _LEAP_DAY, whole[:, _LEAP_DAY - 1], axis=1))


def by_class(
    pairs: Pairs, scores: Scores, folds: Groups, regional: Array, criterion: Criterion
) -> tuple[Array, Array]:
    """Thresholds as (folds + 1, classes), and each row's column."""
    stratum = np.asarray(pairs.stratum)
    classes = numbered(stratum)
    chosen = _by_group(pairs, scores, folds, classes, criterion)
    usable = ~np.isnan(chosen + np.unique(stratum))
    return np.where(usable, chosen, regional[:, None]), classes.of_row


def pixel_ends(pairs: Pairs, scores: Scores, folds: Groups, criterion: Criterion) -> Array:
    """The rule's ends as (folds + 1, ground), or NaN where there are too few sites or pairs."""
    full_snow, (unit, sites) = np.asarray(pairs.full_snow), pairs.unit
    of_row = np.select([is_ground(full_snow, ground) for ground in GROUNDS], [0, 1], 2)
    grounds = Groups(of_row, 3)
    has_pairs = training(tally(pairs.snow, folds, grounds, sites)).any(-1)
    has_sites = (has_pairs.sum(-1) >= ENOUGH_SITES) & (unit == "camera")
    return np.where(has_sites, _by_group(pairs, scores, folds, grounds, criterion), np.nan)[:, :2]


def pixel_rule(ends: Array) -> PixelRule:
    """The rule with these ends, and the default in place of any that is NaN."""
    return PixelRule(*np.where(np.isnan(ends), PixelRule()[:2], ends).tolist())


def _by_group(
    pairs: Pairs, scores: Scores, folds: Groups, groups: Groups, criterion: Criterion
) -> Array:
    """Each group's own threshold as (folds + 1, groups), or NaN where it has too few pairs."""
    table = training(tally(pairs.snow, folds, groups, scores.place))
    chosen = criterion.choose(scores.thresholds, table).clip(LOWEST, HIGHEST)
    return np.where(table.sum(-2).min(-1) >= ENOUGH, chosen, np.nan)
