"""Which domains a region has, and which scenes make each of their days."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, cached_property

from snowmap.archive.coverage import check_blocks, covers
from snowmap.archive.days import Day, day_fingerprint
from snowmap.archive.domain import Domain
from snowmap.archive.frozen import move_aside, protect_filled_days, with_frozen_days
from snowmap.archive.inventory import Inventory, by_date, find_scenes
from snowmap.archive.kept import Copy
from snowmap.archive.records import MAPS
from snowmap.archive.region import Region
from snowmap.common.years import days_from
from snowmap.errors import InputError, OutputError, count, some
from snowmap.incremental import Key
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.scenes import Scene
from snowmap.run_context import Run


@dataclass(frozen=True)
class Series:
    """A domain, with every day that it has a scene for, in order."""

    domain: Domain
    days: dict[date, Day]


@dataclass(frozen=True)
class Plan:
    thresholds: Thresholds
    series: dict[str, Series]  # by tile

    @cached_property
    def calendar(self) -> list[date]:
        """Every day from the first to the last."""
        days = [day for series in self.series.values() for day in series.days]
        return days_from(min(days), max(days))

    @property
    def simulated(self) -> bool:
        return any(series.domain.simulated for series in self.series.values())

    @property
    def frozen(self) -> int:
        return sum(day.is_frozen for series in self.series.values() for day in series.days.values())

    def domain(self, key: Key) -> Domain:
        return self.series[key.part].domain

    def with_scenes(self, change: Callable[[Scene], Scene]) -> "Plan":
        """The same plan, with each scene changed to read the same pixels from another file."""
        series = {}
        for tile, one in self.series.items():
            days = {
                d.date: replace(d, scenes=tuple(map(change, d.scenes))) for d in one.days.values()
            }
            series[tile] = Series(one.domain, days)
        return Plan(self.thresholds, series)

    def day(self, key: Key) -> Day:
        return self.series[key.part].days[key.day]


def plan_maps(run: Run, inventory: Inventory, thresholds: Thresholds) -> Plan:
    """Arrange the scenes by domain and day, with frozen maps standing in for lost rasters.

    Settings that a day with deleted rasters cannot follow are refused, unless they are forced.
    """
    return _plan(run, inventory, *with_frozen_days(run, inventory), thresholds)


def plan_ndsi(run: Run, inventory: Inventory) -> Plan:
    """The same without frozen days, for reading the NDSI itself. Its threshold is not used."""
    return _plan(run, inventory, inventory.scenes, inventory.copies, Thresholds(1))


def _plan(
    run: Run,
    inventory: Inventory,
    scenes: list[Scene],
    copies: dict[str, Copy],
    thresholds: Thresholds,
) -> Plan:
    plan = _arrange(run, scenes, thresholds)
    while stuck := _copies_unfit_for_settings(run, inventory, plan, scenes, copies):
        _refuse_or_move_aside(run, stuck, plan)
        scenes = [scene for scene in scenes if scene not in stuck]
        plan = _arrange(run, scenes, thresholds)
    protect_filled_days(run, scenes)
    if not plan.series:
        raise _nothing_to_map(run, inventory)
    for series in plan.series.values():
        check_blocks(run, series.domain, [s for day in series.days.values() for s in day.scenes])
    return plan


def check_threshold_can_change(run: Run, thresholds: Thresholds) -> None:
    """Refuse a new calibration whose threshold could not be applied to the frozen days."""
    a_map = next(iter(run.outputs(MAPS).values()), None)
    is_unchanged = a_map and thresholds.single and thresholds.single == a_map.facts.threshold
    if a_map and run.config.has_images and not is_unchanged:
        plan_maps(run, find_scenes(run), thresholds)


def _arrange(run: Run, scenes: Sequence[Scene], thresholds: Thresholds) -> Plan:
    """A bounded region is one domain. Otherwise each tile is."""
    region = Region(run.config, run.request, run.builder)
    by_tile, touches = defaultdict(list), cache(region.touches)
    for scene in scenes:
        if touches(scene.grid):
            by_tile["" if run.config.region.is_bounded else scene.tile].append(scene)
    region.check_mask(scene.grid for scene in scenes)
    simulated = run.config.simulated or any(scene.simulated for scene in scenes)
    earlier, series = {key.part: output for key, output in run.outputs(MAPS).items()}, {}
    for tile in sorted(by_tile):
        examples = {scene.grid: scene.path for scene in by_tile[tile]}
        a_map = earlier[tile].facts if tile in earlier else None
        grid = region.grid_for(examples, a_map.grid if a_map else None)
        domain = region.domain(tile, grid, thresholds, simulated=simulated)
        days = {
            day: Day(
                day, day_fingerprint(domain.settings_hash, domain.zones_hash, of_day), tuple(of_day)
            )
            for day, of_day in by_date(by_tile[tile]).items()
        }
        series[tile] = Series(domain, days)
    return Plan(thresholds, series)


def _copies_unfit_for_settings(
    run: Run, inventory: Inventory, plan: Plan, scenes: Sequence[Scene], copies: Mapping[str, Copy]
) -> dict[Scene, str]:
    """Find the copies that cannot serve the plan, each with the setting that it cannot follow."""
    is_bounded, covers_region = run.config.region.is_bounded, cache(covers)

    def obstacle(scene: Scene, copy: Copy) -> str | None:
        series = plan.series.get("" if is_bounded else scene.tile)
        if not (series and series.domain.touches(scene.grid)):
            return "region" if scene.is_frozen else None
        if scene.is_frozen:
            is_same = copy.map_settings_hash == series.domain.settings_hash
            return None if is_same else "region, grid, mask, max_qa or thresholds"
        parts = scene.parts if is_bounded else filter(None, [copy.part])
        has_the_ground = all(covers_region(series.domain, part) for part in parts)
        return inventory.changed_setting(scene) if has_the_ground else "region"

    found = {scene: obstacle(scene, copies[scene.path]) for scene in scenes if scene.path in copies}
    return {scene: setting for scene, setting in found.items() if setting}


def _refuse_or_move_aside(run: Run, stuck: Mapping[Scene, str], plan: Plan) -> None:
    """Refuse to change the maps of these scenes' days or, with force, move them aside."""
    days, files = {scene.date for scene in stuck}, {scene.file_id for scene in stuck}
    grids = {tile: series.domain.grid for tile, series in plan.series.items()}
    # Any other map of those days was made after an earlier --force had left the scene out.
    maps = [
        output
        for key, output in run.outputs(MAPS).items()
        if key.day in days
        and (
            any(source.file in files for source in output.facts.inputs)
            or not (key.part in grids and output.facts.grid.agrees(grids[key.part]))
        )
    ]
    mapped, setting = {output.key.day for output in maps}, next(iter(stuck.values()))
    if mapped and not run.store.force:
        change, undo = f"the new {setting}", "go back to the old settings"
        theirs = maps[0].facts.rule
        if theirs != str(plan.thresholds) and any(scene.is_frozen for scene in stuck):
            change = f"the threshold {plan.thresholds} (theirs is {theirs})"
            undo = "go back to their threshold (which may be set under [calibration])"
        how = " with snowmap fetch --force" if run.config.fetch else ""
        raise OutputError(
            f"{run.store.root}: {count(len(mapped), 'day')} cannot follow {change}, because the "
            "rasters were deleted or cannot be read, and the NDSI that this needs was not kept: "
            f"{some(sorted(mapped), 12)}.\n"
            f"Restore the rasters{how}, {undo}, or pass --force to move those days' outputs to "
            "superseded/."
        )
    if mapped:
        move_aside(run, mapped)
    if unused := {scene.date for scene in stuck if not scene.is_frozen}:
        run.summary.note(
            f"Some kept NDSI cannot follow the {setting}, so the maps leave it out on "
            f"{some(sorted(unused))}. Restore those rasters to use it again."
        )


def _nothing_to_map(run: Run, inventory: Inventory) -> InputError:
    if not inventory.scenes:
        return inventory.nothing_found()
    scene = inventory.scenes[0]
    west, south, east, north = scene.grid.degrees
    return InputError(
        f"{run.config.region.boundary or run.request.source}: the region lies off the rasters, or "
        f"holds no pixel's centre. {scene.name} covers longitude {west:.1f} to {east:.1f} and "
        f"latitude {south:.1f} to {north:.1f}.\n"
        "Check the region's CRS, and that bbox is [west, south, east, north]."
    )
