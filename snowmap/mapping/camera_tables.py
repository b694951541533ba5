"""Filled series at cameras, as tables. Arrays are (day of the calendar, camera)."""

import numpy as np
import pandas as pd

from snowmap.bands import NO_DATE
from snowmap.codes import FILL, SNOW, UNKNOWN, Array
from snowmap.mapping.seasons import Season, SeasonRule
from snowmap.years import SnowYear, stretches_of


def days_table(
    names: pd.Index, calendar: Array, ndsi: Array, snow: Array, age: Array, percent: Array
) -> pd.DataFrame:
    """By camera, then date."""
    columns = {
        "camera": names.repeat(len(calendar)),
        "date": np.tile(calendar, len(names)),
        "ndsi": _column(ndsi.T, FILL),
        "snow": _column(snow.T, UNKNOWN),
        "snow_probability": np.where(percent == UNKNOWN, np.nan, percent / 100).T.ravel(),
        "age_days": _column(age.T, UNKNOWN),
    }
    return pd.DataFrame(columns)


def seasons_table(
    names: pd.Index,
    calendar: Array,
    snow: Array,
    age: Array,
    is_broken: Array,
    years: SnowYear,
    rule: SeasonRule,
) -> pd.DataFrame:
    """By camera, then snow year. A year is partial for a camera whose series `is_broken` in it."""
    tables = []
    for stretch in stretches_of(calendar.tolist(), years):
        season = Season(snow.shape[1:], rule, stretch.first_day)
        days = np.arange(stretch.length) + (stretch.first - calendar[0].item()).days
        for day in days:
            season.add(snow[day], age[day] == 0)
        layers = season.finish()
        table = pd.DataFrame({"camera": names, "snow_year": stretch.start.year})
        for name, values in layers.items():
            table[name] = _column(values, NO_DATE)
        for name in ("snow_on", "snow_off"):
            dates = np.datetime64(stretch.start) + (layers[name] - 1)
            table[name] = np.where(layers[name] == NO_DATE, np.datetime64("NaT", "D"), dates)
        tables.append(table.assign(partial=stretch.is_partial | is_broken[days].any(0)))
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def looks_southern(calendar: Array, snow: Array) -> bool:
    """Whether June to August has snow on more of its known days than December to February."""
    month = calendar.astype("datetime64[M]").astype(int) % 12 + 1
    middle, turn = (snow[np.isin(month, months)] for months in ((6, 7, 8), (12, 1, 2)))
    middle, turn = middle[middle != UNKNOWN], turn[turn != UNKNOWN]
    return bool(len(middle) and len(turn) and np.mean(middle == SNOW) > np.mean(turn == SNOW))


def _column(values: Array, nodata: int) -> pd.arrays.IntegerArray:
    flat = values.ravel()
    return pd.arrays.IntegerArray(flat.astype(np.int16), flat == nodata)
