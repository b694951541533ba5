"""The report's figures, as PNG and SVG. Only those whose inputs have changed are drawn."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import MapFacts, Plan, read_day
from snowmap.bands import MAP, NO_DATE, SEASON_MEASURES
from snowmap.build import Key, Kind, Made, Output, Outputs, Scratch, Stage, Target
from snowmap.files import fingerprint
from snowmap.mapping.areas import LEAST_SEEN
from snowmap.rasters.cog import coarsest_step
from snowmap.rasters.read import Reader
from snowmap.rasters.stored import read_coarsest
from snowmap.report.overview import Overview
from snowmap.report.pictures import LEAST_DATED, Backdrop
from snowmap.report.winters import Winters
from snowmap.report.wording import figures_of
from snowmap.stages.calibration import CalibrationFacts
from snowmap.stages.day_pictures import Shown
from snowmap.stages.snow_area import AreaFacts
from snowmap.version import __version__
from snowmap.years import SnowYear, Stretch

_SEASONS_SHOWN = 4
_FORMATS = ("png", "svg")


@dataclass(frozen=True)
class AccuracyFigure:
    pass


@dataclass(frozen=True)
class MapFigure:
    pass


class _Drawing(NamedTuple):
    inputs: object  # what to fingerprint
    arguments: Callable[[], tuple[Any, ...]]  # of the figure's function
    simulated: bool


class _Figures(Stage[Any]):
    noun = "figure"

    @abstractmethod
    def drawings(self) -> dict[str, _Drawing]:
        """By the name of a figure in `report`."""

    @cached_property
    def _drawings(self) -> dict[str, _Drawing]:
        return self.drawings()

    def targets(self) -> Iterator[Target]:
        for name, drawing in self._drawings.items():
            made_from = fingerprint(drawing.inputs, drawing.simulated, __version__)
            yield Target(
                Key(name), made_from, {kind: f"figures/{name}.{kind}" for kind in _FORMATS}
            )

    def make(self, target: Target, scratch: Scratch) -> Made[Any]:
        from snowmap.report.drawing import draw, save

        drawing = self._drawings[target.key.part]
        figure = draw(target.key.part, *drawing.arguments(), simulated=drawing.simulated)
        files = {kind: scratch.stage(partial(save, figure, kind)) for kind in _FORMATS}
        return Made(self.kind.facts(), files)


def _patterns(names: str) -> tuple[str, ...]:
    return tuple(f"figures/{name}.{kind}" for name in names.split() for kind in _FORMATS)


@dataclass
class AccuracyFigures(_Figures):
    kind = Kind("accuracy figures", AccuracyFigure, disposable=True)
    patterns = _patterns(
        "roc confusion distributions logistic months by_day label_classes reliability"
    )

    calibration: Outputs[CalibrationFacts]

    def drawings(self) -> dict[str, _Drawing]:
        if not (facts := self.calibration.single):
            return {}
        document = facts.document
        drawing = _Drawing(document, lambda: (document,), document["simulated"])
        return dict.fromkeys(figures_of(document), drawing)


class DatedPixels(NamedTuple):
    """Whether a snow year's pictures would show anything."""

    has_dates: bool
    has_days: bool


@dataclass
class FindDatedPixels(Stage[DatedPixels]):
    kind = Kind("dated pixels", DatedPixels, memo=True)
    noun = "look at a snow year"

    seasons: Outputs[Stretch]

    def targets(self) -> Iterator[Target]:
        return (Target(key, year.digest) for key, year in self.seasons.items())

    def make(self, target: Target, scratch: Scratch) -> Made[DatedPixels]:
        year = self.seasons[target.key]
        on, off, days = (
            np.count_nonzero(read_coarsest(year.path(name)) != NO_DATE) for name in SEASON_MEASURES
        )
        return Made(DatedPixels(bool(max(on, off) > LEAST_DATED * days), bool(days)))


