"""Read NDSI at every camera from each scene, and write extracted.csv.

`Grid.locate` finds the pixel that contains each camera, and `Reader.codes_at` reads it.
"""

import csv
import io
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snowmap.archive import Input, Inventory
from snowmap.archive.inventory import without_older_productions
from snowmap.archive.records import READINGS, DayReadings, SceneReadings
from snowmap.common.arrays import Array, IntArray
from snowmap.common.files import as_text, fingerprint, fingerprint_bytes, write_csv
from snowmap.errors import OutputError, count, some
from snowmap.incremental import Batch, Key, Kind, Made, Scratch, Target
from snowmap.rasters.formats import needs_process
from snowmap.rasters.read import Reader, days_a_task
from snowmap.rasters.scenes import Scene
from snowmap.run_context import Run
from snowmap.steps.calibrate import calibration_is_due
from snowmap.steps.readings import Readings, Sites, check_coverage
from snowmap.tables.fieldwork import Fieldwork

COLUMNS = ["camera", "date", "ndsi"]


@dataclass(frozen=True)
class ExtractedFacts:
    rows: int
    cameras: int


@dataclass(frozen=True)
class Deployments:
    """The days on which the cameras in use change, and fingerprints of those cameras."""

    changes: list[date]
    fingerprints: list[str]

    def on(self, day: date) -> str:
        return self.fingerprints[bisect_right(self.changes, day) - 1]


EXTRACTED = Kind("extracted", ExtractedFacts, noun="table of NDSI at the cameras")
DEPLOYMENTS = Kind("deployments", Deployments, is_cache=True)


def extract(
    run: Run, fieldwork: Fieldwork, scenes: Inventory | None, *, every_day: bool = False
) -> Readings:
    """Write extracted.csv, from point tables if there are any, and otherwise from the scenes."""
    readings, digests = Readings(fieldwork, scenes, run.builder), []
    if scenes and not fieldwork.has_points:
        _read_scenes(run, readings, scenes, every_day=every_day)
        digests = readings.stored.digests()
    target = Target(Key(), fingerprint(fieldwork.fingerprint, digests), {"table": "extracted.csv"})
    if facts := run.update(EXTRACTED, [target], make=partial(_table, run, readings)).single:
        found = f"{count(facts.rows, 'value')} at {count(facts.cameras, 'camera')}"
        line = f"{found}: {run.config.output / 'extracted.csv'}"
        run.say("extracted", line, rows=facts.rows, cameras=facts.cameras)
    return readings


def extract_if_needed(
    run: Run, fieldwork: Fieldwork, scenes: Inventory | None, *, for_covariates: bool = False
) -> Readings:
    """Extract for a calibration that is due. If none is, a failure here does not stop the maps."""
    config = run.config
    if calibration_is_due(run) and fieldwork.ndsi_from != "labels":
        # Only `calibrate` leaves out the labels that lie outside --start and --end.
        return extract(run, fieldwork, scenes, every_day=run.request.command != "calibrate")
    has_sites = config.cameras or for_covariates or (config.labels and run.outputs(EXTRACTED))
    if has_sites and scenes and not fieldwork.has_points:
        problem = "NDSI was not read at the cameras, so keep the rasters until it is."
        with run.continuing_after_failure("extracted.csv", problem):
            return extract(run, fieldwork, scenes)
    return Readings(fieldwork, scenes, run.builder)


class _Sources(NamedTuple):
    """Where one day's readings come from."""

    scenes: list[Scene]
    kept: list[SceneReadings]  # of the pixels that can no longer be read
    deleted: tuple[str, ...]  # the ids of the scenes that have gone altogether
    changed_setting: str | None  # one that a deleted raster's readings cannot follow


class _SceneJob(NamedTuple):
    scene: Scene
    sites: str
    rows: IntArray
    cols: IntArray


class _DayJob(NamedTuple):
    scenes: list[_SceneJob]
    kept: list[SceneReadings]
    deleted: tuple[str, ...]


