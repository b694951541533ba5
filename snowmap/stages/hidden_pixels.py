"""For the report: the hidden-pixel test of gap filling, in the user's own region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from snowmap.archive import Day, MapFacts, Plan, Sheet, read_day
from snowmap.bands import MAP
from snowmap.build import Batch, Key, Kind, Made, Output, Outputs, Scratch, Stage, Target
from snowmap.codes import BARE, MISSING, SNOW
from snowmap.files import fingerprint
from snowmap.mapping.fill import Filling
from snowmap.mapping.hidden import hidden_pixel_test
from snowmap.rasters.grid import Window
from snowmap.rasters.parts import Tiling
from snowmap.rasters.read import Reader
from snowmap.rasters.stored import read_window
from snowmap.report.overview import HiddenScores
from snowmap.stages.filling import METHOD, Fillings
from snowmap.years import days_from

_SIDE, _MONTHS, _LEAST_DAYS = 768, 3, 20


class _Job(NamedTuple):
    sheet: Sheet
    days: list[Day]
    most_mixed: str  # the map that chooses the square
    filling: Filling


@dataclass
class HiddenPixels(Stage[HiddenScores]):
    """In the months with the most mixed snow cover, where filling is hardest."""

    kind = Kind("hidden pixels", HiddenScores, METHOD, memo=True)
    noun = "test of the filling"
    activity = "Testing the filling"

    fillings: Fillings
    plan: Plan
    maps: Outputs[MapFacts]
    earlier: Outputs[HiddenScores]

    @cached_property
    def months(self) -> dict[Key, list[Output[MapFacts]]]:
        groups = groupby(self.maps, lambda key: Key(key.part, key.day.replace(day=1)))
        return {month: [self.maps[key] for key in keys] for month, keys in groups}

    def targets(self) -> list[Target]:
        filling, targets = self.fillings.published, list[Target]()
        if not filling:
            return targets
        filling = replace(filling, probability=False)
        for month, maps in self.months.items():
            days = [self.plan.series[month.part].days[output.key.day] for output in maps]
            made_from = fingerprint([day.fingerprint for day in days], filling.values)
            frozen = frozenset(str(day.date) for day in days if day.lost)
            # Frozen days no longer show their clouds, but a test made earlier still stands.
            stands = month in self.earlier and self.earlier[month].record.made_from == made_from
            if stands or len(days) - len(frozen) >= _LEAST_DAYS:
                targets.append(Target(month, made_from, lacks=frozen, always=True))
        targets.sort(key=lambda t: -sum(output.facts.mixture for output in self.months[t.key]))
        return targets[:_MONTHS]

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[HiddenScores]]:
        for target in due:
            maps = self.months[target.key]
            days = [self.plan.readable(output.key) for output in maps]
            most_mixed = max(maps, key=lambda output: output.facts.mixture).path(MAP.name)
            filling = self.fillings.published or Filling()
            job = _Job(self.plan.sheet(target.key), days, most_mixed, filling)
            yield Batch([target], _test, [job], any(day.isolate for day in days))


def _test(jobs: Sequence[_Job], _: Scratch) -> Iterator[Made[HiddenScores]]:
    for sheet, days, most_mixed, filling in jobs:
        calendar = days_from(days[0].date, days[-1].date)
        window = _most_mixed_square(sheet, most_mixed)
        codes = np.full((len(calendar), window.height, window.width), MISSING, np.uint8)
        with Reader() as reader:
            for day in days:
                codes[calendar.index(day.date)] = read_day(reader, sheet, day, window)
        thresholds = [sheet.threshold(day, window) for day in calendar]
        yield Made(HiddenScores(**hidden_pixel_test(codes, calendar[0], thresholds, filling)))


def _most_mixed_square(sheet: Sheet, path: str) -> Window:
    def mixture(window: Window) -> int:
        snow = read_window(path, window)
        return int(min((snow == SNOW).sum(), (snow == BARE).sum()))

    return max(Tiling(sheet.grid, (_SIDE, _SIDE)).windows, key=mixture)
