"""Tell cloud that was stored as 0 from bare ground, by how often snow vanishes for one day.

A dip is a reading of 0 between two views of snow. In sound series, at most 0.6% of the readings
between such views are dips. With cloud stored as 0, 25% to 56% are.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from snowmap.codes import CLOUD, Array

_SURE_SNOW = 40
_SOUND_SHARE, _DAYS_TO_TRUST = 0.006, 10
# A month of patchy, melting snow on a hundred real pixels has reached 10%.
_HIDING_SHARE, _LEAST_DIPS = 0.15, 25
# One day varies far more than a series: a dusting can melt, and fall again.
_HIDING_SHARE_OF_A_DAY, _LEAST_DIPS_OF_A_DAY = 0.25, 50
FEW_DAYS = 3


@dataclass(frozen=True)
class Readings:
    """Counts of one day's pixels."""

    between_snow: int = 0
    dips: int = 0
    marked: int = 0  # as cloud, or as unseen where the ground is seen on a day nearby

    @classmethod
    def count(cls, before: Array, today: Array, after: Array) -> "Readings":
        """From the codes of some pixels, and of the same pixels' views before and after."""
        between_snow = _is_snow(before) & _is_snow(after)
        # Padding is never seen, so it is no sign that cloud is marked.
        marked = (today == CLOUD) | ((today > 100) & ((before <= 100) | (after <= 100)))
        masks = between_snow, between_snow & (today == 0), marked
        return cls(*(int(np.count_nonzero(mask)) for mask in masks))

    def __add__(self, other: "Readings") -> "Readings":
        return Readings(
            self.between_snow + other.between_snow,
            self.dips + other.dips,
            self.marked + other.marked,
        )

    @property
    def mark_cloud(self) -> bool:
        """A few marks among many dips are only the rim of another outline."""
        return 4 * self.marked > self.dips


@dataclass(frozen=True)
class Dips:
    """What a run of days shows. Dips are counted only on the days that mark no cloud."""

    days: int = 0
    marking_days: int = 0
    tested_days: int = 0  # unmarked, and between views of snow
    hiding_days: int = 0
    between_snow: int = 0
    dips: int = 0

    @classmethod
    def of(cls, days: Iterable[Readings]) -> "Dips":
        """Look at days until it is plain that cloud is marked, or they run out."""
        total = cls()
        for day in days:
            total += cls(days=1, marking_days=1) if day.mark_cloud else cls._of_unmarked(day)
            # A blank day, or a missing tile, looks like marked cloud in any series.
            if total.marking_days >= max(FEW_DAYS, total.days / 3):
                break
        return total

    @classmethod
    def _of_unmarked(cls, day: Readings) -> "Dips":
        hiding = day.dips >= max(_LEAST_DIPS_OF_A_DAY, _HIDING_SHARE_OF_A_DAY * day.between_snow)
        return cls(
            days=1,
            tested_days=int(day.between_snow > 0),
            hiding_days=int(hiding),
            between_snow=day.between_snow,
            dips=day.dips,
        )

    def __add__(self, other: "Dips") -> "Dips":
        return Dips(
            self.days + other.days,
            self.marking_days + other.marking_days,
            self.tested_days + other.tested_days,
            self.hiding_days + other.hiding_days,
            self.between_snow + other.between_snow,
            self.dips + other.dips,
        )

    def __str__(self) -> str:
        return (
            f"{self.dips / self.between_snow:.0%} of the readings between two views of snow "
            "are 0, where sound data has under 1%"
        )

    @property
    def hide_cloud(self) -> bool:
        many = self.dips >= max(_LEAST_DIPS, _HIDING_SHARE * self.between_snow)
        return many and (self.marking_days <= self.days / 10 or self.hiding_days > FEW_DAYS)

    @property
    def conclusive(self) -> bool:
        return self.tested_days >= _DAYS_TO_TRUST

    @property
    def look_sound(self) -> bool:
        return self.dips <= _SOUND_SHARE * self.between_snow


def _is_snow(codes: Array) -> Array:
    return (codes >= _SURE_SNOW) & (codes <= 100)
