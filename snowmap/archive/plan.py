"""Which days a region's sheets have, and whether its frozen days can follow its settings."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path

from snowmap.archive.coverage import check_blocks_cover
from snowmap.archive.days import Day, FrozenMap, any_overlap, overlap
from snowmap.archive.inventory import Inventory, beside
from snowmap.archive.records import MAPS, Input, MapFacts
from snowmap.archive.region import Region
from snowmap.archive.sheets import Sheet
from snowmap.bands import MAP
from snowmap.build import Builder, Key, Output
from snowmap.errors import InputError, OutputError, count, some
from snowmap.files import fingerprint
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.assemble import one_instrument
from snowmap.rasters.grid import Grid
from snowmap.rasters.scenes import Scene
from snowmap.run_context import Run
from snowmap.summary import Summary
from snowmap.years import days_from

Lost = dict[Key, list[Input]]  # the lost inputs of each frozen map


@dataclass(frozen=True)
class Series:
    """A sheet, with every day that it has a scene or a frozen map for, in order."""

    sheet: Sheet
    days: dict[date, Day]


def plan_maps(run: Run, inventory: Inventory, thresholds: Thresholds) -> "Plan":
    region = Region(run.config, run.request, run.builder)
    return Plan(thresholds, inventory, region, run.builder, run.summary)


class Plan:
    """`series` has each sheet's days, by tile. `calendar` is every day from first to last.

    Making a plan refuses settings that frozen days cannot follow or, with force, gives those up.
    """

    def __init__(
        self,
        thresholds: Thresholds,
        inventory: Inventory,
        region: Region,
        builder: Builder,
        summary: Summary,
    ) -> None:
        self.thresholds, self._inventory, self._region = thresholds, inventory, region
        self._store, self._maps = builder.store, builder.outputs(MAPS)
        lost = self._lost_inputs(summary)
        self._check_masks(lost)
        for key in [key for key in lost if self._holds_outdated_pixels(key, lost[key])]:
            del lost[key]
            builder.given_up.add(key.day)
            summary.note(
                f"The map of {key.day} cannot be parted between a raster that is lost and one "
                "that has changed. It moves to superseded/, and the day keeps only the latter."
            )
        self.series = self._series(lost)
        while stuck := [key for key in lost if not self._can_follow(key)]:
            if not self._store.force:
                raise self._stuck_error(stuck)
            builder.given_up.update(key.day for key in stuck)
            for key in stuck:
                del lost[key]
            self.series = self._series(lost)
        if not self.series:
            raise self._empty_error()
        self._check_blocks(summary)
        days = [day for series in self.series.values() for day in series.days]
        self.frozen = len(lost)
        self.calendar = days_from(min(days), max(days))
        self.simulated = any(series.sheet.simulated for series in self.series.values())

    def sheet(self, key: Key) -> Sheet:
        return self.series[key.part].sheet

    def readable(self, key: Key) -> Day:
        """A day as `read_day` needs it: with the map that it has now, if it is frozen."""
        day = self.series[key.part].days[key.day]
        if not day.lost:
            return day

        def mask(name: str | None) -> Path | None:
            return self._store.array(name) if name and self._store.has_array(name) else None

        output = self._maps[key]
        water, fill = mask(output.facts.water), mask(output.facts.fill)
        return replace(
            day, frozen_map=FrozenMap(output.path(MAP.name), water, fill, self._shares(output))
        )

    def _shares(self, output: Output[MapFacts]) -> dict[str, Path] | None:
        names = output.facts.shares
        if names and all(map(self._store.has_array, names.values())):
            return {source: self._store.array(name) for source, name in names.items()}
        return None if any_overlap(output.facts.inputs) else {}

    def _lost_inputs(self, summary: Summary) -> Lost:
        frozen = {}
        for key, output in self._maps.items():
            lost = self._inventory.lost(key.day, output.facts.inputs)
            if lost and self._store.has_file(output.record.files[MAP.name]):
                frozen[key] = lost
            elif lost:
                summary.note(
                    "Some maps were removed or changed after their rasters were deleted. Their "
                    "days have left the series, and will rejoin it if the maps are put back."
                )
        return frozen

    def _holds_outdated_pixels(self, key: Key, lost: list[Input]) -> bool:
        """Whether pixels from a raster that has since changed would pass for a lost one's."""
        output = self._maps[key]
        standing = {source.id for source in (*lost, *self._inventory.by_date.get(key.day, ()))}
        outdated = [source for source in output.facts.inputs if source.id not in standing]
        overlapping = any(overlap(a.grid, b.grid) for a in outdated for b in lost)
        return overlapping and self._shares(output) is None

    def _series(self, lost: Lost) -> dict[str, Series]:
        region, touches = self._region, cache(self._region.touches)
        one_sheet = region.config.region.is_bounded
        scenes: dict[str, dict[date, list[Scene]]] = defaultdict(lambda: defaultdict(list))
        grids: dict[str, dict[Grid, str]] = defaultdict(dict)  # with a file of each
        for scene in self._inventory.scenes:
            if touches(scene.grid):
                tile = "" if one_sheet else scene.tile
                scenes[tile][scene.date].append(scene)
                grids[tile].setdefault(scene.grid, scene.path)
        for key, inputs in lost.items():
            for old in inputs:
                if touches(old.grid) and not (one_sheet and key.part):
                    scenes[key.part].setdefault(key.day, [])
                    grids[key.part].setdefault(old.grid, f"the deleted {old.name}")
        sources: list[Scene | Input] = [old for inputs in lost.values() for old in inputs]
        sources += self._inventory.scenes
        one_instrument({source.instrument: source.name for source in sources} if lost else {})
        region.check_mask(source.grid for source in sources)
        simulated = region.config.simulated or any(source.simulated for source in sources)
        earlier = {key.part: output.facts for key, output in self._maps.items()}
        series = {}
        for tile in sorted(scenes):
            a_map = earlier.get(tile)
            grid = region.grid_for(grids[tile], a_map.grid if a_map else None)
            sheet = region.sheet(tile, grid, self.thresholds, simulated=simulated)
            if a_map:
                sheet = region.keeping_zoning(sheet, a_map.zoning)
            days = {
                day: _day(sheet, day, scenes[tile][day], lost.get(Key(tile, day), []))
                for day in sorted(scenes[tile])
            }
            series[tile] = Series(sheet, days)
        return series

    def _check_blocks(self, summary: Summary) -> None:
        for series in self.series.values():
            scenes = [scene for day in series.days.values() for scene in day.scenes if scene.parts]
            if self._region.config.region.is_bounded:
                check_blocks_cover(series.sheet, scenes)
            elif any(part.lacking for part in {p for scene in scenes for p in scene.parts}):
                summary.note(
                    "With no [region], the maps and their areas cover only the blocks that were "
                    "fetched, so they change as cameras are added. Give a [region]."
                )

    def _can_follow(self, key: Key) -> bool:
        if key.part not in self.series:
            return False
        sheet, basis = self.sheet(key), self._maps[key].record.basis
        return basis == sheet.recipe or basis == self._region.earlier_recipe(sheet)

    def _stuck_error(self, stuck: list[Key]) -> OutputError:
        days, theirs = sorted({key.day for key in stuck}), self._maps[stuck[0]].facts.rule
        change, undo = "the new region, grid, mask or thresholds", "go back to the old settings"
        if theirs != str(self.thresholds):
            change = f"the threshold {self.thresholds} (theirs is {theirs})"
            undo = "go back to their threshold (which may be set under [calibration])"
        how = " with snowmap fetch --force" if self._region.config.fetch else ""
        return OutputError(
            f"{self._store.root}: {count(len(days), 'frozen day')} cannot follow {change}, because "
            f"their rasters were deleted or cannot be read: {some(days, 12)}.\n"
            f"Restore the rasters{how}, {undo}, or pass --force to move those days' outputs to "
            "superseded/."
        )

    def _check_masks(self, lost: Lost) -> None:
        store = self._store
        harmed = {
            key.day for key in lost if not all(map(store.has_array, self._maps[key].record.arrays))
        }
        if harmed and not store.force:
            raise OutputError(
                f"{store.root}: the folder's state is damaged. It has lost where water and padding "
                f"lay on {count(len(harmed), 'frozen day')}: {some(sorted(harmed))}.\n"
                "Restore .snowmap from a backup, or restore those days' rasters. With --force, "
                "that water and padding will count as unknown land."
            )

    def _empty_error(self) -> InputError:
        if not self._inventory.scenes:
            return self._inventory.nothing_found()
        scene, region = self._inventory.scenes[0], self._region
        west, south, east, north = scene.grid.degrees
        return InputError(
            f"{region.config.region.boundary or region.request.source}: the region lies off the "
            f"rasters, or holds no pixel's centre. {scene.path} covers longitude {west:.1f} to "
            f"{east:.1f} and latitude {south:.1f} to {north:.1f}.\n"
            "Check the region's CRS, and that bbox is [west, south, east, north]."
        )


def _day(sheet: Sheet, day: date, scenes: list[Scene], lost: list[Input]) -> Day:
    scenes = beside(scenes, lost)
    ids = sorted([scene.id for scene in scenes] + [old.id for old in lost])
    return Day(day, fingerprint(sheet.recipe, sheet.zoning, ids), tuple(scenes), tuple(lost))
