"""Draw a figure by name, in one style, and save it."""

from typing import Any

import matplotlib
from matplotlib.figure import Figure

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


def draw(name: str, *arguments: Any, simulated: bool) -> Figure:
    figures = map_figures.FIGURES | curve_figures.FIGURES
    if name not in figures:  # these need SciPy, which is slow to import
        from snowmap.report.accuracy_figures import FIGURES as figures
    with matplotlib.rc_context(_STYLE):
        figure = figures[name](*arguments)
        if simulated:
            figure.suptitle("Simulated data", x=0.995, ha="right", fontsize=8, color="#a04000")
    return figure


def save(figure: Figure, kind: str, path: Any) -> None:
    """Save a figure so that the same figure always gives the same bytes."""
    maker = f"snowmap {__version__}"
    metadata = {"Software": maker} if kind == "png" else {"Creator": maker, "Date": None}
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if kind == "png" else {}
    with matplotlib.rc_context(_STYLE):
        figure.savefig(path, format=kind, dpi=130, metadata=metadata, **options)
    figure.set_layout_engine(None)  # the layout is settled, and working it out is half the cost
