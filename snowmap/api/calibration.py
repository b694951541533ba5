"""Calibrate from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from snowmap.api.jobs import PathLike, Paths, RunOptions, job_for
from snowmap.config import CalibrationSettings
from snowmap.errors import ConfigError
from snowmap.ground.point_tables import points_in
from snowmap.ground.positions import flatten
from snowmap.ground.tables import Table
from snowmap.mapping.thresholds import Thresholds
from snowmap.pipeline import commands
from snowmap.report import wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from snowmap.pipeline.session import Summary


@dataclass(frozen=True, repr=False, eq=False)
class Calibration:
    """A threshold, and what is known of its accuracy."""

    document: dict[str, Any]
    """Everything in calibration.json."""
    pairs: pd.DataFrame
    """What was calibrated on: camera, date, snow, ndsi."""
    dropped: pd.DataFrame
    """Every label row that gave no pair, with its reason."""
    roc: pd.DataFrame
    """The confusion matrix and its rates at every observed value."""
    summary: "Summary"
    """Notes, and any rasters that failed."""

    def __getattr__(self, name: str) -> Any:
        """Any other key of calibration.json, such as `kappa` or `h_measure`."""
        if name in vars(self).get("document", {}):
            return self.document[name]
        raise AttributeError(f"a calibration has no {name!r}")

    @property
    def threshold(self) -> float:
        """NDSI from this to 100 is snow."""
        return self.document["threshold"]  # type: ignore[no-any-return]

    @property
    def auc(self) -> float:
        """The area under the ROC curve."""
        return float(self.document["auc"])

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds.of(self.document)

    def breakdown(self, by: str) -> pd.DataFrame:
        """Accuracy by "month", "winter", "sensor", or a column named in `breakdowns`."""
        if by not in (groups := self.document["breakdowns"]):
            raise ConfigError(f'There is no breakdown by "{by}".\nThere are: {", ".join(groups)}.')
        return pd.DataFrame(groups[by]).set_index("group").rename_axis(by)

    def plot(self, figure: str = "roc") -> "Figure":
        """A report figure: "roc", "confusion", "distributions", "logistic" or "months"."""
        from snowmap.report.drawing import draw

        if figure not in (names := wording.figures_of(self.document)):
            raise ConfigError(f'There is no figure "{figure}".\nThere are: {", ".join(names)}.')
        return draw(figure, self.document, simulated=self.document["simulated"])

    def __repr__(self) -> str:
        return wording.headline(self.document) + " Simulated data." * bool(self.simulated)

    def _repr_html_(self) -> str:
        from snowmap.report.page import render_summary

        return render_summary(self.document)


def calibrate(
    source: Paths | pd.DataFrame,
    *,
    ndsi: pd.DataFrame | None = None,
    out: PathLike | None = None,
    snow_from: float | str | None = None,
    columns: Mapping[str, str] | None = None,
    date_format: str | None = None,
    criterion: str | None = None,
    threshold: float | None = None,
    breakdowns: Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Calibration:
    """Find the NDSI threshold that best tells snow labels from bare ones.

    `source` is a region's config, or labels as a table, several tables or a DataFrame. Labels that
    hold no NDSI are joined to `ndsi`, which is what `extract` returns. A config's outputs are
    written to its folder, and a table's only if `out` is given.

    The named arguments are the keys of [labels] and [calibration]. `settings` takes any other,
    such as `{"max_fpr": 0.05}`.
    """
    keys: dict[str, Any] = {"snow_from": snow_from, "columns": columns, "date_format": date_format}
    keys |= {
        "criterion": criterion,
        "threshold": threshold,
        "breakdowns": breakdowns,
        **(settings or {}),
    }
    sections: dict[str, dict[str, Any]] = {"labels": {}, "calibration": {}}
    for key, value in keys.items():
        sections["calibration" if key in CalibrationSettings.model_fields else "labels"][key] = (
            value
        )
    in_memory: dict[str, Any] = {}
    if isinstance(source, pd.DataFrame):
        table, geometry, crs = flatten(source, "the DataFrame")
        in_memory |= {"label_tables": [table], "label_files": []}
        if geometry:
            sections["labels"] |= {
                "columns": {**(columns or {}), **geometry},
                "crs": crs and crs.to_wkt(),
            }
        source = table.source
    if ndsi is not None:
        if not isinstance(ndsi, pd.DataFrame):
            raise ConfigError("ndsi is a DataFrame.\nPass extract(rasters, cameras).")
        in_memory["points"] = points_in(
            [Table.of(ndsi, "the NDSI DataFrame")], {}, cloud_masked=True
        )[0]
    summary, result = commands.calibrate(
        job_for("calibrate", source, out, sections, options), **in_memory
    )
    return Calibration(result.document, result.pairs, result.dropped, result.roc, summary)
