"""Whether every satellite and tile of a region still arrives."""

import math
from datetime import date
from typing import NamedTuple

from snowmap.archive.plan import Plan
from snowmap.common.products import UNNAMED, satellite_at
from snowmap.common.years import days_from
from snowmap.errors import count
from snowmap.rasters.grid import Grid, Window
from snowmap.run_context import Run

_NIGHT_ZENITH = 85  # degrees. With the sun lower than this, MODIS and VIIRS report night.
_TILT = 23.44


class _Source(NamedTuple):
    """One satellite's rasters of one place."""

    rank: int
    grid: Grid
    newest: date
    name: str  # of the newest file

    def is_continued_by(self, other: "_Source") -> bool:
        same_satellite = self.rank == other.rank or UNNAMED in (self.rank, other.rank)
        if not same_satellite or other.newest <= self.newest:
            return False
        place = self.grid.place(other.grid)
        middle = Window(self.grid.height // 2, self.grid.width // 2, 1, 1)
        return bool(place and place.overlap(middle))


def check_arrivals(run: Run, plan: Plan) -> None:
    summary, schedule = run.summary, run.config.schedule
    # With --end, the fetch was not meant to reach today.
    limit = schedule.stale_after_days if run.request.span.end else run.config.stale_after_days
    today, newest = date.today(), plan.calendar[-1]
    summary.facts |= {"newest": str(newest), "age_days": (today - newest).days}
    if limit is None:
        return
    for source in _sources(plan):
        words = f"{satellite_at(source.rank)} {source.name}".casefold()
        has_ended = any(word.casefold() in words for word in schedule.ended)
        if _days_of_light(source, today) <= limit or (has_ended and source.newest < newest):
            continue
        summary.stale, age = True, count((today - source.newest).days, "day")
        if source.newest == newest:
            summary.note(
                f"The source is stale: the newest raster, of {newest}, is {age} old, and "
                f"stale_after_days is {limit}."
            )
        else:
            summary.note(
                f"One source is stale: nothing has followed {source.name}, which is {age} old, and "
                f"stale_after_days is {limit}. If it has ended for good, name its satellite or "
                "tile in ended under [schedule]."
            )


def _sources(plan: Plan) -> list[_Source]:
    latest = {
        (source.rank, source.grid): _Source(source.rank, source.grid, day.date, source.name)
        for series in plan.series.values()
        for day in series.days.values()
        for source in day.scenes
    }.values()
    return [source for source in latest if not any(map(source.is_continued_by, latest))]


def _days_of_light(source: _Source, today: date) -> int:
    """Days since its newest raster, less those of the polar night, when NASA may make none."""
    _, south, _, north = source.grid.degrees
    lit = 0
    for day in days_from(source.newest, today)[1:]:
        declination = -_TILT * math.cos(2 * math.pi * (day.timetuple().tm_yday + 10) / 365.25)
        noon_zenith = max(south - declination, declination - north)  # at the edge nearest the sun
        lit += noon_zenith < _NIGHT_ZENITH
    return lit
