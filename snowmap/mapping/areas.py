"""Ground area by class and zone."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from snowmap.common.arrays import Array, ByteArray, Classes, Codes, FloatArray
from snowmap.common.codes import BARE, CLOUD, MASKED, NIGHT, OUTSIDE, SNOW, UNKNOWN
from snowmap.mapping.surface import Surface

# Cloud does not lie at random, so a snow fraction needs this share of the land to be known.
LEAST_SEEN = 0.8

Km2 = TypeVar("Km2", float, Array)


class ClassAreas(NamedTuple, Generic[Km2]):
    """The area of each class, in one day's map or, as arrays, in many."""

    snow: Km2
    bare: Km2
    cloud: Km2
    night: Km2
    fill: Km2  # no data at all, which may be padding
    water: Km2
    masked: Km2
    outside: Km2
    other: Km2  # every remaining flag

    @property
    def unknown(self) -> Km2:
        unknown: Km2 = self.cloud + self.night + self.fill + self.other
        return unknown

    @property
    def land(self) -> Km2:
        land: Km2 = self.snow + self.bare + self.unknown
        return land


def class_areas(
    codes: Codes, snow: Classes, water: Array, fill: Array, surface: Surface
) -> FloatArray:
    """The `ClassAreas` of each zone, from one day's codes, map and masks."""

    # One at a time, so that each is still in the processor's cache when it is counted.
    def masks() -> Iterator[Array]:
        yield from (snow == value for value in (SNOW, BARE))
        yield from (codes == code for code in (CLOUD, NIGHT))
        yield from (fill, water)
        yield from (codes == code for code in (MASKED, OUTSIDE))
        yield snow == UNKNOWN

    areas = surface.areas(masks())
    unknown, with_a_cause = areas[:, -1], areas[:, 2:-1].sum(1)
    areas[:, -1] = (unknown - with_a_cause).clip(0, None)
    return areas


def age_counts(age: ByteArray, surface: Surface, max_days: int) -> Array:
    """How many filled-map pixels of each zone have each age, as (zones, max_days + 1)."""
    counts, left = np.zeros((surface.zone_count, max_days + 1)), np.count_nonzero(age != UNKNOWN)
    for days in range(max_days + 1):
        if not left:
            break
        has_this_age = age == days
        counts[:, days] = surface.counts(has_this_age)
        left -= np.count_nonzero(has_this_age)
    return counts
