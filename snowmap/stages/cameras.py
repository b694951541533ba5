"""cameras/days.csv and seasons.csv."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from snowmap.build import Key, Kind, Made, Outcome, Outputs, Scratch, Stage, Target
from snowmap.config import Config
from snowmap.errors import count
from snowmap.files import write_csv
from snowmap.mapping.chance import Weights
from snowmap.request import Request
from snowmap.stages.camera_snow import CameraSnow
from snowmap.stages.filling import METHOD
from snowmap.summary import Summary

_FILES = {"days": "cameras/days.csv", "seasons": "cameras/seasons.csv"}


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
