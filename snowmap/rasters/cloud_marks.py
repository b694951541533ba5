"""Whether days with no cloud flag mark cloud another way, were cloudless, or store it as 0."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple, TypeVar

from snowmap.common import cloud_as_zero
from snowmap.common.arrays import Array, Codes
from snowmap.common.cloud_as_zero import CLOUDY, DipCounts
from snowmap.common.codes import CLOUD, FILL
from snowmap.errors import IF_SOUND, InputError
from snowmap.rasters.assemble import VOUCH, RasterFile
from snowmap.rasters.grid import Window
from snowmap.rasters.names import is_named_by_nasa

Day = TypeVar("Day")  # a scene, or a step of a cube

NEIGHBOURS, _REACH_DAYS = 5, 8  # on each side of a day, in which to look for observations
STRIP_PIXELS = 1_000_000
_MOST_CLOUDLESS_PIXELS, _MOST_CLOUDLESS_DAYS = 250_000, 21
EXPORT_AGAIN = (
    "Earth Engine writes cloud as 0 unless it is told otherwise. Export again with unmask(255)."
)


class CountedDay(NamedTuple):
    date: date
    file: RasterFile
    readings: DipCounts


def days_around(
    day: date, series: Sequence[Day], dates: Sequence[date]
) -> tuple[Sequence[Day], Sequence[Day]]:
    """The days of a series before one and after it, nearest first. `dates` are theirs, in order."""
    reach = timedelta(_REACH_DAYS)
    first, start = bisect_left(dates, day - reach), bisect_left(dates, day)
    stop, last = bisect_right(dates, day), bisect_right(dates, day + reach)
    before, after = series[first:start][::-1], series[stop:last]
    if not (before or after):  # distant days on one side still tell padding from cloud
        before = series[:start][::-1] or series[stop:]
    return before[:NEIGHBOURS], after[:NEIGHBOURS]


def count_readings(
    day: Day,
    before: Sequence[Day],
    after: Sequence[Day],
    strips: Iterable[Window],
    read: Callable[[Day, Window], Array],
) -> DipCounts:
    """Read only as far as the first sign that cloud is marked."""
    total = DipCounts()
    for strip in strips:
        today = read(day, strip)
        if (today == CLOUD).any() or (not (before or after) and _has_gaps(today)):
            return CLOUDY
        earlier, later = ([read(other, strip) for other in side] for side in (before, after))
        total += DipCounts.count(earlier, today, later)
        if total.mark_cloud:
            break
    return total


def _has_gaps(codes: Codes) -> bool:
    """Whether a single day has nodata other than padding, which would fill opposite corners."""
    from scipy.ndimage import binary_fill_holes

    absent = codes == FILL
    if not ((absent[0, 0] and absent[-1, -1]) or (absent[0, -1] and absent[-1, 0])):
        return bool(absent.any())
    return bool((binary_fill_holes(~absent) & absent).any())


def judge_series(days: Sequence[CountedDay], *, proven: bool, vouched: bool) -> dict[str, str]:
    """Refuse a series that may store cloud as 0, or return the files that fail alone, with why.

    `days` are in order. `proven` says that files which have since been deleted showed the series
    to be sound.
    """
    hiding = cloud_as_zero.days_hiding_cloud([day.readings for day in days])
    # In a series that was sound, a few such days say nothing of the rest.
    apart = hiding if proven and len(hiding) <= cloud_as_zero.FEW_DAYS else {}
    counted = [day.readings for place, day in enumerate(days) if place not in apart]
    if cloud_as_zero.series_hides_cloud(counted):
        counts = cloud_as_zero.unmarked(counted)
        worst = max(days, key=lambda day: day.readings.dips)
        raise InputError(
            f"{worst.file.path}: this series stores cloud as 0: {counts}.\n"
            f"{EXPORT_AGAIN} {IF_SOUND}"
        )
    files = {day.file.path: day.file for day in days}
    marking = {day.file.path: day.file for day in days if day.readings.mark_cloud}
    doubtful = [f for path, f in files.items() if path not in marking and 0 in f.survey.seen]
    causes = {}
    if marking and not vouched:
        tags = {str(file.nodata) for file in marking.values()}
        odd = (
            "it shows no cloud, and its nodata tag is not that of the files like it. "
            f"{EXPORT_AGAIN} Only if every 0 is truly bare ground, {VOUCH}."
        )
        causes = {file.path: odd for file in doubtful if str(file.nodata) not in tags}
    elif doubtful and not (vouched or proven or _was_cloudless(list(files.values()), counted)):
        raise InputError(
            f"{doubtful[0].path}: no file like it shows any cloud, so cloud cannot be told from "
            f"bare ground.\n{EXPORT_AGAIN} Only if every 0 is truly bare ground, {VOUCH}."
        )
    for place, evidence in hiding.items():
        day = days[place]
        causes[day.file.path] = (
            f"{day.date} seems to store cloud as 0: {evidence}. {EXPORT_AGAIN} {IF_SOUND}"
        )
    return causes


def _was_cloudless(files: Sequence[RasterFile], days: Sequence[DipCounts]) -> bool:
    """Whether there is reason to believe a series that shows no cloud."""
    if any(file.survey.flagged for file in files):
        return True  # Earth Engine would have masked water and night too
    if not any(file.survey.gaps or file.nodata is not None for file in files):
        return False
    if (looks_sound := cloud_as_zero.look_sound(days)) is not None:
        return looks_sound
    small = sum(file.survey.pixels for file in files) <= _MOST_CLOUDLESS_PIXELS
    return small and len(days) <= _MOST_CLOUDLESS_DAYS and is_named_by_nasa(files[0].name)
