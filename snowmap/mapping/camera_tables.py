"""Filled series at cameras, as tables. Arrays are (day of the calendar, camera)."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array, BoolArray, ByteArray, Classes, DateArray
from snowmap.common.bands import NO_DATE
from snowmap.common.codes import FILL, SNOW, UNKNOWN
from snowmap.common.years import SnowYear, extents_of
from snowmap.mapping.seasons import FilledDay, SeasonRule, season_layers


def days_table(
    names: pd.Index, calendar: DateArray, ndsi: Array, snow: Classes, age: ByteArray, percent: Array
) -> pd.DataFrame:
    """cameras/days.csv, with rows by camera and then by date."""
    columns = {
        "camera": names.repeat(len(calendar)),
        "date": np.tile(calendar, len(names)),
        "ndsi": _column(ndsi.T, FILL),
        "snow": _column(snow.T, UNKNOWN),
        "snow_probability": np.where(percent == UNKNOWN, np.nan, percent / 100).T.ravel(),
        "age_days": _column(age.T, UNKNOWN),
    }
    return pd.DataFrame(columns)


def occasions_table(
    names: pd.Index,
    calendar: DateArray,
    snow: Classes,
    age: ByteArray,
    is_deployed: BoolArray,
    start: date,
    length: int,
) -> pd.DataFrame:
    """cameras/occasions.csv. Occasions of `length` days follow each other from `start`."""
    starts = np.arange(np.datetime64(start), calendar[-1] + 1, length)
    bounds = np.searchsorted(calendar, [*starts, starts[-1] + length])

    def deployed_days(chosen: BoolArray) -> Array:
        running = np.pad((chosen & is_deployed).cumsum(0, np.int32), ((1, 0), (0, 0)))
        return np.diff(running[bounds], axis=0).T.ravel()

    snowy, known = deployed_days(snow == SNOW), deployed_days(snow != UNKNOWN)
    columns = {
        "camera": names.repeat(len(starts)),
        "occasion": np.tile(np.arange(len(starts)) + 1, len(names)),
        "start": np.tile(starts, len(names)),
        "end": np.tile(starts + (length - 1), len(names)),
        "days": deployed_days(is_deployed),
        "days_seen": deployed_days(age == 0),
        "snow_fraction": (snowy / np.where(known, known, np.nan)).round(6),
        "days_known": known,
    }
    return pd.DataFrame(columns)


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
