"""Dates in the usual spellings. The order of day and month is settled once for a whole column."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array, FloatArray
from snowmap.tables.columns import plain, where_to_set
from snowmap.tables.headers import BLANK
from snowmap.tables.read import Table
from snowmap.tables.values import distinct_texts, each, folded

_MONTHS = {
    name.lower(): number
    for number in range(1, 13)
    for name in (calendar.month_name[number], calendar.month_abbr[number])
} | {"sept": 9}
_TIME = re.compile(
    r"(?:t|,? |_)(\d\d?):(\d\d)(?::\d\d(?:[.,]\d+)?)? ?([ap]m)? ?"
    r"(z|utc|gmt)?(?:([-+]\d\d?):?(\d\d)?)?$"
)
_PLAIN_CLOCK = re.compile(
    r"([^ T]+[ T])([01]\d|2[0-3]):([0-5]\d)(?:(:[0-5]\d)(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?"
)
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""),
        (r"^(\d{8})[t_ ](\d\d)(\d\d)\d\d", r"\1t\2:\3"),  # 20230101_120000
        (r"^(\d\d?)([a-z]{3})(\d\d)", r"\1 \2 \3"),  # 01Jan2023
        (r"(?<=\d) (\d\d?)\.(\d\d)(\.\d\d)?$", r" \1:\2"),  # 12.30
        (r"(?<=:\d\d) (?!gmt)[a-z]{2,4}t$", ""),  # CET: the clock is local
    )
]
_FIELDS = re.compile(
    r"(\w+?)(?:st|nd|rd|th)?[-/.:_, ]+(\w+?)(?:st|nd|rd|th)?[-/.:_, ]+(\d+)(?:_\w+|\.)?"
)
_ZONE = re.compile(  # in a heading, where "outcome" is no zone
    r"(?:(?<![a-z])|(?<=date)|(?<=time)|(?<=stamp))(?:utc|gmt)(?:(?![a-z])|(?=date|time))"
    r"(?:[ _.]*(?P<sign>[-+\u2013]|minus|plus)?[ _.]*(?P<hours>\d\d?)[:.]?(?P<minutes>\d\d)?)?"
)
_SERIAL = r"[1-6]\d{4}([.,]\d+)?"  # a spreadsheet's number for a day from 1927 on
_NO_DATE = BLANK | {"nat", "-9999", "-999"}
_SERIAL_ZERO = date(1899, 12, 30)
EARLIEST, LATEST = date(1700, 1, 1), date(2100, 1, 1)


class _Parts(NamedTuple):
    """A cell, split into its date and its time."""

    date_text: str
    minutes: float = np.nan  # past midnight
    offset: float = np.nan  # minutes from UTC


@dataclass(frozen=True)
class Times:
    """A column's clock times as written, and their offsets from UTC in minutes (NaN for none)."""

    clock: Array
    offset: Array
    are_local: bool  # whether every day stands as it is written

    def local_days(
        self, lon: FloatArray | None = None, zone: str | None = None, camera: Array | None = None
    ) -> Array:
        """The day at the camera. docs/inputs.md gives the rule."""
        clock = self.clock
        zoned = ~np.isnan(self.offset)
        days = clock.astype("datetime64[D]")
        if self.are_local:
            return days
        if zone:
            utc = pd.DatetimeIndex(clock - _minutes(self.offset), tz="UTC")
            local = utc.tz_convert(zone).tz_localize(None).to_numpy()
            return np.where(zoned, local.astype("datetime64[D]"), days)
        if lon is None:
            return days
        # Civil time is within three hours of solar time. A larger offset is only how it was stored.
        solar, half_day = lon * 4, 12 * 60  # in minutes
        from_solar = (self.offset - solar + half_day) % (2 * half_day) - half_day
        is_local = (np.abs(from_solar) <= 3 * 60) & (self.offset != 0)
        stated = pd.Series(np.where(is_local, self.offset, np.nan))
        usual = stated.groupby(camera if camera is not None else lon).transform("median")
        nautical = pd.Series(np.round(lon / 15) * 60)
        offset = stated.fillna(usual).fillna(nautical).to_numpy()
        return (clock + _minutes(offset - self.offset)).astype("datetime64[D]")


def _minutes(values: Array) -> Array:
    return np.nan_to_num(values).astype(int).astype("timedelta64[m]")


def stated_offsets(table: Table, column: str) -> Array:
    """Each row's minutes from UTC, by the column's heading or unit, or a column of time zones."""
    offset = _offset_in(f"{column} {table.units.get(column, '')}")
    zones = [name for name in table.cells if plain(name) in ("timezone", "tz")]
    if np.isnan(offset) and len(zones) == 1:
        return each(table.cells[zones[0]], lambda texts: list(map(_offset_in, texts)))
    return np.full(len(table.cells), offset)


