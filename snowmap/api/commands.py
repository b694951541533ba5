"""The commands that read rasters, from Python."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from snowmap import commands, pipeline
from snowmap.api.arguments import PathLike, Paths, RunOptions, config_request, request_for
from snowmap.api.arrays import as_codes, check_ndsi, daily_cube, grid_of, nodata_of
from snowmap.api.screening import screen, screened_codes
from snowmap.common.summary import Summary, log
from snowmap.config import CameraSettings
from snowmap.errors import ConfigError, InputError
from snowmap.rasters.zero_padding import without_padding
from snowmap.request import ConfigSource, is_config
from snowmap.run_context import Run
from snowmap.steps.extract import COLUMNS
from snowmap.steps.readings import check_coverage
from snowmap.steps.sample import WHOLE_COLUMNS, points_in
from snowmap.tables.cameras import Cameras, cameras_of, read_cameras
from snowmap.tables.fieldwork import Fieldwork
from snowmap.tables.gps_fixes import PointSettings, points_of


def extract(
    rasters: ConfigSource | Paths | xr.DataArray,
    cameras: PathLike | pd.DataFrame | None = None,
    *,
    crs: str | None = None,
    cloud_masked: bool | None = None,
    check_values: bool | None = None,
    **options: Unpack[RunOptions],
) -> pd.DataFrame:
    """Read NDSI at every camera on every day.

    Parameters
    ----------
    rasters
        A config alone, which also writes extracted.csv; or files, folders or a (time, y, x) cube.
    cameras
        With rasters: a file, a DataFrame or a GeoDataFrame.
    crs
        Of the cameras' coordinates, if they are not in degrees.
    cloud_masked, check_values
        As under [rasters] in a config.
    **options
        `start`, `end`, `workers`, `scheduler` and `force`, as on the command line.

    Returns
    -------
    pandas.DataFrame
        camera, date and ndsi, with the flags above 100 kept.

    Examples
    --------
    >>> snowmap.extract("demo/ndsi", "demo/cameras.csv", end="2021-09-02").shape
    (80, 3)
    """
    if is_config(rasters) == (cameras is not None):
        raise ConfigError("extract takes a config alone, or rasters with cameras.")
    sites = None if cameras is None else _cameras(cameras, crs)
    if isinstance(rasters, xr.DataArray) and sites:
        request = request_for("extract", "the cube", None, {}, options)
        readings = _from_cube(rasters, sites, check_values=check_values is not False)
    else:
        settings = {"cloud_masked": cloud_masked, "check_values": check_values}
        request = request_for("extract", rasters, None, {"rasters": settings}, options)
        readings = commands.carry_out(request, _from_files, cameras=sites).get()
    wanted = [day for day in readings["date"].unique() if day.date() in request.span]
    readings = readings.loc[readings["date"].isin(wanted), COLUMNS]
    return readings.astype({"camera": str}).reset_index(drop=True)


def _from_files(run: Run, fieldwork: Fieldwork) -> pd.DataFrame:
    readings = pipeline.extract_region(run, fieldwork)
    return fieldwork.point_readings if fieldwork.has_points else readings.frame()


def _cameras(cameras: PathLike | pd.DataFrame, crs: str | None) -> Cameras:
    if isinstance(cameras, pd.DataFrame):
        return cameras_of(
            cameras, CameraSettings.model_construct(path=Path("the DataFrame"), crs=crs)
        )
    return read_cameras(CameraSettings(path=Path(cameras), crs=crs))


def _from_cube(cube: xr.DataArray, cameras: Cameras, *, check_values: bool) -> pd.DataFrame:
    check_ndsi(cube)
    cube = daily_cube(cube).sortby("y", ascending=False).sortby("x")
    grid = grid_of(cube)
    if problem := check_coverage(cameras, [grid]):
        log.warning("%s", problem)
    sites, rows, cols = grid.locate(cameras.sites["lon"], cameras.sites["lat"])
    pixels = {"y": xr.DataArray(rows, dims="site"), "x": xr.DataArray(cols, dims="site")}
    if check_values:
        codes = as_codes(cube.isel(pixels).to_numpy(), nodata_of(cube))
        codes = without_padding(codes, screen(cube)[rows, cols])
    else:
        codes = screened_codes(cube, check_values=False).isel(pixels).to_numpy()
    days = cube["time"].to_numpy().astype("datetime64[D]")
    day, place = np.nonzero([np.isin(sites, cameras.active(day)) for day in days])
    names = cameras.sites["camera"].to_numpy()[sites[place]]
    return pd.DataFrame({"camera": names, "date": days[day], "ndsi": codes[day, place]})


def make_maps(
    source: ConfigSource | Paths,
    *,
    threshold: float | None = None,
    out: PathLike | None = None,
    cloud_masked: bool | None = None,
    check_values: bool | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Make the maps, the area table, the catalogue and the report, as `snowmap map` does.

    Parameters
    ----------
    source
        A config, or rasters and their folders.
    threshold
        A fixed threshold, from 1 to 100. It is needed without a config.
    out
        The output folder, where there is no config.
    cloud_masked, check_values
        As under [rasters] in a config.
    **options
        `start`, `end`, `workers`, `scheduler` and `force`, as on the command line.

    Returns
    -------
    Summary
        What was made, and any rasters that failed.

    Examples
    --------
    >>> snowmap.make_maps("demo/ndsi", threshold=40, out="fixed", end="2021-09-02").facts["maps"]
    4
    """
    if not is_config(source) and (threshold is None or not out):
        raise ConfigError("Without a config, make_maps needs `threshold` and `out`.")
    sections: dict[str, Any] = {
        "rasters": {"cloud_masked": cloud_masked, "check_values": check_values},
        "calibration": {"threshold": threshold},
    }
    return commands.update(request_for("map", source, out, sections, options))


