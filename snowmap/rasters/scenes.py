"""A scene is one day of one sensor on one grid, wherever it is stored."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from snowmap.common.products import instrument_in, instrument_of, rank_of
from snowmap.rasters.grid import NATIVE_PIXELS, SINUSOIDAL, Grid
from snowmap.rasters.partial import PartialRaster


class Address(NamedTuple):
    """Where one layer's pixels are: a band, a named layer, or a time step of a variable."""

    path: str
    layer: str = ""
    step: int = 1
    nodata: float | None = None


@dataclass(frozen=True)
class Scene:
    id: str  # changes whenever the pixels may have
    name: str  # of the raster that it came from
    file_id: str  # likewise; see `RasterFile.id`
    date: date
    grid: Grid
    address: Address
    product: str | None = None
    tile: str = ""
    production: str = ""
    unit_scale: bool = False  # stored from -1 to 1
    simulated: bool = False
    persistence: Address | None = None
    qa: Address | None = None
    usable_qa: tuple[int, ...] = ()
    parts: tuple[PartialRaster, ...] = ()  # for each of its layers that lacks some blocks
    depth: int = 1  # days that its file compresses together
    flags: Address | None = None
    shows_cloud: bool = False  # true only if that is known without reading it
    zero_padding: bytes = b""  # a packed mask
    corrections: tuple["Scene", ...] = ()  # later exports, which replace it where they have data
    is_frozen: bool = False  # read back from a map, so its NDSI is only 0 or 100

    @property
    def path(self) -> str:
        return self.address.path

    @property
    def rank(self) -> int:
        return rank_of(self.product)

    @property
    def instrument(self) -> str | None:
        """MODIS or VIIRS: by product, else by a word in the name, else by native pixel size."""
        if known := instrument_of(self.product) or instrument_in(self.name):
            return known
        sizes = NATIVE_PIXELS if self.grid.crs == SINUSOIDAL else {}
        return next((name for name, size in sizes.items() if abs(self.grid.dx - size) < 0.01), None)
