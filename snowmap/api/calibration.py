"""Calibrate from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from snowmap.api.arguments import PathLike, Paths, RunOptions, request_for
from snowmap.calibration import wording
from snowmap.calibration.record import CalibrationRecord
from snowmap.commands import carry_out
from snowmap.common.arrays import Codes
from snowmap.common.summary import Summary
from snowmap.config import CalibrationSettings
from snowmap.errors import ConfigError
from snowmap.mapping.thresholds import Thresholds
from snowmap.pipeline import calibrate_region
from snowmap.rasters.grid import Grid
from snowmap.request import ConfigSource, is_config
from snowmap.run_context import Run
from snowmap.steps.choose_threshold import Calibrated, choose_threshold
from snowmap.steps.full_snow_at_cameras import FullSnow
from snowmap.steps.join import join
from snowmap.tables.fieldwork import Fieldwork
from snowmap.tables.point_tables import points_in
from snowmap.tables.positions import flatten
from snowmap.tables.read import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Fields(dict[str, Any]):
    """A part of calibration.json. It is a dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise AttributeError(f"there is no {name!r}, only {', '.join(self)}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


def _with_attributes(value: Any) -> Any:
    if isinstance(value, dict):
        return Fields({key: _with_attributes(part) for key, part in value.items()})
    return list(map(_with_attributes, value)) if isinstance(value, list) else value


@dataclass(frozen=True, repr=False, eq=False)
class Calibration:
    """A threshold, and what is known of its accuracy. Each key of calibration.json is an attribute.

    Examples
    --------
    >>> result = snowmap.calibrate("demo/out/pairs.csv")
    >>> result.held_out.by, list(result.breakdown("month").index[:2])
    ('camera', ['September', 'October'])
    """

    record: CalibrationRecord
    """Everything in calibration.json, as a frozen record: `record.held_out.accuracy`."""
    document: dict[str, Any]
    """The same, as plain JSON values."""
    pairs: pd.DataFrame
    """What was calibrated on: camera, date, snow, ndsi, raw_label, and the `breakdowns`."""
    dropped: pd.DataFrame
    """Every label row that gave no pair, with its reason."""
    roc: pd.DataFrame
    """The confusion matrix and its rates at every observed value."""
    summary: Summary
    """Notes, and any rasters that failed."""
    full_snow: Mapping[Grid, Codes]
    """The full-snow NDSI of a config's rasters, by grid, for `classify` and `fill_gaps`."""

    def __getattr__(self, name: str) -> Any:
        """Any other key of calibration.json, such as `kappa` or `h_measure`."""
        if name in vars(self).get("document", {}):
            return _with_attributes(self.document[name])
        raise AttributeError(f"a calibration has no {name!r}")

    def __dir__(self) -> list[str]:
        return list({*super().__dir__(), *self.document})

    @property
    def threshold(self) -> float:
        """NDSI from this to 100 is snow."""
        return self.record.threshold

    @property
    def auc(self) -> float:
        """The area under the ROC curve."""
        return self.record.auc

    @property
    def thresholds(self) -> Thresholds:
        return self.record.thresholds

    def breakdown(self, by: str) -> pd.DataFrame:
        """Accuracy by "month", "winter", "sensor", or a column named in `breakdowns`."""
        if by not in (groups := self.document["breakdowns"]):
            raise ConfigError(f'There is no breakdown by "{by}".\nThere are: {", ".join(groups)}.')
        return pd.DataFrame(groups[by]).set_index("group").rename_axis(by)

    def plot(self, figure: str = "roc", *, ax: "Axes | None" = None) -> "Figure":
        """A figure of the report, such as "roc", "confusion", "months" or "reliability".

        With `ax`, it is drawn on those matplotlib axes, and their figure is returned.
        """
        from matplotlib import pyplot

        from snowmap.report.drawing import draw, draw_on

        if figure not in (names := wording.figures_of(self.record)):
            raise ConfigError(f'There is no figure "{figure}".\nThere are: {", ".join(names)}.')
        if ax:
            return draw_on(ax, figure, self.record)
        pyplot.install_repl_displayhook()  # or a new notebook would show only the figure's name
        return draw(figure, self.record, simulated=self.record.simulated)

    def __repr__(self) -> str:
        headline = wording.headline(self.record)
        return f"{headline} Simulated data." if self.simulated else headline

    def _repr_html_(self) -> str:
        from snowmap.report.page import render_summary

        return render_summary(self.record)


def calibrate(
    source: ConfigSource | Paths | pd.DataFrame,
    *,
    ndsi: pd.DataFrame | None = None,
    out: PathLike | None = None,
    snow_from: float | str | None = None,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    criterion: str | None = None,
    threshold: float | None = None,
    breakdowns: Sequence[str] | None = None,
    check_values: bool | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Calibration:
    """Find the NDSI threshold that best tells snow labels from bare ones.

    Parameters
    ----------
    source
        A region's config; or labels, as one table, several or a DataFrame.
    ndsi
        What `extract` returns, for labels that hold no NDSI. With a config, the result is then
        not stored, so that it cannot move the region's threshold.
    out
        A folder for the report and tables. A config has its own. With neither, none is written.
    snow_from, columns, date_format, check_values
        As under [labels] in a config.
    criterion, threshold, breakdowns
        As under [calibration].
    settings
        Any other key of those two sections, such as `{"max_fpr": 0.05}`.
    **options
        `start`, `end`, `workers`, `scheduler` and `force`, as on the command line.

    Returns
    -------
    Calibration
        The threshold, its accuracy, and the pairs behind them.

    Examples
    --------
    >>> pairs = pd.DataFrame({"ndsi": [0, 15, 30, 45, 60, 80] * 5, "snow": [0, 0, 0, 1, 1, 1] * 5})
    >>> calibrate(pairs).threshold
    45
    """
    sections: dict[str, dict[str, Any]] = {
        "labels": {
            "snow_from": snow_from,
            "columns": columns,
            "date_format": date_format,
            "check_values": check_values,
        },
        "calibration": {"criterion": criterion, "threshold": threshold, "breakdowns": breakdowns},
    }
    for key, value in (settings or {}).items():
        section = "calibration" if key in CalibrationSettings.model_fields else "labels"
        sections[section][key] = value
    labels = points = None
    if isinstance(source, pd.DataFrame):
        labels, geometry, crs = flatten(source, "the DataFrame")
        source = labels.source
        if geometry:
            named = {**(columns or {}), **geometry}
            sections["labels"] |= {"columns": named, "crs": crs and crs.to_wkt()}
    if ndsi is not None:
        if not isinstance(ndsi, pd.DataFrame):
            raise ConfigError("ndsi is a DataFrame.\nPass extract(rasters, cameras).")
        table = Table.of(ndsi, "the NDSI DataFrame")
        points, _ = points_in([table], {}, cloud_masked=True, check_values=False)
    request = request_for("calibrate", source, out, sections, options)
    if is_config(source) or out:
        request = replace(request, read_only=is_config(source) and ndsi is not None)
        done = carry_out(request, _calibrate_region, labels=labels, points=points)
        (result, full_snow), summary = done.get(despite_failures=True), done.summary
    else:
        summary, full_snow = Summary("calibrate", ""), {}
        pairing = join(Fieldwork(request, summary, labels=labels, points=points), None)
        result = choose_threshold(pairing, FullSnow(), request.span, summary)
    tables = result.pairs, result.dropped, result.roc
    return Calibration(result.record, result.document, *tables, summary, full_snow)


def _calibrate_region(run: Run, fieldwork: Fieldwork) -> tuple[Calibrated, dict[Grid, Codes]]:
    result, rasters = calibrate_region(run, fieldwork), FullSnow.stored(run.builder).rasters
    return result, {raster.grid: np.array(raster.codes) for raster in rasters}
