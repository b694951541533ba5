"""Season dates at single places: from a camera's labels, and at dated points."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array, DateArray, IntArray
from snowmap.common.bands import NO_DATE
from snowmap.common.codes import SNOW, UNKNOWN
from snowmap.mapping.seasons import Season, SeasonRule

_LABEL_REACH = 3  # days on each side that a label stands for
_LEAST_DAYS, _LEAST_SHARE = 60, 0.8  # that a camera's labels must cover, of their own span
_MARGIN = 14  # days that they must reach beyond a date


def camera_dates(labels: Array, rule: SeasonRule, first_day: int) -> dict[str, Array]:
    """Snow-on and snow-off from (days, cameras) labels, where those are dense enough."""
    series, number = labels.copy(), np.arange(len(labels))[:, None] + first_day
    for gap in range(1, _LABEL_REACH + 1):
        np.copyto(series[gap:], labels[:-gap], where=series[gap:] == UNKNOWN)
        np.copyto(series[:-gap], labels[gap:], where=series[:-gap] == UNKNOWN)
    season = Season(labels.shape[1:], rule, first_day)
    for snow, seen in zip(series, labels != UNKNOWN, strict=True):
        season.add(snow, seen)
    dates, known = season.finish(), series != UNKNOWN
    begins, ends = np.where(known, number, 999).min(0), np.where(known, number, 0).max(0)
    dense = known.sum(0) >= np.maximum(_LEAST_DAYS, _LEAST_SHARE * (ends - begins))
    on, off = dates["snow_on"], dates["snow_off"]
    return {
        "snow_on": np.where(dense & (on - begins >= _MARGIN), on, NO_DATE),
        "snow_off": np.where(dense & (ends - off >= _MARGIN), off, NO_DATE),
    }


class YearAtPoints(NamedTuple):
    start: date  # of the snow year
    last: date  # of its data
    snow_on: Array
    snow_off: Array
    snow_days: Array


def days_since_snow_off(years: Iterable[YearAtPoints], days: DateArray, snow: IntArray) -> Array:
    """Days since this snow year's snow-off or, before its snow comes, last year's. Else NaN."""
    since = since_last_years = np.full(len(days), np.nan)
    for year in years:
        number = (days - np.datetime64(year.start)) / np.timedelta64(1, "D") + 1
        since_this_years = np.where(year.snow_off != NO_DATE, number - year.snow_off, np.nan)
        waiting = ((number < year.snow_on) | (year.snow_days == 0)) & (snow != SNOW)
        found = np.select(
            [since_this_years >= 0, waiting], [since_this_years, since_last_years], np.nan
        )
        since = np.where((number >= 1) & (days <= np.datetime64(year.last)), found, since)
        since_last_years = since_this_years
    return since
