"""The commands that read rasters, from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from snowmap.api.arrays import as_codes, check_cloud_is_marked, check_ndsi, daily_cube
from snowmap.api.cubes import grid_of
from snowmap.api.jobs import PathLike, Paths, RunOptions, is_config, job_for, raise_failures
from snowmap.config import CameraSettings
from snowmap.errors import ConfigError, InputError
from snowmap.ground.cameras import Cameras, cameras_of, read_cameras
from snowmap.pipeline import commands
from snowmap.pipeline.sample_table import PointSettings, points_of, sample_in
from snowmap.pipeline.session import Summary
from snowmap.rasters.cloud_marks import REACH_DAYS


def extract(
    rasters: Paths | xr.DataArray,
    cameras: PathLike | pd.DataFrame | None = None,
    *,
    crs: str | None = None,
    cloud_masked: bool | None = None,
    **options: Unpack[RunOptions],
) -> pd.DataFrame:
    """NDSI at every camera on every day, as columns camera, date and ndsi, with flag codes kept.

    Give a config alone, which also writes extracted.csv. Or give files, folders or a (time, y, x)
    cube, with `cameras`: a file, a DataFrame or a GeoDataFrame. `crs` is that of their coordinates.
    """
    if is_config(rasters) == (cameras is not None):
        raise ConfigError("extract takes a config alone, or rasters with cameras.")
    sites = None if cameras is None else _cameras(cameras, crs)
    if isinstance(rasters, xr.DataArray) and sites:
        job = job_for("map", "the cube", None, {}, options)
        readings = _from_cube(rasters, sites)
    else:
        job = job_for("map", rasters, None, {"rasters": {"cloud_masked": cloud_masked}}, options)
        with commands.open_session(job, "extract") as session:
            if sites:
                session.ground.cameras = sites
            commands.extract_in(session)
            ground = session.ground
            readings = ground.extraction.frame() if ground.points is None else ground.point_readings
        raise_failures(session.summary)
    wanted = [day for day in readings["date"].unique() if day.date() in job.span]
    readings = readings.loc[readings["date"].isin(wanted), ["camera", "date", "ndsi"]]
    return readings.astype({"camera": str}).reset_index(drop=True)


def _cameras(cameras: PathLike | pd.DataFrame, crs: str | None) -> Cameras:
    if isinstance(cameras, pd.DataFrame):
        return cameras_of(
            cameras, CameraSettings.model_construct(path=Path("the DataFrame"), crs=crs)
        )
    return read_cameras(CameraSettings(path=Path(cameras), crs=crs))


def _from_cube(cube: xr.DataArray, cameras: Cameras) -> pd.DataFrame:
    check_ndsi(cube)
    cube = daily_cube(cube).sortby("y", ascending=False).sortby("x")
    sites, rows, cols = grid_of(cube).locate(cameras.sites["lon"], cameras.sites["lat"])
    values = cube.isel(y=xr.DataArray(rows, dims="site"), x=xr.DataArray(cols, dims="site"))
    codes, days = as_codes(values.to_numpy()), cube["time"].to_numpy().astype("datetime64[D]")
    if (np.diff(days).astype(int) <= REACH_DAYS).all():
        check_cloud_is_marked(codes)
    day, place = np.nonzero([np.isin(sites, cameras.active(day)) for day in days])
    names = cameras.sites["camera"].to_numpy()[sites[place]]
    return pd.DataFrame({"camera": names, "date": days[day], "ndsi": codes[day, place]})


def make_maps(
    source: Paths,
    *,
    threshold: float | None = None,
    out: PathLike | None = None,
    cloud_masked: bool | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """`snowmap map`: from a config, or from rasters with a `threshold` and a folder `out`."""
    if not is_config(source) and (threshold is None or not out):
        raise ConfigError("Without a config, make_maps needs `threshold` and `out`.")
    sections = {"rasters": {"cloud_masked": cloud_masked}, "calibration": {"threshold": threshold}}
    return commands.make_maps(job_for("map", source, out, sections, options))  # type: ignore[arg-type]


def run(config: PathLike, **options: Unpack[RunOptions]) -> Summary:
    """`snowmap run`: bring all that the config asks for up to date."""
    return commands.run(_config_job(config, options))


def sample(
    config: PathLike,
    points: pd.DataFrame,
    *,
    columns: Mapping[str, str] | None = None,
    crs: Any = None,
    date_format: str | None = None,
    timezone: str | None = None,
    **options: Unpack[RunOptions],
) -> pd.DataFrame:
    """`snowmap sample`: the dated points, with snow, snow_age_days and days_since_snow_off."""
    if not isinstance(points, pd.DataFrame):
        raise InputError(
            "The points are a DataFrame or a GeoDataFrame.\nFor a file, read it first."
        )
    settings = PointSettings(columns or {}, crs, date_format, timezone)
    with commands.open_session(_config_job(config, options), "sample") as session:
        added = sample_in(session, *points_of(points, settings, "the DataFrame"))
    raise_failures(session.summary)
    return points.assign(**{name: pd.array(values, "Int16") for name, values in added.items()})


def _config_job(config: PathLike, options: RunOptions) -> commands.Job:
    if not is_config(config):
        raise ConfigError(f"{config}: this is not a .toml config.\nGive the region's config file.")
    return job_for("", config, None, {}, options)
