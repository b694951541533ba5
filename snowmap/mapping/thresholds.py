"""The threshold that a map applies: one value, or one for each day of the year or each class."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from snowmap.common.arrays import Array
from snowmap.common.files import fingerprint
from snowmap.mapping.classify import whole_threshold


@dataclass(frozen=True)
class Thresholds:
    regional: float
    by_day: tuple[float, ...] = ()  # the 366 days of a leap year
    by_class: tuple[tuple[float, float], ...] = ()

    def __str__(self) -> str:
        if self.by_day:
            return f"{self.regional:g} (varying by season)"
        if self.by_class:
            return f"{self.regional:g} (varying by class)"
        return f"{self.regional:g}"

    @property
    def values(self) -> tuple[object, ...]:
        """For fingerprints, which outlive any change to this class."""
        return self.regional, self.by_day, self.by_class

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.values)

    @property
    def single(self) -> float | None:
        """The threshold, unless it varies."""
        return None if self.by_day or self.by_class else self.regional

    def on(self, day: date) -> float:
        if not self.by_day:
            return self.regional
        return self.by_day[(day.replace(year=2000) - date(2000, 1, 1)).days]

    def at_places(self, start: date, days: int, classes: Array) -> float | Array:
        """For series by (day from `start`, place), given each place's class."""
        if self.by_day:
            return np.array([[self.on(start + timedelta(n))] for n in range(days)])
        return self.for_classes(classes) if self.by_class else self.regional

    def for_classes(self, classes: Array) -> Array:
        """Each pixel's threshold, as a byte."""
        thresholds = np.full(classes.shape, whole_threshold(self.regional), np.uint8)
        for number, threshold in self.by_class:
            thresholds[classes == number] = whole_threshold(threshold)
        return thresholds
