"""When a photo was taken, and whether its camera's clock had been reset."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low

from PIL import ExifTags, Image

_Tag = ExifTags.Base
_EXIF_TIME = re.compile(r"(\d{4})\D(\d\d?)\D(\d\d?)\D+(\d\d?)\D(\d\d?)(?:\D(\d\d?))?")
_DATE_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_. ]?)(\d\d)\2(\d\d)"
    r"(?:[-_ T(]{0,2}([01]\d|2[0-3])[-_.h]?([0-5]\d)(?:[-_.m]?([0-5]\d)(?:\d{3})?))?(?!\d)"
)
_FIRST_SATELLITE_DAY = datetime(2000, 2, 24)
_DAY, _MONTH, _YEAR = timedelta(1), timedelta(30), timedelta(365)


def time_taken(photo: Image.Image, name: str) -> tuple[datetime | None, bool]:
    """The time of a photo, and whether it is from EXIF and not from the name."""
    exif = photo.getexif()
    tags = {**exif.get_ifd(ExifTags.IFD.Exif)}
    for tag in _Tag.DateTimeOriginal, _Tag.DateTimeDigitized:
        if time := _exif_time(tags.get(tag) or exif.get(tag)):
            return time, True
    if time := time_in_name(name):
        return time, False
    # Some cameras write only this one. But editors write it too, with the day of the edit.
    return _exif_time(exif.get(_Tag.DateTime) if _Tag.Make in exif else None), True


def _exif_time(value: object) -> datetime | None:
    match = _EXIF_TIME.search(str(value))
    return _time(*match.groups("0")) if match else None


def time_in_name(name: str) -> datetime | None:
    """The one year-first date in a file's name, at its clock time or else at noon.

    >>> print(time_in_name("ojp_2015_01_02_093004.jpg"), time_in_name("cam7 20150102 (3).JPG"))
    2015-01-02 09:30:04 2015-01-02 12:00:00
    """
    times = [
        _time(year, month, day, hour or "12", minute or "0", second or "0")
        for year, _, month, day, hour, minute, second in _DATE_IN_NAME.findall(name)
    ]
    by_date = {time.date(): time for time in times if time}
    return by_date.popitem()[1] if len(by_date) == 1 else None


def _time(*fields: str) -> datetime | None:
    year, month, day, hour, minute, second = map(int, fields)
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:  # a clock that was never set writes zeros
        return None


def reset_clocks(times: dict[str, datetime], usual: datetime) -> set[str]:
    """The paths of one camera's photos whose clock had plainly been reset.

    `times` are its EXIF times by path, and `usual` is the median time of all cameras' photos.
    """
    series = defaultdict(list)  # photos of one folder, whose names differ only in their numbers
    for path in sorted(times, key=lambda path: (len(path), path)):
        folder, _, name = path.rpartition("/")
        series[folder, re.sub(r"\d+", "#", name)].append(path)
    wrong = {path for paths in series.values() for path in _after_a_jump_back(paths, times)}
    others = sorted(times.keys() - wrong, key=times.__getitem__)
    tomorrow = datetime.now() + _DAY
    future = {path for path in others if times[path] > tomorrow}
    return wrong | future | set(_from_a_factory_date(others, times, usual))


def median_time(times: Sequence[datetime]) -> datetime:
    return median_low(times) if times else datetime.min


def _after_a_jump_back(paths: list[str], times: dict[str, datetime]) -> list[str]:
    """Photos from a jump back, to early January or by over a year, until the clock is set again."""
    steps = [times[path] - times[before] for before, path in pairwise(paths)]
    if sum(step < -_DAY for step in steps) > max(2, len(steps) / 100):
        return []  # these names are not in the order of time
    wrong, behind = [], timedelta(0)
    for path, step in zip(paths[1:], steps, strict=True):
        is_new_year = times[path].month == 1 and times[path].day <= 7
        if not behind and step < -(_MONTH if is_new_year else _YEAR):
            behind = -step
        elif step >= behind - _DAY:
            behind = timedelta(0)
        if behind:
            wrong.append(path)
    return wrong


def _from_a_factory_date(
    paths: list[str], times: dict[str, datetime], usual: datetime
) -> list[str]:
    """Photos that start on 1 January and end over a year before the others, or start before 2000.

    `paths` are in the order of time.
    """
    gaps = [n for n in range(1, len(paths)) if times[paths[n]] - times[paths[n - 1]] > _YEAR]
    wrong = []
    for start, end in pairwise([0, *gaps, len(paths)] if paths else []):
        first, last = times[paths[start]], times[paths[end - 1]]
        is_apart = end < len(paths) or usual - last > _YEAR
        if first < _FIRST_SATELLITE_DAY or (is_apart and (first.month, first.day) == (1, 1)):
            wrong += paths[start:end]
    return wrong
