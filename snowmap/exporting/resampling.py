"""Move maps to another grid, by nearest neighbour.

GDAL reprojects a raster of pixel numbers once, and each day is then only a look-up. It is called
through rasterio, as rioxarray calls it, since importing xarray would double a short export's time.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pyproj import CRS, Proj, Transformer
from pyproj.exceptions import ProjError
from rasterio.warp import reproject

from snowmap.common.arrays import Array
from snowmap.common.codes import UNKNOWN
from snowmap.errors import ConfigError
from snowmap.rasters.grid import RADIUS, SINUSOIDAL, Grid, Window
from snowmap.rasters.ground_area import pixel_sides_km

_MOST_PIXELS = 200_000_000  # each takes four bytes for its number
_IN_CACHE = 100_000  # pixels


@dataclass(frozen=True)
class Resampling:
    source: Grid
    grid: Grid
    numbers: Array | None = None  # each pixel's place in a flat map, or -1; None if nothing moves

    def __call__(self, values: Array, nodata: int = UNKNOWN) -> Array:
        if self.numbers is None:
            return values
        flat, result = np.append(values, np.uint8(nodata)), np.empty(self.grid.shape, np.uint8)
        for strip in self.grid.strips(_IN_CACHE):
            flat.take(self.numbers[strip.slices], out=result[strip.slices], mode="wrap")
        return result

    def scaled(self, window: Window, height: int, width: int) -> "Resampling":
        """A window of the result, with this many pixels."""
        down, across, part = window.height / height, window.width / width, self.grid.crop(window)
        rows = window.row + ((np.arange(height)[:, None] + 0.5) * down).astype(int)
        cols = window.col + ((np.arange(width) + 0.5) * across).astype(int)
        numbers = (
            rows * self.grid.width + cols if self.numbers is None else self.numbers[rows, cols]
        )
        grid = replace(part, dx=part.dx * across, dy=part.dy * down, height=height, width=width)
        return Resampling(self.source, grid, numbers)


def choose_resampling(source: Grid, crs: Any, resolution: float | None) -> Resampling:
    """With neither a CRS nor a resolution, the maps stay on their own grid."""
    if crs is None and resolution is None:
        return Resampling(source, source)
    target = _parse(source.crs if crs is None else crs, source)
    size = _round_size(source, target) if resolution is None else resolution
    grid = _grid_around(source, target, size)
    numbers = np.empty(grid.shape, np.int32)
    reproject(
        np.arange(source.size, dtype=np.int32).reshape(source.shape), numbers,
        src_crs=source.crs, src_transform=source.transform,
        dst_crs=grid.crs, dst_transform=grid.transform, dst_nodata=-1,
    )  # fmt: skip
    if numbers.max() < 0:
        raise _beyond(target)
    return Resampling(source, grid, numbers)


def pixels_in_words(grid: Grid) -> str:
    crs = CRS.from_wkt(grid.crs)
    unit = {"metre": "m", "degree": "degrees"}.get(_unit(crs), f"({_unit(crs)})")
    return f"{grid.width:,} by {grid.height:,} pixels of {grid.dx:g} {unit} in {crs.name}"


def distortion_in_words(resampling: Resampling) -> str | None:
    """A warning, if counting the new pixels would give areas that are over a tenth wrong."""
    crs = CRS.from_wkt(resampling.grid.crs)
    if resampling.numbers is None or not crs.is_projected:
        return None
    if 0.9 < (scale := Proj(crs).get_factors(*_centre(resampling.source)).areal_scale) < 1.1:
        return None
    return (
        f"{crs.name} draws this region at {scale:.1f} times its true area. If you did not intend "
        f"that, use the region's own UTM zone, {_utm(resampling.source)}."
    )


def _centre(grid: Grid) -> tuple[float, float]:
    west, south, east, north = grid.degrees
    return math.remainder(west + (east - west) % 360 / 2, 360), (south + north) / 2


def _utm(grid: Grid) -> str:
    lon, lat = _centre(grid)
    return f"EPSG:{(32601 if lat >= 0 else 32701) + int(lon + 180) // 6 % 60}"


def _parse(crs: Any, source: Grid) -> CRS:
    try:
        parsed = CRS.from_user_input(crs).to_2d()
        if parsed.is_projected or parsed.is_geographic:
            return parsed
    except ProjError:
        pass
    raise ConfigError(
        f'"{crs}" is not the CRS of a map.\nGive a code. This region\'s UTM zone is {_utm(source)}.'
    )


def _round_size(source: Grid, target: CRS) -> float:
    """A pixel's height in the target's units, to one significant figure: 463 m gives 500."""
    metres = 1000 * pixel_sides_km(source)[1]
    unit = target.axis_info[0].unit_conversion_factor * (RADIUS if target.is_geographic else 1)
    return float(f"{metres / unit:.1g}")


def _grid_around(source: Grid, target: CRS, size: float) -> Grid:
    """A grid that holds all of the source, with its edges on multiples of the pixel size."""
    if not (isinstance(size, int | float | np.number) and 0 < size < math.inf):
        raise ConfigError(f"The resolution is {size!r}.\nGive the pixel size as a number above 0.")
    west, south, east, north = _bounds(source, target)
    if size > max(east - west, north - south):
        raise ConfigError(
            f"At a resolution of {size:g}, one pixel would be larger than the maps.\n"
            f"Give a smaller resolution. Its unit is the {_unit(target)}."
        )
    left, top = math.floor(west / size), math.ceil(north / size)
    height, width = top - math.floor(south / size), math.ceil(east / size) - left
    if height * width > _MOST_PIXELS:
        raise ConfigError(
            f"At a resolution of {size:g}, each map would have {width:,} by {height:,} pixels, "
            f"which is too many.\nGive a larger resolution. Its unit is the {_unit(target)}."
        )
    # Rounding keeps a corner such as 10.005 from becoming 10.004999999999999.
    corner = round(left * size, 12), round(top * size, 12)
    return Grid(target.to_wkt(), *corner, size, size, height, width)


def _bounds(source: Grid, target: CRS) -> tuple[float, float, float, float]:
    west, south, east, north = source.bounds
    y = np.linspace(south, north, 101)[:, None]
    # Some MODIS tiles reach off the globe, where PROJ would wrap them round to its other side.
    edge = (
        (np.pi - 1e-9) * RADIUS * np.cos(y / RADIUS).clip(0) if source.crs == SINUSOIDAL else np.inf
    )
    x, y = np.broadcast_arrays(np.linspace(west, east, 101).clip(-edge, edge), y)
    try:
        x, y = Transformer.from_crs(source.crs, target, always_xy=True).transform(x, y)
    except ProjError:
        x = y = np.array(np.nan)
    # Neighbours that land far apart have the CRS's edge between them, unless they are at a pole.
    if not np.isfinite([x, y]).all() or abs(np.diff(x[1:-1])).max() > np.ptp(x) / 2:
        raise _beyond(target)
    return x.min(), y.min(), x.max(), y.max()


def _beyond(crs: CRS) -> ConfigError:
    return ConfigError(
        f"The maps reach beyond the edge of {crs.name}.\n"
        "Choose a CRS that is meant for their part of the world."
    )


def _unit(crs: CRS) -> str:
    return str(crs.axis_info[0].unit_name)
