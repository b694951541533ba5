"""Figures of a calibration. Each plot draws on the axes that it is given."""

import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from snowmap.calibration.logistic import Logistic
from snowmap.calibration.record import CalibrationRecord, LabelClass, thresholds_of
from snowmap.calibration.roc import curve
from snowmap.calibration.wording import label_name
from snowmap.common.arrays import Array
from snowmap.report.colours import BARE, FAINT, INK, SNOW


def _binned(calibration: CalibrationRecord, step: int) -> tuple[Array, Array, Array]:
    """Bin edges, and the bare and snow pairs in each bin."""
    counts = calibration.counts
    edges = np.arange(0, 101 + step, step)
    bare, _ = np.histogram(counts.ndsi, edges, weights=counts.bare)
    snow, _ = np.histogram(counts.ndsi, edges, weights=counts.snow)
    return edges, bare, snow


def _mark_threshold(axes: Axes, calibration: CalibrationRecord) -> None:
    threshold, interval = calibration.threshold, calibration.threshold_ci
    axes.axvline(threshold, color=INK, lw=1, ls="--", label=f"Threshold {threshold:g}")
    if interval and not calibration.fixed:
        axes.axvspan(*interval, color=FAINT, alpha=0.2, lw=0, label="Its 95% interval")


def roc(axes: Axes, calibration: CalibrationRecord) -> None:
    axes.plot([0, 1], [0, 1], color=FAINT, lw=1, ls=":", label="Chance")
    table = np.c_[calibration.counts.bare, calibration.counts.snow]
    axes.plot(*curve(table), color=SNOW, lw=2, label=f"AUC {calibration.auc:.3f}")
    fpr, tpr = 1 - calibration.specificity, calibration.sensitivity
    label = f"Threshold {calibration.threshold:g}"
    axes.plot(fpr, tpr, "o", color=BARE, mec=INK, ms=8, label=label)
    axes.set(
        xlabel="False-positive rate (bare mapped as snow)",
        ylabel="True-positive rate (snow mapped as snow)",
        aspect=1,
    )
    axes.legend(loc="lower right")


def confusion(axes: Axes, calibration: CalibrationRecord) -> None:
    counts = calibration.confusion
    cells = np.array([[counts.tp, counts.fn], [counts.fp, counts.tn]])
    shares = cells / cells.sum(1, keepdims=True)
    axes.pcolormesh(shares[::-1], cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, col), number in np.ndenumerate(cells):
        text = f"{number:,}\n{shares[row, col]:.1%} of row"
        colour = "white" if shares[row, col] > 0.55 else INK
        axes.text(col + 0.5, 1.5 - row, text, ha="center", va="center", color=colour)
    axes.set_xticks([0.5, 1.5], ["Snow", "Bare"])
    axes.set_yticks([1.5, 0.5], ["Snow", "Bare"])
    threshold = calibration.threshold
    axes.set(xlabel=f"Mapped at threshold {threshold:g}", ylabel="Labelled", aspect=1)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def distributions(axes: Axes, calibration: CalibrationRecord) -> None:
    edges, bare, snow = _binned(calibration, 2)
    axes.stairs(bare, edges, color=BARE, fill=True, alpha=0.7, label="Labelled bare")
    axes.stairs(snow, edges, color=SNOW, lw=1.8, label="Labelled snow")
    _mark_threshold(axes, calibration)
    axes.set_yscale("symlog", linthresh=1)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlabel="NDSI", ylabel="Pairs (log scale)", xlim=(-1, 101))


