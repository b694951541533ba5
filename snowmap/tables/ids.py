"""Cameras' ids in the names of photos, files and folders."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from snowmap.errors import InputError
from snowmap.tables.columns import Columns, is_known, plain
from snowmap.tables.layouts import is_date_part
from snowmap.tables.read import Table
from snowmap.tables.values import each, folded

_SHORTEST_INNER_ID = 3
_PHOTO = re.compile(r"\.(jpe?g|png|tiff?|avi|mp4|mov)$", re.IGNORECASE)


class KnownIds:
    def __init__(self, known: Sequence[str], files: Sequence[str] = ()) -> None:
        self.names = known
        self.spellings = {folded(name): name for name in known}
        self.in_file_names = {self.in_file_name(Path(file).stem) for file in files} - {None}

    def __contains__(self, name: str) -> bool:
        return folded(name) in self.spellings

    def starting(self, name: str) -> str | None:
        """The longest id that a name starts with, up to a separator.

        >>> KnownIds(["10", "100", "100_2"]).starting("100_20211001 (44).JPG")
        '100'
        """
        text = folded(name)
        ends = [len(text), *(separator.start() for separator in re.finditer(r"[\W_]", text))]
        starts = (text[:end] for end in sorted(ends, reverse=True))
        return next((self.spellings[start] for start in starts if start in self.spellings), None)

    def in_file_name(self, name: str) -> str | None:
        """The id that a table's name starts with, or else the only one that it holds.

        >>> KnownIds(["8", "100001"]).in_file_name("smhi-opendata_8_100001_20210901")
        '100001'
        """
        later = {self.starting(name[gap.end() :]) for gap in re.finditer(r"[\W_]", name)}
        # A shorter one is as likely to be a month, or the number of a version.
        long = [found for found in later if found and len(found) >= _SHORTEST_INNER_ID]
        return self.starting(name) or (long[0] if len(long) == 1 else None)

    def of_photo(self, path: str) -> str:
        """A photo's camera: the id that starts its name, one of its folders, or else its path."""
        *folders, name = re.split(r"[\\/]+", path)
        named = self.starting(name)
        folders = [folder for folder in folders if folder in self]
        if named and folders and folded(named) not in map(folded, folders):
            raise InputError(
                f'{path}: this photo could be from camera "{named}", by its name, or from '
                f'"{folders[-1]}", by its folder.\nGive the table a camera column.'
            )
        return named or next(iter(folders), path)

    def of_folder(self, path: str) -> str:
        """For Timelapse's RelativePath: itself or the folder that is known, else the first."""
        folders = re.split(r"[\\/]+", path.strip("\\/"))
        return next((name for name in (path, *folders) if name in self), folders[0])


def camera_ids(table: Table, columns: Columns, ids: KnownIds) -> pd.Series | None:
    """Each row's camera: from its column, else a photo's name, else the table's own name."""
    cells = table.cells
    camera = columns.find("camera")
    if camera and plain(camera) == "id" and ids.in_file_names and _numbers_rows(cells[camera]):
        camera = None
    if camera and plain(camera) == "relativepath":
        return _converted(cells[camera], ids.of_folder)
    if camera and not (ids.spellings and _holds_photos(cells[camera])):
        return cells[camera]
    candidates = cells[[camera]] if camera else cells
    for name, column in candidates.items():
        if is_known(name, "photo") or _holds_photos(column):
            found = _converted(column, ids.of_photo)
            if camera or any(value in ids for value in found.unique()):
                return found
    if ids.in_file_names:  # a file of an unknown station is then dropped, as its rows would be
        stem = Path(table.source).stem
        station = ids.in_file_name(stem) or stem
        if len(ids.in_file_names) == 1:
            _check_one_station(table, columns, ids)
        return pd.Series(station, cells.index)
    return None


def _converted(column: pd.Series, convert: Callable[[str], str]) -> pd.Series:
    return pd.Series(each(column, lambda texts: np.array([*map(convert, texts)], object)))


def _numbers_rows(column: pd.Series) -> bool:
    return len(column) > 1 and column.is_unique and all(map(str.isdigit, column))


def _holds_photos(column: pd.Series) -> bool:
    return any(map(_PHOTO.search, column.head(20)))


def _check_one_station(table: Table, columns: Columns, ids: KnownIds) -> None:
    """Refuse to take the camera from a file's name if some other column holds the cameras' ids."""
    for name, column in table.cells.items():
        values = set(column.unique()) - {""}
        understood = is_known(name) or name in columns.given.values() or is_date_part(name)
        if not understood and len(values) > 1 and all(value in ids for value in values):
            raise InputError(
                f'{table.source}: the cameras could be in the column "{name}" or in the file\'s '
                f'name.\nSet columns = {{ camera = "{name}" }} {columns.where}, or remove that '
                "column."
            )
