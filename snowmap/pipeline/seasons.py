"""Season rasters, from two-sided filled maps."""

from collections.abc import Sequence
from dataclasses import astuple
from datetime import date
from itertools import groupby
from pathlib import Path

import numpy as np

from snowmap.config import Config, SeasonSettings
from snowmap.files import fingerprint
from snowmap.mapping.seasons import LAYERS, NO_DATE, Season, SeasonRule
from snowmap.pipeline.days import band
from snowmap.pipeline.filled import Filled, for_seasons
from snowmap.pipeline.plan import Series
from snowmap.pipeline.session import Session
from snowmap.pipeline.sheets import Sheet
from snowmap.rasters.cog import CogWriter, Style
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader
from snowmap.runtime.tasks import Task
from snowmap.runtime.workspace import Scratch, Staged
from snowmap.years import SnowYear


def season_rule(config: Config) -> SeasonRule:
    season = config.season or SeasonSettings()
    return SeasonRule(season.rule, season.max_break, season.min_run)


def season_settings(config: Config) -> str:
    """A fingerprint of what decides the seasons, other than the maps."""
    return fingerprint(
        astuple(season_rule(config)), config.year_start, for_seasons(config).filling.max_days
    )


def snow_year(config: Config, sheet: Sheet) -> SnowYear:
    return SnowYear.choose(config.year_start, sheet.grid.latitude)


def season_strip(
    files: Sequence[Sequence[str]],
    strip: Window,
    rule: SeasonRule,
    first_day: int,
    scratch: Scratch,
) -> Path:
    season = Season((strip.height, strip.width), rule, first_day)
    with Reader() as reader:
        for snow, age in files:
            season.add(reader.stored(band(snow), strip), reader.stored(band(age), strip) == 0)
    with (path := scratch.new()).open("wb") as file:
        np.save(file, np.stack(list(season.finish().values())))
    return path


def join_strips(
    sheet: Sheet, strips: Sequence[Path], tags: dict[str, object], scratch: Scratch
) -> list[Staged]:
    writers = [
        CogWriter(sheet.grid, Style(text, "int16", NO_DATE), tags) for text in LAYERS.values()
    ]
    for strip in strips:
        for writer, rows in zip(writers, np.load(strip), strict=True):
            writer.add(rows)
        strip.unlink()
    return [scratch.stage(writer.save) for writer in writers]


def _stretches(
    session: Session, series: Series, filled: Filled, years: SnowYear
) -> dict[int, list[date]]:
    """Each snow year's filled days. After runs on scattered dates, its longest unbroken stretch."""
    stretches: dict[int, list[date]] = {}
    for (year, known), days in groupby(
        series.calendar,
        lambda day: (years.of(day), series.key(filled.kind, day) in session.workspace.records),
    ):
        if known:
            stretches[year] = max(stretches.get(year, []), list(days), key=len)
    return stretches


def update_seasons(session: Session, planned: list[Series], filled: Filled) -> None:
    workspace = session.workspace
    wanted, made = [], 0
    for series in planned:
        years = snow_year(session.config, series.sheet)
        for year, days in _stretches(session, series, filled, years).items():
            wanted.append(key := f"season/{series.sheet.name}/{year}")
            records = [workspace.records[series.key(filled.kind, day)] for day in days]
            digests = [file[2] for record in records for file in record.files.values()]
            mark = fingerprint(
                season_settings(session.config),
                astuple(years),
                days[0],
                series.sheet.recipe,
                digests,
            )
            if workspace.force or not workspace.current(key, mark):
                _make(session, series, filled, days, key, mark)
                made += 1
    workspace.drop(workspace.under("season/").keys() - set(wanted), keep=True)
    names = sorted({workspace.data(key)["name"] for key in wanted})
    session.summary.say(
        f"Seasons: {', '.join(names)} ({made} made).", seasons=names, seasons_made=made
    )


def _make(
    session: Session, series: Series, filled: Filled, days: list[date], key: str, mark: str
) -> None:
    workspace, sheet, rule = session.workspace, series.sheet, season_rule(session.config)
    years = snow_year(session.config, sheet)
    year = years.of(days[0])
    start = years.first(year)
    name = f"{year}" if (days[0], days[-1]) == (start, years.last(year)) else f"{year}-partial"
    files = [[workspace.path(file) for file in filled.names(sheet, day)] for day in days]
    arguments = rule, (days[0] - start).days + 1, workspace.scratch
    tasks = [
        Task(season_strip, (files, strip, *arguments)) for strip in sheet.grid.strips(1_400_000)
    ]
    strips = {task.arguments[1]: path for task, path in session.runner.run(f"Season {name}", tasks)}
    tags = sheet.tags() | {"DAY_1": start, "FIRST_DATE": days[0], "LAST_DATE": days[-1]}
    tags |= {setting.upper(): value for setting, value in vars(rule).items()}
    ordered = [strips[strip] for strip in sorted(strips)]
    staged = session.runner.one(
        f"Writing season {name}", join_strips, sheet, ordered, tags, workspace.scratch
    )
    names = [f"seasons/{name}/{sheet.folder}{layer}.tif" for layer in LAYERS]
    data = {
        "name": name,
        "start": str(start),
        "first": str(days[0]),
        "last": str(days[-1]),
        "settings": season_settings(session.config),
    }
    workspace.put(key, mark, dict(zip(names, staged, strict=True)), data)
    workspace.checkpoint()
