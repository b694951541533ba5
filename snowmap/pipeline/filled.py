"""Gap-filled maps and their ages, for every calendar day."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import date, timedelta
from itertools import groupby
from typing import Any

import numpy as np

from snowmap.codes import BARE, SNOW, Array
from snowmap.config import Config, GapSettings
from snowmap.errors import UnreadableError
from snowmap.files import fingerprint
from snowmap.mapping.areas import age_counts, totals
from snowmap.mapping.fill import HALO, Filling, evidence, fill
from snowmap.pipeline.days import Day, read_day
from snowmap.pipeline.maps import MAP_STYLE
from snowmap.pipeline.plan import Series
from snowmap.pipeline.session import Session, day_of
from snowmap.pipeline.sheets import Sheet
from snowmap.rasters.cog import CogWriter, Style
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.read import Reader
from snowmap.runtime.tasks import Task
from snowmap.runtime.workspace import STATE, Scratch, Staged
from snowmap.years import days_from

AGE_STYLE = Style("days to the nearest observation used: 0 seen that day, 255 not filled")
_CUBE_BYTES, _HELD_BYTES = 170_000_000, 200_000_000  # a task's inputs, and its waiting outputs


@dataclass(frozen=True)
class Filled:
    """One set of filled maps: the user's, or the two-sided ones that only seasons need."""

    kind: str
    folder: str
    filling: Filling

    def names(self, sheet: Sheet, day: date) -> list[str]:
        return [f"{self.folder}/{sheet.folder}{layer}_{day}.tif" for layer in ("snow", "age")]


def published(config: Config) -> Filled | None:
    gaps = config.gaps
    return Filled("filled", "filled", Filling(gaps.fill == "both", gaps.max_days)) if gaps else None


def for_seasons(config: Config) -> Filled:
    if (own := published(config)) and own.filling.two_sided:
        return own
    return Filled(
        "two-sided", f"{STATE}/filled", Filling(True, (config.gaps or GapSettings()).max_days)
    )


def fill_days(
    sheet: Sheet, wanted: Sequence[date], days: Sequence[Day], filling: Filling, scratch: Scratch
) -> list[tuple[list[Staged], dict[str, Any]]] | UnreadableError:
    """Fill consecutive days, a strip at a time, from the `days` within reach of them."""
    dates = [*wanted, *(day.date for day in days)]
    calendar = days_from(min(dates), max(dates))
    places = range(calendar.index(wanted[0]), calendar.index(wanted[-1]) + 1)
    tags = {"FILL": "both" if filling.two_sided else "past", "MAX_DAYS": filling.max_days}
    writers = [
        [CogWriter(sheet.grid, style, sheet.tags(day) | tags) for style in (MAP_STYLE, AGE_STYLE)]
        for day in wanted
    ]
    areas: list[Any] = [0.0] * len(wanted)
    ages: list[Any] = [0] * len(wanted)
    try:
        for strip, inner, cube in _strips_of_evidence(sheet, days, calendar):
            ground = sheet.ground(strip)
            for n, layers in enumerate(fill(cube, places, filling)):
                snow, age, water = (layer[inner] for layer in layers)
                writers[n][0].add(snow)
                writers[n][1].add(age)
                areas[n] += totals([snow == SNOW, snow == BARE, water], *ground)
                ages[n] += age_counts(age, *ground[1:], filling.max_days)
    except UnreadableError as error:
        return error
    return [
        (
            [scratch.stage(writer.save) for writer in pair],
            {"areas": sheet.by_zone(area), "ages": [_trimmed(row) for row in sheet.by_zone(age)]},
        )
        for pair, area, age in zip(writers, areas, ages, strict=True)
    ]


