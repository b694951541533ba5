"""summaries/snow_frequency_YYYY-MM.tif."""

from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from snowmap.archive import Plan, Sheet
from snowmap.bands import AGE, FILLED, FREQUENCY
from snowmap.build import (
    Batch,
    Key,
    Kind,
    Made,
    Outcome,
    Output,
    Outputs,
    Runner,
    Scratch,
    Stage,
    Target,
)
from snowmap.config import Config
from snowmap.errors import count
from snowmap.files import fingerprint
from snowmap.mapping.summaries import snow_frequency
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.read import days_a_task
from snowmap.rasters.stored import read_window
from snowmap.request import Request
from snowmap.stages.filled import FilledFacts, TwoSidedFacts
from snowmap.summary import Summary


@dataclass(frozen=True)
class FrequencyFacts:
    year: int
    month: int


class _Job(NamedTuple):
    sheet: Sheet
    month: FrequencyFacts
    fill: str
    paths: list[tuple[str, str]]  # of each day's filled map and age


@dataclass
class SnowFrequency(Stage[FrequencyFacts]):
    """From the region's filled maps or, without [gaps], from those that its seasons need."""

    kind = Kind("snow frequency", FrequencyFacts)
    noun = "monthly map"
    activity = "Summing months"
    patterns = ("summaries/**/snow_frequency_????-??.tif",)

    config: Config
    request: Request
    plan: Plan
    published: Outputs[FilledFacts]
    two_sided: Outputs[TwoSidedFacts]
    runner: Runner
    summary: Summary

    @cached_property
    def months(self) -> dict[Key, list[Output[Any]]]:
        """Keyed by a number such as 202103, since a key with a date is of that day alone."""
        filled: Outputs[Any] = self.published if self.config.gaps else self.two_sided
        months = defaultdict(list)
        for key, output in filled.items() if self.request.summaries else ():
            months[Key(key.part, 100 * key.day.year + key.day.month)].append(output)
        return months

    def targets(self) -> Iterator[Target]:
        for key, days in self.months.items():
            folder, month = self.plan.sheet(key).folder, f"{days[0].key.day:%Y-%m}"
            files = {FREQUENCY.name: f"summaries/{folder}snow_frequency_{month}.tif"}
            yield Target(key, fingerprint([day.digest for day in days]), files)

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[FrequencyFacts]]:
        most = days_a_task(self.plan.sheet(due[0].key).grid) // 16
        for targets in self.runner.batches(due, most):
            yield Batch(targets, _sum_months, [self._job(target.key) for target in targets])

    def _job(self, key: Key) -> _Job:
        days = self.months[key]
        month = FrequencyFacts(days[0].key.day.year, days[0].key.day.month)
        paths = [(day.path(FILLED.name), day.path(AGE.name)) for day in days]
        return _Job(self.plan.sheet(key), month, self.config.filling.fill, paths)

    def finish(self, outcome: Outcome) -> None:
        if self.months:
            months, made = len({key.period for key in self.months}), len(outcome.made)
            line = f"Snow frequency: {count(months, 'month')} ({made} made)."
            self.summary.say("frequency", line, months=months, months_made=made)


def _sum_months(jobs: Sequence[_Job], scratch: Scratch) -> Iterator[Made[FrequencyFacts]]:
    for sheet, month, fill, paths in jobs:
        _, length = monthrange(month.year, month.month)
        tags = sheet.tags() | {"MONTH": f"{month.year}-{month.month:02}", "FILL": fill}
        writer = CogWriter(sheet.grid, FREQUENCY, tags)
        for strip in sheet.grid.strips():
            days = ((read_window(snow, strip), read_window(age, strip)) for snow, age in paths)
            writer.add(snow_frequency(days, length))
        yield Made(month, {FREQUENCY.name: scratch.stage(writer.save)})
