"""One day of one sheet, read from its scenes."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np

from snowmap.archive.sheets import Sheet
from snowmap.arrays import Codes
from snowmap.files import fingerprint
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Window
from snowmap.rasters.mosaic import mosaic
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Scene


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    fingerprint: str  # which deleting a raster does not change
    scenes: tuple[Scene, ...]

    @property
    def isolate(self) -> bool:
        return any(needs_process(scene.path) for scene in self.scenes)

    @property
    def is_frozen(self) -> bool:
        return any(scene.is_frozen for scene in self.scenes)


def day_fingerprint(recipe: str, zoning: str, scenes: Iterable[Scene]) -> str:
    return fingerprint(recipe, zoning, sorted(scene.id for scene in scenes))


def read_day(reader: Reader, sheet: Sheet, day: Day, window: Window) -> Codes:
    """A window of the day's codes, with the sheet's exclusions."""
    codes = mosaic(map(reader.piece, day.scenes), sheet.grid, window)
    exclusions = sheet.exclusions(window)
    if exclusions is not None:
        codes = codes * (exclusions == 0).view(np.uint8) + exclusions  # far quicker than `where`
    return codes
