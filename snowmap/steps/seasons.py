"""Season rasters, from two-sided filled maps."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snowmap.archive import Domain, MapFacts, Plan
from snowmap.archive.masks import read_mask
from snowmap.common.bands import AGE, FILLED, SEASON
from snowmap.common.files import fingerprint
from snowmap.common.years import SnowYear, YearExtent, days_from
from snowmap.config import Config, SeasonSettings
from snowmap.incremental import Key, Kind, Made, Outputs, Scratch, Staged, Target, Task
from snowmap.mapping.seasons import FilledDay, SeasonRule, season_layers, water_near
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.cog_reader import read_window
from snowmap.rasters.grid import Grid, Window
from snowmap.run_context import Run
from snowmap.steps.fill import FilledFacts
from snowmap.steps.fill_periods import METHOD

SEASON_METHOD = METHOD + 1  # the version of every output that holds seasons
_STRIP_PIXELS = 1_400_000


def season_rule(config: Config) -> SeasonRule:
    season = config.season or SeasonSettings()
    return SeasonRule(season.rule, season.max_break, season.min_run)


SEASONS = Kind(
    "seasons",
    YearExtent,
    SEASON_METHOD,
    noun="snow year",
    patterns=tuple(f"seasons/[12]*/**/{name}.tif" for name in SEASON),
)


def find_seasons(
    run: Run, plan: Plan, maps: Outputs[MapFacts], filled: Outputs[FilledFacts]
) -> Outputs[YearExtent]:
    config, extents = run.config, _extents(run.config, plan, filled)
    rule, max_days = season_rule(config), config.filling.max_days
    settings_hash = fingerprint(rule.values, config.year_start, max_days)

    def water_masks(key: Key) -> list[str | None]:
        """The water masks' names, for the days of a snow year and `max_days` on each side."""
        extent, reach = extents[key], timedelta(max_days)
        days = days_from(extent.first - reach, extent.last + reach)
        found = (maps.get(Key(key.part, day)) for day in days)
        return [output.facts.water if output else None for output in found]

    def target(key: Key) -> Target:
        domain, extent = plan.domain(key), extents[key]
        records = [filled[Key(key.part, day)].record for day in _days(extent)]
        hashes = [r.files[band.name].sha256 for r in records for band in (FILLED, AGE)]
        files = {name: f"seasons/{extent.name}/{domain.folder}{name}.tif" for name in SEASON}
        start, water = (extent.start.month, extent.start.day), water_masks(key)
        made_from = fingerprint(
            settings_hash, start, extent.first, domain.settings_hash, hashes, water
        )
        return Target(key, made_from, files, settings_hash)

    def make(target: Target) -> Made[YearExtent]:
        domain, extent, store = plan.domain(target.key), extents[target.key], run.store
        days = [filled[Key(domain.tile, day)] for day in _days(extent)]
        paths = [(day.path(FILLED.name), day.path(AGE.name)) for day in days]
        masks = water_masks(target.key)
        water = [store.array(name) if name and store.has_array(name) else None for name in masks]
        summer = SnowYear.choose(config.year_start, domain.grid.latitude).summer_months
        year = _Year(domain.grid, extent, paths, water, max_days, rule, summer)
        return Made(extent, _season_rasters(run, domain, year))

    seasons = run.update(SEASONS, map(target, extents), make=make)
    names, made = sorted({extent.name for extent in extents.values()}), len(seasons.made)
    line = f"Seasons: {', '.join(names)} ({made} made)."
    run.say("seasons", line, seasons=names, seasons_made=made)
    return seasons


def _extents(config: Config, plan: Plan, filled: Outputs[FilledFacts]) -> dict[Key, YearExtent]:
    """Each snow year's filled days. After runs on scattered dates, its longest unbroken run."""
    extents: dict[Key, YearExtent] = {}
    for tile, series in plan.series.items():
        years = SnowYear.choose(config.year_start, series.domain.grid.latitude)
        labels = {day: (years.of(day), Key(tile, day) in filled) for day in plan.calendar}
        for (year, is_filled), group in groupby(labels, labels.__getitem__):
            days, longest = list(group), extents.get(Key(tile, year))
            if is_filled and len(days) > (longest.length if longest else 0):
                extents[Key(tile, year)] = YearExtent(years.first(year), days[0], days[-1])
    return extents


def _days(extent: YearExtent) -> list[date]:
    return days_from(extent.first, extent.last)


class _Year(NamedTuple):
    """What a worker needs, to find one snow year's seasons."""

    grid: Grid
    extent: YearExtent
    filled: list[tuple[str, str]]  # the paths of each day's filled map and age
    water: list[Path | None]  # each day's mask, from `max_days` before the first day
    max_days: int
    rule: SeasonRule
    summer_months: tuple[int, ...]


def _season_rasters(run: Run, domain: Domain, year: _Year) -> dict[str, Staged]:
    extent, rule, strips = year.extent, year.rule, domain.grid.strips(_STRIP_PIXELS)
    tasks = [Task(_season_of_strip, (year, strip, run.scratch)) for strip in strips]
    parts = run.runner.in_order(f"Season {extent.name}", tasks)
    tags = domain.tags() | {
        "DAY_1": extent.start,
        "FIRST_DATE": extent.first,
        "LAST_DATE": extent.last,
        "RULE": rule.rule,
        "MAX_BREAK": rule.max_break,
        "MIN_RUN": rule.min_run,
    }
    tasks = [Task(_join_strips, (domain, parts, name, tags, run.scratch)) for name in SEASON]
    files = dict(zip(SEASON, run.runner.in_order("", tasks), strict=True))
    for part in parts:
        part.unlink()
    return files


def _season_of_strip(year: _Year, strip: Window, scratch: Scratch) -> Path:
    """Write one strip's layers to a temporary file, one after another, as raw int16."""
    days, shape = _filled_days(year, strip), (strip.height, strip.width)
    layers = season_layers(days, shape, year.extent, year.rule, year.summer_months)
    path = scratch.new()
    path.write_bytes(np.stack(list(layers.values())).tobytes())
    return path


def _filled_days(year: _Year, strip: Window) -> Iterator[FilledDay]:
    rows, _ = strip.slices
    water_seen = np.zeros((len(year.water), strip.height, -(-strip.width // 8)), np.uint8)
    for day, mask in enumerate(year.water):
        if mask:
            water_seen[day] = read_mask(mask, year.grid)[rows]
    for day, (snow, age) in enumerate(year.filled, year.max_days):
        bits = water_near(water_seen, day, year.max_days)
        is_water = np.unpackbits(bits, axis=1, count=strip.width).view(bool)
        yield FilledDay(read_window(snow, strip), read_window(age, strip) == 0, is_water)


def _join_strips(
    domain: Domain, strips: Sequence[Path], name: str, tags: dict[str, object], scratch: Scratch
) -> Staged:
    writer = CogWriter(domain.grid, SEASON[name], tags)
    for strip in strips:
        layers = np.memmap(strip, np.int16, "r").reshape(len(SEASON), -1, domain.grid.width)
        writer.add(np.array(layers[list(SEASON).index(name)]))
    return scratch.stage(writer.save)
