"""A region's cameras, labels and point tables. Each is read once, and only when it is asked for.

The readers are imported late, so that a run with nothing new never loads pandas.
"""

import uuid
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from snowmap.common.files import SUGGESTED, expand, fingerprint, sha256, stamp
from snowmap.common.products import Product
from snowmap.common.summary import Summary
from snowmap.config import CameraSettings, LabelSettings
from snowmap.errors import InputError, some
from snowmap.request import Request
from snowmap.tables.packages import package_of

if TYPE_CHECKING:
    import pandas as pd

    from snowmap.tables.cameras import Cameras
    from snowmap.tables.labels import Labels
    from snowmap.tables.read import Table


_READER = 2  # raise it when the same tables would be read in another way


class Fieldwork:
    """A Python caller may give any of the tables, in place of a config's files."""

    def __init__(
        self,
        request: Request,
        summary: Summary,
        cameras: "Cameras | None" = None,
        labels: "Table | None" = None,
        points: "pd.DataFrame | None" = None,
    ) -> None:
        self.config, self.request, self._summary = request.config, request, summary
        self._given_cameras, self._given_labels, self._given_points = cameras, labels, points
        self.products: dict[Product, str] = {}  # of the tables read so far, with a file each

    @property
    def settings(self) -> LabelSettings:
        if not self.config.labels:
            raise self.request.missing("a [labels] section", "calibration")
        return self.config.labels

    @cached_property
    def files(self) -> list[Path]:
        """The tables and packages that the config names."""
        labels, cameras, rasters = self.config.labels, self.config.cameras, self.config.rasters
        entries = [*(labels.path if labels else []), *(rasters.tables if rasters else [])]
        entries += [cameras.path] if cameras else []
        return [path for entry in entries for path in _named_by(entry)]

    @cached_property
    def package_files(self) -> list[Path]:
        """The files of any Camtrap DP packages among `files`."""
        one_a_folder = {path if path.is_dir() else path.parent: path for path in self.files}
        packages = filter(None, map(package_of, one_a_folder.values()))
        return [path for package in packages for path in package.files]

    @cached_property
    def fingerprint(self) -> str:
        """A hash that changes with any table or its settings. It reads none of the tables."""
        config = self.config
        if self._given_cameras or self._given_labels or self._given_points is not None:
            return uuid.uuid4().hex
        return fingerprint(
            [part and part.portable() for part in (config.labels, config.cameras, config.rasters)],
            [stamp(path) for path in (*self.files, *self.package_files)],
            _READER,
        )

    @cached_property
    def label_files(self) -> list[Path]:
        from snowmap.tables.camtrap import package_labels

        if self._given_labels:
            return []
        files = [package_labels(path) for path in _tables_in(self.settings.path)]
        if self.settings.sha256 and sha256(files[0]) != self.settings.sha256.lower():
            raise InputError(
                f"{files[0]}: its SHA-256 is not the one in {self.request.source}, so it is "
                "another table.\nDelete it to download it again, or remove sha256 and url."
            )
        return files

    @cached_property
    def camera_table(self) -> "Cameras | None":
        """The cameras that are listed apart from the labels."""
        from snowmap.tables.cameras import read_cameras
        from snowmap.tables.camtrap import deployments_beside

        settings, labels = self.config.cameras, self.config.labels
        if labels and not settings:
            deployments = filter(None, map(deployments_beside, self.label_files))
            settings = next((CameraSettings(path=path) for path in deployments), None)
        if not settings:
            return self._given_cameras
        cameras = read_cameras(settings, labels.timezone if labels else None)
        if not cameras.unplaced.empty:
            rows = some(f"{name} (row {row})" for row, name in cameras.unplaced["camera"].items())
            self._summary.note(f"{cameras.source}: left out for lack of a position: {rows}.")
        return cameras

    @cached_property
    def cameras(self) -> "Cameras":
        from snowmap.tables.cameras import cameras_from_labels

        if not (self.camera_table or self.config.labels):
            needed = "a [cameras] section, or labels with coordinates"
            raise self.request.missing(needed, "extraction")
        return self.camera_table or cameras_from_labels(self.labels.rows)

    @property
    def has_points(self) -> bool:
        """Whether NDSI comes from point tables, which then take the place of rasters."""
        rasters = self.config.rasters
        return self._given_points is not None or bool(rasters and rasters.tables)

    @property
    def ndsi_from(self) -> Literal["labels", "point table", "rasters"]:
        """Where the NDSI that is paired with the labels comes from."""
        if self.config.labels and self.labels.has_ndsi:
            return "labels"
        if not (self.config.rasters or self.has_points):
            raise InputError(
                f"{some(self.labels.rows['file'].unique())}: no NDSI column was found, and there "
                "are no rasters to take it from.\n"
                'Name it with --column ndsi="...", or use a config with a [rasters] section.'
            )
        return "point table" if self.has_points else "rasters"

    @cached_property
    def points(self) -> "pd.DataFrame":
        from snowmap.tables.point_tables import points_in
        from snowmap.tables.read import read_table

        rasters = self.config.rasters
        if self._given_points is not None or not rasters:
            return self._given_points
        columns = {str(role): name for role, name in rasters.columns.items()}
        points, products = points_in(
            [
                read_table(path, columns.values(), role="ndsi")
                for path in _tables_in(rasters.tables)
            ],
            columns,
            product=rasters.product,
            max_qa=rasters.max_qa,
            cloud_masked=rasters.cloud_masked,
            check_values=rasters.check_values,
        )
        self.products |= products
        return points

    @cached_property
    def labels(self) -> "Labels":
        from snowmap.tables.labels import labels_in
        from snowmap.tables.read import read_table

        settings, known = self.settings, []
        if self.has_points:
            known = [*filter(None, dict.fromkeys(self.points[["camera", "alias"]].to_numpy().flat))]
        tables = [
            read_table(p, settings.columns.values(), settings.sheet) for p in self.label_files
        ]
        tables += filter(None, [self._given_labels])
        keep = self.config.calibration.breakdowns
        labels = labels_in(tables, settings, self.camera_table, known=known, keep=keep)
        self.products |= labels.products
        for note in labels.notes:
            self._summary.note(note)
        return labels

    @cached_property
    def point_readings(self) -> "pd.DataFrame":
        """The point tables' NDSI, under the same ids as the labels and the cameras."""
        from snowmap.tables.cameras import match_names
        from snowmap.tables.point_tables import one_a_day

        known = list(self.labels.rows["camera"].unique()) if self.config.labels else []
        known += self.camera_table.names if self.camera_table else []
        readings = one_a_day(self.points, list(dict.fromkeys(known)))
        return readings.assign(camera=match_names(readings["camera"], known))


def _named_by(entry: Path) -> list[Path]:
    """What a path or glob names, less Excel's lock files. Suggestions must be named outright."""
    paths = [path for path in expand(entry) if not path.name.startswith("~$")]
    return [path for path in paths if path == entry or not path.name.endswith(SUGGESTED)]


def _tables_in(entries: list[Path]) -> list[Path]:
    """The files that paths and globs name."""
    files = []
    for entry in entries:
        if not (matches := _named_by(entry)):
            raise InputError(
                f"{entry}: no such file.\n"
                "Check the path. In a config, paths start at the config's folder."
            )
        files += matches
    return list(dict.fromkeys(files))
