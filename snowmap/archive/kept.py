"""Copies of the scenes' NDSI in the output folder, which are read once the rasters are deleted.

steps/keep_ndsi.py makes them. A copy has the codes of its scene, but only in some blocks.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from snowmap.archive.records import Input
from snowmap.common.arrays import Codes
from snowmap.common.bands import NDSI
from snowmap.config import RasterSettings
from snowmap.errors import InputError
from snowmap.incremental import Kind
from snowmap.incremental.state import FOLDER
from snowmap.rasters.cog import TILE, CogWriter
from snowmap.rasters.cog_reader import OWN_LAYER
from snowmap.rasters.grid import STRIP_PIXELS, Window
from snowmap.rasters.names import date_by_pattern, date_in, tile_in
from snowmap.rasters.partial import PartialRaster
from snowmap.rasters.scenes import Address, Scene

KEPT_FOLDER = f"{FOLDER}/ndsi"
BLOCK_SHAPE = TILE, TILE


@dataclass(frozen=True)
class Copy:
    """What is stored about one copy. Its key is the id and the date of its scene."""

    source: Input
    others: list[str]  # the ids of the scenes that overlapped it when it was made
    max_qa: int | None = None  # this and the next two are how its raster was read
    date_pattern: str | None = None
    nodata: float | None = None
    part: PartialRaster | None = None  # the blocks that it holds, unless it holds all
    fetched: tuple[PartialRaster, ...] = ()  # likewise, those that its raster held
    is_verbatim: bool = False  # it is the raster's own file, byte for byte
    map_settings_hash: str = ""  # the map's settings hash, if this is a frozen scene

    def address(self, path: str) -> Address:
        return Address(path, "" if self.is_verbatim else OWN_LAYER, nodata=self.nodata)

    def changed_setting(self, settings: RasterSettings, day: date) -> str | None:
        """The name of a setting by which its raster would now be read in another way."""
        if settings.max_qa != self.max_qa:
            return "max_qa"
        if not settings.date_pattern or settings.date_pattern == self.date_pattern:
            return None
        name = self.source.name
        with suppress(InputError):  # a name that holds two dates gave neither
            earlier = (
                date_by_pattern(name, self.date_pattern) if self.date_pattern else date_in(name)
            )
            if earlier == day and date_by_pattern(name, settings.date_pattern) not in (None, day):
                return "date_pattern"
        return None

    def scene(self, day: date, path: str) -> Scene:
        source = self.source
        return Scene(
            source.id, source.name, source.file, day, source.grid, self.address(path),
            source.product.name, tile_in(source.name), source.production,
            simulated=source.simulated,
            parts=(*self.fetched, self.part) if self.part else self.fetched,
            is_frozen=bool(self.map_settings_hash),
        )  # fmt: skip


KEPT = Kind("kept ndsi", Copy, disposable=True, activity="Keeping the NDSI")


def write_copy(
    source: Input, held: Sequence[Window], read: Callable[[Window], Codes], path: Path
) -> None:
    """Write a GeoTIFF on the scene's own grid, with no data outside the blocks that are `held`."""
    tags = {"SOURCES": source.name} | ({"SIMULATED": "yes"} if source.simulated else {})
    writer = CogWriter(source.grid, NDSI, tags, overviews=False)
    # Reading many rows of blocks at once is what suits granules and stacks.
    rows = TILE * max(1, STRIP_PIXELS // (TILE * source.grid.width))
    for _, strip in source.grid.whole.blocks((rows, source.grid.width)):
        blocks = [block for _, block in strip.blocks(BLOCK_SHAPE)]
        if wanted := set(blocks).intersection(held):
            values = read(whole := Window.enclosing(list(wanted)))
        for block in blocks:
            writer.add_tile(values[block.within(whole).slices] if block in wanted else None)
    writer.save(path)


def overlapping(source: Input | Scene, others: Iterable[Input | Scene]) -> list[str]:
    """The ids of the others that share some ground with the source."""
    places = (
        (other.id, source.grid.place(other.grid)) for other in others if other.id != source.id
    )
    return sorted(name for name, place in places if place and place.overlap(source.grid.whole))


def with_corrections(scenes: Sequence[Scene], copies: Mapping[str, Copy]) -> list[Scene]:
    """Let a later export of the same satellite and day override a copy wherever it has data."""

    def corrected(scene: Scene) -> Scene:
        if scene.path not in copies:
            return scene
        rivals = [other for other in scenes if other.rank == scene.rank]
        later = set(overlapping(scene, rivals)) - set(copies[scene.path].others)
        return replace(scene, corrections=tuple(other for other in rivals if other.id in later))

    return list(map(corrected, scenes))
