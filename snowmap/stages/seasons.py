"""Season rasters, from two-sided filled maps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from snowmap.archive import Plan, Sheet
from snowmap.bands import AGE, FILLED, SEASON
from snowmap.build import (
    Key,
    Kind,
    Made,
    Outcome,
    Outputs,
    Runner,
    Scratch,
    Stage,
    Staged,
    Target,
    Task,
)
from snowmap.config import Config, SeasonSettings
from snowmap.files import fingerprint
from snowmap.mapping.seasons import Season, SeasonRule
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.grid import Window
from snowmap.rasters.stored import read_window
from snowmap.request import Request
from snowmap.stages.filled import FilledFacts, TwoSidedFacts
from snowmap.stages.filling import METHOD
from snowmap.summary import Summary
from snowmap.years import SnowYear, Stretch, days_from

_STRIP_PIXELS = 1_400_000


def season_rule(config: Config) -> SeasonRule:
    season = config.season or SeasonSettings()
    return SeasonRule(season.rule, season.max_break, season.min_run)


@dataclass
class Seasons(Stage[Stretch]):
    kind = Kind("seasons", Stretch, METHOD)
    noun = "snow year"
    patterns = tuple(f"seasons/[12]*/**/{name}.tif" for name in SEASON)

    config: Config
    request: Request
    plan: Plan
    published: Outputs[FilledFacts]
    two_sided: Outputs[TwoSidedFacts]
    runner: Runner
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
        for tile, series in self.plan.series.items() if self.request.seasons else ():
            years = SnowYear.choose(self.config.year_start, series.sheet.grid.latitude)
            labels = {day: (years.of(day), Key(tile, day) in filled) for day in self.plan.calendar}
            for (year, is_filled), group in groupby(labels, labels.__getitem__):
                days, longest = list(group), stretches.get(Key(tile, year))
                if is_filled and len(days) > (longest.length if longest else 0):
                    stretches[Key(tile, year)] = Stretch(years.first(year), days[0], days[-1])
        return stretches

    def targets(self) -> Iterator[Target]:
        rule, max_days = season_rule(self.config), self.config.filling.max_days
        basis, filled = fingerprint(rule.values, self.config.year_start, max_days), self.filled
        for key, stretch in self.stretches.items():
            sheet, start = self.plan.sheet(key), (stretch.start.month, stretch.start.day)
            records = [filled[Key(key.part, day)].record for day in _days(stretch)]
            hashes = [r.files[band.name].sha256 for r in records for band in (FILLED, AGE)]
            files = {name: f"seasons/{stretch.name}/{sheet.folder}{name}.tif" for name in SEASON}
            made_from = fingerprint(basis, start, stretch.first, sheet.recipe, hashes)
            yield Target(key, made_from, files, basis)

    def make(self, target: Target, scratch: Scratch) -> Made[Stretch]:
        sheet, stretch = self.plan.sheet(target.key), self.stretches[target.key]
        rule = season_rule(self.config)
        filled = [self.filled[Key(sheet.tile, day)] for day in _days(stretch)]
        paths = [(output.path(FILLED.name), output.path(AGE.name)) for output in filled]
        tasks = [
            Task(_season_of_strip, (paths, strip, rule, stretch.first_day, scratch))
            for strip in sheet.grid.strips(_STRIP_PIXELS)
        ]
        strips = self.runner.in_order(f"Season {stretch.name}", tasks)
        tags = sheet.tags() | {
            "DAY_1": stretch.start,
            "FIRST_DATE": stretch.first,
            "LAST_DATE": stretch.last,
            "RULE": rule.rule,
            "MAX_BREAK": rule.max_break,
            "MIN_RUN": rule.min_run,
        }
        tasks = [Task(_join_strips, (sheet, strips, name, tags, scratch)) for name in SEASON]
        files = dict(zip(SEASON, self.runner.in_order("", tasks), strict=True))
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


def _season_of_strip(
    paths: Sequence[tuple[str, str]],
    strip: Window,
    rule: SeasonRule,
    first_day: int,
    scratch: Scratch,
) -> Path:
    season = Season((strip.height, strip.width), rule, first_day)
    for snow, age in paths:
        season.add(read_window(snow, strip), read_window(age, strip) == 0)
    path = scratch.new()
    with path.open("wb") as file:
        np.savez(file, **season.finish())  # type: ignore[arg-type]
    return path


def _join_strips(
    sheet: Sheet, strips: Sequence[Path], name: str, tags: dict[str, object], scratch: Scratch
) -> Staged:
    writer = CogWriter(sheet.grid, SEASON[name], tags)
    for strip in strips:
        with np.load(strip) as layers:
            writer.add(layers[name])
    return scratch.stage(writer.save)
