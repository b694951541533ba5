"""Seasons from a filled cube. What is lazy stays lazy."""

from functools import partial
from typing import Literal

import numpy as np
import xarray as xr

from snowmap.api.arrays import every_day, grid_of, like, on_block, with_nan
from snowmap.common.arrays import Array
from snowmap.common.bands import SEASON
from snowmap.common.codes import BARE, SNOW, UNKNOWN
from snowmap.common.years import SnowYear, YearExtent, extents_of
from snowmap.config import make_config
from snowmap.errors import InputError
from snowmap.mapping.blocks import blocks
from snowmap.mapping.seasons import FilledDay, SeasonRule, season_layers

_ROWS = 256  # of a lazy block


def _season_block(block: Array, extent: YearExtent, rule: SeasonRule, years: SnowYear) -> Array:
    days = map(_filled_day, *block)
    layers = season_layers(days, block.shape[2:], extent, rule, years.summer_months)
    return np.stack(list(layers.values()))[:, None]


def _filled_day(snow: Array, age: Array, water: Array) -> FilledDay:
    """From any type, since a cube that was saved comes back as floats with NaN."""
    is_unknown = (snow != BARE) & (snow != SNOW)
    return FilledDay((snow == SNOW) | is_unknown * np.uint8(UNKNOWN), age == 0, water == 1)


def seasons(
    filled: xr.Dataset,
    *,
    start: str | None = None,
    rule: Literal["first-last", "longest"] = "first-last",
    max_break: int = 2,
    min_run: int = 5,
    masked: bool = False,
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
    masked
        As in rioxarray: float32, with NaN in place of -1. Use it for any mean or sum.

    Returns
    -------
    xarray.Dataset
        The season layers by `snow_year`, with -1 where there is no answer. Dates count days of
        the snow year from 1. The coordinate `partial` marks years that the data does not span.
        In the other years, a pixel with a hole in its data has no `snow_days`.

    Examples
    --------
    >>> ndsi = xr.DataArray(np.repeat([0, 80, 0], 10)[:, None, None], dims=("time", "y", "x"))
    >>> ndsi["time"] = pd.date_range("2022-09-01", periods=30)
    >>> year = seasons(snowmap.fill_gaps(ndsi, 40), start="09-01")
    >>> year["snow_on"].item(), year["snow_off"].item()
    (11, 21)
    """
    settings = {"start": start, "rule": rule, "max_break": max_break, "min_run": min_run}
    make_config({"output": "", "season": settings}, source="seasons")
    is_filled = isinstance(filled, xr.Dataset) and {"snow", "age"} <= set(filled)
    if not is_filled or filled.attrs.get("fill") == "past":
        raise InputError(
            "Seasons need the snow and the age of a two-sided filling.\n"
            'Pass all that fill_gaps(..., fill="both") returns. For a config, use open_seasons.'
        )
    snow, age = every_day(filled["snow"]), every_day(filled["age"])
    water = every_day(filled["water"]) if "water" in filled else xr.zeros_like(snow)
    years = _snow_year(snow, start)
    days = snow["time"].to_numpy().astype("datetime64[D]").tolist()
    extents = extents_of(days, years)
    stack, results = np.stack([snow.data, age.data, water.data]), []
    for extent in extents:
        season_rule, first = SeasonRule(rule, max_break, min_run), days.index(extent.first)
        job = partial(_season_block, extent=extent, rule=season_rule, years=years)
        strips = []
        for rows in blocks(snow.sizes["y"], _ROWS):
            block = stack[:, first : first + extent.length, rows.core]
            strips.append(on_block(job, block, (len(SEASON), 1, *block.shape[2:]), "int16"))
        results.append(np.concatenate(strips, axis=2))
    frame = snow.isel(time=0, drop=True)
    frame = frame.expand_dims(snow_year=[extent.start.year for extent in extents])
    frame = frame.assign_coords(partial=("snow_year", [extent.is_partial for extent in extents]))
    frame.encoding = filled["snow"].encoding
    layers = zip(SEASON.values(), np.concatenate(results, axis=1), strict=True)
    found = [like(frame, data, band) for band, data in layers]
    return xr.Dataset(
        {layer.name: with_nan(layer) if masked else layer for layer in found},
        attrs={"snow_year_start": f"{years.month:02}-{years.day:02}"},
    )


def _snow_year(cube: xr.DataArray, start: str | None) -> SnowYear:
    if cube.rio.crs is not None:
        return SnowYear.choose(start, grid_of(cube).latitude)
    if not start:
        raise InputError(
            'Without a CRS, the hemisphere is unknown.\nPass start="09-01" or another day.'
        )
    return SnowYear.choose(start, None)
