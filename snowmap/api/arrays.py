"""Classes, filled gaps and seasons, on NumPy and xarray. What is lazy stays lazy."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import dask.array as da
import numpy as np
import pandas as pd
import rioxarray  # noqa: F401 (adds .rio)
import xarray as xr
from affine import Affine

from snowmap.bands import AGE, MAP, PROBABILITY, SEASON, Band
from snowmap.codes import BARE, FILL, SNOW, UNKNOWN, Array, decode, is_unit_scale
from snowmap.config import check_threshold, make_config
from snowmap.dips import Dips, Readings
from snowmap.errors import ConfigError, InputError
from snowmap.mapping.blocks import blocks
from snowmap.mapping.chance import Weights
from snowmap.mapping.classify import classify_codes
from snowmap.mapping.clues import HALO
from snowmap.mapping.fill import MAX_DAYS, Filling, fill_maps
from snowmap.mapping.seasons import Season, SeasonRule
from snowmap.mapping.thresholds import Thresholds
from snowmap.mapping.views import evidence
from snowmap.rasters.grid import Grid
from snowmap.years import SnowYear, stretches_of

if TYPE_CHECKING:
    from snowmap.api.calibration import Calibration

Data = TypeVar("Data", Array, xr.DataArray)
_DAYS, _ROWS = 64, 256  # of a lazy block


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
    return np.ma.filled(np.ma.array(decode(values), mask=np.ma.getmask(ndsi)), FILL)


def _classify(ndsi: Any, threshold: float) -> Array:
    codes = as_codes(ndsi)
    return classify_codes(np.atleast_1d(codes), threshold).reshape(codes.shape)


def refuse_cloud_as_zero(codes: Array) -> None:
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


def band_attributes(band: Band) -> dict[str, Any]:
    units = {"units": band.units} if band.units else {}
    return {"_FillValue": band.nodata, "long_name": band.description, **units}


def _like(source: xr.DataArray, data: Any, band: Band, **attrs: Any) -> xr.DataArray:
    """New values on a source's coordinates, with its CRS and none of its other attributes."""
    result = xr.DataArray(
        data, source.coords, source.dims, band.name, band_attributes(band) | attrs
    )
    if mapping := source.encoding.get("grid_mapping", source.attrs.get("grid_mapping")):
        result.encoding["grid_mapping"] = mapping
    return result


def grid_of(cube: xr.DataArray) -> Grid:
    if cube.rio.crs is None:
        raise InputError("The cube has no CRS.\nGive it one with .rio.write_crs.")
    dx, dy = map(abs, cube.rio.resolution(recalc=True))
    west, north = float(cube["x"].min()) - dx / 2, float(cube["y"].max()) + dy / 2
    return Grid.of(cube.rio.crs, Affine(dx, 0, west, 0, -dy, north), cube.rio.shape)


def classify(ndsi: Data, threshold: float) -> Data:
    """Tell snow from bare ground, just as the maps do.

    Parameters
    ----------
    ndsi
        From 0 to 100, in NumPy, Dask or xarray. Fractions are rounded down. Give cloud as a flag
        or NaN, never as 0.
    threshold
        The least NDSI that is snow, from 1 to 100.

    Returns
    -------
    The same kind of array
        1 for snow, 0 for bare ground, and 255 for any value outside 0 to 100.

    Examples
    --------
    >>> classify(np.array([0, 40.7, 41, 100, 250, -20, np.nan]), 41).tolist()
    [0, 0, 1, 1, 255, 255, 255]
    """
    apply = partial(_classify, threshold=_threshold(threshold))
    if isinstance(ndsi, xr.Dataset):
        raise InputError("This is a Dataset.\nPass its NDSI variable.")
    data: Any = ndsi.data if isinstance(ndsi, xr.DataArray) else ndsi
    if isinstance(data, pd.Series | pd.DataFrame):
        data = data.to_numpy(float, na_value=np.nan)
    is_lazy = isinstance(data, da.Array)
    snow: Any = data.map_blocks(apply, dtype=np.uint8) if is_lazy else apply(data)
    if isinstance(ndsi, xr.DataArray):
        check_ndsi(ndsi)
        return _like(ndsi, snow, MAP, ndsi_threshold=threshold)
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


