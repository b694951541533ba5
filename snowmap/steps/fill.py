"""Gap-filled maps, their ages and their probabilities of snow, for every calendar day."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import Day, Domain, Plan, read_day
from snowmap.archive.full_snow import land_by_full_snow
from snowmap.archive.records import packed
from snowmap.calibration.filling_wording import weights_in_words
from snowmap.calibration.record import CalibrationRecord
from snowmap.common.arrays import Array
from snowmap.common.bands import AGE, FILLED, PROBABILITY, Band
from snowmap.common.codes import BARE, SNOW
from snowmap.config import Config
from snowmap.incremental import Batch, Kind, Made, Outputs, Scratch, Target
from snowmap.incremental.state import FOLDER
from snowmap.mapping.areas import age_counts
from snowmap.mapping.blocks import blocks, even_parts
from snowmap.mapping.fill import BLOCK_ROWS, Filling, fill_maps
from snowmap.mapping.observations import evidence
from snowmap.mapping.predictors import HALO
from snowmap.mapping.probability import Weights
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.read import Reader
from snowmap.run_context import Run
from snowmap.steps.fill_periods import METHOD, Period, daily_targets, periods

# The memory for a task's inputs, and for its outputs.
_CUBE_BYTES, _HELD_BYTES = 170_000_000, 200_000_000
# Filling is many short steps, between which threads would wait for each other.
_PIXELS_WORTH_PROCESSES = 30_000_000
_FILE_NAMES = {FILLED.name: "snow", AGE.name: "age", PROBABILITY.name: "probability"}


@dataclass(frozen=True)
class FilledFacts:
    """A filled map's totals by zone, each `packed`."""

    areas: bytes  # of snow, bare ground and water
    ages: bytes  # how many pixels have each age, from 0


FILLED_MAPS = Kind(
    "filled",
    FilledFacts,
    METHOD,
    noun="filled map",
    activity="Filling gaps",
    patterns=tuple(f"filled/**/{name}_????-??-??.tif" for name in _FILE_NAMES.values()),
)
TWO_SIDED = Kind("two-sided", FilledFacts, METHOD, disposable=True, activity="Filling gaps")


class Fillings(NamedTuple):
    published: Filling | None  # that of the filled maps, if they are asked for
    for_seasons: Filling  # which is always two-sided

    @property
    def at_cameras(self) -> Filling:
        return self.published or self.for_seasons


def choose_fillings(
    config: Config, calibration: CalibrationRecord | None, thresholds: Thresholds
) -> Fillings:
    """A calibration's weights hold only at the thresholds that they were learned with."""
    if calibration and calibration.thresholds != thresholds:
        calibration = None

    def filling(fill: str, *, probability: bool = False) -> Filling:
        weights = calibration.weights(fill) if calibration else Weights()
        ground = calibration.ground(fill) if calibration else None
        return Filling(fill == "both", config.filling.max_days, weights, probability, ground)

    gaps = config.gaps
    published = filling(gaps.fill, probability=gaps.probability) if gaps else None
    return Fillings(published, filling("both"))


def fill_gaps(run: Run, plan: Plan, filling: Filling | None) -> Outputs[FilledFacts]:
    filled = _update(run, plan, FILLED_MAPS, "filled", filling)
    if filling:
        made, total, origin = len(filled.made), len(filled), filling.weights.origin
        weights = weights_in_words(filling.ground, land_by_full_snow(run.builder))
        line = f"Filled maps: {made:,} made, {total:,} in all, with {weights}."
        run.say("filled", line, filled=total, filled_made=made, weights=origin)
    return filled


def fill_for_seasons(run: Run, plan: Plan, fillings: Fillings) -> Outputs[FilledFacts]:
    """The two-sided filled maps that seasons need: the user's own, or else a hidden set."""
    if fillings.published and fillings.published.two_sided:
        run.update(TWO_SIDED, [])
        return run.outputs(FILLED_MAPS)
    return _update(run, plan, TWO_SIDED, f"{FOLDER}/filled", fillings.for_seasons)


def _update(
    run: Run, plan: Plan, kind: Kind[FilledFacts], folder: str, filling: Filling | None
) -> Outputs[FilledFacts]:
    if not filling:
        return run.update(kind, [])
    names, targets = {band.name: _FILE_NAMES[band.name] for band in _bands(filling)}, list[Target]()
    for tile, series in plan.series.items():
        targets += daily_targets(plan, tile, filling, f"{folder}/{series.domain.folder}", names)

    def batches(due: Sequence[Target]) -> Iterator[Batch[FilledFacts]]:
        for some, period in periods(due, plan, filling, run.runner, _days_a_task):
            heavy = len(due) * period.domain.grid.size > _PIXELS_WORTH_PROCESSES
            wanted = [target.key.day for target in some]
            yield Batch(some, partial(_fill, period, filling), wanted, heavy or period.isolate)

    return run.update(kind, targets, batches=batches)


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
    domain, (calendar, places) = period.domain, period.calendar(wanted)
    tags = {"FILL": filling.name, "MAX_DAYS": filling.max_days, "WEIGHTS": filling.weights.origin}
    if filling.ground:
        tags["WEIGHTS_APPLY_TO"] = filling.ground
    writers = [
        {
            band.name: CogWriter(domain.grid, band, domain.tags(day) | tags)
            for band in _bands(filling)
        }
        for day in wanted
    ]
    areas: list[Any] = [0.0] * len(wanted)
    ages: list[Any] = [0] * len(wanted)
    for rows, cube, in_cube in _strips_of_evidence(domain, period.days, calendar):
        top = rows.start - in_cube.start
        full_snow = domain.full_snow(_window(domain.grid, top, top + cube.shape[1]))
        surface = domain.surface(_window(domain.grid, rows.start, rows.stop))
        filled = fill_maps(cube, full_snow, calendar[0], places, in_cube, filling)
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
    domain: Domain, days: Sequence[Day], calendar: list[date]
) -> Iterator[tuple[slice, Array, slice]]:
    """Yield each strip's rows, a cube of evidence with a margin, and their rows in the cube."""
    grid = domain.grid
    height = next(grid.strips(_CUBE_BYTES // len(calendar))).height
    cube = np.zeros((len(calendar), min(height + 2 * HALO, grid.height), grid.width), np.int8)
    top = bottom = 0
    with Reader() as reader:
        # Strips end where the outputs' tiles do, so that no day holds unfinished rows for long.
        for strip in blocks(grid.height, height, HALO, HALO):
            kept = bottom - strip.padded.start  # rows that the last strip has already read
            cube[:, :kept] = cube[:, strip.padded.start - top : bottom - top]
            window = _window(grid, bottom, strip.padded.stop)
            if window.height:
                for day in days:
                    codes = read_day(reader, domain, day, window)
                    new_rows = cube[(day.date - calendar[0]).days, kept : kept + window.height]
                    new_rows[:] = evidence(codes, domain.threshold(day.date, window))
            top, bottom = strip.padded.start, strip.padded.stop
            for rows in even_parts(strip.core, BLOCK_ROWS):
                yield rows, cube[:, : bottom - top], slice(rows.start - top, rows.stop - top)
