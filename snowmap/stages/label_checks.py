"""For the report: how well the filled maps and the seasons agree with the cameras."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from datetime import date

import numpy as np

from snowmap.archive import Plan
from snowmap.archive.points import Lookup, by_day, values_at
from snowmap.bands import AGE, FILLED, NO_DATE, SEASON
from snowmap.build import Builder, Key, Kind, Made, Outputs, Runner, Scratch, Stage, Target
from snowmap.calibration.measures import Confusion
from snowmap.codes import SNOW, UNKNOWN
from snowmap.config import Config
from snowmap.errors import ConfigError, InputError
from snowmap.files import fingerprint
from snowmap.mapping.dates_at_points import camera_dates
from snowmap.report.overview import Agreement, DatePair
from snowmap.stages.calibration.pairing import Pairing
from snowmap.stages.extracted import Extracted
from snowmap.stages.filled import FilledFacts
from snowmap.stages.seasons import season_rule
from snowmap.summary import Summary
from snowmap.years import Stretch

MONTHS = Kind("labelled months", list[date], memo=True)


class Labelled:
    """The first days of the months that have labels at known places."""

    def __init__(
        self, config: Config, pairing: Pairing, builder: Builder, summary: Summary
    ) -> None:
        self.fingerprint, self.months = pairing.fieldwork.fingerprint, set[date]()

        def find() -> Made[list[date]]:
            days = pairing.daily_labels["date"].to_numpy("datetime64[M]")
            return Made(np.unique(days).tolist())

        if config.labels and (config.cameras or builder.outputs(Extracted.kind)):
            try:
                self.months.update(builder.remember(MONTHS, Key(), self.fingerprint, find))
            except (InputError, ConfigError) as error:
                summary.note(f"The maps could not be checked against the labels. {error}")


@dataclass
class FilledAtCameras(Stage[Agreement]):
    kind = Kind("filled against labels", Agreement, memo=True)
    noun = "check of filled maps"

    plan: Plan
    filled: Outputs[FilledFacts]
    labelled: Callable[[], Labelled]
    pairing: Pairing
    runner: Runner

    def targets(self) -> Iterator[Target]:
        digests = defaultdict(list)
        for key, output in self.filled.items():
            digests[key.day.replace(day=1)].append(output.digest)
        for month in sorted(digests.keys() & self.labelled().months) if digests else ():
            made_from = fingerprint(self.labelled().fingerprint, digests[month])
            yield Target(Key(period=month), made_from, always=True)

    def make(self, target: Target, scratch: Scratch) -> Made[Agreement]:
        rows = self.pairing.daily_labels
        rows = rows[rows["date"].to_numpy("datetime64[M]") == np.datetime64(target.key.day, "M")]
        lon, lat = rows["lon"].to_numpy(), rows["lat"].to_numpy()
        lookups = by_day(self.plan, self.filled, lon, lat, rows["date"].to_numpy("datetime64[D]"))
        snow, age = values_at(lookups, [FILLED, AGE], len(rows), self.runner)
        filled = (age > 0) & (snow != UNKNOWN)
        found = Confusion.between(snow[filled] == SNOW, rows["snow"].to_numpy(bool)[filled])
        return Made(Agreement(*map(int, astuple(found))))


@dataclass(frozen=True)
class SeasonDates:
    pairs: dict[str, list[DatePair]]  # for snow_on and snow_off


@dataclass
class SeasonsAtCameras(Stage[SeasonDates]):
    kind = Kind("seasons at cameras", SeasonDates, memo=True)
    noun = "check of seasons"

    config: Config
    plan: Plan
    seasons: Outputs[Stretch]
    labelled: Callable[[], Labelled]
    pairing: Pairing
    runner: Runner

    def targets(self) -> Iterator[Target]:
        for key, season in self.seasons.items():
            first, last = season.facts.first.replace(day=1), season.facts.last
            if any(first <= month <= last for month in self.labelled().months):
                yield Target(key, fingerprint(self.labelled().fingerprint, season.digest))

    def make(self, target: Target, scratch: Scratch) -> Made[SeasonDates]:
        season, rows = self.seasons[target.key], self.pairing.daily_labels
        stretch = season.facts
        day = (rows["date"].to_numpy("datetime64[D]") - np.datetime64(stretch.first)).astype(int)
        within = (day >= 0) & (day < stretch.length)
        sites, column = np.unique(rows["site"].to_numpy()[within], return_inverse=True)
        labels = np.full((stretch.length, len(sites)), UNKNOWN, np.uint8)
        labels[day[within], column] = rows["snow"].to_numpy()[within]
        at_cameras = camera_dates(labels, season_rule(self.config), stretch.first_day)
        places = self.pairing.fieldwork.cameras.sites.iloc[sites]
        located = self.plan.sheet(target.key).grid.locate(places["lon"], places["lat"])
        bands = [SEASON[name] for name in at_cameras]
        on_maps = values_at([Lookup(season, *located)], bands, len(sites), self.runner)
        pairs = {}
        for name, mapped in zip(at_cameras, on_maps, strict=True):
            both = map(DatePair, at_cameras[name].tolist(), mapped.tolist())
            pairs[name] = sorted(pair for pair in both if NO_DATE not in pair)
        return Made(SeasonDates(pairs))
