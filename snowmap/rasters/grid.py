"""One immutable grid that owns the pixel arithmetic."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from affine import Affine
from rasterio.crs import CRS
from rasterio.warp import transform_bounds

from snowmap.common.arrays import Array, BoolArray, FloatArray, IntArray

RADIUS = 6371007.181
TILE_METRES = 1111950.519667
WEST, NORTH = -20015109.354, 10007554.677
MODIS_PIXEL, VIIRS_PIXEL = TILE_METRES / 2400, TILE_METRES / 3000
NATIVE_PIXELS = {"MODIS": MODIS_PIXEL, "VIIRS": VIIRS_PIXEL}
SINUSOIDAL = (
    f'PROJCS["Sinusoidal on the MODIS sphere",GEOGCS["MODIS sphere",DATUM["MODIS_sphere",'
    f'SPHEROID["MODIS sphere",{RADIUS},0]],PRIMEM["Greenwich",0],'
    'UNIT["degree",0.0174532925199433]],PROJECTION["Sinusoidal"],'
    'PARAMETER["longitude_of_center",0],PARAMETER["false_easting",0],'
    'PARAMETER["false_northing",0],UNIT["metre",1]]'
)

TURNS = (0, -360, 360)  # longitudes that differ by one of these are the same
TOLERANCE = 1e-3  # of a pixel
_NUDGE = 1e-7  # of a pixel, so that rounding cannot put a point on either side of an edge
STRIP_PIXELS = 6_000_000  # a whole MODIS tile
MAX_SIDE, MAX_PIXELS = 200_000, 4_000_000_000


class Window(NamedTuple):
    row: int
    col: int
    height: int
    width: int

    @classmethod
    def around(cls, rows: IntArray, cols: IntArray) -> "Window":
        return cls(int(rows.min()), int(cols.min()), int(np.ptp(rows)) + 1, int(np.ptp(cols)) + 1)

    @classmethod
    def enclosing(cls, windows: Sequence["Window"]) -> "Window":
        row, col = min(w.row for w in windows), min(w.col for w in windows)
        bottom = max(w.row + w.height for w in windows)
        return cls(row, col, bottom - row, max(w.col + w.width for w in windows) - col)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.height), slice(self.col, self.col + self.width)

    def holds(self, rows: IntArray, cols: IntArray) -> BoolArray:
        in_rows = (self.row <= rows) & (rows < self.row + self.height)
        return in_rows & (self.col <= cols) & (cols < self.col + self.width)

    def overlap(self, other: "Window") -> "Window | None":
        row, col = max(self.row, other.row), max(self.col, other.col)
        height = min(self.row + self.height, other.row + other.height) - row
        width = min(self.col + self.width, other.col + other.width) - col
        return Window(row, col, height, width) if height > 0 and width > 0 else None

    def blocks(self, shape: tuple[int, int]) -> Iterator[tuple["Window", "Window"]]:
        """The blocks of this shape that it touches, each with the part that it shares."""
        (height, width), (rows, cols) = shape, self.slices
        for row in range(self.row // height * height, rows.stop, height):
            for col in range(self.col // width * width, cols.stop, width):
                block = Window(row, col, height, width)
                if shared := block.overlap(self):
                    yield block, shared

    def strips(self, pixels: int) -> Iterator["Window"]:
        """Full-width windows of about this size, on the row boundaries of tiled files."""
        rows = max(pixels // self.width, 16)
        if rows < self.height:  # down to a multiple of 512, or else to a power of two
            rows = rows // 512 * 512 or 2 ** int(math.log2(rows))
        for row in range(0, self.height, rows):
            yield self._replace(row=self.row + row, height=min(rows, self.height - row))

    def within(self, outer: "Window") -> "Window":
        """The same pixels, counted from `outer`'s corner."""
        return self._replace(row=self.row - outer.row, col=self.col - outer.col)


def by_block(rows: IntArray, cols: IntArray, shape: tuple[int, int]) -> list[Array]:
    """The numbers of the pixels in each block of this shape that has any."""
    blocks = rows // shape[0] * MAX_SIDE + cols // shape[1]
    order = np.argsort(blocks, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1) if len(order) else []


