"""NASA's own granules: HDF4 for MODIS, HDF5 for VIIRS."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from snowmap.codes import Array
from snowmap.errors import missing_extra
from snowmap.products import product_in
from snowmap.rasters.formats.base import HDF_LOCK, Header, Layer, iso_date
from snowmap.rasters.formats.checksums import check_hdf4
from snowmap.rasters.grid import SINUSOIDAL, Grid, Window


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


class Hdf4:
    def __init__(self, path: str) -> None:
        try:
            from pyhdf.SD import SD
        except ImportError:
            raise missing_extra(f"{path}: reading HDF4 on this platform", "hdf4") from None
        with HDF_LOCK:
            self.path, self.file = path, SD(path)
        # Whole layers are one compressed stream: a handle kept open reads on from where it was.
        self.layers: dict[str, Any] = {}

    def header(self) -> Header:
        check_hdf4(self.path)
        with HDF_LOCK:
            attributes, names = self.file.attributes(), list(self.file.datasets())

        def value(key: str) -> str:
            core = attributes.get("CoreMetadata.0", "")
            match = re.search(rf'= {key}\s.*?VALUE\s+= "([^"]*)"', core, re.DOTALL)
            return match[1] if match else ""

        return Header(
            [Layer(name, nodata=255) for name in names],
            _grid(attributes.get("StructMetadata.0", "")),
            product_in(value("SHORTNAME")),
            iso_date(value("RANGEBEGINNINGDATE")),
        )

    def block_shape(self) -> None:
        return None

    def read(self, layer: str, step: int, window: Window) -> Array:
        with HDF_LOCK:
            if layer not in self.layers:
                self.layers[layer] = self.file.select(layer)
            start, size = [int(n) for n in window[:2]], [int(n) for n in window[2:]]
            return np.asarray(self.layers[layer].get(start, size)).reshape(size)

    def close(self) -> None:
        with HDF_LOCK:
            while self.layers:
                self.layers.popitem()[1].endaccess()
            self.file.end()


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
            structure, attributes = self.variables.get("StructMetadata.0"), vars(self.file)
            return Header(
                [Layer(name, nodata=255) for name, own in self.variables.items() if own.ndim == 2],
                None if structure is None else _grid(_text(structure[...])),
                product_in(str(attributes.get("ShortName", ""))),
                iso_date(str(attributes.get("RangeBeginningDate", ""))),
            )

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
