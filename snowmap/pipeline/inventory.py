"""The scenes that a region has now, and the earlier inputs that it has lost."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from snowmap.config import Config
from snowmap.errors import InputError, UnreadableError, count, some
from snowmap.files import stamp
from snowmap.pipeline import screening
from snowmap.pipeline.session import Session
from snowmap.products import UNNAMED
from snowmap.rasters.assemble import RasterFile, assemble, latest_productions, one_instrument
from snowmap.rasters.describe import FACTS_VERSION, describe
from snowmap.rasters.find import expand, find_rasters
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Grid
from snowmap.rasters.names import date_in
from snowmap.rasters.scenes import Scene
from snowmap.runtime.tasks import Task
from snowmap.runtime.workspace import OWN_FOLDERS


class Input(NamedTuple):
    """What an output's record keeps of a scene."""

    id: str
    path: str
    rank: int
    production: str
    grid: str
    instrument: str | None
    simulated: bool


def describe_files(paths: Sequence[str], product: str | None, pattern: str | None) -> list[Any]:
    results: list[Any] = []
    for path in paths:
        try:
            results.append(describe(path, product, pattern))
        except (UnreadableError, InputError) as error:
            results.append(error)
    return results


def download_folder(config: Config) -> Path | None:
    """Where `fetch` puts granules: its own folder, or that of the rasters' first path."""
    if not (config.fetch and config.rasters):
        return None
    first = config.rasters.paths[0]
    folders = (p for p in (first, *first.parents) if p.is_dir() or not (p.suffix or "*" in str(p)))
    return config.fetch.folder or next(folders)


def _listed(config: Config) -> list[str]:
    """The raster files that a config names, or that `fetch` has brought."""
    if not (rasters := config.rasters):
        return []
    entries = rasters.images
    if config.fetch and (folder := download_folder(config)):
        entries += [folder / f"{product}.A*.h*" for product in config.fetch.products]
    overlays = rasters.mask, config.region.zone_raster, config.calibration.class_raster
    own = [config.output / name for name in OWN_FOLDERS]
    return find_rasters(entries, [*own, *filter(None, overlays)])


def has_rasters(session: Session) -> bool:
    return bool(session.workspace.under("map/") or _listed(session.config))


def _none_found(entries: list[Path]) -> InputError:
    return InputError(
        f"{some(entries)}: no rasters found.\nGive GeoTIFF, HDF, NetCDF or Zarr files, or their "
        "folder. In a config, paths start at the config's folder."
    )


