"""Figures of snow over time."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from snowmap.calibration.wording import measure_name
from snowmap.common.years import days_from
from snowmap.report import colours
from snowmap.report.map_figures import WIDTH
from snowmap.report.season_dates import DatePair
from snowmap.report.winters import Winters
from snowmap.steps.snow_area import AreaDay

_LONGEST_TITLE = 24
_OTHER_COLOURS = [colours.BARE, "#009e73", "#cc79a7"]  # more winters than these are only a range


def snow_area(rows: Sequence[AreaDay], least_seen: float) -> Figure:
    figure = Figure((WIDTH, 3.6))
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
        label=None if np.isnan(observed).all() else f"Days with {least_seen:.0%} or more seen",
    )
    top.set(ylabel="Snow-covered share of land", ylim=(-0.03, 1.03))
    bottom.vlines(days, 0, seen, color=colours.FAINT, lw=width)
    bottom.set(ylabel="Land seen", ylim=(0, 1), yticks=(0, 1), xlim=(days[0] - 3, days[-1] + 3))
    for axes in (top, bottom):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    bottom.xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
    bottom.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def winters(found: Winters) -> Figure:
    zones = len(found.curves)
    columns = min(zones, 2 if zones <= 4 else 3)
    figure = Figure((WIDTH, 1.5 * -(-zones // columns) + 1.4))
    panels, start = figure.add_gridspec(-(-zones // columns), columns), found.years.first(2001)
    months = [day for day in days_from(start, found.years.last(2001)) if day.day == 1][::columns]
    for number, zone in enumerate(found.curves):
        axes = figure.add_subplot(panels[number])
        _winters_of_zone(axes, found, zone)
        axes.set_xticks([(day - start).days for day in months], [f"{day:%b}" for day in months])
        axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
        axes.tick_params(labelleft=number % columns == 0, labelbottom=number >= zones - columns)
        axes.set(xlim=(0, 365), ylim=(-0.03, 1.03))
        title = zone if len(zone) <= _LONGEST_TITLE else f"{zone[: _LONGEST_TITLE - 1]}…"
        axes.set_title("Whole region" if zone == "all" else title)
    figure.axes[0].set_ylabel("Snow cover")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def _winters_of_zone(axes: Axes, found: Winters, zone: str) -> None:
    table, names = found.by_year(zone), [found.years.name(year) for year in found.numbers]
    style, others = "-" if found.are_filled else ".", table[:-1]
    if len(others) > 1:
        label = f"Range of {names[0]} to {names[-2]}"
        axes.fill_between(range(366), *found.range_of(others), color="#e0e0e0", lw=0, label=label)
    if len(others) <= len(_OTHER_COLOURS):
        for name, curve, colour in zip(names, others, _OTHER_COLOURS, strict=False):
            axes.plot(curve, style, color=colour, lw=0.8, ms=2, label=name)
    axes.plot(table[-1], style, color=colours.SNOW, lw=2, ms=4, label=names[-1])


def season_dates(pairs: Mapping[str, Sequence[DatePair]]) -> Figure:
    shown = {name: np.array(found) for name, found in pairs.items() if found}
    figure = Figure((WIDTH, 3.5))
    for number, (name, days) in enumerate(shown.items()):
        axes, ends = figure.add_subplot(1, len(shown), number + 1), (days.min() - 5, days.max() + 5)
        axes.plot(ends, ends, color=colours.FAINT, lw=1, ls=":")
        axes.plot(*days.T, "o", color=colours.SNOW, alpha=0.6, mew=0)
        axes.set(title=measure_name(name), aspect=1, xlim=ends, ylim=ends)
        axes.set(xlabel="Camera (day of the snow year)", ylabel="Map (day of the snow year)")
    return figure


FIGURES: dict[str, Callable[..., Figure]] = {
    figure.__name__: figure for figure in (snow_area, winters, season_dates)
}
