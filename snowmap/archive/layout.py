"""What stays the same on every day of a grid: what is left out, thresholds by class, and zones."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from snowmap.build import Kind, Scratch
from snowmap.codes import MASKED, OUTSIDE, Array
from snowmap.config import Config, RegionSettings
from snowmap.errors import InputError, some
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters import overlays
from snowmap.rasters.grid import Grid
from snowmap.rasters.polygons import box_polygon, burn, burn_nearby, project, read_polygons

ALL, UNZONED = "all", "no zone"


@dataclass(frozen=True)
class Layout:
    """Each zone's patches, and the names of the stored arrays that the config needs."""

    zones: dict[str, list[int]] = field(default_factory=lambda: {ALL: [0]})
    left_out: str | None = None  # OUTSIDE, MASKED or 0
    class_thresholds: str | None = None
    patches: str | None = None

    @property
    def arrays(self) -> tuple[str | None, str | None, str | None]:
        return self.left_out, self.class_thresholds, self.patches


LAYOUTS = Kind("layouts", Layout, memo=True)


def region_polygons(region: RegionSettings) -> Any:
    if region.boundary:
        return read_polygons(region.boundary)
    return box_polygon(region.bbox) if region.bbox else None


class _Patches:
    """Zones may overlap, so each pixel gets the number of the set of zones that it is in."""

    def __init__(self, zones: Iterable[str]) -> None:
        self.sets = [frozenset[str]()]  # by number
        self._numbers = {self.sets[0]: 0}
        self._order: dict[str, tuple[int, float]] = {zone: (0, n) for n, zone in enumerate(zones)}

    def add(
        self, patches: Array, pixels: Array, zone: str, order: tuple[int, float] = (0, 0)
    ) -> None:
        self._order.setdefault(zone, order)
        old, index = np.unique(patches[pixels], return_inverse=True)
        patches[pixels] = np.array([self._number(self.sets[n] | {zone}) for n in old], int)[index]

    def _number(self, zones: frozenset[str]) -> int:
        if zones not in self._numbers:
            self._numbers[zones] = len(self.sets)
            self.sets.append(zones)
        return self._numbers[zones]

    def zones(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {
            z: [] for z in sorted(self._order, key=self._order.__getitem__)
        }
        for number, zones in enumerate(self.sets):
            for zone in zones:
                found[zone].append(number)
        return {ALL: list(range(len(self.sets)))} | found


def make_layout(grid: Grid, config: Config, thresholds: Thresholds, scratch: Scratch) -> Layout:
    region, calibration = config.region, config.calibration
    polygons = region_polygons(region)
    shapes = [] if polygons is None else project(polygons, grid.crs)
    features = _features(polygons, shapes, region)
    mask_path = config.rasters and config.rasters.mask
    paths = {}
    for name, dtype, needed in (
        ("left_out", np.uint8, shapes or mask_path),
        ("class_thresholds", np.uint8, thresholds.by_class),
        ("patches", np.uint32, features or region.zone_raster),
    ):
        if needed:
            paths[name] = scratch.new()
            np.lib.format.open_memmap(paths[name], "w+", dtype, grid.shape).flush()
    patches, inside_any = _Patches(features), False
    with ExitStack() as stack:

        def overlay(path: Path | None) -> overlays.Overlay | None:
            return stack.enter_context(closing(overlays.Overlay(path))) if path else None

        mask = mask_path and stack.enter_context(closing(overlays.Mask(mask_path)))
        classes, bands = overlay(calibration.class_raster), overlay(region.zone_raster)
        for strip in grid.strips(2_000_000):
            part = grid.crop(strip)
            inside = burn(shapes, part) if shapes else np.ones(part.shape, bool)
            inside_any |= bool(inside.any())
            masked = mask.on(part) if mask else False
            layers = {"left_out": np.where(inside, np.where(masked, MASKED, 0), OUTSIDE)}
            if classes:
                layers["class_thresholds"] = thresholds.for_classes(
                    classes.classes(part, calibration.class_breaks)
                )
            layers["patches"] = zoned = np.zeros(part.shape, np.uint32)
            for name, parts in features.items():
                for window, burnt in burn_nearby(parts, part):
                    patches.add(zoned[window.slices], burnt, name)
            if bands:
                numbers = bands.classes(part, region.zone_breaks, region.zone_nodata)
                for number in np.unique(numbers[inside & ~np.isnan(numbers)]):
                    name = overlays.class_name(number, region.zone_breaks)
                    patches.add(zoned, inside & (numbers == number), name, (1, number))
                patches.add(zoned, inside & np.isnan(numbers), UNZONED, (2, 0))
            for name, path in paths.items():
                _write_rows(path, strip.row, layers[name])
    if not inside_any:
        raise InputError(
            f"{region.boundary or 'bbox'}: the region holds no pixel's centre.\n"
            "Use a larger region."
        )
    return Layout(patches.zones(), **{name: scratch.keep(path) for name, path in paths.items()})


def _write_rows(path: Path, row: int, values: Array) -> None:
    # Not through the memory map, where a full disk would kill the process.
    layer = np.load(path, mmap_mode="r")
    with path.open("r+b") as file:
        file.seek(layer.offset + row * layer.strides[0])
        file.write(values.astype(layer.dtype).tobytes())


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
