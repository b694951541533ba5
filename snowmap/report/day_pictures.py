"""A picture of each day of the latest snow year, and the basemap under them."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import MAPS, Domain, MapFacts, Plan
from snowmap.archive.masks import read_mask
from snowmap.common.arrays import Array
from snowmap.common.bands import FILLED, MAP
from snowmap.common.codes import FILL
from snowmap.common.files import fingerprint
from snowmap.common.years import SnowYear
from snowmap.config import Config
from snowmap.incremental import Batch, Key, Kind, Made, Outputs, Scratch, Target
from snowmap.incremental.state import FOLDER
from snowmap.rasters.bits import at_pixels
from snowmap.rasters.cog import coarsest_step
from snowmap.rasters.cog_reader import read_coarsest
from snowmap.report.pictures import Basemap, cover_of, day_png
from snowmap.run_context import Run
from snowmap.steps.fill import FILLED_MAPS
from snowmap.steps.snow_area import AreaFacts

# A year of both, as text in the page, is then under 8 MB.
_MOST_BYTES = {MAP.name: 9_500, FILLED.name: 6_500}
_BARELY_BEGUN = 45  # days
_WETTEST_DAYS = 30  # cloud and ice hide lakes, so the water is gathered from many days


DAY_PICTURES = Kind("day pictures", object, disposable=True)
BASEMAP = Kind("backdrop", Basemap, disposable=True)


class Shown(NamedTuple):
    """What the report pictures: the latest snow year, on the tile with the most land in it."""

    tile: str
    first_day: date
    years: SnowYear


def choose_shown(config: Config, plan: Plan, maps: Outputs[MapFacts]) -> Shown:
    years = SnowYear.choose(
        config.year_start, next(iter(plan.series.values())).domain.grid.latitude
    )
    days = [key.day for key in maps]
    first, a_year_ago = years.first(years.of(max(days))), max(days) - timedelta(364)
    # A snow year that has barely begun has no winter to show, so it gets the last 365 days.
    if (max(days) - first).days < _BARELY_BEGUN and min(days) <= a_year_ago:
        first = a_year_ago
    land: dict[str, float] = {}
    for key in maps:
        if key.part not in land and key.day >= first:
            land[key.part] = maps[key].facts.whole.land
    return Shown(max(land, key=land.__getitem__), first, years)


def draw_basemap(run: Run, domain: Domain, areas: AreaFacts) -> Outputs[Basemap]:
    maps = [day.facts for day in run.outputs(MAPS).of_tile(domain.tile)]
    wettest = sorted(maps, key=lambda facts: -facts.whole.water)[:_WETTEST_DAYS]
    water = sorted({facts.water for facts in wettest if facts.water})
    padding = [areas.padding[domain.tile]] if domain.tile in areas.padding else []

    def make(_: Target) -> Made[Basemap]:
        grid, step = domain.grid, coarsest_step(domain.grid)
        rows, cols = np.ogrid[: grid.height : step, : grid.width : step]
        exclusions = domain.exclusions_at(rows, cols)

        def in_any(names: list[str]) -> Array:
            found = np.zeros(exclusions.shape, bool)
            for name in filter(run.store.has_array, names):
                found |= at_pixels(read_mask(run.store.array(name), grid), rows, cols)
            return found

        is_water, is_padding = map(in_any, (water, padding))
        cover = cover_of(np.where(is_padding, FILL, exclusions), is_water)
        return Made(Basemap(domain.tile, grid, cover.shape[1], cover.tobytes()))

    made_from = fingerprint(domain.tile, domain.settings_hash, (water, padding))
    return run.update(BASEMAP, [Target(Key(), made_from)], make=make)


class _Job(NamedTuple):
    path: str
    most_bytes: int


def draw_days(run: Run, shown: Shown) -> None:
    """A picture is keyed by its band and day, and is drawn again only if its raster changes."""
    targets, jobs = [], {}
    kinds: dict[str, Kind[Any]] = {MAP.name: MAPS, FILLED.name: FILLED_MAPS}
    for band, kind in kinds.items():
        for raster in run.outputs(kind).of_tile(shown.tile):
            if 0 <= ((day := raster.key.day) - shown.first_day).days < 366:
                files = {"png": f"{FOLDER}/days/{band}_{day}.png"}
                made_from = raster.record.files[band].sha256
                targets.append(Target(Key(band, day), made_from, files, ignores_dates=True))
                jobs[Key(band, day)] = raster

    def batches(due: Sequence[Target]) -> Iterator[Batch[object]]:
        for some in run.runner.batches(due, 64):
            keys = [target.key for target in some]
            yield Batch(
                some, _draw, [_Job(jobs[k].path(k.part), _MOST_BYTES[k.part]) for k in keys]
            )

    run.update(DAY_PICTURES, targets, batches=batches)


def _draw(jobs: Sequence[_Job], scratch: Scratch) -> Iterator[Made[object]]:
    for path, most_bytes in jobs:
        png = day_png(read_coarsest(path), most_bytes)
        yield Made(None, {"png": scratch.stage(partial(Path.write_bytes, data=png))})