def logistic(axes: Axes, calibration: CalibrationRecord) -> None:
    edges, bare, snow = _binned(calibration, 5)
    total = bare + snow
    seen = total > 0
    counts = calibration.counts
    weights = np.add(counts.bare, counts.snow) * counts.ndsi
    ndsi_sums, _ = np.histogram(counts.ndsi, edges, weights=weights)
    mean_ndsi = ndsi_sums[seen] / total[seen]
    for level, pairs, colour in ((0, bare, BARE), (1, snow, SNOW)):
        sizes = 260 * pairs[seen] / total.max()
        axes.scatter(mean_ndsi, np.full(len(mean_ndsi), level), sizes, colour, alpha=0.6, lw=0)
    ndsi = np.arange(101)
    fit = Logistic(**calibration.logistic)
    axes.plot(ndsi, fit.probability(ndsi), color=SNOW, lw=2, label="Logistic fit")
    axes.plot(mean_ndsi, snow[seen] / total[seen], ".", color=INK, label="Share labelled snow")
    _mark_threshold(axes, calibration)
    axes.set(xlabel="NDSI", ylabel="Label, and probability of snow", ylim=(-0.1, 1.1))


def months(axes: Axes, calibration: CalibrationRecord) -> None:
    rows = calibration.breakdowns["month"]
    names = [f"{row.group[:3]}\n{row.n:,}" for row in rows]
    bars = axes.bar(names, [row.accuracy for row in rows], 0.6, color=SNOW)
    axes.bar_label(bars, [f"{row.accuracy:.0%}" for row in rows], padding=2)
    axes.axhline(0.8, color=BARE, lw=1.5, ls="--", zorder=0, label="80%, a rule\nof thumb")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(ylabel="Accuracy", xlabel="Month, and its pairs", ylim=(0, 1.1))


def by_day(axes: Axes, calibration: CalibrationRecord) -> None:
    axes.plot(calibration.thresholds.by_day, color=SNOW, lw=2, label="By day")
    axes.axhline(calibration.threshold, color=INK, lw=1, ls="--", label="Single")
    axes.set_xticks(np.arange(12) * 30.5 + 15, list("JFMAMJJASOND"))
    axes.set(ylabel="Threshold", xlabel="Month", ylim=(0, 100), xlim=(0, 366))


def camera_pixels(axes: Axes, calibration: CalibrationRecord) -> None:
    pixels = [p for p in calibration.camera_pixels if p.full_snow_ndsi and p.own_threshold]
    full_snow, own = np.array([(p.full_snow_ndsi, p.own_threshold) for p in pixels]).T
    codes = np.arange(min(30, full_snow.min()), 101, dtype=np.uint8)
    rule = thresholds_of(calibration.threshold, calibration.by_pixel).for_pixels(codes)
    axes.plot(full_snow, own, "o", color=BARE, mec=INK, clip_on=False, label="A camera's own")
    axes.plot(codes, rule, color=SNOW, lw=2, zorder=1, label="By pixel")
    axes.axhline(calibration.threshold, color=INK, lw=1, ls="--", zorder=1, label="Single")
    axes.set(xlabel="Full-snow NDSI (low in forest, high in the open)", ylabel="Threshold")
    axes.set(xlim=(codes[0], 100), ylim=(0, None))


