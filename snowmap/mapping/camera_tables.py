"""Filled series at cameras, as tables. Arrays are (day of the calendar, camera)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array, BoolArray, ByteArray, Classes, DateArray
from snowmap.common.bands import NO_DATE
from snowmap.common.codes import FILL, SNOW, UNKNOWN
from snowmap.common.years import SnowYear, extents_of
from snowmap.mapping.seasons import FilledDay, SeasonRule, season_layers


class DailySnow(NamedTuple):
    snow: Classes
    age: ByteArray
    percent: ByteArray
    label: Classes


def days_table(names: pd.Index, calendar: DateArray, ndsi: Array, daily: DailySnow) -> pd.DataFrame:
    """cameras/days.csv, with rows by camera and then by date."""
    snow, age, percent, label = daily
    columns = {
        "camera": names.repeat(len(calendar)),
        "date": np.tile(calendar, len(names)),
        "ndsi": _column(ndsi.T, FILL),
        "snow": _column(snow.T, UNKNOWN),
        "snow_probability": np.where(percent == UNKNOWN, np.nan, percent / 100).T.ravel(),
        "age_days": _column(age.T, UNKNOWN),
        "label": _column(label.T, UNKNOWN),
    }
    return pd.DataFrame(columns)


def occasions_table(
    names: pd.Index,
    calendar: DateArray,
    daily: DailySnow,
    is_deployed: BoolArray,
    starts: DateArray,
    ends: DateArray,
) -> pd.DataFrame:
    """cameras/occasions.csv. `starts` and `ends` are (occasion, camera), and may hold NaT."""
    first, after = np.searchsorted(calendar, starts), np.searchsorted(calendar, ends, "right")
    cameras = np.arange(len(names))

    def deployed_days(chosen: BoolArray) -> Array:
        running = np.pad((chosen & is_deployed).cumsum(0, np.int32), ((1, 0), (0, 0)))
        return np.ravel((running[after, cameras] - running[first, cameras]).T)

    def fraction(snow: Classes) -> Array:
        snowy, known = deployed_days(snow == SNOW), deployed_days(snow != UNKNOWN)
        return np.round(snowy / np.where(known, known, np.nan), 6)

    snow, age, _, label = daily
    columns = {
        "camera": names.repeat(len(starts)),
        "occasion": np.tile(np.arange(len(starts)) + 1, len(names)),
        "start": starts.T.ravel(),
        "end": ends.T.ravel(),
        "days": deployed_days(is_deployed),
        "days_seen": deployed_days(age == 0),
        "snow_fraction": fraction(snow),
        "days_known": deployed_days(snow != UNKNOWN),
        "snow_fraction_with_labels": fraction(np.where(label == UNKNOWN, snow, label)),
    }
    return pd.DataFrame(columns)


def wide_table(occasions: pd.DataFrame, listed: Sequence[str], prefix: str) -> pd.DataFrame:
    """cameras/occasions_wide.csv. Every listed camera has a row, as in a detection history."""
    wide = occasions.pivot(index="camera", columns="occasion", values="snow_fraction")
    wide = wide.reindex(list(dict.fromkeys([*listed, *occasions["camera"].unique()])))
    return wide.add_prefix(prefix).rename_axis(columns=None).reset_index()


def seasons_table(
    names: pd.Index,
    calendar: DateArray,
    filled: Sequence[FilledDay],
    has_moved: BoolArray,
    years: SnowYear,
    rule: SeasonRule,
) -> pd.DataFrame:
    """cameras/seasons.csv, with rows by camera and then by snow year."""
    tables = []
    for extent in extents_of(calendar.tolist(), years):
        first = (extent.first - calendar[0].item()).days
        days = slice(first, first + extent.length)
        layers = season_layers(filled[days], (len(names),), extent, rule, years.summer_months)
        table = pd.DataFrame({"camera": names, "snow_year": extent.start.year})
        for name, values in layers.items():
            table[name] = _column(values, NO_DATE)
        for name in ("snow_on", "snow_off"):
            dates = np.datetime64(extent.start) + (layers[name] - 1)
            table[name] = np.where(layers[name] == NO_DATE, np.datetime64("NaT", "D"), dates)
        is_broken = has_moved[days].any(0) | (layers["snow_days"] == NO_DATE)
        tables.append(table.assign(partial=extent.is_partial | is_broken))
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def _column(values: Array, nodata: int) -> pd.arrays.IntegerArray:
    flat = values.ravel()
    return pd.arrays.IntegerArray(flat.astype(np.int16), flat == nodata)
