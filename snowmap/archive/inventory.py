"""List a region's scenes. Where a raster was deleted, any kept copy takes its place."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from snowmap.archive import screening
from snowmap.archive.kept import KEPT, KEPT_FOLDER, Copy, with_corrections
from snowmap.archive.listing import FILES, describe_files, identity, key_of, list_rasters, path_of
from snowmap.archive.records import MAPS, READINGS, Input
from snowmap.archive.unreachable import check_reachable, remember_mounts
from snowmap.common.bands import MAP, NDSI
from snowmap.common.files import expand
from snowmap.common.products import UNNAMED, possible_days
from snowmap.common.summary import Summary
from snowmap.config import Config
from snowmap.errors import ConfigError, InputError, count, some
from snowmap.incremental import Builder, Key, Kind, Made, Output
from snowmap.rasters.assemble import (
    RasterFile,
    assemble,
    in_order,
    latest_productions,
    one_instrument,
)
from snowmap.rasters.grid import Grid
from snowmap.rasters.names import date_in
from snowmap.rasters.scenes import Scene
from snowmap.request import Request
from snowmap.run_context import Run

# The paths and the product that the config named at the last run.
LISTED_BY = Kind("listed by", list[str], is_cache=True)


def find_scenes(run: Run) -> "Inventory":
    """Check the region's rasters, and list their scenes."""
    inventory = Inventory(run.config, run.request, run.builder, run.summary)
    if not (inventory.scenes or len(run.outputs(MAPS)) or len(run.outputs(READINGS))):
        raise inventory.nothing_found()
    return inventory


