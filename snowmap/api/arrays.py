"""Classes, filled gaps and seasons, on NumPy and xarray. What is lazy stays lazy."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeVar

import dask.array as da
import numpy as np
import pandas as pd
import rioxarray  # noqa: F401 (adds .rio)
import xarray as xr

from snowmap.codes import FILL, UNKNOWN, Array, decode, is_unit_scale
from snowmap.config import check_threshold, make_config
from snowmap.dips import Dips, Readings
from snowmap.errors import ConfigError, InputError
from snowmap.mapping import fill as filling_
from snowmap.mapping.classify import classify_codes
from snowmap.mapping.seasons import LAYERS, NO_DATE, Season, SeasonRule
from snowmap.years import SnowYear

Data = TypeVar("Data", Array, xr.DataArray)
_DAYS, _ROWS = 64, 512  # of a lazy block


def _threshold(threshold: Any) -> float:
    if not isinstance(threshold, int | float | np.number):
        raise ConfigError("The threshold is one number, such as a calibration's .threshold.")
    return check_threshold(threshold.item() if isinstance(threshold, np.number) else threshold)


def as_codes(ndsi: Any) -> Array:
    """Data from -1 to 1 would all pass as bare, so it is refused."""
    values = np.ma.getdata(ndsi)
    if values.dtype.kind == "f" and is_unit_scale(values):
        raise InputError(
            "This NDSI runs from -1 to 1.\nWith clouds set to NaN, pass (ndsi * 100).clip(0)."
        )
    return np.where(np.ma.getmask(ndsi), np.uint8(FILL), decode(values))


def _classify(ndsi: Any, threshold: float) -> Array:
    return classify_codes(as_codes(ndsi), threshold)


def check_cloud_is_marked(codes: Array) -> None:
    """Refuse consecutive days, along the first axis, that store cloud as 0."""
    beyond = [np.array(FILL)]
    dips = Dips.of(map(Readings.count, [*beyond, *codes], codes, [*codes[1:], *beyond]))
    if dips.hide_cloud:
        raise InputError(
            f"This NDSI stores cloud as 0: {dips}.\n"
            "Export it with unmask(255): see docs/getting-data.md."
        )


def check_ndsi(ndsi: xr.DataArray) -> None:
    if "ndsi_threshold" in ndsi.attrs:
        raise InputError("This is a snow map, not NDSI.\nPass what open_ndsi returns.")
    if 0 in (ndsi.attrs.get("_FillValue"), ndsi.encoding.get("_FillValue")):
        raise InputError(
            "This NDSI has 0 as nodata, so cloud cannot be told from bare ground.\n"
            "Export it with unmask(255): see docs/getting-data.md."
        )


def _like(source: xr.DataArray, data: Any, name: str, nodata: int, **attrs: Any) -> xr.DataArray:
    """New values on a source's coordinates, with its CRS and none of its other attributes."""
    result = xr.DataArray(data, source.coords, source.dims, name, {"_FillValue": nodata, **attrs})
    if mapping := source.encoding.get("grid_mapping", source.attrs.get("grid_mapping")):
        result.encoding["grid_mapping"] = mapping
    return result


def classify(ndsi: Data, threshold: float) -> Data:
    """Snow (1) where `threshold <= ndsi <= 100`, bare (0) from 0 up to it, and otherwise 255.

    >>> classify(np.array([0, 40, 41, 100, 250, np.nan]), 41).tolist()
    [0, 0, 1, 1, 255, 255]
    """
    cut = partial(_classify, threshold=_threshold(threshold))
    if isinstance(ndsi, xr.Dataset):
        raise InputError("This is a Dataset.\nPass its NDSI variable.")
    data: Any = ndsi.data if isinstance(ndsi, xr.DataArray) else ndsi
    if isinstance(data, pd.Series | pd.DataFrame):
        data = data.to_numpy(float, na_value=np.nan)
    snow: Any = data.map_blocks(cut, dtype=np.uint8) if isinstance(data, da.Array) else cut(data)
    if isinstance(ndsi, xr.DataArray):
        check_ndsi(ndsi)
        return _like(ndsi, snow, "snow", UNKNOWN, ndsi_threshold=threshold)
    return snow  # type: ignore[no-any-return]


def daily_cube(cube: xr.DataArray) -> xr.DataArray:
    """As (time, y, x), in order, with one step for each day that it has."""
    if not isinstance(cube, xr.DataArray) or set(cube.dims) != {"time", "y", "x"} or not cube.size:
        raise InputError("A DataArray with the dimensions time, y and x is needed.\nSee open_ndsi.")
    try:  # as text, so that a "julian" calendar keeps its dates as they are written
        days = pd.to_datetime([str(t)[:10] for t in cube.get_index("time")], format="%Y-%m-%d")
    except ValueError:
        raise InputError("The time axis does not hold dates.\nGive it datetime64 values.") from None
    if days.has_duplicates:
        raise InputError(
            f"{days[days.duplicated()][0]:%Y-%m-%d} is there twice.\nMerge each day first."
        )
    return cube.assign_coords(time=days).sortby("time").transpose("time", "y", "x")


def _every_day(cube: xr.DataArray) -> xr.DataArray:
    cube = daily_cube(cube)
    cube = cube.drop_vars([n for n in cube.coords if n != "time" and "time" in cube[n].dims])
    cube = cube.astype(np.int16) if cube.dtype == np.int8 else cube
    return cube.reindex(
        time=pd.date_range(*cube["time"].to_numpy()[[0, -1]]), fill_value=np.uint8(FILL)
    )


