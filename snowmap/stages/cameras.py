"""cameras/days.csv and seasons.csv: the filling and the seasons, at each camera."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from snowmap.archive import Plan
from snowmap.build import Key, Kind, Made, Outcome, Outputs, Scratch, Stage, Target
from snowmap.codes import FILL, UNKNOWN, Array
from snowmap.config import Config
from snowmap.errors import count, some
from snowmap.files import fingerprint, write_csv
from snowmap.mapping.chance import Weights
from snowmap.mapping.fill import Filling, fill_places
from snowmap.mapping.thresholds import Thresholds
from snowmap.mapping.views import evidence
from snowmap.request import Request
from snowmap.stages.around_cameras import LAYERS, AtCameras, Pixels, TwoSidedAtCameras
from snowmap.stages.calibration.pairing import Pairing
from snowmap.stages.filling import METHOD, Fillings
from snowmap.stages.readings import DayReadings
from snowmap.stages.seasons import season_rule
from snowmap.summary import Summary
from snowmap.years import SnowYear

if TYPE_CHECKING:
    import pandas as pd

_FILES = {"days": "cameras/days.csv", "seasons": "cameras/seasons.csv"}


@dataclass
class CameraSnow:
    """As the filled maps have it inside the mapped area, and from its own series elsewhere."""

    config: Config
    thresholds: Thresholds
    fillings: Fillings
    pairing: Pairing
    plan: Callable[[], Plan]
    stored_readings: Callable[[], Outputs[DayReadings]]
    around: Callable[[], Outputs[AtCameras]]
    two_sided_around: Callable[[], Outputs[TwoSidedAtCameras]]
    summary: Summary

    @property
    def filling(self) -> Filling:
        return self.fillings.at_cameras

    def _on_maps(self, filling: Filling) -> Outputs[Any]:
        return self.around() if filling.name == self.filling.name else self.two_sided_around()

    @property
    def fingerprint(self) -> str:
        """No table is read for it."""
        fieldwork, both = self.pairing.fieldwork, (self.filling, self.fillings.for_seasons)
        readings = [] if fieldwork.has_points else self.stored_readings().digests()
        on_maps = [
            [(key, output.record.made_from, output.digest) for key, output in outputs.items()]
            for outputs in (map(self._on_maps, both) if self.config.has_images else ())
        ]
        rule = season_rule(self.config)
        settings = rule.values, self.config.year_start, self.config.simulated
        method = self.thresholds.values, [filling.values for filling in both]
        # Its settings cover the class raster.
        calibration = [output.record.made_from for output in self.fillings.calibration.values()]
        days = self.plan().calendar if self.config.has_images else []
        inputs = fieldwork.fingerprint, readings, on_maps, days[:1], len(days)
        return fingerprint(inputs, settings, method, calibration)

    @cached_property
    def calendar(self) -> Array:
        days = self.pairing.readings["date"].unique().to_numpy("datetime64[D]").tolist()
        days += self.plan().calendar if self.config.has_images else []
        return np.arange(np.datetime64(min(days)), np.datetime64(max(days)) + 1)

    @cached_property
    def _place(self) -> Array:
        """As (day, camera)."""
        places = self.pairing.places
        return places.on(np.arange(len(places.names)), self.calendar[:, None])

    def _by_camera(self, by_place: Array) -> Array:
        return by_place[..., np.arange(len(self.calendar))[:, None], self._place]

    @cached_property
    def _codes(self) -> Array:
        return self.pairing.places.series(self.pairing.readings, "ndsi", self.calendar, FILL)

    def _filled(self, filling: Filling) -> Array:
        """As (layer, day, camera)."""
        start, length = self.calendar[0].item(), len(self.calendar)
        cut = self.thresholds.at_places(start, length, self.pairing.place_classes)
        layers = fill_places(evidence(self._codes, cut), start, slice(0, length), filling)
        if self.config.has_images:
            self._follow_maps(layers, self._on_maps(filling))
        return self._by_camera(layers)

    def _follow_maps(self, layers: Array, outputs: Outputs[AtCameras]) -> None:
        """Of overlapping tiles, the first that knows gives the value."""
        places, start = self.pairing.places, self.calendar[0].item()
        held = {
            tile: Pixels.of(series.sheet, places.lon, places.lat).places
            for tile, series in self.plan().series.items()
        }
        layers[..., np.concatenate(list(held.values()))] = UNKNOWN
        for key, output in outputs.items():
            found = np.frombuffer(output.facts.values, np.uint8).reshape(len(LAYERS), -1)
            day, here = layers[:, (key.day - start).days], held[key.part]
            day[:, here] = np.where(day[0, here] == UNKNOWN, found, day[:, here])

    @cached_property
    def tables(self) -> dict[str, "pd.DataFrame"]:
        from snowmap.mapping.camera_tables import days_table, seasons_table

        names, codes = self.pairing.places.names, self._by_camera(self._codes)
        filled = two_sided = self._filled(self.filling)
        if not self.filling.two_sided:
            two_sided = self._filled(self.fillings.for_seasons)
        snow, age, _ = two_sided
        years, rule = self._snow_years(snow), season_rule(self.config)
        tables = {
            "days": days_table(names, self.calendar, codes, *filled),
            "seasons": seasons_table(names, self.calendar, snow, age, years, rule),
        }
        if len(blind := names[(snow == UNKNOWN).all(0)]):
            self.summary.note(f"The satellite never saw the ground at {some(blind)}.")
        is_simulated = self.plan().simulated if self.config.has_images else self.config.simulated
        return {n: t.assign(simulated=1) for n, t in tables.items()} if is_simulated else tables

    def _snow_years(self, snow: Array) -> SnowYear:
        from snowmap.mapping.camera_tables import looks_southern

        start, latitudes = self.config.year_start, self.pairing.places.lat
        if start or np.isfinite(latitudes).any():
            return SnowYear.choose(start, None if start else np.nanmedian(latitudes))
        years = SnowYear.choose(None, -1 if looks_southern(self.calendar, snow) else 1)
        self.summary.note(
            f"The cameras have no positions, so their snow years start on {years}, to suit their "
            "snow. Set start under [season] to choose the day."
        )
        return years


@dataclass(frozen=True)
class CameraTablesFacts:
    cameras: int
    days: int
    thresholds: str  # their fingerprint
    fill: str
    weights: Weights


@dataclass
class CameraTables(Stage[CameraTablesFacts]):
    kind = Kind("camera tables", CameraTablesFacts, METHOD)
    noun = "pair of camera tables"
    patterns = tuple(_FILES.values())

    config: Config
    request: Request
    snow: Callable[[], CameraSnow]
    stored: Outputs[CameraTablesFacts]
    summary: Summary

    def targets(self) -> Iterator[Target]:
        if self.request.covariates:
            yield Target(Key(), self.snow().fingerprint, _FILES)

    def make(self, target: Target, scratch: Scratch) -> Made[CameraTablesFacts]:
        from snowmap.ground.export import csv_rows

        snow = self.snow()
        files = {
            role: scratch.stage(partial(write_csv, header=list(table), rows=csv_rows(table)))
            for role, table in snow.tables.items()
        }
        cameras, days = len(snow.pairing.places.names), len(snow.calendar)
        method = snow.thresholds.fingerprint, snow.filling.name, snow.filling.weights
        return Made(CameraTablesFacts(cameras, days, *method), files)

    def finish(self, outcome: Outcome) -> None:
        if facts := self.stored.single:
            origin, folder = facts.weights.origin, self.config.output / "cameras"
            line = (
                f"{count(facts.days, 'day')} at {count(facts.cameras, 'camera')}, filled with "
                f"{origin} weights: {folder}"
            )
            facts_said = {"cameras": facts.cameras, "camera_days": facts.days, "weights": origin}
            self.summary.say("cameras", line, **facts_said)
