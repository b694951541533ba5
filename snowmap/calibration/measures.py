"""Measures of a confusion matrix. Snow is the positive class; counts may be arrays."""

from dataclasses import dataclass

import numpy as np

from snowmap.common.arrays import Array, BoolArray, FloatArray

MEASURES = (
    "accuracy",
    "error",
    "sensitivity",
    "specificity",
    "precision",
    "npv",
    "balanced_accuracy",
    "f1",
    "kappa",
    "mcc",
)
USUAL_MARK = 0.8  # of accuracy: a rule of thumb
ROUNDING = 1e-12  # two values of a measure that differ by less are equal


def ratio(top: Array, bottom: Array) -> FloatArray:
    """`top / bottom`, and NaN where there is nothing to divide by."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom != 0, np.divide(top, bottom), np.nan)


@dataclass(frozen=True)
class Confusion:
    tp: Array
    fp: Array
    fn: Array
    tn: Array

    @classmethod
    def of(cls, table: Array) -> "Confusion":
        """From counts as (..., mapped bare or snow, labelled bare or snow)."""
        return cls(table[..., 1, 1], table[..., 1, 0], table[..., 0, 1], table[..., 0, 0])

    @classmethod
    def between(cls, mapped: BoolArray, labelled: BoolArray) -> "Confusion":
        """From two arrays that are true for snow."""
        return cls.of(np.bincount(2 * mapped + labelled, minlength=4).reshape(2, 2))

    @classmethod
    def at_every_cut(cls, table: Array) -> "Confusion":
        """From counts as (..., thresholds, 2), calling snow at each threshold and above."""
        above = table[..., ::-1, :].cumsum(-2)[..., ::-1, :]
        below = above[..., :1, :] - above
        return cls(above[..., 1], above[..., 0], below[..., 1], below[..., 0])

    @property
    def n(self) -> Array:
        return np.asarray(self.tp + self.fp + self.fn + self.tn)

    @property
    def accuracy(self) -> Array:
        """The share of pairs that are mapped as labelled."""
        return ratio(self.tp + self.tn, self.n)

    @property
    def error(self) -> Array:
        """The share of pairs that are not mapped as labelled."""
        return ratio(self.fp + self.fn, self.n)

    @property
    def sensitivity(self) -> Array:
        """The share of snow labels mapped as snow: the true-positive rate."""
        return ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> Array:
        """The share of bare labels mapped as bare."""
        return ratio(self.tn, self.tn + self.fp)

    @property
    def fpr(self) -> Array:
        """The share of bare labels mapped as snow."""
        return ratio(self.fp, self.tn + self.fp)

    @property
    def precision(self) -> Array:
        """The share of mapped snow that is labelled snow."""
        return ratio(self.tp, self.tp + self.fp)

    @property
    def npv(self) -> Array:
        """Negative predictive value: the share of mapped bare ground that is labelled bare."""
        return ratio(self.tn, self.tn + self.fn)

    @property
    def youden(self) -> Array:
        """Sensitivity + specificity - 1 (Youden 1950)."""
        return np.asarray(self.sensitivity - self.fpr)

    @property
    def balanced_accuracy(self) -> Array:
        """The mean of sensitivity and specificity."""
        return np.asarray((self.youden + 1) / 2)

    @property
    def f1(self) -> Array:
        """The harmonic mean of precision and sensitivity."""
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def kappa(self) -> Array:
        """(Accuracy - chance agreement) / (1 - chance agreement), from -1 to 1 (Cohen 1960)."""
        mapped, unmapped, snow, bare = self._margins
        return ratio(2 * self._determinant, mapped * bare + unmapped * snow)

    @property
    def mcc(self) -> Array:
        """The correlation of map and label, from -1 to 1 (Matthews 1975)."""
        return ratio(self._determinant, np.sqrt(self._margins.prod(0)))

    @property
    def _determinant(self) -> Array:
        """In floats, whose products cannot overflow."""
        return np.asarray(1.0 * self.tp * self.tn - 1.0 * self.fp * self.fn)

    @property
    def _margins(self) -> Array:
        """The pairs mapped snow, mapped bare, labelled snow and labelled bare."""
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        return np.array([tp + fp, fn + tn, tp + fn, fp + tn], float)
