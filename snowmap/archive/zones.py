"""Zones, stored as runs of pixels. A file of runs has three int64 for each: start, stop, zone."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from snowmap.common.arrays import Array, BoolArray
from snowmap.mapping.surface import Runs
from snowmap.rasters.grid import Window

ALL, UNZONED = "all", "no zone"


class ZoneWriter:
    """Writes the zones of one strip after another, from the top down."""

    def __init__(self, path: Path, width: int, features: Iterable[str]) -> None:
        self._path, self._width = path, width
        self._numbers = {zone: number for number, zone in enumerate([ALL, *features])}
        self._classes: dict[str, float] = {}  # of the zones that come from a raster
        self._runs = [np.zeros((0, 3), int)]

    def add_feature(self, zone: str, inside: BoolArray, place: Window) -> None:
        self._add(inside * self._numbers[zone], place)

    def add_classes(self, classes: Array, names: Mapping[float, str], place: Window) -> None:
        """Add the zones of a raster. `names` are in order of class, and NaN is in no zone."""
        for value, zone in names.items():
            if zone not in self._numbers:
                self._numbers[zone], self._classes[zone] = len(self._numbers), value
        numbers = np.array([*(self._numbers[zone] for zone in names.values()), 0])
        self._add(numbers[np.searchsorted(list(names), classes)], place)  # NaN sorts last

    def _add(self, numbers: Array, place: Window) -> None:
        """Encode rows as runs. A blank column on each side keeps each run within its row."""
        flat = np.pad(numbers, ((0, 0), (1, 1))).ravel()
        changes = np.flatnonzero(flat[1:] != flat[:-1]) + 1
        rows, cols = np.divmod(changes, place.width + 2)
        pixels = (rows + place.row) * self._width + (cols - 1 + place.col)
        runs = np.c_[pixels[:-1], pixels[1:], flat[changes[:-1]]]
        self._runs.append(runs[runs[:, 2] > 0])

    def end_strip(self) -> None:
        runs, self._runs = np.concatenate(self._runs), self._runs[:1]
        with self._path.open("ab") as file:
            file.write(runs[runs[:, 0].argsort(kind="stable")].astype("<i8").tobytes())

    def zones(self) -> dict[str, int]:
        """Each zone's number in the file, in the order of the tables."""
        names = sorted(self._numbers, key=lambda zone: self._classes.get(zone, -np.inf))
        return {zone: self._numbers[zone] for zone in names}


def read_runs(path: Path | None, zones: Mapping[str, int], strip: Window) -> Runs:
    """Read the runs in a strip, counted from its corner. Zones are numbered by their order."""
    first, size = strip.row * strip.width, strip.height * strip.width
    found = np.array([[first, first + size, zones[ALL]]])
    if path and path.stat().st_size:
        stored = np.memmap(path, "<i8", "r").reshape(-1, 3)
        start, stop = (bisect_left(stored[:, 0], pixel) for pixel in (first, first + size))
        found = np.concatenate([found, stored[start:stop]])
    places = np.argsort(list(zones.values()))
    return Runs(found[:, 0] - first, found[:, 1] - first, places[found[:, 2]])
