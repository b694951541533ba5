"""A region's months and winters, from Python."""

from dataclasses import dataclass

import pandas as pd
import xarray as xr

from snowmap import commands
from snowmap.api.arguments import PathLike, RunOptions, config_request
from snowmap.api.cubes import attributes_of, stored_cube
from snowmap.api.opening import open_outputs
from snowmap.common.bands import FREQUENCY, NORMAL
from snowmap.common.summary import Summary
from snowmap.steps.normals import NORMALS
from snowmap.steps.snow_frequency import SNOW_FREQUENCY


@dataclass(frozen=True, eq=False)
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
    summary: Summary
    """Notes, and any rasters that failed."""


def summaries(
    config: PathLike,
    *,
    tile: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> Summaries:
    """Make monthly snow frequency, normal seasons and season_by_zone.csv, and open them.

    Parameters
    ----------
    config
        The region's .toml file.
    tile
        Open only this tile's rasters, such as "h18v02". By default, tiles are joined.
    workers, scheduler, force
        As on the command line.

    Returns
    -------
    Summaries
        The rasters and the table.

    Examples
    --------
    >>> snowmap.summaries("demo/demo.toml").frequency.sizes["time"]
    11
    """
    options: RunOptions = {"workers": workers, "scheduler": scheduler, "force": force}
    request = config_request("summaries", config, options)
    summary, folder = commands.update(request), request.config.output
    months, years = open_outputs(folder, SNOW_FREQUENCY, tile), open_outputs(folder, NORMALS, tile)
    frequency = stored_cube(months, "month", FREQUENCY, masked=True).rename(month="time")
    frequency["time"] = pd.to_datetime(frequency["time"].to_numpy().astype(str), format="%Y%m")
    normals = {
        measure: stored_cube(years, "period", band, masked=True).squeeze("period", drop=True)
        for measure, band in NORMAL.items()
    }
    by_zone = pd.read_csv(
        folder / "season_by_zone.csv", dtype={"zone": str}, keep_default_na=False, na_values=[""]
    )
    attributes = attributes_of(months)
    return Summaries(
        frequency.assign_attrs(attributes), xr.Dataset(normals, attrs=attributes), by_zone, summary
    )
