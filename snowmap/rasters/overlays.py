"""Masks, terrain and land cover, laid on an NDSI grid by pixel centre."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.vrt import WarpedVRT

from snowmap.common.arrays import Array
from snowmap.common.files import require
from snowmap.errors import InputError
from snowmap.rasters.formats import GDAL_SUFFIXES
from snowmap.rasters.grid import TURNS, Grid, true_crs
from snowmap.rasters.polygons import burn, outline, project, read_polygons, touches

_MOST_CLASSES = 50


def is_raster(path: Path) -> bool:
    return path.suffix.lower() in GDAL_SUFFIXES


class Overlay:
    """A raster on any grid, read at the centres of another grid's pixels. NaN where it has none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._classes_seen: set[float] = set()
        try:
            self.file = rasterio.open(require(path), OVERVIEW_LEVEL="NONE")
        except rasterio.RasterioIOError as error:
            raise InputError(f"{path}: not a readable raster ({error}).\nGive a GeoTIFF.") from None
        if not self.file.crs:
            raise InputError(f"{path}: the raster has no CRS.\nAssign its true one, and save it.")
        self.crs = true_crs(self.file.crs.to_wkt(), abs(self.file.transform.a))

    def on(self, grid: Grid) -> Array:
        values = self._warped(grid, 0)
        west, _, east, _ = grid.bounds if grid.in_degrees else (0, 0, 0, 0)
        # Between two rasters in degrees, GDAL does not know that 350 east is 10 west.
        if self.file.crs.is_geographic and max(-west, east, *map(abs, self.file.bounds)) > 180:
            for turn in TURNS[1:]:
                values = np.where(np.isnan(values), self._warped(grid, turn), values)
        return values

    def touches(self, grid: Grid) -> bool:
        """Whether it overlaps a grid. A global outline may not project, so try both ways."""
        west, south, east, north = self.file.bounds
        extent = Grid(self.crs, west, north, east - west, north - south, 1, 1)
        return any(
            touches(project(outline(one.bounds, one.crs), other.crs), other)
            for one, other in ((grid, extent), (extent, grid))
        )

    def _warped(self, grid: Grid, turn: float) -> Array:
        with WarpedVRT(
            self.file,
            src_crs=self.crs,
            src_transform=Affine.translation(turn, 0) @ self.file.transform,
            crs=grid.crs,
            transform=grid.transform,
            width=grid.width,
            height=grid.height,
            dtype="float64",
            nodata=np.nan,
            # Exact, so that a camera's pixel gets the same class alone as in a whole map.
            tolerance=1e-9,
            # By default GDAL finds the source's window from a few points, and misses 180 degrees.
            SAMPLE_STEPS=max(*grid.shape, 21),
            SOURCE_EXTRA=2,
        ) as warped:
            values: Array = warped.read(1)
        return values

    def classes(self, grid: Grid, breaks: Sequence[float], nodata: float | None = None) -> Array:
        """Each pixel's class: its value, or the number of its band between breaks."""
        values = self.on(grid)
        values[(values == nodata) | (values <= -9999)] = np.nan
        if breaks:
            return np.where(np.isnan(values), np.nan, np.digitize(values, breaks))
        self._classes_seen.update(np.unique(values[~np.isnan(values)]).tolist())
        if len(self._classes_seen) > _MOST_CLASSES or any(
            value % 1 for value in self._classes_seen
        ):
            raise InputError(
                f"{self.path}: its values are continuous, not classes.\n"
                "Give breaks between bands beside it in the config, such as [500, 1000, 1500]."
            )
        return values

    def close(self) -> None:
        self.file.close()


def class_name(number: float, breaks: Sequence[float] | None) -> str:
    """A class's name in tables.

    >>> [class_name(n, [500, 1000]) for n in range(3)]
    ['below 500', '500 to 1000', '1000 and above']
    """
    if not breaks:
        return f"class {number:.0f}"
    between = [f"{low:g} to {high:g}" for low, high in pairwise(breaks)]
    return [f"below {breaks[0]:g}", *between, f"{breaks[-1]:g} and above"][int(number)]


class Mask:
    """What to leave out: polygons, or the pixels of a raster that are neither 0 nor nodata."""

    def __init__(self, path: Path) -> None:
        self.raster = Overlay(path) if is_raster(path) else None
        self.shapes = cache(partial(project, None if self.raster else read_polygons(path)))
        self.path = path

    def _touches(self, grid: Grid) -> bool:
        return self.raster.touches(grid) if self.raster else touches(self.shapes(grid.crs), grid)

    def check_touches(self, grids: Iterable[Grid]) -> None:
        if not any(map(self._touches, grids)):
            raise InputError(
                f"{self.path}: the mask lies off the rasters, so it would leave nothing out.\n"
                "Check its CRS and the order of its coordinates, or remove mask under [rasters]."
            )

    def on(self, grid: Grid) -> Array:
        if self.raster:
            masked: Array = np.nan_to_num(self.raster.on(grid)) != 0
            return masked
        return burn(self.shapes(grid.crs), grid)

    def close(self) -> None:
        if self.raster:
            self.raster.close()
