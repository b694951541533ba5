"""thresholds/full_snow_ndsi.tif and threshold.tif, and what a run says of them."""

from functools import partial

import numpy as np

from snowmap.archive import Inventory
from snowmap.archive.domain import raster_tags
from snowmap.archive.full_snow import FULL_SNOW, full_snow_rasters, land_by_full_snow
from snowmap.calibration.pixel_wording import describe_land
from snowmap.common.bands import FULL_SNOW_NDSI, THRESHOLD
from snowmap.common.codes import FILL, MASKED, OUTSIDE, UNKNOWN
from snowmap.common.files import fingerprint
from snowmap.errors import count
from snowmap.incremental import Kind, Made, Target
from snowmap.mapping.full_snow import TOO_LITTLE_SNOW, is_measured
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.cog import CogWriter
from snowmap.run_context import Run
from snowmap.steps.full_snow_at_cameras import FullSnow

_BANDS = FULL_SNOW_NDSI, THRESHOLD
_A_YEAR = 365  # days, with which a measurement has seen every season

PIXEL_THRESHOLDS = Kind(
    "pixel thresholds",
    object,
    noun="pair of threshold rasters",
    patterns=tuple(f"thresholds/**/{band.name}.tif" for band in _BANDS),
)


def write_pixel_thresholds(
    run: Run, thresholds: Thresholds, full_snow: FullSnow, scenes: Inventory | None
) -> None:
    targets = []
    if thresholds.by_pixel:
        for key, output in run.outputs(FULL_SNOW).items():
            folder = f"thresholds/{key.part}/" if key.part else "thresholds/"
            made_from = fingerprint(output.digest, thresholds.values)
            files = {band.name: f"{folder}{band.name}.tif" for band in _BANDS}
            targets.append(Target(key, made_from, files, made_from))
        _say(run, thresholds, full_snow, scenes)
    run.update(PIXEL_THRESHOLDS, targets, make=partial(_write, run, thresholds))


def _write(run: Run, thresholds: Thresholds, target: Target) -> Made[object]:
    raster = full_snow_rasters(run.builder)[target.key.part]
    tags = raster_tags(thresholds, simulated=run.outputs(FULL_SNOW)[target.key].facts.simulated)
    of_full_snow, of_threshold = writers = [CogWriter(raster.grid, band, tags) for band in _BANDS]
    for strip in raster.grid.strips():
        codes = raster.read(strip)
        is_unmapped = np.isin(codes, (OUTSIDE, MASKED, FILL))
        of_full_snow.add(np.where(is_measured(codes), codes, UNKNOWN))
        of_threshold.add(np.where(is_unmapped, UNKNOWN, thresholds.for_pixels(codes)))
    return Made(None, {writer.band.name: run.scratch.stage(writer.save) for writer in writers})


def _say(run: Run, thresholds: Thresholds, full_snow: FullSnow, scenes: Inventory | None) -> None:
    if not (measured := full_snow.measurement):
        return
    if land := land_by_full_snow(run.builder):
        what, source = "the land", count(len(measured.days), "day")
    else:
        places = np.array(list(measured.in_tables.values()), np.uint8)
        land = np.bincount(places[places <= 100], minlength=101).tolist()
        what, source = "the sites", "the point table"
    if any(land):
        line = f"Full-snow NDSI is from {source}. {describe_land(land, thresholds, what)}"
        run.say("full snow", line, too_little_snow=round(land[TOO_LITTLE_SNOW] / sum(land), 4))
    days_now = len(scenes.by_date) if scenes else 0
    if len(measured.days) < min(_A_YEAR, days_now / 2):
        run.summary.note(
            f"Full-snow NDSI was measured on {count(len(measured.days), 'day')}, and there are now "
            f"{days_now:,}. The thresholds are kept; snowmap calibrate would measure it again."
        )
