"""`sample`: a table of dated points comes back with its snow."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from snowmap.archive import MAPS, Plan
from snowmap.archive.causes import why_unknown
from snowmap.archive.listing import key_of
from snowmap.archive.points import Lookup, by_day, values_at
from snowmap.bands import AGE, FILLED, MAP, PROBABILITY, SEASON
from snowmap.build import Kind, Made, Wiring
from snowmap.build.moves import rename
from snowmap.codes import UNKNOWN, Array
from snowmap.commands.regions import get_labels
from snowmap.commands.session import Job, Session, carry_out
from snowmap.commands.update import update_region
from snowmap.errors import ConfigError, InputError, OutputError, count
from snowmap.files import sha256, write_csv
from snowmap.ground.columns import Columns
from snowmap.ground.export import csv_rows
from snowmap.ground.fixes import Fixes, PointSettings, fixes_in, points_of
from snowmap.ground.tables import TABLES, Table, read_table
from snowmap.mapping.dates_at_points import YearAtPoints, days_since_snow_off
from snowmap.stages.filled import Filled
from snowmap.stages.filling import Fillings
from snowmap.stages.seasons import Seasons
from snowmap.summary import Summary
from snowmap.vectors import read_points

WHOLE_COLUMNS = ("snow", "snow_age_days", "days_since_snow_off")
REASON = "snow_unknown_reason"
SAMPLES = Kind("samples", list[str], memo=True)  # the hashes of what was last written to a path


def sample_table(table: Table, settings: PointSettings, session: Session) -> dict[str, Any]:
    """Bring the maps up to date, and read the new columns from them, with NaN for unknown."""
    columns = Columns(table.source, table.cells.columns, settings.columns, "points")
    gaps = session.config.gaps
    added = [*WHOLE_COLUMNS, "snow_probability"] if gaps and gaps.probability else WHOLE_COLUMNS
    if taken := [name for name in (*added, REASON) if columns.named(name)]:
        raise InputError(
            f'{table.source}: it already has a column "{taken[0]}".\nRename that column.'
        )
    fixes = fixes_in(table, columns, settings)

    def update(wiring: Wiring) -> tuple[Plan, Fillings]:
        update_region(session, wiring)
        return wiring.get(Plan), wiring.get(Fillings)

    get_labels(session)
    plan, fillings = session.build(update)
    grids = [series.sheet.grid for series in plan.series.values()]
    if not any(len(grid.locate(fixes.lon, fixes.lat)[0]) for grid in grids):
        cause = "check their coordinates and CRS"
        if any(len(grid.locate(fixes.lat, fixes.lon)[0]) for grid in grids):
            cause = "latitude and longitude look swapped"
        raise InputError(f"{table.source}: no point lies on the maps: {cause}.")
    if not session.request.seasons:
        session.summary.note("days_since_snow_off is empty. It needs a [season] section.")
    values = dict(zip(added, _at_points(session, plan, fixes), strict=True))
    is_unknown, span = np.isnan(values["snow"]), session.request.span
    reasons = why_unknown(fixes, is_unknown, span, plan, fillings.published, session.builder)
    return values | {REASON: reasons.remove_categories("")}


def _at_points(session: Session, plan: Plan, fixes: Fixes) -> list[Array]:
    lon, lat, days = fixes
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
        frame = read_points(points, None, "Save the one that you mean as a file of its own.")
        table, settings = points_of(frame, settings, str(points))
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
    if reasons := {name: n for name, n in frame[REASON].value_counts().items() if n}:
        line = f"Unknown: {', '.join(f'{n:,} {name}' for name, n in reasons.items())}."
        session.summary.say("unknown", line, unknown_points=reasons)
