"""Snow curves, laid over each other by day of the snow year."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from snowmap.common.arrays import Array
from snowmap.common.years import SnowYear
from snowmap.steps.snow_area import AreaDay

_CLEAR_DAY_REACH = 7  # days for which a clear day stands in the range, where gaps are not filled


@dataclass(frozen=True)
class Winters:
    days: Sequence[AreaDay]
    curves: Mapping[str, Sequence[float | None]]  # by zone, with a value for each of the days
    years: SnowYear
    are_filled: bool

    @classmethod
    def of(
        cls,
        days: Sequence[AreaDay],
        curves: Mapping[str, Sequence[float | None]],
        years: SnowYear,
        *,
        filled: bool,
    ) -> "Winters | None":
        """None unless there are winters or zones to compare."""
        drawn = {z: curve for z, curve in curves.items() if len(curve) - curve.count(None) > 1}
        has_others = years.of(days[0].date) < years.of(days[-1].date)
        return cls(days, drawn, years, filled) if len(drawn) + has_others > 1 else None

    @property
    def numbers(self) -> range:
        return range(self.years.of(self.days[0].date), self.years.of(self.days[-1].date) + 1)

    def by_year(self, zone: str) -> Array:
        """As (year, day of the snow year), with NaN where there is no value."""
        table, first = np.full((len(self.numbers), 366), np.nan), self.numbers[0]
        for day, value in zip(self.days, self.curves[zone], strict=True):
            year = self.years.of(day.date)
            table[year - first, (day.date - self.years.first(year)).days] = value
        return table

    def range_of(self, years: Array) -> tuple[Array, Array]:
        """The least and the most on each day."""
        reach = 0 if self.are_filled else _CLEAR_DAY_REACH
        padded = np.pad(years, ((0, 0), (reach, reach)), constant_values=np.nan)
        near = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1, axis=1)
        return np.fmin.reduce(near, (0, 2)), np.fmax.reduce(near, (0, 2))
