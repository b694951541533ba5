"""Season rasters, from two-sided filled maps."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snowmap.archive import MapFacts, Plan, Sheet
from snowmap.archive.masks import read_mask
from snowmap.bands import AGE, FILLED, SEASON
from snowmap.build import Key, Kind, Made, Outputs, Scratch, Staged, Target, Task
from snowmap.config import Config, SeasonSettings
from snowmap.files import fingerprint
from snowmap.mapping.seasons import FilledDay, SeasonRule, season_layers, water_near
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.stored import read_window
from snowmap.run_context import Run
from snowmap.steps.fill import FilledFacts
from snowmap.steps.fill_periods import METHOD
from snowmap.years import SnowYear, Stretch, days_from

SEASON_METHOD = METHOD + 1  # the version of every output that holds seasons
_STRIP_PIXELS = 1_400_000


def season_rule(config: Config) -> SeasonRule:
    season = config.season or SeasonSettings()
    return SeasonRule(season.rule, season.max_break, season.min_run)


SEASONS = Kind(
    "seasons",
    Stretch,
    SEASON_METHOD,
    noun="snow year",
    patterns=tuple(f"seasons/[12]*/**/{name}.tif" for name in SEASON),
)


def find_seasons(
    run: Run, plan: Plan, maps: Outputs[MapFacts], filled: Outputs[FilledFacts]
) -> Outputs[Stretch]:
    config, stretches = run.config, _stretches(run.config, plan, filled)
    rule, max_days = season_rule(config), config.filling.max_days
    basis = fingerprint(rule.values, config.year_start, max_days)

    def water_masks(key: Key) -> list[str | None]:
        """Their names, for the days of a snow year and `max_days` on each side."""
        stretch, reach = stretches[key], timedelta(max_days)
        days = days_from(stretch.first - reach, stretch.last + reach)
        found = (maps.get(Key(key.part, day)) for day in days)
        return [output.facts.water if output else None for output in found]

    def target(key: Key) -> Target:
        sheet, stretch = plan.sheet(key), stretches[key]
        records = [filled[Key(key.part, day)].record for day in _days(stretch)]
        hashes = [r.files[band.name].sha256 for r in records for band in (FILLED, AGE)]
        files = {name: f"seasons/{stretch.name}/{sheet.folder}{name}.tif" for name in SEASON}
        start, water = (stretch.start.month, stretch.start.day), water_masks(key)
        made_from = fingerprint(basis, start, stretch.first, sheet.recipe, hashes, water)
        return Target(key, made_from, files, basis)

    def make(target: Target) -> Made[Stretch]:
        sheet, stretch, store = plan.sheet(target.key), stretches[target.key], run.store
        days = [filled[Key(sheet.tile, day)] for day in _days(stretch)]
        paths = [(day.path(FILLED.name), day.path(AGE.name)) for day in days]
        masks = water_masks(target.key)
        water = [store.array(name) if name and store.has_array(name) else None for name in masks]
        summer = SnowYear.choose(config.year_start, sheet.grid.latitude).summer_months
        year = _Year(sheet.grid, stretch, paths, water, max_days, rule, summer)
        return Made(stretch, _season_rasters(run, sheet, year))

    seasons = run.update(SEASONS, map(target, stretches), make=make)
    names, made = sorted({stretch.name for stretch in stretches.values()}), len(seasons.made)
    line = f"Seasons: {', '.join(names)} ({made} made)."
    run.say("seasons", line, seasons=names, seasons_made=made)
    return seasons


def _stretches(config: Config, plan: Plan, filled: Outputs[FilledFacts]) -> dict[Key, Stretch]:
    """Each snow year's filled days. After runs on scattered dates, its longest unbroken run."""
    stretches: dict[Key, Stretch] = {}
    for tile, series in plan.series.items():
        years = SnowYear.choose(config.year_start, series.sheet.grid.latitude)
        labels = {day: (years.of(day), Key(tile, day) in filled) for day in plan.calendar}
        for (year, is_filled), group in groupby(labels, labels.__getitem__):
            days, longest = list(group), stretches.get(Key(tile, year))
            if is_filled and len(days) > (longest.length if longest else 0):
                stretches[Key(tile, year)] = Stretch(years.first(year), days[0], days[-1])
    return stretches


def _days(stretch: Stretch) -> list[date]:
    return days_from(stretch.first, stretch.last)


class _Year(NamedTuple):
    """What a worker needs, to find one snow year's seasons."""

    grid: Grid
    stretch: Stretch
    filled: list[tuple[str, str]]  # the paths of each day's filled map and age
    water: list[Path | None]  # each day's mask, from `max_days` before the first day
    max_days: int
    rule: SeasonRule
    summer_months: tuple[int, ...]


def _season_rasters(run: Run, sheet: Sheet, year: _Year) -> dict[str, Staged]:
    stretch, rule, strips = year.stretch, year.rule, sheet.grid.strips(_STRIP_PIXELS)
    tasks = [Task(_season_of_strip, (year, strip, run.scratch)) for strip in strips]
    parts = run.runner.in_order(f"Season {stretch.name}", tasks)
    tags = sheet.tags() | {
        "DAY_1": stretch.start,
        "FIRST_DATE": stretch.first,
        "LAST_DATE": stretch.last,
        "RULE": rule.rule,
        "MAX_BREAK": rule.max_break,
        "MIN_RUN": rule.min_run,
    }
    tasks = [Task(_join_strips, (sheet, parts, name, tags, run.scratch)) for name in SEASON]
    files = dict(zip(SEASON, run.runner.in_order("", tasks), strict=True))
    for part in parts:
        part.unlink()
    return files


def _season_of_strip(year: _Year, strip: Window, scratch: Scratch) -> Path:
    """Writes the layers one after another, as bare int16."""
    days, shape = _filled_days(year, strip), (strip.height, strip.width)
    layers = season_layers(days, shape, year.stretch, year.rule, year.summer_months)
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
    sheet: Sheet, strips: Sequence[Path], name: str, tags: dict[str, object], scratch: Scratch
) -> Staged:
    writer = CogWriter(sheet.grid, SEASON[name], tags)
    for strip in strips:
        layers = np.memmap(strip, np.int16, "r").reshape(len(SEASON), -1, sheet.grid.width)
        writer.add(np.array(layers[list(SEASON).index(name)]))
    return scratch.stage(writer.save)
