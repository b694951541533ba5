"""Gap-filled maps and their ages, for every calendar day."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from typing import Any, ClassVar

import numpy as np

from snowmap.archive import Day, MapFacts, Plan, Series, Sheet, read_day
from snowmap.bands import AGE, FILLED
from snowmap.build import Batch, Key, Kind, Made, Outcome, Outputs, Runner, Scratch, Stage, Target
from snowmap.build.state import FOLDER
from snowmap.codes import BARE, SNOW, Array
from snowmap.config import Config, GapSettings
from snowmap.files import fingerprint
from snowmap.mapping.areas import FilledAreas, age_counts, totals
from snowmap.mapping.blocks import Block, blocks
from snowmap.mapping.fill import HALO, Filling, evidence, fill
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.read import Reader
from snowmap.request import Request
from snowmap.summary import Summary
from snowmap.years import days_from

_CUBE_BYTES, _HELD_BYTES = 170_000_000, 200_000_000  # a task's inputs, and its waiting outputs
# Filling is many short steps, between which threads would wait for each other.
_PIXELS_WORTH_PROCESSES = 30_000_000


@dataclass(frozen=True)
class FilledFacts:
    areas: list[FilledAreas]  # by zone
    ages: list[list[int]]  # by zone: how many pixels have each age, from 0


class TwoSidedFacts(FilledFacts):
    """Of the filled maps that only seasons need."""


def published_filling(config: Config) -> Filling | None:
    return Filling(config.gaps.fill == "both", config.gaps.max_days) if config.gaps else None


def filling_for_seasons(config: Config) -> Filling:
    return Filling(two_sided=True, max_days=(config.gaps or GapSettings()).max_days)


@dataclass
class Filled(Stage[Any]):
    kind = Kind("filled", FilledFacts)
    noun = "filled map"
    activity = "Filling gaps"
    patterns: ClassVar[tuple[str, ...]] = (
        "filled/**/snow_????-??-??.tif",
        "filled/**/age_????-??-??.tif",
    )
    folder: ClassVar[str] = "filled"

    config: Config
    request: Request
    plan: Plan
    maps: Outputs[MapFacts]  # which frozen days are read from
    runner: Runner
    summary: Summary

    @property
    def filling(self) -> Filling | None:
        return published_filling(self.config)

    def targets(self) -> Iterator[Target]:
        if filling := self.filling:
            for series in self.plan.series.values():
                yield from self._targets_of(series, filling)

    def _targets_of(self, series: Series, filling: Filling) -> Iterator[Target]:
        sheet, calendar = series.sheet, self.plan.calendar
        basis = fingerprint(sheet.recipe, sheet.zoning, (filling.two_sided, filling.max_days))
        padded = _reach(calendar, filling)
        days = [series.days.get(day) for day in padded]
        sources = [day.fingerprint if day else "-" for day in days]
        frozen = [str(day.date) if day and day.lost else "" for day in days]
        folder, width = f"{self.folder}/{sheet.folder}", len(padded) - len(calendar) + 1
        for first, day in enumerate(calendar):
            yield Target(
                Key(sheet.tile, day),
                fingerprint(basis, "".join(sources[first : first + width])),
                {FILLED.name: f"{folder}snow_{day}.tif", AGE.name: f"{folder}age_{day}.tif"},
                basis,
                lacks=frozenset(filter(None, frozen[first : first + width])),
            )

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[FilledFacts]]:
        filling = self.filling or Filling()
        for run in _runs(due):
            tile = run[0].key.part
            series = self.plan.series[tile]
            heavy = len(due) * series.sheet.grid.size > _PIXELS_WORTH_PROCESSES
            for targets in self.runner.batches(run, _days_a_task(series.sheet.grid)):
                wanted = [target.key.day for target in targets]
                keys = [Key(tile, day) for day in _reach(wanted, filling) if day in series.days]
                days = list(map(self.plan.readable, keys))
                isolate = heavy or any(day.isolate for day in days)
                yield Batch(targets, partial(_fill, series.sheet, days, filling), wanted, isolate)

    def finish(self, outcome: Outcome) -> None:
        if self.config.gaps:
            made, total = len(outcome.made), outcome.total
            line = f"Filled maps: {made:,} made, {total:,} in all."
            self.summary.say("filled", line, filled=total, filled_made=made)


class TwoSided(Filled):
    """Seasons need two-sided filling, even where the user's filled maps are not, or are none."""

    kind = Kind("two-sided", TwoSidedFacts, disposable=True)
    noun = "filled map for seasons"
    folder = f"{FOLDER}/filled"
    patterns = ()

    @property
    def filling(self) -> Filling | None:
        filling = filling_for_seasons(self.config)
        return filling if self.request.seasons and filling != super().filling else None

    def finish(self, outcome: Outcome) -> None:
        pass


