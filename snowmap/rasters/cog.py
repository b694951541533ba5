"""Write cloud-optimised GeoTIFFs, strip by strip.

GDAL's COG driver holds the whole raster, writes it twice, and offers no run-length DEFLATE, which
on snow maps is both quicker and smaller. Writing is much of a map's cost, so the tiles are
laid out here. GDAL still encodes the CRS.
"""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from io import BytesIO
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
from isal import isal_zlib
from rasterio.io import MemoryFile
from zlib_ng import zlib_ng

from snowmap.common.arrays import Array
from snowmap.common.bands import Band
from snowmap.errors import OutputError
from snowmap.rasters.formats.tiff_directory import VALUE_BYTES, Tag, Tags, directories, read_at
from snowmap.rasters.grid import Grid

TILE = 512
_ASCII, _SHORT, _LONG, _DOUBLE = 2, 3, 4, 12
# GDAL recognises a COG by this declaration after the TIFF header.
_LAYOUT = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n "
)
_PREAMBLE = b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n" % len(_LAYOUT) + _LAYOUT


@dataclass
class _Level:
    height: int
    width: int
    rows: int = 0  # received so far
    waiting: list[Array] = field(default_factory=list)
    tiles: list[bytes] = field(default_factory=list)


class CogWriter:
    """Builds a file from rows given from the top down, and holds them compressed until `save`."""

    def __init__(
        self, grid: Grid, band: Band, metadata: Mapping[str, object], *, overviews: bool = True
    ) -> None:
        self.grid, self.band, self.metadata = grid, band, metadata
        self.side = min(TILE, -(-max(grid.shape) // 16) * 16)
        self.levels = [_Level(*grid.shape)]
        while overviews and max((last := self.levels[-1]).height, last.width) > TILE:
            self.levels.append(_Level(-(-last.height // 2), -(-last.width // 2)))

    def add(self, rows: Array) -> None:
        rows = rows.astype(np.dtype(self.band.dtype).newbyteorder("<"), copy=False)
        for level in self.levels:
            # Overviews take every second pixel, so they hold no value that the raster lacks.
            coarser = np.ascontiguousarray(rows[level.rows % 2 :: 2, ::2])
            level.rows += len(rows)
            level.waiting.append(rows)
            self._compress(level)
            rows = coarser

    def add_tile(self, values: Array | None) -> None:
        """In place of `add`, for NDSI with no overviews: the next tile, or None for no data."""
        level, shape = self.levels[0], (self.side, self.side)
        if values is None:
            level.tiles.append(_even_tile(np.uint8(self.band.nodata), shape))
        else:
            level.tiles.append(_deflate_tile(self._padded(values), _deflate_ndsi))
        level.rows = self.grid.height

    def _padded(self, part: Array) -> Array:
        if part.shape == (self.side, self.side):
            return np.ascontiguousarray(part)
        tile = np.full((self.side, self.side), self.band.nodata, part.dtype)
        tile[: part.shape[0], : part.shape[1]] = part
        return tile

    def _compress(self, level: _Level) -> None:
        side, held = self.side, sum(map(len, level.waiting))
        ready = held if level.rows == level.height else held // side * side
        if not ready:
            return
        rows = np.concatenate(level.waiting) if len(level.waiting) > 1 else level.waiting[0]
        for top in range(0, ready, side):
            for left in range(0, level.width, side):
                part = rows[top : top + side, left : left + side]
                level.tiles.append(_deflate_tile(self._padded(part)))
        level.waiting = [rows[ready:].copy()] if ready < held else []

    def save(self, path: Path) -> None:
        if self.levels[0].rows != self.grid.height:
            raise ValueError(f"{self.levels[0].rows} rows were given for {self.grid.height}")
        start = 8 + len(_PREAMBLE) + len(_PREAMBLE) % 2
        tables = [self._tags(level) for level in self.levels]
        # Directories come first, then the tiles from the coarsest level to the finest.
        position = start + sum(len(_directory(tags, 0, last=True)) for tags in tables)
        body = []
        for level, tags in zip(self.levels[::-1], tables[::-1], strict=True):
            offsets = []
            for tile in level.tiles:
                offsets.append(position + 4)
                body += [struct.pack("<I", len(tile)), tile, tile[-4:]]
                position += len(tile) + 8
            tags[Tag.TILE_OFFSETS] = _longs(*offsets)
        head = (b"II*\0" + struct.pack("<I", start) + _PREAMBLE).ljust(start, b"\0")
        for tags in tables:
            head += _directory(tags, len(head), last=tags is tables[-1])
        with path.open("wb") as file:
            file.writelines([head, *body])

    def _tags(self, level: _Level) -> Tags:
        band, dtype = self.band, np.dtype(self.band.dtype)
        overview = level is not self.levels[0]
        sizes = _longs(*map(len, level.tiles))
        tags: Tags = {
            254: _longs(overview),
            Tag.WIDTH: _longs(level.width),
            Tag.HEIGHT: _longs(level.height),
            Tag.BITS: _short(8 * dtype.itemsize),
            259: _short(8),  # DEFLATE
            262: _short(3 if band.categories else 1),  # palette or grey
            277: _short(1),  # bands
            284: _short(1),  # interleaving
            Tag.TILE_WIDTH: _short(self.side),
            Tag.TILE_HEIGHT: _short(self.side),
            Tag.TILE_OFFSETS: sizes,  # holds the place of the offsets
            Tag.TILE_LENGTHS: sizes,
            Tag.SAMPLE_FORMAT: _short({"u": 1, "i": 2, "f": 3}[dtype.kind]),
            42113: (_ASCII, b"%d\0" % band.nodata),
        }
        if band.categories:
            palette = np.zeros((3, 256), "<u2")
            for value, category in band.categories.items():
                palette[:, value] = np.multiply(category.colour, 257)  # from 8 bits to 16
            tags[320] = _SHORT, palette.tobytes()
        if not overview:
            items = [
                f'<Item name="{k}">{escape(escape(str(v)))}</Item>'
                for k, v in self.metadata.items()
            ]
            items.append(
                f'<Item name="DESCRIPTION" sample="0" role="description">{band.description}</Item>'
            )
            tags[Tag.GDAL_METADATA] = (
                _ASCII,
                f"<GDALMetadata>{''.join(items)}</GDALMetadata>\0".encode(),
            )
            tags |= _geo_tags(self.grid)
        return tags


def coarsest_step(grid: Grid) -> int:
    """The n for which the coarsest overview holds every nth pixel, along both axes."""
    return 1 << ((max(grid.shape) - 1) // TILE).bit_length()


def deflate(values: Array) -> bytes:
    strategy = zlib_ng.Z_RLE if values.itemsize == 1 else zlib_ng.Z_DEFAULT_STRATEGY
    stream = zlib_ng.compressobj(2, strategy=strategy)
    return stream.compress(values.data) + stream.flush()


def _deflate_ndsi(values: Array) -> bytes:
    """NDSI has few runs, and on it ISA-L is twice as quick as run-length DEFLATE."""
    return isal_zlib.compress(values.data, 1)


def _deflate_tile(tile: Array, compress: Callable[[Array], bytes] = deflate) -> bytes:
    """Compress a tile. One of a single value, as over sea or padding, is compressed only once."""
    first = tile[0, 0]
    is_even = (tile[-1] == first).all() and (tile == first).all()
    return _even_tile(first, tile.shape) if is_even else compress(tile)


@lru_cache(maxsize=64, typed=True)
def _even_tile(value: np.generic, shape: tuple[int, int]) -> bytes:
    return deflate(np.full(shape, value, value.dtype.newbyteorder("<")))


def write_cog(
    path: Path, values: Array, grid: Grid, band: Band, metadata: Mapping[str, object]
) -> None:
    writer = CogWriter(grid, band, metadata)
    writer.add(values)
    writer.save(path)


def _short(value: int) -> tuple[int, bytes]:
    return _SHORT, struct.pack("<H", value)


def _longs(*values: int) -> tuple[int, bytes]:
    return _LONG, struct.pack(f"<{len(values)}I", *values)


def _directory(tags: Tags, start: int, *, last: bool) -> bytes:
    """One image file directory, followed by the values that are too long to stand in it."""
    entries, values = struct.pack("<H", len(tags)), b""
    after = start + 2 + 12 * len(tags) + 4
    for tag, (kind, value) in sorted(tags.items()):
        entries += struct.pack("<HHI", tag, kind, len(value) // VALUE_BYTES.get(kind, 1))
        if len(value) <= 4:
            entries += value.ljust(4, b"\0")
        else:
            entries += struct.pack("<I", after + len(values))
            values += value + b"\0" * (len(value) % 2)
    return entries + struct.pack("<I", 0 if last else after + len(values)) + values


@lru_cache(maxsize=64)
def _geo_tags(grid: Grid) -> Tags:
    """The georeferencing tags that GDAL gives a one-pixel file at this grid's corner."""
    with MemoryFile() as memory:
        memory.open(
            driver="GTiff", width=1, height=1, count=1, dtype="uint8",
            crs=grid.crs, transform=grid.transform, endianness="little",
        ).close()  # fmt: skip
        read = partial(read_at, BytesIO(memory.read()))
    tags = next(directories(read)).geo_tags(read)
    if Tag.GEO_KEYS not in tags:  # GDAL would put this CRS in a file beside the GeoTIFF
        raise OutputError(
            "A GeoTIFF cannot hold this CRS, so the maps would have no place on the Earth.\n"
            "Use a CRS that has an EPSG code. An export can also be a NetCDF file."
        )
    return tags
