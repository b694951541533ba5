"""One compressed NetCDF file that follows the CF conventions."""

from datetime import date
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from snowmap.common.arrays import Array
from snowmap.exporting.daily_maps import THREADS, DailyMaps
from snowmap.rasters.cog import TILE
from snowmap.rasters.data_array import data_array
from snowmap.version import __version__

_PIXELS_A_TASK = 4_000_000
_TAGS_OF_ONE_DAY = "DATE", "SOURCES", "NDSI_THRESHOLD", "SNOWMAP_VERSION"


def write_netcdf(maps: DailyMaps, path: Path) -> None:
    dataset, (height, width) = _dataset(maps), maps.resampling.grid.shape
    chunk = 1, min(height, TILE), min(width, TILE)
    dataset[maps.band.name].encoding |= {"zlib": True, "complevel": 1, "chunksizes": chunk}
    dataset["time"].encoding |= {"units": "days since 1970-01-01", "dtype": "int32"}
    for name in ("x", "y"):
        dataset[name].encoding["_FillValue"] = None  # CF forbids one on a coordinate
    try:
        with dask.config.set(scheduler="threads", num_workers=THREADS):
            dataset.to_netcdf(path, engine="netcdf4")
    except RuntimeError as error:  # the NetCDF library's word for a full disk
        raise OSError(str(error)) from None


def _dataset(maps: DailyMaps) -> xr.Dataset:
    band, days = maps.band, np.array(list(maps.days), "datetime64[D]")
    cube = data_array(_lazy(maps, days), maps.resampling.grid, band, time=days)
    cube = cube.rio.write_coordinate_system()
    cube["time"].attrs |= {"standard_name": "time", "axis": "T"}
    tags = maps.tags(first := min(maps.days))
    settings = {name.lower(): tags[name] for name in tags if name not in _TAGS_OF_ONE_DAY}
    settings |= maps.opened.attributes
    cube.attrs |= settings
    if band.categories:
        cube.attrs["flag_values"] = np.array(list(band.categories), band.dtype)
        cube.attrs["flag_meanings"] = " ".join(one.name for one in band.categories.values())
    simulated = ", from simulated data" if maps.opened.simulated else ""
    dataset: xr.Dataset = cube.to_dataset().assign_attrs(
        Conventions="CF-1.10",
        title=f"Daily snow maps, {first} to {max(maps.days)}{simulated}",
        source="NDSI from satellites, classified by a threshold",
        history=f"{date.today()}: exported by snowmap {__version__}",
        **settings,
    )
    if maps.opened.a_map.rule.endswith("season)"):
        by_day = [float(maps.tags(day)["NDSI_THRESHOLD"]) for day in maps.days]
        dataset["threshold"] = "time", by_day, {"long_name": "the least NDSI that is snow"}
    return dataset


def _lazy(maps: DailyMaps, days: Array) -> Any:
    grid = maps.resampling.grid
    groups = da.from_array(days, max(1, _PIXELS_A_TASK // grid.size))  # type: ignore[no-untyped-call]
    return groups.map_blocks(
        lambda some: np.stack([maps.read(day) for day in some.tolist()]),
        new_axis=[1, 2],
        chunks=(groups.chunks[0], *grid.shape),
        meta=np.empty((0, 0, 0), np.uint8),
        name="maps",
    )
