"""Fill the gaps in a cube of NDSI. What is lazy stays lazy."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from snowmap.api.arrays import check_ndsi, daily_cube, every_day, like, on_block, with_nan
from snowmap.api.full_snow import Part, full_snow_of
from snowmap.api.screening import screened_codes
from snowmap.api.thresholds import AnyThreshold, read_threshold
from snowmap.common.arrays import Array, Codes
from snowmap.common.bands import AGE, MAP, PROBABILITY, WATER
from snowmap.common.codes import FILL
from snowmap.config import make_config
from snowmap.mapping.blocks import Block, blocks
from snowmap.mapping.fill import MAX_DAYS, Filling, fill_maps
from snowmap.mapping.observations import evidence
from snowmap.mapping.predictors import HALO
from snowmap.mapping.probability import Weights
from snowmap.mapping.thresholds import Thresholds

_DAYS, _ROWS, _COLS = 64, 256, 560  # of a lazy block


def _fill_block(
    codes: Codes,
    start: date,
    block: tuple[Block, Block, Block],
    thresholds: Thresholds,
    filling: Filling,
    full_snow_of_cube: Callable[[Part], Codes] | None,
) -> Array:
    """As (layer, time, y, x): snow, age, water and, if it is wanted, probability."""
    days, rows, cols = core = tuple(axis.core_in_padded for axis in block)
    full_snow = np.full(codes.shape[1:], FILL, np.uint8)
    if full_snow_of_cube:
        full_snow = full_snow_of_cube((block[1].padded, block[2].padded))
    by_pixel = thresholds.for_pixels(full_snow) if thresholds.by_pixel else None
    cube = np.empty(codes.shape, np.int8)
    for number, day in enumerate(codes):
        threshold = thresholds.on(start + timedelta(number)) if by_pixel is None else by_pixel
        cube[number] = evidence(day, threshold)
    result = np.empty((3 + filling.probability, *cube[core].shape), np.uint8)
    for number, layers in enumerate(fill_maps(cube, full_snow, start, days, rows, filling)):
        result[:, number] = [layer[:, cols] for layer in layers if layer is not None]
    return result


def fill_gaps(
    ndsi: xr.DataArray,
    threshold: AnyThreshold,
    *,
    fill: Literal["both", "past"] = "both",
    max_days: int = MAX_DAYS,
    probability: bool = False,
    masked: bool = False,
    check_values: bool = True,
) -> xr.Dataset:
    """Estimate snow where the ground was not seen. Pixels that were seen keep their class.

    Parameters
    ----------
    ndsi
        By time, y and x, as from `open_ndsi`.
    threshold
        What `calibrate` returns, to fill with its threshold and weights, as the region's maps do.
        Or the least NDSI that is snow, from 1 to 100, to fill with the default weights. Or
        "pixel", for the default rule that gives each pixel its own threshold.
    fill
        With "past", no later day is used.
    max_days
        The furthest observation that may be used.
    probability
        Whether to give the probability of snow too.
    masked
        As in rioxarray: float32, with NaN for unknown. Use it for any mean or sum.
    check_values
        Whether to look for cloud and padding that are stored as 0, as `snowmap map` does.

    Returns
    -------
    xarray.Dataset
        `snow`, its `age` in days and, if asked for, its `probability` in percent, for every day
        from the cube's first to its last. Each is 255 where there is no estimate, unless `masked`.
        `water` is 1 where that is because of open water, which `seasons` needs to know.

    Examples
    --------
    >>> ndsi = xr.DataArray([[[80]], [[250]], [[70]]], dims=("time", "y", "x"))
    >>> filled = fill_gaps(ndsi.assign_coords(time=pd.date_range("2022-01-01", periods=3)), 40)
    >>> filled["snow"].values.ravel().tolist(), filled["age"].values.ravel().tolist()
    ([1, 1, 1], [0, 1, 0])
    """
    settings = {"fill": fill, "max_days": max_days, "probability": probability}
    make_config({"output": "", "gaps": settings}, source="fill_gaps")
    cube, (thresholds, calibration, region) = daily_cube(ndsi), read_threshold(threshold)
    check_ndsi(ndsi)
    cube = every_day(screened_codes(cube, check_values=check_values))
    weights = calibration.weights(fill) if calibration else Weights()
    ground = calibration.ground(fill) if calibration else None
    filling = Filling(fill == "both", max_days, weights, bool(probability), ground)
    full_snow = full_snow_of(cube, region) if ground or thresholds.by_pixel else None
    bands = [MAP, AGE, WATER, PROBABILITY] if probability else [MAP, AGE, WATER]
    first = cube["time"].to_numpy()[0].astype("datetime64[D]").item()

    def filled_block(days: Block, rows: Block, cols: Block) -> Any:
        start = first + timedelta(days.padded.start)
        block = days, rows, cols
        job = partial(
            _fill_block, start=start, block=block,
            thresholds=thresholds, filling=filling, full_snow_of_cube=full_snow,
        )  # fmt: skip
        shape = len(bands), *(axis.core.stop - axis.core.start for axis in block)
        return on_block(job, cube.data[days.padded, rows.padded, cols.padded], shape, "uint8")

    if cube.chunks:  # thousands of small pieces would otherwise wait, scattered through the memory
        cube = cube.chunk({"time": _DAYS, "y": _ROWS, "x": _COLS})
    length, height, width = cube.shape
    strips, columns = (
        list(blocks(height, _ROWS, HALO, HALO)),
        list(blocks(width, _COLS, HALO, HALO)),
    )
    nested = [
        [[filled_block(days, rows, cols) for cols in columns] for rows in strips]
        for days in blocks(length, _DAYS, *filling.reach)
    ]
    layers = zip(bands, np.block(nested), strict=True)
    filled = xr.Dataset({band.name: like(cube, data, band) for band, data in layers})
    filled["snow"].attrs["ndsi_threshold"] = thresholds.single or str(thresholds)
    if masked:
        filled = filled.assign({name: with_nan(layer) for name, layer in filled.items()})
    return filled.assign_attrs(fill=fill, max_days=max_days, weights=weights.origin)
