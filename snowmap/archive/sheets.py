"""A sheet is the grid of one series of maps: the region, a tile, or the mosaic of everything."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np

from snowmap.archive.layout import ALL
from snowmap.codes import OUTSIDE, Array
from snowmap.files import fingerprint
from snowmap.mapping.surface import Surface
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.ground_area import pixel_km2
from snowmap.version import __version__


@dataclass(frozen=True)
class Sheet:
    tile: str  # or ""
    grid: Grid
    thresholds: Thresholds
    max_qa: int | None
    simulated: bool
    # The files of its `Layout`.
    zones: Mapping[str, list[int]]
    left_out: Path | None
    class_thresholds: Path | None
    patches: Path | None

    @cached_property
    def recipe(self) -> str:
        """All that decides a map's pixels, other than the day's scenes.

        Frozen days cannot follow a change, so a new setting may join this only where it is set.
        """
        layers = _name(self.left_out), _name(self.class_thresholds)
        return fingerprint(self.grid.values, self.thresholds.values, layers, self.max_qa)

    @cached_property
    def zoning(self) -> str:
        """What else goes into a day's outputs. A frozen day can follow a change in this."""
        return fingerprint(_name(self.patches), self.zones, self.simulated)

    @property
    def folder(self) -> str:
        return f"{self.tile}/" if self.tile else ""

    def exclusions(self, window: Window) -> Array | None:
        """OUTSIDE the region, MASKED, or 0."""
        return _read(self.left_out, window)

    def exclusions_at(self, rows: Array, cols: Array) -> Array:
        if not self.left_out:
            return np.zeros(np.broadcast(rows, cols).shape, np.uint8)
        return np.asarray(np.load(self.left_out, mmap_mode="r")[rows, cols])

    def locate(self, lon: Array, lat: Array) -> tuple[Array, Array, Array]:
        """The points that lie in the region, masked or not, with their rows and columns."""
        points, rows, cols = self.grid.locate(lon, lat)
        inside = self.exclusions_at(rows, cols) != OUTSIDE
        return points[inside], rows[inside], cols[inside]

    def threshold(self, day: date, window: Window) -> float | Array:
        by_class = _read(self.class_thresholds, window)
        return self.thresholds.on(day) if by_class is None else by_class

    def surface(self, window: Window) -> Surface:
        km2, patches = pixel_km2(self.grid.crop(window)), _read(self.patches, window)
        patches = np.array(0) if patches is None else patches
        return Surface.of((window.height, window.width), km2, patches, len(self.zones[ALL]))

    @cached_property
    def _members(self) -> tuple[Array, Array]:
        """Every zone's patches in one list, each after a -1; and where each zone starts in it."""
        listed = np.array([n for patches in self.zones.values() for n in (-1, *patches)])
        return listed, np.flatnonzero(listed == -1)

    def by_zone(self, by_patch: Array) -> Array:
        """Sums along the first axis."""
        listed, starts = self._members
        with_a_blank = np.concatenate([by_patch, np.zeros_like(by_patch[:1])])
        return np.asarray(np.add.reduceat(with_a_blank[listed], starts).round(6))

    def tags(self, day: date | None = None) -> dict[str, object]:
        thresholds = self.thresholds
        tags: dict[str, object] = {
            "NDSI_THRESHOLD": f"{thresholds.on(day) if day else thresholds.regional:g}",
            "SNOWMAP_VERSION": __version__,
        }
        if day:
            tags["DATE"] = day
        if thresholds.by_class:
            pairs = (f"{number:g}: {threshold:g}" for number, threshold in thresholds.by_class)
            tags["NDSI_THRESHOLD_BY_CLASS"] = ", ".join(pairs)
        if self.simulated:
            tags["SIMULATED"] = "Made from simulated data"
        return tags


def _name(layer: Path | None) -> str | None:
    """A stored array is named for its content."""
    return layer.name if layer else None


def _read(layer: Path | None, window: Window) -> Array | None:
    return np.array(np.load(layer, mmap_mode="r")[window.slices]) if layer else None
