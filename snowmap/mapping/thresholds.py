"""The threshold that a map applies: one value, or one for each day of the year, class or pixel."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array, ByteArray, Codes
from snowmap.common.codes import look_up
from snowmap.common.files import fingerprint
from snowmap.mapping.classify import whole_threshold
from snowmap.mapping.full_snow import is_measured

STANDARD = 40  # the customary threshold
RAMP = 62, 81.5  # the full-snow NDSI between which a pixel's threshold moves from end to end


class PixelRule(NamedTuple):
    """A threshold that follows each pixel's full-snow NDSI, from one end to the other."""

    forest: float = 10
    open: float = 45
    measurement: str = ""  # a hash of the full-snow NDSI that it is applied to

    def table(self, regional: float) -> ByteArray:
        """The threshold for each code of full-snow NDSI.

        >>> PixelRule().table(40)[[0, 55, 72, 85]].tolist()
        [40, 10, 28, 45]
        """
        codes = np.arange(256, dtype=np.uint8)
        on_ramp = np.interp(codes, RAMP, (self.forest, self.open)).round(6)
        return np.asarray(whole_threshold(np.where(is_measured(codes), on_ramp, regional)))


@dataclass(frozen=True)
class Thresholds:
    regional: float
    by_day: tuple[float, ...] = ()  # the 366 days of a leap year
    by_class: tuple[tuple[float, float], ...] = ()
    by_pixel: PixelRule | None = None

    def __str__(self) -> str:
        if rule := self.by_pixel:
            return f"{rule.forest:g}-{rule.open:g} (varying by pixel)"
        by = self.varies_by
        return f"{self.regional:g} (varying by {by})" if by else f"{self.regional:g}"

    @property
    def varies_by(self) -> str | None:
        ways = {"season": self.by_day, "class": self.by_class, "pixel": self.by_pixel}
        return next((name for name, used in ways.items() if used), None)

    @property
    def values(self) -> tuple[object, ...]:
        """For fingerprints, which outlive any change to this class."""
        return self.regional, self.by_day, self.by_class, *(self.by_pixel or ())

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.values)

    @property
    def single(self) -> float | None:
        """The threshold, unless it varies."""
        return None if self.varies_by else self.regional

    def on(self, day: date) -> float:
        if not self.by_day:
            return self.regional
        return self.by_day[(day.replace(year=2000) - date(2000, 1, 1)).days]

    def at_places(self, start: date, days: int, classes: Array, full_snow: Codes) -> float | Array:
        """For series by (day from `start`, place), given each place's class and full-snow NDSI."""
        if self.by_day:
            return np.array([[self.on(start + timedelta(n))] for n in range(days)])
        if self.by_pixel:
            return self.for_pixels(full_snow)
        return self.for_classes(classes) if self.by_class else self.regional

    def for_classes(self, classes: Array) -> ByteArray:
        thresholds = np.full(classes.shape, whole_threshold(self.regional), np.uint8)
        for number, threshold in self.by_class:
            thresholds[classes == number] = whole_threshold(threshold)
        return thresholds

    def for_pixels(self, full_snow: Codes) -> ByteArray:
        assert self.by_pixel
        return look_up(self.by_pixel.table(self.regional), full_snow)
