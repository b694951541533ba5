"""NASA's own granules: HDF4 for MODIS, HDF5 for VIIRS."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np

from snowmap.common.arrays import Array
from snowmap.common.codes import FILL
from snowmap.common.products import instrument_of, product_in
from snowmap.rasters.formats.base import HDF_LOCK, Header, Layer, iso_date
from snowmap.rasters.formats.hdf4 import Hdf4File
from snowmap.rasters.grid import NATIVE_PIXELS, SINUSOIDAL, TOLERANCE, Grid, Window


@cache
def _grid(structure: str) -> Grid | None:
    """The grid in HDF-EOS's StructMetadata text, whose corners are outer edges."""
    fields = dict(re.findall(r"(\w+)=\(?([^\s)]+)", structure))
    if "SNSOID" not in fields.get("Projection", "SNSOID") or "UpperLeftPointMtrs" not in fields:
        return None
    width, height = int(fields["XDim"]), int(fields["YDim"])
    west, north = map(float, fields["UpperLeftPointMtrs"].split(","))
    east, south = map(float, fields["LowerRightMtrs"].split(","))
    dx, dy = (east - west) / width, (north - south) / height
    return Grid(SINUSOIDAL, west, north, dx, dy, height, width)


def _header(types: Mapping[str, Any], grid: Grid | None, short_name: str, day: str) -> Header:
    product, layers = product_in(short_name), [Layer(name, nodata=FILL) for name in types]
    pixel = NATIVE_PIXELS.get(instrument_of(product) or "")
    is_native = bool(pixel and grid and math.isclose(grid.dx, pixel, rel_tol=1e-6))
    in_bytes = {str(types[name]) for name in types if name.endswith("NDSI_Snow_Cover")} == {"uint8"}
    return Header(layers, grid, product, iso_date(day), is_granule=is_native and in_bytes)


class Hdf4:
    def __init__(self, path: str) -> None:
        self.file = Hdf4File(path)
        # A layer is one compressed stream, so it is inflated once and windows are cut from that.
        self.layer = cache(self.file.read)

    def header(self) -> Header:
        core, structure = map(self.file.attribute, ("CoreMetadata.0", "StructMetadata.0"))

        def value(key: str) -> str:
            match = re.search(rf'= {key}\s.*?VALUE\s+= "([^"]*)"', core, re.DOTALL)
            return match[1] if match else ""

        grid = _grid(structure)
        self._check_against(structure, grid)
        types = {name: dataset.dtype for name, dataset in self.file.datasets.items()}
        return _header(types, grid, value("SHORTNAME"), value("RANGEBEGINNINGDATE"))

    def _check_against(self, structure: str, grid: Grid | None) -> None:
        """The metadata has no checksum, but it must agree with the layers and with itself."""
        datasets = self.file.datasets
        listed = set(re.findall(r'DataFieldName="([^"]*)"', structure))
        # Users may add layers or remove some. Damage keeps a name's length.
        missing, unlisted = listed - datasets.keys(), datasets.keys() - listed
        if set(map(len, missing)) & set(map(len, unlisted)):
            raise ValueError("a layer's name is not the one in the metadata")
        if grid and grid.shape not in {dataset.shape for dataset in datasets.values()}:
            raise ValueError("its layers do not fit its grid")
        if grid and not math.isclose(grid.dx, grid.dy, rel_tol=TOLERANCE / max(grid.shape)):
            raise ValueError("its grid's pixels are not square")

    def block_shape(self) -> None:
        return None

    def read(self, layer: str, step: int, window: Window) -> Array:
        return self.layer(layer)[window.slices].copy()

    def close(self) -> None:
        self.layer.cache_clear()
        self.file.close()


class Hdf5:
    def __init__(self, path: str) -> None:
        from netCDF4 import Dataset  # it reads plain HDF5 too

        with HDF_LOCK:
            self.file = Dataset(path)
            self.file.set_auto_maskandscale(False)
            # By name, because the groups were renamed between versions.
            self.variables = dict(_variables(self.file))

    def header(self) -> Header:
        with HDF_LOCK:
            structure = self.variables.get("StructMetadata.0")
            attributes = {name: self.file.getncattr(name) for name in self.file.ncattrs()}
            maps = {name: found.dtype for name, found in self.variables.items() if found.ndim == 2}
            grid = None if structure is None else _grid(_text(structure[...]))
        product, day = (str(attributes.get(key, "")) for key in ("ShortName", "RangeBeginningDate"))
        return _header(maps, grid, product, day)

    def block_shape(self) -> None:
        return None

    def read(self, layer: str, step: int, window: Window) -> Array:
        with HDF_LOCK:
            return np.asarray(self.variables[layer][window.slices])

    def close(self) -> None:
        with HDF_LOCK:
            self.file.close()


def _variables(group: Any) -> Iterator[tuple[str, Any]]:
    yield from group.variables.items()
    for child in group.groups.values():
        yield from _variables(child)


def _text(value: Any) -> str:
    """A string, or an array of its characters."""
    return value if isinstance(value, str) else "".join(np.ravel(value).astype(str))