def _fill_block(
    ndsi: Array, start: date, thresholds: Thresholds, days: slice, rows: slice, filling: Filling
) -> Array:
    """As (layer, time, y, x): snow, age and, if it is wanted, probability."""
    codes = as_codes(ndsi)
    refuse_cloud_as_zero(codes)
    cube = np.empty(codes.shape, np.int8)
    for number, day in enumerate(codes):
        cube[number] = evidence(day, thresholds.on(start + timedelta(number)))
    result = np.empty((2 + filling.probability, *cube[days, rows].shape), np.uint8)
    for number, layers in enumerate(fill_maps(cube, start, days, rows, filling)):
        result[:2, number] = layers.snow, layers.age
        if layers.probability is not None:
            result[2, number] = layers.probability
    return result


def _method(threshold: "float | Calibration", fill: str) -> tuple[Thresholds, Weights]:
    document = getattr(threshold, "document", None)
    if document is None:
        return Thresholds(_threshold(threshold)), Weights()
    if Thresholds.of(document).by_class:
        raise ConfigError(
            "These thresholds vary by class, which an array does not show.\n"
            'Make the maps from the config, and use open_maps(config, "filled").'
        )
    return Thresholds.of(document), Weights.of(document, fill)


def fill_gaps(
    ndsi: xr.DataArray,
    threshold: "float | Calibration",
    *,
    fill: Literal["both", "past"] = "both",
    max_days: int = MAX_DAYS,
    probability: bool = False,
) -> xr.Dataset:
    """Estimate snow where the ground was not seen. Pixels that were seen keep their class.

    Parameters
    ----------
    ndsi
        By time, y and x, as from `open_ndsi`.
    threshold
        What `calibrate` returns, to fill with its threshold and weights, as the region's maps do.
        Or the least NDSI that is snow, from 1 to 100, to fill with the default weights.
    fill
        With "past", no later day is used.
    max_days
        The furthest observation that may be used.
    probability
        Whether to give the chance of snow too.

    Returns
    -------
    xarray.Dataset
        `snow`, its `age` in days and, if asked for, its `probability` in percent, for every day
        from the cube's first to its last. Each is 255 where there is no estimate.

    Examples
    --------
    >>> ndsi = xr.DataArray([[[80]], [[250]], [[70]]], dims=("time", "y", "x"))
    >>> filled = fill_gaps(ndsi.assign_coords(time=pd.date_range("2022-01-01", periods=3)), 40)
    >>> filled["snow"].values.ravel().tolist(), filled["age"].values.ravel().tolist()
    ([1, 1, 1], [0, 1, 0])
    """
    settings = {"fill": fill, "max_days": max_days, "probability": probability}
    make_config({"output": "", "gaps": settings}, source="fill_gaps")
    cube, (thresholds, weights) = _every_day(ndsi), _method(threshold, fill)
    check_ndsi(ndsi)
    filling = Filling(fill == "both", max_days, weights, bool(probability))
    bands = [MAP, AGE, PROBABILITY] if probability else [MAP, AGE]
    dates, periods = cube["time"].to_numpy().astype("datetime64[D]").tolist(), []
    for days in blocks(len(dates), _DAYS, *filling.reach):
        strips = []
        for rows in blocks(cube.sizes["y"], _ROWS, HALO, HALO):
            job = partial(
                _fill_block,
                start=dates[days.padded.start],
                thresholds=thresholds,
                days=days.core_in_padded,
                rows=rows.core_in_padded,
                filling=filling,
            )
            shape = len(bands), *cube.data[days.core, rows.core].shape
            strips.append(_apply(job, cube.data[days.padded, rows.padded], shape, "uint8"))
        periods.append(np.concatenate(strips, axis=2))
    layers = zip(bands, np.concatenate(periods, axis=1), strict=True)
    filled = xr.Dataset({band.name: _like(cube, data, band) for band, data in layers})
    filled["snow"].attrs["ndsi_threshold"] = thresholds.single or str(thresholds)
    return filled.assign_attrs(fill=fill, max_days=max_days, weights=weights.origin)


