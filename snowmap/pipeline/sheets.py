"""A sheet is the grid of one series of maps: the region, a tile, or the mosaic of everything."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import astuple, dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from snowmap import __version__
from snowmap.codes import Array
from snowmap.errors import InputError
from snowmap.files import fingerprint, require, stamp
from snowmap.mapping.thresholds import Thresholds
from snowmap.pipeline.layers import ALL, METHOD, make_layers, region_polygons
from snowmap.pipeline.session import Session
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.ground_area import pixel_km2
from snowmap.rasters.overlays import Mask
from snowmap.rasters.polygons import bounds_of, project


@dataclass(frozen=True)
class Sheet:
    name: str  # a tile, or ""
    grid: Grid
    thresholds: Thresholds
    layers: Mapping[str, Any]  # from `make_layers`
    cache: Path
    max_qa: int | None
    simulated: bool

    @cached_property
    def recipe(self) -> str:
        """All that decides a map's pixels, other than the day's scenes."""
        cuts = self.layers.get("cut"), self.layers.get("cuts")
        return fingerprint(astuple(self.grid), astuple(self.thresholds), cuts, self.max_qa)

    @cached_property
    def trimmings(self) -> str:
        """What else goes into a day's outputs. A frozen day can follow a change in these."""
        return fingerprint(self.layers.get("patches"), self.layers["zones"], self.simulated)

    @property
    def folder(self) -> str:
        return f"{self.name}/" if self.name else ""

    @property
    def zones(self) -> list[str]:
        return list(self.layers["zones"])

    def layer(self, name: str, window: Window) -> Array | None:
        if name not in self.layers:
            return None
        return np.array(np.load(self.cache / self.layers[name], mmap_mode="r")[window.slices])

    def holds(self, lon: Array, lat: Array) -> Array:
        """Which points lie on the sheet's land: inside the region, and not masked."""
        points, rows, cols = self.grid.locate(lon, lat)
        if "cut" not in self.layers:
            return points
        cut = np.load(self.cache / self.layers["cut"], mmap_mode="r")
        return np.compress(cut[rows, cols] == 0, points)

    def threshold(self, day: date, window: Window) -> float | Array:
        cuts = self.layer("cuts", window)
        return self.thresholds.on(day) if cuts is None else cuts

    def ground(self, window: Window) -> tuple[Array, Array | None, int]:
        """The last arguments of the functions in `mapping.areas`."""
        patches = self.layer("patches", window)
        return pixel_km2(self.grid.crop(window)), patches, len(self.layers["zones"][ALL])

    def by_zone(self, by_patch: Array) -> list[Any]:
        return [by_patch[own].sum(0).round(6).tolist() for own in self.layers["zones"].values()]

    def tags(self, day: date | None = None) -> dict[str, object]:
        thresholds = self.thresholds
        tags: dict[str, object] = {
            "NDSI_THRESHOLD": f"{thresholds.on(day) if day else thresholds.regional:g}",
            "SNOWMAP_VERSION": __version__,
        }
        if day:
            tags["DATE"] = day
        if thresholds.by_class:
            pairs = (f"{number:g}: {cut:g}" for number, cut in thresholds.by_class)
            tags["NDSI_THRESHOLD_BY_CLASS"] = ", ".join(pairs)
        if self.simulated:
            tags["SIMULATED"] = "Made from simulated data"
        return tags


def has_region(session: Session) -> bool:
    return bool(session.config.region.boundary or session.config.region.bbox)


def region_window(session: Session, grid: Grid) -> Window:
    """The region's pixels on a grid, which may lie partly or wholly off it."""
    region = session.config.region
    mark = fingerprint(region.bbox, region.boundary and stamp(require(region.boundary)), METHOD)
    # In degrees, the region is sought within half a turn of the grid's middle.
    middle = round(grid.west + grid.width * grid.dx / 2, 6) if grid.in_degrees else None

    def bounds() -> list[float]:
        return bounds_of(project(region_polygons(region), grid.crs), middle)

    key = f"region/{fingerprint(grid.crs, middle)}"
    return grid.centred_in(session.workspace.memo(key, mark, bounds))


def check_mask(session: Session, grids: Iterable[Grid]) -> None:
    """Refuse a mask that touches none of the rasters' grids."""
    if not (path := session.inventory.settings.mask) or not (grids := set(grids)):
        return

    def check() -> None:
        with closing(Mask(path)) as mask:
            mask.check_touches(grids)

    mark = fingerprint(stamp(require(path)), sorted(map(session.grid_key, grids)))
    session.workspace.memo("mask", mark, check)


def sheet_grid(session: Session, examples: Mapping[Grid, str], earlier: Grid | None) -> Grid:
    """The one grid for inputs on these grids, given with a file of each."""
    first, windows = next(iter(examples)), []
    for grid, path in examples.items():
        if not (window := first.place(grid)):
            raise InputError(
                f"{examples[first]} and {path} are on grids that do not line up, and snowmap never "
                "resamples.\nExport both with one CRS, pixel size and origin, or map them apart."
            )
        windows.append(window)
    grid = first.around(windows)
    if has_region(session):
        # Cut from the first grid, so that a later raster does not move the last digits.
        window = region_window(session, grid)
        top, left = min(own.row for own in windows), min(own.col for own in windows)
        grid = first.crop(window._replace(row=window.row + top, col=window.col + left))
    if grid.too_large:
        raise InputError(
            f"{session.source}: the mosaic would be {grid.width:,} x {grid.height:,} pixels, "
            "which is "
            "past the limit.\nUse a smaller [region]."
        )
    # Files differ in their last digits, and a late one must not move the series' grid.
    return earlier if earlier and earlier.agrees(grid) else grid


def make_sheet(
    session: Session, name: str, grid: Grid, thresholds: Thresholds, simulated: bool
) -> Sheet:
    config, workspace, rasters = session.config, session.workspace, session.inventory.settings
    region, calibration = config.region, config.calibration
    files = [region.boundary, region.zone_raster, rasters.mask, calibration.class_raster]
    layers: dict[str, Any] = {"zones": {ALL: [0]}}
    if any(files) or region.bbox:
        key = f"layers/{name}"
        mark = fingerprint(
            METHOD,
            astuple(grid),
            region.model_dump(exclude={"boundary", "zone_raster"}),
            [file and stamp(require(file)) for file in files],
            thresholds.by_class and (astuple(thresholds), calibration.class_breaks),
        )
        kept = [v for v in (workspace.data(key) or {}).values() if isinstance(v, str)]
        if not (workspace.current(key, mark) and all(workspace.cached(name) for name in kept)):
            arguments = grid, config, thresholds, workspace.scratch
            workspace.remember(
                key, mark, session.runner.one("Laying out the region", make_layers, *arguments)
            )
        layers = workspace.data(key)
    return Sheet(name, grid, thresholds, layers, workspace.scratch.cache, rasters.max_qa, simulated)
