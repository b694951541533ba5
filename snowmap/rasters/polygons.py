"""Polygons, laid on a grid by pixel centre. Longitudes wrap."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from rasterio.features import rasterize

from snowmap.common.arrays import Array, BoolArray, FloatArray
from snowmap.common.vectors import layers_of, only_layer, read_layers
from snowmap.errors import InputError
from snowmap.rasters.grid import TURNS, Grid, Window

_DEGREES = "EPSG:4326"
_STEP_DEGREES, _STEP_METRES = 0.002, 200
_SHAPES_AT_ONCE = 200


def read_polygons(path: Path, layer: str | None = None, column: str | None = None) -> Any:
    """A GeoDataFrame in the file's own CRS: of the layer that is named, or that has the column."""
    layers = layers_of(read_layers(path, layer), "Polygon|Collection")
    with_column = {
        name: frame
        for name, frame in layers.items()
        if column and column.casefold() in frame.columns.str.casefold()
    }
    remedy = 'For a boundary, choose one with layer = "..." under [region]. For a mask, save one.'
    frame = only_layer(path, with_column or layers, remedy)
    if frame.crs is None:
        raise InputError(
            f"{path}: the file has no CRS.\nAssign its true one in a GIS, and save it."
        )
    mixed = frame.geom_type == "GeometryCollection"
    frame.loc[mixed, frame.geometry.name] = frame.geometry[mixed].map(_polygons_in)
    frame = frame[frame.geom_type.isin(["Polygon", "MultiPolygon"]) & ~frame.is_empty]
    if frame.empty:
        raise InputError(f"{path}: the file holds no polygons.\nGive areas, not points or lines.")
    return frame


def _polygons_in(shape: Any) -> Any:
    """Keep the polygons, without the stray lines and points that repairing or clipping leaves."""
    import shapely

    parts = [shape]
    while any(hasattr(part, "geoms") for part in parts):
        parts = list(shapely.get_parts(parts))
    return shapely.MultiPolygon([part for part in parts if part.geom_type == "Polygon"])


def box_polygon(bbox: Sequence[float]) -> Any:
    """A polygon from [west, south, east, north] in degrees. Across 180, west is the greater."""
    west, south, east, north = bbox
    return outline([west, south, east if east > west else east + 360, north], _DEGREES)


def outline(bounds: Sequence[float], crs: str) -> Any:
    import geopandas
    import shapely

    frame = geopandas.GeoDataFrame(geometry=[shapely.box(*bounds)], crs=crs)
    if frame.crs.is_geographic:  # no side may be long enough to pass for a jump across 180
        return frame.set_geometry(frame.segmentize(180))
    return frame


def project(polygons: Any, crs: str) -> list[Any]:
    """Shapes in another CRS, with points added every 200 m or so, since straight edges bend."""
    import geopandas

    shapes = polygons.geometry.reset_index(drop=True)
    if shapes.crs.is_geographic:
        crossing = shapes.map(_crosses_180).astype(bool)
        shapes[crossing] = shapes[crossing].map(_split_at_180)
        return list(shapes.segmentize(_STEP_DEGREES).to_crs(crs))
    shapes = shapes.segmentize(_STEP_METRES)
    projected = list(shapes.to_crs(crs))
    if shapes.crs == crs:
        return projected
    for n, shape in enumerate(shapes.to_crs(_DEGREES)):
        if _crosses_180(shape):
            [projected[n]] = project(geopandas.GeoSeries([shape], crs=_DEGREES), crs)
    return projected


def _crosses_180(shape: Any) -> bool:
    """Whether a shape in degrees runs past 180, or has an edge that jumps across it."""
    import shapely

    west, _, east, _ = shape.bounds
    if not np.isfinite(west + east):
        return False
    if west < -180 or east > 180:
        return True
    rings = shapely.get_rings(shapely.get_parts(shape)) if east - west > 180 else ()
    return any(_jumps(shapely.get_coordinates(ring)).any() for ring in rings)


def _jumps(ring: Array) -> Array:
    """The multiple of 360 that makes each edge go the short way. -180 to 180 is left as it is."""
    steps = np.diff(ring[:, 0])
    width, height = np.ptp(ring, axis=0)
    is_box = len(ring) == 5  # the first corner comes twice
    # A box over much of the world is meant as it is written.
    if is_box and (height > 45 or width < 270):
        return np.zeros(len(steps))
    return np.where((np.abs(steps) > 180) & (np.abs(steps) < 360), -360 * np.sign(steps), 0)


