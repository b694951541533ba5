"""For the report: a picture of each day of the latest snow year, and the backdrop under them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import MapFacts, Plan
from snowmap.archive.masks import read_mask
from snowmap.bands import FILLED, MAP
from snowmap.build import Batch, Builder, Key, Kind, Made, Outputs, Runner, Scratch, Stage, Target
from snowmap.build.state import FOLDER
from snowmap.codes import MASKED, OUTSIDE, Array
from snowmap.config import Config
from snowmap.files import fingerprint
from snowmap.rasters.bits import at_pixels
from snowmap.rasters.cog import coarsest_step
from snowmap.rasters.stored import read_coarsest
from snowmap.report.pictures import Backdrop, Cover, day_png
from snowmap.stages.filled import FilledFacts
from snowmap.stages.snow_area import AreaFacts
from snowmap.years import SnowYear

# A year of both, as text in the page, is then under 8 MB.
_MOST_BYTES = {MAP.name: 9_500, FILLED.name: 6_500}
_BARELY_BEGUN = 45  # days
_WETTEST_DAYS = 30  # cloud and ice hide lakes, so the water is gathered from many days


@dataclass
class Shown:
    """What the report pictures: the latest snow year, on the tile with the most land in it."""

    config: Config
    plan: Plan
    maps: Outputs[MapFacts]

    @cached_property
    def years(self) -> SnowYear:
        sheet = next(iter(self.plan.series.values())).sheet
        return SnowYear.choose(self.config.year_start, sheet.grid.latitude)

    @cached_property
    def first_day(self) -> date:
        """A snow year that has barely begun has no winter to show, so it gets the last 365 days."""
        days = [key.day for key in self.maps]
        start, a_year_ago = self.years.first(self.years.of(max(days))), max(days) - timedelta(364)
        has_barely_begun = (max(days) - start).days < _BARELY_BEGUN
        return a_year_ago if has_barely_begun and min(days) <= a_year_ago else start

    @cached_property
    def tile(self) -> str:
        land: dict[str, float] = {}
        for key in self.maps:
            if key.part not in land and key.day >= self.first_day:
                land[key.part] = self.maps[key].facts.whole.land
        return max(land, key=land.__getitem__)


@dataclass
class Backdrops(Stage[Backdrop]):
    kind = Kind("backdrop", Backdrop, disposable=True)
    noun = "backdrop"

    plan: Plan
    shown: Shown
    maps: Outputs[MapFacts]
    areas: Outputs[AreaFacts]
    builder: Builder

    @cached_property
    def _masks(self) -> tuple[list[str], list[str]]:
        """The names of those of water, and of any padding."""
        areas, tile = self.areas.single, self.shown.tile
        maps = sorted((day.facts for day in self.maps.of_tile(tile)), key=lambda m: -m.whole.water)
        water = sorted({facts.water for facts in maps[:_WETTEST_DAYS] if facts.water})
        return water, [areas.padding[tile]] if areas and tile in areas.padding else []

    def targets(self) -> Iterator[Target]:
        if self.maps:
            sheet = self.plan.series[self.shown.tile].sheet
            yield Target(Key(), fingerprint(sheet.tile, sheet.recipe, self._masks))

    def make(self, target: Target, scratch: Scratch) -> Made[Backdrop]:
        sheet, store = self.plan.series[self.shown.tile].sheet, self.builder.store
        grid, step = sheet.grid, coarsest_step(sheet.grid)
        rows, cols = np.ogrid[: grid.height : step, : grid.width : step]
        exclusions = sheet.exclusions_at(rows, cols)

        def in_any(names: list[str]) -> Array:
            found = np.zeros(exclusions.shape, bool)
            for name in filter(store.has_array, names):
                found |= at_pixels(read_mask(store.array(name), grid), rows, cols)
            return found

        is_water, is_padding = map(in_any, self._masks)
        cover = np.select(
            [is_padding | (exclusions == OUTSIDE), exclusions == MASKED, is_water],
            [Cover.OUTSIDE, Cover.MASKED, Cover.WATER],
            Cover.LAND,
        )
        return Made(Backdrop(sheet.tile, grid, cover.shape[1], cover.astype(np.uint8).tobytes()))


@dataclass(frozen=True)
class DayPicture:
    pass


class _Job(NamedTuple):
    path: str
    most_bytes: int


@dataclass
class DayPictures(Stage[DayPicture]):
    """Keyed by the band's name and the day. One is made again only if its own raster changes."""

    kind = Kind("day pictures", DayPicture, disposable=True)
    noun = "picture of a day"

    shown: Shown
    maps: Outputs[MapFacts]
    filled: Outputs[FilledFacts]
    runner: Runner

    @property
    def _rasters(self) -> dict[str, Outputs[Any]]:
        return {MAP.name: self.maps, FILLED.name: self.filled} if self.maps else {}

    def targets(self) -> Iterator[Target]:
        shown = self.shown
        for role, outputs in self._rasters.items():
            for key in outputs:
                if key.part == shown.tile and 0 <= (key.day - shown.first_day).days < 366:
                    files = {"png": f"{FOLDER}/days/{role}_{key.day}.png"}
                    made_from = outputs[key].record.files[role].sha256
                    yield Target(Key(role, key.day), made_from, files, always=True)

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[DayPicture]]:
        for targets in self.runner.batches(due, 64):
            yield Batch(targets, _draw, [self._job(target.key) for target in targets])

    def _job(self, key: Key) -> _Job:
        raster = self._rasters[key.part][Key(self.shown.tile, key.day)]
        return _Job(raster.path(key.part), _MOST_BYTES[key.part])


def _draw(jobs: Sequence[_Job], scratch: Scratch) -> Iterator[Made[DayPicture]]:
    for path, most_bytes in jobs:
        png = day_png(read_coarsest(path), most_bytes)
        yield Made(DayPicture(), {"png": scratch.stage(partial(Path.write_bytes, data=png))})