def _apply(
    function: Callable[[Array], Array], data: Any, shape: tuple[int, ...], dtype: str
) -> Any:
    """The function of a whole block: now, or for a lazy block, later."""
    if not isinstance(data, da.Array):
        return function(data)
    new = list(range(len(shape) - data.ndim))
    block: Any = data
    return block.rechunk(-1).map_blocks(
        function, chunks=shape, new_axis=new, meta=np.empty((0,) * len(shape), dtype)
    )


def _fill_block(ndsi: Array, threshold: float, days: range, filling: filling_.Filling) -> Array:
    codes = as_codes(ndsi)
    check_cloud_is_marked(codes)
    cube = filling_.evidence(codes, threshold)
    return np.stack([layers[:2] for layers in filling_.fill(cube, days, filling)], axis=1)


def fill_gaps(
    ndsi: xr.DataArray,
    threshold: float,
    *,
    fill: Literal["both", "past"] = "both",
    max_days: int = 30,
) -> xr.Dataset:
    """Gap-filled `snow`, and its `age` in days, for every day from a cube's first to its last.

    Pixels that were seen keep their class. With `fill="past"`, no later day is used.
    """
    make_config({"output": "", "gaps": {"fill": fill, "max_days": max_days}}, source="fill_gaps")
    cube, cut = _every_day(ndsi), _threshold(threshold)
    check_ndsi(ndsi)
    filling, (length, height, width) = filling_.Filling(fill == "both", max_days), cube.shape
    periods = []
    for first in range(0, length, _DAYS):
        days, strips = min(_DAYS, length - first), []
        start = max(first - max_days, 0)
        job = partial(
            _fill_block,
            threshold=cut,
            days=range(first - start, first - start + days),
            filling=filling,
        )
        for row in range(0, height, _ROWS):
            top = max(row - filling_.HALO, 0)
            block = cube.data[
                start : first + days + filling.ahead, top : row + _ROWS + filling_.HALO
            ]
            done = _apply(job, block, (2, days, block.shape[1], width), "uint8")
            strips.append(done[:, :, row - top : row - top + _ROWS])
        periods.append(np.concatenate(strips, axis=2))
    snow, age = np.concatenate(periods, axis=1)
    layers = (
        _like(cube, snow, "snow", UNKNOWN, ndsi_threshold=cut),
        _like(cube, age, "age", UNKNOWN, units="days"),
    )
    return xr.Dataset(
        {layer.name: layer for layer in layers}, attrs={"fill": fill, "max_days": max_days}
    )


def _season_block(block: Array, rule: SeasonRule, first_day: int) -> Array:
    season = Season(block.shape[2:], rule, first_day)
    for snow, age in zip(*block, strict=True):
        season.add(
            np.where(np.isin(snow, (0, 1)), snow, np.uint8(UNKNOWN)).astype(np.uint8), age == 0
        )
    return np.stack(list(season.finish().values()))[:, None]


def seasons(
    filled: xr.Dataset,
    *,
    start: str | None = None,
    rule: Literal["first-last", "longest"] = "first-last",
    max_break: int = 2,
    min_run: int = 5,
) -> xr.Dataset:
    """Snow-on, snow-off, snow days and more for each snow year, from what `fill_gaps` returns.

    Dates count days of the snow year from 1, with -1 where there is none. The year starts on
    `start` ("MM-DD"): by default 1 September, or 1 March south of the equator. The coordinate
    `partial` marks years that the data does not span.
    """
    settings = {"start": start, "rule": rule, "max_break": max_break, "min_run": min_run}
    make_config({"output": "", "season": settings}, source="seasons")
    if (
        not isinstance(filled, xr.Dataset)
        or not {"snow", "age"} <= set(filled)
        or filled.attrs.get("fill") == "past"
    ):
        raise InputError(
            'Seasons come from two-sided filling.\nPass what fill_gaps(..., fill="both") returns.'
        )
    snow, age = _every_day(filled["snow"]), _every_day(filled["age"])
    years = SnowYear.choose(start, None if start else _latitude(snow))
    days = snow["time"].to_numpy().astype("datetime64[D]").tolist()
    names, firsts, lengths = np.unique(
        list(map(years.of, days)), return_index=True, return_counts=True
    )
    both, results, partial_years = np.stack([snow.data, age.data]), [], []
    for year, first, length in zip(names.tolist(), firsts, lengths, strict=True):
        job = partial(
            _season_block,
            rule=SeasonRule(rule, max_break, min_run),
            first_day=(days[first] - years.first(year)).days + 1,
        )
        blocks = [
            both[:, first : first + length, row : row + _ROWS]
            for row in range(0, snow.shape[1], _ROWS)
        ]
        results.append(
            np.concatenate(
                [_apply(job, b, (len(LAYERS), 1, *b.shape[2:]), "int16") for b in blocks], axis=2
            )
        )
        partial_years.append(length <= (years.last(year) - years.first(year)).days)
    frame = (
        snow.isel(time=0, drop=True)
        .expand_dims(snow_year=names)
        .assign_coords(partial=("snow_year", partial_years))
    )
    frame.encoding = filled["snow"].encoding
    layers = zip(LAYERS.items(), np.concatenate(results, axis=1), strict=True)
    return xr.Dataset(
        {name: _like(frame, data, name, NO_DATE, long_name=text) for (name, text), data in layers},
        attrs={"snow_year_start": f"{years.month:02}-{years.day:02}"},
    )


def _latitude(cube: xr.DataArray) -> float:
    from snowmap.api.cubes import grid_of

    if cube.rio.crs is None:
        raise InputError(
            'Without a CRS, the hemisphere is unknown.\nPass start="09-01" or another day.'
        )
    return grid_of(cube).latitude
