"""Summaries of a whole ROC curve, from counts as (thresholds, 2) of bare and snow."""

import numpy as np
from scipy.special import betainc

from snowmap.calibration.measures import ROUNDING, Confusion, ratio
from snowmap.common.arrays import Array, IntArray

TOLERATED_FPRS = (0.0, 0.05, 0.1, 0.5, 0.9)
_Z_95 = 1.959963984540054  # the normal distribution's 97.5th percentile


def curve(table: IntArray) -> tuple[Array, Array]:
    """False- and true-positive rates, from (0, 0) to (1, 1)."""
    confusion = Confusion.at_every_cut(table)
    return np.r_[0, confusion.fpr[::-1]], np.r_[0, confusion.sensitivity[::-1]]


def auc(table: IntArray) -> Array:
    """The probability that a snow pair outscores a bare one, with ties counting half."""
    bare, snow = table[..., 0].astype(float), table[..., 1]
    return ratio((snow * (bare.cumsum(-1) - bare / 2)).sum(-1), bare.sum(-1) * snow.sum(-1))


def delong_variance(table: IntArray) -> float:
    """The variance of AUC if every pair were independent (DeLong and others 1988)."""
    bare, snow = table.T
    area = auc(table)
    return _placement_variance(snow, bare, area) + _placement_variance(bare, snow, 1 - area)


def _placement_variance(counts: Array, rivals: Array, mean: Array) -> float:
    """One label's part. A pair's placement is the share of the other label that it outscores."""
    placement = (rivals.cumsum() - rivals / 2) / rivals.sum()
    n = counts.sum()
    return float((counts * (placement - mean) ** 2).sum() / max(n - 1, 1) / n)


def delong_interval(table: IntArray) -> list[float]:
    area = float(auc(table))
    half = _Z_95 * delong_variance(table) ** 0.5
    return [max(area - half, 0.0), min(area + half, 1.0)]


def partial_auc(table: IntArray, max_fpr: float = 0.1) -> float:
    """The area under the curve up to `max_fpr`, not rescaled."""
    fpr, tpr = curve(table)
    stop = np.searchsorted(fpr, max_fpr, "right")
    edge = np.interp(max_fpr, fpr[stop - 1 : stop + 1], tpr[stop - 1 : stop + 1])
    return float(np.trapezoid(np.r_[tpr[:stop], edge], np.r_[fpr[:stop], max_fpr]))


def tpr_at(table: IntArray) -> list[float]:
    """The best true-positive rate that a threshold reaches within each of `TOLERATED_FPRS`."""
    fpr, tpr = curve(table)
    return [float(tpr[fpr <= limit + ROUNDING].max()) for limit in TOLERATED_FPRS]


def h_measure(table: IntArray, shape: tuple[float, float] | None = None) -> float:
    """The share of expected loss that the scores save, over Beta-weighted costs (Hand 2009).

    The default weight is Beta(2, 1 + bare / snow), as in R's hmeasure.
    """
    bare, snow = table.sum(0).astype(float)
    a, b = shape or (2, 1 + bare / snow)

    def loss(fpr: Array, tpr: Array) -> float:
        false, missed = bare * fpr, snow * (1 - tpr)
        # Each corner of the hull is the best threshold between two costs of a false positive.
        gain = -np.diff(missed)
        costs = np.r_[1, gain / (gain + np.diff(false)), 0]
        with_cost = -np.diff(betainc(a + 1, b, costs)) * a / (a + b)
        against_cost = -np.diff(betainc(a, b + 1, costs)) * b / (a + b)
        return float((false * with_cost + missed * against_cost).sum())

    diagonal = np.array([0.0, 1.0])
    return 1 - loss(*_upper_hull(*curve(table))) / loss(diagonal, diagonal)


def _upper_hull(x: Array, y: Array) -> tuple[Array, Array]:
    """Drop points on or under the line between their neighbours, until none is left."""
    distinct = np.r_[True, (np.diff(x) != 0) | (np.diff(y) != 0)]
    x, y = x[distinct], y[distinct]
    while True:
        dx, dy = np.diff(x), np.diff(y)
        keep = np.r_[True, dy[:-1] * dx[1:] > dy[1:] * dx[:-1], True]
        if keep.all():
            return x, y
        x, y = x[keep], y[keep]
