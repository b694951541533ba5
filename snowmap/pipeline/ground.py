"""A region's cameras, labels and pairs, each read once and only when a stage asks."""

from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from snowmap.codes import Array
from snowmap.config import CameraSettings, LabelSettings
from snowmap.errors import InputError, count, some
from snowmap.files import write_csv
from snowmap.ground import camtrap, join
from snowmap.ground.cameras import Cameras, cameras_from_labels, match_names, read_cameras
from snowmap.ground.export import csv_rows
from snowmap.ground.labels import Labels, labels_in
from snowmap.ground.pixels import pixel_groups
from snowmap.ground.point_tables import check_cloud_is_marked, one_a_day, points_in
from snowmap.ground.tables import Table, read_table
from snowmap.pipeline.extract import Extraction, update_extracted
from snowmap.pipeline.session import Session
from snowmap.pipeline.settings import tables_in
from snowmap.pipeline.sheets import check_mask
from snowmap.rasters.grid import NATIVE_PIXELS, Grid, Window, tile_grid
from snowmap.rasters.ground_area import pixel_sides_km
from snowmap.rasters.overlays import Mask, Overlay
from snowmap.years import Span


class Ground:
    def __init__(self, session: Session) -> None:
        self.session, self.config = session, session.config
        self.instruments: dict[str | None, str] = {}

    @cached_property
    def settings(self) -> LabelSettings:
        if not (labels := self.config.labels):
            raise self.session.missing("a [labels] section", "calibration")
        if labels.url and labels.sha256 and not labels.path[0].exists():
            from snowmap.fetching.download import download_table

            download_table(labels.url, labels.path[0], labels.sha256)
        return labels

    @cached_property
    def label_files(self) -> list[Path]:
        files = [camtrap.package_labels(path) for path in tables_in(self.settings.path)]
        expected = self.settings.sha256
        if expected and self.session.digest(files[0]) != expected.lower():
            raise InputError(
                f"{files[0]}: its SHA-256 is not the one in {self.session.source}, so it is "
                "another "
                "table.\nDelete it to download it again, or remove sha256 and url."
            )
        return files

    @cached_property
    def camera_table(self) -> Cameras | None:
        """The cameras that are listed apart from the labels."""
        settings = self.config.cameras
        if (
            not settings
            and self.config.labels
            and (
                path := next(filter(None, map(camtrap.deployments_beside, self.label_files)), None)
            )
        ):
            settings = CameraSettings(path=path)
        timezone = self.config.labels.timezone if self.config.labels else None
        cameras = read_cameras(settings, timezone) if settings else None
        if cameras and cameras.unplaced:
            self.session.summary.note(
                f"{cameras.source}: left out for lack of a position: {some(cameras.unplaced)}."
            )
        return cameras

    @cached_property
    def cameras(self) -> Cameras:
        if not (self.config.cameras or self.config.labels):
            raise self.session.missing(
                "a [cameras] section, or labels with coordinates", "extraction"
            )
        return self.camera_table or cameras_from_labels(self.labels.rows)

    @cached_property
    def points(self) -> pd.DataFrame | None:
        if not (rasters := self.config.rasters) or not rasters.tables:
            return None
        tables = [
            read_table(path, rasters.columns.values(), role="ndsi")
            for path in tables_in(rasters.tables)
        ]
        points, instruments = points_in(
            tables, {str(role): name for role, name in rasters.columns.items()},
            product=rasters.product, max_qa=rasters.max_qa, cloud_masked=rasters.cloud_masked,
        )  # fmt: skip
        self.instruments |= instruments
        return points

    @cached_property
    def label_tables(self) -> list[Table]:
        named, sheet = self.settings.columns.values(), self.settings.sheet
        return [read_table(path, named, sheet) for path in self.label_files]

    @cached_property
    def labels(self) -> Labels:
        settings, points = self.settings, self.points
        known = (
            []
            if points is None
            else [n for n in pd.unique(points[["camera", "alias"]].to_numpy().ravel()) if n]
        )
        keep = self.config.calibration.breakdowns
        labels = labels_in(self.label_tables, settings, self.camera_table, known=known, keep=keep)
        self.instruments |= labels.instruments
        for note in labels.notes:
            self.session.summary.note(note)
        return labels

    @cached_property
    def extraction(self) -> Extraction:
        return Extraction(self.session)

    @cached_property
    def point_readings(self) -> pd.DataFrame:
        """The point tables' NDSI, under the labels' ids."""
        labelled = list(self.labels.rows["camera"].unique()) if self.config.labels else []
        readings = one_a_day(self.points, labelled)
        return readings.assign(camera=match_names(readings["camera"], labelled))

    def write_points(self) -> None:
        """Make extracted.csv from the point tables."""
        readings, workspace = self.point_readings, self.session.workspace
        columns = ["camera", "date", "ndsi"]
        file = workspace.scratch.stage(
            lambda path: write_csv(path, columns, csv_rows(readings[columns]))
        )
        facts = {"rows": len(readings), "cameras": readings["camera"].nunique()}
        workspace.put("extracted", "points", {"extracted.csv": file}, facts)

    def joined(self, span: Span) -> join.Joined:
        labels, least = self.labels, self.settings.least_snow
        snow_labels = labels.rows[labels.rows["amount"] >= least]
        if labels.has_ndsi:
            check_cloud_is_marked(labels.rows, snow_labels, some(labels.rows["file"].unique()))
            return join.row_for_row(labels, self.camera_table, least, span, self.pixel_metres)
        if self.points is not None:
            self.write_points()
            readings = self.point_readings
            check_cloud_is_marked(readings, snow_labels, some(self.points["file"].unique()))
            return join.join(labels, readings, self.camera_table, least, span, self.pixel_metres)
        if not (rasters := self.config.rasters):
            raise InputError(
                f"{self.label_tables[0].source}: no NDSI column was found, and there are no "
                "rasters to take it "
                'from.\nName it with --column ndsi="...", or use a config with a [rasters] section.'
            )
        update_extracted(self.session, span)
        self.instruments |= {old.instrument: old.path for old in self.extraction.inputs()}
        masked: list[int] = []
        if rasters.mask:
            check_mask(self.session, self._grids())
            with closing(Mask(rasters.mask)) as mask:
                masked = np.flatnonzero(self._at_pixels(mask.on) == 1).tolist()
        readings, outside = self.extraction.frame(), self._outside().tolist()
        return join.join(
            labels, readings, self.cameras, least, span, self.pixel_metres,
            outside=outside, masked=masked,
        )  # fmt: skip

    @property
    def from_rasters(self) -> bool:
        return not self.labels.has_ndsi and self.points is None

    @property
    def _native_grid(self) -> Grid:
        """The instrument's own pixels, which are taken for MODIS's unless the inputs say."""
        return tile_grid(0, 0, 3000 if "VIIRS" in self.instruments else 2400)

    @property
    def pixel_metres(self) -> float:
        """The size of the pixels that the NDSI is from. Resampling makes them no smaller."""
        if not self.from_rasters:
            return self._native_grid.dx
        sizes = [1000 * max(pixel_sides_km(grid)) for grid in self._grids()]
        instruments = {old.instrument for old in self.extraction.inputs()}
        native = [size for name, size in NATIVE_PIXELS.items() if name in instruments]
        return max([0, *sizes, *native])

    def pixel_groups(self, pairs: pd.DataFrame) -> Array:
        """A number for each pair, which cameras in one pixel have in common."""
        grids = self._grids() if self.from_rasters else [self._native_grid]
        from_points = self.points is not None and not self.labels.has_ndsi
        readings = self.point_readings if from_points else pairs
        return pixel_groups(pairs, readings, [grid.pixels for grid in grids])

    def site_classes(self, path: Path) -> Array:
        breaks = self.config.calibration.class_breaks
        with closing(Overlay(path)) as overlay:
            classes = self._at_pixels(lambda pixel: overlay.classes(pixel, breaks))
        if np.isnan(classes).all():
            raise InputError(
                f"{path}: it has no value at any camera.\nCheck its extent, CRS and nodata."
            )
        return classes

    def _at_pixels(self, read: Callable[[Grid], Array]) -> Array:
        """A layer at each site's NDSI pixel, read as the maps read it."""
        values = np.full(len(self.cameras.sites), np.nan)
        for grid in self._grids():
            for site, row, col in zip(*self.extraction.located(grid), strict=True):
                if np.isnan(values[site]):
                    values[site] = read(grid.crop(Window(int(row), int(col), 1, 1)))[0, 0]
        return values

    def _grids(self) -> list[Grid]:
        return list(
            dict.fromkeys(
                [*(s.grid for s in self.session.inventory.scenes), *self.extraction.grids()]
            )
        )

    def _outside(self, *, swapped: bool = False) -> Array:
        lon, lat = self.extraction.lon, self.extraction.lat
        located = (
            g.locate(lat, lon) if swapped else self.extraction.located(g) for g in self._grids()
        )
        return np.setdiff1d(
            np.arange(len(lon)), [site for sites, _, _ in located for site in sites]
        )

    def check_coverage(self) -> None:
        """Name the cameras that are off the rasters, and refuse if all are."""
        sites, outside = self.cameras.sites, self._outside()
        if not len(outside):
            return
        if len(swapped := np.setdiff1d(outside, self._outside(swapped=True))):
            problem = (
                f"{self.cameras.source}: latitude and longitude look swapped for "
                f"{some(sites['camera'][swapped].unique())}: only the other way round are they "
                "on the rasters."
            )
            remedy = "Swap them."
        else:
            names = sites["camera"][outside].unique()
            problem = (
                f"{self.cameras.source}: {count(len(names), 'camera')} outside the rasters: "
                f"{some(names)}."
            )
            remedy = "Check their coordinates and CRS, and that the rasters cover them."
        if len(outside) == len(sites):
            raise InputError(f"{problem}\n{remedy}")
        self.session.summary.note(problem)

    @cached_property
    def daily_labels(self) -> pd.DataFrame:
        """One label for each camera and day, cloudy or not, with the camera's position."""
        return join.daily(self.labels, self.cameras, self.settings.least_snow, self.pixel_metres)
