import dask
import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snowmap
from snowmap.common.bands import DAILY
from tests.helpers import cli, need, plain_map, read, scene, table, write_tif


def test_classify_keeps_the_kind_of_its_input():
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
    monkeypatch.setattr("snowmap.api.fill_gaps._DAYS", 3)
    monkeypatch.setattr("snowmap.api.fill_gaps._ROWS", 5)
    monkeypatch.setattr("snowmap.api.fill_gaps._COLS", 16)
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


@pytest.mark.parametrize(("fractions", "is_refused"), [(4, False), (300, True)])
@pytest.mark.parametrize("chunks", [None, -1, (1, 2, 2), (2, 24, 7)])
def test_classify_gives_one_verdict_whatever_the_chunks(chunks, fractions, is_refused):
    ndsi = np.float32([scene(0), 0 * scene(0)])
    ndsi[1].flat[:fractions] = 0.5
    given = ndsi if chunks is None else dask.array.from_array(ndsi, chunks)
    if is_refused:
        with pytest.raises(snowmap.InputError, match="-1 to 1"):
            np.asarray(snowmap.classify(given, 41))
    else:
        assert np.array_equal(snowmap.classify(given, 41), plain_map(ndsi, 41))


@pytest.mark.parametrize("attribute", ["_FillValue", "nodata"])
def test_nodata_within_the_range_of_ndsi_is_unknown(attribute):
    ndsi = xr.DataArray([[[99, 98, 0]]], dims=("time", "y", "x"), attrs={attribute: 99})
    ndsi["time"] = pd.to_datetime(["2021-01-01"])
    for given in (ndsi, ndsi.chunk()):
        assert snowmap.classify(given, 41).values.ravel().tolist() == [255, 1, 0]
        for check_values in (True, False):
            filled = snowmap.fill_gaps(given, 41, check_values=check_values)
            assert filled["snow"].values.ravel().tolist() == [255, 1, 0]


def test_extract_on_a_cube_names_swapped_coordinates(region):
    cube = snowmap.open_ndsi(region.add(0).folder / "ndsi")
    with pytest.raises(snowmap.InputError, match="look swapped"):
        snowmap.extract(cube, pd.DataFrame({"camera": ["a"], "lon": [60.9], "lat": [10.1]}))


@pytest.mark.parametrize("engine", ["netcdf4", "zarr"])
def test_every_cube_survives_netcdf_and_zarr(region, tmp_path, engine):
    config = region.add(*range(8)).settings("[gaps]\nprobability = true\n[summaries]")
    summaries, ndsi = snowmap.summaries(config), snowmap.open_ndsi(config)
    filled = snowmap.fill_gaps(ndsi, 40, probability=True)
    cubes = [ndsi, snowmap.classify(ndsi, 40), filled, snowmap.seasons(filled)]
    cubes += [summaries.frequency, summaries.normals]
    for masked in (False, True):
        cubes.append(snowmap.open_seasons(config, masked=masked))
        cubes += [snowmap.open_maps(config, layer, masked=masked) for layer in DAILY]
    for number, cube in enumerate(cubes):
        cube, path = cube.to_dataset() if hasattr(cube, "name") else cube, tmp_path / str(number)
        (cube.to_zarr if engine == "zarr" else cube.to_netcdf)(path)
        with xr.open_dataset(path, engine=engine, decode_coords="all") as saved:
            assert saved.rio.crs == cube.rio.crs
            for name, layer in cube.items():
                assert saved[name].dtype.kind == "f"
                expected = layer.where(layer != layer.attrs.get("_FillValue"))
                xr.testing.assert_equal(saved[name], expected)
            if "water" in saved:
                assert snowmap.seasons(saved).equals(snowmap.seasons(filled))


def test_a_cube_is_screened_on_a_cluster_whether_or_not_it_is_persisted(region):
    cube = snowmap.open_ndsi(region.add(*range(6)).folder / "ndsi")
    expected = snowmap.fill_gaps(cube.compute(), 40)
    with need("distributed").Client(
        processes=False,
        threads_per_worker=2,
        dashboard_address=None,
        protocol="tcp",
        host="127.0.0.1",
    ):
        for given in (cube, cube.persist()):
            assert snowmap.fill_gaps(given, 40).compute().equals(expected)
