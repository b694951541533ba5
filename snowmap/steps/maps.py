"""The daily maps."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from snowmap.archive import (
    MAPS,
    Day,
    Input,
    Inventory,
    MapFacts,
    Plan,
    Sheet,
    find_scenes,
    plan_maps,
    read_day,
)
from snowmap.archive.masks import MaskWriter
from snowmap.archive.records import packed
from snowmap.bands import MAP
from snowmap.build import Batch, Key, Made, Outputs, Scratch, Target
from snowmap.codes import FILL, is_water
from snowmap.errors import InputError, count, some
from snowmap.mapping.areas import ClassAreas, class_areas
from snowmap.mapping.classify import classify_codes
from snowmap.mapping.surface import Surface
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader, days_a_task
from snowmap.run_context import Run

_OF_THE_DAYS = (
    "maps", "filled", "seasons", "snow area", "snow frequency", "normals", "season by zone",
    "catalogue items", "catalogue",
)  # fmt: skip
_IN_CACHE = 1_300_000  # pixels whose arrays fit the processor's cache: 512 rows of a MODIS tile


class _Job(NamedTuple):
    day: Day
    inputs: list[Input]
    known_areas: ClassAreas[float] | None  # of the whole sheet, if the map cannot give them again


def make_maps(run: Run, plan: Plan, inventory: Inventory) -> Outputs[MapFacts]:
    _check_span(run, plan)
    # These are written last, so find out now if another program's files are in their way.
    run.store.claim(["snow_area.csv", "season_by_zone.csv", "report.html"])
    maps = run.outputs(MAPS)

    def batches(due: Sequence[Target]) -> Iterator[Batch[MapFacts]]:
        for tile, of_tile in groupby(due, lambda target: target.key.part):
            sheet, days = plan.series[tile].sheet, plan.series[tile].days.values()
            depth = max((scene.depth for day in days for scene in day.scenes), default=1)
            for targets in run.runner.batches(list(of_tile), days_a_task(sheet.grid, depth)):
                jobs = [_job(plan, inventory, maps, target.key) for target in targets]
                isolate = any(job.day.isolate for job in jobs)
                yield Batch(targets, partial(_map_days, sheet), jobs, isolate)

    run.update(MAPS, _targets(plan, maps), batches=batches)
    thresholds, made, total, frozen = plan.thresholds, len(maps.made), len(maps), plan.frozen
    of_them = f", {frozen:,} of them frozen" if frozen else ""
    run.say(
        "maps", f"Maps at threshold {thresholds}: {made:,} made, {total:,} in all{of_them}.",
        threshold=thresholds.regional, maps=total, maps_made=made, maps_frozen=frozen,
    )  # fmt: skip
    if behind := sorted({key.day for key in run.compared[MAPS].behind}):
        run.summary.note(
            f"Outside these dates, the rasters of {some(behind)} have changed since they were "
            "mapped. Their maps, areas and seasons are out of date until a run covers them."
        )
    return maps


def _check_span(run: Run, plan: Plan) -> None:
    days = {day for series in plan.series.values() for day in series.days}
    if not any(day in run.request.span for day in days) and not run.summary.failed:
        raise InputError(
            f"{run.request.source}: no raster lies between --start and --end.\n"
            f"There are {count(len(days), 'day')}, from {min(days)} to {max(days)}."
        )


def _targets(plan: Plan, maps: Outputs[MapFacts]) -> Iterator[Target]:
    for tile, series in plan.series.items():
        sheet = series.sheet
        for day in series.days.values():
            old = maps.get(key := Key(tile, day.date))
            # Area rows of other zones cannot stand in the table, whatever dates were asked for.
            same_pixels = old and old.record.basis == sheet.recipe
            rezoned = bool(old and same_pixels and old.facts.zoning != sheet.zoning)
            files = {MAP.name: f"maps/{sheet.folder}snow_{day.date}.tif"}
            lacks = frozenset(lost.id for lost in day.lost)
            yield Target(key, day.fingerprint, files, sheet.recipe, lacks, always=rezoned)


def _job(plan: Plan, inventory: Inventory, maps: Outputs[MapFacts], key: Key) -> _Job:
    day = plan.readable(key)
    inputs = sorted([*map(inventory.as_input, day.scenes), *day.lost], key=lambda i: i.id)
    # If only a frozen day's zones are new, its old areas still know the causes of unknown.
    same_pixels = day.lost and maps[key].record.basis == plan.sheet(key).recipe
    old = maps[key].facts if same_pixels else None
    same_inputs = old and [i.id for i in old.inputs] == [i.id for i in inputs]
    return _Job(day, inputs, old.whole if old and same_inputs else None)


def check_threshold_can_change(run: Run, thresholds: Thresholds) -> None:
    """Refuse one that frozen days cannot follow or, with force, move their outputs aside."""
    a_map = next(iter(run.outputs(MAPS).values()), None)
    if not (a_map and run.config.has_images) or thresholds.single == a_map.facts.threshold != None:  # noqa: E711
        return
    plan_maps(run, find_scenes(run), thresholds)  # which refuses, or gives the days up
    for kind in _OF_THE_DAYS:
        for key in filter(run.builder.holds_a_day_given_up, list(run.store.records(kind))):
            run.store.put(kind, key, None, keep_old="catalogue" not in kind)


def _map_days(sheet: Sheet, jobs: Sequence[_Job], scratch: Scratch) -> Iterator[Made[MapFacts]]:
    surface = lru_cache(maxsize=16)(sheet.surface)
    with Reader() as reader:
        for job in jobs:
            yield _map_day(reader, sheet, surface, job, scratch)


def _map_day(
    reader: Reader, sheet: Sheet, surface: Callable[[Window], Surface], job: _Job, scratch: Scratch
) -> Made[MapFacts]:
    day, names = job.day, ", ".join(sorted(source.name for source in job.inputs))
    writer = CogWriter(sheet.grid, MAP, sheet.tags(day.date) | {"SOURCES": names})
    water, fill, areas = MaskWriter(), MaskWriter(), np.array(0.0)
    shares = {source.id: MaskWriter() for source in day.sources} if day.has_shares else {}
    for strip in sheet.grid.strips():
        shape, smallest_type = (strip.height, strip.width), np.min_scalar_type(len(shares))
        origins = np.zeros(shape, smallest_type) if shares else None
        strip_codes = read_day(reader, sheet, day, strip, origins)
        for number, share in enumerate(shares.values()):
            share.add(np.asarray(origins == number))
        for part in sheet.grid.crop(strip).strips(_IN_CACHE):
            codes, window = strip_codes[part.slices], part._replace(row=strip.row + part.row)
            snow = classify_codes(codes, sheet.threshold(day.date, window))
            wet, blank = is_water(codes), codes == FILL
            writer.add(snow)
            water.add(wet)
            fill.add(blank)
            areas = areas + class_areas(codes, snow, wet, blank, surface(window))
    by_zone = areas.round(6)
    by_zone[0] = job.known_areas or by_zone[0]
    facts = MapFacts(
        sheet.grid,
        sheet.zoning,
        str(sheet.thresholds),
        sheet.thresholds.single,
        job.inputs,
        ClassAreas(*by_zone[0].tolist()),
        packed(by_zone),
        water=None if water.is_empty else water.keep(scratch),
        fill=None if fill.is_empty else fill.keep(scratch),
        shares={source: share.keep(scratch) for source, share in shares.items()},
    )
    arrays = facts.water, facts.fill, *facts.shares.values()
    return Made(facts, {MAP.name: scratch.stage(writer.save)}, arrays)