def run(config: ConfigSource, **options: Unpack[RunOptions]) -> Summary:
    """Bring all that a config asks for up to date, as `snowmap run` does.

    Parameters
    ----------
    config
        The region's .toml file, or a dict with the same keys.
    **options
        `start`, `end`, `workers`, `scheduler` and `force`, as on the command line.

    Returns
    -------
    Summary
        What was made, any inputs that failed, and whether the source is stale.

    Examples
    --------
    >>> snowmap.run("demo/demo.toml").facts["seasons"]
    ['2021-partial']
    """
    return commands.run(config_request("run", config, options))


def sample(
    config: ConfigSource,
    points: pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    crs: Any = None,
    date_format: str | None = None,
    timezone: str | None = None,
    utc: bool = False,
    **options: Unpack[RunOptions],
) -> pd.DataFrame:
    """Read snow at dated points, after bringing the maps up to date.

    Parameters
    ----------
    config
        The region's .toml file, or a dict with the same keys.
    points
        A DataFrame or GeoDataFrame, with a position and a date on each row.
    columns
        The names of its "x", "y" and "date" columns, if they are unusual.
    crs
        Of its coordinates, if they are not in degrees.
    date_format
        Such as "%d/%m/%Y", for ambiguous dates.
    timezone
        Such as "Europe/Oslo", for times that carry a zone, or are UTC.
    utc
        Whether times that state no zone are UTC. Movebank's timestamp always is.
    **options
        `start`, `end`, `workers`, `scheduler` and `force`, as on the command line.

    Returns
    -------
    pandas.DataFrame
        A copy of the points, with snow, snow_age_days, days_since_snow_off and
        snow_unknown_reason; and with snow_probability, from 0 to 1, if the config has
        `probability = true`.

    Examples
    --------
    >>> points = pd.read_csv("demo/cameras.csv").head(2).assign(date="2022-02-01")
    >>> snowmap.sample("demo/demo.toml", points)["snow"].tolist()
    [1, 1]
    """
    if not isinstance(points, pd.DataFrame):
        raise InputError(
            "The points are a DataFrame or a GeoDataFrame.\nFor a file, read it first."
        )
    settings = PointSettings(columns or {}, crs, date_format, timezone, utc)
    request = config_request("sample", config, options)
    fixes = points_in(*points_of(points, settings, "the DataFrame"), request.config)
    added = commands.carry_out(request, partial(pipeline.sample_points, fixes)).get()
    whole = {name: pd.array(added[name], "Int16") for name in WHOLE_COLUMNS}
    return points.assign(**(added | whole))
