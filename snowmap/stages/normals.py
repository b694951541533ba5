"""summaries/normal_*.tif: each pixel's mean season."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from snowmap.archive import Plan, Sheet
from snowmap.bands import NORMAL, SEASON
from snowmap.build import Batch, Key, Kind, Made, Outcome, Output, Outputs, Scratch, Stage, Target
from snowmap.codes import Array
from snowmap.errors import count
from snowmap.files import fingerprint
from snowmap.mapping.summaries import LEAST_YEARS, normal
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.grid import Window
from snowmap.rasters.stored import read_window
from snowmap.request import Request
from snowmap.stages.seasons import SEASON_METHOD
from snowmap.summary import Summary
from snowmap.years import Stretch

_MOST_VALUES = 30_000_000  # of one measure, in memory at once


@dataclass(frozen=True)
class NormalFacts:
    years: list[int]  # the whole snow years


class SeasonFiles(NamedTuple):
    """Some snow years of one sheet, as a worker reads them."""

    sheet: Sheet
    paths: dict[str, list[str]]  # by layer, then year

    @classmethod
    def of(cls, sheet: Sheet, years: Sequence[Output[Stretch]]) -> "SeasonFiles":
        return cls(sheet, {name: [year.path(name) for year in years] for name in SEASON})

    def strips(self) -> Iterator[Window]:
        return self.sheet.grid.strips(_MOST_VALUES // (len(self.paths["snow_days"]) + 4))

    def read(self, layer: str, strip: Window) -> Array:
        """As (year, y, x)."""
        years = [read_window(path, strip) for path in self.paths[layer]]
        return np.array(years, np.int16).reshape(-1, strip.height, strip.width)


@dataclass
class Normals(Stage[NormalFacts]):
    kind = Kind("normals", NormalFacts, SEASON_METHOD)
    noun = "normal season"
    activity = "Finding normals"
    patterns = tuple(f"summaries/**/{band.name}.tif" for band in NORMAL.values())

    request: Request
    plan: Plan
    seasons: Outputs[Stretch]
    summary: Summary

    def _whole(self, tile: str) -> list[Output[Stretch]]:
        return [year for year in self.seasons.of_tile(tile) if not year.facts.is_partial]

    def targets(self) -> Iterator[Target]:
        for tile, series in self.plan.series.items() if self.request.summaries else ():
            sheet = series.sheet
            years = [year.digest for year in self._whole(tile)]
            made_from = fingerprint(years, sheet.recipe, sheet.simulated)
            files = {b.name: f"summaries/{sheet.folder}{b.name}.tif" for b in NORMAL.values()}
            yield Target(Key(tile), made_from, files)

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[NormalFacts]]:
        for target in due:
            years = self._whole(target.key.part)
            files = SeasonFiles.of(self.plan.sheet(target.key), years)
            yield Batch([target], _average, [(files, [year.facts for year in years])])

    def finish(self, outcome: Outcome) -> None:
        if not self.request.summaries:
            return
        years = sorted({y.facts.start.year for tile in self.plan.series for y in self._whole(tile)})
        line = f"Normals: over {count(len(years), 'whole snow year')}."
        self.summary.say("normals", line, normal_years=years)
        if len(years) < LEAST_YEARS:
            self.summary.note(
                f"The normals and anomalies are empty. They need {LEAST_YEARS} whole snow years."
            )


def _average(
    jobs: Sequence[tuple[SeasonFiles, list[Stretch]]], scratch: Scratch
) -> Iterator[Made[NormalFacts]]:
    for files, years in jobs:
        numbers, tags = [year.start.year for year in years], files.sheet.tags()
        if years:
            tags |= {"SNOW_YEARS": " ".join(map(str, numbers)), "DAY_1": f"{years[0].start:%m-%d}"}
        staged = {}
        for measure, band in NORMAL.items():
            writer = CogWriter(files.sheet.grid, band, tags)
            for strip in files.strips():
                writer.add(normal(files.read(measure, strip)))
            staged[band.name] = scratch.stage(writer.save)
        yield Made(NormalFacts(numbers), staged)
