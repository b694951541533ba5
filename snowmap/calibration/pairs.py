"""What a calibration is made from, and the ways in which its rows are grouped."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from snowmap.calibration.counts import Groups, numbered
from snowmap.common.arrays import Array, BoolArray, Codes, FloatArray, IntArray
from snowmap.common.years import SnowYear

_MOST_GROUPS = 5000
_BLOCKS = 5  # of dates or rows, where there is nothing better to hold out


@dataclass(frozen=True)
class Pairs:
    """Arrays with one item for each pair. Only `ndsi` and `snow` are needed."""

    ndsi: Array
    snow: BoolArray
    camera: IntArray | None = None  # as numbers; cameras in one pixel share one
    date: Array | None = None  # datetime64[D]
    lon: FloatArray | None = None
    lat: FloatArray | None = None
    stratum: Array | None = None  # the class of the camera's pixel; NaN for none
    amounts: FloatArray | None = None  # (rows, 2): the day's lower and upper median label
    breakdowns: dict[str, tuple[Array, list[str]]] = field(default_factory=dict)
    snow_year: SnowYear = field(default_factory=SnowYear)
    full_snow: Codes | None = None  # of the camera's pixel

    def _from_date(self, convert: Callable[[datetime.date], int]) -> Array:
        days, index = np.unique(np.asarray(self.date), return_inverse=True)
        return np.array([convert(day) for day in days.tolist()])[index]

    @cached_property
    def month(self) -> Array:
        return self._from_date(lambda day: day.month)

    @cached_property
    def day_of_year(self) -> Array:
        return self._from_date(lambda day: day.timetuple().tm_yday)

    @cached_property
    def winter(self) -> Array:
        return self._from_date(self.snow_year.of)

    @cached_property
    def unit(self) -> tuple[str, Groups]:
        """What counts as one observation in an interval: the camera wherever there are two."""
        for name, values in (("camera", self.camera), ("date", self.date)):
            if values is None:
                continue
            groups = numbered(values)
            if groups.total > 1:
                return name, at_most(groups, _MOST_GROUPS)
        return "row", at_most(Groups(np.arange(len(self.snow)), len(self.snow)), _MOST_GROUPS)

    @cached_property
    def folds(self) -> dict[str, Groups]:
        """Every way of holding rows out that the data allows. The first is the headline's."""
        name, units = self.unit
        folds = {"camera": units} if name == "camera" else {}
        if self.date is not None:
            folds["snow year"] = numbered(self.winter)
        if name == "camera" and self.lon is not None and self.lat is not None:
            folds["spatial block"] = _spatial_blocks(self.lon, self.lat, units)
        folds = {by: groups for by, groups in folds.items() if groups.total > 1}
        return folds or {f"block of {name}s": numbered(units.of_row * _BLOCKS // units.total)}


def at_most(groups: Groups, most: int) -> Groups:
    """Deal the groups out to at most this many, keeping each one whole."""
    return Groups(groups.of_row % most, min(groups.total, most))


def _spatial_blocks(lon: FloatArray, lat: FloatArray, cameras: Groups) -> Groups:
    """Squares a third as wide as the network's longer side. A camera that moved stays in one."""
    _, first = np.unique(cameras.of_row, return_index=True)
    lon, lat = lon[first], lat[first]
    if np.isnan(lon + lat).any():
        return Groups(np.zeros(len(cameras.of_row), int), 1)
    x = ((lon - lon[0] + 180) % 360) * np.cos(np.radians(lat.mean()))
    side = max(np.ptp(x), np.ptp(lat), 1e-6) * 1.000001 / 3  # a hair more, to hold the far edge
    col, row = (x - x.min()) // side, (lat - lat.min()) // side
    return numbered((3 * col + row)[cameras.of_row])
