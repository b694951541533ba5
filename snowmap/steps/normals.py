"""summaries/normal_*.tif: each pixel's mean season."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from snowmap.archive import Domain, Plan
from snowmap.common.arrays import Array
from snowmap.common.bands import NORMAL, SEASON
from snowmap.common.files import fingerprint
from snowmap.common.years import YearExtent
from snowmap.errors import count
from snowmap.incremental import Batch, Key, Kind, Made, Output, Outputs, Scratch, Target
from snowmap.mapping.summaries import LEAST_YEARS, normal
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.cog_reader import read_window
from snowmap.rasters.grid import Window
from snowmap.run_context import Run
from snowmap.steps.seasons import SEASON_METHOD

_MOST_VALUES = 30_000_000  # of one measure, in memory at once


@dataclass(frozen=True)
class NormalFacts:
    years: list[int]  # the whole snow years


class SeasonFiles(NamedTuple):
    """Some snow years of one domain, as a worker reads them."""

    domain: Domain
    paths: dict[str, list[str]]  # by layer, then year

    @classmethod
    def of(cls, domain: Domain, years: Sequence[Output[YearExtent]]) -> "SeasonFiles":
        return cls(domain, {name: [year.path(name) for year in years] for name in SEASON})

    def strips(self) -> Iterator[Window]:
        return self.domain.grid.strips(_MOST_VALUES // (len(self.paths["snow_days"]) + 4))

    def read(self, layer: str, strip: Window) -> Array:
        """As (year, y, x)."""
        years = [read_window(path, strip) for path in self.paths[layer]]
        return np.array(years, np.int16).reshape(-1, strip.height, strip.width)


NORMALS = Kind(
    "normals",
    NormalFacts,
    SEASON_METHOD,
    noun="normal season",
    activity="Finding normals",
    patterns=tuple(f"summaries/**/{band.name}.tif" for band in NORMAL.values()),
)


def find_normals(run: Run, plan: Plan, seasons: Outputs[YearExtent]) -> Outputs[NormalFacts]:
    targets, whole = [], {}
    for tile, series in plan.series.items():
        domain = series.domain
        whole[tile] = [year for year in seasons.of_tile(tile) if not year.facts.is_partial]
        made_from = fingerprint(
            [y.digest for y in whole[tile]], domain.settings_hash, domain.simulated
        )
        files = {b.name: f"summaries/{domain.folder}{b.name}.tif" for b in NORMAL.values()}
        targets.append(Target(Key(tile), made_from, files))

    def batches(due: Sequence[Target]) -> Iterator[Batch[NormalFacts]]:
        for target in due:
            years = whole[target.key.part]
            files = SeasonFiles.of(plan.domain(target.key), years)
            yield Batch([target], _average, [(files, [year.facts for year in years])])

    normals = run.update(NORMALS, targets, batches=batches)
    years = sorted({year.facts.start.year for of_tile in whole.values() for year in of_tile})
    line = f"Normal seasons: over {count(len(years), 'whole snow year')}."
    run.say("normals", line, normal_years=years)
    if len(years) < LEAST_YEARS and not run.dry_run:
        run.summary.note(
            f"The normal seasons and anomalies are empty. They need {LEAST_YEARS} whole snow years."
        )
    return normals


def _average(
    jobs: Sequence[tuple[SeasonFiles, list[YearExtent]]], scratch: Scratch
) -> Iterator[Made[NormalFacts]]:
    for files, years in jobs:
        numbers, tags = [year.start.year for year in years], files.domain.tags()
        if years:
            tags |= {"SNOW_YEARS": " ".join(map(str, numbers)), "DAY_1": f"{years[0].start:%m-%d}"}
        staged = {}
        for measure, band in NORMAL.items():
            writer = CogWriter(files.domain.grid, band, tags)
            for strip in files.strips():
                writer.add(normal(files.read(measure, strip)))
            staged[band.name] = scratch.stage(writer.save)
        yield Made(NormalFacts(numbers), staged)
