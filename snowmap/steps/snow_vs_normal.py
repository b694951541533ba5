"""snow_vs_normal.csv: how much snow there is on each day, for the time of year."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from functools import partial

import numpy as np

from snowmap.archive import MapFacts, Plan
from snowmap.calibration.wording import long_date, percent
from snowmap.common.arrays import Array
from snowmap.common.files import fingerprint, write_csv
from snowmap.errors import count
from snowmap.incremental import Key, Kind, Made, Outputs, Target
from snowmap.mapping.area_table import cells_of, filled_columns, median_of, rows_of, seen_fraction
from snowmap.mapping.areas import LEAST_SEEN
from snowmap.mapping.summaries import against_other_years
from snowmap.run_context import Run
from snowmap.steps.area_tally import RegionAreas
from snowmap.steps.fill import FilledFacts

_NAME = "snow_vs_normal.csv"


@dataclass(frozen=True)
class LatestDay:
    """The whole region's last row here and in snow_area.csv, with NaN for an empty cell."""

    date: date
    snow_fraction: float
    normal: float
    lowest: float
    highest: float
    years: int
    seen_fraction: float
    median_age_days: float

    def as_json(self) -> dict[str, object]:
        numbers = {name: value for name, value in asdict(self).items() if name != "date"}
        return {"date": str(self.date)} | {
            k: None if np.isnan(n) else n for k, n in numbers.items()
        }

    @property
    def sentence(self) -> str:
        return f"{self._cover} {self._comparison}"

    @property
    def _cover(self) -> str:
        day, snow = long_date(self.date), self.snow_fraction
        if np.isnan(snow):
            return (
                f"On {day}, under {LEAST_SEEN:.0%} of the land is known even with gaps filled, "
                "which is too little to give its snow cover."
            )
        if self.seen_fraction >= LEAST_SEEN:
            return f"On {day}, snow covered {percent(snow)} of the land."
        # Snow falls under cloud, so this is just when the newest days are most often wrong.
        since = ""
        if self.median_age_days > 0:
            age = count(int(self.median_age_days), "day")
            since = f", and half of it was last seen {age} or more before"
        seen = f"only {percent(self.seen_fraction)}" if self.seen_fraction else "none"
        return (
            f"On {day}, the satellite saw {seen} of the land{since}. "
            f"The snow cover is estimated at {percent(snow)}, but it may be very different if "
            "snow has fallen or melted unseen."
        )

    @property
    def _comparison(self) -> str:
        if not self.years:
            return "No other year has enough known land on that date to give a normal."
        if self.years == 1:
            return (
                "Only 1 other year has enough known land on that date, and it had "
                f"{percent(self.normal)}."
            )
        return (
            f"The normal for that date is {percent(self.normal)}. That is the mean of the "
            f"{count(self.years, 'other year')} with enough known land, which ranged from "
            f"{percent(self.lowest)} to {percent(self.highest)}."
        )


SNOW_VS_NORMAL = Kind(
    "snow vs normal", LatestDay, noun="table of snow against normal", patterns=(_NAME,)
)


def write_snow_vs_normal(
    run: Run, plan: Plan, maps: Outputs[MapFacts], filled: Outputs[FilledFacts]
) -> None:
    made_from = fingerprint(maps.digests(), filled.digests(), run.config.region.is_bounded)
    targets = [Target(Key(), made_from, {"table": _NAME})] if maps else []
    make = partial(_make, RegionAreas(run, plan, maps, filled))
    if latest := run.update(SNOW_VS_NORMAL, targets, make=make).single:
        run.say("vs normal", latest.sentence, vs_normal=latest.as_json())


def _make(areas: RegionAreas, _: Target) -> Made[LatestDay]:
    days, zones = areas.days, list(areas.land)
    fractions = np.concatenate([_fractions(areas, days[period], zones) for period in areas.periods])
    columns = {"snow_fraction": fractions, **against_other_years(days, fractions)}
    tally = areas.tally(days[-1:], zones[:1])
    seen = seen_fraction(tally.areas), median_of(tally.ages)
    numbers = (round(column[-1, 0].item(), 6) for column in (*columns.values(), *seen))
    latest = LatestDay(days[-1], *numbers)
    if areas.plan.simulated:
        columns["simulated"] = np.ones(fractions.shape, int)

    def rows() -> Iterator[tuple[object, ...]]:
        for period in areas.periods:
            part = {name: column[period] for name, column in columns.items()}
            yield from rows_of(cells_of(days[period], zones, part))

    table = areas.run.scratch.stage(
        partial(write_csv, header=["date", "zone", *columns], rows=rows())
    )
    return Made(latest, {"table": table})


def _fractions(areas: RegionAreas, days: Sequence[date], zones: Sequence[str]) -> Array:
    """The filled snow fractions of snow_area.csv, which are NaN where too little is known."""
    tally = areas.tally(days, zones)
    return filled_columns(tally.areas, tally.filled, tally.ages)["filled_snow_fraction"]