def _strips_of_evidence(
    sheet: Sheet, days: Sequence[Day], calendar: list[date]
) -> Iterator[tuple[Window, slice, Array]]:
    """Each strip, its rows in a cube, and that cube of it and its halo on every calendar day."""
    grid = sheet.grid
    strips = list(grid.strips(_CUBE_BYTES // len(calendar)))
    cube = np.zeros(
        (len(calendar), min(strips[0].height + 2 * HALO, grid.height), grid.width), np.int8
    )
    top = bottom = 0
    with Reader() as reader:
        for strip in strips:
            new_top = max(strip.row - HALO, 0)
            new_bottom = min(strip.row + strip.height + HALO, grid.height)
            kept = bottom - new_top  # rows that the last strip has already read
            cube[:, :kept] = cube[:, new_top - top : bottom - top]
            window = Window(bottom, 0, new_bottom - bottom, grid.width)
            for day in days if window.height else ():
                codes, threshold = (
                    read_day(reader, sheet, day, window),
                    sheet.threshold(day.date, window),
                )
                cube[(day.date - calendar[0]).days, kept : kept + window.height] = evidence(
                    codes, threshold
                )
            top, bottom = new_top, new_bottom
            yield (
                strip,
                slice(strip.row - top, strip.row - top + strip.height),
                cube[:, : bottom - top],
            )


def _trimmed(counts: list[int]) -> list[int]:
    return [int(n) for n in np.trim_zeros(np.array(counts), "b")]


def _marks(series: Series, filling: Filling) -> dict[date, str]:
    """For every day from the first raster to the last, the fingerprint of the days in reach."""
    calendar = series.calendar
    own = [series.days[day].fingerprint if day in series.days else "-" for day in calendar]
    padded = ["-"] * filling.max_days + own + ["-"] * filling.ahead
    width, base = filling.max_days + 1 + filling.ahead, basis_of(series.sheet, filling)
    return {
        day: fingerprint(base, "".join(padded[n : n + width])) for n, day in enumerate(calendar)
    }


def basis_of(sheet: Sheet, filling: Filling) -> str:
    return fingerprint(sheet.recipe, sheet.trimmings, astuple(filling))


def due(session: Session, series: Series, filled: Filled) -> dict[date, str]:
    """The days to fill, with their fingerprints."""
    workspace, todo = session.workspace, {}
    frozen = {str(day.date) for day in series.days.values() if day.frozen}
    for day, mark in _marks(series, filled.filling).items():
        key = series.key(filled.kind, day)
        if day not in session.span:
            continue
        if not workspace.current(key, mark):
            todo[day] = mark
            continue
        # Force spares the days near frozen ones, which maps alone would fill less well.
        thawed = not frozen.issuperset(workspace.data(key)["from_maps"])
        if thawed or (
            workspace.force and not any(d.frozen for d in _in_reach(series, [day], filled.filling))
        ):
            todo[day] = mark
    return todo


def _in_reach(series: Series, wanted: Sequence[date], filling: Filling) -> list[Day]:
    reach = days_from(
        wanted[0] - timedelta(filling.max_days), wanted[-1] + timedelta(filling.ahead)
    )
    return [series.days[day] for day in reach if day in series.days]


def update_filled(session: Session, planned: list[Series], filled: Filled) -> int | None:
    """How many days were filled, or None if a raster failed and the plan no longer holds."""
    workspace, filling = session.workspace, filled.filling
    bases = {series.sheet.name: basis_of(series.sheet, filling) for series in planned}
    calendar = set(planned[0].calendar)
    marks = {series.sheet.name: due(session, series, filled) for series in planned}
    for key, record in workspace.under(f"{filled.kind}/").items():
        name, day = key.split("/")[1], day_of(key)
        if record.data["basis"] != bases.get(name) or day not in calendar:
            workspace.held = True  # so that old and new never stand side by side
            if day not in marks.get(name, ()):
                workspace.drop([key], keep=filled.kind == "filled")
    tasks = []
    for series in planned:
        days = list(marks[series.sheet.name])
        workspace.claim(name for day in days for name in filled.names(series.sheet, day))
        for _, run in groupby(enumerate(days), lambda pair: pair[1].toordinal() - pair[0]):
            for batch in session.runner.batches(
                [day for _, day in run], _days_a_task(series.sheet.grid)
            ):
                sources = _in_reach(series, batch, filling)
                arguments = series.sheet, batch, sources, filling, workspace.scratch
                # Filling is many short steps, between which threads would wait for each other.
                heavy = len(days) * series.sheet.grid.size > 30_000_000
                tasks.append(
                    Task(fill_days, arguments, len(batch), heavy or any(d.isolate for d in sources))
                )
    by_name, sound = {series.sheet.name: series for series in planned}, True
    for task, results in session.runner.run("Filling gaps", tasks):
        if session.succeeded(results):
            name = task.arguments[0].name
            _store(
                session,
                by_name[name],
                filled,
                marks[name],
                dict(zip(task.arguments[1], results, strict=True)),
            )
        else:
            sound = False
    return sum(map(len, marks.values())) if sound else None


def _store(
    session: Session,
    series: Series,
    filled: Filled,
    marks: Mapping[date, str],
    results: Mapping[date, Any],
) -> None:
    basis = basis_of(series.sheet, filled.filling)
    for day, (files, facts) in results.items():
        from_maps = [str(d.date) for d in _in_reach(series, [day], filled.filling) if d.frozen]
        named = dict(zip(filled.names(series.sheet, day), files, strict=True))
        data = facts | {"basis": basis, "from_maps": from_maps}
        session.workspace.put(series.key(filled.kind, day), marks[day], named, data)
    session.workspace.checkpoint()


def _days_a_task(grid: Grid) -> int:
    return min(366, _HELD_BYTES // (grid.size // 3 + 512 * grid.width))
