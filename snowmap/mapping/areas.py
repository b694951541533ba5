"""Ground area by class and zone."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from snowmap.codes import BARE, CLOUD, MASKED, NIGHT, OUTSIDE, SNOW, UNKNOWN, Array

# Cloud does not lie at random, so a snow fraction needs this share of the land to be known.
LEAST_SEEN = 0.8


class ClassAreas(NamedTuple):
    """Of one day's map, in square kilometres."""

    snow: float = 0.0
    bare: float = 0.0
    cloud: float = 0.0
    night: float = 0.0
    fill: float = 0.0  # no data at all, which may be padding
    water: float = 0.0
    masked: float = 0.0
    outside: float = 0.0
    other: float = 0.0  # every remaining flag

    @property
    def unknown(self) -> float:
        return self.cloud + self.night + self.fill + self.other

    @property
    def land(self) -> float:
        return self.snow + self.bare + self.unknown


class FilledAreas(NamedTuple):
    """Of one day's filled map, in square kilometres."""

    snow: float = 0.0
    bare: float = 0.0
    water: float = 0.0


class Surface(NamedTuple):
    """What is needed to measure a window. A patch is the pixels that are in one set of zones."""

    km2: Array  # of each pixel, in any shape that broadcasts
    patches: Array | None  # each pixel's. Without them, all is patch 0.
    patch_count: int


def sums_by_patch(layers: Iterable[Array], surface: Surface) -> Array:
    """As (patches, layers)."""
    if surface.patches is None:
        return np.array([[layer.sum(dtype=float) for layer in layers]])
    # Zones come in long runs along a row, and a sum over runs is far quicker than bincount.
    flat = surface.patches.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    sums = [np.add.reduceat(layer.ravel(), starts, dtype=float) for layer in layers]
    return np.stack([np.bincount(flat[starts], runs, surface.patch_count) for runs in sums], axis=1)


def totals(masks: Iterable[Array], surface: Surface) -> Array:
    """The area of each mask in each patch, as (patches, masks)."""
    km2 = surface.km2
    if surface.patches is not None:
        return sums_by_patch((mask * km2 for mask in masks), surface)
    if km2.ndim == 0:
        return np.array([[np.count_nonzero(mask) * km2 for mask in masks]])
    if km2.shape[1] == 1:
        rows = [np.bitwise_count(np.packbits(mask, axis=1)).sum(1) for mask in masks]
        return np.array([[(counts * km2[:, 0]).sum() for counts in rows]])
    return np.array([[km2[mask].sum() for mask in masks]])


def class_areas(codes: Array, snow: Array, water: Array, fill: Array, surface: Surface) -> Array:
    """The `ClassAreas` of each patch, from one day's codes, map and masks."""

    # One at a time, so that each is still in the processor's cache when it is counted.
    def masks() -> Iterator[Array]:
        yield from (snow == value for value in (SNOW, BARE))
        yield from (codes == code for code in (CLOUD, NIGHT))
        yield from (fill, water)
        yield from (codes == code for code in (MASKED, OUTSIDE))
        yield snow == UNKNOWN

    areas = totals(masks(), surface)
    unknown, with_a_cause = areas[:, -1], areas[:, 2:-1].sum(1)
    areas[:, -1] = (unknown - with_a_cause).clip(0, None)
    return areas


def age_counts(age: Array, surface: Surface, max_days: int) -> Array:
    """How many filled-map pixels of each patch have each age, as (patches, max_days + 1)."""
    _, patches, count = surface
    if patches is None:
        counts, left = np.zeros((1, max_days + 1), int), np.count_nonzero(age != UNKNOWN)
        for days in range(max_days + 1):
            if counts.sum() < left:
                counts[0, days] = np.count_nonzero(age == days)
        return counts
    cells = patches.astype(np.intp) * 256 + age
    return np.bincount(cells.ravel(), minlength=count * 256).reshape(count, 256)[:, : max_days + 1]


def snow_fraction(snow: float, bare: float, land: float) -> float | None:
    """Snow's share of the known land, where enough of it is known."""
    known = snow + bare
    return round(snow / known, 6) if known > 0 and known >= LEAST_SEEN * land - 1e-5 else None


def without_a_raster(typical: ClassAreas, water: float) -> ClassAreas:
    """The areas of a day on which a sheet has no raster: all its land is unknown."""
    land = max(typical.land + typical.water - water, 0.0)
    return ClassAreas(fill=land, water=water, masked=typical.masked)


def median_of(counts: Array) -> int | None:
    """The lower median of values given as counts.

    >>> median_of(np.array([2, 0, 3]))
    2
    """
    return int(np.searchsorted(counts.cumsum(), counts.sum() / 2)) if counts.any() else None
