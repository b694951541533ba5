"""Open a folder's outputs, unless they are out of date."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from snowmap.api.arguments import PathLike, is_config, result_of
from snowmap.archive import MAPS, MapFacts, find_scenes, plan_maps
from snowmap.archive.frozen import FROZEN
from snowmap.archive.full_snow import MEASUREMENT
from snowmap.calibration.record import CalibrationRecord
from snowmap.commands import carry_out
from snowmap.config import make_config
from snowmap.errors import OutputError, some
from snowmap.incremental import Kind, Output
from snowmap.rasters.grid import Grid
from snowmap.report.contents import Page
from snowmap.report.overview import OVERVIEW
from snowmap.request import Request
from snowmap.run_context import Run
from snowmap.steps.calibrate import CALIBRATION, thresholds_for_maps
from snowmap.steps.fill import choose_fillings, fill_for_seasons, fill_gaps
from snowmap.steps.full_snow_at_cameras import FullSnow
from snowmap.steps.maps import make_maps
from snowmap.steps.measure_full_snow import threshold_is_due
from snowmap.steps.seasons import SEASONS, find_seasons
from snowmap.tables.fieldwork import Fieldwork


@dataclass(frozen=True)
class Opened:
    outputs: list[Output[Any]]
    grids: dict[str, Grid]  # by tile
    a_map: MapFacts  # for the threshold, which all share
    simulated: bool


def open_outputs(source: PathLike, kind: Kind[Any], tile: str | None) -> Opened:
    if is_config(source):
        request = Request.with_config("open", Path(source), dry_run=True)
    else:
        request = Request("open", make_config({"output": source}), dry_run=True)
    return result_of(carry_out(request, partial(_open, kind, tile)), despite_failures=True)


def _open(kind: Kind[Any], tile: str | None, run: Run, _: Fieldwork) -> Opened:
    outputs, maps, root = list(run.outputs(kind).values()), run.outputs(MAPS), run.config.output
    if not (outputs and maps):
        raise OutputError(f"{root}: there are no {kind.noun}s here.\nMake them with snowmap run.")
    chosen = [output for output in outputs if tile in (None, output.key.part)]
    if not chosen:
        tiles = some(sorted({output.key.part for output in outputs} - {""})) or "none"
        raise OutputError(f'{root}: there is no tile "{tile}".\nThere are: {tiles}.')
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
    return Opened(chosen, grids, a_map, bool(overview and overview.simulated))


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
