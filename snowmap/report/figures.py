"""The report's figures, as PNG and SVG. Only those whose inputs have changed are drawn."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import MAPS, MapFacts, Plan, read_day
from snowmap.archive.full_snow import FULL_SNOW, FullSnowRaster, full_snow_rasters
from snowmap.calibration.record import CalibrationRecord
from snowmap.calibration.wording import figures_of
from snowmap.common.bands import MAP, NO_DATE, SEASON_MEASURES
from snowmap.common.codes import is_water
from snowmap.common.files import fingerprint
from snowmap.common.years import SnowYear, YearExtent
from snowmap.incremental import Key, Kind, Made, Output, Outputs, Target
from snowmap.mapping.areas import LEAST_SEEN
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.cog import coarsest_step
from snowmap.rasters.cog_reader import read_coarsest
from snowmap.rasters.read import Reader
from snowmap.report.day_pictures import BASEMAP, Shown
from snowmap.report.overview import Overview
from snowmap.report.pictures import LEAST_DATED, Basemap, cover_of
from snowmap.report.winters import Winters
from snowmap.run_context import Run
from snowmap.steps.seasons import SEASONS
from snowmap.steps.snow_area import SNOW_AREA
from snowmap.version import __version__

_SEASONS_SHOWN = 4
_FORMATS = ("png", "svg")


def _kind(name: str, figures: str) -> Kind[object]:
    patterns = tuple(f"figures/{one}.{suffix}" for one in figures.split() for suffix in _FORMATS)
    return Kind(name, object, disposable=True, patterns=patterns)


ACCURACY_FIGURES = _kind(
    "accuracy figures",
    "roc confusion distributions logistic months by_day camera_pixels label_classes reliability",
)
MAP_FIGURES = _kind("map figures", "snow_area winters example seasons season_dates")
THRESHOLD_FIGURES = _kind("threshold figures", "thresholds")


class _Figure(NamedTuple):
    inputs: object  # what to fingerprint
    arguments: Callable[[], tuple[Any, ...]]  # of the function that draws it


def draw_accuracy(run: Run, calibration: CalibrationRecord | None) -> None:
    names = figures_of(calibration) if calibration else []
    figures = dict.fromkeys(names, _Figure(calibration, lambda: (calibration,)))
    _update(run, ACCURACY_FIGURES, figures, simulated=bool(calibration and calibration.simulated))


def draw_maps(run: Run, plan: Plan, shown: Shown, overview: Overview) -> None:
    table, base = run.outputs(SNOW_AREA)[Key()], run.outputs(BASEMAP)[Key()]
    areas, years, figures = table.facts, shown.years, {}
    if len(areas.days) > 1 and overview.mean_seen:
        figures["snow_area"] = _Figure(table.digest, lambda: (areas.days, LEAST_SEEN))
    if winters := Winters.of(areas.days, areas.curves, years, filled=bool(overview.filling)):
        figures["winters"] = _Figure((table.digest, str(years)), lambda: (winters,))
    if example := _most_mixed(plan, run.outputs(MAPS), shown.tile):
        inputs = example.record.made_from, base.digest
        figures["example"] = _Figure(inputs, partial(_example, plan, example, base.facts))
    if seasons := _seasons_shown(run.outputs(SEASONS).of_tile(shown.tile)):
        digests = [year.digest for year in seasons], base.digest
        figures["seasons"] = _Figure(digests, partial(_seasons, seasons, base.facts, years))
    if dates := overview.season_dates:
        figures["season_dates"] = _Figure(dates, lambda: (dates,))
    _update(run, MAP_FIGURES, figures, simulated=overview.simulated)


def draw_thresholds(run: Run, thresholds: Thresholds | None) -> None:
    """Thresholds that vary by pixel, on the tile with the most land."""
    tiles, figures = run.outputs(FULL_SNOW).values(), {}
    shown = max(tiles, key=lambda tile: sum(tile.facts.land), default=None)
    if shown and thresholds and thresholds.by_pixel:
        raster = full_snow_rasters(run.builder)[shown.key.part]
        arguments = partial(_thresholds, shown.key.part, raster, thresholds)
        figures["thresholds"] = _Figure((shown.digest, thresholds.values), arguments)
    _update(run, THRESHOLD_FIGURES, figures, simulated=bool(shown and shown.facts.simulated))


def _thresholds(tile: str, raster: FullSnowRaster, thresholds: Thresholds) -> tuple[Any, ...]:
    step = coarsest_step(raster.grid)
    codes = np.array(raster.codes[::step, ::step])
    cover = cover_of(codes, is_water(codes))
    return codes, thresholds, Basemap(tile, raster.grid, codes.shape[1], cover.tobytes())


def _update(run: Run, kind: Kind[object], figures: dict[str, _Figure], *, simulated: bool) -> None:
    def make(target: Target) -> Made[object]:
        from snowmap.report.drawing import draw, save

        name = target.key.part
        figure = draw(name, *figures[name].arguments(), simulated=simulated)
        return Made(None, {end: run.scratch.stage(partial(save, figure, end)) for end in _FORMATS})

    targets = []
    for name, figure in figures.items():
        files = {suffix: f"figures/{name}.{suffix}" for suffix in _FORMATS}
        targets.append(Target(Key(name), fingerprint(figure.inputs, simulated, __version__), files))
    run.update(kind, targets, make=make)


def _most_mixed(plan: Plan, maps: Outputs[MapFacts], tile: str) -> Output[MapFacts] | None:
    """The map with the most of both snow and bare ground, among those that have their NDSI."""
    candidates = []
    for output in maps.of_tile(tile):
        day, seen = plan.day(output.key), output.facts.whole.snow + output.facts.whole.bare
        if output.record.made_from == day.fingerprint and not day.is_frozen and seen:
            candidates.append(((output.facts.mixture, seen), output))
    return max(candidates, key=lambda pair: pair[0])[1] if candidates else None


def _example(plan: Plan, output: Output[MapFacts], basemap: Basemap) -> tuple[Any, ...]:
    domain, day = plan.domain(output.key), plan.day(output.key)
    step, thresholds = coarsest_step(domain.grid), domain.thresholds
    with Reader() as reader:
        strips = [
            read_day(reader, domain, day, strip)[-strip.row % step :: step, ::step].copy()
            for strip in domain.grid.strips()
        ]
    rule = f"{thresholds.on(day.date):g}" if thresholds.by_day else str(thresholds)
    snow = read_coarsest(output.path(MAP.name))
    return np.vstack(strips), snow, basemap, day.date, rule


def _seasons_shown(years: list[Output[YearExtent]]) -> list[Output[YearExtent]]:
    """The newest snow years that have dates to show, or else the newest that has snow days."""
    # A year's first weeks or its tail have odd dates, which would stretch the colour scales.
    years = [y for y in years if y.facts.first_day < 183 and y.facts.length > 91] or years
    with_dates, with_days = list[Output[YearExtent]](), []
    for year in reversed(years):
        layers = (read_coarsest(year.path(name)) for name in SEASON_MEASURES)
        on, off, days = (np.count_nonzero(layer != NO_DATE) for layer in layers)
        if days:
            with_days.append(year)
        if max(on, off) > LEAST_DATED * days:
            with_dates.insert(0, year)
        if len(with_dates) == _SEASONS_SHOWN:
            break
    return with_dates or with_days[:1]


def _seasons(
    seasons: list[Output[YearExtent]], basemap: Basemap, years: SnowYear
) -> tuple[Any, ...]:
    layers = {
        year.facts: {name: read_coarsest(year.path(name)) for name in SEASON_MEASURES}
        for year in seasons
    }
    return layers, basemap, years
