"""Figures of maps, areas and seasons. None shows a camera."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from snowmap.codes import FILL, OUTSIDE, Array, is_water
from snowmap.rasters.grid import Grid
from snowmap.rasters.ground_area import pixel_sides_km
from snowmap.report import colours
from snowmap.report.overview import AreaDay, DatePair
from snowmap.years import Stretch

_MAP_KEY = {"Snow": colours.MAP_SNOW, "Bare": colours.MAP_BARE, "Unknown": colours.MAP_UNKNOWN}


def _size(grid: Grid) -> tuple[float, float]:
    width, height = pixel_sides_km(grid)
    return width * grid.width, height * grid.height


def _panels(grid: Grid, rows: int, columns: int, extra: float) -> tuple[Figure, Any]:
    width, height = _size(grid)
    panel = float(np.clip(8.6 / max(columns, 2) * height / width, 1.2, 4.6))
    figure = Figure((9, rows * (panel + extra) + 0.5))
    return figure, figure.subplots(rows, columns, squeeze=False)


def _show(axes: Axes, values: Array, grid: Grid, title: str, **style: Any) -> AxesImage:
    width, height = _size(grid)
    axes.set_title(title)
    axes.set(xticks=[], yticks=[])  # or the layout would measure them, hidden though they are
    axes.set_axis_off()
    return axes.imshow(values, extent=(0, width, 0, height), interpolation="none", **style)


def _scale_bar(axes: Axes, grid: Grid) -> None:
    width, height = _size(grid)
    power = 10 ** np.floor(np.log10(width / 4))
    length = max(step * power for step in (1, 2, 5) if step * power <= width / 4)
    axes.plot(
        [0, length],
        [-height / 40] * 2,
        color=colours.INK,
        lw=2,
        clip_on=False,
        scalex=False,
        scaley=False,
    )
    axes.text(length + width / 60, -height / 40, f"{length:g} km", va="center", fontsize=9)


def _show_map(axes: Axes, snow: Array, grid: Grid, title: str) -> None:
    palette = ListedColormap([colours.MAP_BARE, colours.MAP_SNOW, colours.MAP_UNKNOWN])
    _show(axes, np.minimum(snow, 2), grid, title, cmap=palette, vmin=0, vmax=2)


def _key(figure: Figure, entries: Mapping[str, str]) -> None:
    patches = [Patch(fc=colour, ec=colours.FAINT, label=name) for name, colour in entries.items()]
    figure.legend(handles=patches, loc="outside lower center", ncols=len(patches))


def example(codes: Array, snow: Array, grid: Grid, day: str, threshold: str) -> Figure:
    figure, [(left, right)] = _panels(grid, 1, 2, 0.45)
    flags = np.ma.masked_array(
        is_water(codes), (codes <= 100) | (codes == OUTSIDE) | (codes == FILL)
    )
    _show(
        left, flags, grid, "", cmap=ListedColormap([colours.CLOUD, colours.WATER]), vmin=0, vmax=1
    )
    image = _show(
        left,
        np.ma.masked_greater(codes, 100),
        grid,
        f"NDSI, {day}",
        cmap="viridis",
        vmin=0,
        vmax=100,
    )
    figure.colorbar(image, ax=left, shrink=0.7, label="NDSI")
    _show_map(
        right,
        snow,
        grid,
        f"Snow map at threshold {threshold}",
    )
    _scale_bar(left, grid)
    _key(figure, _MAP_KEY | {"Water (unknown in maps)": colours.WATER})
    return figure


def latest(maps: Sequence[Array], grid: Grid, day: str) -> Figure:
    figure, [panels] = _panels(grid, 1, len(maps), 0.45)
    for axes, snow, title in zip(panels, maps, ("As seen", "Gap-filled"), strict=False):
        _show_map(axes, snow, grid, f"{title}, {day}")
    _scale_bar(panels[0], grid)
    _key(figure, _MAP_KEY)
    return figure


def snow_area(rows: Sequence[AreaDay], least_seen: float) -> Figure:
    figure = Figure((9, 4))
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    dates, *fractions = zip(*rows, strict=True)
    days = np.array(dates, "datetime64[D]")
    seen, observed, least, most, filled = np.array(fractions, float)
    width = float(np.clip(400 / (np.ptp(days).astype(int) + 1), 0.5, 4))
    if np.isnan(observed).mean() > 0.9:  # the bounds are then nearly all that was observed
        partly = seen > 0
        label = "Bounds, whatever lay unseen"
        top.vlines(days[partly], least[partly], most[partly], colours.FAINT, lw=width, label=label)
    if not np.isnan(filled).all():
        top.plot(days, filled, color=colours.BARE, lw=1.5, label="Gap-filled")
    top.plot(
        days,
        observed,
        ".",
        color=colours.SNOW,
        ms=4,
        label=f"Days with {least_seen:.0%} of the land or more seen",
    )
    top.set(ylabel="Snow-covered share of land", ylim=(-0.03, 1.03))
    bottom.vlines(days, 0, seen, color=colours.FAINT, lw=width)
    bottom.set(ylabel="Land seen", ylim=(0, 1), yticks=(0, 1), xlim=(days[0] - 3, days[-1] + 3))
    for axes in (top, bottom):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    bottom.xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
    bottom.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _day_name(day_zero: date, number: float, _: int) -> str:
    return f"{day_zero + timedelta(number):%d %b}"


def seasons(years: Sequence[tuple[Stretch, Sequence[Array]]], grid: Grid) -> Figure:
    figure, rows = _panels(grid, len(years), 3, 0.8)
    titles = {"Snow-on": "viridis", "Snow-off": "magma", "Snow days": "cividis"}
    for (year, layers), panels in zip(years, rows, strict=True):
        start = year.start - timedelta(1)
        for axes, values, (title, palette) in zip(panels, layers, titles.items(), strict=True):
            values = np.ma.masked_less(values, 0)
            known = values.compressed()
            low, high = np.percentile(known, [1, 99]) if known.size else (0, 1)
            style = {
                "cmap": colormaps[palette].with_extremes(bad="#d9d9d9"),
                "vmin": low,
                "vmax": max(high, low + 4),
            }
            image = _show(axes, values, grid, f"{title}, {year.name}", **style)
            bar = figure.colorbar(
                image, ax=axes, location="bottom", shrink=0.85, ticks=MaxNLocator(4, integer=True)
            )
            bar.ax.set_visible(bool(known.size))
            if title != "Snow days":
                bar.ax.xaxis.set_major_formatter(partial(_day_name, start))
    _key(figure, {"No date, or not land": "#d9d9d9"})
    return figure


def season_dates(pairs: Mapping[str, Sequence[DatePair]]) -> Figure:
    figure = Figure((8, 3.8))
    for axes, (name, found) in zip(figure.subplots(1, 2), pairs.items(), strict=True):
        days = np.reshape(found, (-1, 2))
        ends = (days.min() - 5, days.max() + 5) if len(days) else (1, 366)
        axes.plot(ends, ends, color=colours.FAINT, lw=1, ls=":")
        axes.plot(*days.T, "o", color=colours.SNOW, alpha=0.6, mew=0)
        axes.set(title=name.replace("_", "-").capitalize(), aspect=1, xlim=ends, ylim=ends)
        axes.set(xlabel="Camera (day of the snow year)", ylabel="Map (day of the snow year)")
    return figure


FIGURES: dict[str, Callable[..., Figure]] = {
    "example": example,
    "latest": latest,
    "snow_area": snow_area,
    "seasons": seasons,
    "season_dates": season_dates,
}
