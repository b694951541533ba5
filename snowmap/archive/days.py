"""One day of one domain, read from its scenes."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np

from snowmap.archive.domain import Domain
from snowmap.common.arrays import Codes
from snowmap.common.files import fingerprint
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Window
from snowmap.rasters.mosaic import mosaic
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Scene


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    fingerprint: str  # a hash of the settings and scenes, which deleting a raster does not change
    scenes: tuple[Scene, ...]

    @property
    def isolate(self) -> bool:
        return any(needs_process(scene.path) for scene in self.scenes)

    @property
    def is_frozen(self) -> bool:
        return any(scene.is_frozen for scene in self.scenes)


def day_fingerprint(settings_hash: str, zones_hash: str, scenes: Iterable[Scene]) -> str:
    return fingerprint(settings_hash, zones_hash, sorted(scene.id for scene in scenes))


def read_day(reader: Reader, domain: Domain, day: Day, window: Window) -> Codes:
    """A window of the day's codes, with the domain's exclusions."""
    codes = mosaic(map(reader.piece, day.scenes), domain.grid, window)
    exclusions = domain.exclusions(window)
    if exclusions is not None:
        codes = codes * (exclusions == 0).view(np.uint8) + exclusions  # far quicker than `where`
    return codes
