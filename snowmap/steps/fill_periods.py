"""What the steps that fill gaps share: the days that bear on each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from snowmap.archive import Day, Plan, Sheet
from snowmap.build import Key, Runner, Target
from snowmap.files import fingerprint
from snowmap.mapping.fill import Filling
from snowmap.rasters.grid import Grid
from snowmap.years import days_from

METHOD = 2  # the version of every output that filling goes into


def daily_targets(
    plan: Plan, tile: str, filling: Filling, folder: str = "", names: Mapping[str, str] = {}
) -> Iterator[Target]:
    """One for each calendar day, made from all the days in its reach.

    `names` gives the first word of each file's name, by role.
    """
    series, calendar = plan.series[tile], plan.calendar
    basis = fingerprint(series.sheet.recipe, series.sheet.zoning, filling.values)
    padded = _reach(calendar, filling)
    days = [series.days.get(day) for day in padded]
    sources = [day.fingerprint if day else "-" for day in days]
    width = len(padded) - len(calendar) + 1
    for first, day in enumerate(calendar):
        yield Target(
            Key(tile, day),
            fingerprint(basis, "".join(sources[first : first + width])),
            {role: f"{folder}{name}_{day}.tif" for role, name in names.items()},
            basis,
        )


class Period(NamedTuple):
    """What a worker reads, to fill some consecutive days."""

    sheet: Sheet
    days: list[Day]

    @property
    def isolate(self) -> bool:
        return any(day.isolate for day in self.days)

    def calendar(self, wanted: Sequence[date]) -> tuple[list[date], slice]:
        """Every day that is read or wanted, or lies between; and where the wanted ones are."""
        dates = [*wanted, *(day.date for day in self.days)]
        calendar = days_from(min(dates), max(dates))
        return calendar, slice(calendar.index(wanted[0]), calendar.index(wanted[-1]) + 1)


def periods(
    due: Sequence[Target],
    plan: Plan,
    filling: Filling,
    runner: Runner,
    most_days: Callable[[Grid], int],
) -> Iterator[tuple[Sequence[Target], Period]]:
    """The targets, in runs of consecutive days that are shared among the workers."""
    # Along a run of consecutive days, a day less its number stays the same.
    starts = [(t.key.part, t.key.day - timedelta(number)) for number, t in enumerate(due)]
    for (tile, _), numbers in groupby(range(len(due)), starts.__getitem__):
        series = plan.series[tile]
        for targets in runner.batches([due[n] for n in numbers], most_days(series.sheet.grid)):
            reach = _reach([target.key.day for target in targets], filling)
            days = [series.days[day] for day in reach if day in series.days]
            yield targets, Period(series.sheet, days)


def _reach(days: Sequence[date], filling: Filling) -> list[date]:
    """The days that can bear on these consecutive ones."""
    before, after = map(timedelta, filling.reach)
    return days_from(days[0] - before, days[-1] + after)
