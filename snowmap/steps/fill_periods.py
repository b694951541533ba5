"""Which days each filled day depends on, and how filled days are shared among workers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from snowmap.archive import Day, Domain, Plan
from snowmap.common.files import fingerprint
from snowmap.common.years import days_from
from snowmap.incremental import Key, Runner, Target
from snowmap.mapping.fill import Filling
from snowmap.rasters.grid import Grid

METHOD = 2  # the version of every output that filling goes into


def daily_targets(
    plan: Plan, tile: str, filling: Filling, folder: str = "", names: Mapping[str, str] = {}
) -> Iterator[Target]:
    """A target for each calendar day, which depends on all the days within its reach.

    `names` gives the first word of each file's name, by role.
    """
    series, calendar = plan.series[tile], plan.calendar
    domain = series.domain
    values = domain.filling_values(filling)
    settings_hash = fingerprint(domain.settings_hash, domain.zones_hash, values)
    padded = _reach(calendar, filling)
    days = [series.days.get(day) for day in padded]
    sources = [day.fingerprint if day else "-" for day in days]
    width = len(padded) - len(calendar) + 1
    for first, day in enumerate(calendar):
        yield Target(
            Key(tile, day),
            fingerprint(settings_hash, "".join(sources[first : first + width])),
            {role: f"{folder}{name}_{day}.tif" for role, name in names.items()},
            settings_hash,
        )


class Period(NamedTuple):
    """What a worker reads, to fill some consecutive days."""

    domain: Domain
    days: list[Day]

    @property
    def isolate(self) -> bool:
        return any(day.isolate for day in self.days)

    def calendar(self, wanted: Sequence[date]) -> tuple[list[date], slice]:
        """Every day from the first that is read or wanted to the last, and the wanted slice."""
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
    # Within a run of consecutive days, the date minus its index is constant.
    starts = [(t.key.part, t.key.day - timedelta(number)) for number, t in enumerate(due)]
    for (tile, _), numbers in groupby(range(len(due)), starts.__getitem__):
        series = plan.series[tile]
        for targets in runner.batches([due[n] for n in numbers], most_days(series.domain.grid)):
            reach = _reach([target.key.day for target in targets], filling)
            days = [series.days[day] for day in reach if day in series.days]
            yield targets, Period(series.domain, days)


def _reach(days: Sequence[date], filling: Filling) -> list[date]:
    """These consecutive days, and the days on each side that filling may use."""
    before, after = map(timedelta, filling.reach)
    return days_from(days[0] - before, days[-1] + after)
