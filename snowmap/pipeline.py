"""The order of the work. Each call brings one kind of output up to date, and returns it.

archive/__init__.py says what happens when a raster is deleted.
"""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from snowmap.archive import MAPS, Plan, find_scenes, plan_maps
from snowmap.archive.listing import list_rasters
from snowmap.archive.plan import check_threshold_can_change
from snowmap.archive.stale_sources import check_arrivals
from snowmap.report.overview import MapInputs
from snowmap.report.write import write_report
from snowmap.run_context import Run
from snowmap.steps.calibrate import (
    calibrate,
    calibrate_if_due,
    calibration_needs_rasters,
    check_has_threshold,
    thresholds_for_maps,
)
from snowmap.steps.camera_snow import CameraSnow
from snowmap.steps.camera_tables import write_camera_tables
from snowmap.steps.catalogue import write_catalogue
from snowmap.steps.dry_run import say_what_would_change, say_would_calibrate
from snowmap.steps.extract import extract, extract_if_needed
from snowmap.steps.fill import choose_fillings, fill_for_seasons, fill_gaps
from snowmap.steps.join import join
from snowmap.steps.keep_ndsi import keep_ndsi
from snowmap.steps.maps import make_maps
from snowmap.steps.measure_full_snow import measure_full_snow, threshold_is_due
from snowmap.steps.normals import find_normals
from snowmap.steps.optional_outputs import choose_outputs, withdraw_others
from snowmap.steps.pixel_thresholds import write_pixel_thresholds
from snowmap.steps.readings import Readings
from snowmap.steps.season_by_zone import write_season_by_zone
from snowmap.steps.seasons import find_seasons
from snowmap.steps.snow_area import write_snow_area
from snowmap.steps.snow_frequency import find_snow_frequency
from snowmap.steps.snow_vs_normal import write_snow_vs_normal
from snowmap.tables.fieldwork import Fieldwork

if TYPE_CHECKING:
    from snowmap.mapping.fill import Filling
    from snowmap.steps.choose_threshold import Calibrated
    from snowmap.steps.sample import NewColumns, Points


class Mapped(NamedTuple):
    plan: Plan
    filling: "Filling | None"
    at_cameras: CameraSnow | None


def map_region(run: Run, fieldwork: Fieldwork) -> Mapped | None:
    """From rasters and labels to the maps, and all that follows from them."""
    wanted = choose_outputs(run)
    scenes = find_scenes(run)  # with the kept NDSI in place of any deleted rasters
    check_has_threshold(run, "mapping")
    if run.dry_run and threshold_is_due(run):
        say_would_calibrate(run, scenes)
        return None

    readings = extract_if_needed(run, fieldwork, scenes, for_covariates=wanted.covariates)
    pairing = join(fieldwork, readings)
    full_snow = measure_full_snow(run, pairing, scenes)  # tells forest from open ground
    calibration = calibrate_if_due(run, pairing, full_snow, scenes)
    thresholds = thresholds_for_maps(run, calibration, full_snow, scenes)
    fillings = choose_fillings(run.config, calibration, thresholds)

    plan = plan_maps(run, scenes, thresholds)  # with frozen maps, where no NDSI was kept
    check_arrivals(run, plan)
    withdraw_others(run, wanted)
    plan = keep_ndsi(run, pairing, scenes, plan)
    write_pixel_thresholds(run, thresholds)
    maps = make_maps(run, plan)
    filled = fill_gaps(run, plan, fillings.published)
    write_snow_area(run, plan, maps, filled)
    write_catalogue(run, plan, maps, filled)

    at_cameras = None
    if wanted.covariates:
        with run.continuing_after_failure("cameras/", "The camera tables were not updated."):
            at_cameras = write_camera_tables(run, pairing, full_snow, thresholds, fillings, plan)
    if wanted.seasons:
        two_sided = fill_for_seasons(run, plan, fillings)
        seasons = find_seasons(run, plan, maps, two_sided)
        if wanted.summaries:
            every_day = filled if fillings.published else two_sided
            find_snow_frequency(run, plan, every_day)
            write_snow_vs_normal(run, plan, maps, every_day)
            write_season_by_zone(run, plan, seasons, find_normals(run, plan, seasons))

    write_report(run, calibration, MapInputs(plan, fillings, pairing))
    if run.dry_run:
        say_what_would_change(run, thresholds)
    return Mapped(plan, fillings.published, at_cameras)


def extract_region(run: Run, fieldwork: Fieldwork) -> Readings:
    scenes = None if fieldwork.has_points else find_scenes(run)
    return extract(run, fieldwork, scenes)


