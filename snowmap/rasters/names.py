"""Dates, tiles and production times in file and band names."""

import re
from datetime import date, datetime, timedelta

from snowmap.errors import InputError

_YEAR = r"((?:19|20)\d\d)"
_GRANULE_DAY = re.compile(rf"(?:(?<![a-z])A|doy){_YEAR}(\d{{3}})(?:\d{{6}})?(?!\d)", re.IGNORECASE)
_CALENDAR_DAY = re.compile(rf"(?<!\d){_YEAR}([-_.]?)(\d\d)\2(\d\d)(?!\d)")
_YEAR_AND_DAY = re.compile(rf"(?<!\d){_YEAR}[-_.]?(\d{{3}})(?![\dm])")
# After a day and a month, a year is followed by a version or a pixel size, not by its day.
_YEAR_LAST = re.compile(
    r"((?<![\da-z])\d\d?[-_.]\d\d?[-_.]|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[-_.]?(\d\d?[-_.])?)"
    + _YEAR,
    re.IGNORECASE,
)
_PRODUCTION = re.compile(r"(?<![\dy])20\d{11}(?!\d)")
_MADE_ON = re.compile(
    r"(?<![a-z])(proc|prod|creat|export|download|made)[a-z]*[-_. ]?(on[-_. ])?"
    r"\d{4}[-_.]?(\d\d[-_.]?\d\d|\d{3})",
    re.IGNORECASE,
)
_SENSED_FIRST = re.compile(r"L[CETO]0\d_L[12]|S2[A-D]_MSIL")  # Landsat and Sentinel-2
_TILE = re.compile(r"(?<![a-z])h\d\dv\d\d(?!\d)", re.IGNORECASE)
_FIELDS = {
    "Y": r"\d{4}",
    "y": r"\d\d",
    "m": r"\d\d",
    "d": r"\d\d",
    "j": r"\d{3}",
    "b": "[A-Za-z]{3}",
}


def date_in(name: str) -> date | None:
    """The day of observation that a name gives. Never its production time.

    >>> print(date_in("MOD10A1.A2020183.h11v05.061.2020337081347.hdf"))
    2020-07-01
    """
    if granule := _GRANULE_DAY.search(name):
        return _day_of_year(*granule.groups())
    text = _MADE_ON.sub("", name)
    days = [_calendar(y, m, d) for y, _, m, d in _CALENDAR_DAY.findall(text)]
    if not any(days) and not _YEAR_LAST.search(text):
        days = [_day_of_year(*match) for match in _YEAR_AND_DAY.findall(text)]
    found = list(dict.fromkeys(filter(None, days)))
    if len(found) > 1 and not _SENSED_FIRST.search(name):
        raise InputError(
            f"{name}: the name holds two dates, {found[0]} and {found[1]}.\n"
            "If the raster is of one day, say which with date_pattern under [rasters], "
            'such as "ndsi_%Y%m%d".'
        )
    return found[0] if found else None


def has_date(name: str) -> bool:
    return any(pattern.search(name) for pattern in (_GRANULE_DAY, _CALENDAR_DAY, _YEAR_AND_DAY))


def date_by_pattern(text: str, pattern: str) -> date | None:
    """The last part of `text` that fits a strftime pattern.

    >>> print(date_by_pattern("data/01Mar20/snow.tif", "%d%b%y/snow"))
    2020-03-01
    """
    regex = re.sub("%([YymdjbB])", lambda m: _FIELDS.get(m[1], "[A-Za-z]+"), re.escape(pattern))
    try:
        return datetime.strptime(re.findall(regex, text)[-1], pattern).date()
    except (IndexError, ValueError):
        return None


def tile_in(name: str) -> str:
    tiles = _TILE.findall(name)
    return tiles[0].lower() if len(tiles) == 1 else ""


def is_named_by_nasa(name: str) -> bool:
    """Whether it is named as by NASA, AppEEARS or MODIStsp, which all keep the cloud flags."""
    return bool(re.search(r"10A1F?[._]A\d{7}|_aid\d{4}|10_A1_SC_", name))


def production_in(name: str) -> str:
    """The production time, which sorts as text, or "" where there is none."""
    match = _PRODUCTION.search(name)
    return match[0] if match else ""


def series_of(name: str) -> str:
    """What the files of one download have in common: their name, less numbers and hashes."""
    return re.sub(r"(?<=_)[0-9a-f]{8}(?=\.)|\d+", "#", name.lower())


def _calendar(year: str, month: str, day: str) -> date | None:
    try:
        return date(int(year), int(month), int(day))
    except ValueError:
        return None


def _day_of_year(year: str, number: str) -> date | None:
    day = date(int(year), 1, 1) + timedelta(int(number) - 1)
    return day if day.year == int(year) else None
