"""Months, normals and anomalies. docs/methods.md gives the rules."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date

import numpy as np

from snowmap.bands import NO_DATE
from snowmap.codes import SNOW, UNKNOWN, Array
from snowmap.mapping.areas import Surface, sums_by_patch
from snowmap.years import Stretch

LEAST_KNOWN, LEAST_VIEWS = 0.8, 3  # of a month's days: the share with a class, and the days seen
LEAST_YEARS = 2  # for a normal, which also needs half of the whole years
MOST_LACKING = 14  # days that a whole year may lack, and that the others have


def snow_frequency(days: Iterable[tuple[Array, Array]], month_length: int) -> Array:
    """Percent of the known days with snow, from each day's filled map and its age."""
    snowy = known = seen = np.zeros((), np.uint8)
    for snow, age in days:
        snowy, known, seen = snowy + (snow == SNOW), known + (snow != UNKNOWN), seen + (age == 0)
    percent = np.rint(100.0 * snowy / np.maximum(known, 1)).astype(np.uint8)
    is_enough = (known >= LEAST_KNOWN * month_length) & (seen >= LEAST_VIEWS)
    return np.where(is_enough, percent, np.uint8(UNKNOWN))


def whole_years(
    years: Sequence[Stretch], with_rasters: Collection[date], reach: int
) -> list[Stretch]:
    """Those that the data spans, less any with a hole where most of the others have none.

    So winters can be compared even if every summer was left out of the download.
    """
    spanned = [year for year in years if not year.is_partial]
    if not spanned:
        return []
    rasters = np.sort(np.array(list(with_rasters), "datetime64[D]"))
    days = np.array([year.start for year in spanned], "datetime64[D]")[:, None] + np.arange(365)
    in_reach = np.searchsorted(rasters, days + reach, "right") > np.searchsorted(
        rasters, days - reach
    )
    lacking = (~in_reach & (in_reach.mean(0) >= 0.5)).sum(1)
    return [year for year, days in zip(spanned, lacking, strict=True) if days <= MOST_LACKING]


def normal(years: Array) -> Array:
    """Each pixel's mean over the whole years, along the first axis, that give it a value.

    >>> normal(np.array([[200, 200, -1], [205, -1, -1]])).tolist()
    [202.5, -1.0, -1.0]
    """
    has_value = years != NO_DATE
    number, total = has_value.sum(0, np.int16), (years * has_value).sum(0, np.float32)
    is_enough = number >= max(LEAST_YEARS, len(years) / 2)
    return np.where(is_enough, total / np.maximum(number, 1), np.float32(NO_DATE))


def totals_by_patch(years: Array, normals: Array, surface: Surface) -> Array:
    """As (patch, year, 4): the values' sum and their number, then the anomalies' likewise."""
    sums = np.empty((surface.patch_count, len(years), 4))
    for number, values in enumerate(years):
        has_value = values != NO_DATE
        has_anomaly = has_value & (normals != NO_DATE)
        layers = values * has_value, has_value, (values - normals) * has_anomaly, has_anomaly
        sums[:, number] = sums_by_patch(layers, surface)
    return sums
