"""Rasters that hold only some of their blocks, as fetching and keeping the NDSI write them."""

from collections.abc import Mapping
from typing import NamedTuple

from snowmap.rasters.grid import Grid, Window


class Tiling(NamedTuple):
    """How a raster is cut into blocks, which are numbered row by row."""

    grid: Grid
    block_shape: tuple[int, int]

    @property
    def windows(self) -> list[Window]:
        return [shared for _, shared in self.grid.whole.blocks(self.block_shape)]


class PartialRaster(NamedTuple):
    """The blocks that a file holds."""

    tiling: Tiling
    blocks: frozenset[int]

    @classmethod
    def of(cls, tags: Mapping[str, str], grid: Grid) -> "PartialRaster | None":
        """Read it from a file's tags. None if the raster is whole, cropped or warped."""
        if tags.get("FETCHED_SIZE") != f"{grid.height} {grid.width}":
            return None
        height, width = map(int, tags["FETCHED_BLOCK_SHAPE"].split())
        blocks = frozenset(map(int, tags["FETCHED_BLOCKS"].split()))
        return cls(Tiling(grid, (height, width)), blocks)

    @property
    def tags(self) -> dict[str, str]:
        return {
            "FETCHED_SIZE": "{} {}".format(*self.tiling.grid.shape),
            "FETCHED_BLOCK_SHAPE": "{} {}".format(*self.tiling.block_shape),
            "FETCHED_BLOCKS": " ".join(map(str, sorted(self.blocks))),
        }

    @property
    def held(self) -> list[Window]:
        return [
            window for number, window in enumerate(self.tiling.windows) if number in self.blocks
        ]

    @property
    def lacking(self) -> list[Window]:
        windows = enumerate(self.tiling.windows)
        return [window for number, window in windows if number not in self.blocks]
