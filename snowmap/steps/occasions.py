"""The dates of each camera's occasions. They follow camtrapR's `detectionHistory`."""

from typing import TYPE_CHECKING

import numpy as np

from snowmap.common.arrays import DateArray
from snowmap.common.summary import Summary
from snowmap.config import CovariateSettings
from snowmap.errors import ConfigError, some

if TYPE_CHECKING:
    import pandas as pd

    from snowmap.tables.cameras import Cameras

_NO_DAY = np.datetime64("NaT", "D")
_HOW_TO_GIVE = (
    "Give the dates in the cameras' file. If their column is not named {0}, "
    'set columns = {{ {0} = "..." }} under [cameras].'
)


def occasion_dates(
    settings: CovariateSettings,
    names: "pd.Index",
    cameras: "Cameras | None",
    calendar: DateArray,
    summary: Summary,
) -> tuple[DateArray, DateArray]:
    """The first and last days, as (occasion, camera). They are NaT where there is no occasion."""
    end = np.datetime64(settings.end or calendar[-1], "D")
    if settings.count_from == "camera":
        first, taken_in = _deployments(names, cameras)
        last = np.where(np.isnat(taken_in), end, taken_in)
        if not settings.end and len(still_out := names[np.isnat(taken_in) & ~np.isnat(first)]):
            summary.note(
                f"There is no end date for {some(still_out)}, so the occasions go on until the "
                f"NDSI ends. {_HOW_TO_GIVE.format('end')}"
            )
    else:
        first = np.full(len(names), np.datetime64(settings.start or calendar[0], "D"))
        last = np.full(len(names), end)
    if (start := np.nanmin(first)) > calendar[-1]:
        raise ConfigError(
            f"Occasion 1 starts on {start}, and the NDSI ends on {calendar[-1]}.\n"
            "Check start under [covariates], or else the cameras' own dates."
        )
    if end < (earliest := max(start, calendar[0])):
        raise ConfigError(
            f"end under [covariates] is {end}, and the first day that could count is {earliest}.\n"
            "Give the last day of the last occasion."
        )
    last = np.minimum(last, end) if settings.end else last
    _note_days_without_ndsi(first, last, calendar, summary)
    length, longest = settings.occasion_days, np.nanmax(last - first).astype(int) + 1
    starts = first + np.arange(0, longest, length)[:, None]
    if not settings.end:
        return starts, starts + (length - 1)
    starts[starts > end] = _NO_DAY
    return starts, np.minimum(starts + (length - 1), end)


def _note_days_without_ndsi(
    first: DateArray, last: DateArray, calendar: DateArray, summary: Summary
) -> None:
    start, end = np.nanmin(first), last[~np.isnat(first)].max()
    if start < calendar[0] or end > calendar[-1]:
        summary.note(
            f"The occasions run from {start} to {end}, and the NDSI from {calendar[0]} to "
            f"{calendar[-1]}. An occasion with no NDSI is empty, and unmarked leaves it out."
        )


def _deployments(names: "pd.Index", cameras: "Cameras | None") -> DateArray:
    """The days on which each camera was set out, and taken in."""
    undated = cameras.deployments.query("start.isna()").index if cameras else names
    if not cameras or len(undated):
        raise ConfigError(
            f'count_from = "camera" needs a start date for each camera, and there is none for '
            f"{some(undated)}.\n{_HOW_TO_GIVE.format('start')}"
        )
    return np.asarray(cameras.deployments.reindex(names).to_numpy("datetime64[D]").T)
