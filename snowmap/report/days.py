"""The latest snow year, a day at a time, as the page shows it."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from snowmap.calibration.wording import percent
from snowmap.common.bands import FILLED, MAP
from snowmap.common.codes import UNKNOWN
from snowmap.common.years import days_from
from snowmap.rasters.ground_area import aspect_of
from snowmap.report.graticule import Graticule, graticule
from snowmap.report.pictures import CLASS_KEY, UNSEEN_KEY, Basemap, day_png
from snowmap.steps.snow_area import AreaDay

# An empty picture, for a day with no raster.
_BLANK = day_png(np.full((1, 1), UNKNOWN, np.uint8), most_bytes=1000)


class Frame(NamedTuple):
    date: str
    text: str
    pictures: list[str]  # as seen and, with gap filling, as filled


@dataclass(frozen=True)
class DayViewer:
    frames: list[Frame]
    shown_first: int
    rows: list[AreaDay]  # one for each frame
    basemap: Basemap

    @property
    def aspect(self) -> float:
        return aspect_of(self.basemap.grid)

    @property
    def graticule(self) -> Graticule:
        width = min(24, 36 * self.aspect)  # as on a phone
        return graticule(self.basemap.grid).fitted(width, width / self.aspect)

    @property
    def key(self) -> dict[str, str]:
        return CLASS_KEY | UNSEEN_KEY | self.basemap.key

    @property
    def filled_curve(self) -> str:
        """The filled snow fraction as an SVG path. x is the day, and y the percent without snow."""
        path, step = "", "M"
        for number, row in enumerate(self.rows):
            if (share := row.filled_snow_fraction) is not None:
                path += f"{step}{number} {100 - 100 * share:.1f}"
            step = "M" if share is None else "L"
        return path

    @property
    def clear_days(self) -> str:
        """The snow fraction of the clear days, as an SVG path of dots."""
        shares = enumerate(row.snow_fraction for row in self.rows)
        return "".join(
            f"M{n} {100 - 100 * share:.1f}h0" for n, share in shares if share is not None
        )

    @property
    def bounds(self) -> str:
        """The band between each day's least and most snow, as an SVG path."""
        most = [1 if row.snow_fraction_max is None else row.snow_fraction_max for row in self.rows]
        least = [row.snow_fraction_min or 0 for row in self.rows]
        outline = [*enumerate(most), *reversed(list(enumerate(least)))]
        return "M" + "L".join(f"{number} {100 - 100 * share:.1f}" for number, share in outline)

    @property
    def ticks(self) -> dict[float, str]:
        """The slider's labels, by position from 0 to 1: months, or days in a short series."""
        days, last = [row.date for row in self.rows], len(self.rows) - 1
        if last > 75:
            return {n / last: f"{day:%b}" for n, day in enumerate(days) if day.day == 1}
        chosen = range(0, last + 1, last // 4 + 1)
        return {n / max(last, 1): f"{days[n].day} {days[n]:%b}" for n in chosen}


def day_viewer(
    areas: Sequence[AreaDay],
    pictures: Mapping[tuple[str, date], bytes],
    basemap: Basemap,
    *,
    is_current: bool,
) -> DayViewer:
    """Build the viewer. It opens on the newest map if that is recent, or else on the most mixed."""
    dates, by_date = [day for _, day in pictures], {row.date: row for row in areas}
    layers = [MAP.name, FILLED.name] if any(n == FILLED.name for n, _ in pictures) else [MAP.name]
    rows = [
        by_date.get(day) or AreaDay(day, None, None, None, None, None)
        for day in days_from(min(dates), max(dates))
    ]
    frames = [
        Frame(
            str(row.date),
            day_in_words(row, has_raster=(MAP.name, row.date) in pictures),
            [as_url(pictures.get((layer, row.date), _BLANK)) for layer in layers],
        )
        for row in rows
    ]
    mapped = [number for number, row in enumerate(rows) if (MAP.name, row.date) in pictures]
    first = mapped[-1] if is_current else max(reversed(mapped), key=lambda n: _mixture(rows[n]))
    return DayViewer(frames, first, rows, basemap)


def as_url(png: bytes) -> str:
    return f"data:image/png;base64,{b64encode(png).decode()}"


def _mixture(row: AreaDay) -> tuple[float, float]:
    snow, bare = row.snow_fraction_min or 0, (row.seen_fraction or 0) - (row.snow_fraction_min or 0)
    return min(snow, bare), row.seen_fraction or 0


def day_in_words(row: AreaDay, *, has_raster: bool) -> str:
    least, most = percent(row.snow_fraction_min, 0), percent(row.snow_fraction_max, 0)
    if not has_raster:
        text = "There is no raster of this day."
    elif not row.seen_fraction:
        text = "None of the land was seen."
    elif least == most:
        text = f"{percent(row.seen_fraction, 0)} of the land was seen, and {least} has snow."
    else:
        text = (
            f"{percent(row.seen_fraction, 0)} of the land was seen. Whatever lies unseen, "
            f"{least} to {most} of all the land is snow."
        )
    if row.filled_snow_fraction is not None:
        share = percent(row.filled_snow_fraction, 0)
        text += f" With gaps filled, snow covers {share} of the land that has an estimate."
    return text
