"""`sample`: a table of dated points comes back with its snow."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snowmap.archive import MAPS, Plan
from snowmap.archive.listing import key_of
from snowmap.archive.points import Lookup, by_day, values_at
from snowmap.bands import AGE, FILLED, MAP, PROBABILITY, SEASON
from snowmap.build import Kind, Made, Wiring
from snowmap.build.moves import rename
from snowmap.codes import UNKNOWN, Array
from snowmap.commands.regions import get_labels
from snowmap.commands.session import Job, Session, carry_out
from snowmap.commands.update import update_region
from snowmap.config import check_time_zone
from snowmap.errors import ConfigError, InputError, OutputError, count, some
from snowmap.files import sha256, write_csv
from snowmap.ground.columns import Columns
from snowmap.ground.dates import read_times
from snowmap.ground.export import csv_rows
from snowmap.ground.layouts import with_one_date_column
from snowmap.ground.positions import flatten, positions
from snowmap.ground.tables import TABLES, Table, read_table
from snowmap.mapping.dates_at_points import YearAtPoints, days_since_snow_off
from snowmap.stages.filled import Filled
from snowmap.stages.seasons import Seasons
from snowmap.summary import Summary
from snowmap.vectors import read_vector

WHOLE_COLUMNS = ("snow", "snow_age_days", "days_since_snow_off")
SAMPLES = Kind("samples", list[str], memo=True)  # the hashes of what was last written to a path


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


def points_of(
    frame: pd.DataFrame, settings: PointSettings, source: str
) -> tuple[Table, PointSettings]:
    table, geometry, crs = flatten(frame, source)
    columns = {**settings.columns, **geometry}
    return table, replace(settings, columns=columns, crs=settings.crs or crs)


def sample_table(table: Table, settings: PointSettings, session: Session) -> dict[str, Array]:
    """Bring the maps up to date, and read the new columns from them, with NaN for unknown."""
    columns = Columns(table.source, table.cells.columns, settings.columns, "points")
    gaps = session.config.gaps
    added = [*WHOLE_COLUMNS, "snow_probability"] if gaps and gaps.probability else WHOLE_COLUMNS
    if taken := [name for name in added if columns.named(name)]:
        raise InputError(
            f'{table.source}: it already has a column "{taken[0]}".\nRename that column.'
        )
    lon, lat = positions(table, columns, settings.crs)
    dated, columns = with_one_date_column(table, columns)
    times = read_times(dated, columns.need("date"), settings.date_format, "points")

    def update(wiring: Wiring) -> Plan:
        update_region(session, wiring)
        return wiring.get(Plan)

    get_labels(session)
    plan = session.build(update)
    grids = [series.sheet.grid for series in plan.series.values()]
    if not any(len(grid.locate(lon, lat)[0]) for grid in grids):
        cause = "check their coordinates and CRS"
        if any(len(grid.locate(lat, lon)[0]) for grid in grids):
            cause = "latitude and longitude look swapped"
        raise InputError(f"{table.source}: no point lies on the maps: {cause}.")
    if not session.request.seasons:
        session.summary.note("days_since_snow_off is empty. It needs a [season] section.")
    values = _at_points(session, plan, lon, lat, times.local_days(lon, settings.timezone))
    return dict(zip(added, values, strict=True))


def _at_points(session: Session, plan: Plan, lon: Array, lat: Array, days: Array) -> list[Array]:
    builder, gaps = session.builder, session.config.gaps
    read = partial(values_at, points=len(days), runner=builder.runner, label="Reading points")
    lookups = by_day(plan, builder.outputs(Filled.kind if gaps else MAPS), lon, lat, days)
    lookups = [lookup for lookup in lookups if lookup.output.key.day in session.request.span]
    if gaps:
        layers = [FILLED, AGE, PROBABILITY] if gaps.probability else [FILLED, AGE]
        snow, age, *percent = read(lookups, layers)
    else:
        [snow], age, percent = read(lookups, [MAP]), np.zeros(len(days)), []
    since = np.full(len(days), np.nan)
    bands = [SEASON[name] for name in ("snow_on", "snow_off", "snow_days")]
    for tile, series in plan.series.items():
        located = series.sheet.grid.locate(lon, lat)
        years = [
            YearAtPoints(year.facts.start, year.facts.last, *read([Lookup(year, *located)], bands))
            for year in builder.outputs(Seasons.kind).of_tile(tile)
        ]
        since = np.where(np.isnan(since), days_since_snow_off(years, days, snow), since)
    known = np.where(snow == UNKNOWN, np.nan, 1)
    return [known * snow, known * age, since, *(known * chance / 100 for chance in percent)]


def sample_file(points: Path, out: Path, settings: PointSettings, job: Job) -> Summary:
    if out.suffix.lower() != ".csv":
        raise ConfigError(
            f"{out}: the result is a CSV table.\nGive --out a name that ends in .csv."
        )
    if points.suffix.lower() in TABLES:
        table = read_table(points, settings.columns.values(), role="x")
    else:
        table, settings = points_of(read_vector(points), settings, str(points))
    return carry_out(job, "sample", partial(_write_sample, table, settings, out)).summary


def _write_sample(table: Table, settings: PointSettings, out: Path, session: Session) -> None:
    builder, store = session.builder, session.builder.store
    key = key_of(str(out.absolute()), store.root)
    earlier = builder.outputs(SAMPLES)[key].facts if key in builder.outputs(SAMPLES) else []

    def refuse_to_overwrite() -> None:
        is_foreign = out.exists() and (out.is_dir() or sha256(out) not in earlier)
        if is_foreign or out.resolve() in {store.root / name for name in store.names()}:
            raise OutputError(
                f"{out}: this file is not one that snowmap wrote for points.\n"
                "Give --out another name."
            )

    refuse_to_overwrite()
    added = sample_table(table, settings, session)
    refuse_to_overwrite()  # the run may have made an output of that name
    frame, draft = table.cells.assign(**added), out.with_name(f".snowmap-partial-{out.name}")
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_csv(draft, list(frame), csv_rows(frame))
        hashes = [
            sha256(draft),
            *([sha256(out)] if out.exists() else []),
        ]  # a kill may leave either
        builder.remember(SAMPLES, key, str(hashes), lambda: Made(hashes))
        store.commit()
        rename(draft, out)
    finally:
        draft.unlink(missing_ok=True)
    snow = added["snow"]
    masks = {"snow": snow == 1, "bare": snow == 0, "unknown": np.isnan(snow)}
    counts = {name: int(mask.sum()) for name, mask in masks.items()}
    found = ", ".join(f"{number:,} {name}" for name, number in counts.items())
    line = f"{count(len(snow), 'point')} ({found}): {out}"
    session.summary.say("points", line, points=counts, file=str(out))
