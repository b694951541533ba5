import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.shutil
from affine import Affine

import snowmap
from snowmap.rasters.formats import open_container
from tests.helpers import DEGREES, cli, day, plain_map, read, refusal, scene, write_tif
from tests.rasters.helpers import SCENES, as_cube, terra_stack


def test_a_stack_follows_a_change_in_its_sidecar(region):
    terra_stack(region.folder / "ndsi")
    cli("map", region.settings())
    times = '{"time": ["2021-01-03", "2021-01-02", "2021-01-01"]}'
    (region.folder / "ndsi/stack.tif.aux.json").write_text(times)
    cli("map", region.config)
    assert np.array_equal(read(region.map(0)), plain_map(SCENES[2], 40))


def test_files_that_share_their_tags_keep_their_own_size_and_sidecar(tmp_path):
    first, larger, overruled = (
        write_tif(tmp_path / f"{number}.tif", scene(0, shape))
        for number, shape in enumerate([(24, 30), (30, 36), (24, 30)])
    )
    (tmp_path / "2.tif.aux.xml").write_text(
        "<PAMDataset><GeoTransform>20, 0.01, 0, 61, 0, -0.01</GeoTransform></PAMDataset>"
    )
    moved = write_tif(tmp_path / "3.tif", scene(), DEGREES @ Affine.translation(5, 0))
    in_metres = write_tif(tmp_path / "4.tif", scene(), crs="EPSG:32633")
    own = [write_tif(tmp_path / f"{n}.tif", scene(), crs=f"+proj=tmerc +lon_0={n}") for n in (7, 8)]
    for path in (first, larger, overruled, moved, in_metres, *own, first):
        grid = open_container(str(path)).header().grid
        with rasterio.open(path) as file:
            assert (grid.transform, grid.shape, grid.crs) == (file.transform, file.shape, file.crs)


@pytest.mark.parametrize("nodata", [255, None])
def test_the_last_of_four_days_is_not_taken_for_alpha(region, nodata):
    days = np.stack([scene(number) for number in range(4)])
    names = [str(day(number)) for number in range(4)]
    path = write_tif(region.folder / "ndsi/stack.tif", days, nodata=nodata, names=names)
    with rasterio.open(path) as file:
        assert file.colorinterp[-1].name == "alpha"
    assert np.array_equal(snowmap.open_ndsi(path), days)


def test_a_true_alpha_band_hides_its_pixels(region):
    alpha = np.where(scene(1) > 100, 0, 255).astype("u1")
    write_tif(region.raster(0), [scene(), alpha], nodata=None, alpha="yes")
    assert np.array_equal(snowmap.open_ndsi(region.raster(0))[0], np.where(alpha, scene(), 255))


@pytest.mark.parametrize("days", [3, 4])
def test_gdals_geotiff_of_a_netcdf_cube_keeps_its_days(tmp_path, days):
    cube = as_cube().isel(time=[0, 1, 2, 0][:days]).rio.write_coordinate_system()
    cube.assign_coords(time=pd.date_range(day(0), periods=days)).to_netcdf(tmp_path / "cube.nc")
    rasterio.shutil.copy(tmp_path / "cube.nc", tmp_path / "stack.tif", "GTiff")
    assert snowmap.open_ndsi(tmp_path / "stack.tif").equals(snowmap.open_ndsi(tmp_path / "cube.nc"))


def test_a_stack_with_no_dates_says_so_whatever_its_own_name_holds(region):
    write_tif(region.raster(0), SCENES, names=["NDSI snow cover"] * 3)
    assert "it has 3 bands, and none is dated" in refusal("map", region.settings())
