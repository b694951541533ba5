"""Small pictures of maps. A day's has only its snow and bare ground, and lies over a basemap."""

from dataclasses import dataclass
from enum import IntEnum
from io import BytesIO
from itertools import count
from zlib import Z_RLE

import numpy as np

from snowmap.common.arrays import Array, BoolArray, ByteArray, Codes
from snowmap.common.codes import FILL, MASKED, OUTSIDE
from snowmap.rasters.grid import Grid
from snowmap.report import colours


class Cover(IntEnum):
    """What is drawn under a pixel that a map leaves unknown."""

    LAND = 0
    WATER = 1
    MASKED = 2
    OUTSIDE = 3


COVER_COLOURS = [colours.UNSEEN, colours.WATER, colours.MASKED, colours.OUTSIDE]
CLASS_COLOURS = [colours.MAP_BARE, colours.MAP_SNOW]
CLASS_KEY = {"Snow": colours.MAP_SNOW, "Bare": colours.MAP_BARE}
UNSEEN_KEY = {"Cloud, night or no data": colours.UNSEEN}
LEAST_DATED = 0.01  # of the land: with fewer dates, a panel of them would look blank


@dataclass(frozen=True)
class Basemap:
    """The `Cover` of the domain that the report shows, thinned as its coarsest overview is."""

    tile: str
    grid: Grid
    width: int
    pixels: bytes

    @property
    def cover(self) -> Array:
        return np.frombuffer(self.pixels, np.uint8).reshape(-1, self.width)

    @property
    def key(self) -> dict[str, str]:
        """The legend's entries for whatever it has besides land."""
        others = Cover.WATER, Cover.MASKED, Cover.OUTSIDE
        return {c.name.capitalize(): COVER_COLOURS[c] for c in others if c in self.pixels}

    def png(self) -> bytes:
        return _png(self.cover, COVER_COLOURS)


def cover_of(codes: Codes, is_water: BoolArray) -> ByteArray:
    kinds = [(codes == OUTSIDE) | (codes == FILL), codes == MASKED, is_water]
    return np.select(kinds, [Cover.OUTSIDE, Cover.MASKED, Cover.WATER], Cover.LAND).astype(np.uint8)


def day_png(snow: Array, most_bytes: int) -> bytes:
    """Encode a map as PNG, at a lower resolution if it would otherwise be too large."""
    classes = np.minimum(snow, len(CLASS_COLOURS))
    pictures = (_png(classes[::step, ::step], CLASS_COLOURS) for step in count(1))
    return next(picture for picture in pictures if len(picture) <= most_bytes)


def _png(values: Array, palette: list[str]) -> bytes:
    """Encode a paletted PNG, in which the value after the palette's last is transparent."""
    from PIL import Image

    image, file = Image.fromarray(values), BytesIO()
    image.putpalette(bytes.fromhex("".join(palette).replace("#", "")) + bytes(3))
    image.save(file, "png", transparency=len(palette), compress_type=Z_RLE)  # small, and quick
    return file.getvalue()
