import pytest

import snowmap
from snowmap.errors import InputError, OutputError
from tests.helpers import ALL, cli


def test_cubes_line_up_with_rioxarrays(demo):
    import rioxarray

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
