"""The daily maps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from snowmap.codes import BARE, FILL, SNOW, UNKNOWN, is_water
from snowmap.errors import InputError, UnreadableError, count, some
from snowmap.mapping.areas import class_areas
from snowmap.mapping.classify import classify_codes
from snowmap.mapping.thresholds import Thresholds
from snowmap.pipeline.days import BitWriter, Day, read_day
from snowmap.pipeline.plan import Series, map_name, plan
from snowmap.pipeline.session import Session
from snowmap.pipeline.sheets import Sheet
from snowmap.rasters.cog import CogWriter, Style
from snowmap.rasters.read import Reader
from snowmap.runtime.tasks import Task, days_a_task
from snowmap.runtime.workspace import Scratch, Staged

_IN_CACHE = 700_000  # pixels
MAP_STYLE = Style(
    "snow: 0 bare, 1 snow, 255 unknown",
    colours={BARE: (166, 133, 84), SNOW: (214, 238, 255), UNKNOWN: (0, 0, 0)},
)


@dataclass(frozen=True)
class Mapped:
    file: Staged
    facts: dict[str, Any]


def map_days(sheet: Sheet, days: Sequence[Day], scratch: Scratch) -> list[Mapped | UnreadableError]:
    results: list[Mapped | UnreadableError] = []
    with Reader() as reader:
        for day in days:
            try:
                results.append(_map_day(reader, sheet, day, scratch))
            except UnreadableError as error:
                results.append(error)
    return results


def _map_day(reader: Reader, sheet: Sheet, day: Day, scratch: Scratch) -> Mapped:
    paths = [scene.path for scene in day.scenes] + [old.path for old in day.lost]
    sources = ", ".join(sorted(Path(path).name for path in paths))
    writer = CogWriter(sheet.grid, MAP_STYLE, sheet.tags(day.date) | {"SOURCES": sources})
    water, fill, areas = BitWriter(), BitWriter(), np.array(0.0)
    for strip in sheet.grid.strips():
        codes = read_day(reader, sheet, day, strip)
        for part in sheet.grid.crop(strip).strips(_IN_CACHE):
            own, place = codes[part.slices], part._replace(row=strip.row + part.row)
            snow = classify_codes(own, sheet.threshold(day.date, place))
            wet, blank = is_water(own), own == FILL
            writer.add(snow)
            water.add(wet)
            fill.add(blank)
            areas = areas + class_areas(own, snow, wet, blank, *sheet.ground(place))
    facts = {
        "areas": sheet.by_zone(areas),
        "water": water.keep(scratch),
        "fill": fill.keep(scratch),
    }
    return Mapped(scratch.stage(writer.save), facts)


def due(session: Session, series: Series) -> list[Day]:
    """The days whose maps are missing or out of date."""
    workspace, days = session.workspace, []
    for day in series.days.values():
        key = series.key("map", day.date)
        old = workspace.data(key) or {}
        # Area rows of other zones cannot stand in the table, whatever dates were asked for.
        rezoned = (
            old.get("recipe") == series.sheet.recipe and old["trimmings"] != series.sheet.trimmings
        )
        again = not day.frozen and (workspace.force or old.get("from_map"))
        if (day.date in session.span or rezoned) and (
            again or not workspace.current(key, day.fingerprint)
        ):
            days.append(day)
    return days


def update_maps(session: Session, thresholds: Thresholds) -> list[Series]:
    workspace, made = session.workspace, set[tuple[str, str]]()
    earlier = {record.data["recipe"] for record in workspace.under("map/").values()}
    while True:
        failures = len(session.inventory.unreadable)
        planned = plan(session, thresholds)
        _check_span(session, planned)
        todo = [
            (
                series,
                [
                    d
                    for d in due(session, series)
                    if (series.key("map", d.date), d.fingerprint) not in made
                ],
            )
            for series in planned
        ]
        workspace.claim(map_name(series.sheet, day.date) for series, days in todo for day in days)
        # A new threshold or region takes effect all at once, when the whole run has succeeded.
        recipes = {series.sheet.recipe for series in planned}
        workspace.held = not earlier <= recipes
        made |= _make(session, todo)
        if len(session.inventory.unreadable) == failures:
            break
    retire(session, planned)
    days = {series.key("map", day.date): day for series in planned for day in series.days.values()}
    maps, new = workspace.under("map/"), len({key for key, _ in made})
    frozen = sum(bool(day.frozen) for day in days.values())
    behind = sorted(
        {days[k].date for k, own in maps.items() if own.fingerprint != days[k].fingerprint}
    )
    session.summary.say(
        f"Maps at threshold {thresholds}: {new:,} made, {len(maps):,} in all"
        + f", {frozen:,} of them frozen" * bool(frozen)
        + ".",
        threshold=thresholds.regional, maps=len(maps), maps_made=new, maps_frozen=frozen,
    )  # fmt: skip
    if behind:
        session.summary.note(
            f"Outside these dates, the rasters of {some(behind)} have changed since they were "
            "mapped. Their maps, areas and seasons are out of date until a run covers them."
        )
    # Frozen days that were just made again are read from their new maps from here on.
    return plan(session, thresholds) if made and frozen else planned


def _check_span(session: Session, planned: list[Series]) -> None:
    days = sorted({day for series in planned for day in series.days})
    if not any(day in session.span for day in days) and not session.summary.failed:
        raise InputError(
            f"{session.source}: no raster lies between --start and --end.\n"
            f"There are {count(len(days), 'day')}, from {days[0]} to {days[-1]}."
        )


def _make(session: Session, todo: list[tuple[Series, list[Day]]]) -> set[tuple[str, str]]:
    workspace, made = session.workspace, set()
    by_name = {series.sheet.name: series for series, _ in todo}
    tasks = [
        Task(
            map_days,
            (series.sheet, batch, workspace.scratch),
            len(batch),
            any(d.isolate for d in batch),
        )
        for series, days in todo
        for batch in session.runner.batches(days, days_a_task(series.sheet.grid.size))
    ]
    for task, results in session.runner.run("Mapping", tasks):
        sheet, days, _ = task.arguments
        for day, result in zip(days, results, strict=True):
            if session.succeeded(result):
                key = by_name[sheet.name].key("map", day.date)
                data = result.facts | _provenance(session, sheet, day)
                if day.frozen:
                    _keep_causes(workspace.data(key), data)
                workspace.put(key, day.fingerprint, {map_name(sheet, day.date): result.file}, data)
                made.add((key, day.fingerprint))
        workspace.checkpoint()
    return made


def _provenance(session: Session, sheet: Sheet, day: Day) -> dict[str, Any]:
    return {
        "recipe": sheet.recipe,
        "trimmings": sheet.trimmings,
        "rule": str(sheet.thresholds),
        "grid": session.grid_key(sheet.grid),
        "from_map": bool(day.frozen),
        **_sources(session, day),
    }


def _keep_causes(old: dict[str, Any], new: dict[str, Any]) -> None:
    """If only a frozen day's zones are new, its old whole-region areas still know the causes."""
    if [row[0] for row in old["inputs"]] == [row[0] for row in new["inputs"]]:
        new["areas"][0] = old["areas"][0]


def retire(session: Session, planned: list[Series]) -> None:
    """Move aside the maps that are no longer the region's, and note which are frozen."""
    workspace = session.workspace
    wanted = {s.key("map", d.date): (s.sheet, d) for s in planned for d in s.days.values()}
    for key, record in workspace.under("map/").items():
        if (
            key not in wanted
            or record.data["recipe"] != wanted[key][0].recipe
            or not workspace.intact(key)
        ):
            workspace.drop([key], keep=True)
            continue
        day = wanted[key][1]
        sources = _sources(session, day)
        if record.fingerprint == day.fingerprint and any(
            record.data[k] != v for k, v in sources.items()
        ):
            workspace.amend(key, **sources)


def _sources(session: Session, day: Day) -> dict[str, list[Any]]:
    inputs = [*map(session.inventory.as_input, day.scenes), *day.lost]
    return {"inputs": sorted(map(list, inputs)), "lost": sorted(old.id for old in day.lost)}
