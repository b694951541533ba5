"""Figures of maps and seasons. None shows a camera."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from snowmap.calibration.wording import measure_name
from snowmap.common.arrays import Array, BoolArray, Codes
from snowmap.common.bands import NO_DATE
from snowmap.common.codes import UNKNOWN
from snowmap.common.years import SnowYear, YearExtent
from snowmap.mapping.full_snow import is_measured
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.ground_area import aspect_of
from snowmap.report import colours
from snowmap.report.graticule import graticule
from snowmap.report.pictures import (
    CLASS_COLOURS,
    CLASS_KEY,
    COVER_COLOURS,
    LEAST_DATED,
    UNSEEN_KEY,
    Basemap,
)

WIDTH = 7.2  # inches, as across a journal's page
_LETTERING = 8  # points
# None has the blue of water, or the grey of what is unknown.
_RAMPS = {"snow_on": "magma", "snow_off": "magma", "snow_days": "YlGn"}


def _panels(basemap: Basemap, rows: int, columns: int, tallest: float) -> tuple[Figure, Any]:
    height = np.clip((WIDTH - 0.8) / max(columns, 2) / aspect_of(basemap.grid), 0.9, tallest)
    figure = Figure((WIDTH, rows * (height + 0.35) + 0.4 * columns))
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw={"hspace": 0.06})


def _show(
    axes: Axes, rgba: Array, is_known: BoolArray, basemap: Basemap, unknown: str = colours.UNSEEN
) -> None:
    """A layer over the basemap, with lines of longitude and latitude."""
    under = to_rgba_array([unknown, *COVER_COLOURS[1:]])[basemap.cover]
    picture = np.where(is_known[..., None], rgba, under)
    aspect = 1 / aspect_of(basemap.grid)
    axes.imshow(picture, extent=(0, 1, 1, 0), aspect=aspect, interpolation="none")
    lines = LineCollection(graticule(basemap.grid).lines, colors="black", lw=0.4, alpha=0.4)
    axes.add_collection(lines, autolim=False)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(True)
    axes.tick_params(labelsize=_LETTERING, length=2, pad=2)


def _coordinates(axes: Axes, basemap: Basemap, *, left: bool = True, bottom: bool = True) -> None:
    box = axes.get_position().transformed(axes.figure.transSubfigure)  # the layout only widens it
    letter = _LETTERING / 72 * axes.figure.dpi
    labels = graticule(basemap.grid).fitted(box.width / letter, box.height / letter)
    if left:
        axes.set_yticks(list(labels.left), labels.left.values())
    if bottom:
        axes.set_xticks(list(labels.bottom), labels.bottom.values())


def _key(figure: Figure, entries: Mapping[str, str]) -> None:
    patches = [Patch(fc=colour, ec=colours.FAINT, label=name) for name, colour in entries.items()]
    figure.legend(
        handles=patches, loc="outside lower center", ncols=len(patches), fontsize=9,
        handlelength=1.2, columnspacing=1.2,
    )  # fmt: skip


def example(codes: Codes, snow: Array, basemap: Basemap, day: date, threshold: str) -> Figure:
    figure, [(left, right)] = _panels(basemap, 1, 2, 3.8)
    ndsi = ScalarMappable(Normalize(0, 100), "magma")
    _show(left, ndsi.to_rgba(codes), codes <= 100, basemap)
    _show(right, to_rgba_array(CLASS_COLOURS)[np.minimum(snow, 1)], snow != UNKNOWN, basemap)
    _coordinates(left, basemap)
    _coordinates(right, basemap, left=False)
    left.set_title(f"NDSI, {day} {basemap.tile}")
    right.set_title(f"Snow map at threshold {threshold}", wrap=True)
    figure.colorbar(ndsi, ax=left, shrink=0.7)
    _key(figure, CLASS_KEY | UNSEEN_KEY | basemap.key)
    return figure


def thresholds(full_snow: Codes, rule: Thresholds, basemap: Basemap) -> Figure:
    figure, [(left, right)] = _panels(basemap, 1, 2, 3.8)
    has_snow, every = is_measured(full_snow), rule.for_pixels(np.arange(10, 101, dtype=np.uint8))
    panels = (
        (left, "Full-snow NDSI", full_snow, Normalize(30, 100), "magma"),
        (
            right,
            "Threshold",
            rule.for_pixels(full_snow),
            Normalize(every.min() - 1, every.max() + 1),
            "summer",
        ),
    )
    for axes, title, values, limits, ramp in panels:
        scale = ScalarMappable(limits, ramp)
        _show(axes, scale.to_rgba(values), has_snow, basemap, colours.NO_DATE)
        _coordinates(axes, basemap, left=axes is left)
        axes.set_title(f"{title} {basemap.tile}".strip())
        figure.colorbar(scale, ax=axes, shrink=0.7, ticks=MaxNLocator(5, integer=True))
    _key(figure, {f"Too little snow: threshold {rule.regional:g}": colours.NO_DATE} | basemap.key)
    return figure


def seasons(
    years: Mapping[YearExtent, Mapping[str, Array]], basemap: Basemap, snow_year: SnowYear
) -> Figure:
    """A row for each winter, and a column with one colour scale for each measure."""
    columns = {name: shown for name in _RAMPS if (shown := _worth_showing(years, name))}
    figure, panels = _panels(basemap, len(years), len(columns), 3.2 if len(years) < 3 else 1.8)
    for number, ((name, layers), column) in enumerate(zip(columns.items(), panels.T, strict=True)):
        known = np.concatenate([layer[layer != NO_DATE] for layer in layers.values()])
        low, high = np.percentile(known, [1, 99])
        scale = ScalarMappable(Normalize(low, max(high, low + 4)), colormaps[_RAMPS[name]])
        for year, axes in zip(years, column, strict=True):
            if (layer := layers.get(year)) is None:
                axes.set_axis_off()
                continue
            _show(axes, scale.to_rgba(layer), layer != NO_DATE, basemap, colours.NO_DATE)
            is_first = not any(year in other for other in list(columns.values())[:number])
            _coordinates(axes, basemap, left=is_first, bottom=year == list(layers)[-1])
            partly = " (part)" if year.is_partial else ""
            axes.set_title(
                f"{measure_name(name)}, {snow_year.name(year.start.year)}{partly}", fontsize=9
            )
        ticks = MaxNLocator(3, integer=True)
        bar = figure.colorbar(
            scale, ax=column, location="bottom", shrink=0.85, pad=0.02, ticks=ticks
        )
        bar.ax.tick_params(labelsize=_LETTERING)
        if name != "snow_days":
            bar.ax.xaxis.set_major_formatter(partial(_day_name, snow_year.first(2001)))
    _key(figure, {"No value": colours.NO_DATE} | basemap.key)
    return figure


def _worth_showing(
    years: Mapping[YearExtent, Mapping[str, Array]], name: str
) -> dict[YearExtent, Array]:
    return {
        year: layers[name]
        for year, layers in years.items()
        if (layers[name] != NO_DATE).sum() > LEAST_DATED * (layers["snow_days"] != NO_DATE).sum()
    }


def _day_name(first_day: date, number: float, _: int) -> str:
    day = first_day + timedelta(number - 1)
    return f"{day.day} {day:%b}"


FIGURES: dict[str, Callable[..., Figure]] = {
    figure.__name__: figure for figure in (example, thresholds, seasons)
}
