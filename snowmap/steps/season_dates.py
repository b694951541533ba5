"""For the report: how well the filled maps and the seasons agree with the cameras."""

from collections import defaultdict
from dataclasses import astuple, dataclass
from datetime import date

import numpy as np

from snowmap.archive import Plan
from snowmap.archive.points import Lookup, by_day, values_at
from snowmap.bands import AGE, FILLED, NO_DATE, SEASON
from snowmap.build import Key, Kind, Made, Output, Outputs, Target
from snowmap.calibration.measures import Confusion
from snowmap.codes import SNOW, UNKNOWN
from snowmap.errors import ConfigError, InputError
from snowmap.files import fingerprint
from snowmap.mapping.dates_at_points import camera_dates
from snowmap.report.overview import Agreement, DatePair
from snowmap.run_context import Run
from snowmap.steps.extract import EXTRACTED
from snowmap.steps.fill import FILLED_MAPS
from snowmap.steps.join import Pairing
from snowmap.steps.seasons import SEASONS, season_rule
from snowmap.years import Stretch

MONTHS = Kind("labelled months", list[date], memo=True)


@dataclass(frozen=True)
class SeasonDates:
    pairs: dict[str, list[DatePair]]  # for snow_on and snow_off


AGREEMENT = Kind("filled against labels", Agreement, memo=True)
SEASON_DATES = Kind("seasons at cameras", SeasonDates, memo=True)


def _labelled_months(run: Run, pairing: Pairing) -> list[date]:
    """The first days of the months that have labels at known places."""

    def find() -> Made[list[date]]:
        return Made(np.unique(pairing.daily_labels["date"].to_numpy("datetime64[M]")).tolist())

    if run.config.labels and (run.config.cameras or run.outputs(EXTRACTED)):
        try:
            return run.builder.remember(MONTHS, Key(), pairing.fieldwork.fingerprint, find)
        except (InputError, ConfigError) as error:
            run.summary.note(f"The maps could not be checked against the labels. {error}")
    return []


def compare_filled(run: Run, plan: Plan, pairing: Pairing) -> Outputs[Agreement]:
    digests, maps = defaultdict(list), run.outputs(FILLED_MAPS)
    for key, output in maps.items():
        digests[key.day.replace(day=1)].append(output.digest)
    months = sorted(digests.keys() & _labelled_months(run, pairing)) if digests else []

    def make(target: Target) -> Made[Agreement]:
        rows = pairing.daily_labels
        rows = rows[rows["date"].to_numpy("datetime64[M]") == np.datetime64(target.key.day, "M")]
        lon, lat = rows["lon"].to_numpy(), rows["lat"].to_numpy()
        lookups = by_day(plan, maps, lon, lat, rows["date"].to_numpy("datetime64[D]"))
        snow, age = values_at(lookups, [FILLED, AGE], len(rows), run.runner)
        filled = (age > 0) & (snow != UNKNOWN)
        found = Confusion.between(snow[filled] == SNOW, rows["snow"].to_numpy(bool)[filled])
        return Made(Agreement(*map(int, astuple(found))))

    labels = pairing.fieldwork.fingerprint
    targets = [Target(Key(period=m), fingerprint(labels, digests[m]), always=True) for m in months]
    return run.update(AGREEMENT, targets, make=make)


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


def _compare(run: Run, plan: Plan, pairing: Pairing, season: Output[Stretch]) -> Made[SeasonDates]:
    stretch, rows = season.facts, pairing.daily_labels
    day = (rows["date"].to_numpy("datetime64[D]") - np.datetime64(stretch.first)).astype(int)
    within = (day >= 0) & (day < stretch.length)
    sites, column = np.unique(rows["site"].to_numpy()[within], return_inverse=True)
    labels = np.full((stretch.length, len(sites)), UNKNOWN, np.uint8)
    labels[day[within], column] = rows["snow"].to_numpy()[within]
    at_cameras = camera_dates(labels, season_rule(run.config), stretch.first_day)
    places = pairing.fieldwork.cameras.sites.iloc[sites]
    located = plan.sheet(season.key).grid.locate(places["lon"], places["lat"])
    bands = [SEASON[name] for name in at_cameras]
    on_maps = values_at([Lookup(season, *located)], bands, len(sites), run.runner)
    pairs = {}
    for name, mapped in zip(at_cameras, on_maps, strict=True):
        both = map(DatePair, at_cameras[name].tolist(), mapped.tolist())
        pairs[name] = sorted(pair for pair in both if NO_DATE not in pair)
    return Made(SeasonDates(pairs))
