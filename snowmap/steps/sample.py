"""`sample`: a table of dated points comes back with its snow."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import MAPS, Plan
from snowmap.archive.listing import key_of
from snowmap.archive.points import Lookup, by_day, values_at
from snowmap.archive.unknown_reasons import why_unknown
from snowmap.common.arrays import Array
from snowmap.common.bands import AGE, FILLED, MAP, PROBABILITY, SEASON
from snowmap.common.codes import UNKNOWN
from snowmap.common.files import sha256, write_csv
from snowmap.common.vectors import read_points
from snowmap.config import Config
from snowmap.errors import ConfigError, InputError, OutputError, count
from snowmap.incremental import Kind, Made
from snowmap.incremental.moves import rename
from snowmap.mapping.dates_at_points import YearAtPoints, days_since_snow_off
from snowmap.mapping.fill import Filling
from snowmap.run_context import Run
from snowmap.steps.fill import FILLED_MAPS
from snowmap.steps.seasons import SEASONS
from snowmap.tables.columns import Columns
from snowmap.tables.export import csv_rows
from snowmap.tables.gps_fixes import Fixes, PointSettings, fixes_in, points_of
from snowmap.tables.read import TABLES, Table, read_table

WHOLE_COLUMNS = ("snow", "snow_age_days", "days_since_snow_off")
REASON = "snow_unknown_reason"
SAMPLES = Kind("samples", list[str], is_cache=True)  # the hashes of what was last written to a path


NewColumns = dict[str, Any]  # by name, with NaN for unknown


class Points(NamedTuple):
    table: Table
    fixes: Fixes
    added: Sequence[str]  # the names of the numeric columns that it will get


def read_fixes(path: Path, out: Path, settings: PointSettings, config: Config) -> Points:
    if out.suffix.lower() != ".csv":
        raise ConfigError(
            f"{out}: the result is a CSV table.\nGive --out a name that ends in .csv."
        )
    if path.suffix.lower() in TABLES:
        return points_in(read_table(path, settings.columns.values(), role="x"), settings, config)
    frame = read_points(path, None, "Save the one that you mean as a file of its own.")
    return points_in(*points_of(frame, settings, str(path)), config)


def points_in(table: Table, settings: PointSettings, config: Config) -> Points:
    columns = Columns(table.source, table.cells.columns, settings.columns, "points")
    added = [*WHOLE_COLUMNS, "snow_probability"] if config.filling.probability else WHOLE_COLUMNS
    if taken := [name for name in (*added, REASON) if columns.named(name)]:
        raise InputError(
            f'{table.source}: it already has a column "{taken[0]}".\nRename that column.'
        )
    return Points(table, fixes_in(table, columns, settings), added)


def snow_at_points(run: Run, points: Points, plan: Plan, filling: Filling | None) -> NewColumns:
    table, fixes, added = points
    grids = [series.domain.grid for series in plan.series.values()]
    if not any(len(grid.locate(fixes.lon, fixes.lat)[0]) for grid in grids):
        cause = "check their coordinates and CRS"
        if any(len(grid.locate(fixes.lat, fixes.lon)[0]) for grid in grids):
            cause = "latitude and longitude look swapped"
        raise InputError(f"{table.source}: no point lies on the maps: {cause}.")
    if not run.outputs(SEASONS):
        run.summary.note("days_since_snow_off is empty. It needs a [season] section.")
    values = dict(zip(added, _at_points(run, plan, fixes), strict=True))
    is_unknown, span = np.isnan(values["snow"]), run.request.span
    reasons = why_unknown(fixes, is_unknown, span, plan, filling, run.builder)
    return values | {REASON: reasons.remove_categories("")}


def _at_points(run: Run, plan: Plan, fixes: Fixes) -> list[Array]:
    lon, lat, days = fixes
    builder, gaps = run.builder, run.config.gaps
    read = partial(values_at, points=len(days), runner=builder.runner, label="Reading points")
    lookups = by_day(plan, builder.outputs(FILLED_MAPS if gaps else MAPS), lon, lat, days)
    lookups = [lookup for lookup in lookups if lookup.output.key.day in run.request.span]
    if gaps:
        layers = [FILLED, AGE, PROBABILITY] if gaps.probability else [FILLED, AGE]
        snow, age, *percent = read(lookups, layers)
    else:
        [snow], age, percent = read(lookups, [MAP]), np.zeros(len(days)), []
    since = np.full(len(days), np.nan)
    bands = [SEASON[name] for name in ("snow_on", "snow_off", "snow_days")]
    for tile, series in plan.series.items():
        located = series.domain.grid.locate(lon, lat)
        years = [
            YearAtPoints(year.facts.start, year.facts.last, *read([Lookup(year, *located)], bands))
            for year in builder.outputs(SEASONS).of_tile(tile)
        ]
        since = np.where(np.isnan(since), days_since_snow_off(years, days, snow), since)
    known = np.where(snow == UNKNOWN, np.nan, 1)
    return [
        known * snow,
        known * age,
        since,
        *(known * probability / 100 for probability in percent),
    ]


def refuse_to_overwrite(run: Run, out: Path) -> None:
    earlier = run.outputs(SAMPLES).get(key_of(str(out.absolute()), run.store.root))
    is_ours = earlier and out.is_file() and sha256(out) in earlier.facts
    outputs = {run.store.root / name for name in run.store.names()}
    if (out.exists() and not is_ours) or out.resolve() in outputs:
        raise OutputError(
            f"{out}: this file is not one that snowmap wrote for points.\nGive --out another name."
        )


def write_sample(run: Run, points: Points, added: NewColumns, out: Path) -> None:
    refuse_to_overwrite(run, out)  # the run may have made an output of that name
    frame, draft = points.table.cells.assign(**added), out.with_name(f".snowmap-partial-{out.name}")
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        write_csv(draft, list(frame), csv_rows(frame))
        hashes = [sha256(path) for path in (draft, out) if path.exists()]  # a kill may leave either
        key = key_of(str(out.absolute()), run.store.root)
        run.builder.cached(SAMPLES, key, str(hashes), lambda: Made(hashes))
        run.store.commit()
        rename(draft, out)
    finally:
        draft.unlink(missing_ok=True)
    snow = added["snow"]
    masks = {"snow": snow == 1, "bare": snow == 0, "unknown": np.isnan(snow)}
    counts = {name: int(mask.sum()) for name, mask in masks.items()}
    found = ", ".join(f"{number:,} {name}" for name, number in counts.items())
    line = f"{count(len(snow), 'point')} ({found}): {out}"
    run.summary.say("points", line, points=counts, file=str(out))
    if reasons := {name: n for name, n in frame[REASON].value_counts().items() if n}:
        line = f"Unknown: {', '.join(f'{n:,} {name}' for name, n in reasons.items())}."
        run.summary.say("unknown", line, unknown_points=reasons)
