"""Ground area by class and zone."""

from collections.abc import Iterable, Iterator

import numpy as np

from snowmap.codes import BARE, CLOUD, MASKED, NIGHT, OUTSIDE, SNOW, UNKNOWN, Array

# "other" is every remaining flag. "fill" is no data at all, which may be padding.
CLASSES = ("snow", "bare", "cloud", "night", "fill", "water", "masked", "outside", "other")
# Cloud does not lie at random, so a snow fraction needs this share of the land to be known.
LEAST_SEEN = 0.8


def totals(masks: Iterable[Array], km2: Array, patches: Array | None, count: int) -> Array:
    """The area of each mask in each patch, as (count, masks). Without patches, all is patch 0."""
    if patches is not None:
        # Zones come in long runs along a row, and a sum over runs is far quicker than bincount.
        flat = patches.ravel()
        starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
        sums = [np.add.reduceat((mask * km2).ravel(), starts) for mask in masks]
        return np.stack([np.bincount(flat[starts], runs, count) for runs in sums], axis=1)
    if km2.ndim == 0:
        return np.array([[np.count_nonzero(mask) * km2 for mask in masks]])
    if km2.shape[1] == 1:
        rows = [np.bitwise_count(np.packbits(mask, axis=1)).sum(1) for mask in masks]
        return np.array([[(counts * km2[:, 0]).sum() for counts in rows]])
    return np.array([[km2[mask].sum() for mask in masks]])


def class_areas(
    codes: Array,
    snow: Array,
    water: Array,
    fill: Array,
    km2: Array,
    patches: Array | None,
    count: int,
) -> Array:
    """The area of each of `CLASSES` in each patch, from one day's codes, map and masks."""

    def masks() -> Iterator[
        Array
    ]:  # one at a time, so that each is still in the cache when counted
        yield from (snow == value for value in (SNOW, BARE))
        yield from (codes == code for code in (CLOUD, NIGHT))
        yield from (fill, water)
        yield from (codes == code for code in (MASKED, OUTSIDE))
        yield snow == UNKNOWN

    areas = totals(masks(), km2, patches, count)
    areas[:, -1] = (areas[:, -1] - areas[:, 2:-1].sum(1)).clip(0, None)
    return areas


def age_counts(age: Array, patches: Array | None, count: int, max_days: int) -> Array:
    """How many filled-map pixels of each patch have each age, as (count, max_days + 1)."""
    if patches is None:
        counts, left = np.zeros((1, max_days + 1), int), np.count_nonzero(age != UNKNOWN)
        for days in range(max_days + 1):
            if counts.sum() < left:
                counts[0, days] = np.count_nonzero(age == days)
        return counts
    cells = patches.astype(np.intp) * 256 + age
    return np.bincount(cells.ravel(), minlength=count * 256).reshape(count, 256)[:, : max_days + 1]


def median_of(counts: Array) -> int | None:
    """The lower median of values given as counts.

    >>> median_of(np.array([2, 0, 3]))
    2
    """
    return int(np.searchsorted(counts.cumsum(), counts.sum() / 2)) if counts.any() else None
