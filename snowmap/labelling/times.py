"""When a photo was taken, from its EXIF or its name."""

import re
from datetime import datetime

from PIL import ExifTags, Image

_Tag = ExifTags.Base
_EXIF_TIME = re.compile(r"(\d{4})\D(\d\d?)\D(\d\d?)\D+(\d\d?)\D(\d\d?)(?:\D(\d\d?))?")
_DATE_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_. ]?)(\d\d)\2(\d\d)"
    r"(?:[-_ T(]{0,2}(?!\d{4}[-_.]\d\d[-_.]\d\d)"  # a time may follow, but a second date is none
    r"([01]\d|2[0-3])[-_.h]?([0-5]\d)(?:[-_.m]?([0-5]\d)(?:\d{3})?))?(?!\d)"
)


def time_taken(photo: Image.Image, name: str) -> tuple[datetime | None, bool]:
    """The time of a photo, and whether it is from EXIF and not from the name."""
    exif = Image.Image.getexif(photo)  # PNG's own method would read the pixels too
    tags = exif.get_ifd(ExifTags.IFD.Exif)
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
