"""Decide when to measure full-snow NDSI, which thresholds by pixel and learned weights need.

It is measured when the threshold is chosen, so a scheduled run never moves it. Pixels that join
the maps in between are measured on the same days as the others.
"""

from datetime import date

import numpy as np

from snowmap.archive import MAPS, Inventory
from snowmap.archive.full_snow import FULL_SNOW, MEASUREMENT, Measurement
from snowmap.common.files import fingerprint
from snowmap.errors import count
from snowmap.incremental import Key, Made, Target
from snowmap.run_context import Run
from snowmap.steps.calibrate import (
    CALIBRATION,
    calibration_is_due,
    settings_have_changed,
    settings_to_keep,
)
from snowmap.steps.full_snow_at_cameras import FullSnow, of_own_series
from snowmap.steps.full_snow_rasters import measure_rasters
from snowmap.steps.join import Pairing


def measure_full_snow(run: Run, pairing: Pairing, scenes: Inventory | None) -> FullSnow:
    if not run.request.has_config:
        return FullSnow()
    if not _is_needed(run, pairing):
        run.update(FULL_SNOW, [])
        run.update(MEASUREMENT, [])
    elif run.dry_run:
        if measurement_is_due(run):
            line = "Would measure full-snow NDSI, and update any outputs with learned weights."
            run.summary.say("full snow", line)
    else:
        old = run.outputs(MEASUREMENT).single
        days = sorted(scenes.by_date) if scenes else []
        if not old or measurement_is_due(run) or (days and not old.raster_days):
            _measure_again(run, pairing, scenes, days)
        elif scenes and not _has_lost_days(run, scenes, old):
            measure_rasters(run, pairing, scenes, old.raster_days, is_afresh=False)
    return FullSnow.stored(run.builder)


def threshold_is_due(run: Run) -> bool:
    """Whether this run has to calibrate, or to measure what the thresholds follow."""
    varies_by_pixel = run.config.calibration.vary == "pixel"
    return calibration_is_due(run) or (varies_by_pixel and measurement_is_due(run))


def measurement_is_due(run: Run) -> bool:
    old = run.outputs(MEASUREMENT).get(Key())
    if run.request.command == "calibrate" or not old:
        return True
    if run.config.labels:
        return settings_have_changed(run, old.record.made_from)
    return old.facts.raster_settings != _raster_settings(run)


def _raster_settings(run: Run) -> str:
    rasters = (run.request.as_written or run.config).rasters
    return fingerprint(rasters and rasters.portable())


def _is_needed(run: Run, pairing: Pairing) -> bool:
    if run.config.calibration.vary == "pixel":
        return True
    if calibration_is_due(run):
        return pairing.fieldwork.ndsi_from != "labels"
    stored = run.outputs(CALIBRATION).single
    return bool(run.config.labels and stored and (stored.record.by_pixel or stored.record.filling))


def _measure_again(run: Run, pairing: Pairing, scenes: Inventory | None, days: list[date]) -> None:
    old = run.outputs(MEASUREMENT).single
    if old:  # a calibration that then fails must leave the old measurement whole
        run.builder.in_one_commit = True
    if scenes and old and len(days) <= len(old.raster_days) and _has_lost_days(run, scenes, old):
        days = old.raster_days
        run.summary.note(
            f"Full-snow NDSI stays as it was measured on {count(len(days), 'day')}, because some "
            "of their rasters were deleted, and their NDSI was not kept."
        )
    elif not (scenes and measure_rasters(run, pairing, scenes, days, is_afresh=True)):
        days = []
        run.update(FULL_SNOW, [])
    table_days, in_tables = [], {}
    if pairing.fieldwork.has_points:
        table_days = np.unique(pairing.readings["date"].to_numpy("datetime64[D]")).tolist()
        in_tables = of_own_series(pairing, None)
    arrays = [output.facts.array for output in run.outputs(FULL_SNOW).values()]
    name = fingerprint(arrays, sorted(in_tables.values()))
    found = Measurement(name, days, table_days, in_tables, _raster_settings(run))
    if old and old.id != name and not run.config.labels and run.request.command != "calibrate":
        run.summary.note("The settings changed, so each pixel's threshold was measured again.")
    run.builder.redo(MEASUREMENT, Key())
    run.update(MEASUREMENT, [Target(Key(), settings_to_keep(run))], make=lambda _: Made(found))


def _has_lost_days(run: Run, scenes: Inventory, old: Measurement) -> bool:
    """Whether the stored rasters rest on days that are now frozen, and so cannot be made again."""
    measured, stored = set(old.raster_days), run.outputs(FULL_SNOW).values()
    maps = (output for key, output in run.outputs(MAPS).items() if key.day in measured)
    return all(run.store.has_array(raster.facts.array) for raster in stored) and any(
        scenes.lost(one.key.day, one.facts.inputs, scenes.by_date.get(one.key.day, []))
        for one in maps
    )
