import dask
import dask.array
import geopandas
import numpy as np
import pytest
import xarray as xr

import snowmap
from tests.helpers import plain_map, scene, table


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
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("something was computed")):
        snow, filled = snowmap.classify(ndsi, threshold), snowmap.fill_gaps(ndsi, threshold)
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
    monkeypatch.setattr("snowmap.api.arrays._DAYS", 3)
    monkeypatch.setattr("snowmap.api.arrays._ROWS", 5)
    assert isinstance(eager["snow"].data, np.ndarray) and eager.sizes["time"] == 10
    xr.testing.assert_equal(snowmap.fill_gaps(cube.where(cube <= 100), 40).compute(), eager)


def test_from_frames_and_cubes_to_the_same_calibration_as_the_config(demo, capfd):
    cameras = table(demo.with_name("cameras.csv"))
    points = geopandas.GeoDataFrame(
        cameras[["camera"]],
        geometry=geopandas.points_from_xy(cameras["lon"], cameras["lat"]),
        crs=4326,
    ).to_crs(25832)
    readings = snowmap.extract(snowmap.open_ndsi(demo), points)
    assert readings.astype(str).equals(table(demo.parent / "out/extracted.csv").astype(str))
    result = snowmap.calibrate(table(demo.with_name("labels.csv")), ndsi=readings)
    assert result.pairs.astype(str).equals(table(demo.parent / "out/pairs.csv").astype(str))
    assert "simulated" in result._repr_html_() and f"Threshold {result.threshold}" in repr(result)
    assert capfd.readouterr() == ("", "")


def test_make_maps_and_run_return_summaries(region):
    summary = snowmap.make_maps(
        region.add(0, 1).folder / "ndsi", threshold=40, out=region.out, end="2021-01-01"
    )
    assert (summary.status, summary.facts["maps"]) == (0, 1)
    assert snowmap.run(region.settings()).facts["maps_made"] == 1


def test_every_exported_name_is_documented():
    assert all(getattr(snowmap, name).__doc__ for name in snowmap.__all__)


def test_cubes_line_up_with_rioxarrays(demo):
    import rioxarray

    theirs = rioxarray.open_rasterio(demo.parent / "out/maps/snow_2022-02-01.tif").squeeze(
        drop=True
    )
    ours = snowmap.open_maps(demo).sel(time="2022-02-01", drop=True)
    assert (ours == theirs).shape == theirs.shape and (ours == theirs).all()
