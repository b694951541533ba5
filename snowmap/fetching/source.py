"""What a source of granules offers, and what `fetch` asks of it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple, Protocol

from snowmap.errors import FetchError
from snowmap.rasters.names import date_in
from snowmap.rasters.partial import PartialRaster

SNOW_LAYER, QA_LAYER = "NDSI_Snow_Cover", "NDSI_Snow_Cover_Basic_QA"
_NAME = re.compile(
    r"(?P<stem>(?P<product>[A-Z0-9]+)\.A\d{7}\.(?P<tile>h\d\dv\d\d)\.\d{3}\.(?P<production>\d{13}))"
    rf"(?:\.hdf|\.h5|_(?P<layer>{SNOW_LAYER}|{QA_LAYER})\.tif)"
)


class RefusedError(FetchError):
    """No download from this source can succeed."""


class Slot(NamedTuple):
    """What every production of one granule has in common."""

    product: str
    day: date
    tile: str


class FileName(NamedTuple):
    """Of a granule, or of one of its layers."""

    slot: Slot
    production: str
    stem: str
    layer: str | None

    @classmethod
    def of(cls, name: str) -> "FileName | None":
        """None unless the name is a granule's own, which is safe to use as a file's."""
        if not ((match := _NAME.fullmatch(name)) and (day := date_in(name))):
            return None
        slot = Slot(match["product"], day, match["tile"])
        return cls(slot, match["production"], match["stem"], match["layer"])

    def of_layer(self, layer: str) -> str:
        return f"{self.stem}_{layer}.tif"


@dataclass(frozen=True)
class Granule:
    name: FileName
    files: Mapping[str, str]  # each one's address by its name, in the order to download them
    earlier: Sequence[PartialRaster] = ()  # the blocks that its day has had, in any production


class Source(Protocol):
    name: str
    at_once: int  # downloads
    days_a_search: int  # the most that one search may cover
    last_day: date | None  # if it has stopped
    notes: list[str]  # for the user, once it is done

    def search(
        self, products: Sequence[str], tile: str, start: date, end: date
    ) -> Iterable[Granule]:
        """It may give others too. What it gives before it fails is still downloaded."""

    def has_any(self, product: str) -> bool:
        """Whether it has a granule of this product, of any place or day."""

    def download(self, granule: Granule, path: Path) -> None:
        """One attempt to bring the file of that name, or what it lacks, into `partial_of(path)`.

        `fetch` retries, verifies and names it.
        """
