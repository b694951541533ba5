"""The ground that a region needs: its tiles, and the blocks within each."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import shapely

from snowmap.rasters.grid import tile_grid
from snowmap.rasters.partial import Tiling


class Area:
    """Shapes and points in the sinusoidal CRS.

    A tile that is named is wanted whole, if there are no shapes or nothing lies in it.
    """

    def __init__(self, shapes: Sequence[Any], points: Sequence[Any], tiles: Sequence[str]) -> None:
        self._is_whole = bool(tiles) and not shapes
        self._shapes, self._points = shapely.STRtree(shapes), shapely.STRtree(points)
        self.blocks = cache(self._blocks)
        self.tiles = list(tiles) or self._tiles()

    def is_mapped(self, tile: str) -> bool:
        """As against one that only has cameras."""
        box = shapely.box(*tile_grid(int(tile[1:3]), int(tile[4:])).bounds)
        return not len(self._shapes) or bool(self._with_shapes([box]))

    def _with_shapes(self, boxes: Any) -> set[int]:
        # A region that ends on an edge only touches the next box.
        found, _ = self._shapes.query(shapely.buffer(boxes, -1), "intersects")
        return set(found.tolist())

    def _touched(self, boxes: Any) -> list[int]:
        # A camera on an edge may be in either box.
        by_points, _ = self._points.query(boxes, "dwithin", distance=1)
        return sorted({*self._with_shapes(boxes), *by_points.tolist()})

    def _tiles(self) -> list[str]:
        every = list(product(range(36), range(18)))
        boxes = [shapely.box(*tile_grid(h, v).bounds) for h, v in every]
        return ["h{:02}v{:02}".format(*every[number]) for number in self._touched(boxes)]

    def _blocks(self, tiling: Tiling) -> frozenset[int]:
        boxes = [shapely.box(*tiling.grid.crop(window).bounds) for window in tiling.windows]
        touched = [] if self._is_whole else self._touched(boxes)
        return frozenset(touched or range(len(boxes)))
