"""95% intervals that treat a whole group, such as a camera, as one observation."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit, stdtrit

from snowmap.calibration.criteria import Criterion
from snowmap.common.arrays import Array, IntArray

_CELLS = 100_000  # of the resampled tables at once, which keeps them in the processor's cache


def bootstrap_thresholds(
    thresholds: Array, table: IntArray, criterion: Criterion, draws: int, seed: int
) -> Array:
    """The threshold in each of `draws` resamples of a (groups, thresholds, 2) table's groups."""
    random = np.random.default_rng(seed)
    groups = len(table)
    flat = table.reshape(groups, -1).astype(float)
    batch = max(16, _CELLS // max(flat.shape))
    chosen = []
    for size in np.diff([*range(0, draws, batch), draws]):
        picks = random.integers(groups, size=(size, groups)) + groups * np.arange(size)[:, None]
        weights = np.bincount(picks.ravel(), minlength=size * groups).reshape(size, groups)
        resampled = (weights.astype(float) @ flat).reshape(size, -1, 2)
        chosen.append(criterion.choose(thresholds, resampled))
    return np.concatenate(chosen)


def percentile_interval(thresholds: Array, estimate: float) -> list[float] | None:
    """The middle 95% of the resamples, stretched if need be to hold the estimate."""
    found = thresholds[~np.isnan(thresholds)]
    if not len(found):
        return None
    low = np.quantile(found, 0.025, method="lower")
    high = np.quantile(found, 0.975, method="higher")
    return _holding(estimate, low, high)


def _holding(estimate: float, low: float, high: float) -> list[float]:
    return [float(np.fmin(low, estimate)), float(np.fmax(high, estimate))]


def jackknife(
    statistic: Callable[[Array], Array], table: IntArray, lowest: float = 0
) -> list[float]:
    """A jackknife interval over groups, for a statistic that runs from `lowest` to 1.

    With few cameras a bootstrap is too narrow for accuracy, and this is not.
    """
    groups = len(table)
    total = table.sum(0)
    score = statistic(total)
    value = (score - lowest) / (1 - lowest)
    left_out = (statistic(total - table) - lowest) / (1 - lowest)
    if groups < 2 or np.isnan(left_out).any():
        return [lowest, 1.0]  # one group holds all that is known
    if np.ptp(left_out) == 0:
        bounds = _wilson(float(value), groups)
    else:
        edge = 0.5 / total.sum()
        half = _half_width(logit(left_out.clip(edge, 1 - edge)))
        bounds = expit(logit(np.clip(value, edge, 1 - edge)) + np.array([-half, half]))
    # Rounding, and the edge that keeps a logit finite, can leave a perfect score just outside.
    return _holding(float(score), *(lowest + (1 - lowest) * bounds))


def mean_interval(sums: Array, sizes: Array) -> list[float]:
    """The jackknife interval of a difference in accuracy, from each group's sum and size."""
    if len(sums) < 2:
        return [-1.0, 1.0]
    mean = sums.sum() / sizes.sum()
    half = _half_width((sums.sum() - sums) / (sizes.sum() - sizes))
    return [max(float(mean - half), -1.0), min(float(mean + half), 1.0)]


def _half_width(left_out: Array) -> float:
    freedom = len(left_out) - 1
    return float(stdtrit(freedom, 0.975) * np.sqrt(freedom * left_out.var()))


def _wilson(share: float, n: int, z: float = 1.96) -> Array:
    """Wilson's score interval. Where all groups agree, the jackknife would claim certainty."""
    half = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    bounds: Array = ((share + z**2 / (2 * n) + np.array([-half, half])) / (1 + z**2 / n)).clip(0, 1)
    return bounds
