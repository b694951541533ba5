"""Copies of the scenes' NDSI in the output folder, which are read once the rasters are deleted.

steps/keep_ndsi.py makes them. A copy has the codes of its scene, but only in some blocks.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from snowmap.archive.records import Input
from snowmap.arrays import Codes
from snowmap.bands import NDSI
from snowmap.build import Key, Kind
from snowmap.build.state import FOLDER
from snowmap.rasters.cog import TILE, CogWriter
from snowmap.rasters.grid import STRIP_PIXELS, Window
from snowmap.rasters.names import tile_in
from snowmap.rasters.parts import Part
from snowmap.rasters.scenes import Address, Scene
from snowmap.rasters.stored import OWN_LAYER

KEPT_FOLDER = f"{FOLDER}/ndsi"
BLOCK_SHAPE = TILE, TILE


@dataclass(frozen=True)
class Copy:
    """What is stored about one copy. Its key is the id and the date of its scene."""

    source: Input
    others: list[str]  # the ids of the scenes that overlapped it when it was made
    max_qa: int | None
    part: Part | None = None  # the blocks that it holds, unless it holds all
    fetched: tuple[Part, ...] = ()  # likewise, those that its raster held
    is_verbatim: bool = False  # it is the raster's own file, byte for byte
    map_recipe: str = ""  # that of the map, if it was read back from one

    def address(self, path: str) -> Address:
        return Address(path) if self.is_verbatim else Address(path, OWN_LAYER)

    def scene(self, day: date, path: str) -> Scene:
        source = self.source
        return Scene(
            source.id, source.name, source.file, day, source.grid, self.address(path),
            source.product.name, tile_in(source.name), source.production,
            simulated=source.simulated,
            parts=(*self.fetched, self.part) if self.part else self.fetched,
            is_frozen=bool(self.map_recipe),
        )  # fmt: skip


KEPT = Kind("kept ndsi", Copy, disposable=True, activity="Keeping the NDSI")


def files_of(key: Key, folder: str = KEPT_FOLDER) -> dict[str, str]:
    return {NDSI.name: f"{folder}/{key.day}_{key.part}.tif"}


def write_copy(
    source: Input, held: Sequence[Window], read: Callable[[Window], Codes], path: Path
) -> None:
    """A GeoTIFF on the scene's own grid, with no data outside these of its blocks."""
    tags = {"SOURCES": source.name} | ({"SIMULATED": "yes"} if source.simulated else {})
    writer = CogWriter(source.grid, NDSI, tags, overviews=False)
    # Reading whole rows of blocks at once is what suits granules and stacks.
    for strip in source.grid.strips(max(STRIP_PIXELS, TILE * source.grid.width)):
        blocks = [block for _, block in strip.blocks(BLOCK_SHAPE)]
        if wanted := set(blocks).intersection(held):
            values = read(whole := Window.enclosing(list(wanted)))
        for block in blocks:
            writer.add_tile(values[block.within(whole).slices] if block in wanted else None)
    writer.save(path)


def overlapping(source: Input | Scene, others: Iterable[Input | Scene]) -> list[str]:
    """The ids of those that share some ground with it."""
    places = (
        (other.id, source.grid.place(other.grid)) for other in others if other.id != source.id
    )
    return sorted(name for name, place in places if place and place.overlap(source.grid.whole))


def with_corrections(scenes: Sequence[Scene], copies: Mapping[str, Copy]) -> list[Scene]:
    """Of one day's scenes. A later export of a satellite corrects its copy, even with cloud."""

    def corrected(scene: Scene) -> Scene:
        if scene.path not in copies:
            return scene
        rivals = [other for other in scenes if other.rank == scene.rank]
        later = set(overlapping(scene, rivals)) - set(copies[scene.path].others)
        return replace(scene, corrections=tuple(other for other in rivals if other.id in later))

    return list(map(corrected, scenes))
