"""The ground that a region needs: its tiles, and the blocks within each."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import shapely

from snowmap.rasters.grid import Window, tile_grid


class Tiling(NamedTuple):
    """How a raster on the sinusoidal grid is cut into blocks, which are numbered row by row."""

    bounds: tuple[float, float, float, float]
    shape: tuple[int, int]
    block_shape: tuple[int, int]

    @classmethod
    def of(cls, file: Any, block_shape: tuple[int, int]) -> "Tiling":
        """Of a raster that rasterio has open."""
        return cls(tuple(file.bounds), file.shape, block_shape)

    @property
    def windows(self) -> list[Window]:
        (height, width), (rows, cols) = self.shape, self.block_shape
        return [
            Window(row, col, min(rows, height - row), min(cols, width - col))
            for row, col in product(range(0, height, rows), range(0, width, cols))
        ]

    @property
    def boxes(self) -> Any:
        (west, south, east, north), (height, width) = self.bounds, self.shape
        dx, dy = (east - west) / width, (north - south) / height
        row, col, rows, cols = np.array(self.windows).T
        left, top = west + col * dx, north - row * dy
        return shapely.box(left, top - rows * dy, left + cols * dx, top)


class Area:
    """Shapes and points in the sinusoidal CRS. With no shapes, the named tiles are wanted whole."""

    def __init__(self, shapes: Sequence[Any], points: Sequence[Any], tiles: Sequence[str]) -> None:
        self._is_whole = bool(tiles) and not shapes
        self._shapes, self._points = shapely.STRtree(shapes), shapely.STRtree(points)
        self.blocks = cache(self._blocks)
        self.tiles = list(tiles) or self._tiles()

    def _touched(self, boxes: Any) -> list[int]:
        # A region that ends on an edge only touches the next box. A camera there may be in either.
        by_shapes, _ = self._shapes.query(shapely.buffer(boxes, -1), "intersects")
        by_points, _ = self._points.query(boxes, "dwithin", distance=1)
        return sorted({*by_shapes.tolist(), *by_points.tolist()})

    def _tiles(self) -> list[str]:
        every = list(product(range(36), range(18)))
        boxes = [shapely.box(*tile_grid(h, v).bounds) for h, v in every]
        return ["h{:02}v{:02}".format(*every[number]) for number in self._touched(boxes)]

    def _blocks(self, tiling: Tiling) -> frozenset[int]:
        boxes = tiling.boxes
        return frozenset(range(len(boxes)) if self._is_whole else self._touched(boxes))