class Inventory:
    def __init__(self, session: Session) -> None:
        if not (session.config.rasters and session.config.rasters.images):
            raise session.missing("rasters in the paths of a [rasters] section", "this command")
        self.session, self.settings = session, session.config.rasters
        self.paths = _listed(session.config)
        if not (self.paths or session.configured):
            raise _none_found(self.settings.images)
        if self.paths and (
            absent := [entry for entry in self.settings.images if not expand(entry)]
        ):
            session.summary.note(f"Nothing was found at {some(absent)}.")
        self._carried = set() if session.configured else self._earlier_files() - set(self.paths)
        self.paths += sorted(self._carried)
        self.files = self._describe()
        self._screen()
        if not self.scenes and not session.workspace.under("map/") | session.workspace.under(
            "extract/"
        ):
            raise self.nothing_found()

    def nothing_found(self) -> InputError:
        where = some(self.settings.images)
        if self.unreadable:
            path, cause = next(iter(self.unreadable.items()))
            return InputError(f"{where}: no raster could be read.\n{path}: {cause}")
        if self.paths:
            return InputError(
                f"{where}: found only QA and other side layers, such as {self.paths[0]}.\n"
                "Add the NDSI_Snow_Cover layer."
            )
        return _none_found(self.settings.images)

    def _earlier_files(self) -> set[str]:
        """The files behind the folder's maps, with their QA and persistence layers."""
        workspace = self.session.workspace
        paths = [row[1] for own in workspace.under("map/").values() for row in own.data["inputs"]]
        paths += [
            key.removeprefix("file/")
            for key, own in workspace.under("file/").items()
            if all(layer[0] in ("QA", "PERSISTENCE") for layer in own.data["layers"])
        ]
        return set(filter(os.path.exists, map(self.session.absolute, paths)))

    def _describe(self) -> dict[str, RasterFile]:
        """Open only the files that are new or changed."""
        session, settings, workspace = self.session, self.settings, self.session.workspace
        self.unreadable: dict[str, str] = {}
        stamps, options = {}, (settings.product, settings.date_pattern)
        for path in self.paths:
            try:
                stamps[path] = stamp(path)
            except OSError as error:
                self._unreadable(path, f"cannot be read ({error.strerror}).")
        keys = {path: f"file/{session.relative(path)}" for path in stamps}
        marks = {path: f"{stamps[path]}{options}{FACTS_VERSION}" for path in stamps}
        new = [p for p in stamps if workspace.force or not workspace.current(keys[p], marks[p])]
        small = sum(stamps[path][0] for path in new) < 100_000 * len(new)
        crash = "corrupt: reading it crashed the HDF5 or NetCDF library. Download it again."
        tasks = [
            Task(describe_files, ([path], *options), 1, True, [UnreadableError(path, crash)])
            for path in filter(needs_process, new)
        ] + [
            Task(describe_files, (batch, *options), len(batch))
            for batch in session.runner.batches(
                [p for p in new if not needs_process(p)], 64 if small else 8
            )
        ]
        refusals = {}
        for task, results in session.runner.run("Checking rasters", tasks):
            for path, facts in zip(task.arguments[0], results, strict=True):
                if isinstance(facts, InputError):
                    refusals[path] = facts
                elif isinstance(facts, UnreadableError):
                    self._unreadable(path, facts.reason)
                else:
                    grid = "grid" in facts and session.grid_key(Grid(*facts["grid"]))
                    workspace.remember(keys[path], marks[path], facts | {"grid": grid})
            workspace.checkpoint()
        if refusals:
            raise refusals[min(refusals)]
        for key in workspace.under("file/").keys() - set(keys.values()):
            workspace.forget(key)
        facts = {path: workspace.data(keys[path]) for path in stamps if path not in self.unreadable}
        grids = {key: session.grid(key) for key in {f["grid"] for f in facts.values()} if key}
        return {
            path: RasterFile(path, stamps[path], grids[own["grid"]], own)
            for path, own in facts.items()
            if own["grid"]
        }

    def _screen(self) -> None:
        vouched = self.settings.cloud_masked
        failing = screening.hidden_cloud(self.session, self.files, self.scenes, vouched=vouched)
        for path, cause in failing.items():
            self._unreadable(path, cause)
            self._forget(path)
        screening.check_twins(self.session, self.files, self.scenes)

    def _unreadable(self, path: str, cause: str) -> None:
        self.unreadable[path], day = cause, None
        with suppress(InputError):
            day = date_in(Path(path).name)
        if day is None or day in self.session.span:
            self.session.fail(path, cause)

    def leave_out(self, path: str) -> None:
        """Carry on as if a file that turned out to be corrupt were not there."""
        if path not in self.files and path not in self.unreadable:
            raise InputError(f"{path}: this output is damaged.\nDelete it, and run again.")
        self.unreadable[path] = self.session.summary.failed[path]
        self._forget(path)

    def _forget(self, path: str) -> None:
        self.files.pop(path, None)
        for name in ("scenes", "by_date", "_ids"):
            self.__dict__.pop(name, None)

    @cached_property
    def scenes(self) -> list[Scene]:
        scenes = assemble(
            list(self.files.values()),
            cloud_masked=self.settings.cloud_masked,
            max_qa=self.settings.max_qa,
            corrupt=bool(self.unreadable),
        )
        one_instrument({scene.instrument: scene.path for scene in scenes})
        given = {(s.date, s.rank, s.tile) for s in scenes if s.path not in self._carried}
        return latest_productions(
            [
                s
                for s in scenes
                if s.path not in self._carried or (s.date, s.rank, s.tile) not in given
            ]
        )

    @cached_property
    def by_date(self) -> dict[date, list[Scene]]:
        days = defaultdict(list)
        for scene in self.scenes:
            days[scene.date].append(scene)
        return dict(days)

    @cached_property
    def _ids(self) -> set[str]:
        return {scene.id for scene in self.scenes}

    def as_input(self, scene: Scene) -> Input:
        path, grid = self.session.relative(scene.path), self.session.grid_key(scene.grid)
        return Input(
            scene.id, path, scene.rank, scene.production, grid, scene.instrument, scene.simulated
        )

    def lost(
        self, day: date, inputs: Iterable[Sequence[Any]], known: Collection[str]
    ) -> list[Input]:
        """The inputs of a day's output that were deleted, with nothing in their place.

        A file that is still there, but corrupt or no longer asked for, is withdrawn and not lost,
        unless it was already `known` to be lost.
        """
        earlier = [Input(*row) for row in inputs]
        ids = {old.id for old in earlier}
        newcomers = [scene for scene in self.by_date.get(day, ()) if scene.id not in ids]
        lost = []
        for old in (old for old in earlier if old.id not in self._ids):
            path = self.session.absolute(old.path)
            replaced = any(
                new.path == path or (self._same_slot(old, new) and not self._older(new, old))
                for new in newcomers
            )
            withdrawn = path not in self.files and old.id not in known and os.path.lexists(path)
            if not (replaced or withdrawn):
                lost.append(old)
        return lost

    def usable(self, scenes: Iterable[Scene], lost: Sequence[Input]) -> list[Scene]:
        """The scenes, less earlier productions of those that are lost."""
        return [
            s for s in scenes if not any(self._same_slot(o, s) and self._older(s, o) for o in lost)
        ]

    def _same_slot(self, old: Input, new: Scene) -> bool:
        satellite = old.rank == new.rank or UNNAMED in (old.rank, new.rank)
        return satellite and self.session.grid(old.grid).agrees(new.grid)

    @staticmethod
    def _older(new: Scene, old: Input) -> bool:
        return "" < new.production < old.production

    def describe(self) -> None:
        """Put what was found into the summary."""
        days = sorted(self.by_date)
        if not days:
            return
        unused = len(self.paths) - len(self.unreadable) - len({scene.path for scene in self.scenes})
        aside = f" {count(unused, 'other file')} held side layers or earlier productions." * bool(
            unused
        )
        self.session.summary.say(
            f"Found {count(len(self.scenes), 'scene')}, {days[0]} to {days[-1]}.{aside}",
            scenes=len(self.scenes),
        )