class Inventory:
    def __init__(
        self, config: Config, request: Request, builder: Builder, summary: Summary
    ) -> None:
        if not config.rasters:
            raise request.missing("a [rasters] section", "this command")
        if not config.has_images:
            raise ConfigError(
                f"{request.source}: this command needs rasters, and paths under [rasters] has only "
                "point tables.\nAdd rasters, or use calibrate and covariates, which need none."
            )
        self.settings, self._builder, self._root = config.rasters, builder, config.output
        self._can_fetch = bool(config.fetch) and request.command != "run"
        if request.command != "open":  # opening maps needs no rasters
            check_reachable(config, request, builder)
        self._paths, self._unusable = list_rasters(config), dict[str, str]()
        absent = [entry for entry in self.settings.images if not expand(entry)]
        if self._paths and absent:
            summary.note(f"Nothing was found at {some(absent)}.")
        if not (self._paths or request.has_config):
            raise self.nothing_found()
        self._carried = set() if request.has_config else self._earlier_files()
        self._paths += sorted(self._carried)
        remember_mounts(self._paths, builder)
        listed = {key_of(path, self._root): path for path in self._paths}
        self._files = self._describe(listed)
        self._withdrawn = self._withdrawn_files(listed)
        self._reject(screening.misdated(self._files.values()))
        self.scenes: list[Scene] = []
        self.copies: dict[str, Copy] = {}  # those that stand in for lost rasters, by path
        self._taken_out: set[tuple[str, date]] = set()  # file ids and days that the user removed
        self._assemble()
        if self.settings.check_values:
            self._screen_for_cloud()
        self.as_stored = self.scenes  # before any padding of zeros is taken out
        if self.settings.check_values:
            self.scenes = screening.with_zero_padding(builder, self._files, self.scenes)
        screening.check_duplicates(builder, [s for s in self.scenes if s.path not in self.copies])
        self.by_date = by_date(self.scenes)
        self._tell(summary, request)
        if request.has_config:
            self._note_new_paths(summary)

    def _screen_for_cloud(self) -> None:
        builder, vouched = self._builder, self.settings.cloud_masked
        if failing := screening.hidden_cloud(builder, self._files, self.scenes, vouched=vouched):
            self._reject(failing)
            self._assemble()

    def _earlier_files(self) -> set[str]:
        """The existing files that earlier commands without a config mapped into this folder."""
        maps = self._builder.outputs(MAPS).values()
        mapped = {source.file for output in maps for source in output.facts.inputs}
        paths = [
            path_of(key, self._root)
            for key, file in self._builder.outputs(FILES).items()
            if identity(key.part, file.facts.content_id) in mapped
            or not file.facts.description.snow_layers
        ]
        return set(filter(os.path.exists, paths)) - set(self._paths)

    def _describe(self, listed: dict[Key, str]) -> dict[str, RasterFile]:
        describe_files(self._builder, listed, self.settings)
        self._unusable |= self._builder.failed
        files, grids = {}, dict[Grid, Grid]()  # equal grids become one object, which is quicker
        for key, path in listed.items():
            if path not in self._unusable:
                facts = self._builder.outputs(FILES)[key].facts
                if grid := facts.description.grid:
                    grid = grids.setdefault(grid, grid)
                    files[path] = RasterFile(path, facts.content_id, grid, facts.description)
        return files

    def _withdrawn_files(self, keys: Collection[Key]) -> set[str]:
        """The ids of files that exist but are no longer asked for, or have a new name or date."""
        known = {key: file.facts for key, file in self._builder.outputs(FILES).items()}
        unlisted = {key: identity(key.part, known[key].content_id) for key in known.keys() - keys}
        withdrawn = set(unlisted.values()).union(*(facts.replaces for facts in known.values()))
        if not withdrawn:
            return withdrawn
        listed = {identity(key.part, known[key].content_id) for key in known.keys() & keys}
        for key in unlisted:
            if unlisted[key] in listed:  # the same file is listed at another path
                self._builder.remove(FILES, key)
        return withdrawn - listed

    @cached_property
    def _dropped(self) -> set[tuple[str, date]]:
        """The days that have been removed from stacks, each with the id of its stack."""
        return {
            (name, day)
            for key, file in self._builder.outputs(FILES).items()
            for day in file.facts.dropped
            for name in (identity(key.part, file.facts.content_id), *file.facts.replaces)
        }

    def _assemble(self) -> None:
        scenes = assemble(
            list(self._files.values()),
            cloud_masked=self.settings.cloud_masked,
            check_values=self.settings.check_values,
            max_qa=self.settings.max_qa,
            corrupt=bool(self._unusable),
        )
        if self._carried:  # a raster that is given now replaces an earlier one of the same day
            given = {(s.date, s.rank, s.tile) for s in scenes if s.path not in self._carried}
            scenes = [
                scene
                for scene in scenes
                if scene.path not in self._carried
                or (scene.date, scene.rank, scene.tile) not in given
            ]
        self.scenes = self._with_copies(latest_productions(scenes))
        one_instrument({scene.instrument: scene.path for scene in self.scenes})

    def _with_copies(self, scenes: list[Scene]) -> list[Scene]:
        """Add the kept NDSI of the rasters that were deleted, or that cannot be read."""
        kept, days, self.copies = self._builder.outputs(KEPT), by_date(scenes), {}
        keys_by_day, unsound = defaultdict(list), []
        for key in kept:
            keys_by_day[key.day].append(key)
        for day in {key.day for key in kept.keys() - {Key(s.id, s.date) for s in scenes}}:
            now = days.get(day, [])
            lost = self.lost(day, [kept[key].facts.source for key in keys_by_day[day]], now)
            copies = [kept[Key(source.id, day)] for source in lost]
            found = {copy.path(NDSI.name): copy.facts for copy in copies if self._is_sound(copy)}
            unsound += [copy for copy in copies if copy.path(NDSI.name) not in found]
            now = without_older_productions(now, lost) + [
                copy.scene(day, path) for path, copy in found.items()
            ]
            days[day] = with_corrections(now, found)
            self.copies |= found
        self._deal_with_lost_copies(unsound)
        return in_order(chain(*days.values())) if self.copies else scenes

    def _is_sound(self, copy: Output[Copy]) -> bool:
        builder, file = self._builder, copy.record.files[NDSI.name]
        return builder.store.has_file(file) and copy.path(NDSI.name) not in builder.failed

    def _deal_with_lost_copies(self, copies: Sequence[Output[Copy]]) -> None:
        """Deleting a raster, its copy and its map takes it out. Any other loss freezes the day."""
        days = {copy.key.day for copy in copies}
        maps = (one for key, one in self._builder.outputs(MAPS).items() if key.day in days)
        unmapped = {one.key.day for one in maps if not os.path.lexists(one.path(MAP.name))}
        for copy in copies:
            if copy.key.day in unmapped and not os.path.lexists(copy.path(NDSI.name)):
                self._taken_out.add((copy.facts.source.file, copy.key.day))
        taken_out, note = {day for _, day in self._taken_out}, self._builder.summary.note
        if taken_out:
            note(f"The rasters that you removed are no longer used for {some(sorted(taken_out))}.")
        if frozen := days - taken_out:
            note(
                f"The NDSI that was kept in {KEPT_FOLDER} is missing or damaged for "
                f"{some(sorted(frozen))}, and the rasters have gone too. Any maps of those days "
                "stay, but they cannot follow a new threshold until you restore the rasters."
            )

    def changed_setting(self, scene: Scene) -> str | None:
        """The name of any setting that has changed since this scene's copy was made."""
        copy = self.copies.get(scene.path)
        return copy.changed_setting(self.settings, scene.date) if copy else None

    def _reject(self, causes: dict[str, str]) -> None:
        """Leave out files whose values are misleading, and discard what was made from them."""
        self._unusable |= causes
        self._withdrawn |= {identity(path, self._files.pop(path).content_id) for path in causes}

    def _tell(self, summary: Summary, request: Request) -> None:
        for path, cause in self._unusable.items():
            day = None
            with suppress(InputError):
                day = date_in(Path(path).name)
            if day is None or day in request.span:
                summary.fail(path, cause)
        if self.scenes:
            scenes = self.scenes
            line = f"Found {count(len(scenes), 'scene')}, {scenes[0].date} to {scenes[-1].date}."
            unused = set(self._paths) - self._unusable.keys() - {scene.path for scene in scenes}
            if self.copies:
                line += f" The kept NDSI stands in for {len(self.copies):,} of them."
            if unused:
                others = count(len(unused), "other file")
                line += f" {others} held side layers or earlier productions."
            summary.say("scenes", line, scenes=len(scenes), scenes_kept=len(self.copies))

    def _note_new_paths(self, summary: Summary) -> None:
        """A path that has left the list may only have been renamed, so its copies stay in use."""
        now = [key_of(str(path), self._root).part for path in self.settings.images]
        now.append(str(self.settings.product))
        if self.copies and set(self._builder.outputs(LISTED_BY).single or ()) - set(now):
            summary.note(
                "The paths or the product under [rasters] have changed, but the kept NDSI of "
                f"{count(len(self.copies), 'deleted raster')} is used as before. To stop using a "
                f"satellite or a day, delete its files in {KEPT_FOLDER}, and those days' maps."
            )
        self._builder.cached(LISTED_BY, Key(), str(now), lambda: Made(now))

    def nothing_found(self) -> InputError:
        where = some(self.settings.images)
        for path, cause in self._unusable.items():
            return InputError(f"{where}: no raster could be read.\n{path}: {cause}")
        if self._paths:
            return InputError(
                f"{where}: found only QA and other side layers, such as {self._paths[0]}.\n"
                "Add the NDSI_Snow_Cover layer."
            )
        if self._can_fetch:
            return InputError(
                f"{where}: no rasters found.\nUse run or fetch, which download those of [fetch]. "
                "fetch --force brings back any that were deleted."
            )
        return InputError(
            f"{where}: no rasters found.\nGive GeoTIFF, HDF, NetCDF or Zarr files, or their "
            "folder. In a config, paths start at the config's folder."
        )

    def lost(self, day: date, earlier: Sequence[Input], now: Sequence[Scene]) -> list[Input]:
        """Which of a day's earlier inputs were deleted or became unreadable, with no replacement.

        An input that is no longer asked for, or that turned out to be misleading, does not count.
        """
        before = {old.id for old in earlier}
        gone = before - {scene.id for scene in now}
        _, tomorrow = possible_days(None)
        if not gone or day > tomorrow:
            return []
        newcomers = [scene for scene in now if scene.id not in before]
        return [
            old
            for old in earlier
            if old.id in gone
            and (old.file not in self._withdrawn or (old.file, day) in self._dropped)
            and (old.file, day) not in self._taken_out
            and not _is_succeeded(old, newcomers)
        ]