def calibrate_region(run: Run, fieldwork: Fieldwork) -> "Calibrated":
    """Choose the threshold afresh, from the labels as they are now."""
    scenes = find_scenes(run) if calibration_needs_rasters(run, fieldwork) else None
    pairing = join(fieldwork, extract_if_needed(run, fieldwork, scenes))
    full_snow = measure_full_snow(run, pairing, scenes)
    result = calibrate(run, pairing, full_snow)
    if not run.request.read_only:
        check_threshold_can_change(run, result.record.thresholds)
        write_pixel_thresholds(run, result.record.thresholds)
        write_report(run, result.record)
    return result


def calibrate_without_labels(run: Run, fieldwork: Fieldwork) -> None:
    """Measure full-snow NDSI afresh, for the default rule by pixel."""
    scenes = find_scenes(run) if run.config.has_images else None
    pairing = join(fieldwork, extract_if_needed(run, fieldwork, scenes))
    full_snow = measure_full_snow(run, pairing, scenes)
    calibration = calibrate_if_due(run, pairing, full_snow, scenes)  # withdraws any old one
    thresholds = thresholds_for_maps(run, calibration, full_snow, scenes)
    check_threshold_can_change(run, thresholds)
    write_pixel_thresholds(run, thresholds)
    write_report(run, calibration)


def update_tables(run: Run, fieldwork: Fieldwork) -> CameraSnow | None:
    """For a study whose NDSI is in tables, and not in rasters."""
    wanted = choose_outputs(run)
    check_has_threshold(run, "covariates")
    if run.dry_run and threshold_is_due(run):
        say_would_calibrate(run, None)
        return None

    pairing = join(fieldwork, extract_if_needed(run, fieldwork, None))
    full_snow = measure_full_snow(run, pairing, None)
    calibration = calibrate_if_due(run, pairing, full_snow, None)
    thresholds = thresholds_for_maps(run, calibration, full_snow, None)
    write_pixel_thresholds(run, thresholds)
    withdraw_others(run, wanted)
    at_cameras = None
    if wanted.covariates:
        fillings = choose_fillings(run.config, calibration, thresholds)
        at_cameras = write_camera_tables(run, pairing, full_snow, thresholds, fillings, None)
    write_report(run, calibration)
    if run.dry_run:
        say_what_would_change(run, thresholds)
    return at_cameras


def snow_at_cameras(run: Run, fieldwork: Fieldwork) -> CameraSnow | None:
    if not run.config.rasters:
        needed = "a [rasters] section, with rasters or a point table of daily NDSI"
        raise run.request.missing(needed, "covariates")
    if not run.config.has_images:
        return update_tables(run, fieldwork)
    mapped = map_region(run, fieldwork)
    return mapped.at_cameras if mapped else None


def sample_points(points: "Points", run: Run, fieldwork: Fieldwork) -> "NewColumns":
    from snowmap.steps.sample import snow_at_points

    mapped = map_region(run, fieldwork)
    assert mapped, "sample has no dry run"
    return snow_at_points(run, points, mapped.plan, mapped.filling)


def sample_to_file(points: "Points", out: Path, run: Run, fieldwork: Fieldwork) -> None:
    from snowmap.steps.sample import refuse_to_overwrite, write_sample

    refuse_to_overwrite(run, out)
    write_sample(run, points, sample_points(points, run, fieldwork), out)


def run_all(run: Run, fieldwork: Fieldwork) -> None:
    """Every step whose section the config has."""
    config, summary = run.config, run.summary
    if config.fetch and not run.builder.failed:  # a run that starts again has fetched already
        fetch(run, fieldwork)
        nothing_to_map = not (run.outputs(MAPS) or list_rasters(config))
        if (summary.failed and nothing_to_map) or summary.facts.get("granules_to_fetch"):
            return
    if config.has_images and config.has_threshold:
        map_region(run, fieldwork)
    elif config.covariates:
        snow_at_cameras(run, fieldwork)
    elif run.dry_run:
        summary.say("maps", "Would make no maps: they need rasters, and labels or a threshold.")
    elif config.labels or (config.has_threshold and config.rasters):
        update_tables(run, fieldwork)
    elif config.cameras:
        extract_region(run, fieldwork)
    elif not config.fetch:
        needed = '[labels], or [rasters] with a threshold or vary = "pixel" under [calibration]'
        raise run.request.missing(needed, "a run")


def fetch(run: Run, fieldwork: Fieldwork) -> None:
    from snowmap.steps.fetch import fetch_granules  # requests is slow to import

    fetch_granules(run, fieldwork)
