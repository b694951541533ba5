"""NetCDF and Zarr, with a time axis or of one day."""

from datetime import date
from importlib.util import find_spec
from typing import Any

import cftime
import numpy as np
import pyproj
import xarray as xr
from affine import Affine

from snowmap.codes import Array
from snowmap.errors import InputError, missing_extra
from snowmap.products import product_in
from snowmap.rasters.formats.base import HDF_LOCK, Header, Layer, is_packed
from snowmap.rasters.grid import Grid, Window

_X, _Y = {"x", "xdim", "lon", "longitude"}, {"y", "ydim", "lat", "latitude"}


class Cube:
    def __init__(self, path: str) -> None:
        self.path = path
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
            return Header(
                [layer for variable in maps for layer in self._layers(variable)],
                self._grid(maps[0]) if maps else None,
                product_in(f"{attrs.get('shortname', '')} {attrs.get('title', '')}"),
                simulated="simulated" in attrs,
            )

    def _time(self, variable: xr.DataArray) -> str | None:
        others = [str(dim) for dim in variable.dims if dim not in (self.x, self.y)]
        timed = [dim for dim in others if "since" in str(self.file[dim].attrs.get("units"))][:1]
        if any(variable.sizes[dim] > 1 for dim in others if dim not in timed):
            raise InputError(
                f"{self.path}: {variable.name} has the dimensions {', '.join(others)} beside x "
                "and y.\n"
                'Save it with one time axis, in units such as "days since 2000-01-01".'
            )
        return timed[0] if timed else None

    def _layers(self, variable: xr.DataArray) -> list[Layer]:
        attrs = variable.attrs
        days: list[date | None] = [None]
        time = self._time(variable) or "time"
        if time in self.file.variables and "since" in str(self.file[time].attrs.get("units")):
            axis = self.file[time]
            calendar = axis.attrs.get("calendar", "standard")
            values, units = np.ravel(axis.values), axis.attrs["units"]
            if units.startswith("nano"):  # xarray writes these, and cftime stops at microseconds
                values, units = values // 1000, units.replace("nano", "micro")
            days = [date(t.year, t.month, t.day) for t in cftime.num2date(values, units, calendar)]
        fill = attrs.get("_FillValue", attrs.get("missing_value"))
        packed = is_packed(attrs.get("scale_factor", 1), attrs.get("add_offset", 0))
        nodata = None if fill is None else float(fill)
        return [Layer(str(variable.name), n, day, nodata, packed) for n, day in enumerate(days)]

    def _crs(self, variable: xr.DataArray) -> str | None:
        names = (variable.attrs.get("grid_mapping"), "spatial_ref", "crs")
        holder = next((self.file[name] for name in names if name in self.file.variables), None)
        if holder is not None:
            try:
                return str(pyproj.CRS.from_cf(dict(holder.attrs)).to_wkt())
            except pyproj.exceptions.CRSError:
                return None
        return "EPSG:4326" if self.x.lower().startswith("lon") else None

    def _grid(self, variable: xr.DataArray) -> Grid | None:
        """From the coordinates alone: a `transform` attribute may be left from an earlier grid."""
        crs = self._crs(variable)
        if crs is None or self.x not in self.file.coords or self.y not in self.file.coords:
            return None
        x, y = (np.sort(self.file[name].values.astype(float)) for name in (self.x, self.y))
        steps = [np.ptp(axis) / (len(axis) - 1) for axis in (x, y) if len(axis) > 1]
        if not steps or any(
            len(axis) > 1 and np.ptp(np.diff(axis)) > 0.02 * np.diff(axis).mean() for axis in (x, y)
        ):
            raise InputError(
                f"{self.path}: the coordinates give no regular pixel size.\n"
                "Export a regular grid of at least two pixels."
            )
        dx, dy = steps[0], steps[-1]
        transform = Affine(dx, 0, x[0] - dx / 2, 0, -dy, y[-1] + dy / 2)
        return Grid.of(crs, transform, (len(y), len(x)))

    def block_shape(self) -> tuple[int, int]:
        return 1024, 1024

    def read(self, layer: str, step: int, window: Window) -> Array:
        with HDF_LOCK:
            variable = self.file[layer]
            time = self._time(variable)
            x, y = self.file[self.x].values, self.file[self.y].values
            picks: dict[Any, Any] = {dim: step if dim == time else 0 for dim in variable.dims}
            picks[self.y] = slice(None, None, -1 if y[0] < y[-1] else 1)
            picks[self.x] = slice(None, None, -1 if x[0] > x[-1] else 1)
            day = variable.variable.isel(picks).transpose(self.y, self.x)
            values = np.array(day[window.slices].values)
        unsigned = values.dtype == np.int8 and variable.attrs.get("_Unsigned") == "true"
        return values.view(np.uint8) if unsigned else values

    def close(self) -> None:
        with HDF_LOCK:
            self.file.close()
