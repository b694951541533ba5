"""A reader for each file format. Each describes a file's layers, and reads windows of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from snowmap.errors import SnowmapError, UnreadableError
from snowmap.rasters.formats.base import Container

GDAL_SUFFIXES = {".tif", ".tiff", ".vrt"}
SUFFIXES = GDAL_SUFFIXES | {".hdf", ".h5", ".he5", ".nc", ".nc4", ".zarr"}


def needs_process(path: str) -> bool:
    """The HDF5 and NetCDF libraries work on one thread only, and a bad file can crash them."""
    return Path(path).suffix.lower() not in {*GDAL_SUFFIXES, ".hdf"}


def open_container(path: str, *, pixels_only: bool = False) -> Container:
    suffix = Path(path).suffix.lower()
    if suffix in GDAL_SUFFIXES:
        from snowmap.rasters.formats.geotiff import GeoTiff

        return GeoTiff(path, pixels_only=pixels_only)
    if suffix in (".nc", ".nc4", ".zarr"):
        from snowmap.rasters.formats.cubes import Cube

        return Cube(path)
    from snowmap.rasters.formats.granules import Hdf4, Hdf5

    return Hdf4(path) if suffix == ".hdf" else Hdf5(path)


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn any library's error into an `UnreadableError` that names the file."""
    try:
        yield
    except (SnowmapError, MemoryError):
        raise
    except Exception as error:
        cause = str(error.__cause__ or error).replace(path, "").strip(" :'.")
        raise UnreadableError(
            path, f"corrupt, cut short or not a raster ({cause}). Download it again."
        ) from error
