"""The report's step: gather what it says, draw what has changed, and write report.html."""

from datetime import date
from pathlib import Path
from typing import Any

from snowmap.archive import MAPS
from snowmap.archive.full_snow import FULL_SNOW, MEASUREMENT, land_by_full_snow
from snowmap.calibration.pixel_wording import unlike_the_cameras
from snowmap.calibration.record import CalibrationRecord
from snowmap.common.files import fingerprint
from snowmap.incremental import Key, Kind, Made, Outputs, Staged, Target
from snowmap.report.contents import Page
from snowmap.report.day_pictures import BASEMAP, DAY_PICTURES, choose_shown, draw_basemap, draw_days
from snowmap.report.figures import (
    ACCURACY_FIGURES,
    MAP_FIGURES,
    THRESHOLD_FIGURES,
    draw_accuracy,
    draw_maps,
    draw_thresholds,
)
from snowmap.report.overview import OVERVIEW, MapInputs, describe_maps
from snowmap.run_context import Run
from snowmap.steps.calibrate import CALIBRATION
from snowmap.steps.camera_tables import CAMERA_TABLES
from snowmap.steps.season_by_zone import SEASON_BY_ZONE
from snowmap.steps.snow_area import SNOW_AREA
from snowmap.steps.snow_vs_normal import SNOW_VS_NORMAL
from snowmap.version import __version__

_CURRENT_DAYS = 14  # the age of a newest map that is still news, unless the schedule says


REPORT = Kind("report", object, disposable=True, patterns=("report.html",))


def write_report(
    run: Run, calibration: CalibrationRecord | None, mapped: MapInputs | None = None
) -> None:
    """Write the report. Without `mapped`, what the last report said of the maps is repeated."""
    if run.dry_run:
        return
    if mapped:
        _show_maps(run, mapped)
    draw_accuracy(run, calibration)
    page = _page(run, calibration)
    draw_thresholds(run, page.thresholds if page.varies_by_pixel else None)
    kinds: list[Kind[Any]] = [
        CALIBRATION, OVERVIEW, CAMERA_TABLES, SEASON_BY_ZONE, SNOW_AREA, BASEMAP, DAY_PICTURES,
        MAP_FIGURES, ACCURACY_FIGURES, THRESHOLD_FIGURES, MEASUREMENT, FULL_SNOW, SNOW_VS_NORMAL,
    ]  # fmt: skip
    settings = page.name, page.fill, page.max_days, page.version, __version__
    state = page.stale, page.failed, page.is_current
    made_from = fingerprint(settings, state, [run.outputs(kind).digests() for kind in kinds])
    has_content = page.calibration or page.maps or page.cameras
    targets = [Target(Key(), made_from, {"page": "report.html"})] if has_content else []
    run.update(REPORT, targets, make=lambda _: Made(None, {"page": _render(run, page)}))
    _note_what_is_outdated(run, page)
    if calibration and (caution := unlike_the_cameras(calibration, page.land)):
        run.say("unlike", caution)
    if has_content:
        path = run.config.output / "report.html"
        run.say("report", f"Report: {path}", report=str(path))


def _show_maps(run: Run, mapped: MapInputs) -> None:
    if not (areas := run.outputs(SNOW_AREA).single):  # no day between --start and --end was mapped
        for kind in list[Kind[Any]]([OVERVIEW, BASEMAP, DAY_PICTURES, MAP_FIGURES]):
            run.update(kind, [])
        return
    shown = choose_shown(run.config, mapped.plan, run.outputs(MAPS))
    overview = describe_maps(run, mapped, shown, areas)
    draw_basemap(run, mapped.plan.series[shown.tile].domain, areas)
    draw_days(run, shown)
    draw_maps(run, mapped.plan, shown, overview)


def _page(run: Run, calibration: CalibrationRecord | None) -> Page:
    config, summary = run.config, run.summary
    maps, by_zone = run.outputs(OVERVIEW).single, run.outputs(SEASON_BY_ZONE).single
    limit = _CURRENT_DAYS if config.stale_after_days is None else config.stale_after_days
    return Page(
        config.name or (calibration.name if calibration else None),
        calibration,
        maps,
        stale=summary.stale,
        failed=sorted(Path(path).name for path in summary.failed),
        fill=config.filling.fill,
        max_days=config.filling.max_days,
        version=config.rasters.version if config.rasters else None,
        is_current=bool(maps and (date.today() - maps.last).days <= limit),
        cameras=run.outputs(CAMERA_TABLES).single,
        anomalies=by_zone.winters if by_zone else None,
        measurement=run.outputs(MEASUREMENT).single,
        land=land_by_full_snow(run.builder),
        latest=run.outputs(SNOW_VS_NORMAL).single,
    )


def _render(run: Run, page: Page) -> Staged:
    from snowmap.report.days import day_viewer
    from snowmap.report.page import render

    figures = _pictures(run.outputs(MAP_FIGURES)) | _pictures(run.outputs(ACCURACY_FIGURES))
    figures |= _pictures(run.outputs(THRESHOLD_FIGURES))
    areas, basemap = run.outputs(SNOW_AREA).single, run.outputs(BASEMAP).single
    days, viewer = _pictures(run.outputs(DAY_PICTURES)), None
    if areas and basemap and days and len(days) == len(run.outputs(DAY_PICTURES)):
        by_day = {(key.part, key.day): png for key, png in days.items()}
        viewer = day_viewer(areas.days, by_day, basemap, is_current=page.is_current)
    by_name = {key.part: png for key, png in figures.items()}
    return run.scratch.text(render(page, by_name, viewer, date.today()))


def _note_what_is_outdated(run: Run, page: Page) -> None:
    maps, summary = page.maps, run.summary
    if maps and page.maps_are_outdated:
        summary.note(
            f"The maps were made with threshold {maps.rule}, before this calibration. "
            "Run snowmap map to update them."
        )
    outputs = page.current_maps or page.current_cameras
    if outputs and page.is_of_another_threshold:
        rule = (
            "default rule by pixel" if page.uses_default_rule else f"fixed threshold {outputs.rule}"
        )
        summary.say("unmeasured", f"The accuracy of the {rule} has not been measured.")
    if page.measurement_warning:
        summary.note(page.measurement_warning)
    if page.filling_is_outdated:
        summary.note(
            "The filled maps or seasons have other weights. Run snowmap map to update them."
        )
    if page.cameras_are_outdated:
        summary.note(
            "The tables in cameras/ are of an earlier calibration. Run snowmap covariates to "
            "update them."
        )


def _pictures(outputs: Outputs[Any]) -> dict[Key, bytes]:
    """The PNGs that exist, since `calibrate` cannot redraw any of the maps' pictures."""
    paths = {key: Path(output.path("png")) for key, output in outputs.items()}
    return {key: path.read_bytes() for key, path in paths.items() if path.exists()}
