"""A region's months and winters, from Python."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from snowmap import commands
from snowmap.api.arguments import RunOptions, config_request
from snowmap.api.cubes import stored_cube
from snowmap.calibration.wording import period
from snowmap.common.bands import FREQUENCY, NORMAL
from snowmap.common.summary import Summary
from snowmap.errors import count
from snowmap.opening import open_outputs
from snowmap.request import ConfigSource, Request
from snowmap.steps.normals import NORMALS
from snowmap.steps.snow_frequency import SNOW_FREQUENCY


@dataclass(frozen=True, repr=False, eq=False)
class Summaries:
    """As docs/outputs.md describes them. The rasters are lazy, with NaN for nodata.

    Examples
    --------
    >>> list(snowmap.summaries("demo/demo.toml").normals)
    ['snow_on', 'snow_off', 'snow_days']
    """

    frequency: xr.DataArray
    """By (time, y, x): the percent of each month's known days that have snow."""
    normals: xr.Dataset
    """By (y, x): each pixel's mean snow_on, snow_off and snow_days."""
    by_zone: pd.DataFrame
    """season_by_zone.csv."""
    vs_normal: pd.DataFrame
    """snow_vs_normal.csv."""
    summary: Summary
    """Notes, and any rasters that failed."""

    def __repr__(self) -> str:
        dates, years = self.vs_normal["date"].dt.date, self.summary.facts["normal_years"]
        simulated = " Simulated data." if "simulated" in self.vs_normal else ""
        lines = [
            f"Summaries of snow, {period(dates.min(), dates.max())}.{simulated}",
            f"  .frequency  {count(self.frequency.sizes['time'], 'monthly map')}",
            f"  .normals    the mean season of {count(len(years), 'whole snow year')}",
            f"  .by_zone    {count(len(self.by_zone), 'row')}, by snow year and zone",
            f"  .vs_normal  {count(len(self.vs_normal), 'row')}, by day and zone",
        ]
        said = (self.summary.lines.get(topic) for topic in ("vs normal", "unzoned"))
        return "\n".join([*lines, *filter(None, said), *self.summary.warnings])


def summaries(
    config: ConfigSource,
    *,
    tile: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> Summaries:
    """Make monthly snow frequency, normal seasons and the tables by zone, and open them.

    Parameters
    ----------
    config
        The region's .toml file, or a dict with the same keys.
    tile
        Open only this tile's rasters, such as "h18v02". By default, tiles are joined.
    workers, scheduler, force
        As on the command line.

    Returns
    -------
    Summaries
        The rasters and the tables.

    Examples
    --------
    >>> snowmap.summaries("demo/demo.toml").frequency.sizes["time"]
    11
    """
    options: RunOptions = {"workers": workers, "scheduler": scheduler, "force": force}
    request = config_request("summaries", config, options)
    summary, folder = commands.update(request), request.config.output
    months = open_outputs(Request.to_open(folder), SNOW_FREQUENCY, tile)
    years = open_outputs(Request.to_open(folder), NORMALS, tile)
    frequency = stored_cube(months, "month", FREQUENCY, masked=True).rename(month="time")
    frequency["time"] = pd.to_datetime(frequency["time"].to_numpy().astype(str), format="%Y%m")
    normals = {
        measure: stored_cube(years, "period", band, masked=True).squeeze("period", drop=True)
        for measure, band in NORMAL.items()
    }
    return Summaries(
        frequency.assign_attrs(months.attributes),
        xr.Dataset(normals, attrs=months.attributes),
        _read(folder / "season_by_zone.csv"),
        _read(folder / "snow_vs_normal.csv", parse_dates=["date"]),
        summary,
    )


def _read(path: Path, **options: Any) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"zone": str}, keep_default_na=False, na_values=[""], **options)
