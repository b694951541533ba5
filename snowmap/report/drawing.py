"""Draw a figure by name, in one style, and save it."""

from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from snowmap.calibration.record import CalibrationRecord
from snowmap.report import curve_figures, map_figures
from snowmap.version import __version__

_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#666666",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # users' text stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "snowmap",
}
_SIMULATED: dict[str, Any] = {"fontsize": 8, "color": "#a04000"}


def draw(name: str, *arguments: Any, simulated: bool) -> Figure:
    make = (map_figures.FIGURES | curve_figures.FIGURES).get(name)
    if not make:  # these need SciPy, which is slow to import
        from snowmap.report.accuracy_figures import figure_of

        make = partial(figure_of, name)
    with matplotlib.rc_context(_STYLE):
        figure = make(*arguments)
        if simulated:
            figure.suptitle("Simulated data", x=0.995, ha="right", **_SIMULATED)
    return figure


def draw_on(axes: Axes, name: str, calibration: CalibrationRecord) -> Figure:
    """Draw on a caller's axes, in the caller's style."""
    from snowmap.report.accuracy_figures import plot_on

    with matplotlib.rc_context({"text.parse_math": False}):
        plot_on(axes, name, calibration)
    if calibration.simulated:
        axes.annotate(
            "Simulated data", (0.02, 0.98), xycoords="axes fraction", va="top", **_SIMULATED
        )
    return axes.figure.figure  # the whole figure, if these are in a subfigure


def save(figure: Figure, kind: str, path: Any) -> None:
    """Save a figure so that the same figure always gives the same bytes."""
    maker = f"snowmap {__version__}"
    metadata = {"Software": maker} if kind == "png" else {"Creator": maker, "Date": None}
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if kind == "png" else {}
    with matplotlib.rc_context(_STYLE):
        figure.savefig(path, format=kind, dpi=130, metadata=metadata, **options)
    figure.set_layout_engine(None)  # the layout is settled, and working it out is half the cost