def _read_pixels(max_qa: str, jobs: Sequence[_DayJob], _: Scratch) -> Iterator[Made[DayReadings]]:
    with Reader() as reader:
        for job in jobs:
            fresh = [
                SceneReadings(Input.of(scene), sites, reader.codes_at(scene, rows, cols).tobytes())
                for scene, sites, rows, cols in job.scenes
            ]
            unique = {(one.input.id, one.sites): one for one in fresh + job.kept}.values()
            in_order = sorted(unique, key=lambda one: one.input.rank)
            yield Made(DayReadings(in_order, job.deleted, max_qa))


def _read_scenes(run: Run, readings: Readings, inventory: Inventory, *, every_day: bool) -> None:
    stored, fieldwork = readings.stored, readings.fieldwork
    deployments = run.builder.cached(
        DEPLOYMENTS, Key(), fieldwork.fingerprint, lambda: Made(_deployments(readings.sites))
    )
    targets, sources, max_qa = [], {}, str(inventory.settings.max_qa)
    for key in sorted({*stored, *(Key(period=day) for day in inventory.by_date)}):
        earlier = stored[key].facts if key in stored else DayReadings([])
        sources[key.day] = found = _sources_of(key.day, earlier, inventory)
        if found.scenes or found.deleted:
            ids = sorted(scene.id for scene in found.scenes) + [f"-{x}" for x in found.deleted]
            made_from = f"{deployments.on(key.day)} {' '.join(ids)} {max_qa}"
            is_urgent = every_day or bool(found.changed_setting)
            targets.append(Target(key, made_from, ignores_dates=is_urgent))
    stuck = {day: found.changed_setting for day, found in sources.items() if found.changed_setting}
    if stuck and not run.store.force:
        raise _cannot_be_read_again(run, stuck)

    def batches(due: Sequence[Target]) -> Iterator[Batch[DayReadings]]:
        planner = _JobPlanner(readings.sites, deployments)
        most = min((days_a_task(s.grid, s.depth) for s in inventory.scenes), default=1)
        for targets in run.runner.batches(due, most):
            jobs = [planner.day_job(target.key.day, sources[target.key.day]) for target in targets]
            isolate = any(needs_process(one.scene.path) for job in jobs for one in job.scenes)
            yield Batch(targets, partial(_read_pixels, max_qa), jobs, isolate)
        for note in planner.notes():
            run.summary.note(note)

    run.update(READINGS, targets, batches=batches)


def _sources_of(day: date, earlier: DayReadings, inventory: Inventory) -> _Sources:
    listed = inventory.by_date.get(day, [])
    changed = {scene.id: inventory.changed_setting(scene) for scene in listed}
    now = [scene for scene in listed if not changed[scene.id]]
    lost = inventory.lost(day, [one.input for one in earlier.scenes], now)
    # A lost raster's readings stay, unless they were read with other settings.
    if earlier.max_qa not in ("", str(inventory.settings.max_qa)):
        changed = {source.id: "max_qa" for source in lost}
    outdated = [one.input for one in earlier.scenes if one.codes and changed.get(one.input.id)]
    lost = [source for source in lost if source not in outdated]
    scenes, deleted = without_older_productions(now, lost), sorted({source.id for source in lost})
    # A copy may lack the block of a camera that was read while its raster was there.
    in_part = {scene.id for scene in scenes if scene.parts and not scene.corrections}
    kept = [one for one in earlier.scenes if one.input.id in deleted or one.input.id in in_part]
    return _Sources(scenes, kept, tuple(deleted), changed[outdated[0].id] if outdated else None)


def _cannot_be_read_again(run: Run, settings: dict[date, str]) -> OutputError:
    return OutputError(
        f"{run.store.root}: the NDSI at the cameras cannot follow the new "
        f"{some(set(settings.values()))} on {count(len(settings), 'day')}, because the rasters "
        f"were deleted or cannot be read: {some(sorted(settings), 12)}.\n"
        "Restore the rasters, go back to the old setting, or pass --force to do without them."
    )


