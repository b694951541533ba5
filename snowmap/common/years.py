"""Calendar days and snow years."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(n) for n in range((last - first).days + 1)]


@dataclass(frozen=True)
class Span:
    """An inclusive range of dates, open at either end."""

    start: date | None = None
    end: date | None = None

    def __contains__(self, day: date) -> bool:
        return (self.start or day) <= day <= (self.end or day)


@dataclass(frozen=True)
class SnowYear:
    """When a snow year starts. It is named for the calendar year of that day."""

    month: int = 9
    day: int = 1
    is_northern: bool = False  # this and the next, if that is known
    is_southern: bool = False

    @classmethod
    def choose(cls, start: str | None, latitude: float | None) -> "SnowYear":
        """From "MM-DD" if given, else 1 September, or 1 March south of the equator."""
        is_northern = latitude is not None and bool(latitude >= 0)
        is_southern = latitude is not None and bool(latitude < 0)
        month, day = map(int, (start or ("03-01" if is_southern else "09-01")).split("-"))
        return cls(month, day, is_northern, is_southern)

    @property
    def summer_months(self) -> tuple[int, ...]:
        if self.is_northern:
            return 6, 7, 8, 9
        return (12, 1, 2, 3) if self.is_southern else ()

    def __str__(self) -> str:
        return f"{self.day} {self.first(2001):%B}"

    def of(self, day: date) -> int:
        return day.year - ((day.month, day.day) < (self.month, self.day))

    def name(self, year: int) -> str:
        """The snow year's name for readers. A southern winter lies within one calendar year.

        >>> SnowYear(9, 1).name(2021), SnowYear(3, 1).name(2021)
        ('2021/22', '2021')
        >>> SnowYear.choose("06-01", latitude=61).name(2021)
        '2021/22'
        """
        spans_new_year = self.month > 6 or (self.is_northern and self.month > 1)
        return f"{year}/{(year + 1) % 100:02}" if spans_new_year else str(year)

    def first(self, year: int) -> date:
        return date(year, self.month, self.day)

    def last(self, year: int) -> date:
        return self.first(year + 1) - timedelta(1)


@dataclass(frozen=True)
class YearExtent:
    """The days of one snow year that there is data for."""

    start: date  # of the snow year
    first: date
    last: date

    @property
    def length(self) -> int:
        return (self.last - self.first).days + 1

    @property
    def first_day(self) -> int:
        """Counting days of the snow year from 1."""
        return (self.first - self.start).days + 1

    @property
    def years(self) -> SnowYear:
        return SnowYear(self.start.month, self.start.day)

    @property
    def is_partial(self) -> bool:
        return (self.first, self.last) != (self.start, self.years.last(self.start.year))

    @property
    def name(self) -> str:
        return f"{self.start.year}-partial" if self.is_partial else str(self.start.year)


def extents_of(days: Iterable[date], years: SnowYear) -> list[YearExtent]:
    """Consecutive days, by snow year."""
    groups = {year: list(group) for year, group in groupby(days, years.of)}
    return [YearExtent(years.first(year), group[0], group[-1]) for year, group in groups.items()]
