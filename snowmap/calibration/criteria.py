"""Ways of choosing the threshold."""

from dataclasses import dataclass

import numpy as np

from snowmap.calibration.measures import Confusion
from snowmap.codes import Array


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

    def merit(self, cuts: Confusion) -> Array:
        """Higher is better. NaN rules a cut out."""
        match self.name:
            case "closest":
                return np.asarray(-np.hypot(cuts.fpr, 1 - cuts.sensitivity))
            case "cost":
                share = self.prevalence or (cuts.tp + cuts.fn) / np.maximum(cuts.n, 1)
                missed = self.cost_ratio * share * (1 - cuts.sensitivity)
                return np.asarray(-missed - (1 - share) * cuts.fpr)
            case "max_fpr":
                allowed = (cuts.fpr <= self.max_fpr + 1e-12) & (cuts.tp > 0)
                return np.where(allowed, cuts.sensitivity, np.nan)
            case "min_sensitivity":
                allowed = cuts.sensitivity >= self.min_sensitivity - 1e-12
                return np.where(allowed, cuts.specificity, np.nan)
        return np.asarray(getattr(cuts, self.name))

    def choose(self, cuts: Array, table: Array) -> Array:
        """The best observed value above 0 for counts as (..., cuts, 2), or NaN if there is none.

        Among equally good ones, the lowest.
        """
        confusion = Confusion.at_every_cut(table)
        both_labels = (confusion.tp[..., :1] > 0) & (confusion.fp[..., :1] > 0)
        merit = self.merit(confusion)
        observed = (table[..., 0] + table[..., 1] > 0) & (cuts > 0)
        merit = np.where(observed & both_labels & ~np.isnan(merit), merit, -np.inf)
        best = merit.max(-1, keepdims=True)
        return np.where(best[..., 0] > -np.inf, cuts[(merit >= best - 1e-12).argmax(-1)], np.nan)
