"""NetCDF and Zarr, with a time axis or of one day."""

from collections.abc import Sequence
from datetime import date
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyproj
import xarray as xr
from affine import Affine

from snowmap.common.arrays import Array
from snowmap.common.products import product_in
from snowmap.errors import InputError, missing_extra
from snowmap.rasters.formats.base import HDF_LOCK, Header, Layer, cf_days, is_packed, refuse_a_map
from snowmap.rasters.formats.slabs import Chunking, Slabs
from snowmap.rasters.grid import SINUSOIDAL, Grid, Window

_X = {"x", "xdim", "lon", "longitude", "easting"}
_Y = {"y", "ydim", "lat", "latitude", "northing"}
_CRS_ATTRIBUTES = ("crs_wkt", "spatial_ref", "proj4", "crs")
_ENGINE_CRS = {"SR-ORG:6974": SINUSOIDAL}  # Earth Engine's code, which PROJ does not know
_NASA_SCALES = (0.01, 0.001, 0.0001)


class Cube:
    def __init__(self, path: str) -> None:
        self.path, self._slabs = path, Slabs()
        options: dict[str, Any] = {"engine": "netcdf4"}
        if path.lower().endswith(".zarr"):
            if not find_spec("zarr"):
                raise missing_extra(f"{path}: reading Zarr", "zarr")
            options = {"engine": "zarr", "consolidated": False}
        with HDF_LOCK:
            # Undecoded, so that flags stay flags and dates stay as they were written.
            self.file = xr.open_dataset(path, decode_cf=False, cache=False, **options)
        dims = {str(dim).lower(): str(dim) for dim in self.file.dims}
        self.x = next((dims[name] for name in sorted(_X) if name in dims), "")
        self.y = next((dims[name] for name in sorted(_Y) if name in dims), "")

    def header(self) -> Header:
        with HDF_LOCK:
            maps = [v for v in self.file.data_vars.values() if {self.x, self.y} <= set(v.dims)]
            attrs = {key.lower(): value for key, value in self.file.attrs.items()}
            refuse_a_map(self.path, attrs)
            return Header(
                [layer for variable in maps for layer in self._layers(variable)],
                self._grid(maps[0]) if maps else None,
                product_in(f"{attrs.get('shortname', '')} {attrs.get('title', '')}"),
                simulated="simulated" in attrs,
                depth=max((self._chunking(str(v.name)).chunk[0] for v in maps), default=1),
            )

    def _is_time(self, name: str) -> bool:
        return "since" in str(self.file[name].attrs.get("units"))

    def _time(self, variable: xr.DataArray) -> str | None:
        others = [str(dim) for dim in variable.dims if dim not in (self.x, self.y)]
        time = next(filter(self._is_time, others), None)
        if any(variable.sizes[dim] > 1 for dim in others if dim != time):
            raise InputError(
                f"{self.path}: {variable.name} has the dimensions {', '.join(others)} "
                "beside x and y.\n"
                'Save it with one time axis, in units such as "days since 2000-01-01".'
            )
        return time

    def _layers(self, variable: xr.DataArray) -> list[Layer]:
        attrs = variable.attrs
        days: Sequence[date | None] = [None]
        time = self._time(variable) or "time"
        if time in self.file.variables and self._is_time(time):
            axis = self.file[time]
            calendar = axis.attrs.get("calendar", "standard")
            days = cf_days(np.ravel(axis.values), axis.attrs["units"], calendar)
        fill = attrs.get("_FillValue", attrs.get("missing_value"))
        scale = attrs.get("scale_factor", 1) / self._xee_scale(variable)
        packed = is_packed(scale, attrs.get("add_offset", 0))
        nodata = None if fill is None else float(fill)
        return [Layer(str(variable.name), n, day, nodata, packed) for n, day in enumerate(days)]

    def _xee_scale(self, variable: xr.DataArray) -> float:
        """The factor that undoes xarray's scaling, where Xee's scale_factor is a pixel size."""
        scale = float(variable.attrs.get("scale_factor", 1))
        if scale == 1 or variable.dtype.kind != "f":
            return 1
        pixel = np.ptp(self.file[self.x].values[:2])
        is_nasa_scale = np.isclose(scale, _NASA_SCALES).any() and not np.isclose(scale, pixel, 0.01)
        return 1 if is_nasa_scale else scale

    def _crs(self, variable: xr.DataArray) -> str | None:
        """The CRS, from CF's grid mapping or from an attribute as R's raster and Xee write it."""
        names = (variable.attrs.get("grid_mapping"), "spatial_ref", "crs")
        mapping = next((self.file[n].attrs for n in names if n in self.file.variables), {})
        # Xee's variables may still name the CRS that they had before it reprojected them.
        holders = mapping, self.file.attrs, variable.attrs
        texts = [str(attrs[key]) for attrs in holders for key in _CRS_ATTRIBUTES if key in attrs]
        try:
            if mapping.keys() & {"crs_wkt", "spatial_ref", "grid_mapping_name"}:
                return str(pyproj.CRS.from_cf(dict(mapping)).to_wkt())
            if texts:
                return str(pyproj.CRS(_ENGINE_CRS.get(texts[0], texts[0])).to_wkt())
        except pyproj.exceptions.CRSError:
            return None
        return "EPSG:4326" if self.x.lower().startswith("lon") else None

    def _axis(self, name: str) -> Array:
        """Coordinates as stored, with longitudes that jump at 0 or 180 degrees made continuous."""
        values = self.file[name].values.astype(float)
        in_degrees = name.lower().startswith("lon") or "degree" in str(self.file[name].attrs)
        return np.unwrap(values, period=360) if in_degrees else values

    def _grid(self, variable: xr.DataArray) -> Grid | None:
        """The grid, from the coordinates alone. A `transform` attribute may be out of date."""
        crs = self._crs(variable)
        if crs is None or self.x not in self.file.coords or self.y not in self.file.coords:
            return None
        axes = self._axis(self.x), self._axis(self.y)
        x, y = (axis[::-1] if axis[0] > axis[-1] else axis for axis in axes)
        spaced = [axis for axis in (x, y) if len(axis) > 1]
        uneven = any(np.ptp(np.diff(axis)) > 0.02 * np.diff(axis).mean() for axis in spaced)
        if not spaced or uneven:
            raise InputError(
                f"{self.path}: the coordinates give no regular pixel size.\n"
                "Export a regular grid of at least two pixels."
            )
        steps = [np.ptp(axis) / (len(axis) - 1) for axis in spaced]
        dx, dy = steps[0], steps[-1]  # a single row or column has square pixels
        transform = Affine(dx, 0, x[0] - dx / 2, 0, -dy, y[-1] + dy / 2)
        return Grid.of(crs, transform, (len(y), len(x)))

    def block_shape(self) -> tuple[int, int]:
        return 1024, 1024

    def _chunking(self, layer: str) -> Chunking:
        with HDF_LOCK:
            variable = self.file[layer]
            time, sizes = self._time(variable), variable.sizes
        # A variable with no chunks is one run of values, in the order of its dimensions.
        chunks = variable.encoding.get("preferred_chunks") or {**sizes, variable.dims[0]: 1}
        return Chunking(
            (sizes.get(time, 1), sizes[self.y], sizes[self.x]),
            (chunks.get(time, 1), chunks[self.y], chunks[self.x]),
            variable.dtype.itemsize,
        )

    def read(self, layer: str, step: int, window: Window) -> Array:
        return self._slabs.read(self._read_steps, layer, self._chunking(layer), step, window)

    def _read_steps(self, layer: str, steps: range, window: Window) -> Array:
        with HDF_LOCK:
            variable = self.file[layer]
            time = self._time(variable)
            x, y = self._axis(self.x), self._axis(self.y)
            picks: dict[Any, Any] = dict.fromkeys(variable.dims, 0)
            picks[self.y] = slice(None, None, -1 if y[0] < y[-1] else 1)
            picks[self.x] = slice(None, None, -1 if x[0] > x[-1] else 1)
            if time:
                picks[time] = slice(steps.start, steps.stop)
            rows, cols = window.slices
            part = variable.variable.isel(picks).isel({self.y: rows, self.x: cols}).load()
            values = np.array(
                part.transpose(..., self.y, self.x).values, copy=None, order="C", ndmin=3
            )
            scale = self._xee_scale(variable)
        if scale != 1:  # rounded, so that 41 does not come back as 40.99999
            present = values != variable.attrs.get("_FillValue")
            return np.where(present, (values.astype(float) * scale).round(4), np.nan)
        unsigned = values.dtype == np.int8 and variable.attrs.get("_Unsigned") == "true"
        return values.view(np.uint8) if unsigned else values

    def close(self) -> None:
        with HDF_LOCK:
            self.file.close()
