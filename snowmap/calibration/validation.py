"""Accuracy on rows that had no part in choosing the threshold, and what it is set against."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from snowmap.calibration import logistic, varying
from snowmap.calibration.counts import Scores, numbered, tally
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.intervals import jackknife, mean_interval
from snowmap.calibration.measures import MEASURES, Confusion
from snowmap.calibration.pairs import Groups, Pairs, at_most
from snowmap.codes import Array

STANDARD = 40
_MODEL_FOLDS = 20  # a varying threshold is refitted for each, so many cameras share a fold


@dataclass(frozen=True)
class Validation:
    pairs: Pairs
    scores: Scores
    criterion: Criterion
    threshold: float
    fixed: bool  # the user gave the threshold, so no fold chooses its own

    def unit(self, by: str) -> tuple[str, Groups]:
        """What an interval counts as one observation.

        A claim about unseen winters rests on as many observations as there are winters. A fixed
        threshold has seen no fold, and makes no such claim.
        """
        return self.pairs.unit if self.fixed else (by, self.pairs.folds[by])

    def measure(self, mapped: Array, units: Groups) -> dict[str, Any]:
        """Every measure of these predictions, with intervals."""
        table = tally(self.pairs.snow, units, (mapped.astype(np.intp), 2))
        total = Confusion.of(table.sum(0))
        result: dict[str, Any] = {"confusion": vars(total)}
        for name in MEASURES:

            def statistic(counts: Array, name: str = name) -> Array:
                return np.asarray(getattr(Confusion.of(counts), name))

            result[name] = getattr(total, name)
            result[f"{name}_ci"] = jackknife(
                statistic, table, -1 if name in ("kappa", "mcc") else 0
            )
        return result

    def compare(self, ours: Array, theirs: Array, units: Groups) -> dict[str, Any]:
        """How much more accurate `ours` is, with an interval for the paired difference."""
        snow, (unit, count) = self.pairs.snow, units
        gain = (ours == snow).astype(float) - (theirs == snow)
        interval = mean_interval(np.bincount(unit, gain, count), np.bincount(unit, minlength=count))
        return {"difference": gain.mean(), "difference_ci": interval}

    def fold_thresholds(self, folds: Groups) -> Array:
        """The threshold without each fold; NaN where the other folds cannot give one."""
        if self.fixed:
            return np.full(folds[1], self.threshold)
        return self.criterion.choose(self.scores.cuts, self.scores.table - self.scores.by(folds))

    def predict(self, folds: Groups) -> Array:
        # Falling back on the overall threshold would leak the fold's own labels into it.
        thresholds = np.nan_to_num(self.fold_thresholds(folds), nan=STANDARD)
        return np.asarray(self.pairs.ndsi >= thresholds[folds[0]])

    def held_out(self, by: str) -> dict[str, Any]:
        folds, (unit, units) = self.pairs.folds[by], self.unit(by)
        thresholds = self.fold_thresholds(folds)
        found = thresholds[~np.isnan(thresholds)]
        return {
            "by": by,
            "folds": folds[1],
            "folds_without_threshold": len(thresholds) - len(found),
            "threshold_range": [found.min(), found.max()] if len(found) else None,
            "unit": unit,
            "units": units[1],
            **self.measure(self.predict(folds), units),
        }

    def baselines(self, by: str) -> dict[str, Any]:
        """Simpler rules on the same rows. The date alone is held out in the same folds."""
        pairs, folds, (_, units) = self.pairs, self.pairs.folds[by], self.unit(by)
        ours = self.predict(folds)
        rules = {"fixed_10": pairs.ndsi >= 10, "fixed_40": pairs.ndsi >= STANDARD}
        if pairs.date is not None:
            days, column = np.unique(pairs.day_of_year, return_inverse=True)
            table, design = tally(pairs.snow, folds, (column, len(days))), logistic.harmonic(days)
            odds = logistic.fit(design, table.sum(0) - table) @ design.T
            rules["date_alone"] = odds[folds[0], column] >= 0
        # Not held out: winters differ so much that the others' commoner class is a straw man.
        rules["commoner_class"] = np.full(len(ours), pairs.snow.mean() >= 0.5)
        return {
            name: {"accuracy": (theirs == pairs.snow).mean(), **self.compare(ours, theirs, units)}
            for name, theirs in rules.items()
        }

    def vary(self, by: str, held_out_by: str) -> dict[str, Any]:
        """Varying thresholds, and how they do beside the single one in the same folds."""
        pairs, units = self.pairs, self.pairs.folds[held_out_by]
        folds = at_most(units, _MODEL_FOLDS)
        regional = np.r_[np.nan_to_num(self.fold_thresholds(folds), nan=STANDARD), self.threshold]
        if by == "season":
            thresholds, column = varying.by_season(pairs, self.scores, folds, regional)
            detail: dict[str, Any] = {"by_day": thresholds[-1]}
        else:
            thresholds, column = varying.by_class(
                pairs, self.scores, folds, regional, self.criterion
            )
            stratum = np.asarray(pairs.stratum)
            rows = zip(
                np.unique(stratum),
                thresholds[-1],
                tally(pairs.snow, numbered(stratum)),
                strict=True,
            )
            detail = {
                "classes": [
                    {"class": number, "threshold": cut, "bare": bare, "snow": snow}
                    for number, cut, (bare, snow) in rows
                    if not np.isnan(number)
                ]
            }
        ours, single = pairs.ndsi >= thresholds[folds[0], column], self.predict(folds)
        comparison = self.compare(ours, single, units)
        return {
            "by": by,
            **detail,
            **self.measure(pairs.ndsi >= thresholds[-1, column], pairs.unit[1]),
            "held_out": {"folds": folds[1], **self.measure(ours, units)},
            "single_accuracy": (single == pairs.snow).mean(),
            **comparison,
            "better": comparison["difference_ci"][0] > 0,
        }
