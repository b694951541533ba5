"""NDSI at every camera, from each scene. The readings outlive the rasters."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

import numpy as np

from snowmap.archive import Input, Inventory
from snowmap.archive.inventory import beside
from snowmap.build import Batch, Builder, Key, Kind, Made, Outputs, Scratch, Stage, Target
from snowmap.codes import Array
from snowmap.errors import some
from snowmap.files import fingerprint, fingerprint_bytes
from snowmap.ground.fieldwork import Fieldwork
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Grid
from snowmap.rasters.read import Reader, days_a_task
from snowmap.rasters.scenes import Scene
from snowmap.summary import Summary


class SceneReadings(NamedTuple):
    input: Input
    sites: str  # the name of a list of `Sites.names`
    codes: bytes  # one for each of those
    named_on: Grid | None = None  # if that is not the input's grid


@dataclass(frozen=True)
class DayReadings:
    scenes: list[SceneReadings]  # in the order that they are used


@dataclass(frozen=True)
class Deployments:
    """The days on which the cameras in use change, and fingerprints of those cameras."""

    changes: list[date]
    fingerprints: list[str]

    def on(self, day: date) -> str:
        return self.fingerprints[bisect_right(self.changes, day) - 1]


DEPLOYMENTS = Kind("deployments", Deployments, memo=True)
SITE_LISTS = Kind("site lists", list[str], memo=True)


class Sites:
    """The cameras' sites, on any grid."""

    def __init__(self, fieldwork: Fieldwork, builder: Builder) -> None:
        self.cameras, self._builder = fieldwork.cameras, builder
        self.camera, self.lon, self.lat = (
            self.cameras.sites[column].to_numpy() for column in ("camera", "lon", "lat")
        )
        self.locate = cache(lambda grid: grid.locate(self.lon, self.lat))
        self.names, self.places = cache(self._names), cache(self._places)

    def active(self, day: date) -> Array:
        return self.cameras.active(np.datetime64(day))

    def _names(self, grid: Grid) -> Array:
        """A site is known by its camera and its pixel, so that a small correction loses nothing."""
        sites = zip(self.camera, *grid.pixels(self.lon, self.lat), strict=True)
        return np.array([fingerprint(*site) for site in sites])

    def store_list(self, grid: Grid, sites: Array) -> str:
        names = self.names(grid)[sites].tolist()
        name = fingerprint(names)
        self._builder.remember(SITE_LISTS, Key(name), "", lambda: Made(names))
        return name

    def _places(self, site_list: str, grid: Grid, named_on: Grid | None) -> Array:
        """Each site's place in a stored list, or -1 if it is not there or is off the grid."""
        listed = self._builder.outputs(SITE_LISTS)[Key(site_list)].facts
        place_of = {name: place for place, name in enumerate(listed)}
        on_grid, places = self.locate(grid)[0], np.full(len(self.camera), -1)
        places[on_grid] = [place_of.get(name, -1) for name in self.names(named_on or grid)[on_grid]]
        return places

    def deployments(self) -> Deployments:
        start, end = (self.cameras.sites[column].dt.date for column in ("start", "end"))
        changes = sorted({date.min, *start, *(day + timedelta(1) for day in end)})
        sites = zip(self.camera, self.lon, self.lat, strict=True)
        hashes = np.array([fingerprint(*site) for site in sites], bytes)
        return Deployments(
            changes, [fingerprint_bytes(hashes[self.active(day)].tobytes()) for day in changes]
        )


class _SceneJob(NamedTuple):
    scene: Scene
    input: Input
    sites: str
    rows: Array
    cols: Array


class _DayJob(NamedTuple):
    scenes: list[_SceneJob]
    kept: list[SceneReadings]  # of the inputs that are lost


