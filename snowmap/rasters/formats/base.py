"""The interface that the reader of every file format has."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from typing import Protocol

from snowmap.common.arrays import Array
from snowmap.errors import InputError
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.partial import PartialRaster

# Two threads in the HDF5 or NetCDF libraries crash them, and Dask workers have threads.
HDF_LOCK = threading.RLock()


@dataclass(frozen=True)
class Layer:
    name: str
    step: int = 0  # band or time index
    day: date | None = None
    nodata: float | None = None
    packed: bool = False  # has a scale or an offset that snow cover layers never have


@dataclass(frozen=True)
class Header:
    layers: list[Layer]
    grid: Grid | None  # None: not georeferenced
    product: str | None = None
    day: date | None = None
    legend: str = ""  # the file's own words for what its one layer holds
    simulated: bool = False
    part: PartialRaster | None = None
    depth: int = 1  # steps that are compressed together
    is_granule: bool = False  # NASA's own, by its metadata, its grid and its type


class Container(Protocol):
    def header(self) -> Header: ...

    def block_shape(self) -> tuple[int, int] | None:
        """The unit of storage, or None if reading in pieces saves nothing."""

    def read(self, layer: str, step: int, window: Window) -> Array: ...

    def close(self) -> None: ...


def refuse_a_map(path: str, tags: Collection[str]) -> None:
    if "ndsi_threshold" in tags:
        raise InputError(
            f"{path}: this is a map that snowmap made, not NDSI.\n"
            "Keep output folders and exports out of the rasters' paths."
        )


def is_packed(scale: float, offset: float) -> bool:
    return round(float(scale), 6) not in (1, 0.01) or offset != 0


def cf_days(values: Array, units: str, calendar: str = "standard") -> list[date]:
    """The days of a time axis as they are written, whatever its calendar is called."""
    import cftime

    if units.startswith("nano"):  # xarray writes these, and cftime stops at microseconds
        values, units = values // 1000, units.replace("nano", "micro")
    return [date(t.year, t.month, t.day) for t in cftime.num2date(values, units, calendar)]


def iso_date(text: str) -> date | None:
    """Parse a year-month-day date, with or without leading zeros, and a time after it."""
    day, _, _ = text.strip().replace("T", " ").partition(" ")
    try:
        return datetime.strptime(day, "%Y-%m-%d").date()
    except ValueError:
        return None
