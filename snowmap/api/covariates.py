"""Snow at the cameras, from Python."""

from dataclasses import dataclass

import pandas as pd

from snowmap.api.arguments import RunOptions, config_request
from snowmap.calibration.wording import period
from snowmap.commands import carry_out
from snowmap.common.summary import Summary
from snowmap.errors import count
from snowmap.pipeline import snow_at_cameras
from snowmap.request import ConfigSource
from snowmap.run_context import Run
from snowmap.tables.fieldwork import Fieldwork


@dataclass(frozen=True, repr=False, eq=False)
class Covariates:
    """The tables under `cameras/`, as docs/outputs.md describes them.

    Examples
    --------
    >>> snowmap.covariates("demo/demo.toml").seasons["snow_year"].unique().tolist()
    [2021]
    """

    days: pd.DataFrame
    """Every camera on every day: ndsi, snow, snow_probability, age_days and label."""
    occasions: pd.DataFrame
    """Every camera on every occasion: its dates, snow_fraction and the days behind that."""
    occasions_wide: pd.DataFrame
    """The snow_fraction of each occasion, with one row for each camera, in their table's order."""
    seasons: pd.DataFrame
    """Every camera in every snow year: snow_on, snow_off, snow_days and how well they are known."""
    summary: Summary
    """Notes, and any rasters that failed."""

    def __repr__(self) -> str:
        days, occasions = self.days, count(self.occasions["occasion"].max(), "occasion")
        dates = period(days["date"].min().date(), days["date"].max().date())
        simulated = " Simulated data." if "simulated" in days else ""
        lines = [
            f"Snow at {count(days['camera'].nunique(), 'camera')}, {dates}.{simulated}",
            f"  .days            {count(len(days), 'row')}, by camera and day",
            f"  .occasions       {count(len(self.occasions), 'row')}, by camera and occasion",
            f"  .occasions_wide  one row for each camera, with {occasions}",
            f"  .seasons         {count(len(self.seasons), 'row')}, by camera and snow year",
        ]
        return "\n".join([*lines, *self.summary.warnings])


def covariates(
    config: ConfigSource,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> Covariates:
    """Fill the gaps at every camera, and write the tables under `cameras/`.

    Parameters
    ----------
    config
        The region's .toml file, or a dict with the same keys. A point table of NDSI is enough.
    workers, scheduler, force
        As on the command line.

    Returns
    -------
    Covariates
        The tables, as DataFrames.

    Examples
    --------
    >>> list(snowmap.covariates("demo/demo.toml").days)[:6]
    ['camera', 'date', 'ndsi', 'snow', 'snow_probability', 'age_days']
    """

    def read_tables(run: Run, fieldwork: Fieldwork) -> dict[str, pd.DataFrame]:
        snow = snow_at_cameras(run, fieldwork)
        return snow.tables if snow else {}

    options: RunOptions = {"workers": workers, "scheduler": scheduler, "force": force}
    done = carry_out(config_request("covariates", config, options), read_tables)
    return Covariates(**done.get(despite_failures=True), summary=done.summary)
