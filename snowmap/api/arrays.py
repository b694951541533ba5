"""What all the functions on NumPy, Dask and xarray arrays share."""

from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import rioxarray  # noqa: F401 (adds .rio)
import xarray as xr
from affine import Affine

from snowmap.common.arrays import Array, BoolArray, Codes
from snowmap.common.bands import Band
from snowmap.common.codes import FILL, count_scales, decode
from snowmap.errors import InputError
from snowmap.rasters.grid import Grid
from snowmap.rasters.values import DECISIVE_VALUES


def as_codes(ndsi: Any, nodata: float | None) -> Codes:
    codes = decode(np.ma.getdata(ndsi), nodata)
    return np.ma.filled(np.ma.array(codes, mask=np.ma.getmask(ndsi)), FILL)


def nodata_of(ndsi: object) -> float | None:
    """The nodata value, as rioxarray, NetCDF or odc-stac state it."""
    attrs = ndsi.attrs if isinstance(ndsi, xr.DataArray) else {}
    stated = (attrs.get(name) for name in ("_FillValue", "missing_value", "nodata"))
    return next((float(value) for value in stated if isinstance(value, Real)), None)


def unit_scale_images(ndsi: Any) -> Any:
    """Which images, on the last two axes, run from -1 to 1. The result is lazy if `ndsi` is.

    Each is judged whole, as a file is, so that chunks cannot change the verdict.
    """
    if ndsi.dtype.kind != "f":
        return np.False_
    axes = tuple(range(ndsi.ndim))[-2:]
    fractions, high = count_scales(ndsi, axes)
    known = (abs(ndsi) <= 100).sum(axes, keepdims=True)
    # Resampling leaves a few fractions on a day with little snow.
    is_decisive = (ndsi.ndim <= 2) | (fractions >= DECISIVE_VALUES) | (20 * fractions >= known)
    return (fractions > high) & is_decisive


def refuse_unit_scale(is_unit_scale: BoolArray) -> None:
    """Refuse NDSI from -1 to 1, which would all be classed as bare ground."""
    if is_unit_scale.any():
        raise InputError(
            "This NDSI runs from -1 to 1.\nWith clouds set to NaN, pass (ndsi * 100).clip(0). "
            "If it does run from 0 to 100, round it down first, with np.floor(ndsi)."
        )


def map_codes(function: Callable[[Array], Array], ndsi: Any, nodata: float | None) -> Any:
    """Decode NumPy or Dask values, and apply a function that gives a byte for each code."""

    def apply(values: Array, is_unit_scale: BoolArray) -> Array:
        refuse_unit_scale(is_unit_scale)
        return function(np.atleast_1d(as_codes(values, nodata))).reshape(values.shape)

    if not isinstance(ndsi, da.Array):
        return apply(ndsi, unit_scale_images(ndsi))
    meta = np.empty((0,) * ndsi.ndim, np.uint8)
    return da.map_blocks(apply, ndsi, unit_scale_images(ndsi), meta=meta)  # type: ignore[no-untyped-call]


def check_ndsi(ndsi: xr.DataArray) -> None:
    if "ndsi_threshold" in ndsi.attrs:
        raise InputError("This is a snow map, not NDSI.\nPass what open_ndsi returns.")
    if 0 in (nodata_of(ndsi), ndsi.encoding.get("_FillValue")):
        raise InputError(
            "This NDSI has 0 as nodata, so cloud cannot be told from bare ground.\n"
            "Export it with unmask(255): see docs/getting-data.md."
        )


def with_nan(layer: xr.DataArray) -> xr.DataArray:
    """As rioxarray's `masked=True` gives it: float32, with NaN for nodata."""
    nodata, dtype = layer.attrs["_FillValue"], layer.dtype.name
    floats = layer.copy(data=np.where(layer.data == nodata, np.float32("nan"), layer.data))
    floats.encoding |= {"dtype": dtype, "rasterio_dtype": dtype}
    floats.encoding["_FillValue"] = floats.attrs.pop("_FillValue")
    return floats


def like(source: xr.DataArray, data: Any, band: Band, **attrs: Any) -> xr.DataArray:
    """New values on a source's coordinates, with its CRS and any mark of simulated data."""
    attrs |= {"simulated": 1} if source.attrs.get("simulated") else {}
    result = xr.DataArray(data, source.coords, source.dims, band.name, band.attributes | attrs)
    if mapping := source.encoding.get("grid_mapping", source.attrs.get("grid_mapping")):
        result.encoding["grid_mapping"] = mapping
    return result


def grid_of(cube: xr.DataArray) -> Grid:
    if cube.rio.crs is None:
        raise InputError("The cube has no CRS.\nGive it one with .rio.write_crs.")
    dx, dy = map(abs, cube.rio.resolution(recalc=True))
    west, north = float(cube["x"].min()) - dx / 2, float(cube["y"].max()) + dy / 2
    return Grid.of(cube.rio.crs, Affine(dx, 0, west, 0, -dy, north), cube.rio.shape)


def days_of(time: Iterable[object]) -> pd.DatetimeIndex:
    try:  # as text, so that a "julian" calendar keeps its dates as they are written
        return pd.to_datetime([str(t)[:10] for t in time], format="%Y-%m-%d")
    except ValueError:
        raise InputError("The time axis does not hold dates.\nGive it datetime64 values.") from None


def daily_cube(cube: xr.DataArray) -> xr.DataArray:
    """Check a cube, and return it as (time, y, x) in order of date."""
    if not isinstance(cube, xr.DataArray) or set(cube.dims) != {"time", "y", "x"} or not cube.size:
        raise InputError("A DataArray with the dimensions time, y and x is needed.\nSee open_ndsi.")
    days = days_of(cube.get_index("time"))
    if days.has_duplicates:
        raise InputError(
            f"{days[days.duplicated()][0]:%Y-%m-%d} is there twice.\nMerge each day first."
        )
    return cube.assign_coords(time=days).sortby("time").transpose("time", "y", "x")


def every_day(cube: xr.DataArray) -> xr.DataArray:
    cube = daily_cube(cube)
    cube = cube.drop_vars([n for n in cube.coords if n != "time" and "time" in cube[n].dims])
    cube = cube.astype(np.int16) if cube.dtype == np.int8 else cube
    return cube.reindex(
        time=pd.date_range(*cube["time"].to_numpy()[[0, -1]]), fill_value=np.uint8(FILL)
    )


def on_block(
    function: Callable[[Array], Array], data: Any, shape: tuple[int, ...], dtype: str
) -> Any:
    """Apply a function to a whole block: at once for NumPy, and lazily for Dask."""
    if not isinstance(data, da.Array):
        return function(data)
    new = list(range(len(shape) - data.ndim))
    block: Any = data
    return block.rechunk(-1).map_blocks(
        function, chunks=shape, new_axis=new, meta=np.empty((0,) * len(shape), dtype)
    )
