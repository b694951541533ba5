"""NDSI, maps and seasons as lazy xarray objects."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, Unpack

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from snowmap.api.arguments import Paths, RunOptions, request_for
from snowmap.api.arrays import with_nan
from snowmap.archive import find_scenes
from snowmap.archive.plan import plan_ndsi
from snowmap.commands import carry_out
from snowmap.common.arrays import Array, Codes
from snowmap.common.bands import DAILY, NDSI, SEASON, Band
from snowmap.common.codes import FILL
from snowmap.common.files import Stamp, stamp
from snowmap.errors import InputError
from snowmap.incremental import File
from snowmap.opening import Opened, joined_grid, open_daily, open_outputs, read_output
from snowmap.rasters.data_array import data_array
from snowmap.rasters.formats.slabs import days_together
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.mosaic import Piece, mosaic
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Scene
from snowmap.request import ConfigSource, Request
from snowmap.run_context import Run
from snowmap.steps.seasons import SEASONS
from snowmap.tables.fieldwork import Fieldwork

_CHUNK_PIXELS, _CHUNK_ROWS, _CHUNK_SIDE = 4_000_000, 512, 2560


class _Tile(NamedTuple):
    """One step of one domain."""

    grid: Grid
    read: Callable[[Reader, Window], Array]


def open_ndsi(
    source: ConfigSource | Paths,
    *,
    tile: str | None = None,
    cloud_masked: bool | None = None,
    check_values: bool | None = None,
    **options: Unpack[RunOptions],
) -> xr.DataArray:
    """Open rasters as a lazy cube, after checking them as `snowmap map` does.

    Parameters
    ----------
    source
        Files and folders, or a config, whose region and mask then apply.
    tile
        Only this tile, such as "h18v02". By default, tiles are joined.
    cloud_masked, check_values
        As under [rasters] in a config.
    **options
        `start`, `end`, `workers`, `scheduler` and `force`, as on the command line.

    Returns
    -------
    xarray.DataArray
        Codes by (time, y, x): NDSI from 0 to 100, and flags above. Reading it raises an
        `InputError` if a raster has changed since.

    Examples
    --------
    >>> dict(snowmap.open_ndsi("demo/ndsi", start="2022-01-01", end="2022-01-31").sizes)
    {'time': 31, 'y': 120, 'x': 170}
    """
    settings = {"cloud_masked": cloud_masked, "check_values": check_values}
    request = request_for("open", source, None, {"rasters": settings}, options)

    def lazy_cube(run: Run, _: Fieldwork) -> xr.DataArray:
        plan = plan_ndsi(run, find_scenes(run))
        steps = defaultdict(list)
        for series in (s for name, s in plan.series.items() if tile in (None, name)):
            grid = series.domain.grid
            exclusions = series.domain.exclusions(grid.whole)
            for day in (day for day in series.days.values() if day.date in request.span):
                stamps = {scene.path: stamp(scene.path) for scene in day.scenes}
                read = partial(_read_scenes, day.scenes, stamps, grid, exclusions)
                steps[day.date].append(_Tile(grid, read))
        if not steps:
            raise InputError(
                f"{request.source}: no raster has that tile or those dates.\nAsk for others."
            )
        scenes = [
            s for one in plan.series.values() for day in one.days.values() for s in day.scenes
        ]
        # A granule is inflated whole, whatever is asked of it. So are the days of a stack.
        rows = _CHUNK_SIDE if any(s.path.lower().endswith(".hdf") for s in scenes) else _CHUNK_ROWS
        cube = _cube(steps, "time", NDSI, rows, max(scene.depth for scene in scenes))
        return cube.assign_attrs(simulated=1) if plan.simulated else cube

    return carry_out(replace(request, read_only=True), lazy_cube).get()


def open_maps(
    source: ConfigSource,
    layer: Literal["snow", "filled", "age", "probability"] = "snow",
    *,
    tile: str | None = None,
    masked: bool = False,
) -> xr.DataArray:
    """Open a region's daily maps as a lazy cube with its CRS.

    Parameters
    ----------
    source
        A config or an output folder. Outputs that are out of date are refused.
    layer
        The maps as seen, the gap-filled maps, their age in days, or their probability of snow in
        percent.
    tile
        Only this tile, such as "h18v02". By default, tiles are joined.
    masked
        As in rioxarray: float32, with NaN for unknown. Use it for any mean or sum.

    Returns
    -------
    xarray.DataArray
        By (time, y, x), with 255 for unknown unless `masked`. Its attribute `ndsi_threshold` is a
        number, or words if the threshold varies. Reading it raises an `OutputError` if a later
        run has replaced its files.

    Examples
    --------
    >>> filled = snowmap.open_maps("demo/demo.toml", "filled")
    >>> np.unique(filled.sel(time="2022-04-15")).tolist()
    [0, 1, 255]
    """
    opened = open_daily(Request.to_open(source), layer, tile)
    return stored_cube(opened, "time", DAILY[layer], masked=masked).assign_attrs(opened.attributes)


def open_seasons(
    source: ConfigSource, *, tile: str | None = None, masked: bool = False
) -> xr.Dataset:
    """Open a region's season rasters, lazily.

    Parameters
    ----------
    source
        A config or an output folder. Outputs that are out of date are refused.
    tile
        Only this tile, such as "h18v02". By default, tiles are joined.
    masked
        As in rioxarray: float32, with NaN in place of -1.

    Returns
    -------
    xarray.Dataset
        As `seasons` gives it.

    Examples
    --------
    >>> snowmap.open_seasons("demo/demo.toml")["snow_year"].values.tolist()
    [2021]
    """
    opened = open_outputs(Request.to_open(source), SEASONS, tile)
    layers = {
        name: stored_cube(opened, "snow_year", band, masked=masked) for name, band in SEASON.items()
    }
    start = f"{opened.outputs[0].facts.start:%m-%d}"
    result = xr.Dataset(layers, attrs=opened.attributes | {"snow_year_start": start})
    unfinished = [output.key.period for output in opened.outputs if output.facts.is_partial]
    return result.assign_coords(partial=result["snow_year"].isin(unfinished))


def stored_cube(opened: Opened, dim: str, band: Band, *, masked: bool) -> xr.DataArray:
    steps = defaultdict(list)
    for output in opened.outputs:
        read = partial(_read_output, output.path(band.name), output.record.files[band.name])
        steps[output.key.period].append(_Tile(opened.grids[output.key.part], read))
    cube = _cube(steps, dim, band)
    return with_nan(cube) if masked else cube


def _read_output(path: str, file: File, _: Reader, window: Window) -> Array:
    return read_output(path, file, window)


def _read_scenes(
    scenes: Sequence[Scene],
    stamps: Mapping[str, Stamp],
    grid: Grid,
    exclusions: Codes | None,
    reader: Reader,
    window: Window,
) -> Codes:
    for path, as_opened in stamps.items():
        if not Path(path).exists() or stamp(path) != as_opened:
            raise InputError(f"{path}: it has changed since it was opened.\nOpen the NDSI again.")
    codes = mosaic(map(reader.piece, scenes), grid, window)
    if exclusions is None:
        return codes
    return np.where(exclusions[window.slices], np.uint8(FILL), codes)


def _read_block(
    steps: Sequence[Sequence[_Tile]], grid: Grid, nodata: Any, block_info: Any
) -> Array:
    (first, last), (top, bottom), (left, right) = block_info[None]["array-location"]
    window = Window(top, left, bottom - top, right - left)
    with Reader() as reader:
        pieces = [
            [Piece(t.grid, partial(t.read, reader)) for t in step] for step in steps[first:last]
        ]
        return np.stack([mosaic(step, grid, window, nodata=nodata) for step in pieces])


def _cube(
    steps: Mapping[Any, Sequence[_Tile]],
    dim: str,
    band: Band,
    rows: int = _CHUNK_ROWS,
    depth: int = 1,
) -> xr.DataArray:
    """One mosaic of the tiles at each step. Strips let a long series be filled in little memory."""
    grid, labels = joined_grid(t.grid for tiles in steps.values() for t in tiles), sorted(steps)
    nodata = np.dtype(band.dtype).type(band.nodata)
    sizes = max(1, _CHUNK_PIXELS // grid.size, days_together(grid, depth)), rows, _CHUNK_SIDE
    data = da.map_blocks(  # type: ignore[no-untyped-call]
        partial(_read_block, [steps[label] for label in labels], grid, nodata),
        chunks=da.core.normalize_chunks(sizes, (len(labels), *grid.shape)),  # type: ignore[no-untyped-call]
        meta=np.empty((0, 0, 0), band.dtype),
        name=f"{band.name}-{uuid.uuid4().hex}",
    )
    return data_array(
        data, grid, band, **{dim: pd.to_datetime(labels) if dim == "time" else labels}
    )