def _offset_in(text: str) -> float:
    """The offset from UTC in minutes that a text gives, or NaN if it names no zone.

    >>> _offset_in("GMT Time"), _offset_in("Date Time, GMT-07:00"), _offset_in("outcome")
    (0.0, -420.0, nan)
    """
    if not (zone := _ZONE.search(folded(text))):
        return np.nan
    size = _as_minutes(zone["hours"], zone["minutes"])
    if size and not zone["sign"]:  # R drops the sign. Such an offset is that of local time.
        return np.nan
    # In names such as Etc/GMT+7, the sign is the opposite of the usual one.
    is_west = (zone["sign"] not in (None, "+", "plus")) != folded(text).startswith("etc/")
    return -size if is_west and size else size


def without_zone(heading: str) -> str:
    return _ZONE.sub("", folded(heading))


def _as_minutes(hours: str | None, minutes: str | None) -> float:
    sign = -1 if hours and hours.startswith("-") else 1
    return float(int(hours or 0) * 60 + sign * int(minutes or 0))


def read_times(
    table: Table,
    column: str,
    date_format: str | None = None,
    section: str = "labels",
    *,
    utc: bool = False,
) -> Times:
    """Parse a column. With `utc`, times that state no zone are UTC. Plain dates never are."""
    index, distinct, minutes_later = _at_one_clock_time(table.cells[column], date_format)
    texts = [folded(text) for text in distinct]
    filled = np.array([text not in _NO_DATE for text in texts], bool)
    parts = [_split(text) for text in texts]
    if date_format:
        stated = [
            _by_format(text, part, date_format) for text, part in zip(distinct, parts, strict=True)
        ]
        parts = [part for _, part in stated]
        readings = {"": [day for day, _ in stated]}
    else:
        readings = _readings([part.date_text for part in parts])
    failures = {
        order: filled & np.array([not day for day in days], bool)
        for order, days in readings.items()
    }
    valid = [order for order, failed in failures.items() if not failed.any()]
    if not valid:
        failed = min(failures.values(), key=lambda wrong: wrong[index].sum())
        problem = "holds a value that is not a date, or not in the same order as the others"
        remedy = "Fix or empty that cell, or say how dates are written. " + _how_to_set(
            '"%d/%m/%Y" or the like', section
        )
        raise table.error(column, failed[index], problem, remedy)
    days = np.array(readings[valid[0]], "datetime64[D]")
    times_a_text = np.bincount(np.unique(index * 1440 + minutes_later + 60) // 1440)
    if (swapped := _half_converted(texts, days, times_a_text)).any():
        raise table.error(
            column,
            swapped[index],
            "has ISO dates for days up to 12 and other text for the rest, as when a "
            "spreadsheet has swapped day and month",
            "Import the original again with the right date order. If the dates are right, write "
            "them all in one way.",
        )
    for order in valid[1:]:
        other = np.array(readings[order], "datetime64[D]")
        differ = filled & (other != days)
        # Year-first is rare with two digits, so it is a rival only if it makes a tighter series.
        if differ.any() and (order != "year-first" or np.ptp(other[filled]) < np.ptp(days[filled])):
            example = distinct[differ.argmax()]
            formats = " or ".join(f'"{_format(example, name)}"' for name in (valid[0], order))
            problem = f"could be {valid[0]} or {order}"
            raise table.error(column, differ[index], problem, _how_to_set(formats, section))
    minutes = np.array([part.minutes for part in parts], float)[index] + minutes_later
    offsets = np.array([part.offset for part in parts], float)[index]
    offsets = np.where(
        np.isnan(offsets) & ~np.isnan(minutes), stated_offsets(table, column), offsets
    )
    # If every time is midnight, these are plain dates that were given a zone on export.
    are_local = not (~np.isnan(offsets) & (minutes % (24 * 60) > 0)).any()
    if utc and not np.isnan(minutes).all():
        offsets, are_local = np.nan_to_num(offsets), False
    return Times(days[index] + _minutes(minutes), offsets, are_local)


def _how_to_set(formats: str, section: str) -> str:
    if section == "label":
        return f"Run the command again with --date-format {formats}."
    option = " (--date-format)" if section in ("labels", "points") else ""
    return f"Set date_format = {formats} {where_to_set(section)}{option}."


def _at_one_clock_time(
    column: pd.Series, date_format: str | None
) -> tuple[Array, list[str], Array]:
    """Set every plain clock to 01:00, so that a million timestamps are a few thousand texts.

    Returns each row's index among those texts, the texts, and the minutes to add back to each row.
    """
    index, texts = distinct_texts(column)
    minutes = [0] * len(texts)
    spells_digits = re.search(r"\d", date_format or "")  # which a changed clock would not fit
    for place, match in enumerate(map(_PLAIN_CLOCK.fullmatch, [] if spells_digits else texts)):
        if match:
            day, hour, minute, second, fraction, zone = match.groups("")
            texts[place] = f"{day}01:00{second and ':00'}{fraction and '.0'}{zone}"
            minutes[place] = 60 * int(hour) + int(minute) - 60
    places, fewer = distinct_texts(pd.Series(texts, dtype=object))
    return places[index], fewer, np.array(minutes)[index]


def _half_converted(texts: Sequence[str], days: Array, counts: Array) -> Array:
    """The ISO dates that a spreadsheet made by swapping day and month, if the column shows that."""
    iso: Array = np.array([bool(re.match(r"\d{4}-", text)) for text in texts], bool)
    early = (days - days.astype("datetime64[M]")).astype(int) < 12
    known = ~np.isnat(days)
    enough = min(counts[iso].sum(), counts[known & ~iso].sum()) >= 4
    return iso & bool(enough and (iso == early)[known].all())


def is_date(text: str) -> bool:
    """Whether a heading is a date in any order. Plain numbers are more likely camera ids."""
    day = _split(folded(text)).date_text
    if day.isdigit() and len(day) < len("YYYYMMDD"):
        return False
    return any(reading for [reading] in _readings([day]).values())


def _split(text: str) -> _Parts:
    # Unix time, in seconds or milliseconds.
    if re.fullmatch(r"\d{10}(\d{3})?(\.0+)?", text) and not text.startswith(("19", "20")):
        moment = datetime.fromtimestamp(int(text[:10]), UTC)
        return _Parts(f"{moment:%Y-%m-%d}", moment.hour * 60 + moment.minute, 0)
    if (serial := re.fullmatch(_SERIAL, text)) and serial[1]:
        return _Parts(text, 24 * 60 * float(serial[1].replace(",", ".")))
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    if not (time := _TIME.search(text)):
        return _Parts(text)
    hour, minute, am_pm, utc, offset_hours, offset_minutes = time.groups()
    hours = int(hour)
    if int(minute) > 59 or (hours, int(minute)) > (24, 0):
        return _Parts(text)  # which is then no date, rather than a later one
    if am_pm:
        hours = hours % 12 + (12 if am_pm == "pm" else 0)
    offset = _as_minutes(offset_hours, offset_minutes) if utc or offset_hours else np.nan
    return _Parts(text[: time.start()], hours * 60 + int(minute), offset)


def _readings(texts: Sequence[str]) -> dict[str, list[date | None]]:
    distinct = set(texts)
    if all(text < "3" for text in distinct if re.fullmatch(_SERIAL, text)):
        # With no later one beside it, 21103 is more likely day 103 of 2021 than a day of 1957.
        distinct = {text for text in distinct if not re.fullmatch(_SERIAL, text)}
    readings = {}
    for order in ("day-first", "month-first", "year-first"):
        days = {text: _date(text, order) for text in distinct}
        readings[order] = [days.get(text) for text in texts]
    return readings


def _date(text: str, order: str) -> date | None:
    try:
        day = _parse(text, order)
    except ValueError:
        return None
    return day if EARLIEST <= day <= LATEST else None


def _parse(text: str, order: str) -> date:
    if re.fullmatch(_SERIAL, text):
        return _SERIAL_ZERO + timedelta(int(text[:5]))
    if digits := re.fullmatch(r"x?(\d{7,8})(\.0+)?", text):
        return datetime.strptime(digits[1], "%Y%j" if len(digits[1]) == 7 else "%Y%m%d").date()
    if not (match := _FIELDS.fullmatch(text.removeprefix("x"))):  # R puts X before a heading
        raise ValueError(text)
    first, second, third = match.groups()
    if first.isdigit() and (len(first) == 4 or (order == "year-first" and len(first + third) == 4)):
        year, month, day = first, second, third
    elif first in _MONTHS or (order == "month-first" and second not in _MONTHS):
        year, month, day = third, first, second
    elif order != "year-first" or not second.isdigit():
        year, month, day = third, second, first
    else:
        raise ValueError(text)
    century = 0
    if len(year) == 2:
        century = 2000 if int(year) < 70 else 1900
    parsed = date(century + int(year), _MONTHS.get(month) or int(month), int(day))
    if order == "year-first" and century and parsed.year > date.today().year:
        raise ValueError(text)
    return parsed


def _by_format(text: str, part: _Parts, date_format: str) -> tuple[date | None, _Parts]:
    """Parse a date in the user's format, with or without a time after it, or in ISO format."""
    attempts = (text, date_format), (part.date_text, date_format), (part.date_text, "%Y-%m-%d")
    for candidate, pattern in attempts:
        try:
            moment = datetime.strptime(candidate, pattern)
        except (ValueError, re.error):
            continue
        if "%H" in pattern or "%I" in pattern:
            part = part._replace(minutes=moment.hour * 60 + moment.minute)
        if (offset := moment.utcoffset()) is not None:
            part = part._replace(offset=offset.total_seconds() / 60)
        return (moment.date() if moment.date() >= EARLIEST else None), part
    return None, part


def _format(example: str, order: str) -> str:
    text = _split(folded(example)).date_text
    year = "%Y" if re.search(r"\d{4}", text) else "%y"
    month = "%b" if re.search("[a-z]", text) else "%m"
    fields = {"day-first": ("%d", month, year), "month-first": (month, "%d", year)}
    separator = next(iter(re.findall(r"\W", text)), "/")
    return separator.join(fields.get(order, (year, month, "%d")))