@dataclass(frozen=True)
class Grid:
    """A north-up grid. `dx` and `dy` are both positive."""

    crs: str
    west: float
    north: float
    dx: float
    dy: float
    height: int
    width: int

    @classmethod
    def of(cls, crs: Any, transform: Affine, shape: Sequence[int]) -> "Grid":
        wkt = true_crs(_as_wkt(crs if isinstance(crs, str) else crs.to_wkt()), abs(transform.a))
        west, north, dx, dy = map(float, (transform.c, transform.f, transform.a, -transform.e))
        return cls(wkt, west, north, dx, dy, int(shape[0]), int(shape[1]))

    @property
    def values(self) -> tuple[str, float, float, float, float, int, int]:
        """The fields as a tuple for hashing, which stays the same if this class changes."""
        return self.crs, self.west, self.north, self.dx, self.dy, self.height, self.width

    @property
    def transform(self) -> Affine:
        return Affine(self.dx, 0, self.west, 0, -self.dy, self.north)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        return self.height * self.width

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def too_large(self) -> bool:
        return max(self.shape) > MAX_SIDE or self.size > MAX_PIXELS

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        south, east = self.north - self.height * self.dy, self.west + self.width * self.dx
        return self.west, south, east, self.north

    @property
    def in_degrees(self) -> bool:
        return bool(_parsed(self.crs).is_geographic)

    @property
    def degrees(self) -> tuple[float, float, float, float]:
        """West, south, east and north, in degrees. Across 180, west is the greater."""
        if self.crs != SINUSOIDAL:
            west, south, east, north = transform_bounds(self.crs, "EPSG:4326", *self.bounds)
            if east - west >= 360:
                return -180, south, 180, north
            return (west + 180) % 360 - 180, south, math.remainder(east, 360), north
        # Corners of tiles at the map's edge lie off the globe, where PROJ wraps them around.
        left, bottom, right, top = (edge / RADIUS for edge in self.bounds)
        nearest_equator = min(max(0, bottom), top)
        latitudes = np.clip([bottom, top, nearest_equator], -np.pi / 2, np.pi / 2)
        longitudes = np.degrees(np.outer([left, right], 1 / np.cos(latitudes))).clip(-180, 180)
        south, north = np.degrees(latitudes[:2]).tolist()
        return float(longitudes.min()), south, float(longitudes.max()), north

    @property
    def latitude(self) -> float:
        _, south, _, north = self.degrees
        return (south + north) / 2

    def centres(self) -> tuple[Array, Array]:
        """The y of each row and the x of each column, equal to rioxarray's to the last bit."""
        return (
            np.arange(self.height) * -self.dy + (self.north - self.dy / 2),
            np.arange(self.width) * self.dx + (self.west + self.dx / 2),
        )

    def crop(self, window: Window) -> "Grid":
        """A window of this grid, which may reach beyond it."""
        west, north = self.west + window.col * self.dx, self.north - window.row * self.dy
        return replace(self, west=west, north=north, height=window.height, width=window.width)

    def place(self, other: "Grid") -> Window | None:
        """Where `other` lies on this grid, or None if their pixels do not line up."""
        if not same_crs(self.crs, other.crs):
            return None
        west, south, east, north = other.bounds
        row, col = (self.north - north) / self.dy, (west - self.west) / self.dx
        edges = row, col, (self.north - south) / self.dy, (east - self.west) / self.dx
        window = Window(round(row), round(col), *other.shape)
        exact = window.row, window.col, window.row + other.height, window.col + other.width
        aligned = all(abs(a - b) <= TOLERANCE for a, b in zip(edges, exact, strict=True))
        return window if aligned else None

    def agrees(self, other: "Grid") -> bool:
        return self.place(other) == self.whole

    def around(self, windows: Sequence[Window]) -> "Grid":
        """The smallest grid that holds all these windows of this one."""
        return self.crop(Window.enclosing(windows))

    def centred_in(self, bounds: Sequence[float]) -> Window:
        """The pixels whose centres lie within the bounds."""
        west, south, east, north = bounds
        row = math.ceil((self.north - north) / self.dy - 0.5)
        col = math.ceil((west - self.west) / self.dx - 0.5)
        bottom = math.floor((self.north - south) / self.dy - 0.5)
        right = math.floor((east - self.west) / self.dx - 0.5)
        return Window(row, col, bottom - row + 1, right - col + 1)

    def strips(self, pixels: int = STRIP_PIXELS) -> Iterator[Window]:
        return self.whole.strips(pixels)

    def rows_and_cols(self, lon: FloatArray, lat: FloatArray) -> tuple[Array, Array]:
        """The row and column that contains each point, as floats, on the grid or beyond it."""
        x, y = _from_degrees(self.crs).transform(np.asarray(lon, float), np.asarray(lat, float))
        if self.in_degrees:
            x = np.where(x < self.west - self.dx, x + 360, x)
            west, _, east, _ = self.bounds
            for turn in TURNS[1:]:
                off = (x < west - _NUDGE * self.dx) | (x >= east)
                x = np.where(off & (west <= x + turn) & (x + turn < east), x + turn, x)
        rows = np.floor((self.north - y) / self.dy + _NUDGE)
        cols = np.floor((x - self.west) / self.dx + _NUDGE)
        return rows, cols

    def to_degrees(self, rows: FloatArray, cols: FloatArray) -> tuple[Array, Array]:
        """The longitude and latitude of places that are given in pixels. NaN off the globe."""
        x, y = self.west + cols * self.dx, self.north - rows * self.dy
        transform = _from_degrees(self.crs).transform
        lon, lat = transform(x, y, direction="INVERSE")
        is_real = np.isclose(transform(lon, lat)[0], x, rtol=0, atol=self.dx)
        return np.where(is_real, lon, np.nan), np.where(is_real, lat, np.nan)

    def locate(self, lon: FloatArray, lat: FloatArray) -> tuple[Array, Array, Array]:
        """Which points lie on the grid, and the row and column of each of those."""
        rows, cols = self.rows_and_cols(lon, lat)
        inside = (rows >= 0) & (rows < self.height) & (cols >= 0) & (cols < self.width)
        return np.flatnonzero(inside), rows[inside].astype(int), cols[inside].astype(int)


