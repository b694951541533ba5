"""Which maps a region should have, and whether its frozen days can follow."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cache, partial

from snowmap.errors import InputError, OutputError, count, some
from snowmap.files import fingerprint
from snowmap.mapping.thresholds import Thresholds
from snowmap.pipeline.days import Day, Frozen
from snowmap.pipeline.inventory import Input
from snowmap.pipeline.session import Session, day_of
from snowmap.pipeline.sheets import (
    Sheet,
    check_mask,
    has_region,
    make_sheet,
    region_window,
    sheet_grid,
)
from snowmap.rasters.assemble import one_instrument
from snowmap.rasters.grid import Grid
from snowmap.rasters.scenes import Scene
from snowmap.years import days_from


@dataclass(frozen=True)
class Series:
    """A sheet, with every day that it has a scene or a frozen map for, in order."""

    sheet: Sheet
    days: dict[date, Day]
    calendar: list[date]  # every day from the first raster of any sheet to the last

    def key(self, kind: str, day: date) -> str:
        return f"{kind}/{self.sheet.name}/{day}"


def map_name(sheet: Sheet, day: date) -> str:
    return f"maps/{sheet.folder}snow_{day}.tif"


def plan(session: Session, thresholds: Thresholds) -> list[Series]:
    workspace = session.workspace
    lost = _lost_inputs(session)
    series = _series(session, thresholds, lost)
    recipes = {one.sheet.name: one.sheet.recipe for one in series}
    stuck = [key for key in lost if workspace.data(key)["recipe"] != recipes.get(key.split("/")[1])]
    if not stuck:
        if not series:
            raise _no_series(session)
        return series
    days = sorted(set(map(day_of, stuck)))
    if not workspace.force:
        old = workspace.data(stuck[0])["rule"]
        change = (
            f"the threshold {thresholds} (theirs is {old})"
            if old != str(thresholds)
            else "the new region, grid, mask or thresholds"
        )
        raise OutputError(
            f"{workspace.root}: {count(len(days), 'frozen day')} cannot follow {change}, "
            "because their "
            f"rasters were deleted: {some(days, 12)}.\nRestore the rasters, go back to the old "
            "settings, or pass --force to move those days' outputs to superseded/."
        )
    filled = [key.replace("map/", "filled/", 1) for key in stuck]
    workspace.drop([*stuck, *filled, *workspace.under("season/"), "areas"], keep=True)
    workspace.drop(workspace.under("stac"), keep=False)
    return plan(session, thresholds)


def _lost_inputs(session: Session) -> dict[str, list[Input]]:
    """For each frozen map's key, the inputs that are gone."""
    workspace, frozen = session.workspace, {}
    for key, record in workspace.under("map/").items():
        if lost := session.inventory.lost(day_of(key), record.data["inputs"], record.data["lost"]):
            if workspace.intact(key):
                frozen[key] = lost
            else:
                session.summary.note(
                    "Some maps were deleted or changed after their rasters were deleted. They "
                    "cannot "
                    "be made again, and their days have left the series."
                )
    return frozen


def _series(session: Session, thresholds: Thresholds, lost: dict[str, list[Input]]) -> list[Series]:
    inventory, workspace, regional = session.inventory, session.workspace, has_region(session)
    wanted = cache(partial(_in_region, session)) if regional else lambda _: True
    scenes: dict[str, dict[date, list[Scene]]] = defaultdict(lambda: defaultdict(list))
    grids: dict[str, dict[Grid, str]] = defaultdict(dict)
    for scene in (scene for scene in inventory.scenes if wanted(scene.grid)):
        name = "" if regional else scene.tile
        scenes[name][scene.date].append(scene)
        grids[name].setdefault(scene.grid, scene.path)
    for key, inputs in lost.items():
        name = key.split("/")[1]
        for old in inputs:
            if wanted(grid := session.grid(old.grid)) and not (regional and name):
                scenes[name].setdefault(day_of(key), [])
                grids[name].setdefault(grid, f"the deleted {session.absolute(old.path)}")
    sources: list[Scene | Input] = [
        *inventory.scenes,
        *(old for olds in lost.values() for old in olds),
    ]
    one_instrument({source.instrument: source.path for source in sources})
    lost_grids = [session.grid(key) for key in {old.grid for olds in lost.values() for old in olds}]
    check_mask(session, [*(scene.grid for scene in inventory.scenes), *lost_grids])
    simulated = session.config.simulated or any(source.simulated for source in sources)
    earlier = {key.split("/")[1]: r.data["grid"] for key, r in workspace.under("map/").items()}
    dates = [day for own in scenes.values() for day in own]
    result, calendar = [], days_from(min(dates), max(dates)) if dates else []
    for name in sorted(scenes):
        grid = sheet_grid(
            session, grids[name], session.grid(earlier[name]) if name in earlier else None
        )
        series = Series(make_sheet(session, name, grid, thresholds, simulated), {}, calendar)
        for day, own in sorted(scenes[name].items()):
            key = series.key("map", day)
            series.days[day] = _day(session, series.sheet, key, own, lost.get(key, []))
        result.append(series)
    return result


def _day(session: Session, sheet: Sheet, key: str, scenes: list[Scene], lost: list[Input]) -> Day:
    frozen = None
    if lost:
        scenes, record = session.inventory.usable(scenes, lost), session.workspace.records[key]
        path = session.workspace.path(next(iter(record.files)))
        frozen = Frozen(
            tuple(lost),
            tuple(session.grid(old.grid) for old in lost),
            path,
            record.data["water"],
            record.data["fill"],
        )
    ids = sorted([scene.id for scene in scenes] + [old.id for old in lost])
    return Day(day_of(key), fingerprint(sheet.recipe, sheet.trimmings, ids), tuple(scenes), frozen)


def _in_region(session: Session, grid: Grid) -> bool:
    return region_window(session, grid).overlap(grid.whole) is not None


def _no_series(session: Session) -> InputError:
    if not session.inventory.scenes:
        return session.inventory.nothing_found()
    scene = session.inventory.scenes[0]
    west, south, east, north = scene.grid.degrees
    return InputError(
        f"{session.config.region.boundary or session.source}: the region lies off the rasters, "
        "or holds "
        f"no pixel's centre. {scene.path} covers longitude {west:.1f} to {east:.1f} and latitude "
        f"{south:.1f} to {north:.1f}.\n"
        "Check the region's CRS, and that bbox is [west, south, east, north]."
    )