def _label_classes(calibration: CalibrationRecord) -> Figure:
    classes = calibration.label_classes.each if calibration.label_classes else []
    columns = len(classes) if len(classes) <= 5 else 4
    rows = -(-len(classes) // columns)
    figure = Figure((8, 3.2 + 2.4 * rows))
    parts = figure.add_gridspec(2, height_ratios=(3.2, 2.4 * rows))
    top, bottom = (figure.add_subfigure(parts[number]) for number in range(2))
    _ndsi_by_class(top.add_subplot(), calibration)
    for number, row in enumerate(classes):
        axes = bottom.add_subplot(rows, columns, number + 1)
        _class_curves(axes, row)
        axes.set_title(f"Label {_class_title(calibration, row)}")
        axes.set(xlabel="FPR", ylabel=None if number % columns else "TPR")
    return figure


def _class_title(calibration: CalibrationRecord, row: LabelClass) -> str:
    return textwrap.fill(label_name(calibration, row.level), 14, max_lines=2, placeholder="…")


def _ndsi_by_class(axes: Axes, calibration: CalibrationRecord) -> None:
    classes = calibration.label_classes.each if calibration.label_classes else []
    parts = "whislo", "q1", "med", "q3", "whishi"
    boxes = [dict(zip(parts, row.ndsi_percentiles, strict=True)) for row in classes]
    drawn = axes.bxp(
        boxes, range(len(classes)), widths=0.45, patch_artist=True, showfliers=False,
        medianprops={"color": INK, "lw": 2},
    )  # fmt: skip
    for place, (row, box) in enumerate(zip(classes, drawn["boxes"], strict=True)):
        box.set(facecolor=SNOW if row.is_snow else BARE, alpha=0.6)
        if step := row.against_next:
            axes.text(place + 0.5, 104, f"\u2190 {step.auc:.2f} \u2192", ha="center", size=9)
    axes.axhline(calibration.threshold, color=INK, lw=1, ls="--", zorder=0)
    names = [f"{_class_title(calibration, row)}\n({row.n:,})" for row in classes]
    axes.set_xticks(range(len(classes)), names)
    axes.set(
        ylabel="NDSI", xlabel="Label (and its pairs)", ylim=(-3, 112), yticks=range(0, 101, 25)
    )
    axes.set_title("AUC between neighbouring classes (0.5 is chance)")


def _class_curves(axes: Axes, row: LabelClass) -> None:
    axes.plot([0, 1], [0, 1], color=FAINT, lw=1, ls=":")
    axes.plot(*row.curve, color=FAINT, ls="--", label=f"All others: {row.auc:.2f}")
    if alike := row.against_alike:
        side, colour = ("snow", SNOW) if row.is_snow else ("bare", BARE)
        axes.plot(*alike.curve, color=colour, lw=2, label=f"Other {side}: {alike.auc:.2f}")
    axes.set(xticks=(0, 1), yticks=(0, 1), aspect=1)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.3), fontsize=9, handlelength=1.2)


def reliability(axes: Axes, calibration: CalibrationRecord) -> None:
    axes.plot([0, 1], [0, 1], color=FAINT, lw=1, ls=":")
    for fill, colour, marker in (("past", BARE, "s"), ("both", SNOW, "o")):
        rows = calibration.filling.of(fill).reliability if calibration.filling else []
        days, probability, snow = (
            np.array([row[k] for row in rows]) for k in ("n", "chance", "snow")
        )
        axes.plot(
            probability, snow, f"{marker}-", color=colour, lw=1, ms=2, label=f'fill = "{fill}"'
        )
        sizes = 700 * days / days.sum()
        axes.scatter(
            probability, snow, sizes, colour, marker=marker, alpha=0.55, lw=0, clip_on=False
        )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Probability of snow that was given", ylabel="Days labelled snow", aspect=1)


class _Plot(NamedTuple):
    draw: Callable[[Axes, CalibrationRecord], None]
    legend: dict[str, Any] | None = None  # its settings, if it lies outside the axes
    size: tuple[float, float] = 5, 3.8  # inches


_BELOW, _BESIDE = {"loc": "outside lower center", "ncols": 2}, {"loc": "outside right center"}
_PLOTS = {
    "roc": _Plot(roc),
    "confusion": _Plot(confusion),
    "distributions": _Plot(distributions, _BELOW),
    "logistic": _Plot(logistic, _BELOW),
    "months": _Plot(months, _BESIDE, (8, 2.8)),
    "by_day": _Plot(by_day, _BESIDE, (8, 2.8)),
    "camera_pixels": _Plot(camera_pixels, _BELOW | {"ncols": 3}),
    "label_classes": _Plot(_ndsi_by_class),  # the first panel of its figure
    "reliability": _Plot(reliability, _BELOW | {"markerscale": 3}),
}


def figure_of(name: str, calibration: CalibrationRecord) -> Figure:
    if name == "label_classes":
        return _label_classes(calibration)
    figure = Figure((plot := _PLOTS[name]).size)
    plot.draw(figure.add_subplot(), calibration)
    if plot.legend:
        figure.legend(**plot.legend)
    return figure


def plot_on(axes: Axes, name: str, calibration: CalibrationRecord) -> None:
    """The rest of the figure is the caller's, so any legend goes inside the axes."""
    _PLOTS[name].draw(axes, calibration)
    if _PLOTS[name].legend:
        axes.legend(fontsize="small", frameon=True)