def _season_block(block: Array, rule: SeasonRule, first_day: int) -> Array:
    season = Season(block.shape[2:], rule, first_day)
    for snow, age in zip(*block, strict=True):
        is_unknown = (snow != BARE) & (snow != SNOW)
        season.add((snow == SNOW) | is_unknown * np.uint8(UNKNOWN), age == 0)
    return np.stack(list(season.finish().values()))[:, None]


def seasons(
    filled: xr.Dataset,
    *,
    start: str | None = None,
    rule: Literal["first-last", "longest"] = "first-last",
    max_break: int = 2,
    min_run: int = 5,
) -> xr.Dataset:
    """Find snow-on, snow-off and snow days for each snow year.

    Parameters
    ----------
    filled
        What `fill_gaps` returns, with `fill="both"`.
    start
        The snow year's first day, as "MM-DD". By default 1 September, or 1 March in the south.
    rule
        Whether the dates are of the first and last runs of snow, or of the longest.
    max_break
        The longest bare break, in days, that does not end a run.
    min_run
        The shortest run that counts.

    Returns
    -------
    xarray.Dataset
        The season layers by `snow_year`, with -1 where there is no answer. Dates count days of
        the snow year from 1. The coordinate `partial` marks years that the data does not span.

    Examples
    --------
    >>> ndsi = xr.DataArray(np.repeat([0, 80, 0], 10)[:, None, None], dims=("time", "y", "x"))
    >>> ndsi["time"] = pd.date_range("2022-09-01", periods=30)
    >>> year = seasons(fill_gaps(ndsi, 40), start="09-01")
    >>> year["snow_on"].item(), year["snow_off"].item()
    (11, 21)
    """
    settings = {"start": start, "rule": rule, "max_break": max_break, "min_run": min_run}
    make_config({"output": "", "season": settings}, source="seasons")
    is_filled = isinstance(filled, xr.Dataset) and {"snow", "age"} <= set(filled)
    if not is_filled or filled.attrs.get("fill") == "past":
        raise InputError(
            'Seasons come from two-sided filling.\nPass what fill_gaps(..., fill="both") returns.'
        )
    snow, age = _every_day(filled["snow"]), _every_day(filled["age"])
    years = SnowYear.choose(start, None if start else _latitude(snow))
    days = snow["time"].to_numpy().astype("datetime64[D]").tolist()
    stretches = stretches_of(days, years)
    both, results = np.stack([snow.data, age.data]), []
    for stretch in stretches:
        season_rule, first = SeasonRule(rule, max_break, min_run), days.index(stretch.first)
        job = partial(_season_block, rule=season_rule, first_day=stretch.first_day)
        strips = []
        for rows in blocks(snow.sizes["y"], _ROWS):
            block = both[:, first : first + stretch.length, rows.core]
            strips.append(_apply(job, block, (len(SEASON), 1, *block.shape[2:]), "int16"))
        results.append(np.concatenate(strips, axis=2))
    frame = snow.isel(time=0, drop=True)
    frame = frame.expand_dims(snow_year=[stretch.start.year for stretch in stretches])
    frame = frame.assign_coords(
        partial=("snow_year", [stretch.is_partial for stretch in stretches])
    )
    frame.encoding = filled["snow"].encoding
    layers = zip(SEASON.values(), np.concatenate(results, axis=1), strict=True)
    return xr.Dataset(
        {band.name: _like(frame, data, band) for band, data in layers},
        attrs={"snow_year_start": f"{years.month:02}-{years.day:02}"},
    )


def _latitude(cube: xr.DataArray) -> float:
    if cube.rio.crs is None:
        raise InputError(
            'Without a CRS, the hemisphere is unknown.\nPass start="09-01" or another day.'
        )
    return grid_of(cube).latitude
