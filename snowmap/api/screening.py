"""The checks that rasters get, for a cube. They read fixed strips, so its chunks change nothing."""

import sys
import threading
import uuid
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from snowmap.api.arrays import as_codes, map_codes, nodata_of, refuse_unit_scale, unit_scale_images
from snowmap.common import cloud_as_zero
from snowmap.common.arrays import Array, BoolArray, Codes
from snowmap.errors import IF_SOUND, InputError
from snowmap.rasters import cloud_marks, zero_padding
from snowmap.rasters.cloud_marks import EXPORT_AGAIN, NEIGHBOURS, STRIP_PIXELS
from snowmap.rasters.grid import Window

_MOST_DAYS_AT_ONCE = 64
ONE_AT_A_TIME = threading.RLock()


class CubeReader:
    """Reads windows of a cube, lazy or not. The days of one chunk are read together."""

    def __init__(self, data: Any, nodata: float | None, scheduler: str | None) -> None:
        self._data, self._nodata, self._scheduler = data, nodata, scheduler
        self._days = min(getattr(data, "chunksize", [1])[0], _MOST_DAYS_AT_ONCE)
        self._read = lru_cache(maxsize=max(4, 4 * NEIGHBOURS // self._days))(self._read_days)

    def _read_days(self, first: int, window: Window) -> Codes:
        values = self._data[first : first + self._days, *window.slices]
        if isinstance(values, da.Array):
            values = values.compute(scheduler=self._scheduler)  # type: ignore[no-untyped-call]
        refuse_unit_scale(unit_scale_images(values))
        return as_codes(values, self._nodata)

    def __call__(self, day: int, window: Window) -> Array:
        return np.asarray(self._read(day - day % self._days, window)[day % self._days])


def screen(cube: xr.DataArray, scheduler: str | None = None) -> BoolArray:
    """Refuse a daily cube that stores cloud as 0, and return a mask of its padding of zeros."""
    read, (length, height, width) = CubeReader(cube.data, nodata_of(cube), scheduler), cube.shape
    strips = list(Window(0, 0, height, width).strips(STRIP_PIXELS))
    steps, dates = range(length), cube["time"].to_numpy().astype("datetime64[D]").tolist()
    days = [
        cloud_marks.count_readings(step, *cloud_marks.days_around(day, steps, dates), strips, read)
        for step, day in enumerate(dates)
    ]
    if cloud_as_zero.series_hides_cloud(days):
        counts = cloud_as_zero.unmarked(days)
        raise InputError(f"This NDSI stores cloud as 0: {counts}.\n{EXPORT_AGAIN} {IF_SOUND}")
    if hiding := cloud_as_zero.days_hiding_cloud(days):
        step = min(hiding)
        raise InputError(
            f"{dates[step]} seems to store cloud as 0: {hiding[step]}.\n{EXPORT_AGAIN} {IF_SOUND}"
        )
    searched = zero_padding.days_to_search(steps, dates)
    padding = None
    if zero_padding.may_be_padded(searched, strips, read):
        padding = zero_padding.find_zero_padding(searched, strips, read)
    return np.zeros((height, width), bool) if padding is None else padding


def screened_codes(cube: xr.DataArray, *, check_values: bool) -> xr.DataArray:
    """A daily cube's codes. A lazy cube stays lazy, and is screened when it is first computed."""
    data, nodata = cube.data, nodata_of(cube)
    if not check_values:
        return cube.copy(data=map_codes(np.asarray, data, nodata))
    if isinstance(data, da.Array) and not is_on_a_cluster(data):
        decode = partial(_screened_chunk, LazyCube(cube))
        codes = data.map_blocks(decode, meta=np.empty((0, 0, 0), np.uint8))
        return cube.copy(data=codes)
    decode, mask = partial(_codes, nodata=nodata), xr.DataArray(screen(cube), dims=("y", "x"))
    codes = xr.apply_ufunc(decode, cube, mask, dask="parallelized", output_dtypes=[np.uint8])
    return cube.copy(data=codes.data)


def is_on_a_cluster(data: da.Array) -> bool:
    """Such chunks are computed already, and only their own scheduler can read them."""
    distributed = sys.modules.get("distributed")
    return bool(distributed and distributed.futures_of(data))


@dataclass(frozen=True)
class LazyCube:
    """Equal to its copies in other processes, so that each process screens it only once."""

    cube: xr.DataArray = field(compare=False)
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __dask_tokenize__(self) -> str:
        return self.name


@lru_cache(maxsize=4)
def _screened(lazy: LazyCube) -> BoolArray:
    return screen(lazy.cube, "synchronous")


def _screened_chunk(lazy: LazyCube, values: Array, block_info: Any = None) -> Codes:
    # Chunks wait here, not in Dask's graph, where idle workers would load all the others meanwhile.
    with ONE_AT_A_TIME:
        padding = _screened(lazy)
    _, rows, cols = block_info[0]["array-location"]
    return _codes(values, padding[slice(*rows), slice(*cols)], nodata_of(lazy.cube))


def _codes(values: Array, padding: BoolArray, nodata: float | None) -> Codes:
    codes = as_codes(values, nodata)
    return zero_padding.without_padding(codes, padding) if padding.any() else codes