@cache
def _as_wkt(text: str) -> str:
    return str(CRS.from_user_input(text).to_wkt())


@cache
def _parsed(wkt: str) -> CRS:
    return CRS.from_wkt(wkt)


@cache
def _from_degrees(wkt: str) -> Any:
    from pyproj import Transformer

    return Transformer.from_crs("EPSG:4326", wkt, always_xy=True)


@cache
def same_crs(first: str, second: str) -> bool:
    """Whether two texts mean one system. Containers spell names and axis order differently."""
    if first == second:
        return True
    one, other = _parsed(first), _parsed(second)
    return bool(one == other or (one.to_dict() and one.to_dict() == other.to_dict()))


@cache
def true_crs(wkt: str, pixel: float) -> str:
    """Give the MODIS sphere one spelling, and restore it where Earth Engine wrote WGS 84."""
    if "sinusoidal" not in wkt.lower():
        return wkt
    terms = _parsed(wkt).to_dict()
    if terms.get("proj") != "sinu" or any(terms.get(key) for key in ("lon_0", "x_0", "y_0")):
        return wkt
    sphere = abs(terms.get("R", terms.get("a", 0)) - RADIUS) < 0.01
    native = min(abs(pixel - MODIS_PIXEL), abs(pixel - VIIRS_PIXEL)) < 1e-3
    return SINUSOIDAL if sphere or native or "modis" in wkt.lower() else wkt


def tile_grid(h: int, v: int, side: int = 2400) -> Grid:
    pixel = TILE_METRES / side
    return Grid(
        SINUSOIDAL, WEST + h * TILE_METRES, NORTH - v * TILE_METRES, pixel, pixel, side, side
    )
