"""`snowmap sample`: a table of dated points comes back with its snow."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snowmap.config import check_time_zone
from snowmap.errors import ConfigError, InputError, OutputError, count, some
from snowmap.files import sha256, write_csv
from snowmap.ground.columns import Columns
from snowmap.ground.dates import read_times
from snowmap.ground.export import csv_rows
from snowmap.ground.layouts import with_one_date_column
from snowmap.ground.positions import flatten, positions
from snowmap.ground.tables import TABLES, Table, read_table
from snowmap.pipeline.commands import Job, open_session
from snowmap.pipeline.sample import COLUMNS, sample_points
from snowmap.pipeline.session import Session, Summary
from snowmap.pipeline.stages import bring_up_to_date, wants_seasons
from snowmap.vectors import read_vector


@dataclass(frozen=True)
class PointSettings:
    columns: Mapping[str, str] = field(default_factory=dict)
    crs: Any = None
    date_format: str | None = None
    timezone: str | None = None

    def __post_init__(self) -> None:
        if unknown := self.columns.keys() - {"x", "y", "date"}:
            raise ConfigError(f"A point table has no {some(unknown)} column.\nName x, y or date.")
        if self.timezone:
            check_time_zone(self.timezone)


def sample_in(session: Session, table: Table, settings: PointSettings) -> dict[str, Any]:
    """Bring the maps up to date, and read the added columns from them."""
    columns = Columns(table.source, table.cells.columns, settings.columns, "points")
    if taken := [name for name in COLUMNS if columns.named(name)]:
        raise InputError(
            f'{table.source}: it already has a column "{taken[0]}".\nRename that column.'
        )
    lon, lat = positions(table, columns, settings.crs)
    dated, columns = with_one_date_column(table, columns)
    times = read_times(dated, columns.need("date"), settings.date_format, "points")
    seasons = bool(session.config.season) or wants_seasons(session)
    planned = bring_up_to_date(session, seasons=seasons)
    grids = [series.sheet.grid for series in planned]
    inside, swapped = (sum(len(g.locate(*xy)[0]) for g in grids) for xy in ((lon, lat), (lat, lon)))
    if not inside:
        cause = (
            "latitude and longitude look swapped" if swapped else "check their coordinates and CRS"
        )
        raise InputError(f"{table.source}: no point lies on the maps: {cause}.")
    if not seasons:
        session.summary.note("days_since_snow_off is empty. It needs a [season] section.")
    return sample_points(session, planned, lon, lat, times.local_days(lon, settings.timezone))


def sample_file(job: Job, points: Path, out: Path, settings: PointSettings) -> Summary:
    if out.suffix.lower() != ".csv":
        raise ConfigError(
            f"{out}: the result is a CSV table.\nGive --out a name that ends in .csv."
        )
    table, settings = read_points(points, settings)
    with open_session(job, "sample") as session:
        workspace, key = session.workspace, f"sample/{session.relative(out.absolute())}"

        def check() -> None:
            own = (workspace.root / name for r in workspace.records.values() for name in r.files)
            foreign = out.exists() and (
                out.is_dir() or sha256(out) not in (workspace.data(key) or ())
            )
            if foreign or out.resolve() in own:
                raise OutputError(
                    f"{out}: this file is not one that snowmap wrote for points.\n"
                    "Give --out another name."
                )

        check()
        added = sample_in(session, table, settings)
        check()  # the run may have made an output of that name
        frame = table.cells.assign(**added)
        out.parent.mkdir(parents=True, exist_ok=True)
        partial = out.with_name(f".snowmap-partial-{out.name}")
        try:
            write_csv(partial, list(frame), csv_rows(frame))
            workspace.remember(key, "", [sha256(partial), *(workspace.data(key) or ())[:1]])
            workspace.commit()
            partial.replace(out)
        finally:
            partial.unlink(missing_ok=True)
        snow = added["snow"]
        counts = {
            "snow": int((snow == 1).sum()),
            "bare": int((snow == 0).sum()),
            "unknown": int(np.isnan(snow).sum()),
        }
        found = ", ".join(f"{number:,} {name}" for name, number in counts.items())
        session.summary.say(
            f"{count(len(snow), 'point')} ({found}): {out}", points=counts, file=str(out)
        )
    return session.summary


def read_points(path: Path, settings: PointSettings) -> tuple[Table, PointSettings]:
    if path.suffix.lower() in TABLES:
        return read_table(path, settings.columns.values(), role="x"), settings
    return points_of(read_vector(path), settings, str(path))


def points_of(
    frame: pd.DataFrame, settings: PointSettings, source: str
) -> tuple[Table, PointSettings]:
    table, columns, crs = flatten(frame, source)
    return table, replace(
        settings, columns={**settings.columns, **columns}, crs=settings.crs or crs
    )
