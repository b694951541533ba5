"""What stays the same on every day of a grid: what is left out, thresholds by class, and zones."""

import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from snowmap.archive.zones import ALL, UNZONED, ZoneWriter
from snowmap.common.arrays import Array, BoolArray
from snowmap.common.codes import MASKED, OUTSIDE
from snowmap.config import Config, RegionSettings
from snowmap.errors import InputError, some
from snowmap.incremental import Kind, Scratch
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters import overlays
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.polygons import box_polygon, burn, burn_nearby, project, read_polygons

# Pixels' centres are moved this share of a pixel to the north, and a third of it to the west. One
# that lies on the edge between two shapes is then in just one of them.
NUDGE = 1e-7
STRIP_PIXELS = 2_000_000


@dataclass(frozen=True)
class Layout:
    """Each zone's number, and the names of the stored arrays that the config needs."""

    zones: dict[str, int] = field(default_factory=lambda: {ALL: 0})
    left_out: str | None = None  # OUTSIDE, MASKED or 0
    class_thresholds: str | None = None
    zone_runs: str | None = None

    @property
    def arrays(self) -> tuple[str | None, str | None, str | None]:
        return self.left_out, self.class_thresholds, self.zone_runs


LAYOUTS = Kind("region layouts", Layout, is_cache=True)


def region_polygons(region: RegionSettings) -> Any:
    if region.boundary:
        return read_polygons(region.boundary, region.layer, region.zone_column)
    return box_polygon(region.bbox) if region.bbox else None


def make_layout(
    grid: Grid, config: Config, thresholds: Thresholds, scratch: Scratch, nudge: float = NUDGE
) -> Layout:
    region, calibration = config.region, config.calibration
    polygons = region_polygons(region)
    shapes = [] if polygons is None else project(polygons, grid.crs)
    features = _features(polygons, shapes, region)
    mask_path = config.rasters and config.rasters.mask
    class_raster = calibration.class_raster if thresholds.by_class else None
    paths = {}
    for name, needed in (
        ("left_out", shapes or mask_path),
        ("class_thresholds", thresholds.by_class),
    ):
        if needed:
            paths[name] = scratch.new()
            np.lib.format.open_memmap(paths[name], "w+", np.uint8, grid.shape).flush()
    runs_path, inside_any = scratch.new(), False
    zones = ZoneWriter(runs_path, grid.width, features)
    with ExitStack() as stack:

        def overlay(path: Path | None) -> overlays.Overlay | None:
            return stack.enter_context(closing(overlays.Overlay(path))) if path else None

        mask = mask_path and stack.enter_context(closing(overlays.Mask(mask_path)))
        classes, bands = overlay(class_raster), overlay(region.zone_raster)
        for strip in grid.strips(STRIP_PIXELS):
            part = grid.crop(strip)
            nudged = replace(
                part, north=part.north + nudge * part.dy, west=part.west - nudge / 3 * part.dx
            )
            inside = burn(shapes, nudged) if shapes else np.ones(part.shape, bool)
            inside_any |= bool(inside.any())
            masked = mask.on(part) if mask else False
            layers = {"left_out": np.where(inside, np.where(masked, MASKED, 0), OUTSIDE)}
            if classes:
                layers["class_thresholds"] = thresholds.for_classes(
                    classes.classes(part, calibration.class_breaks)
                )
            for name, path in paths.items():
                _write_rows(path, grid, strip, layers[name])
            for name, parts in features.items():
                for window, burnt in burn_nearby(parts, nudged):
                    zones.add_feature(name, burnt, window._replace(row=strip.row + window.row))
            if bands:
                zones.add_classes(*_raster_zones(bands, part, inside, region), strip)
            zones.end_strip()
    if not inside_any:
        raise InputError(
            f"{region.boundary or 'bbox'}: the region holds no pixel's centre.\n"
            "Use a larger region."
        )
    if features or bands:
        paths["zone_runs"] = runs_path
    return Layout(zones.zones(), **{name: scratch.keep(path) for name, path in paths.items()})


def _raster_zones(
    raster: overlays.Overlay, part: Grid, inside: BoolArray, region: RegionSettings
) -> tuple[Array, dict[float, str]]:
    """Each pixel's class, and the classes' names. Land in no zone is the class infinity."""
    classes = raster.classes(part, region.zone_breaks, region.zone_nodata)
    found = np.unique(classes[inside & ~np.isnan(classes)]).tolist()
    names = {number: overlays.class_name(number, region.zone_breaks) for number in found}
    classes[np.isnan(classes)], classes[~inside] = np.inf, np.nan
    return classes, names | {np.inf: UNZONED}


def _write_rows(path: Path, grid: Grid, strip: Window, values: Array) -> None:
    # Not through a memory map, where a full disk would kill the process.
    with path.open("r+b") as file:
        file.seek((strip.row - grid.height) * grid.width, os.SEEK_END)
        file.write(values.astype(np.uint8).tobytes())


def _features(polygons: Any, shapes: list[Any], region: RegionSettings) -> dict[str, list[Any]]:
    if not region.zone_column:
        return {}
    columns = {name.casefold(): name for name in polygons.columns if name != "geometry"}
    if region.zone_column.casefold() not in columns:
        raise InputError(
            f'{region.boundary}: there is no column "{region.zone_column}".\n'
            f"Set zone_column to one of {some(columns.values(), 15)}."
        )
    names = polygons[columns[region.zone_column.casefold()]].convert_dtypes().astype("string")
    features: dict[str, list[Any]] = {}
    for name, shape in zip(names.fillna("").str.strip(), shapes, strict=True):
        if name in (ALL, UNZONED):
            raise InputError(
                f'{region.boundary}: the zone name "{name}" is snowmap\'s own.\nRename it.'
            )
        features.setdefault(name or "unnamed", []).append(shape)
    return features
