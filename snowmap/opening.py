"""Open a folder's outputs, unless they are out of date."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from snowmap.archive import MAPS, MapFacts, find_scenes, plan_maps
from snowmap.archive.frozen import FROZEN
from snowmap.archive.full_snow import MEASUREMENT
from snowmap.calibration.record import CalibrationRecord
from snowmap.commands import carry_out
from snowmap.common.arrays import Array
from snowmap.common.bands import DAILY, MAP
from snowmap.common.files import sha256, stamp
from snowmap.config import check_threshold
from snowmap.errors import ConfigError, InputError, OutputError, some
from snowmap.incremental import File, Kind, Output
from snowmap.rasters.cog_reader import read_window
from snowmap.rasters.grid import Grid, Window
from snowmap.report.contents import Page
from snowmap.report.day_pictures import BASEMAP
from snowmap.report.overview import OVERVIEW
from snowmap.report.pictures import Basemap
from snowmap.request import Request
from snowmap.run_context import Run
from snowmap.steps.calibrate import CALIBRATION, thresholds_for_maps
from snowmap.steps.fill import FILLED_MAPS, choose_fillings, fill_for_seasons, fill_gaps
from snowmap.steps.full_snow_at_cameras import FullSnow
from snowmap.steps.maps import make_maps
from snowmap.steps.measure_full_snow import threshold_is_due
from snowmap.steps.seasons import SEASONS, find_seasons
from snowmap.tables.fieldwork import Fieldwork

_SECTIONS: dict[Kind[Any], str] = {FILLED_MAPS: "[gaps]", SEASONS: "[season]"}


@dataclass(frozen=True)
class Opened:
    outputs: list[Output[Any]]
    grids: dict[str, Grid]  # by tile
    a_map: MapFacts  # for the threshold, which all share
    simulated: bool
    basemap: Basemap | None
    folders: set[Path]  # those that hold any of the region's outputs

    @property
    def attributes(self) -> dict[str, Any]:
        number = self.a_map.threshold
        attributes = {"ndsi_threshold": check_threshold(number) if number else self.a_map.rule}
        return attributes | {"simulated": 1} if self.simulated else attributes


def open_daily(request: Request, layer: str, tile: str | None) -> Opened:
    if layer not in DAILY:
        names = ", ".join(f'"{name}"' for name in DAILY)
        raise ConfigError(f'There is no layer "{layer}".\nAsk for one of {names}.')
    opened = open_outputs(request, MAPS if layer == MAP.name else FILLED_MAPS, tile)
    if any(layer not in output.record.files for output in opened.outputs):
        raise OutputError(
            f"{request.source}: there are no rasters of {layer} here.\n"
            "Set probability = true under [gaps], and run snowmap map."
        )
    return opened


def open_outputs(request: Request, kind: Kind[Any], tile: str | None) -> Opened:
    return carry_out(request, partial(_open, kind, tile)).get(despite_failures=True)


def read_output(path: str, file: File, window: Window) -> Array:
    """Read a raster, unless a run has replaced it since it was opened."""

    def check() -> None:
        same = Path(path).exists() and (
            stamp(path) == file.stamp or sha256(Path(path)) == file.sha256
        )
        if not same:
            raise OutputError(f"{path}: it has changed since it was opened.\nOpen the maps again.")

    check()
    values = read_window(path, window)
    check()  # a run may have replaced it in between
    return values


def joined_grid(tiles: Iterable[Grid]) -> Grid:
    grids = list(dict.fromkeys(tiles))
    windows = list(filter(None, map(grids[0].place, grids)))
    if len(windows) < len(grids):
        raise InputError(
            'The tiles\' grids do not line up.\nTake one at a time, with tile="h18v02" in Python '
            "or --tile h18v02 in a command."
        )
    return grids[0].around(windows)


def _open(kind: Kind[Any], tile: str | None, run: Run, _: Fieldwork) -> Opened:
    outputs, maps, root = list(run.outputs(kind).values()), run.outputs(MAPS), run.config.output
    if not (outputs and maps):
        remedy = "Run snowmap run."
        if kind in _SECTIONS:
            remedy = f"Give the config a {_SECTIONS[kind]} section, and run snowmap run."
        if not (maps or run.request.has_config):
            remedy = "Give the config, or the whole output folder of a run, which holds maps/."
        raise OutputError(f"{root}: there are no {kind.noun}s here.\n{remedy}")
    chosen = [output for output in outputs if tile in (None, output.key.part)]
    if not chosen:
        tiles = some(sorted({output.key.part for output in outputs} - {""}))
        remedy = f"There are: {tiles}." if tiles else "These maps are not in tiles, so name none."
        raise OutputError(f'{root}: there is no tile "{tile}".\n{remedy}')
    files = [file for output in chosen for file in output.record.files.values()]
    if damaged := [file.name for file in files if not run.store.has_file(file)]:
        raise OutputError(f"{root}: {some(damaged)} changed or went missing.\nRun snowmap run.")
    overview, stored = run.outputs(OVERVIEW).single, run.outputs(CALIBRATION).single
    grids = {key.part: output.facts.grid for key, output in maps.items()}
    a_map, calibration = next(iter(maps.values())).facts, stored.record if stored else None
    if run.request.has_config:
        outdated = _has_other_inputs(run, kind, calibration if run.config.labels else None)
    else:
        page = Page("", calibration, overview, measurement=run.outputs(MEASUREMENT).single)
        filling_is_outdated = kind is not MAPS and page.filling_is_outdated
        outdated = bool(page.thresholds) and (page.maps_are_outdated or filling_is_outdated)
    if outdated:
        raise OutputError(
            f"{root}: these outputs were made with another threshold, other settings or other "
            "rasters.\nRun snowmap map to update them."
        )
    folders = {root / name.split("/")[0] for name in run.store.names()}
    simulated = bool(overview and overview.simulated)
    return Opened(chosen, grids, a_map, simulated, run.outputs(BASEMAP).single, folders)


def _has_other_inputs(run: Run, kind: Kind[Any], calibration: CalibrationRecord | None) -> bool:
    """Whether a run would change these outputs, or those that they are made from."""
    config = run.config
    if not config.calibration.threshold and (threshold_is_due(run) or not config.has_threshold):
        return True
    scenes = find_scenes(run)
    thresholds = thresholds_for_maps(run, calibration, FullSnow.stored(run.builder), scenes)
    fillings = choose_fillings(run.config, calibration, thresholds)
    plan = plan_maps(run, scenes, thresholds)
    maps = make_maps(run, plan)
    if kind is not MAPS:
        fill_gaps(run, plan, fillings.published)
    if kind is SEASONS:
        find_seasons(run, plan, maps, fill_for_seasons(run, plan, fillings))
    for compared, found in run.compared.items():
        existing = run.outputs(compared)
        for target in (target for target in found.due if target.key in existing):
            # An output that only awaits a newer method is still what it says it is.
            record = existing[target.key].record
            if record.version == compared.version or record.settings_hash != target.settings_hash:
                return True
    return any(found.obsolete for one, found in run.compared.items() if one is not FROZEN)
