"""Season rasters, from two-sided filled maps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import MapFacts, Plan, Sheet
from snowmap.archive.masks import read_mask
from snowmap.bands import AGE, FILLED, SEASON
from snowmap.build import (
    Builder,
    Key,
    Kind,
    Made,
    Outcome,
    Outputs,
    Scratch,
    Stage,
    Staged,
    Target,
    Task,
)
from snowmap.config import Config, SeasonSettings
from snowmap.files import fingerprint
from snowmap.mapping.seasons import FilledDay, SeasonRule, season_layers, water_near
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.stored import read_window
from snowmap.request import Request
from snowmap.stages.filled import FilledFacts, TwoSidedFacts
from snowmap.stages.filling import METHOD
from snowmap.summary import Summary
from snowmap.years import SnowYear, Stretch, days_from

SEASON_METHOD = METHOD + 1  # the version of every output that holds seasons
_STRIP_PIXELS = 1_400_000


def season_rule(config: Config) -> SeasonRule:
    season = config.season or SeasonSettings()
    return SeasonRule(season.rule, season.max_break, season.min_run)


@dataclass
class Seasons(Stage[Stretch]):
    kind = Kind("seasons", Stretch, SEASON_METHOD)
    noun = "snow year"
    patterns = tuple(f"seasons/[12]*/**/{name}.tif" for name in SEASON)

    config: Config
    request: Request
    plan: Plan
    published: Outputs[FilledFacts]
    two_sided: Outputs[TwoSidedFacts]
    maps: Outputs[MapFacts]
    builder: Builder
    summary: Summary

    @property
    def filled(self) -> Outputs[Any]:
        gaps = self.config.gaps
        return self.published if gaps and gaps.fill == "both" else self.two_sided

    @cached_property
    def stretches(self) -> dict[Key, Stretch]:
        """Each snow year's filled days. After runs on scattered dates, its longest unbroken run."""
        stretches: dict[Key, Stretch] = {}
        filled = self.filled
        for tile in self.plan.series if self.request.seasons else ():
            years = self._years(tile)
            labels = {day: (years.of(day), Key(tile, day) in filled) for day in self.plan.calendar}
            for (year, is_filled), group in groupby(labels, labels.__getitem__):
                days, longest = list(group), stretches.get(Key(tile, year))
                if is_filled and len(days) > (longest.length if longest else 0):
                    stretches[Key(tile, year)] = Stretch(years.first(year), days[0], days[-1])
        return stretches

    def _years(self, tile: str) -> SnowYear:
        return SnowYear.choose(self.config.year_start, self.plan.series[tile].sheet.grid.latitude)

    def _water_masks(self, key: Key) -> list[str | None]:
        """Their names, for the days of a snow year and `max_days` on each side."""
        stretch, reach = self.stretches[key], timedelta(self.config.filling.max_days)
        days = days_from(stretch.first - reach, stretch.last + reach)
        maps = (self.maps.get(Key(key.part, day)) for day in days)
        return [output.facts.water if output else None for output in maps]

    def targets(self) -> Iterator[Target]:
        rule, max_days = season_rule(self.config), self.config.filling.max_days
        basis, filled = fingerprint(rule.values, self.config.year_start, max_days), self.filled
        for key, stretch in self.stretches.items():
            sheet, start = self.plan.sheet(key), (stretch.start.month, stretch.start.day)
            records = [filled[Key(key.part, day)].record for day in _days(stretch)]
            hashes = [r.files[band.name].sha256 for r in records for band in (FILLED, AGE)]
            files = {name: f"seasons/{stretch.name}/{sheet.folder}{name}.tif" for name in SEASON}
            water = self._water_masks(key)
            made_from = fingerprint(basis, start, stretch.first, sheet.recipe, hashes, water)
            yield Target(key, made_from, files, basis)

    def make(self, target: Target, scratch: Scratch) -> Made[Stretch]:
        sheet, stretch = self.plan.sheet(target.key), self.stretches[target.key]
        rule, store, runner = season_rule(self.config), self.builder.store, self.builder.runner
        filled = [self.filled[Key(sheet.tile, day)] for day in _days(stretch)]
        year = _Year(
            sheet.grid,
            stretch,
            [(output.path(FILLED.name), output.path(AGE.name)) for output in filled],
            [
                store.array(name) if name and store.has_array(name) else None
                for name in self._water_masks(target.key)
            ],
            self.config.filling.max_days,
            rule,
            self._years(sheet.tile).summer_months,
        )
        tasks = [
            Task(_season_of_strip, (year, strip, scratch))
            for strip in sheet.grid.strips(_STRIP_PIXELS)
        ]
        strips = runner.in_order(f"Season {stretch.name}", tasks)
        tags = sheet.tags() | {
            "DAY_1": stretch.start,
            "FIRST_DATE": stretch.first,
            "LAST_DATE": stretch.last,
            "RULE": rule.rule,
            "MAX_BREAK": rule.max_break,
            "MIN_RUN": rule.min_run,
        }
        tasks = [Task(_join_strips, (sheet, strips, name, tags, scratch)) for name in SEASON]
        files = dict(zip(SEASON, runner.in_order("", tasks), strict=True))
        for strip in strips:
            strip.unlink()
        return Made(stretch, files)

    def finish(self, outcome: Outcome) -> None:
        if self.request.seasons:
            names, made = sorted({s.name for s in self.stretches.values()}), len(outcome.made)
            line = f"Seasons: {', '.join(names)} ({made} made)."
            self.summary.say("seasons", line, seasons=names, seasons_made=made)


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
