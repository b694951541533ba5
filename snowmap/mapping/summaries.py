"""Months, normals and anomalies. docs/methods.md gives the rules."""

from calendar import isleap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array
from snowmap.common.bands import NO_DATE
from snowmap.common.codes import SNOW, UNKNOWN
from snowmap.mapping.surface import Surface

LEAST_KNOWN, LEAST_OBSERVATIONS = (
    0.8,
    3,
)  # of a month's days: the share with a class, and the days seen
LEAST_YEARS = 2  # for a normal, which also needs half of the whole years
LEAST_WHOLE = 0.9  # of a zone's land must be free of holes, or its year is partial


def snow_frequency(days: Iterable[tuple[Array, Array]], month_length: int) -> Array:
    """Percent of the known days with snow, from each day's filled map and its age."""
    snowy = known = seen = np.zeros((), np.uint8)
    for snow, age in days:
        snowy, known, seen = snowy + (snow == SNOW), known + (snow != UNKNOWN), seen + (age == 0)
    percent = np.rint(100.0 * snowy / np.maximum(known, 1)).astype(np.uint8)
    is_enough = (known >= LEAST_KNOWN * month_length) & (seen >= LEAST_OBSERVATIONS)
    return np.where(is_enough, percent, np.uint8(UNKNOWN))


def normal(years: Array) -> Array:
    """Each pixel's mean over the whole years, along the first axis, that give it a value.

    >>> normal(np.array([[200, 200, -1], [205, -1, -1]])).tolist()
    [202.5, -1.0, -1.0]
    """
    has_value = years != NO_DATE
    number, total = has_value.sum(0, np.int16), (years * has_value).sum(0, np.float32)
    is_enough = number >= max(LEAST_YEARS, len(years) / 2)
    return np.where(is_enough, total / np.maximum(number, 1), np.float32(NO_DATE))


class Totals(NamedTuple):
    """Of one measure in one year, over some pixels."""

    values: float
    pixels: float
    departures: float  # from the normals
    pixels_with_a_normal: float


def totals_by_zone(years: Array, normals: Array, surface: Surface) -> Array:
    """The `Totals` of each zone and year."""
    sums = np.empty((surface.zone_count, len(years), len(Totals._fields)))
    for number, values in enumerate(years):
        has_value = values != NO_DATE
        has_normal = has_value & (normals != NO_DATE)
        layers = values * has_value, has_value, (values - normals) * has_normal, has_normal
        sums[:, number] = surface.sums(layers)
    return sums


def against_other_years(days: Sequence[date], fractions: Array) -> dict[str, Array]:
    """Compare snow fractions by (day, zone) with those of the same calendar day in other years.

    NaN is left out. For 29 February, a year without that day gives its 28 February.

    >>> days = [date(year, 1, 1) for year in (2020, 2021, 2022)]
    >>> against_other_years(days, np.array([[0.25], [np.nan], [0.75]]))["normal"].ravel().tolist()
    [0.75, 0.5, 0.25]
    """
    normal, lowest, highest = np.full((3, *fractions.shape), np.nan)
    years, same_day = np.zeros(fractions.shape, int), defaultdict(list)
    for number, day in enumerate(days):
        same_day[day.month, day.day].append(number)
        if (day.month, day.day) == (2, 28) and not isleap(day.year):
            same_day[2, 29].append(number)
    for number, day in enumerate(days):
        others = fractions[[n for n in same_day[day.month, day.day] if n != number]]
        years[number] = known = (~np.isnan(others)).sum(0)
        normal[number] = np.nansum(others, 0) / np.where(known, known, np.nan)
        lowest[number] = np.fmin.reduce(others, initial=np.nan)
        highest[number] = np.fmax.reduce(others, initial=np.nan)
    return {"normal": normal, "lowest": lowest, "highest": highest, "years": years}
