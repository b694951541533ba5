"""NDSI, maps and seasons as lazy xarray objects, and back to grids."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

import dask.array as da
import numpy as np
import pandas as pd
import rioxarray  # noqa: F401 (adds .rio)
import xarray as xr
from affine import Affine

from snowmap.api.jobs import (
    PathLike,
    Paths,
    RunOptions,
    is_config,
    job_for,
    nowhere,
    raise_failures,
)
from snowmap.codes import FILL, Array
from snowmap.config import make_config
from snowmap.errors import ConfigError, InputError, OutputError, some
from snowmap.mapping.seasons import LAYERS, NO_DATE
from snowmap.mapping.thresholds import Thresholds
from snowmap.pipeline import calibrate, commands
from snowmap.pipeline.days import band
from snowmap.pipeline.filled import basis_of, published
from snowmap.pipeline.plan import plan
from snowmap.pipeline.seasons import season_settings
from snowmap.pipeline.session import Session
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.read import Reader

Piece = tuple[Grid, Callable[[Reader, Window], Array]]  # a tile, and how to read its windows


def grid_of(cube: xr.DataArray) -> Grid:
    if cube.rio.crs is None:
        raise InputError("The cube has no CRS.\nGive it one with .rio.write_crs.")
    dx, dy = map(abs, cube.rio.resolution(recalc=True))
    corner = float(cube["x"].min()) - dx / 2, float(cube["y"].max()) + dy / 2
    return Grid.of(cube.rio.crs, Affine(dx, 0, corner[0], 0, -dy, corner[1]), cube.rio.shape)


def _read_block(
    steps: Sequence[Sequence[Piece]], grid: Grid, nodata: Any, block_info: Any
) -> Array:
    (first, last), (top, bottom), (left, right) = block_info[None]["array-location"]
    window = Window(top, left, bottom - top, right - left)
    block = np.full((last - first, window.height, window.width), nodata)
    with Reader() as reader:
        for layer, pieces in zip(block, steps[first:last], strict=True):
            for own, read in pieces:
                if (place := grid.place(own)) and (shared := place.overlap(window)):
                    target = layer[shared.within(window).slices]
                    np.copyto(target, read(reader, shared.within(place)), where=target == nodata)
    return block


def _cube(steps: Mapping[Any, Sequence[Piece]], dim: str, name: str, nodata: Any) -> xr.DataArray:
    """One mosaic of the pieces at each step."""
    grids = list(dict.fromkeys(grid for pieces in steps.values() for grid, _ in pieces))
    windows = [window for own in grids if (window := grids[0].place(own))]
    if len(windows) < len(grids):
        raise InputError(
            'The tiles\' grids do not line up.\nOpen one at a time, such as tile="h18v02".'
        )
    grid, labels = grids[0].around(windows), sorted(steps)
    chunks = da.core.normalize_chunks(
        (max(1, 4_000_000 // grid.size), 2560, 2560), (len(labels), *grid.shape)
    )  # type: ignore[no-untyped-call]
    read = partial(_read_block, [steps[label] for label in labels], grid, nodata)
    data = da.map_blocks(
        read, chunks=chunks, meta=np.empty((0, 0, 0), nodata.dtype), name=f"{name}-{nowhere().name}"
    )  # type: ignore[no-untyped-call]
    y, x = grid.centres()
    coords = {dim: pd.to_datetime(labels) if dim == "time" else labels, "y": y, "x": x}
    cube = xr.DataArray(data, coords, (dim, "y", "x"), name)
    cube.rio.write_crs(grid.crs, inplace=True).rio.write_transform(grid.transform, inplace=True)
    cube.rio.write_nodata(nodata, inplace=True)
    return cube


def _scenes(scenes: Any, grid: Grid, cut: Array | None, reader: Reader, window: Window) -> Array:
    codes = reader.mosaic(scenes, grid, window)
    return codes if cut is None else np.where(cut[window.slices] > 0, np.uint8(FILL), codes)


def open_ndsi(
    source: Paths,
    *,
    tile: str | None = None,
    cloud_masked: bool | None = None,
    **options: Unpack[RunOptions],
) -> xr.DataArray:
    """Rasters as a lazy (time, y, x) cube of NDSI codes: 0 to 100, and flags above.

    `source` is files and folders, or a config, whose region and mask then apply. The rasters are
    checked as for `snowmap map`.
    """
    job = job_for("map", source, None, {"rasters": {"cloud_masked": cloud_masked}}, options)
    job = replace(job, dry_run=True, config=job.config.model_copy(update={"output": nowhere()}))
    steps = defaultdict(list)
    with commands.open_session(job, "open") as session:
        planned = [s for s in plan(session, Thresholds(1)) if tile in (None, s.sheet.name)]
        for sheet, days in ((series.sheet, series.days.values()) for series in planned):
            cut = sheet.layer("cut", sheet.grid.whole)
            for day in (day for day in days if day.date in job.span):
                steps[day.date].append((sheet.grid, partial(_scenes, day.scenes, sheet.grid, cut)))
    raise_failures(session.summary)
    if not steps:
        raise InputError(f"{job.source}: no raster has that tile or those dates.\nAsk for others.")
    cube = _cube(steps, "time", "ndsi", np.uint8(FILL))
    return cube.assign_attrs(simulated=1) if planned[0].sheet.simulated else cube


def _file(path: str, reader: Reader, window: Window) -> Array:
    return reader.stored(band(path), window)


def _is_current(session: Session, kind: str) -> bool:
    """Whether the outputs of a kind are what the config and the rasters would give now."""
    workspace, config = session.workspace, session.config
    if not session.configured:
        overview, document = workspace.data("overview"), calibrate.stored(session)
        rule = document and Thresholds.of(document).fingerprint
        return not (overview and document) or overview["fixed"] or overview["thresholds"] == rule
    if calibrate.is_due(session):
        return False
    planned = plan(session, calibrate.current_thresholds(session))
    marks = {s.key("map", day.date): day.fingerprint for s in planned for day in s.days.values()}
    own = [record.data for record in workspace.under(f"{kind}/").values()]
    if kind == "filled":
        bases = {
            basis_of(s.sheet, filled.filling) for s in planned if (filled := published(config))
        }
        if not all(data["basis"] in bases for data in own):
            return False
    if kind == "season" and any(data["settings"] != season_settings(config) for data in own):
        return False
    return all(
        record.fingerprint == marks.get(key) for key, record in workspace.under("map/").items()
    )


def _outputs(
    source: PathLike, kind: str, tile: str | None
) -> tuple[list[tuple[str, Grid, list[str], Any]], dict[str, Any]]:
    """The key, grid, files and data of each record of a kind; and attributes for the result."""
    configured = is_config(source)
    job = (
        commands.Job.of(Path(source))
        if configured
        else commands.Job(make_config({"output": source}))
    )
    with commands.open_session(replace(job, dry_run=True), "open") as session:
        workspace = session.workspace
        records = workspace.under(f"{kind}/{tile}/" if tile else f"{kind}/")
        if not records and (
            tiles := sorted({k.split("/")[1] for k in workspace.under(f"{kind}/")})
        ):
            raise OutputError(
                f'{workspace.root}: there is no tile "{tile}".\n'
                f"There are: {some(filter(None, tiles)) or 'none'}."
            )
        if not records:
            what = {"map": "maps", "filled": "filled maps", "season": "seasons"}[kind]
            raise OutputError(
                f"{workspace.root}: there are no {what} here.\nMake them with snowmap run."
            )
        if not _is_current(session, kind):
            raise OutputError(
                f"{workspace.root}: these outputs were made with another threshold, other "
                "settings or "
                "other rasters.\nRun snowmap map to renew them."
            )
        if damaged := [
            next(iter(r.files)) for key, r in records.items() if not workspace.intact(key)
        ]:
            raise OutputError(
                f"{workspace.root}: {some(damaged)} changed or went missing.\nRun snowmap run."
            )
        grids = {key.split("/")[1]: r.data["grid"] for key, r in workspace.under("map/").items()}
        overview = workspace.data("overview") or {}
        attrs = {"ndsi_threshold": next(iter(workspace.under("map/").values())).data["rule"]}
        found = [
            (
                key,
                session.grid(grids[key.split("/")[1]]),
                list(map(workspace.path, r.files)),
                r.data,
            )
            for key, r in records.items()
            if key.split("/")[1] in grids
        ]
    return found, attrs | ({"simulated": 1} if overview.get("simulated") else {})


def open_maps(
    source: PathLike, layer: Literal["snow", "filled", "age"] = "snow", *, tile: str | None = None
) -> xr.DataArray:
    """A config's or an output folder's maps, as a lazy (time, y, x) cube with its CRS.

    Tiles are joined into one mosaic. Maps of an older threshold or region are refused.
    """
    if layer not in ("snow", "filled", "age"):
        raise ConfigError(f'There is no layer "{layer}".\nAsk for "snow", "filled" or "age".')
    found, attrs = _outputs(source, "map" if layer == "snow" else "filled", tile)
    steps = defaultdict(list)
    for key, grid, files, _ in found:
        steps[key[-10:]].append((grid, partial(_file, files[layer == "age"])))
    return _cube(steps, "time", layer, np.uint8(FILL)).assign_attrs(attrs)


def open_seasons(source: PathLike, *, tile: str | None = None) -> xr.Dataset:
    """A config's or an output folder's seasons, lazily, in the form that `seasons` returns."""
    found, attrs = _outputs(source, "season", tile)
    layers = {}
    for place, (name, text) in enumerate(LAYERS.items()):
        steps = defaultdict(list)
        for key, grid, files, _ in found:
            steps[int(key[-4:])].append((grid, partial(_file, files[place])))
        layers[name] = _cube(steps, "snow_year", name, np.int16(NO_DATE)).assign_attrs(
            long_name=text
        )
    unfinished = [int(key[-4:]) for key, _, _, data in found if data["name"].endswith("partial")]
    result = xr.Dataset(layers, attrs=attrs | {"snow_year_start": found[0][3]["start"][5:]})
    return result.assign_coords(partial=result["snow_year"].isin(unfinished))
