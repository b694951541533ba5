"""Learn the gap filling's weights from the cameras, and score it on cameras that are held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from snowmap.calibration import logistic
from snowmap.calibration.counts import numbered, tally_confusion
from snowmap.calibration.intervals import jackknife, mean_interval
from snowmap.calibration.measures import Confusion
from snowmap.common.arrays import Array, BoolArray, ByteArray, Codes, IntArray
from snowmap.common.codes import SNOW, UNKNOWN
from snowmap.mapping.blocks import blocks
from snowmap.mapping.fill import MAX_DAYS, Filling
from snowmap.mapping.full_snow import GROUNDS, Ground, is_ground
from snowmap.mapping.observations import Observations, evidence
from snowmap.mapping.predictors import predictors_of
from snowmap.mapping.probability import Terms, Weights, is_snow, log_odds_by_ground, percent
from snowmap.mapping.thresholds import Thresholds

LEAST_GROUPS = 3  # of cameras, so that two are left to learn from when one is held out
LEAST_DAYS = 30  # unseen days of each label
PULL = 10  # the precision of a normal prior on each weight, centred on the defaults
MOST_FOLDS = 10
_MOST_FITTED = 40_000  # days, evenly spread; more would not change eight weights
_MOST_CELLS = 2_000_000  # of the series, at once
_AGES = {"seen that day": 0, "1 day": 1, "2 to 3 days": 3, "4 to 7 days": 7, "8 days or more": 254}


@dataclass(frozen=True)
class LabelledSeries:
    """Every calendar day from `start`, at each place."""

    start: date
    codes: Codes  # (time, place)
    labels: Array  # likewise, with UNKNOWN where there is none
    groups: IntArray  # by place: a number that cameras in one pixel share
    folds: IntArray  # by place, from 0
    classes: Array  # by place, for thresholds that vary by class
    full_snow: Codes  # by place


class _Days(NamedTuple):
    """The labelled days that have an observation in reach, in the same order at any threshold."""

    terms: Array  # (term, day)
    settled: BoolArray
    nearest_is_snow: BoolArray
    age: ByteArray
    label: BoolArray
    place: IntArray

    def take(self, rows: IntArray) -> "_Days":
        return _Days._make(np.take(column, rows, axis=-1) for column in self)


class _Estimate(NamedTuple):
    snow: BoolArray
    probability: Array  # from 0 to 1


class _Trial(NamedTuple):
    """Weights that were learned on one kind of ground, and tried on its held-out cameras."""

    ground: Ground
    estimate: _Estimate  # of all days, with the default weights on other ground
    errors: dict[str, dict[str, float]]  # of both sets of weights, on that ground's unseen days
    unseen_days: int

    @property
    def is_no_worse(self) -> bool:
        default, learned = self.errors["default"], self.errors["learned"]
        return all(learned[measure] <= default[measure] for measure in default)

    @property
    def gain(self) -> float:
        default, learned = self.errors["default"], self.errors["learned"]
        return self.unseen_days * (default["brier"] - learned["brier"])


def learn_filling(
    series: LabelledSeries, thresholds: Thresholds, without_fold: Sequence[Thresholds]
) -> dict[str, Any] | None:
    """Learn and score the weights. None if no day that the satellite missed has a label."""
    result: dict[str, Any] = {"max_days": MAX_DAYS, "folds": len(without_fold)}
    for filling in (Filling(two_sided=True), Filling(two_sided=False)):
        days_at = cache(partial(_labelled_days, series, filling))
        if not days_at(thresholds).age.any():
            return None
        result[filling.name] = _learn(series, days_at(thresholds), list(map(days_at, without_fold)))
    return result


def _learn(series: LabelledSeries, days: _Days, by_fold: Sequence[_Days]) -> dict[str, Any]:
    """Learn one set of weights. `by_fold` has the days at each fold's held-out threshold."""
    fold, groups, unseen = series.folds[days.place], series.groups[days.place], days.age > 0
    full_snow = series.full_snow[days.place]
    estimate, weights = _held_out(by_fold, fold, np.zeros(len(fold), bool)), Weights()
    trials = []
    for ground in GROUNDS:
        is_alike = is_ground(full_snow, ground)
        if _has_enough(groups[judged := unseen & is_alike], days.label[judged]):
            both = {"default": estimate, "learned": _held_out(by_fold, fold, is_alike)}
            errors = {name: _errors(found, days.label, judged) for name, found in both.items()}
            trials.append(_Trial(ground, both["learned"], errors, judged.sum()))
    best = max(trials, key=lambda trial: (trial.is_no_worse, trial.gain), default=None)
    errors = best.errors if best else {"default": _errors(estimate, days.label, unseen)}
    if best and best.is_no_worse:
        estimate = best.estimate
        weights = _fit(days, np.flatnonzero(is_ground(full_snow, best.ground)))
    nearest = np.choose(fold, [its_days.nearest_is_snow for its_days in by_fold])
    age = np.searchsorted(list(_AGES.values()), days.age)
    score = partial(_scores, days.label, estimate, nearest)
    return {
        "used": weights.origin,
        "weights": weights._asdict(),
        "ground": best and best.ground,
        "candidates": errors,
        "all_days": score(np.ones_like(unseen)),
        "unseen": score(unseen)
        | _intervals(days.label[unseen], estimate.snow[unseen], nearest[unseen], groups[unseen]),
        "by_age": [{"group": name, **score(age == n)} for n, name in enumerate(_AGES) if n in age],
        "reliability": list(_reliability(days.label[unseen], estimate.probability[unseen])),
    }


