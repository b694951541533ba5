"""The threshold that a map applies: one value, or one for each day of the year or each class."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from datetime import date
from typing import Any

import numpy as np

from snowmap.codes import Array
from snowmap.files import fingerprint


@dataclass(frozen=True)
class Thresholds:
    regional: float
    by_day: tuple[float, ...] = ()  # the 366 days of a leap year
    by_class: tuple[tuple[float, float], ...] = ()

    @classmethod
    def of(cls, calibration: Mapping[str, Any]) -> "Thresholds":
        varying = calibration.get("varying") or {}
        classes = tuple((row["class"], row["threshold"]) for row in varying.get("classes", ()))
        return cls(calibration["threshold"], tuple(varying.get("by_day", ())), classes)

    def __str__(self) -> str:
        by = (
            " (varying by season)"
            if self.by_day
            else " (varying by class)"
            if self.by_class
            else ""
        )
        return f"{self.regional:g}{by}"

    @property
    def fingerprint(self) -> str:
        return fingerprint(astuple(self))

    def on(self, day: date) -> float:
        if not self.by_day:
            return self.regional
        return self.by_day[(day.replace(year=2000) - date(2000, 1, 1)).days]

    def for_classes(self, classes: Array) -> Array:
        """Each pixel's threshold, as the whole number that cuts whole NDSI in the same place."""
        cuts = np.full(classes.shape, np.ceil(self.regional), np.uint8)
        for number, threshold in self.by_class:
            cuts[classes == number] = np.ceil(threshold)
        return cuts
