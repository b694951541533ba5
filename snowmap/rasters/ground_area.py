"""The ground area of pixels, on any grid."""

from functools import lru_cache

import numpy as np
from rasterio.crs import CRS as RasterCRS

from snowmap.common.arrays import Array, FloatArray
from snowmap.rasters.grid import SINUSOIDAL, Grid, Window

# Scale changes slowly across a projected grid, so one pixel stands for a patch this wide.
_PATCH_METRES = 4000
_KM_PER_DEGREE = 111.2


@lru_cache(maxsize=16)
def pixel_km2(grid: Grid) -> FloatArray:
    """Square kilometres on the CRS's own ellipsoid, in an array that broadcasts over the grid."""
    if grid.crs == SINUSOIDAL:
        return np.array(grid.dx * grid.dy / 1e6)
    from pyproj import CRS

    crs = CRS.from_wkt(grid.crs)
    y, x = grid.centres()
    if crs.is_geographic:
        return _measure(grid, x[:1], y)
    metres = grid.dx * crs.axis_info[0].unit_conversion_factor
    step = max(1, int(_PATCH_METRES / metres))
    shift = (step - 1) / 2
    patches = _measure(grid, x[::step] + shift * grid.dx, y[::step] - shift * grid.dy)
    return patches.repeat(step, 0)[: grid.height].repeat(step, 1)[:, : grid.width]


def _measure(grid: Grid, x: Array, y: Array) -> Array:
    """Half the cross product of each pixel's diagonals, in Earth-centred coordinates."""
    from pyproj import CRS, Transformer

    crs = CRS.from_wkt(grid.crs)
    geod = crs.get_geod()
    if geod is None:
        raise ValueError("a grid's CRS always has an ellipsoid")
    to_degrees = Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)

    def corner(east: float, north: float) -> Array:
        xs, ys = np.meshgrid(x + east * grid.dx, y + north * grid.dy)
        lon, lat = np.radians(to_degrees.transform(xs, ys))
        normal = geod.a / np.sqrt(1 - geod.es * np.sin(lat) ** 2)
        ring, up = normal * np.cos(lat), normal * (1 - geod.es) * np.sin(lat)
        return np.stack([ring * np.cos(lon), ring * np.sin(lon), up], axis=-1)

    with np.errstate(invalid="ignore"):  # corners off the globe
        cross = np.cross(
            corner(0.5, 0.5) - corner(-0.5, -0.5), corner(-0.5, 0.5) - corner(0.5, -0.5)
        )
    area: Array = np.nan_to_num(np.linalg.norm(cross, axis=-1) / 2e6)
    return area


def pixel_sides_km(grid: Grid) -> tuple[float, float]:
    """About how wide and high the middle pixel is, for a picture's proportions and scale."""
    crs = RasterCRS.from_wkt(grid.crs)
    if crs.is_geographic:
        shrinkage = float(np.cos(np.radians(grid.latitude)))
        return _KM_PER_DEGREE * grid.dx * shrinkage, _KM_PER_DEGREE * grid.dy
    middle = grid.crop(Window(grid.height // 2, grid.width // 2, 1, 1))
    scale = float(np.sqrt(pixel_km2(middle).mean() / (grid.dx * grid.dy))) or 1e-3
    return scale * grid.dx, scale * grid.dy


def aspect_of(grid: Grid) -> float:
    """A picture's width over its height."""
    width, height = pixel_sides_km(grid)
    return width * grid.width / (height * grid.height)
