"""What a calibration is made from, and the ways in which its rows are grouped."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from snowmap.calibration.counts import numbered
from snowmap.codes import Array
from snowmap.years import SnowYear

Groups = tuple[Array, int]  # each row's group, and the number of groups

_MOST_GROUPS = 5000
_BLOCKS = 5


@dataclass(frozen=True)
class Pairs:
    """Arrays with one item for each pair. Only `ndsi` and `snow` are needed."""

    ndsi: Array
    snow: Array
    camera: Array | None = None  # as numbers; cameras in one pixel share one
    date: Array | None = None  # datetime64[D]
    lon: Array | None = None
    lat: Array | None = None
    stratum: Array | None = None  # the class of the camera's pixel; NaN for none
    amounts: Array | None = None  # (rows, 2): the day's lower and upper median label
    breakdowns: dict[str, tuple[Array, list[str]]] = field(default_factory=dict)
    snow_year: SnowYear = field(default_factory=SnowYear)

    def _calendar(self, part: str) -> Array:
        days, index = np.unique(np.asarray(self.date), return_inverse=True)
        parts = {"month": lambda d: d.month, "day": lambda d: d.timetuple().tm_yday}
        return np.array(list(map(parts.get(part, self.snow_year.of), days.tolist())))[index]

    @cached_property
    def month(self) -> Array:
        return self._calendar("month")

    @cached_property
    def day_of_year(self) -> Array:
        return self._calendar("day")

    @cached_property
    def winter(self) -> Array:
        return self._calendar("winter")

    @cached_property
    def unit(self) -> tuple[str, Groups]:
        """What counts as one observation in an interval: the camera wherever there are two."""
        for name, values in (("camera", self.camera), ("date", self.date)):
            if values is not None and (groups := numbered(values))[1] > 1:
                return name, at_most(groups, _MOST_GROUPS)
        return "row", at_most((np.arange(len(self.snow)), len(self.snow)), _MOST_GROUPS)

    @cached_property
    def folds(self) -> dict[str, Groups]:
        """Every way of holding rows out that the data allows. The first is the headline's."""
        name, units = self.unit
        folds = {"camera": units} if name == "camera" else {}
        if self.date is not None:
            folds["snow year"] = numbered(self.winter)
        if name == "camera" and self.lon is not None and self.lat is not None:
            folds["spatial block"] = _spatial_blocks(self.lon, self.lat, units)
        folds = {by: groups for by, groups in folds.items() if groups[1] > 1}
        return folds or {f"block of {name}s": numbered(units[0] * _BLOCKS // units[1])}


def at_most(groups: Groups, most: int) -> Groups:
    """Deal the groups out to at most this many, keeping each one whole."""
    return groups[0] % most, min(groups[1], most)


def _spatial_blocks(lon: Array, lat: Array, cameras: Groups) -> Groups:
    """Squares a third as wide as the network's longer side. A camera that moved stays in one."""
    _, first = np.unique(cameras[0], return_index=True)
    lon, lat = lon[first], lat[first]
    if np.isnan(lon + lat).any():
        return np.zeros(len(cameras[0]), int), 1
    x = ((lon - lon[0] + 180) % 360) * np.cos(np.radians(lat.mean()))
    side = max(np.ptp(x), np.ptp(lat), 1e-6) * 1.000001 / 3
    return numbered(((x - x.min()) // side * 3 + (lat - lat.min()) // side)[cameras[0]])
