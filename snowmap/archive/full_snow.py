"""The stored full-snow NDSI. steps/measure_full_snow.py says when it is measured."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Codes
from snowmap.common.codes import FILL
from snowmap.incremental import Builder, Kind
from snowmap.mapping.thresholds import STANDARD, PixelRule, Thresholds
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.mosaic import Piece, mosaic


@dataclass(frozen=True)
class Measurement:
    """Which days were measured. It changes only when the threshold may."""

    id: str  # a hash of what was found
    raster_days: list[date]
    table_days: list[date]
    in_tables: dict[str, int]  # the full-snow NDSI of each place in the point tables
    raster_settings: str  # a hash of those under [rasters]

    @property
    def days(self) -> list[date]:
        return self.raster_days or self.table_days

    @property
    def default_thresholds(self) -> Thresholds:
        """Those for a region with no labels."""
        return Thresholds(STANDARD, by_pixel=PixelRule(measurement=self.id))


@dataclass(frozen=True)
class FullSnowFacts:
    grid: Grid
    array: str  # the name of the stored codes
    land: list[int]  # how many pixels have each code from 0 to 100. Those under cloud count as 0.
    simulated: bool


MEASUREMENT = Kind("full-snow measurement", Measurement, disposable=True, obeys_force=False)
FULL_SNOW = Kind("full-snow ndsi", FullSnowFacts, disposable=True, obeys_force=False)


class FullSnowRaster(NamedTuple):
    grid: Grid
    path: Path  # of its codes, as plain bytes

    @property
    def codes(self) -> Codes:
        return np.memmap(self.path, np.uint8, "r", shape=self.grid.shape)

    def read(self, window: Window) -> Codes:
        return np.array(self.codes[window.slices])

    def on(self, grid: Grid, window: Window) -> Codes:
        """A window of another grid that lines up with this one."""
        return mosaic([Piece(self.grid, self.read)], grid, window, nodata=np.uint8(FILL))


def full_snow_rasters(builder: Builder) -> dict[str, FullSnowRaster]:
    """Each tile's raster."""
    return {
        key.part: FullSnowRaster(output.facts.grid, builder.store.array(output.facts.array))
        for key, output in builder.outputs(FULL_SNOW).items()
    }


def land_by_full_snow(builder: Builder) -> list[int]:
    """How many pixels of land, in all the tiles, have each code. Empty if none was measured."""
    tiles = [output.facts.land for output in builder.outputs(FULL_SNOW).values()]
    land = [sum(pixels) for pixels in zip(*tiles, strict=True)]
    return land if any(land) else []
