"""report.html."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from snowmap.build import Key, Kind, Made, Outcome, Outputs, Scratch, Stage, Target
from snowmap.config import Config
from snowmap.files import fingerprint
from snowmap.report.overview import CameraOverview, Overview, Page
from snowmap.report.pictures import Backdrop
from snowmap.stages.calibration import CalibrationFacts
from snowmap.stages.day_pictures import DayPicture
from snowmap.stages.figures import AccuracyFigure, MapFigure
from snowmap.stages.season_by_zone import ZoneSeasonFacts
from snowmap.stages.snow_area import AreaFacts
from snowmap.summary import Summary
from snowmap.version import __version__

_CURRENT_DAYS = 14  # the age of a newest map that is still news, unless the schedule says


@dataclass(frozen=True)
class ReportFacts:
    pass


@dataclass
class Report(Stage[ReportFacts]):
    kind = Kind("report", ReportFacts, disposable=True)
    noun = "report"
    patterns = ("report.html",)

    config: Config
    calibration: Outputs[CalibrationFacts]
    overview: Outputs[Overview]
    cameras: Outputs[CameraOverview]
    by_zone: Outputs[ZoneSeasonFacts]
    areas: Outputs[AreaFacts]
    backdrop: Outputs[Backdrop]
    day_pictures: Outputs[DayPicture]
    map_figures: Outputs[MapFigure]
    accuracy_figures: Outputs[AccuracyFigure]
    summary: Summary

    @cached_property
    def page(self) -> Page:
        config, maps, by_zone = self.config, self.overview.single, self.by_zone.single
        document = facts.document if (facts := self.calibration.single) else None
        limit = _CURRENT_DAYS if config.stale_after_days is None else config.stale_after_days
        return Page(
            config.name or (document["name"] if document else None),
            document,
            maps,
            stale=self.summary.stale,
            failed=sorted(Path(path).name for path in self.summary.failed),
            fill=config.filling.fill,
            max_days=config.filling.max_days,
            version=config.rasters.version if config.rasters else None,
            is_current=bool(maps and (date.today() - maps.last).days <= limit),
            cameras=self.cameras.single,
            anomalies=by_zone.winters if by_zone else None,
        )

    def targets(self) -> Iterator[Target]:
        if self.calibration or self.overview or self.cameras:
            page, shown = self.page, [o for o in vars(self).values() if isinstance(o, Outputs)]
            settings = page.name, page.fill, page.max_days, page.version
            state = page.stale, page.failed, page.is_current
            digests = [outputs.digests() for outputs in shown]
            made_from = fingerprint(settings, state, digests, __version__)
            yield Target(Key(), made_from, {"page": "report.html"})

    def make(self, target: Target, scratch: Scratch) -> Made[ReportFacts]:
        from snowmap.report.days import day_viewer
        from snowmap.report.page import render

        figures = _pictures(self.map_figures) | _pictures(self.accuracy_figures)
        areas, backdrop, days = (
            self.areas.single,
            self.backdrop.single,
            _pictures(self.day_pictures),
        )
        viewer = None
        if areas and backdrop and days and len(days) == len(self.day_pictures):
            by_day = {(key.part, key.day): png for key, png in days.items()}
            viewer = day_viewer(areas.days, by_day, backdrop, is_current=self.page.is_current)
        by_name = {key.part: png for key, png in figures.items()}
        text = render(self.page, by_name, viewer, date.today())
        return Made(ReportFacts(), {"page": scratch.text(text)})

    def finish(self, outcome: Outcome) -> None:
        maps, path = self.page.maps, self.config.output / "report.html"
        if maps and self.page.maps_are_outdated:
            self.summary.note(
                f"The maps were made with threshold {maps.rule}. Run snowmap map to renew them."
            )
        outputs = self.page.current_maps or self.page.current_cameras
        if outputs and self.page.is_of_another_threshold:
            line = f"The accuracy of the fixed threshold {outputs.rule} has not been measured."
            self.summary.say("unmeasured", line)
        if self.page.filling_is_outdated:
            self.summary.note(
                "The filled maps or seasons have other weights. Run snowmap map to renew them."
            )
        if self.page.cameras_are_outdated:
            self.summary.note(
                "The tables in cameras/ are of an earlier calibration. Run snowmap covariates to "
                "renew them."
            )
        if outcome.total:
            self.summary.say("report", f"Report: {path}", report=str(path))


def _pictures(outputs: Outputs[Any]) -> dict[Key, bytes]:
    """`calibrate` does not draw the maps' pictures again if they have been deleted."""
    paths = {key: Path(output.path("png")) for key, output in outputs.items()}
    return {key: path.read_bytes() for key, path in paths.items() if path.exists()}
