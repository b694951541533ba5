"""What is stored of a day's inputs, map and readings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field
from zlib_ng import zlib_ng

from snowmap.common.arrays import Array, FloatArray
from snowmap.common.products import Product
from snowmap.incremental import Kind
from snowmap.mapping.areas import ClassAreas
from snowmap.rasters.grid import Grid
from snowmap.rasters.scenes import Scene


class Input(NamedTuple):
    """What an output's record keeps of a scene."""

    id: str
    name: str  # of its file
    file: str  # that file's id
    rank: int
    production: str
    grid: Grid
    instrument: str | None
    simulated: bool

    @classmethod
    def of(cls, scene: Scene) -> "Input":
        return cls(
            scene.id, scene.name, scene.file_id, scene.rank, scene.production, scene.grid,
            scene.instrument, scene.simulated,
        )  # fmt: skip

    @property
    def product(self) -> Product:
        return Product.of(self.name, self.rank, self.instrument)


class MapFacts(Struct, frozen=True):
    grid: Grid
    zones_hash: str = field(name="zoning")
    rule: str  # the thresholds, in words
    threshold: float | None  # unless it varies
    inputs: list[Input]
    whole: ClassAreas[float]
    areas: bytes  # the same by zone, `packed`
    # The names of stored masks, which tell water and padding from other unknown pixels.
    water: str | None
    fill: str | None

    @property
    def mixture(self) -> float:
        """The area of snow or of bare ground, whichever is less."""
        return min(self.whole.snow, self.whole.bare)


MAPS = Kind(
    "maps", MapFacts, noun="map", activity="Mapping", patterns=("maps/**/snow_????-??-??.tif",)
)


class SceneReadings(NamedTuple):
    input: Input
    sites: str  # the name of a `SiteList`
    codes: bytes  # one for each of those


@dataclass(frozen=True)
class DayReadings:
    scenes: list[SceneReadings]  # in the order that they are used
    deleted: tuple[str, ...] = ()  # the ids of those that can no longer be read
    max_qa: str = ""  # as text, and empty if it was not recorded


READINGS = Kind("readings", DayReadings, is_cache=True, activity="Extracting")


def packed(by_zone: Array) -> bytes:
    """Compress areas by zone. As lists of numbers, thousands of zones would fill the memory."""
    return zlib_ng.compress(by_zone.astype("<f8").tobytes(), 2)


def unpacked(by_zone: bytes, zones: int) -> FloatArray:
    return np.frombuffer(zlib_ng.decompress(by_zone), "<f8").reshape(zones, -1).copy()