def _split_at_180(shape: Any) -> Any:
    """The same ground, as pieces between -180 and 180."""
    import shapely
    from shapely.affinity import translate

    def inside(ring: Any) -> Any:
        points = shapely.get_coordinates(ring)
        turns = np.r_[0, _jumps(points).cumsum()]
        points[:, 0] += turns
        if turns[-1]:  # it goes round a pole
            pole = 90 * np.sign(points[:, 1].mean())
            points = np.r_[points, [[points[-1, 0], pole], [points[0, 0], pole]]]
        whole = shapely.make_valid(shapely.Polygon(points))
        world = shapely.box(-180, -90, 180, 90)
        return shapely.union_all([_polygons_in(translate(whole, turn) & world) for turn in TURNS])

    pieces = [
        inside(part.exterior) - shapely.union_all([inside(hole) for hole in part.interiors])
        for part in shapely.get_parts(shape)
    ]
    return _polygons_in(shapely.GeometryCollection(pieces))


def bounds_of(shapes: Sequence[Any], middle: float | None) -> list[float]:
    """The bounds of projected shapes, or of shapes in degrees within half a turn of `middle`."""
    import shapely

    boxes = shapely.bounds(shapely.get_parts(shapes))
    if middle is not None:
        boxes = np.concatenate([boxes + np.array([turn, 0, turn, 0]) for turn in TURNS])
        west, south, east, north = boxes.T
        west, east = np.clip([west, east], middle - 180, middle + 180)
        boxes = np.c_[west, south, east, north][west < east]
    if not len(boxes):
        return [0, 0, 0, 0]
    west, south, east, north = boxes.T
    bounds = [west.min(), south.min(), east.max(), north.max()]
    return [float(edge) for edge in np.nan_to_num(bounds, nan=0, posinf=0, neginf=0)]


def _each_turn(grid: Grid) -> list[Grid]:
    return [replace(grid, west=grid.west + turn) for turn in (TURNS if grid.in_degrees else [0])]


def touches(shapes: Sequence[Any], grid: Grid) -> bool:
    import shapely

    return any(
        shapely.intersects(shapes, shapely.box(*turned.bounds)).any() for turned in _each_turn(grid)
    )


def burn(shapes: Sequence[Any], grid: Grid) -> BoolArray:
    """Which pixels have their centre in any of the shapes."""
    import shapely

    burnt = np.zeros(grid.shape, np.uint8)
    envelopes = shapely.envelope(shapes)
    for turned in _each_turn(grid):
        near = np.array(shapes)[shapely.intersects(envelopes, shapely.box(*turned.bounds))]
        # rasterio turns every point into Python objects, so thousands of shapes would fill memory.
        for first in range(0, len(near), _SHAPES_AT_ONCE):
            some = list(near[first : first + _SHAPES_AT_ONCE])
            rasterize(some, out=burnt, transform=turned.transform)
    return burnt.view(bool)


def burn_nearby(shapes: Sequence[Any], grid: Grid) -> Iterator[tuple[Window, Array]]:
    """Like `burn`, but only in windows around the shapes, which is quicker for small zones."""
    import shapely

    for turned in _each_turn(grid):
        # Counted in pixels, two zones' shared edge is rounded alike in both their windows.
        scale = 1 / turned.dx, 1 / turned.dy
        shift = -turned.west / turned.dx, -turned.north / turned.dy
        in_pixels = shapely.transform(shapes, partial(_scaled, scale, shift))
        west, south, east, north = np.nan_to_num(shapely.total_bounds(in_pixels))
        left, top = math.floor(max(west, 0)), math.floor(max(-north, 0))
        right, bottom = math.ceil(min(east, grid.width)), math.ceil(min(-south, grid.height))
        if left < right and top < bottom:
            shape, corner = (bottom - top, right - left), Affine(1, 0, left, 0, -1, -top)
            inside = rasterize(list(in_pixels), shape, transform=corner, dtype="uint8")
            yield Window(top, left, *shape), inside > 0


def _scaled(scale: Sequence[float], shift: Sequence[float], points: FloatArray) -> Array:
    return np.asarray(points * scale + shift)