def _has_enough(groups: IntArray, labels: BoolArray) -> bool:
    has_both_labels = np.bincount(labels, minlength=2).min() >= LEAST_DAYS
    return bool(has_both_labels and len(np.unique(groups)) >= LEAST_GROUPS)


def _labelled_days(series: LabelledSeries, filling: Filling, thresholds: Thresholds) -> _Days:
    length, places = series.codes.shape
    parts = []
    for some, _ in blocks(places, max(1, _MOST_CELLS // length)):
        cut = thresholds.at_places(
            series.start, length, series.classes[some], series.full_snow[some]
        )
        cube = np.pad(evidence(series.codes[:, some], cut), (filling.reach, (0, 0)))
        for step, predictors in predictors_of(Observations(cube, series.start, filling.reach)):
            labels = series.labels[step, some]
            used = predictors.known & (labels != UNKNOWN)
            terms = np.array(
                [np.broadcast_to(term, used.shape)[used] for term in Terms.of(predictors)]
            )
            columns = predictors.settled, predictors.nearest_is_snow, predictors.age, labels == SNOW
            place = some.start + np.nonzero(used)[1]
            parts.append((terms, *(column[used] for column in columns), place))
    return _Days(*(np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)))


def _fit(days: _Days, rows: IntArray) -> Weights:
    """Logistic regression on some of the days, pulled towards the defaults."""
    fitted = days.take(rows[:: ceil(len(rows) / _MOST_FITTED)])
    design, label = fitted.terms.T.astype(float), fitted.label
    weights = logistic.fit(design, np.c_[~label, label], prior=np.array(Weights()), pull=PULL)
    return Weights(*weights.round(3).tolist())


def _held_out(by_fold: Sequence[_Days], fold: IntArray, is_alike: BoolArray) -> _Estimate:
    """Each fold's estimate. Only the days that are alike teach weights, and only they take them."""
    snow, probability = np.empty(len(fold), bool), np.empty(len(fold))
    for number, days in enumerate(by_fold):
        held, others = np.flatnonzero(fold == number), np.flatnonzero((fold != number) & is_alike)
        theirs, weights = days.take(held), _fit(days, others) if len(others) else Weights()
        odds = log_odds_by_ground(Terms(*theirs.terms), weights, is_alike[held])
        snow[held] = is_snow(odds, theirs.settled, theirs.nearest_is_snow)
        probability[held] = percent(odds, snow[held]) / 100
    return _Estimate(snow, probability)


def _errors(estimate: _Estimate, label: BoolArray, chosen: BoolArray) -> dict[str, float]:
    """The error, the Brier score, and the balanced error, which shows a bias to one class."""
    confusion = Confusion.between(estimate.snow[chosen], label[chosen])
    return {
        "error": float(confusion.error),
        "balanced_error": float(1 - confusion.balanced_accuracy),
        "brier": np.mean((estimate.probability - label)[chosen] ** 2),
    }


def _scores(
    label: BoolArray, estimate: _Estimate, nearest: Array, chosen: BoolArray
) -> dict[str, Any]:
    """Score the chosen days, and compare with the nearest clear day and with the commoner label."""

    def measures(mapped: BoolArray) -> dict[str, Array]:
        found = Confusion.between(mapped[chosen], label[chosen])
        return {name: getattr(found, name) for name in ("accuracy", "sensitivity", "specificity")}

    share = label[chosen].mean()
    return {
        "n": chosen.sum(),
        "snow": label[chosen].sum(),
        **measures(estimate.snow),
        "brier": _errors(estimate, label, chosen)["brier"],
        "nearest_clear_day": measures(nearest),
        "commoner_class": max(share, 1 - share),
    }


def _intervals(
    label: BoolArray, snow: BoolArray, nearest: Array, groups: IntArray
) -> dict[str, Any]:
    """Intervals that count each group of cameras as one observation, as the threshold's do."""
    units = numbered(groups)
    sizes = np.bincount(units.of_row)

    def against(rival: Array) -> dict[str, Any]:
        gain = (snow == label).astype(float) - (rival == label)
        interval = mean_interval(np.bincount(units.of_row, gain), sizes)
        return {"difference": gain.mean(), "difference_ci": interval}

    table = tally_confusion(label, snow, units)
    return {
        "unit": "camera",
        "units": units.total,
        "accuracy_ci": jackknife(lambda counts: Confusion.of(counts).accuracy, table),
        "against_nearest_clear_day": against(nearest),
        "against_commoner_class": against(label.mean() >= 0.5),
    }


def _reliability(label: BoolArray, probability: Array) -> Iterator[dict[str, Any]]:
    """For each tenth of the probability: its days, their mean, and their share of snow."""
    tenth = np.minimum(np.rint(100 * probability) // 10, 9)
    for days in (tenth == number for number in np.unique(tenth)):
        yield {"n": days.sum(), "chance": probability[days].mean(), "snow": label[days].mean()}
