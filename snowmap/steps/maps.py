"""The daily maps.

`_targets` names each map, `_map_day` writes it to a temporary file, and `Store.commit` renames it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from snowmap.archive import MAPS, Day, Domain, Input, MapFacts, Plan, read_day
from snowmap.archive.days import day_fingerprint
from snowmap.archive.masks import MaskWriter
from snowmap.archive.records import packed, unpacked
from snowmap.common.arrays import FloatArray
from snowmap.common.bands import MAP
from snowmap.common.codes import FILL, is_water
from snowmap.errors import InputError, count, some
from snowmap.incremental import Batch, Key, Made, Outputs, Scratch, Target
from snowmap.mapping.areas import ClassAreas, class_areas
from snowmap.mapping.classify import classify_codes
from snowmap.mapping.surface import Surface
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader, days_a_task
from snowmap.run_context import Run

_IN_CACHE = 1_300_000  # pixels whose arrays fit the processor's cache: 512 rows of a MODIS tile


class _Job(NamedTuple):
    day: Day
    known_areas: FloatArray  # rows of areas to keep from a frozen day's record


def make_maps(run: Run, plan: Plan) -> Outputs[MapFacts]:
    _check_span(run, plan)
    # These are written last, so find out now if another program's files are in their way.
    run.store.claim(["snow_area.csv", "season_by_zone.csv", "report.html"])
    maps = run.outputs(MAPS)

    def batches(due: Sequence[Target]) -> Iterator[Batch[MapFacts]]:
        for tile, of_tile in groupby(due, lambda target: target.key.part):
            domain, days = plan.series[tile].domain, plan.series[tile].days.values()
            depth = max((scene.depth for day in days for scene in day.scenes), default=1)
            for targets in run.runner.batches(list(of_tile), days_a_task(domain.grid, depth)):
                jobs = [_job(plan, maps, target.key) for target in targets]
                isolate = any(job.day.isolate for job in jobs)
                yield Batch(targets, partial(_map_days, domain), jobs, isolate)

    run.update(MAPS, _targets(plan, maps), batches=batches)
    thresholds, made, total, frozen = plan.thresholds, len(maps.made), len(maps), plan.frozen
    of_them = f", {frozen:,} of them frozen" if frozen else ""
    run.say(
        "maps", f"Maps at threshold {thresholds}: {made:,} made, {total:,} in all{of_them}.",
        threshold=thresholds.regional, maps=total, maps_made=made, maps_frozen=frozen,
    )  # fmt: skip
    if outdated := sorted({key.day for key in run.compared[MAPS].outdated}):
        run.summary.note(
            f"Outside these dates, the rasters of {some(outdated)} have changed since they were "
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
        domain = series.domain
        for day in series.days.values():
            old = maps.get(key := Key(tile, day.date))
            # Area rows of other zones cannot stand in the table, whatever dates were asked for.
            same_pixels = old and old.record.settings_hash == domain.settings_hash
            rezoned = bool(old and same_pixels and old.facts.zones_hash != domain.zones_hash)
            files = {MAP.name: f"maps/{domain.folder}snow_{day.date}.tif"}
            yield Target(key, day.fingerprint, files, domain.settings_hash, ignores_dates=rezoned)


def _job(plan: Plan, maps: Outputs[MapFacts], key: Key) -> _Job:
    """Describe one day's work. A frozen day keeps its areas, as its map shows no cloud or night."""
    day, domain, old = plan.day(key), plan.domain(key), maps.get(key)
    known = np.zeros((0, len(ClassAreas._fields)))
    if day.is_frozen and old:
        if old.record.made_from == day.fingerprint:
            return _Job(day, unpacked(old.facts.areas, len(domain.zones)))
        if old.record.made_from == day_fingerprint(
            domain.settings_hash, old.facts.zones_hash, day.scenes
        ):
            known = np.array([old.facts.whole])  # only the zones are new
    return _Job(day, known)


def _map_days(domain: Domain, jobs: Sequence[_Job], scratch: Scratch) -> Iterator[Made[MapFacts]]:
    surface = lru_cache(maxsize=16)(domain.surface)
    with Reader() as reader:
        for job in jobs:
            yield _map_day(reader, domain, surface, job, scratch)


def _map_day(
    reader: Reader,
    domain: Domain,
    surface: Callable[[Window], Surface],
    job: _Job,
    scratch: Scratch,
) -> Made[MapFacts]:
    day, inputs = job.day, [Input.of(scene) for scene in job.day.scenes]
    names = ", ".join(sorted(source.name for source in inputs))
    writer = CogWriter(domain.grid, MAP, domain.tags(day.date) | {"SOURCES": names})
    water, fill, areas = MaskWriter(), MaskWriter(), np.array(0.0)
    for strip in domain.grid.strips():
        strip_codes = read_day(reader, domain, day, strip)
        for part in domain.grid.crop(strip).strips(_IN_CACHE):
            codes, window = strip_codes[part.slices], part._replace(row=strip.row + part.row)
            snow = classify_codes(codes, domain.threshold(day.date, window))
            wet, blank = is_water(codes), codes == FILL
            writer.add(snow)
            water.add(wet)
            fill.add(blank)
            areas = areas + class_areas(codes, snow, wet, blank, surface(window))
    by_zone = areas.round(6)
    by_zone[: len(job.known_areas)] = job.known_areas
    facts = MapFacts(
        domain.grid,
        domain.zones_hash,
        str(domain.thresholds),
        domain.thresholds.single,
        inputs,
        ClassAreas(*by_zone[0].tolist()),
        packed(by_zone),
        water=None if water.is_empty else water.keep(scratch),
        fill=None if fill.is_empty else fill.keep(scratch),
    )
    return Made(facts, {MAP.name: scratch.stage(writer.save)}, (facts.water, facts.fill))
