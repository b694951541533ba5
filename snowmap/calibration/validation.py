"""Accuracy on rows that had no part in choosing the threshold, and what it is set against."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from snowmap.calibration import logistic, varying
from snowmap.calibration.counts import Groups, Scores, numbered, tally, tally_confusion
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.intervals import jackknife, mean_interval
from snowmap.calibration.measures import MEASURES, Confusion
from snowmap.calibration.pairs import Pairs, at_most
from snowmap.common.arrays import Array, BoolArray, IntArray
from snowmap.mapping.full_snow import GROUNDS
from snowmap.mapping.thresholds import STANDARD, Thresholds

_MODEL_FOLDS = 20  # a varying threshold is refitted for each, so many cameras share a fold


def _measure_of(name: str, table: IntArray) -> Array:
    return np.asarray(getattr(Confusion.of(table), name))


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

    def measure(self, mapped: BoolArray, units: Groups) -> dict[str, Any]:
        """Every measure of these predictions, with intervals."""
        table = tally_confusion(self.pairs.snow, mapped, units)
        total = Confusion.of(table.sum(0))
        result: dict[str, Any] = {"confusion": asdict(total)}
        for name in MEASURES:
            lowest = -1 if name in ("kappa", "mcc") else 0
            result[name] = getattr(total, name)
            result[f"{name}_ci"] = jackknife(partial(_measure_of, name), table, lowest)
        return result

    def compare(self, ours: BoolArray, theirs: BoolArray, units: Groups) -> dict[str, Any]:
        """How much more accurate `ours` is, with an interval for the paired difference."""
        gain = (ours == self.pairs.snow).astype(float) - (theirs == self.pairs.snow)
        sums = np.bincount(units.of_row, gain, units.total)
        sizes = np.bincount(units.of_row, minlength=units.total)
        return {"difference": gain.mean(), "difference_ci": mean_interval(sums, sizes)}

    def fold_thresholds(self, folds: Groups) -> Array:
        """The threshold without each fold; NaN where the other folds cannot give one."""
        if self.fixed:
            return np.full(folds.total, self.threshold)
        training = self.scores.table - self.scores.by(folds)
        return self.criterion.choose(self.scores.thresholds, training)

    def _regional(self, folds: Groups) -> Array:
        # Falling back on the overall threshold would leak the fold's own labels into it.
        return np.nan_to_num(self.fold_thresholds(folds), nan=STANDARD)

    def predict(self, folds: Groups) -> BoolArray:
        return np.asarray(self.pairs.ndsi >= self._regional(folds)[folds.of_row])

    def held_out(self, by: str) -> dict[str, Any]:
        folds = self.pairs.folds[by]
        unit, units = self.unit(by)
        thresholds = self.fold_thresholds(folds)
        found = thresholds[~np.isnan(thresholds)]
        return {
            "by": by,
            "folds": folds.total,
            "folds_without_threshold": len(thresholds) - len(found),
            "threshold_range": [found.min(), found.max()] if len(found) else None,
            "unit": unit,
            "units": units.total,
            **self.measure(self.predict(folds), units),
        }

    def baselines(self, by: str) -> dict[str, Any]:
        """Simpler rules on the same rows. The date alone is held out in the same folds."""
        pairs = self.pairs
        folds = pairs.folds[by]
        _, units = self.unit(by)
        ours = self.predict(folds)
        rules = {"fixed_10": pairs.ndsi >= 10, "fixed_40": pairs.ndsi >= STANDARD}
        if pairs.date is not None:
            days, column = np.unique(pairs.day_of_year, return_inverse=True)
            table = tally(pairs.snow, folds, Groups(column, len(days)))
            design = logistic.harmonic(days)
            log_odds = logistic.fit(design, table.sum(0) - table) @ design.T
            rules["date_alone"] = log_odds[folds.of_row, column] >= 0
        # Not held out: winters differ so much that the others' commoner class is a straw man.
        rules["commoner_class"] = np.full(len(ours), pairs.snow.mean() >= 0.5)
        return {
            name: {"accuracy": (theirs == pairs.snow).mean(), **self.compare(ours, theirs, units)}
            for name, theirs in rules.items()
        }

    def _varying(self, by: str, folds: Groups) -> tuple[Array, Array]:
        """Thresholds without each fold and, in a last row, with all; and each pair's column."""
        regional = np.r_[self._regional(folds), self.threshold]
        if by == "season":
            return varying.by_season(self.pairs, self.scores, folds, regional)
        if by == "pixel":
            rules = zip(map(varying.pixel_rule, self._ends(folds)), regional, strict=True)
            tables = [rule.table(single) for rule, single in rules]
            return np.array(tables), np.asarray(self.pairs.full_snow)
        return varying.by_class(self.pairs, self.scores, folds, regional, self.criterion)

    def _ends(self, folds: Groups) -> Array:
        return varying.pixel_ends(self.pairs, self.scores, folds, self.criterion)

    def thresholds_without(self, folds: Groups, vary: str | None) -> list[Thresholds]:
        """What the maps would apply, had each fold been missing."""
        regional = self._regional(folds).tolist()
        if not vary:
            return list(map(Thresholds, regional))
        if vary == "pixel":
            rules = zip(regional, map(varying.pixel_rule, self._ends(folds)[:-1]), strict=True)
            return [Thresholds(single, by_pixel=rule) for single, rule in rules]
        rows = zip(regional, self._varying(vary, folds)[0][:-1].tolist(), strict=True)
        if vary == "season":
            return [Thresholds(single, tuple(row)) for single, row in rows]
        classes = np.unique(np.asarray(self.pairs.stratum)).tolist()
        return [Thresholds(one, (), tuple(zip(classes, row, strict=True))) for one, row in rows]

    def vary(self, by: str, held_out_by: str) -> dict[str, Any]:
        """Varying thresholds, and how they do beside the single one in the same folds."""
        pairs = self.pairs
        units = pairs.folds[held_out_by]
        folds = at_most(units, _MODEL_FOLDS)
        thresholds, column = self._varying(by, folds)
        detail: dict[str, Any] = {"by_day": thresholds[-1]}
        if by == "class":
            detail = {"classes": self._classes(thresholds[-1])}
        if by == "pixel":
            detail = {"ends": self._describe_ends(self._ends(folds)[-1])}
        ours = pairs.ndsi >= thresholds[folds.of_row, column]
        single = self.predict(folds)
        _, pair_units = pairs.unit
        comparison = self.compare(ours, single, units)
        return {
            "by": by,
            **detail,
            **self.measure(pairs.ndsi >= thresholds[-1, column], pair_units),
            "held_out": {"folds": folds.total, **self.measure(ours, units)},
            "single_accuracy": (single == pairs.snow).mean(),
            **comparison,
            "better": comparison["difference_ci"][0] > 0,
        }

    def _describe_ends(self, ends: Array) -> dict[str, Any]:
        chosen = [ground for ground, end in zip(GROUNDS, ends, strict=True) if not np.isnan(end)]
        return varying.pixel_rule(ends)._asdict() | {"from_labels": chosen}

    def _classes(self, thresholds: Array) -> list[dict[str, Any]]:
        stratum = np.asarray(self.pairs.stratum)
        numbers, counts = np.unique(stratum), tally(self.pairs.snow, numbered(stratum))
        return [
            {"class": number, "threshold": threshold, "bare": bare, "snow": snow}
            for number, threshold, (bare, snow) in zip(numbers, thresholds, counts, strict=True)
            if not np.isnan(number)
        ]