def _reach(days: Sequence[date], filling: Filling) -> list[date]:
    """The days that can bear on these consecutive ones."""
    return days_from(days[0] - timedelta(filling.max_days), days[-1] + timedelta(filling.ahead))


def _runs(targets: Sequence[Target]) -> Iterator[list[Target]]:
    """Each stretch of consecutive days of one tile."""
    starts = [(t.key.part, t.key.day - timedelta(number)) for number, t in enumerate(targets)]
    for _, numbers in groupby(range(len(targets)), starts.__getitem__):
        yield [targets[number] for number in numbers]


def _days_a_task(grid: Grid) -> int:
    # A day holds two compressed files, and their unfinished rows.
    held_a_day = grid.size // 3 + 512 * grid.width
    return min(366, _HELD_BYTES // held_a_day)


def _fill(
    sheet: Sheet, days: Sequence[Day], filling: Filling, wanted: Sequence[date], scratch: Scratch
) -> Iterator[Made[FilledFacts]]:
    """Fill consecutive days, a strip at a time, from the `days` within reach of them."""
    dates = [*wanted, *(day.date for day in days)]
    calendar = days_from(min(dates), max(dates))
    places = range(calendar.index(wanted[0]), calendar.index(wanted[-1]) + 1)
    tags = {"FILL": "both" if filling.two_sided else "past", "MAX_DAYS": filling.max_days}
    writers = [
        {band.name: CogWriter(sheet.grid, band, sheet.tags(day) | tags) for band in (FILLED, AGE)}
        for day in wanted
    ]
    areas: list[Any] = [0.0] * len(wanted)
    ages: list[Any] = [0] * len(wanted)
    for rows, cube in _strips_of_evidence(sheet, days, calendar):
        surface = sheet.surface(_window(sheet.grid, rows.core.start, rows.core.stop))
        for n, layers in enumerate(fill(cube, places, filling)):
            snow, age, water = (layer[rows.core_in_padded] for layer in layers)
            writers[n][FILLED.name].add(snow)
            writers[n][AGE.name].add(age)
            areas[n] += totals([snow == SNOW, snow == BARE, water], surface)
            ages[n] += age_counts(age, surface, filling.max_days)
    for by_role, area, age in zip(writers, areas, ages, strict=True):
        facts = FilledFacts(
            [FilledAreas(*km2) for km2 in sheet.by_zone(area)],
            [np.trim_zeros(counts, "b") for counts in sheet.by_zone(age)],
        )
        yield Made(facts, {role: scratch.stage(writer.save) for role, writer in by_role.items()})


def _window(grid: Grid, top: int, bottom: int) -> Window:
    return Window(top, 0, bottom - top, grid.width)


def _strips_of_evidence(
    sheet: Sheet, days: Sequence[Day], calendar: list[date]
) -> Iterator[tuple[Block, Array]]:
    """Each strip's rows, and a cube of them and their halo on every calendar day."""
    grid = sheet.grid
    height = next(grid.strips(_CUBE_BYTES // len(calendar))).height
    cube = np.zeros((len(calendar), min(height + 2 * HALO, grid.height), grid.width), np.int8)
    top = bottom = 0
    with Reader() as reader:
        for rows in blocks(grid.height, height, HALO, HALO):
            kept = bottom - rows.padded.start  # rows that the last strip has already read
            cube[:, :kept] = cube[:, rows.padded.start - top : bottom - top]
            window = _window(grid, bottom, rows.padded.stop)
            for day in days if window.height else ():
                codes = read_day(reader, sheet, day, window)
                new_rows = cube[(day.date - calendar[0]).days, kept : kept + window.height]
                new_rows[:] = evidence(codes, sheet.threshold(day.date, window))
            top, bottom = rows.padded.start, rows.padded.stop
            yield rows, cube[:, : bottom - top]
