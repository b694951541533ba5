"""Boundaries, masks, terrain and land cover, laid on an NDSI grid by pixel centre."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.features import rasterize
from rasterio.vrt import WarpedVRT

from snowmap.codes import Array
from snowmap.errors import InputError
from snowmap.files import require
from snowmap.rasters.formats import GDAL_SUFFIXES
from snowmap.rasters.grid import Grid, true_crs


def is_raster(path: Path) -> bool:
    return path.suffix.lower() in GDAL_SUFFIXES


def read_polygons(path: Path) -> Any:
    """A GeoDataFrame of the file's polygons, in its own CRS."""
    from snowmap.vectors import read_vector

    frame = read_vector(path)
    if frame.crs is None:
        raise InputError(
            f"{path}: the file has no CRS.\nAssign its true one in a GIS, and save it."
        )
    frame = frame[frame.geom_type.isin(["Polygon", "MultiPolygon"]) & ~frame.is_empty]
    if frame.empty:
        raise InputError(f"{path}: the file holds no polygons.\nGive areas, not points or lines.")
    return frame


def box_polygon(bbox: Sequence[float]) -> Any:
    import geopandas
    import shapely

    return geopandas.GeoDataFrame(geometry=[shapely.box(*bbox)], crs="EPSG:4326")


def project(polygons: Any, crs: str) -> list[Any]:
    """Shapes in another CRS, with points added every 200 m or so, since straight edges bend."""
    step = 0.002 if polygons.crs.is_geographic else 200
    return list(polygons.geometry.segmentize(step).to_crs(crs))


def burn(shapes: Sequence[Any], grid: Grid) -> Array:
    """Which pixels have their centre in any of the shapes."""
    import shapely

    near = np.array(shapes)[shapely.intersects(shapely.envelope(shapes), shapely.box(*grid.bounds))]
    if not len(near):
        return np.zeros(grid.shape, bool)
    burnt: Array = rasterize(list(near), grid.shape, transform=grid.transform, dtype="uint8") > 0
    return burnt


class Overlay:
    """A raster on any grid, read at the centres of another grid's pixels. NaN where it has none."""

    def __init__(self, path: Path) -> None:
        self.path, self._found = path, set[float]()
        try:
            self.file = rasterio.open(require(path), OVERVIEW_LEVEL="NONE")
        except rasterio.RasterioIOError as error:
            raise InputError(f"{path}: not a readable raster ({error}).\nGive a GeoTIFF.") from None
        if not self.file.crs:
            raise InputError(f"{path}: the raster has no CRS.\nAssign its true one, and save it.")

    def on(self, grid: Grid) -> Array:
        with WarpedVRT(
            self.file,
            src_crs=true_crs(self.file.crs.to_wkt(), abs(self.file.transform.a)),
            crs=grid.crs,
            transform=grid.transform,
            width=grid.width,
            height=grid.height,
            dtype="float64",
            nodata=np.nan,
            # Exact, so that a camera's pixel gets the same class alone as in a whole map.
            tolerance=1e-9,
        ) as warped:
            values: Array = warped.read(1)
        return values

    def classes(self, grid: Grid, breaks: Sequence[float], nodata: float | None = None) -> Array:
        """Each pixel's class: its value, or the number of its band between breaks."""
        values = self.on(grid)
        values[(values == nodata) | (values <= -9999)] = np.nan
        if breaks:
            return np.where(np.isnan(values), np.nan, np.digitize(values, breaks))
        self._found.update(np.unique(values[~np.isnan(values)]).tolist())
        if len(self._found) > 50 or any(value % 1 for value in self._found):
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

    def on(self, grid: Grid) -> Array:
        if self.raster:
            masked: Array = np.nan_to_num(self.raster.on(grid)) != 0
            return masked
        return burn(self.shapes(grid.crs), grid)

    def close(self) -> None:
        if self.raster:
            self.raster.close()
