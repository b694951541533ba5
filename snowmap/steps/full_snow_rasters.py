"""Read the rasters, a window at a time, for each pixel's full-snow NDSI."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial

import numpy as np

from snowmap.archive import Day, Domain, Inventory, Plan, Series, read_day
from snowmap.archive.full_snow import FULL_SNOW, FullSnowFacts, FullSnowRaster, full_snow_rasters
from snowmap.archive.plan import plan_ndsi
from snowmap.common.arrays import Codes
from snowmap.common.codes import CLOUD
from snowmap.common.files import fingerprint
from snowmap.errors import ConfigError, InputError
from snowmap.incremental import Key, Made, Scratch, Target
from snowmap.incremental.tasks import Task
from snowmap.mapping.full_snow import TOO_LITTLE_SNOW, is_unmapped, of_images
from snowmap.rasters.cog import TILE
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader
from snowmap.run_context import Run
from snowmap.steps.join import Pairing
from snowmap.steps.keep_ndsi import keep_ndsi

_SERIES_BYTES = 256_000_000  # of a task's temporary file, unless the narrowest window needs more
_LEAST_BLOCKS = 2  # across a window. With one, opening the files takes longer than reading them.


def measure_rasters(
    run: Run, pairing: Pairing, scenes: Inventory, days: list[date], *, is_afresh: bool
) -> bool:
    """Measure these days, and return whether there was anything to measure.

    Unless it `is_afresh`, only pixels that have no value yet are changed.
    """
    if not (plan := _plan(run, scenes)):
        return False
    targets = []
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
    if len(earlier) < len(rasters):
        run.summary.note(
            "The stored full-snow NDSI was missing or damaged, and is measured again on the same "
            "days. If their rasters have changed since, so may some pixels' thresholds or weights."
        )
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
    width = TILE * max(_LEAST_BLOCKS, _SERIES_BYTES // (TILE**2 * max(len(days), 1)))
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
