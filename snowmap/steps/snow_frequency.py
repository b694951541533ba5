"""summaries/snow_frequency_YYYY-MM.tif."""

from calendar import monthrange
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from snowmap.archive import Domain, Plan
from snowmap.common.bands import AGE, FILLED, FREQUENCY
from snowmap.common.files import fingerprint
from snowmap.errors import count
from snowmap.incremental import Batch, Key, Kind, Made, Outputs, Scratch, Target
from snowmap.mapping.summaries import snow_frequency
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.cog_reader import read_window
from snowmap.rasters.read import days_a_task
from snowmap.run_context import Run
from snowmap.steps.fill import FilledFacts


@dataclass(frozen=True)
class FrequencyFacts:
    year: int
    month: int


class _Job(NamedTuple):
    domain: Domain
    month: FrequencyFacts
    fill: str
    paths: list[tuple[str, str]]  # of each day's filled map and age


SNOW_FREQUENCY = Kind(
    "snow frequency",
    FrequencyFacts,
    noun="monthly map",
    activity="Summing months",
    patterns=("summaries/**/snow_frequency_????-??.tif",),
)


def find_snow_frequency(run: Run, plan: Plan, filled: Outputs[FilledFacts]) -> None:
    months = defaultdict(list)
    for key, output in filled.items():
        # By a number such as 202103, since a key with a date is of that day alone.
        months[Key(key.part, 100 * key.day.year + key.day.month)].append(output)
    targets = []
    for key, days in months.items():
        name = f"summaries/{plan.domain(key).folder}snow_frequency_{days[0].key.day:%Y-%m}.tif"
        targets.append(Target(key, fingerprint([d.digest for d in days]), {FREQUENCY.name: name}))

    def job(key: Key) -> _Job:
        first = months[key][0].key.day
        paths = [(day.path(FILLED.name), day.path(AGE.name)) for day in months[key]]
        month = FrequencyFacts(first.year, first.month)
        return _Job(plan.domain(key), month, run.config.filling.fill, paths)

    def batches(due: Sequence[Target]) -> Iterator[Batch[FrequencyFacts]]:
        for some in run.runner.batches(due, days_a_task(plan.domain(due[0].key).grid) // 16):
            yield Batch(some, _sum_months, [job(target.key) for target in some])

    made = len(run.update(SNOW_FREQUENCY, targets, batches=batches).made)
    number = len({key.period for key in months})
    line = f"Snow frequency: {count(number, 'month')} ({made} made)."
    run.say("frequency", line, months=number, months_made=made)


def _sum_months(jobs: Sequence[_Job], scratch: Scratch) -> Iterator[Made[FrequencyFacts]]:
    for domain, month, fill, paths in jobs:
        _, length = monthrange(month.year, month.month)
        tags = domain.tags() | {"MONTH": f"{month.year}-{month.month:02}", "FILL": fill}
        writer = CogWriter(domain.grid, FREQUENCY, tags)
        for strip in domain.grid.strips():
            days = ((read_window(snow, strip), read_window(age, strip)) for snow, age in paths)
            writer.add(snow_frequency(days, length))
        yield Made(month, {FREQUENCY.name: scratch.stage(writer.save)})
