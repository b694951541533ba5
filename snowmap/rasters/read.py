"""Read scenes as codes: windows and single pixels."""

from functools import partial
from typing import Self

import numpy as np
import rasterio

from snowmap.common.arrays import Array, Codes, IntArray
from snowmap.common.codes import FILL, NO_DECISION, decode, with_flags
from snowmap.rasters import zero_padding
from snowmap.rasters.cog_reader import OWN_LAYER, StoredRaster
from snowmap.rasters.formats import open_container, reading
from snowmap.rasters.formats.base import Container
from snowmap.rasters.formats.slabs import days_together
from snowmap.rasters.grid import Grid, Window, by_block
from snowmap.rasters.mosaic import Piece, mosaic
from snowmap.rasters.scenes import Address, Scene
from snowmap.rasters.values import hide_unseen, to_codes

_KEPT_OPEN = 4


def days_a_task(grid: Grid, depth: int = 1) -> int:
    """How many days one task should read: many, if they are small or compressed together."""
    return max(min(64, 24_000_000 // grid.size), days_together(grid, depth))


class Reader:
    """Reads for one task. It keeps the last few files open, which stacks and strips need."""

    def __init__(self) -> None:
        self._open: dict[str, Container | StoredRaster] = {}
        # GDAL would otherwise cache a twentieth of the machine's memory in each process.
        self._env = rasterio.Env(GDAL_CACHEMAX=128 * 2**20)

    def __enter__(self) -> Self:
        self._env.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            self._open.popitem()[1].close()
        self._env.__exit__()

    def _container(self, address: Address) -> Container | StoredRaster:
        path = address.path
        with reading(path):
            if path in self._open:
                container = self._open.pop(path)
            elif address.layer == OWN_LAYER:
                container = StoredRaster(path)
            else:
                container = open_container(path, pixels_only=True)
        self._open[path] = container
        if len(self._open) > _KEPT_OPEN:
            self._open.pop(next(iter(self._open))).close()
        return container

    def stored(self, address: Address, window: Window) -> Array:
        with reading(address.path):
            return self._container(address).read(address.layer, address.step, window)

    def has_checksums(self, address: Address) -> bool:
        """Whether this is a DEFLATE GeoTIFF, in which any damage shows when it is read."""
        return getattr(self._container(address), "blocks", None) is not None

    def codes(self, scene: Scene, window: Window) -> Codes:
        codes = self.stored(address := scene.address, window)
        if address.layer != OWN_LAYER:
            codes = to_codes(codes, address.nodata, unit_scale=scene.unit_scale, path=scene.path)
        if scene.flags:
            codes = with_flags(codes, decode(self.stored(scene.flags, window)))
        if scene.persistence:
            codes = hide_unseen(codes, self.stored(scene.persistence, window))
        if scene.qa:
            qa = self.stored(scene.qa, window)
            poor = np.all([qa != value for value in scene.usable_qa], axis=0)
            codes = np.where(poor & (codes <= 100), np.uint8(NO_DECISION), codes)
        if scene.zero_padding:
            padding = zero_padding.unpack(scene.zero_padding, scene.grid.height, window)
            codes = zero_padding.without_padding(codes, padding)
        if scene.corrections:
            later = mosaic(map(self.piece, scene.corrections), scene.grid, window)
            codes = np.where(later == FILL, codes, np.uint8(FILL))
        return codes

    def piece(self, scene: Scene) -> Piece:
        return Piece(scene.grid, partial(self.codes, scene))

    def codes_at(self, scene: Scene, rows: IntArray, cols: IntArray) -> Array:
        """Read single pixels, from only the blocks that hold them."""
        # Days that are compressed together are best read as one window, which is then kept.
        shape = self._container(scene.address).block_shape() if scene.depth == 1 else None
        height, width = shape or scene.grid.shape
        codes = np.empty(len(rows), np.uint8)
        # Strips of a row or two are grouped, because each read has a cost of its own.
        for members in by_block(rows, cols, (max(height, 32), width)):
            r, c = rows[members], cols[members]
            window = Window.around(r, c)
            codes[members] = self.codes(scene, window)[r - window.row, c - window.col]
        return codes
