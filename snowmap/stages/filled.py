"""Gap-filled maps, their ages and their chances of snow, for every calendar day."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, ClassVar

import numpy as np

from snowmap.archive import Day, MapFacts, Plan, Sheet, read_day
from snowmap.archive.records import packed
from snowmap.bands import AGE, FILLED, PROBABILITY, Band
from snowmap.build import Batch, Kind, Made, Outcome, Outputs, Runner, Scratch, Stage, Target
from snowmap.build.state import FOLDER
from snowmap.codes import BARE, SNOW, Array
from snowmap.mapping.areas import age_counts
from snowmap.mapping.blocks import blocks, even_parts
from snowmap.mapping.clues import HALO
from snowmap.mapping.fill import BLOCK_ROWS, Filling, fill_maps
from snowmap.mapping.views import evidence
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.read import Reader
from snowmap.request import Request
from snowmap.stages.filling import METHOD, Fillings, Period, daily_targets, periods
from snowmap.summary import Summary

_CUBE_BYTES, _HELD_BYTES = 170_000_000, 200_000_000  # a task's inputs, and its waiting outputs
# Filling is many short steps, between which threads would wait for each other.
_PIXELS_WORTH_PROCESSES = 30_000_000
_FILE_NAMES = {FILLED.name: "snow", AGE.name: "age", PROBABILITY.name: "probability"}


@dataclass(frozen=True)
class FilledFacts:
    """By zone, `packed`."""

    areas: bytes  # of snow, bare ground and water
    ages: bytes  # how many pixels have each age, from 0


class TwoSidedFacts(FilledFacts):
    """Of the filled maps that only seasons need."""


@dataclass
class Filled(Stage[Any]):
    kind = Kind("filled", FilledFacts, METHOD)
    noun = "filled map"
    activity = "Filling gaps"
    patterns = tuple(f"filled/**/{name}_????-??-??.tif" for name in _FILE_NAMES.values())
    folder: ClassVar[str] = "filled"

    request: Request
    fillings: Fillings
    plan: Plan
    maps: Outputs[MapFacts]  # which frozen days are read from
    runner: Runner
    summary: Summary

    @property
    def filling(self) -> Filling | None:
        return self.fillings.published

    def targets(self) -> Iterator[Target]:
        if not (filling := self.filling):
            return
        names = {band.name: _FILE_NAMES[band.name] for band in _bands(filling)}
        for tile, series in self.plan.series.items():
            folder = f"{self.folder}/{series.sheet.folder}"
            yield from daily_targets(self.plan, tile, filling, folder, names)

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[FilledFacts]]:
        filling = self.filling or Filling()
        for targets, period in periods(due, self.plan, filling, self.runner, _days_a_task):
            heavy = len(due) * period.sheet.grid.size > _PIXELS_WORTH_PROCESSES
            wanted = [target.key.day for target in targets]
            yield Batch(targets, partial(_fill, period, filling), wanted, heavy or period.isolate)

    def finish(self, outcome: Outcome) -> None:
        if self.filling:
            made, total, origin = len(outcome.made), outcome.total, self.filling.weights.origin
            line = f"Filled maps: {made:,} made, {total:,} in all, with {origin} weights."
            self.summary.say("filled", line, filled=total, filled_made=made, weights=origin)


class TwoSided(Filled):
    """Seasons need two-sided filling, even where the user's filled maps are not, or are none."""

    kind = Kind("two-sided", TwoSidedFacts, METHOD, disposable=True)
    noun = "filled map for seasons"
    folder = f"{FOLDER}/filled"
    patterns = ()

    @property
    def filling(self) -> Filling | None:
        published = self.fillings.published
        is_needed = self.request.seasons and not (published and published.two_sided)
        return self.fillings.for_seasons if is_needed else None

    def finish(self, outcome: Outcome) -> None:
        pass


def _bands(filling: Filling) -> list[Band]:
    return [FILLED, AGE, PROBABILITY] if filling.probability else [FILLED, AGE]


def _days_a_task(grid: Grid) -> int:
    # A day holds its compressed files, and their unfinished rows.
    held_a_day = grid.size // 3 + 512 * grid.width
    return min(366, _HELD_BYTES // held_a_day)


def _fill(
    period: Period, filling: Filling, wanted: Sequence[date], scratch: Scratch
) -> Iterator[Made[FilledFacts]]:
    """Fill consecutive days, a strip at a time."""
    sheet, (calendar, places) = period.sheet, period.calendar(wanted)
    tags = {"FILL": filling.name, "MAX_DAYS": filling.max_days, "WEIGHTS": filling.weights.origin}
    writers = [
        {band.name: CogWriter(sheet.grid, band, sheet.tags(day) | tags) for band in _bands(filling)}
        for day in wanted
    ]
    areas: list[Any] = [0.0] * len(wanted)
    ages: list[Any] = [0] * len(wanted)
    for rows, cube, in_cube in _strips_of_evidence(sheet, period.days, calendar):
        surface = sheet.surface(_window(sheet.grid, rows.start, rows.stop))
        filled = fill_maps(cube, calendar[0], places, in_cube, filling)
        for n, (snow, age, water, probability) in enumerate(filled):
            writers[n][FILLED.name].add(snow)
            writers[n][AGE.name].add(age)
            if probability is not None:
                writers[n][PROBABILITY.name].add(probability)
            areas[n] += surface.areas([snow == SNOW, snow == BARE, water.view(bool)])
            ages[n] += age_counts(age, surface, filling.max_days)
    for by_role, area, age in zip(writers, areas, ages, strict=True):
        facts = FilledFacts(packed(area.round(6)), packed(age))
        yield Made(facts, {role: scratch.stage(writer.save) for role, writer in by_role.items()})


def _window(grid: Grid, top: int, bottom: int) -> Window:
    return Window(top, 0, bottom - top, grid.width)


def _strips_of_evidence(
    sheet: Sheet, days: Sequence[Day], calendar: list[date]
) -> Iterator[tuple[slice, Array, slice]]:
    """Some rows, a cube with them and their halo on every calendar day, and their place in it."""
    grid = sheet.grid
    height = next(grid.strips(_CUBE_BYTES // len(calendar))).height
    cube = np.zeros((len(calendar), min(height + 2 * HALO, grid.height), grid.width), np.int8)
    top = bottom = 0
    with Reader() as reader:
        # Strips end where the outputs' tiles do, so that no day holds unfinished rows for long.
        for strip in blocks(grid.height, height, HALO, HALO):
            kept = bottom - strip.padded.start  # rows that the last strip has already read
            cube[:, :kept] = cube[:, strip.padded.start - top : bottom - top]
            window = _window(grid, bottom, strip.padded.stop)
            for day in days if window.height else ():
                codes = read_day(reader, sheet, day, window)
                new_rows = cube[(day.date - calendar[0]).days, kept : kept + window.height]
                new_rows[:] = evidence(codes, sheet.threshold(day.date, window))
            top, bottom = strip.padded.start, strip.padded.stop
            for rows in even_parts(strip.core, BLOCK_ROWS):
                yield rows, cube[:, : bottom - top], slice(rows.start - top, rows.stop - top)
