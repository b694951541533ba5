"""cameras/days.csv, occasions.csv and seasons.csv."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from snowmap.build import Key, Kind, Made, Outcome, Outputs, Scratch, Stage, Target
from snowmap.config import Config
from snowmap.errors import count
from snowmap.files import write_csv
from snowmap.report.overview import CameraOverview
from snowmap.request import Request
from snowmap.stages.camera_snow import CameraSnow
from snowmap.stages.seasons import SEASON_METHOD, season_rule
from snowmap.summary import Summary

_FILES = {name: f"cameras/{name}.csv" for name in ("days", "occasions", "seasons")}


@dataclass
class CameraTables(Stage[CameraOverview]):
    kind = Kind("camera tables", CameraOverview, SEASON_METHOD)
    noun = "set of camera tables"
    patterns = tuple(_FILES.values())

    config: Config
    request: Request
    snow: Callable[[], CameraSnow]
    stored: Outputs[CameraOverview]
    summary: Summary

    def targets(self) -> Iterator[Target]:
        if self.request.covariates:
            yield Target(Key(), self.snow().fingerprint, _FILES)

    def make(self, target: Target, scratch: Scratch) -> Made[CameraOverview]:
        from snowmap.ground.export import csv_rows

        snow = self.snow()
        files = {
            role: scratch.stage(partial(write_csv, header=list(table), rows=csv_rows(table)))
            for role, table in snow.tables.items()
        }
        return Made(self._overview(snow), files)

    def _overview(self, snow: CameraSnow) -> CameraOverview:
        days, occasions, config = snow.tables["days"], snow.tables["occasions"], self.config
        return CameraOverview(
            thresholds=snow.thresholds.fingerprint,
            rule=str(snow.thresholds),
            fixed=bool(config.calibration.threshold),
            simulated="simulated" in days,
            cameras=len(snow.pairing.places.names),
            first=snow.calendar[0].item(),
            last=snow.calendar[-1].item(),
            products=snow.products,
            max_qa=config.rasters.max_qa if config.rasters else None,
            fill=snow.filling.name,
            max_days=snow.filling.max_days,
            weights=snow.filling.weights,
            season_rule=season_rule(config),
            years=snow.years,
            occasion_days=snow.occasion_settings.occasion_days,
            first_occasion=occasions["start"].min().date(),
            occasions=int(occasions["occasion"].max()),
            seen=float((days["age_days"] == 0).sum() / len(days)),
            known=float(days["snow"].notna().mean()),
            ndsi_from="point table" if snow.pairing.fieldwork.has_points else "rasters",
            has_deployments=bool(snow.pairing.cameras and snow.pairing.cameras.has_deployments),
        )

    def finish(self, outcome: Outcome) -> None:
        if facts := self.stored.single:
            origin, days = facts.weights.origin, (facts.last - facts.first).days + 1
            line = (
                f"{count(days, 'day')} and {count(facts.occasions, 'occasion')} at "
                f"{count(facts.cameras, 'camera')}, filled with {origin} weights: "
                f"{self.config.output / 'cameras'}"
            )
            self.summary.say(
                "cameras", line,
                cameras=facts.cameras, camera_days=days, occasions=facts.occasions, weights=origin,
            )  # fmt: skip
