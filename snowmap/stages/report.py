"""report.html."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from snowmap.build import Key, Kind, Made, Outcome, Output, Outputs, Scratch, Stage, Target
from snowmap.config import Config
from snowmap.files import fingerprint
from snowmap.report.overview import Overview, Page
from snowmap.stages.calibration import CalibrationFacts
from snowmap.stages.figures import AccuracyFigure, MapFigure
from snowmap.summary import Summary
from snowmap.version import __version__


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
    map_figures: Outputs[MapFigure]
    accuracy_figures: Outputs[AccuracyFigure]
    summary: Summary

    @cached_property
    def page(self) -> Page:
        document = facts.document if (facts := self.calibration.single) else None
        name = self.config.name or (document["name"] if document else None)
        failed = sorted(Path(path).name for path in self.summary.failed)
        overview, stale, gaps = self.overview.single, self.summary.stale, self.config.filling
        return Page(name, document, overview, stale, failed, gaps.fill, gaps.max_days)

    def targets(self) -> Iterator[Target]:
        if self.calibration or self.overview:
            page, shown = self.page, (self.calibration, self.overview, self.map_figures)
            digests = [outputs.digests() for outputs in (*shown, self.accuracy_figures)]
            facts = page.name, page.stale, page.failed, page.fill, page.max_days
            made_from = fingerprint(facts, digests, __version__)
            yield Target(Key(), made_from, {"page": "report.html"})

    def make(self, target: Target, scratch: Scratch) -> Made[ReportFacts]:
        from snowmap.report.page import render

        figures: list[Output[Any]] = [*self.map_figures.values(), *self.accuracy_figures.values()]
        paths = {figure.key.part: Path(figure.path("png")) for figure in figures}
        # `calibrate` does not draw the maps' figures again if they have been deleted.
        pictures = {name: path.read_bytes() for name, path in paths.items() if path.exists()}
        return Made(
            ReportFacts(), {"page": scratch.text(render(self.page, pictures, date.today()))}
        )

    def finish(self, outcome: Outcome) -> None:
        maps, path = self.page.maps, self.config.output / "report.html"
        if maps and self.page.maps_are_outdated:
            self.summary.note(
                f"The maps were made with threshold {maps.rule}. Run snowmap map to renew them."
            )
        if self.page.filling_is_outdated:
            self.summary.note(
                "The filled maps or seasons have other weights. Run snowmap map to renew them."
            )
        if outcome.total:
            self.summary.say("report", f"Report: {path}", report=str(path))
