"""Classes of NumPy, Dask and xarray arrays. What is lazy stays lazy."""

from functools import partial
from typing import Any, TypeVar

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from snowmap.api.arrays import check_ndsi, days_of, like, map_codes, nodata_of, with_nan
from snowmap.api.full_snow import full_snow_of, of_the_region
from snowmap.api.thresholds import AnyThreshold, Given, read_threshold
from snowmap.common.arrays import Array, Classes, Codes
from snowmap.common.bands import MAP
from snowmap.common.codes import OUTSIDE
from snowmap.errors import InputError
from snowmap.mapping.classify import classify_codes
from snowmap.mapping.thresholds import Thresholds

Data = TypeVar("Data", Array, xr.DataArray)


def classify(ndsi: Data, threshold: AnyThreshold, *, masked: bool = False) -> Data:
    """Tell snow from bare ground, just as the maps do.

    Parameters
    ----------
    ndsi
        From 0 to 100, in NumPy, Dask or xarray. Fractions are rounded down. Give cloud as a flag
        or NaN, never as 0.
    threshold
        The least NDSI that is snow, from 1 to 100. Or what `calibrate` returns. Or "pixel", for
        the default rule that gives each pixel its own threshold. Thresholds that vary need xarray.
    masked
        As in rioxarray: float32, with NaN for unknown. Use it for any mean or sum.

    Returns
    -------
    The same kind of array
        1 for snow and 0 for bare ground. Any value outside 0 to 100 gives 255, unless `masked`.

    Examples
    --------
    >>> classify(np.array([0, 40.7, 41, 100, 250, -20, np.nan]), 41).tolist()
    [0, 0, 1, 1, 255, 255, 255]
    """
    given = read_threshold(threshold)
    if isinstance(ndsi, xr.Dataset):
        raise InputError("This is a Dataset.\nPass its NDSI variable.")
    array = ndsi if isinstance(ndsi, xr.DataArray) else xr.DataArray(_plain(ndsi))
    check_ndsi(array)
    if single := given.thresholds.single:
        classes = map_codes(partial(classify_codes, threshold=single), array.data, nodata_of(array))
    else:
        codes = array.copy(data=map_codes(np.asarray, array.data, nodata_of(array)))
        classes = (
            _by_pixel(codes, given)
            if given.thresholds.by_pixel
            else _by_day(codes, given.thresholds)
        )
    snow = like(array, classes, MAP, ndsi_threshold=single or str(given.thresholds))
    snow = with_nan(snow) if masked else snow
    return snow if isinstance(ndsi, xr.DataArray) else snow.data  # type: ignore[no-any-return]


def _plain(ndsi: Any) -> Any:
    is_pandas = isinstance(ndsi, pd.Series | pd.DataFrame)
    return ndsi.to_numpy(float, na_value=np.nan) if is_pandas else ndsi


def _by_day(codes: xr.DataArray, thresholds: Thresholds) -> Any:
    if "time" not in codes.coords or not codes.ndim:
        raise InputError(
            "These thresholds vary by season, and this array has no dates.\n"
            "Pass a DataArray with a time coordinate, as open_ndsi returns."
        )
    time = codes["time"].variable
    by_day = [thresholds.on(day.date()) for day in days_of(time.to_numpy().flat)]
    cut = xr.Variable(time.dims, np.reshape(by_day, time.shape))
    options: dict[str, Any] = {"dask": "parallelized", "output_dtypes": [np.uint8]}
    return xr.apply_ufunc(classify_codes, codes.variable, cut, **options).data


def _by_pixel(codes: xr.DataArray, given: Given) -> Any:
    is_cube = set(codes.dims) == {"time", "y", "x"}
    is_image = set(codes.dims) == {"y", "x"}
    if not (is_cube or (is_image and (of_the_region(codes, given.full_snow) != OUTSIDE).any())):
        raise InputError(
            "These thresholds vary by pixel, and follow how each pixel reads under full snow.\n"
            "Pass whole winters by time, y and x, as open_ndsi returns. One day is enough only "
            "with a calibration that was made from a config with the same pixels."
        )
    cube = (codes if is_cube else codes.expand_dims("time")).transpose("time", "y", "x")
    full_snow = full_snow_of(cube, given.full_snow)

    def apply(block: Codes, block_info: Any = None) -> Classes:
        _, rows, cols = block_info[0]["array-location"] if block_info else [[None]] * 3
        part = slice(*rows), slice(*cols)
        return classify_codes(block, given.thresholds.for_pixels(full_snow(part)))

    if isinstance(cube.data, da.Array):
        classes = cube.data.map_blocks(apply, meta=np.empty((0, 0, 0), np.uint8))
    else:
        classes = apply(cube.data)
    result = cube.copy(data=classes)
    return (result if is_cube else result[0]).transpose(*codes.dims).data
