"""A domain is the grid of one series of maps, with its thresholds, zones and mask.

It covers the region or, where there is no region, one tile or the mosaic of all the rasters.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from snowmap.archive.full_snow import FullSnowRaster
from snowmap.archive.zones import read_runs
from snowmap.common.arrays import Array, Codes, FloatArray, IntArray
from snowmap.common.codes import FILL, OUTSIDE
from snowmap.common.files import fingerprint
from snowmap.mapping.fill import Filling
from snowmap.mapping.surface import Surface
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.ground_area import pixel_km2
from snowmap.version import __version__


@dataclass(frozen=True, eq=False)
class Domain:
    tile: str  # such as "h18v02", or "" if there is only one domain
    grid: Grid
    thresholds: Thresholds
    max_qa: int | None
    simulated: bool
    zones: Mapping[str, int]
    zones_hash: str  # a hash of its zones, which may change even for a frozen day
    # The files of its `Layout`.
    left_out: Path | None
    class_thresholds: Path | None
    zone_runs: Path | None
    full_snow_raster: FullSnowRaster | None

    @cached_property
    def settings_hash(self) -> str:
        """A hash of all that decides a map's pixels, other than the day's scenes.

        Hash a new setting only if it is not the default, or existing frozen days will be refused.
        """
        varying = self._full_snow_name if self.thresholds.by_pixel else _name(self.class_thresholds)
        layers = _name(self.left_out), varying
        return fingerprint(self.grid.values, self.thresholds.values, layers, self.max_qa)

    def filling_values(self, filling: Filling) -> tuple[object, ...]:
        """The settings to hash for a filling, with the pixels that take its learned weights."""
        if filling.ground and self.full_snow_raster:
            return *filling.values, filling.ground, self._full_snow_name
        return filling.values

    @property
    def _full_snow_name(self) -> str | None:
        return self.full_snow_raster.path.name if self.full_snow_raster else None

    @property
    def folder(self) -> str:
        return f"{self.tile}/" if self.tile else ""

    def touches(self, grid: Grid) -> Window | None:
        """The pixels that it shares with another grid, if any."""
        place = self.grid.place(grid)
        return place and place.overlap(self.grid.whole)

    def exclusions(self, window: Window) -> Array | None:
        """For each pixel: OUTSIDE the region, MASKED, or 0. None if no pixel is left out."""
        return self._read(self.left_out, window)

    def exclusions_at(self, rows: IntArray, cols: IntArray) -> Array:
        if not self.left_out:
            return np.zeros(np.broadcast(rows, cols).shape, np.uint8)
        return np.asarray(self._open(self.left_out)[rows, cols])

    def locate(self, lon: FloatArray, lat: FloatArray) -> tuple[Array, Array, Array]:
        """The points that lie in the region, masked or not, with their rows and columns."""
        points, rows, cols = self.grid.locate(lon, lat)
        inside = self.exclusions_at(rows, cols) != OUTSIDE
        return points[inside], rows[inside], cols[inside]

    def full_snow(self, window: Window) -> Codes:
        if not self.full_snow_raster:
            return np.full((window.height, window.width), FILL, np.uint8)
        return self.full_snow_raster.on(self.grid, window)

    def full_snow_at(self, rows: IntArray, cols: IntArray) -> Codes:
        found, raster = np.full(len(rows), FILL, np.uint8), self.full_snow_raster
        if raster and (place := self.grid.place(raster.grid)):
            held = place.holds(rows, cols)
            found[held] = raster.codes[rows[held] - place.row, cols[held] - place.col]
        return found

    def threshold(self, day: date, window: Window) -> float | Array:
        if self.thresholds.by_pixel and self.full_snow_raster:
            return _by_pixel(self.thresholds, self.full_snow_raster, self.grid, window)
        by_class = self._read(self.class_thresholds, window)
        return self.thresholds.on(day) if by_class is None else by_class

    def _read(self, layer: Path | None, window: Window) -> Array | None:
        return np.array(self._open(layer)[window.slices]) if layer else None

    def _open(self, layer: Path) -> Array:
        """Map a .npy file without parsing its header, since `np.load` can crash on threads."""
        header_bytes = layer.stat().st_size - self.grid.size
        return np.memmap(layer, np.uint8, "r", header_bytes, self.grid.shape)

    def surface(self, strip: Window) -> Surface:
        km2, runs = pixel_km2(self.grid.crop(strip)), read_runs(self.zone_runs, self.zones, strip)
        return Surface.of((strip.height, strip.width), km2, runs, len(self.zones))

    def tags(self, day: date | None = None) -> dict[str, object]:
        return raster_tags(self.thresholds, day, simulated=self.simulated)


@lru_cache(maxsize=8)  # every day asks for the same windows
def _by_pixel(thresholds: Thresholds, raster: FullSnowRaster, grid: Grid, window: Window) -> Array:
    return thresholds.for_pixels(raster.on(grid, window))


def raster_tags(
    thresholds: Thresholds, day: date | None = None, *, simulated: bool
) -> dict[str, object]:
    tags: dict[str, object] = {
        "NDSI_THRESHOLD": f"{thresholds.on(day) if day else thresholds.regional:g}",
        "SNOWMAP_VERSION": __version__,
    }
    if day:
        tags["DATE"] = day
    if thresholds.by_class:
        pairs = (f"{number:g}: {threshold:g}" for number, threshold in thresholds.by_class)
        tags["NDSI_THRESHOLD_BY_CLASS"] = ", ".join(pairs)
    if rule := thresholds.by_pixel:
        tags["NDSI_THRESHOLD_BY_PIXEL"] = f"forest: {rule.forest:g}, open: {rule.open:g}"
    if simulated:
        tags["SIMULATED"] = "Made from simulated data"
    return tags


def _name(layer: Path | None) -> str | None:
    """A stored array's file name, which is the hash of its content."""
    return layer.name if layer else None
