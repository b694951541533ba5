"""Ways of choosing the threshold."""

from dataclasses import dataclass

import numpy as np

from snowmap.calibration.measures import ROUNDING, Confusion
from snowmap.common.arrays import Array


@dataclass(frozen=True)
class Criterion:
    name: str = "youden"
    cost_ratio: float = 1.0  # of a missed snow day to a false one
    prevalence: float | None = None  # of snow where the map will be used; default: as labelled
    max_fpr: float = 1.0
    min_sensitivity: float = 0.0

    def __str__(self) -> str:
        prevalence = "as labelled" if self.prevalence is None else f"at {self.prevalence:.0%}"
        return {
            "youden": "the highest Youden's index",
            "closest": "the point closest to the ROC curve's top left corner",
            "accuracy": "the highest accuracy",
            "kappa": "the highest kappa",
            "f1": "the highest F1",
            "cost": f"the least cost, with missed snow {self.cost_ratio:g} times as costly as "
            f"false snow and its prevalence {prevalence}",
            "max_fpr": (
                f"the highest sensitivity at a false-positive rate of at most {self.max_fpr:g}"
            ),
            "min_sensitivity": (
                f"the highest specificity at a sensitivity of at least {self.min_sensitivity:g}"
            ),
        }[self.name]

    def merit(self, confusion: Confusion) -> Array:
        """Score each threshold. Higher is better, and NaN rules a threshold out."""
        match self.name:
            case "closest":
                return np.asarray(-np.hypot(confusion.fpr, 1 - confusion.sensitivity))
            case "cost":
                as_labelled = (confusion.tp + confusion.fn) / np.maximum(confusion.n, 1)
                share = self.prevalence or as_labelled
                missed = self.cost_ratio * share * (1 - confusion.sensitivity)
                return np.asarray(-missed - (1 - share) * confusion.fpr)
            case "max_fpr":
                allowed = (confusion.fpr <= self.max_fpr + ROUNDING) & (confusion.tp > 0)
                return np.where(allowed, confusion.sensitivity, np.nan)
            case "min_sensitivity":
                allowed = confusion.sensitivity >= self.min_sensitivity - ROUNDING
                return np.where(allowed, confusion.specificity, np.nan)
        return np.asarray(getattr(confusion, self.name))

    def choose(self, thresholds: Array, table: Array) -> Array:
        """The best observed value above 0, or NaN for none, from counts as (..., thresholds, 2).

        Among equally good ones, the lowest.
        """
        confusion = Confusion.at_every_cut(table)
        # At the lowest threshold, every pair is mapped as snow.
        both_labels = (confusion.tp[..., :1] > 0) & (confusion.fp[..., :1] > 0)
        merit = self.merit(confusion)
        observed = (table[..., 0] + table[..., 1] > 0) & (thresholds > 0)
        merit = np.where(observed & both_labels & ~np.isnan(merit), merit, -np.inf)
        best = merit.max(-1, keepdims=True)
        lowest_best = thresholds[(merit >= best - ROUNDING).argmax(-1)]
        return np.where(best[..., 0] > -np.inf, lowest_best, np.nan)
