"""From a config's region and its rasters' grids to domains."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass

from snowmap.archive.domain import Domain
from snowmap.archive.full_snow import full_snow_rasters
from snowmap.archive.layout import LAYOUTS, NUDGE, Layout, make_layout, region_polygons
from snowmap.common.files import fingerprint, require, stamp
from snowmap.config import Config
from snowmap.errors import InputError
from snowmap.incremental import Builder, Key, Kind, Made
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.overlays import Mask
from snowmap.rasters.polygons import bounds_of, project
from snowmap.request import Request

BOUNDS = Kind("region bounds", list[float], is_cache=True)
ZONES_HASHES = Kind(
    "zonings", str, is_cache=True
)  # any other name that the maps have for the same zones
MASK_CHECK = Kind("mask check", bool, is_cache=True)


@dataclass(frozen=True)
class Region:
    config: Config
    request: Request
    builder: Builder

    def window(self, grid: Grid) -> Window:
        """The region's pixels on a grid, which may lie partly or wholly off it."""
        settings = self.config.region
        # In degrees, the region is sought within half a turn of the grid's middle.
        middle = round(grid.west + grid.width * grid.dx / 2, 6) if grid.in_degrees else None
        bounds = self.builder.cached(
            BOUNDS,
            Key(fingerprint(grid.crs, middle)),
            fingerprint(
                settings.portable(), settings.boundary and stamp(require(settings.boundary))
            ),
            lambda: Made(bounds_of(project(region_polygons(settings), grid.crs), middle)),
        )
        return grid.centred_in(bounds)

    def touches(self, grid: Grid) -> bool:
        return not self.config.region.is_bounded or bool(self.window(grid).overlap(grid.whole))

    def check_mask(self, grids: Iterable[Grid]) -> None:
        """Refuse a mask that touches none of the rasters' grids."""
        path = self.config.rasters and self.config.rasters.mask
        if not path or not (distinct := set(grids)):
            return

        def check() -> Made[bool]:
            with closing(Mask(path)) as mask:
                mask.check_touches(distinct)
            return Made(True)

        made_from = fingerprint(stamp(require(path)), sorted(grid.values for grid in distinct))
        self.builder.cached(MASK_CHECK, Key(), made_from, check)

    def grid_for(self, examples: Mapping[Grid, str], earlier: Grid | None) -> Grid:
        """The grid of the maps. `examples` has each input grid, with a file to name in errors."""
        first, windows = next(iter(examples)), []
        for grid, path in examples.items():
            if not (window := first.place(grid)):
                raise InputError(
                    f"{examples[first]} and {path} are on grids that do not line up, and snowmap "
                    "never resamples.\n"
                    "Export both with one CRS, pixel size and origin, or map them apart."
                )
            windows.append(window)
        grid = first.around(windows)
        if self.config.region.is_bounded:
            # Crop the first grid, so that a later raster cannot change the origin's last digits.
            window = self.window(grid)
            top, left = min(w.row for w in windows), min(w.col for w in windows)
            grid = first.crop(window._replace(row=window.row + top, col=window.col + left))
        if grid.too_large:
            raise InputError(
                f"{self.request.source}: the mosaic would be {grid.width:,} x {grid.height:,} "
                "pixels, which is past the limit.\nUse a smaller [region]."
            )
        # Files' origins differ in their last digits, and a late file must not shift the series.
        return earlier if earlier and earlier.agrees(grid) else grid

    def domain(self, tile: str, grid: Grid, thresholds: Thresholds, *, simulated: bool) -> Domain:
        layout, rasters = self._layout(tile, grid, thresholds), self.config.rasters
        paths = [self.builder.store.array(name) if name else None for name in layout.arrays]
        max_qa = rasters.max_qa if rasters else None
        left_out, class_thresholds, zone_runs = paths
        zones_hash = fingerprint(layout.zone_runs, list(layout.zones), simulated)
        if stored := self.builder.outputs(ZONES_HASHES).get(Key(zones_hash)):
            zones_hash = stored.facts
        full_snow = full_snow_rasters(self.builder).get(tile)
        return Domain(
            tile, grid, thresholds, max_qa, simulated,
            layout.zones, zones_hash, left_out, class_thresholds, zone_runs,
            full_snow if full_snow and grid.place(full_snow.grid) else None,
        )  # fmt: skip

    def _layout(self, tile: str, grid: Grid, thresholds: Thresholds) -> Layout:
        config, builder = self.config, self.builder
        mask = config.rasters and config.rasters.mask
        files = config.region.boundary, config.region.zone_raster, config.calibration.class_raster
        if not (any(files) or mask or config.region.bbox):
            return Layout()

        def make() -> Made[Layout]:
            arguments = grid, config, thresholds, builder.store.scratch
            layout = builder.runner.one("Laying out the region", make_layout, *arguments)
            return Made(layout, arrays=layout.arrays)

        made_from = fingerprint(
            grid.values,
            NUDGE,
            config.region.portable(),
            [file and stamp(require(file)) for file in (*files, mask)],
            thresholds.by_class and (thresholds.values, config.calibration.class_breaks),
        )
        # A run may need the layout both with thresholds by class and without.
        key = Key(f"{tile} by class" if thresholds.by_class else tile)
        return builder.cached(LAYOUTS, key, made_from, make)
