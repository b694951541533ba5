"""Join labels to NDSI, which may be in their own table, in point tables or in rasters."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from snowmap.common.arrays import Array, IntArray
from snowmap.common.products import Product
from snowmap.common.years import Span
from snowmap.config import Config
from snowmap.errors import InputError, some
from snowmap.rasters.assemble import one_instrument
from snowmap.rasters.grid import NATIVE_PIXELS, Grid, Window, tile_grid
from snowmap.rasters.ground_area import pixel_sides_km
from snowmap.rasters.overlays import Mask, Overlay
from snowmap.steps.readings import Readings
from snowmap.tables.fieldwork import Fieldwork

if TYPE_CHECKING:
    import pandas as pd

    from snowmap.tables.cameras import Cameras
    from snowmap.tables.join import Joined
    from snowmap.tables.places import Places


def join(fieldwork: Fieldwork, readings: Readings | None) -> "Pairing":
    """Prepare the join. No table is read until `Pairing.joined` or another member needs it."""
    return Pairing(fieldwork.config, fieldwork, readings)


@dataclass
class Pairing:
    config: Config
    fieldwork: Fieldwork
    _extracted: Readings | None  # None where there is no output folder

    @property
    def extracted(self) -> Readings:
        if not self._extracted:
            raise self.fieldwork.request.missing("a config with rasters", 'vary = "class"')
        return self._extracted

    @property
    def from_rasters(self) -> bool:
        return self.fieldwork.ndsi_from == "rasters"

    def joined(self, span: Span) -> "Joined":
        from snowmap.tables import join
        from snowmap.tables.point_tables import check_cloud_is_marked

        fieldwork, rasters = self.fieldwork, self.config.rasters
        labels, least = fieldwork.labels, fieldwork.settings.least_snow
        snow_labels = labels.rows[labels.rows["amount"] >= least]
        source = some(labels.rows["file"].unique())
        check_values = fieldwork.settings.check_values and (not rasters or rasters.check_values)
        if fieldwork.ndsi_from == "labels":
            if check_values:
                check_cloud_is_marked(labels.rows, snow_labels, source)
            return join.row_for_row(labels, fieldwork.camera_table, least, span, self.pixel_metres)
        if fieldwork.has_points:
            readings, cameras = self.readings, fieldwork.camera_table
            if check_values:
                check_cloud_is_marked(
                    readings, snow_labels, some(fieldwork.points["file"].unique())
                )
            return join.join(labels, readings, cameras, least, span, self.pixel_metres)
        outside = self.extracted.outside().tolist()
        return join.join(
            labels, self.readings, fieldwork.cameras, least, span, self.pixel_metres,
            outside=outside, masked=self.masked_sites,
        )  # fmt: skip

    @cached_property
    def masked_sites(self) -> list[int]:
        path = self.config.rasters.mask if self.config.rasters else None
        if not path or self.fieldwork.has_points:
            return []
        with closing(Mask(path)) as mask:
            mask.check_touches(set(self.extracted.grids))
            return [int(site) for site in np.flatnonzero(self._at_pixels(mask.on) == 1)]

    @cached_property
    def readings(self) -> "pd.DataFrame":
        """Each camera's NDSI by date, from the point tables or else the rasters."""
        fieldwork = self.fieldwork
        return fieldwork.point_readings if fieldwork.has_points else self.extracted.frame()

    @cached_property
    def places(self) -> "Places":
        from snowmap.tables.places import Places

        named = self.readings["camera"].unique() if self.fieldwork.has_points else ()
        return Places.of(self.cameras, sorted(named))

    @property
    def cameras(self) -> "Cameras | None":
        """The cameras that the readings are of. A point table needs no camera table."""
        return self.fieldwork.camera_table if self.fieldwork.has_points else self.fieldwork.cameras

    @cached_property
    def daily_labels(self) -> "pd.DataFrame":
        """One label for each camera and day, cloudy or not. Its `site` is -1 if unknown."""
        from snowmap.tables import join

        fieldwork, least = self.fieldwork, self.fieldwork.settings.least_snow
        return join.daily(fieldwork.labels, self.cameras, least)

    @cached_property
    def reading_products(self) -> dict[Product, str]:
        """The products that the `readings` come from, each with one file's name."""
        if self.fieldwork.has_points:
            return self.fieldwork.products
        return {source.product: source.name for source in self.extracted.inputs}

    @cached_property
    def products(self) -> dict[Product, str]:
        """The products that the pairs come from, each with one file's name."""
        return self.reading_products if self.from_rasters else self.fieldwork.products

    @cached_property
    def instrument(self) -> str | None:
        return one_instrument({found.instrument: file for found, file in self.products.items()})

    @property
    def simulated(self) -> bool:
        return self.from_rasters and any(source.simulated for source in self.extracted.inputs)

    @property
    def _grids(self) -> list[Grid]:
        """The rasters' grids or, without rasters, the instrument's own. The default is MODIS's."""
        if self.from_rasters:
            return self.extracted.grids
        return [tile_grid(0, 0, 3000 if self.instrument == "VIIRS" else 2400)]

    @cached_property
    def pixel_metres(self) -> float:
        """The size of the pixels that the NDSI is from. Resampling makes them no smaller."""
        if not self.from_rasters:
            return self._grids[0].dx
        sizes = [1000 * max(pixel_sides_km(grid)) for grid in self._grids]
        return max([NATIVE_PIXELS.get(self.instrument or "", 0), *sizes])

    def pixel_groups(self, pairs: "pd.DataFrame") -> IntArray:
        """A group number for each pair. Cameras in one pixel have the same number."""
        from snowmap.tables.pixels import pixel_groups

        from_points = self.fieldwork.has_points and not self.fieldwork.labels.has_ndsi
        readings = self.fieldwork.point_readings if from_points else pairs
        return pixel_groups(pairs, readings, [grid.rows_and_cols for grid in self._grids])

    @property
    def place_classes(self) -> Array:
        """The class raster's value at each place, or NaN where it has none."""
        sites = self.places.first_site
        if not self.config.calibration.class_raster:
            return np.full(len(sites), np.nan)
        return np.asarray(np.r_[self.site_classes, np.nan][sites])

    @cached_property
    def site_classes(self) -> Array:
        path, breaks = self.config.calibration.class_raster, self.config.calibration.class_breaks
        assert path
        with closing(Overlay(path)) as overlay:
            classes = self._at_pixels(lambda pixel: overlay.classes(pixel, breaks))
        if np.isnan(classes).all():
            raise InputError(
                f"{path}: it has no value at any camera.\nCheck its extent, CRS and nodata."
            )
        return classes

    def _at_pixels(self, read: Callable[[Grid], Array]) -> Array:
        """A layer at each site's NDSI pixel, read as the maps read it."""
        values = np.full(len(self.extracted.sites.camera), np.nan)
        for grid in self.extracted.grids:
            for site, row, col in zip(*self.extracted.sites.locate(grid), strict=True):
                if np.isnan(values[site]):
                    values[site] = read(grid.crop(Window(int(row), int(col), 1, 1)))[0, 0]
        return values
