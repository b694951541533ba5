"""Thresholds that vary with the day of the year, or with the class of a pixel."""

from datetime import date, timedelta

import numpy as np

from snowmap.calibration import logistic
from snowmap.calibration.counts import Scores, numbered, tally
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.pairs import Groups, Pairs
from snowmap.codes import Array

ENOUGH = 20  # pairs of each label, for a month or a class to have a threshold of its own
LOWEST, HIGHEST = 10, 100

# Days are those of a leap year, so that a date keeps its month in every year.
_LEAP_YEAR = [date(2000, 1, 1) + timedelta(n) for n in range(366)]
_MONTH = np.array([day.month - 1 for day in _LEAP_YEAR])
_MONTH_STARTS = np.searchsorted(_MONTH, np.arange(12))


def leap_days(dates: Array) -> Array:
    """Each date's place in a table of 366 days."""
    months = dates.astype("datetime64[M]")
    places: Array = _MONTH_STARTS[months.astype(int) % 12] + (dates - months).astype(int)
    return places


def training(table: Array) -> Array:
    """From counts by fold: what is left when each fold is held out, and last the whole."""
    total = table.sum(0, keepdims=True)
    return np.concatenate([total - table, total])


def by_season(pairs: Pairs, scores: Scores, folds: Groups, regional: Array) -> tuple[Array, Array]:
    """Thresholds as (folds + 1, 366), and each row's column.

    Each is the NDSI at which a logistic fit on NDSI and one yearly wave gives even odds.
    """
    day = leap_days(np.asarray(pairs.date))
    cells, index = np.unique(day * len(scores.cuts) + scores.index, return_inverse=True)
    cell_days, cell_cuts = np.divmod(cells, len(scores.cuts))
    design = np.column_stack([logistic.harmonic(cell_days + 1), scores.cuts[cell_cuts] / 100])
    fits = logistic.fit(design, training(tally(pairs.snow, folds, (index, len(cells)))))
    slope = fits[:, 3:]
    even_odds = -100 * fits[:, :3] @ logistic.harmonic(np.arange(1, 367)).T / slope.clip(1e-9, None)
    enough = training(tally(pairs.snow, folds, (pairs.month - 1, 12))).min(-1) >= ENOUGH
    own = np.ceil(even_odds).clip(LOWEST, HIGHEST)
    return np.where(enough[:, _MONTH] & (slope > 0), own, regional[:, None]), day


def by_class(
    pairs: Pairs, scores: Scores, folds: Groups, regional: Array, criterion: Criterion
) -> tuple[Array, Array]:
    """Thresholds as (folds + 1, classes), and each row's column."""
    stratum = np.asarray(pairs.stratum)
    classes = numbered(stratum)
    table = training(tally(pairs.snow, folds, classes, (scores.index, len(scores.cuts))))
    own = criterion.choose(scores.cuts, table).clip(LOWEST, HIGHEST)
    usable = (table.sum(-2).min(-1) >= ENOUGH) & ~np.isnan(own) & ~np.isnan(np.unique(stratum))
    return np.where(usable, own, regional[:, None]), classes[0]
