"""How well the seasons agree with the cameras."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from snowmap.archive import Plan
from snowmap.archive.points import Lookup, values_at
from snowmap.common.bands import NO_DATE, SEASON
from snowmap.common.codes import UNKNOWN
from snowmap.common.files import fingerprint
from snowmap.common.years import YearExtent
from snowmap.errors import ConfigError, InputError
from snowmap.incremental import Key, Kind, Made, Output, Target
from snowmap.mapping.dates_at_points import camera_dates
from snowmap.run_context import Run
from snowmap.steps.extract import EXTRACTED
from snowmap.steps.join import Pairing
from snowmap.steps.seasons import SEASONS, season_rule

MONTHS = Kind("labelled months", list[date], is_cache=True)


class DatePair(NamedTuple):
    """In days of the snow year."""

    camera: int
    map: int


@dataclass(frozen=True)
class SeasonDates:
    pairs: dict[str, list[DatePair]]  # for snow_on and snow_off


SEASON_DATES = Kind("seasons at cameras", SeasonDates, is_cache=True)


def _labelled_months(run: Run, pairing: Pairing) -> list[date]:
    """The first days of the months that have labels at known places."""

    def find() -> Made[list[date]]:
        return Made(np.unique(pairing.daily_labels["date"].to_numpy("datetime64[M]")).tolist())

    if run.config.labels and (run.config.cameras or run.outputs(EXTRACTED)):
        try:
            return run.builder.cached(MONTHS, Key(), pairing.fieldwork.fingerprint, find)
        except (InputError, ConfigError) as error:
            run.summary.note(f"The maps could not be checked against the labels. {error}")
    return []


def compare_season_dates(run: Run, plan: Plan, pairing: Pairing) -> dict[str, list[DatePair]]:
    """Snow-on and snow-off at each camera, from its labels and from the maps."""
    seasons, targets = run.outputs(SEASONS), []
    months = _labelled_months(run, pairing) if seasons else []
    for key, season in seasons.items():
        if any(season.facts.first.replace(day=1) <= month <= season.facts.last for month in months):
            targets.append(Target(key, fingerprint(pairing.fieldwork.fingerprint, season.digest)))
    years = run.update(
        SEASON_DATES, targets, make=lambda target: _compare(run, plan, pairing, seasons[target.key])
    )
    pairs: dict[str, list[DatePair]] = defaultdict(list)
    for year in years.values():
        for name, found in year.facts.pairs.items():
            pairs[name] += found
    return dict(pairs) if any(pairs.values()) else {}


def _compare(
    run: Run, plan: Plan, pairing: Pairing, season: Output[YearExtent]
) -> Made[SeasonDates]:
    extent, rows, cameras = season.facts, pairing.daily_labels, pairing.fieldwork.cameras
    rows = rows[~rows["site"].isin([-1, *cameras.imprecise(pairing.pixel_metres)])]
    day = (rows["date"].to_numpy("datetime64[D]") - np.datetime64(extent.first)).astype(int)
    within = (day >= 0) & (day < extent.length)
    sites, column = np.unique(rows["site"].to_numpy()[within], return_inverse=True)
    labels = np.full((extent.length, len(sites)), UNKNOWN, np.uint8)
    labels[day[within], column] = rows["snow"].to_numpy()[within]
    at_cameras = camera_dates(labels, season_rule(run.config), extent.first_day)
    places = cameras.sites.iloc[sites]
    located = plan.domain(season.key).grid.locate(places["lon"], places["lat"])
    bands = [SEASON[name] for name in at_cameras]
    on_maps = values_at([Lookup(season, *located)], bands, len(sites), run.runner)
    pairs = {}
    for name, mapped in zip(at_cameras, on_maps, strict=True):
        both = map(DatePair, at_cameras[name].tolist(), mapped.tolist())
        pairs[name] = sorted(pair for pair in both if NO_DATE not in pair)
    return Made(SeasonDates(pairs))