def _deployments(sites: Sites) -> Deployments:
    start, end = (sites.cameras.sites[column].dt.date for column in ("start", "end"))
    changes = sorted({date.min, *start, *(day + timedelta(1) for day in end)})
    positions = zip(sites.camera, sites.lon, sites.lat, strict=True)
    hashes = np.array([fingerprint(*site) for site in positions], bytes)
    return Deployments(
        changes, [fingerprint_bytes(hashes[sites.active(day)].tobytes()) for day in changes]
    )


class _JobPlanner:
    """Finds the pixels to read in each scene, and the cameras that cannot be read."""

    def __init__(self, sites: Sites, deployments: Deployments) -> None:
        self._sites, self._deployments = sites, deployments
        self._on_grid: dict[object, tuple[str, Array, Array]] = {}
        self._unfetched, self._unread = set[str](), set[str]()

    def day_job(self, day: date, sources: _Sources) -> _DayJob:
        sites, (scenes, kept, deleted, _) = self._sites, sources
        for old in (old for old in kept if old.input.id in deleted):
            expected = np.intersect1d(sites.locate(old.input.grid)[0], sites.active(day))
            missing = sites.indices_in(old.sites, old.input.grid)[expected] < 0
            self._unread.update(sites.camera[expected[missing]])
        return _DayJob(list(map(self._scene_job, scenes)), kept, deleted)

    def _scene_job(self, scene: Scene) -> _SceneJob:
        key, sites = (scene.grid, scene.parts, self._deployments.on(scene.date)), self._sites
        if key not in self._on_grid:
            found, rows, cols = sites.locate(scene.grid)
            deployed = np.isin(found, sites.active(scene.date))
            for block in (block for part in scene.parts for block in part.lacking):
                self._unfetched.update(sites.camera[found[deployed & block.holds(rows, cols)]])
                deployed &= ~block.holds(rows, cols)
            self._on_grid[key] = (
                sites.store_list(scene.grid, found[deployed]),
                rows[deployed],
                cols[deployed],
            )
        return _SceneJob(scene, *self._on_grid[key])

    def notes(self) -> Iterator[str]:
        if names := some(sorted(self._unfetched)):
            yield (
                "These cameras have no NDSI on some days, because their part of the rasters was "
                f"not fetched or kept: {names}. Put back any rasters that you deleted. If you use "
                "[fetch], run snowmap fetch --force with a start that covers those days."
            )
        if self._unread:
            yield (
                "New, renamed or moved cameras have no NDSI on frozen days: "
                f"{some(sorted(self._unread))}. The earlier readings are kept, and return with the "
                "earlier names and positions."
            )


def _table(run: Run, readings: Readings, _: Target) -> Made[ExtractedFacts]:
    fieldwork, rows = readings.fieldwork, list[int]()
    if fieldwork.has_points:
        from snowmap.tables.export import csv_rows

        frame = fieldwork.point_readings[COLUMNS]
        table = run.scratch.stage(lambda path: write_csv(path, COLUMNS, csv_rows(frame)))
        return Made(ExtractedFacts(len(frame), frame["camera"].nunique()), {"table": table})
    if problem := check_coverage(fieldwork.cameras, readings.grids):
        run.summary.note(problem)
    table = run.scratch.stage(lambda path: rows.append(_write(readings, path)))
    return Made(ExtractedFacts(rows[0], len(fieldwork.cameras.names)), {"table": table})


def _write(readings: Readings, path: Path) -> int:
    """Write a day at a time, from ready-made pieces of text, and count the rows."""
    names = np.array([_cell(name) for name in readings.sites.camera], object)
    endings, rows = np.array([f",{code}\n" for code in range(256)], object), 0
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(COLUMNS) + "\n")
        for day in readings.days():
            file.write("".join(names[day.sites] + f",{day.date}" + endings[day.codes]))
            rows += len(day.sites)
    return rows


def _cell(name: str) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow([as_text(name)])
    return text.getvalue().removesuffix("\n")
