"""Which files the user's paths mean."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from snowmap.common.files import expand
from snowmap.errors import InputError
from snowmap.rasters.formats import SUFFIXES


def find_rasters(entries: Iterable[Path], skip: Iterable[Path] = ()) -> list[str]:
    """The rasters in files, folders and globs, less sidecars, hidden files and `skip`."""
    found: set[str] = set()
    for entry in entries:
        if entry.is_file() and entry.suffix.lower() not in SUFFIXES and len(entry.suffixes) == 1:
            raise InputError(
                f"{entry}: snowmap does not read {entry.suffix} files as rasters.\n"
                "Give GeoTIFF, HDF, NetCDF or Zarr files, unpacked."
            )
        for match in expand(entry):
            found.update(_walk(str(match)))
    skipped = tuple(f"{path}{os.sep}" for path in skip)
    return sorted(path for path in found if not f"{path}{os.sep}".startswith(skipped))


def _is_raster(name: str) -> bool:
    return not name.startswith(".") and name[name.rfind(".") :].lower() in SUFFIXES


def _walk(top: str) -> Iterator[str]:
    if _is_raster(Path(top).name):
        yield top
        return
    for folder, folders, names in os.walk(top, followlinks=True):
        yield from (f"{folder}{os.sep}{name}" for name in folders + names if _is_raster(name))
        folders[:] = [name for name in folders if name[0] != "." and not _is_raster(name)]