def by_date(scenes: Iterable[Scene]) -> dict[date, list[Scene]]:
    days: dict[date, list[Scene]] = {}
    for scene in scenes:
        days.setdefault(scene.date, []).append(scene)
    return days


def without_older_productions(scenes: Iterable[Scene], lost: Sequence[Input]) -> list[Scene]:
    """The scenes, less any that are older productions of a lost input."""
    return [scene for scene in scenes if not any(_precedes(scene, old) for old in lost)]


def _same_satellite(new: Scene, old: Input) -> bool:
    return old.rank == new.rank or UNNAMED in (old.rank, new.rank)


def _precedes(new: Scene, old: Input) -> bool:
    earlier_production = "" < new.production < old.production
    return earlier_production and _same_satellite(new, old) and old.grid.agrees(new.grid)


def _is_succeeded(old: Input, newcomers: Sequence[Scene]) -> bool:
    """Whether an input was exported again, or new rasters of its satellite cover all its ground."""
    covered = np.zeros(old.grid.shape, bool)
    for new in newcomers:
        if _same_satellite(new, old) and not _precedes(new, old):
            place = old.grid.place(new.grid)
            shared = place and place.overlap(old.grid.whole)
            if new.name == old.name and (shared or not place):
                return True
            if shared:
                covered[shared.slices] = True
    return bool(newcomers) and bool(covered.all())