@dataclass
class MapFigures(_Figures):
    kind = Kind("map figures", MapFigure, disposable=True)
    patterns = _patterns("snow_area winters example seasons season_dates")

    plan: Plan
    shown: Shown
    maps: Outputs[MapFacts]
    seasons: Outputs[Stretch]
    areas: Outputs[AreaFacts]
    backdrop: Outputs[Backdrop]
    overview: Outputs[Overview]
    dated: Outputs[DatedPixels]

    def drawings(self) -> dict[str, _Drawing]:
        areas, overview, backdrop = self.areas.single, self.overview.single, self.backdrop.single
        if not (self.maps and areas and overview and backdrop):
            return {}
        found: dict[str, tuple[object, Callable[[], tuple[Any, ...]]]] = {}
        under, dates, years = self.backdrop.digests(), overview.season_dates, self.shown.years
        if len(areas.days) > 1 and overview.mean_seen:
            found["snow_area"] = self.areas.digests(), lambda: (areas.days, LEAST_SEEN)
        if winters := Winters.of(areas.days, areas.curves, years, filled=bool(overview.filling)):
            found["winters"] = (self.areas.digests(), str(years)), lambda: (winters,)
        if example := self._most_mixed():
            inputs = example.record.made_from, under
            found["example"] = inputs, partial(self._example, example, backdrop)
        if seasons := self._seasons_shown():
            digests = [year.digest for year in seasons]
            found["seasons"] = (digests, under), partial(_seasons, seasons, backdrop, years)
        if dates:
            found["season_dates"] = dates, lambda: (dates,)
        return {name: _Drawing(*parts, overview.simulated) for name, parts in found.items()}

    def _most_mixed(self) -> Output[MapFacts] | None:
        """The map with the most of both snow and bare ground, among those with their rasters."""
        candidates = []
        for output in self.maps.of_tile(self.shown.tile):
            day, whole = (
                self.plan.series[self.shown.tile].days[output.key.day],
                output.facts.whole,
            )
            if (
                output.record.made_from == day.fingerprint
                and not day.lost
                and whole.snow + whole.bare
            ):
                candidates.append(((output.facts.mixture, whole.snow + whole.bare), output))
        return max(candidates, key=lambda pair: pair[0])[1] if candidates else None

    def _example(self, output: Output[MapFacts], backdrop: Backdrop) -> tuple[Any, ...]:
        sheet, day = self.plan.sheet(output.key), self.plan.readable(output.key)
        step, thresholds = coarsest_step(sheet.grid), sheet.thresholds
        with Reader() as reader:
            strips = [
                read_day(reader, sheet, day, strip)[-strip.row % step :: step, ::step].copy()
                for strip in sheet.grid.strips()
            ]
        rule = str(thresholds) if thresholds.by_class else f"{thresholds.on(day.date):g}"
        snow = read_coarsest(output.path(MAP.name))
        return np.vstack(strips), snow, backdrop, day.date, rule

    def _seasons_shown(self) -> list[Output[Stretch]]:
        """The newest that have dates to show. If none has, the newest that has snow days."""
        years = self.seasons.of_tile(self.shown.tile)
        # A year's first weeks or its tail have odd dates, which would stretch the colour scales.
        years = [y for y in years if y.facts.first_day < 183 and y.facts.length > 91] or years
        known = {key: output.facts for key, output in self.dated.items()}
        with_dates = [year for year in years if year.key in known and known[year.key].has_dates]
        with_days = [year for year in years if year.key in known and known[year.key].has_days]
        return with_dates[-_SEASONS_SHOWN:] or with_days[-1:]


def _seasons(
    seasons: list[Output[Stretch]], backdrop: Backdrop, years: SnowYear
) -> tuple[Any, ...]:
    layers = {
        year.facts: {name: read_coarsest(year.path(name)) for name in SEASON_MEASURES}
        for year in seasons
    }
    return layers, backdrop, years
