"""For the summaries: the days of each whole snow year that a pixel lacks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from snowmap.archive import Plan, Sheet
from snowmap.bands import FILLED, NO_DATE, Band
from snowmap.build import Batch, Key, Kind, Made, Outputs, Scratch, Stage, Target
from snowmap.build.state import FOLDER
from snowmap.mapping.summaries import days_in_holes
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.stored import read_window
from snowmap.request import Request
from snowmap.stages.seasons import Seasons
from snowmap.years import Stretch, days_from

HOLES = Band("holes", "days in holes", "int16", NO_DATE)


@dataclass(frozen=True)
class HoleFacts:
    pass


class _Job(NamedTuple):
    sheet: Sheet
    filled: list[str]


@dataclass
class Holes(Stage[HoleFacts]):
    kind = Kind("holes", HoleFacts, disposable=True)
    noun = "count of holes"
    activity = "Looking for holes"

    request: Request
    plan: Plan
    years: Outputs[Stretch]
    seasons: Seasons

    def targets(self) -> Iterator[Target]:
        for key, year in self.years.items() if self.request.summaries else ():
            if not year.facts.is_partial:
                name = f"{FOLDER}/holes/{self.plan.sheet(key).folder}{key.period}.tif"
                yield Target(key, year.record.made_from, {HOLES.name: name})

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[HoleFacts]]:
        filled: Outputs[Any] = self.seasons.filled
        for target in due:
            key, year = target.key, self.years[target.key]
            days = days_from(year.facts.first, year.facts.last)
            paths = [filled[Key(key.part, day)].path(FILLED.name) for day in days]
            job = _Job(self.plan.sheet(key), paths)
            yield Batch([target], _count, [job])


def _count(jobs: Sequence[_Job], scratch: Scratch) -> Iterator[Made[HoleFacts]]:
    for sheet, filled in jobs:
        writer = CogWriter(sheet.grid, HOLES, {})
        for strip in sheet.grid.strips():
            maps = (read_window(path, strip) for path in filled)
            writer.add(days_in_holes(maps, strip.height * strip.width).reshape(-1, strip.width))
        yield Made(HoleFacts(), {HOLES.name: scratch.stage(writer.save)})
