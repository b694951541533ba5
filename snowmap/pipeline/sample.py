"""Snow at dated points."""

from datetime import date
from typing import Any

import numpy as np

from snowmap.codes import SNOW, UNKNOWN, Array
from snowmap.mapping.seasons import NO_DATE
from snowmap.pipeline.filled import Filled, published
from snowmap.pipeline.plan import Series
from snowmap.pipeline.points import Lookup, look_up
from snowmap.pipeline.session import Session

COLUMNS = ("snow", "snow_age_days", "days_since_snow_off")


def sample_days(
    session: Session,
    planned: list[Series],
    filled: Filled | None,
    lon: Array,
    lat: Array,
    days: Array,
) -> tuple[Array, Array]:
    """Each point's class and age on its day, from the filled maps or else the plain ones."""
    workspace, lookups = session.workspace, list[Lookup]()
    for series in planned:
        points, rows, cols = series.sheet.grid.locate(lon, lat)
        order = np.argsort(days[points], kind="stable")
        distinct, starts = np.unique(days[points][order], return_index=True)
        for day, own in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
            record = workspace.records.get(series.key(filled.kind if filled else "map", day))
            if record and day in session.span:
                files = [workspace.path(name) for name in record.files]
                lookups.append((files, (points[own], rows[own], cols[own])))
    values = look_up(session, lookups, (2 if filled else 1, len(days)), UNKNOWN)
    return values[0], values[1] if filled else np.where(values[0] == UNKNOWN, UNKNOWN, 0)


def _since_snow_off(
    session: Session, planned: list[Series], lon: Array, lat: Array, days: Array, snow: Array
) -> Array:
    """Days since this snow year's snow-off or, until its snow comes, since last year's."""
    workspace, since = session.workspace, np.full(len(days), np.nan)
    for series in planned:
        located = series.sheet.grid.locate(lon, lat)
        previous = np.full(len(days), np.nan)
        for _, record in sorted(workspace.under(f"season/{series.sheet.name}/").items()):
            files = [workspace.path(name) for name in list(record.files)[:3]]
            on, off, snow_days = look_up(session, [(files, located)], (3, len(days)), NO_DATE)
            start, last = (
                np.datetime64(date.fromisoformat(record.data[n])) for n in ("start", "last")
            )
            number = (days - start) / np.timedelta64(1, "D") + 1
            own = np.where(off != NO_DATE, number - off, np.nan)
            waiting = ((number < on) | (snow_days == 0)) & (snow != SNOW)
            found = np.where(own >= 0, own, np.where(waiting, previous, np.nan))
            since = np.where((number >= 1) & (days <= last) & ~np.isnan(found), found, since)
            previous = own
    return since


def sample_points(
    session: Session, planned: list[Series], lon: Array, lat: Array, days: Array
) -> dict[str, Any]:
    """The values of `COLUMNS`, with NaN where they are unknown."""
    snow, age = sample_days(session, planned, published(session.config), lon, lat, days)
    known = [np.where(snow == UNKNOWN, np.nan, values) for values in (snow, age)]
    return dict(
        zip(COLUMNS, [*known, _since_snow_off(session, planned, lon, lat, days, snow)], strict=True)
    )
