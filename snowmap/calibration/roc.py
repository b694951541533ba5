"""Summaries of a whole ROC curve, from counts as (cuts, 2) of bare and snow."""

import numpy as np
from scipy.special import betainc

from snowmap.calibration.measures import Confusion, ratio
from snowmap.codes import Array

TOLERATED_FPRS = (0.0, 0.05, 0.1, 0.5, 0.9)


def curve(table: Array) -> tuple[Array, Array]:
    """False- and true-positive rates, from (0, 0) to (1, 1)."""
    cuts = Confusion.at_every_cut(table)
    return np.r_[0, cuts.fpr[::-1]], np.r_[0, cuts.sensitivity[::-1]]


def auc(table: Array) -> Array:
    """The chance that a snow pair outscores a bare one, ties counting half. Takes leading axes."""
    bare, snow = table[..., 0].astype(float), table[..., 1]
    return ratio((snow * (bare.cumsum(-1) - bare / 2)).sum(-1), bare.sum(-1) * snow.sum(-1))


def delong_variance(table: Array) -> float:
    """The variance of AUC if every pair were independent (DeLong and others 1988)."""
    variance, area = 0.0, auc(table)
    for own, other, mean in (
        (table[:, 1], table[:, 0], area),
        (table[:, 0], table[:, 1], 1 - area),
    ):
        placement = (other.cumsum() - other / 2) / other.sum()
        variance += (own * (placement - mean) ** 2).sum() / max(own.sum() - 1, 1) / own.sum()
    return float(variance)


def delong_interval(table: Array) -> list[float]:
    half = 1.959963984540054 * delong_variance(table) ** 0.5
    return [max(float(auc(table)) - half, 0.0), min(float(auc(table)) + half, 1.0)]


def partial_auc(table: Array, max_fpr: float = 0.1) -> float:
    """The area under the curve up to `max_fpr`, not rescaled."""
    fpr, tpr = curve(table)
    stop = np.searchsorted(fpr, max_fpr, "right")
    edge = np.interp(max_fpr, fpr[stop - 1 : stop + 1], tpr[stop - 1 : stop + 1])
    return float(np.trapezoid(np.r_[tpr[:stop], edge], np.r_[fpr[:stop], max_fpr]))


def tpr_at(table: Array) -> list[float]:
    """The best true-positive rate that a cut reaches within each of `TOLERATED_FPRS`."""
    fpr, tpr = curve(table)
    return [float(tpr[fpr <= limit + 1e-12].max()) for limit in TOLERATED_FPRS]


def h_measure(table: Array, shape: tuple[float, float] | None = None) -> float:
    """The share of expected loss that the scores save, over Beta-weighted costs (Hand 2009).

    The default weight is Beta(2, 1 + bare / snow), as in R's hmeasure.
    """
    bare, snow = table.sum(0).astype(float)
    a, b = shape or (2, 1 + bare / snow)

    def loss(fpr: Array, tpr: Array) -> float:
        false, missed = bare * fpr, snow * (1 - tpr)
        # Each corner of the hull is the best cut between two costs of a false positive.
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
