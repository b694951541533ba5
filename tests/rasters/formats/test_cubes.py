import json

import numpy as np
import pandas as pd
import rasterio
import shapely
import xarray as xr
from pytest import approx

import snowmap
from tests.helpers import cli, plain_map, scene
from tests.rasters.helpers import SCENES, as_cube


def test_a_netcdf_whose_longitudes_jump_keeps_its_pixels_in_place(region):
    lon = (178.05 + 0.1 * np.arange(30) + 180) % 360 - 180
    coords = {"time": pd.to_datetime(["2021-01-01"]), "lat": 61 - 0.1 * np.arange(24), "lon": lon}
    (region.folder / "ndsi").mkdir()
    xr.DataArray(scene()[None], coords, name="ndsi").to_netcdf(region.folder / "ndsi/a.nc")
    cli("map", region.settings())
    with rasterio.open(region.map(0)) as file:
        assert np.array_equal(file.read(1), plain_map(scene(), 40))
        assert file.bounds[::2] == approx((178, 181))
    item = json.loads((region.out / "stac/items/snow_2021-01-01.json").read_text())
    assert item["bbox"][::2] == approx([178, -179])
    assert shapely.geometry.shape(item["geometry"]).area == approx(3 * 2.4)


def test_every_value_survives_xees_scale(tmp_path):
    values = np.resize(np.r_[10:101, np.nan], SCENES.shape).astype("f4")
    cube = as_cube().copy(data={"NDSI_Snow_Cover": values})
    cube["NDSI_Snow_Cover"].encoding = {"scale_factor": 0.0045, "grid_mapping": "spatial_ref"}
    cube.to_netcdf(path := tmp_path / "xee.nc")
    assert np.array_equal(snowmap.open_ndsi(path), np.nan_to_num(values, nan=255))
