"""The NDSI that has been extracted at the cameras. The readings outlive the rasters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from snowmap.archive import Input, Inventory
from snowmap.archive.records import READINGS, DayReadings
from snowmap.common.arrays import Array, Codes, FloatArray, IntArray
from snowmap.common.codes import FILL, says_more
from snowmap.common.files import fingerprint
from snowmap.errors import InputError, count, some
from snowmap.incremental import Builder, Key, Kind, Made, Outputs
from snowmap.rasters.grid import Grid
from snowmap.tables.fieldwork import Fieldwork

if TYPE_CHECKING:
    import pandas as pd

    from snowmap.tables.cameras import Cameras


class SiteList(NamedTuple):
    """The sites that a scene was read at."""

    grid: Grid  # the grid whose rows and columns the names use
    names: list[str]


SITE_LISTS = Kind("site lists", SiteList, is_cache=True)
_UNCOVERED = 255  # in place of a satellite's rank


class Sites:
    """The cameras' sites, on any grid."""

    def __init__(self, fieldwork: Fieldwork, builder: Builder) -> None:
        self.cameras, self._builder = fieldwork.cameras, builder
        self.camera, self.lon, self.lat = (
            self.cameras.sites[column].to_numpy() for column in ("camera", "lon", "lat")
        )
        self._located: dict[Grid, tuple[IntArray, IntArray, IntArray]] = {}
        self.names, self.indices_in = cache(self._names), cache(self._indices_in)

    def locate(self, grid: Grid) -> tuple[IntArray, IntArray, IntArray]:
        """The sites that lie on a grid, with the row and column of each."""
        if grid not in self._located:
            self._located[grid] = grid.locate(self.lon, self.lat)
        return self._located[grid]

    def active(self, day: date) -> IntArray:
        return self.cameras.active(np.datetime64(day))

    def _names(self, grid: Grid) -> Array:
        """Name each site by its camera and pixel, so that a small correction loses nothing."""
        sites = zip(self.camera, *grid.rows_and_cols(self.lon, self.lat), strict=True)
        return np.array([fingerprint(*site) for site in sites])

    def store_list(self, grid: Grid, sites: IntArray) -> str:
        names = self.names(grid)[sites].tolist()
        name = fingerprint(names)
        self._builder.cached(SITE_LISTS, Key(name), "", lambda: Made(SiteList(grid, names)))
        return name

    def _indices_in(self, site_list: str, grid: Grid) -> IntArray:
        """Each site's index in a stored list, or -1 if it is not there or is off the grid."""
        named_on, listed = self._builder.outputs(SITE_LISTS)[Key(site_list)].facts
        place_of = {name: place for place, name in enumerate(listed)}
        on_grid, places = self.locate(grid)[0], np.full(len(self.camera), -1)
        places[on_grid] = [place_of.get(name, -1) for name in self.names(named_on)[on_grid]]
        return places


class _Day(NamedTuple):
    date: date
    sites: IntArray  # those that a raster covered
    codes: Codes
    ranks: Array


@dataclass
class Readings:
    """The stored readings, for the cameras as they are listed now."""

    fieldwork: Fieldwork
    inventory: Inventory | None
    builder: Builder

    @property
    def stored(self) -> Outputs[DayReadings]:
        return self.builder.outputs(READINGS)

    @cached_property
    def sites(self) -> Sites:
        return Sites(self.fieldwork, self.builder)

    @cached_property
    def inputs(self) -> list[Input]:
        return [scene.input for day in self.stored.values() for scene in day.facts.scenes]

    @cached_property
    def grids(self) -> list[Grid]:
        if not self.inventory:
            raise self.fieldwork.request.missing("rasters under [rasters]", 'vary = "class"')
        grids = [scene.grid for scene in self.inventory.scenes] + [old.grid for old in self.inputs]
        return list(dict.fromkeys(grids))

    def days(self) -> Iterator[_Day]:
        for key, output in self.stored.items():
            active = self.sites.active(key.day)
            codes, ranks = np.full((2, len(active)), [[FILL], [_UNCOVERED]], np.uint8)
            for scene in output.facts.scenes:
                places = self.sites.indices_in(scene.sites, scene.input.grid)[active]
                new = np.frombuffer(scene.codes + bytes([FILL]), np.uint8)[places]
                taken = (places >= 0) & ((ranks == _UNCOVERED) | says_more(new, codes))
                if scene.input.id in output.facts.deleted:  # a later export may correct it
                    taken &= (ranks != scene.input.rank) | (codes == FILL)
                codes[taken], ranks[taken] = new[taken], scene.input.rank
            covered = ranks != _UNCOVERED
            yield _Day(key.day, active[covered], codes[covered], ranks[covered])

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        days = list(self.days()) or [_Day(date.min, *np.zeros((3, 0), np.uint8))]
        dates = np.array([day.date for day in days], "datetime64[D]")
        camera, names = pd.factorize(self.sites.camera)
        sites = np.concatenate([day.sites for day in days])
        columns = {
            "camera": pd.Categorical.from_codes(camera[sites], names),
            "date": dates.repeat([len(day.sites) for day in days]),
            "ndsi": np.concatenate([day.codes for day in days]),
            "rank": np.concatenate([day.ranks for day in days]),
        }
        return pd.DataFrame(columns)

    def outside(self) -> IntArray:
        """The sites that lie on no raster."""
        return _off_the_grids(self.sites.lon, self.sites.lat, self.grids)


def _off_the_grids(lon: FloatArray, lat: FloatArray, grids: Sequence[Grid]) -> IntArray:
    inside = [site for grid in grids for site in grid.locate(lon, lat)[0]]
    return np.setdiff1d(np.arange(len(lon)), inside)


def check_coverage(cameras: "Cameras", grids: Sequence[Grid]) -> str | None:
    """Refuse if every camera is off the rasters. If only some are, return a note of them."""
    camera, lon, lat = (cameras.sites[column].to_numpy() for column in ("camera", "lon", "lat"))
    if not len(outside := _off_the_grids(lon, lat, grids)):
        return None
    names = dict.fromkeys(camera[outside])
    problem = f"{count(len(names), 'camera')} outside the rasters: {some(names)}."
    remedy = "Check their coordinates and CRS, and that the rasters cover them."
    if len(swapped := np.setdiff1d(outside, _off_the_grids(lat, lon, grids))):
        problem = (
            f"latitude and longitude look swapped for {some(dict.fromkeys(camera[swapped]))}: "
            "only the other way round are they on the rasters."
        )
        remedy = "Swap them."
    if len(outside) == len(camera):
        raise InputError(f"{cameras.source}: {problem}\n{remedy}")
    return f"{cameras.source}: {problem}"
