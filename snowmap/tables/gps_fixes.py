"""A table of dated points, such as GPS fixes, as a position and a local day for each row."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array, FloatArray
from snowmap.config import check_time_zone
from snowmap.errors import ConfigError, InputError, some
from snowmap.tables.columns import Columns, plain
from snowmap.tables.dates import read_times
from snowmap.tables.layouts import with_one_date_column
from snowmap.tables.positions import flatten, positions
from snowmap.tables.read import Table

_MOVEBANK_COLUMNS = {
    "locationlong",
    "locationlat",
    "individuallocalidentifier",
    "taglocalidentifier",
}


@dataclass(frozen=True)
class PointSettings:
    columns: Mapping[str, str] = field(default_factory=dict)
    crs: Any = None
    date_format: str | None = None
    timezone: str | None = None
    utc: bool = False

    def __post_init__(self) -> None:
        if unknown := self.columns.keys() - {"x", "y", "date"}:
            raise ConfigError(f"A point table has no {some(unknown)} column.\nName x, y or date.")
        if self.timezone:
            check_time_zone(self.timezone)


class Fixes(NamedTuple):
    """Each row's position and local day, with NaN or NaT where it has none."""

    lon: FloatArray
    lat: FloatArray
    days: Array


def points_of(
    frame: pd.DataFrame, settings: PointSettings, source: str
) -> tuple[Table, PointSettings]:
    table, geometry, crs = flatten(frame, source)
    columns = {**settings.columns, **geometry}
    return table, replace(settings, columns=columns, crs=settings.crs or crs)


def fixes_in(table: Table, columns: Columns, settings: PointSettings) -> Fixes:
    lon, lat = positions(table, columns, settings.crs)
    table, columns = with_one_date_column(table, columns)
    column = columns.need("date")
    # Movebank's timestamp is UTC, and does not say so.
    from_movebank = plain(column) == "timestamp" and _MOVEBANK_COLUMNS & set(
        map(plain, table.cells)
    )
    utc = settings.utc or bool(from_movebank)
    times = read_times(table, column, settings.date_format, "points", utc=utc)
    if settings.utc and times.are_local:
        raise InputError(
            f'{table.source}: column "{column}" has no time of day, so UTC cannot be made local.\n'
            "Put the date and the time in one column, or leave out --utc."
        )
    days = times.local_days(lon, settings.timezone)
    if settings.timezone and np.isnan(times.offset).all():
        as_utc = read_times(table, column, settings.date_format, "points", utc=True)
        if (differ := ~np.isnat(days) & (as_utc.local_days(lon, settings.timezone) != days)).any():
            raise table.error(
                column,
                differ,
                "states no zone, so it is not known whether the time zone should change its days",
                "If the times are UTC, add --utc (in Python: utc=True). If they are local "
                "already, leave the time zone out.",
            )
    return Fixes(lon, lat, days)
