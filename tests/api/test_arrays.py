import dask
import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snowmap
from tests.helpers import cli, plain_map, read, scene, table, write_tif


def test_classify_keeps_the_kind_of_its_input(demo):
    assert np.array_equal(snowmap.classify(scene(), 41), plain_map(scene(), 41))
    assert snowmap.classify(np.ma.masked_equal([10, 50, -3], 50), 41).tolist() == [0, 255, 255]
    assert snowmap.classify(np.float32([0.41, 0.4099]) * 100, 41).tolist() == [1, 0]
    assert isinstance(snowmap.classify(dask.array.from_array(scene()), 41), dask.array.Array)


@pytest.mark.parametrize(
    ("ndsi", "threshold", "cause"),
    [
        (scene(), 0.4, "did you mean 40"),
        (scene(), 101, "1 to 100"),
        (scene() / 255, 41, "-1 to 1"),
        (np.array([0.6, 2.5, 2.5]), 41, "-1 to 1"),
        (snowmap.classify(xr.DataArray(scene()), 41), 41, "snow map"),
        (xr.DataArray(scene(), attrs={"_FillValue": 0}), 41, "nodata"),
    ],
)
def test_classify_refuses_what_would_give_a_wrong_map(ndsi, threshold, cause):
    with pytest.raises(snowmap.SnowmapError, match=cause):
        snowmap.classify(ndsi, threshold)


def test_arrays_stay_lazy_keep_their_crs_and_equal_the_command_line(demo, capfd):
    ndsi, threshold = snowmap.open_ndsi(demo), float(snowmap.open_maps(demo).ndsi_threshold)
    calibration = snowmap.calibrate(demo, ndsi=table(demo.parent / "out/extracted.csv"))
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("something was computed")):
        snow, filled = snowmap.classify(ndsi, threshold), snowmap.fill_gaps(ndsi, calibration)
        seasons = snowmap.seasons(filled)
    stored = snowmap.open_seasons(demo)
    pairs = [
        (snow, snowmap.open_maps(demo)),
        (filled["snow"], snowmap.open_maps(demo, "filled")),
        (filled["age"], snowmap.open_maps(demo, "age")),
    ]
    for ours, theirs in zip(
        *dask.compute(*zip(*pairs, *((seasons[n], stored[n]) for n in stored), strict=True)),
        strict=True,
    ):
        xr.testing.assert_equal(ours, theirs)
        assert (ours.rio.crs, ours.rio.nodata) == (ndsi.rio.crs, theirs.rio.nodata)
    assert capfd.readouterr() == ("", "")


def test_eager_and_lazy_filling_agree_across_blocks_and_missing_days(region, monkeypatch):
    cube = snowmap.open_ndsi(region.add(0, 1, 4, 5, 6, 9).folder / "ndsi")
    eager = snowmap.fill_gaps(
        cube.compute().where(cube.compute() <= 100).transpose("x", "time", "y"), 40
    )
    monkeypatch.setattr("snowmap.api.filling._DAYS", 3)
    monkeypatch.setattr("snowmap.api.filling._ROWS", 5)
    monkeypatch.setattr("snowmap.api.filling._COLS", 16)
    assert isinstance(eager["snow"].data, np.ndarray) and eager.sizes["time"] == 10
    xr.testing.assert_equal(snowmap.fill_gaps(cube.where(cube <= 100), 40).compute(), eager)


@pytest.mark.parametrize("threshold", [40, 40.5, 41])
def test_a_file_an_array_and_a_table_are_classed_alike(region, threshold):
    odd = np.float32([40.7, 40.2, 39.99, 41, -20, -6, np.nan, 100.5, 0, 250])
    values = np.vstack([np.tile(odd, 3), scene()[1:]])
    write_tif(region.raster(0), values, nodata=None)
    cli("map", region.settings(threshold=threshold))
    mapped = read(region.map(0))
    between = int(threshold == 40)
    assert mapped[0, :10].tolist() == [between, between, 0, 1, 255, 255, 255, 1, 0, 255]
    assert np.array_equal(snowmap.classify(values, threshold), mapped)
    pairs = pd.DataFrame({"ndsi": values.ravel(), "snow": mapped.ravel() == 1})
    confusion = snowmap.calibrate(pairs, threshold=threshold).confusion
    assert confusion == {"tp": (mapped == 1).sum(), "fp": 0, "fn": 0, "tn": (mapped == 0).sum()}
