"""Values on a grid, as xarray and rioxarray hold them."""

from typing import Any

import numpy as np
import rioxarray  # noqa: F401 (adds .rio)
import xarray as xr

from snowmap.common.bands import Band
from snowmap.rasters.grid import Grid


def data_array(data: Any, grid: Grid, band: Band, **steps: Any) -> xr.DataArray:
    """`steps` are the labels of any axis before y and x, such as `time=dates`."""
    y, x = grid.centres()
    coords = {**steps, "y": y, "x": x}
    array = xr.DataArray(data, coords, tuple(coords), band.name, band.attributes)
    array.rio.write_crs(grid.crs, inplace=True).rio.write_transform(grid.transform, inplace=True)
    array.rio.write_nodata(np.dtype(band.dtype).type(band.nodata), inplace=True)
    return array
