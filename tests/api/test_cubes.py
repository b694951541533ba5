import numpy as np
import pytest
import rioxarray

import snowmap
from snowmap.errors import InputError, OutputError
from tests.helpers import ALL, cli, read


def test_cubes_line_up_with_rioxarrays(demo):
    theirs = rioxarray.open_rasterio(demo.parent / "out/maps/snow_2022-02-01.tif").squeeze(
        drop=True
    )
    ours = snowmap.open_maps(demo).sel(time="2022-02-01", drop=True)
    assert (ours == theirs).shape == theirs.shape and (ours == theirs).all()


def test_a_cube_raises_once_a_later_run_has_replaced_its_files(region):
    cli("run", config := region.add(0, 1).settings(ALL))
    maps, seasons, ndsi = (
        snowmap.open_maps(config),
        snowmap.open_seasons(config),
        snowmap.open_ndsi(config),
    )
    cli("run", config, "--force")  # which gives the same bytes
    assert maps.equals(snowmap.classify(ndsi, maps.ndsi_threshold))
    cli("run", region.add(1, seed=1).settings(ALL, 60))
    for cube, error in ((maps, OutputError), (seasons, OutputError), (ndsi, InputError)):
        with pytest.raises(error, match="changed since it was opened"):
            cube.compute()


def test_a_threshold_that_varies_is_not_passed_off_as_one_number(region):
    sections = region.add(*range(8)).ground(range(8))
    cli("run", config := region.settings(f"{sections}[calibration]\nvary = 'season'", None))
    assert "varying by season" in snowmap.open_maps(config).ndsi_threshold


@pytest.mark.parametrize("layer", ["snow", "age"])
def test_masked_cubes_are_as_rioxarray_masks_them(region, layer):
    cli("run", config := region.add(0, 1).settings(ALL))
    ours = snowmap.open_maps(config, layer, masked=True)
    path = region.map(1, "maps/snow" if layer == "snow" else "filled/age")
    theirs = rioxarray.open_rasterio(path, masked=True)
    assert ours.chunks and ours.dtype == theirs.dtype and ours.rio.crs == theirs.rio.crs
    assert np.array_equal(ours[1], theirs[0], equal_nan=True) and ours.isnull().any()
    assert np.isnan(ours.rio.nodata) and ours.rio.encoded_nodata == theirs.rio.encoded_nodata
    ours[1].rio.to_raster(region.folder / "again.tif")
    assert np.array_equal(read(region.folder / "again.tif"), read(path))
    seasons = snowmap.open_seasons(config, masked=True)["snow_on"]
    assert seasons.isnull().equals(snowmap.open_seasons(config)["snow_on"] == -1)