@dataclass
class Readings(Stage[DayReadings]):
    kind = Kind("readings", DayReadings, memo=True)
    noun = "day of readings"
    activity = "Extracting"

    inventory: Inventory
    fieldwork: Fieldwork
    sites: Callable[[], Sites]
    stored: Outputs[DayReadings]
    builder: Builder
    summary: Summary

    def __post_init__(self) -> None:
        self.deployments = self.builder.remember(
            DEPLOYMENTS, Key(), self.fieldwork.fingerprint, lambda: Made(self.sites().deployments())
        )
        self._on_grid: dict[object, tuple[str, Array, Array]] = {}
        self._unfetched: set[str] = set()  # cameras

    def _sources(self, key: Key) -> tuple[list[Scene], list[SceneReadings]]:
        earlier = self.stored[key].facts.scenes if key in self.stored else []
        lost = self.inventory.lost(key.day, [readings.input for readings in earlier])
        kept = [readings for readings in earlier if readings.input in lost]
        return beside(self.inventory.by_date.get(key.day, ()), lost), kept

    def targets(self) -> Iterator[Target]:
        if not (self.inventory.scenes or self.stored):
            raise self.inventory.nothing_found()
        for key in sorted({*self.stored, *(Key(period=day) for day in self.inventory.by_date)}):
            scenes, kept = self._sources(key)
            lost = frozenset(readings.input.id for readings in kept)
            if ids := sorted([*(scene.id for scene in scenes), *lost]):
                yield Target(key, f"{self.deployments.on(key.day)} {' '.join(ids)}", lacks=lost)

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[DayReadings]]:
        most = min((days_a_task(s.grid, s.depth) for s in self.inventory.scenes), default=1)
        unread = set[str]()
        for targets in self.builder.runner.batches(due, most):
            jobs = []
            for target in targets:
                scenes, kept = self._sources(target.key)
                jobs.append(_DayJob(list(map(self._scene_job, scenes)), kept))
                unread.update(*(self._unread(target.key.day, readings) for readings in kept))
            isolate = any(needs_process(one.scene.path) for job in jobs for one in job.scenes)
            yield Batch(targets, _read_days, jobs, isolate)
        if self._unfetched:
            self.summary.note(
                f"On some days, no block has been fetched at {some(sorted(self._unfetched))}. Run "
                "snowmap fetch, with a start that covers those days."
            )
        if unread:
            self.summary.note(
                "New, renamed or moved cameras have no NDSI on frozen days: "
                f"{some(sorted(unread))}. The earlier readings are kept, and return with the "
                "earlier names and positions."
            )

    def _scene_job(self, scene: Scene) -> _SceneJob:
        key, sites = (scene.grid, scene.parts, self.deployments.on(scene.date)), self.sites()
        if key not in self._on_grid:
            found, rows, cols = sites.locate(scene.grid)
            out = np.isin(found, sites.active(scene.date))
            for block in (block for part in scene.parts for block in part.lacking):
                self._unfetched.update(sites.camera[found[out & block.holds(rows, cols)]])
                out &= ~block.holds(rows, cols)
            self._on_grid[key] = sites.store_list(scene.grid, found[out]), rows[out], cols[out]
        return _SceneJob(scene, self.inventory.as_input(scene), *self._on_grid[key])

    def _unread(self, day: date, kept: SceneReadings) -> Array:
        sites, grid = self.sites(), kept.input.grid
        expected = np.intersect1d(sites.locate(grid)[0], sites.active(day))
        missing = sites.places(kept.sites, grid, kept.named_on)[expected] < 0
        return np.asarray(sites.camera[expected[missing]])


def _read_days(jobs: Sequence[_DayJob], _: Scratch) -> Iterator[Made[DayReadings]]:
    with Reader() as reader:
        for job in jobs:
            fresh = [
                SceneReadings(source, sites, reader.pixels(scene, rows, cols).tobytes())
                for scene, source, sites, rows, cols in job.scenes
            ]
            yield Made(DayReadings(sorted(fresh + job.kept, key=lambda one: one.input.rank)))
