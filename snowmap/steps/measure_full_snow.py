"""Measure each pixel's full-snow NDSI, for thresholds by pixel and for learned weights.

It is measured when the threshold is chosen, so a scheduled run never moves it. Pixels that join
the maps in between are measured on the same days as the others.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial

import numpy as np

from snowmap.archive import MAPS, Day, Domain, Inventory, Plan, Series, read_day
from snowmap.archive.full_snow import (
    FULL_SNOW,
    MEASUREMENT,
    FullSnowFacts,
    FullSnowRaster,
    Measurement,
    full_snow_rasters,
)
from snowmap.archive.plan import plan_ndsi
from snowmap.common.arrays import Codes
from snowmap.common.codes import CLOUD
from snowmap.common.files import fingerprint
from snowmap.errors import ConfigError, InputError, count
from snowmap.incremental import Key, Made, Scratch, Target
from snowmap.incremental.tasks import Task
from snowmap.mapping.full_snow import TOO_LITTLE_SNOW, is_unmapped, of_images
from snowmap.rasters.cog import TILE
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader
from snowmap.run_context import Run
from snowmap.steps.calibrate import (
    CALIBRATION,
    calibration_is_due,
    settings_have_changed,
    settings_to_keep,
)
from snowmap.steps.full_snow_at_cameras import FullSnow, of_own_series
from snowmap.steps.join import Pairing
from snowmap.steps.keep_ndsi import keep_ndsi

_SERIES_BYTES = 256_000_000  # of a task's temporary file, unless one block's series is longer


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
            _measure_rasters(run, pairing, scenes, old.raster_days)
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
    if scenes and old and len(days) <= len(old.raster_days) and _has_lost_days(run, scenes, old):
        days = old.raster_days
        run.summary.note(
            f"Full-snow NDSI stays as it was measured on {count(len(days), 'day')}, because some "
            "of their rasters were deleted, and their NDSI was not kept."
        )
    elif not (scenes and _measure_rasters(run, pairing, scenes, days)):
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


def _measure_rasters(run: Run, pairing: Pairing, scenes: Inventory, days: list[date]) -> bool:
    """Bring each tile's raster up to date, and return whether there are any."""
    if not (plan := _plan(run, scenes)):
        return False
    is_afresh, targets = measurement_is_due(run), []
    for tile, series in plan.series.items():
        domain, covered = series.domain, _covered(series, days)
        left_out = domain.left_out and domain.left_out.name
        made_from = fingerprint(days, domain.grid.values, covered, left_out, domain.simulated)
        targets.append(Target(Key(tile), made_from, settings_hash=made_from))
        if is_afresh:
            run.builder.redo(FULL_SNOW, Key(tile))
        if any(all(w.overlap(old) != w for old in covered) for w in _covered(series, series.days)):
            run.summary.note(
                "Some rasters cover land that had none when full-snow NDSI was measured. It counts "
                "as having too little snow until you run snowmap calibrate."
            )
    if run.builder.compare(FULL_SNOW, targets).due:
        plan = keep_ndsi(run, pairing, scenes, plan)  # its blocks are far quicker to read
    rasters = [] if is_afresh else full_snow_rasters(run.builder).values()
    earlier = [raster for raster in rasters if run.store.has_array(raster.path.name)]
    run.update(FULL_SNOW, targets, make=partial(_measure_tile, run, plan, days, earlier))
    return True


def _covered(series: Series, dates: Iterable[date]) -> list[Window]:
    """The parts of the domain that the scenes of these days cover."""
    grids = {scene.grid for day in dates if day in series.days for scene in series.days[day].scenes}
    return sorted(set(filter(None, map(series.domain.touches, grids))))


def _plan(run: Run, scenes: Inventory) -> Plan | None:
    """Rasters that cannot be mapped can still be calibrated on. Mapping will name their fault."""
    try:
        return plan_ndsi(run, scenes) if scenes.scenes else None
    except (InputError, ConfigError):
        if run.config.calibration.vary == "pixel":
            raise
        return None


def _measure_tile(
    run: Run, plan: Plan, dates: list[date], earlier: list[FullSnowRaster], target: Target
) -> Made[FullSnowFacts]:
    """Measure one domain. A pixel that has a value in the `earlier` rasters keeps it."""
    series = plan.series[target.key.part]
    domain, days = series.domain, [series.days[day] for day in dates if day in series.days]
    width = TILE * max(1, _SERIES_BYTES // (TILE**2 * max(len(days), 1)))
    windows = [shared for _, shared in domain.grid.whole.blocks((TILE, width))]
    isolate = any(day.isolate for day in days)
    tasks = [Task(_measure, (domain, days, w, run.scratch), isolate=isolate) for w in windows]
    path, land = run.scratch.new(), np.zeros(256, int)
    with path.open("wb") as file:
        for number, codes in run.runner.run("Measuring full-snow NDSI", tasks):
            for raster in (one for one in earlier if domain.grid.place(one.grid)):
                old = raster.on(domain.grid, windows[number])
                np.copyto(codes, old, where=~(is_unmapped(old) | is_unmapped(codes)))
            land += np.bincount(codes.ravel(), minlength=256)
            for row, values in enumerate(codes, windows[number].row):
                file.seek(row * domain.grid.width + windows[number].col)
                file.write(values.data)
    array = run.scratch.keep(path)
    land[TOO_LITTLE_SNOW] += land[CLOUD]
    facts = FullSnowFacts(domain.grid, array, land[:101].tolist(), domain.simulated)
    return Made(facts, arrays=[array])


def _measure(domain: Domain, days: Sequence[Day], window: Window, scratch: Scratch) -> Codes:
    with Reader() as reader:
        images = (read_day(reader, domain, day, window) for day in days)
        return of_images(images, (window.height, window.width), scratch.staging)
