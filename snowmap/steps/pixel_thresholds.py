"""thresholds/full_snow_ndsi.tif and threshold.tif, and what a run says of them."""

from functools import partial

import numpy as np

from snowmap.archive.domain import raster_tags
from snowmap.archive.full_snow import FULL_SNOW, MEASUREMENT, full_snow_rasters, land_by_full_snow
from snowmap.calibration.pixel_wording import describe_land, describe_sites
from snowmap.common.bands import FULL_SNOW_NDSI, THRESHOLD
from snowmap.common.codes import UNKNOWN
from snowmap.common.files import fingerprint
from snowmap.errors import count
from snowmap.incremental import Kind, Made, Target
from snowmap.mapping.full_snow import TOO_LITTLE_SNOW, is_measured, is_unmapped
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.cog import CogWriter
from snowmap.run_context import Run

_BANDS = FULL_SNOW_NDSI, THRESHOLD

PIXEL_THRESHOLDS = Kind(
    "pixel thresholds",
    object,
    noun="pair of threshold rasters",
    patterns=tuple(f"thresholds/**/{band.name}.tif" for band in _BANDS),
)


def write_pixel_thresholds(run: Run, thresholds: Thresholds) -> None:
    targets = []
    if thresholds.by_pixel:
        for key, output in run.outputs(FULL_SNOW).items():
            folder = f"thresholds/{key.part}/" if key.part else "thresholds/"
            made_from = fingerprint(output.digest, thresholds.values)
            files = {band.name: f"{folder}{band.name}.tif" for band in _BANDS}
            targets.append(Target(key, made_from, files, made_from))
        _say(run, thresholds)
    run.update(PIXEL_THRESHOLDS, targets, make=partial(_write, run, thresholds))


def _write(run: Run, thresholds: Thresholds, target: Target) -> Made[object]:
    raster = full_snow_rasters(run.builder)[target.key.part]
    tags = raster_tags(thresholds, simulated=run.outputs(FULL_SNOW)[target.key].facts.simulated)
    of_full_snow, of_threshold = writers = [CogWriter(raster.grid, band, tags) for band in _BANDS]
    for strip in raster.grid.strips():
        codes = raster.read(strip)
        of_full_snow.add(np.where(is_measured(codes), codes, UNKNOWN))
        of_threshold.add(np.where(is_unmapped(codes), UNKNOWN, thresholds.for_pixels(codes)))
    return Made(None, {writer.band.name: run.scratch.stage(writer.save) for writer in writers})


def _say(run: Run, thresholds: Thresholds) -> None:
    if not (measured := run.outputs(MEASUREMENT).single):
        return
    source = f"Full-snow NDSI is from {count(len(measured.days), 'day')}."
    if land := land_by_full_snow(run.builder):
        share = round(land[TOO_LITTLE_SNOW] / sum(land), 4)
        run.say("full snow", f"{source} {describe_land(land, thresholds)}", too_little_snow=share)
    elif sites := list(measured.in_tables.values()):
        run.say("full snow", f"{source} {describe_sites(sites, thresholds)}")
