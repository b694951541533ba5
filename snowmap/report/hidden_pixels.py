"""The hidden-pixel test of gap filling, in the user's own region."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from snowmap.archive import MAPS, Day, Domain, MapFacts, Plan, read_day
from snowmap.common.bands import MAP
from snowmap.common.codes import BARE, MISSING, SNOW
from snowmap.common.files import fingerprint
from snowmap.common.years import days_from
from snowmap.incremental import Batch, Key, Kind, Made, Output, Outputs, Scratch, Target
from snowmap.mapping.fill import Filling
from snowmap.mapping.hidden_pixels import HiddenScores, hidden_pixel_test
from snowmap.rasters.cog_reader import read_window
from snowmap.rasters.grid import Window
from snowmap.rasters.partial import Tiling
from snowmap.rasters.read import Reader
from snowmap.run_context import Run
from snowmap.steps.fill_periods import METHOD

_SIDE, _MONTHS, _LEAST_DAYS = 768, 3, 20


class _Job(NamedTuple):
    domain: Domain
    days: list[Day]
    most_mixed: str  # the map that chooses the square
    filling: Filling


HIDDEN_PIXELS = Kind(
    "hidden pixels", HiddenScores, METHOD, is_cache=True, activity="Testing the filling"
)


def score_on_hidden_pixels(run: Run, plan: Plan, filling: Filling | None) -> Outputs[HiddenScores]:
    """Run the test in the months with the most mixed snow cover, where filling is hardest."""
    if not filling:
        return run.update(HIDDEN_PIXELS, [])
    earlier, targets = run.outputs(HIDDEN_PIXELS), []
    months: dict[Key, list[Output[MapFacts]]] = defaultdict(list)
    for key, output in run.outputs(MAPS).items():
        months[Key(key.part, key.day.replace(day=1))].append(output)
    for month, maps in months.items():
        days = [plan.day(output.key) for output in maps]
        method = plan.domain(month).filling_values(replace(filling, probability=False))
        made_from = fingerprint([day.fingerprint for day in days], method)
        # Frozen days no longer show their clouds, but a test made earlier still stands.
        stands = month in earlier and earlier[month].record.made_from == made_from
        if stands or sum(not day.is_frozen for day in days) >= _LEAST_DAYS:
            targets.append(Target(month, made_from, ignores_dates=True))
    targets.sort(key=lambda target: -sum(output.facts.mixture for output in months[target.key]))

    def batches(due: Sequence[Target]) -> Iterator[Batch[HiddenScores]]:
        for target in due:
            days = [plan.day(output.key) for output in months[target.key]]
            most_mixed = max(months[target.key], key=lambda output: output.facts.mixture)
            job = _Job(plan.domain(target.key), days, most_mixed.path(MAP.name), filling)
            yield Batch([target], _test, [job], any(day.isolate for day in days))

    return run.update(HIDDEN_PIXELS, targets[:_MONTHS], batches=batches)


def _test(jobs: Sequence[_Job], _: Scratch) -> Iterator[Made[HiddenScores]]:
    for domain, days, most_mixed, filling in jobs:
        calendar = days_from(days[0].date, days[-1].date)
        window = _most_mixed_square(domain, most_mixed)
        codes = np.full((len(calendar), window.height, window.width), MISSING, np.uint8)
        with Reader() as reader:
            for day in days:
                codes[calendar.index(day.date)] = read_day(reader, domain, day, window)
        thresholds = [domain.threshold(day, window) for day in calendar]
        full_snow = domain.full_snow(window)
        yield Made(hidden_pixel_test(codes, full_snow, calendar[0], thresholds, filling))


def _most_mixed_square(domain: Domain, path: str) -> Window:
    def mixture(window: Window) -> int:
        snow = read_window(path, window)
        return int(min((snow == SNOW).sum(), (snow == BARE).sum()))

    return max(Tiling(domain.grid, (_SIDE, _SIDE)).windows, key=mixture)
