"""The report's figures, as PNG and SVG. Only those whose inputs have changed are drawn."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import MapFacts, Plan, read_day
from snowmap.bands import FILLED, MAP
from snowmap.build import Key, Kind, Made, Output, Outputs, Scratch, Stage, Target
from snowmap.codes import OUTSIDE, Array
from snowmap.files import fingerprint
from snowmap.mapping.areas import LEAST_SEEN
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.read import Reader
from snowmap.report.overview import Overview
from snowmap.report.wording import figures_of
from snowmap.stages.calibration import CalibrationFacts
from snowmap.stages.filled import FilledFacts
from snowmap.stages.snow_area import AreaFacts
from snowmap.version import __version__
from snowmap.years import Stretch

_PICTURE_SIDE, _SEASONS_SHOWN = 600, 3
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


@dataclass
class MapFigures(_Figures):
    kind = Kind("map figures", MapFigure, disposable=True)
    patterns = _patterns("snow_area example latest seasons season_dates")

    plan: Plan
    maps: Outputs[MapFacts]
    filled: Outputs[FilledFacts]
    seasons: Outputs[Stretch]
    areas: Outputs[AreaFacts]
    overview: Outputs[Overview]

    def drawings(self) -> dict[str, _Drawing]:
        areas, overview = self.areas.single, self.overview.single
        if not (self.maps and areas and overview):
            return {}
        newest, dates = max(self.maps, key=lambda key: key.day), overview.season_dates
        latest = [
            outputs[newest].digest for outputs in (self.maps, self.filled) if newest in outputs
        ]
        seasons = self.seasons.of_tile(newest.part)[-_SEASONS_SHOWN:]
        found: dict[str, tuple[object, Callable[[], tuple[Any, ...]]]] = {
            "snow_area": (self.areas.digests(), lambda: (areas.days, LEAST_SEEN)),
            "latest": (latest, partial(self._latest, newest)),
        }
        if example := self._most_mixed():
            found["example"] = example.record.made_from, partial(self._example, example)
        if seasons:
            found["seasons"] = [year.digest for year in seasons], partial(self._seasons, seasons)
        if dates:
            found["season_dates"] = dates, lambda: (dates,)
        return {name: _Drawing(*parts, overview.simulated) for name, parts in found.items()}

    def _most_mixed(self) -> Output[MapFacts] | None:
        """The map with the most of both snow and bare ground, among those with their rasters."""
        candidates = []
        for key, output in self.maps.items():
            day, whole = self.plan.series[key.part].days[key.day], output.facts.areas[0]
            if output.record.made_from == day.fingerprint and not day.lost:
                candidates.append(((output.facts.mixture, whole.snow + whole.bare), output))
        return max(candidates, key=lambda pair: pair[0])[1] if candidates else None

    def _example(self, output: Output[MapFacts]) -> tuple[Any, ...]:
        sheet, day = self.plan.sheet(output.key), self.plan.readable(output.key)
        codes = _thinned(sheet.grid, lambda reader, strip: read_day(reader, sheet, day, strip))
        thresholds = sheet.thresholds
        rule = str(thresholds) if thresholds.by_class else f"{thresholds.on(day.date):g}"
        return codes, self._picture(output, MAP.name), sheet.grid, _title(output.key), rule

    def _latest(self, key: Key) -> tuple[Any, ...]:
        pictures = [self._picture(self.maps[key], MAP.name)]
        if key in self.filled:
            pictures.append(self._picture(self.filled[key], FILLED.name))
        return pictures, self.plan.sheet(key).grid, _title(key)

    def _seasons(self, seasons: list[Output[Stretch]]) -> tuple[Any, ...]:
        shown = "snow_on", "snow_off", "snow_days"
        years = [(year.facts, [self._picture(year, name) for name in shown]) for year in seasons]
        return years, self.plan.sheet(seasons[0].key).grid

    def _picture(self, output: Output[Any], role: str) -> Array:
        """Masked outside the region."""
        sheet, path = self.plan.sheet(output.key), output.path(role)
        picture = _thinned(sheet.grid, lambda reader, strip: reader.output(path, strip))
        if not sheet.left_out:
            return picture
        exclusions = _thinned(sheet.grid, lambda _, strip: np.asarray(sheet.exclusions(strip)))
        return np.ma.masked_array(picture, exclusions == OUTSIDE)


def _title(key: Key) -> str:
    return f"{key.day} {key.part}".strip()


def _thinned(grid: Grid, read: Callable[[Reader, Window], Array]) -> Array:
    """Every nth pixel, few enough for a figure."""
    step = -(-max(grid.shape) // _PICTURE_SIDE)
    with Reader() as reader:
        strips = [read(reader, s)[-s.row % step :: step, ::step].copy() for s in grid.strips()]
    return np.vstack(strips)
