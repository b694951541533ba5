"""What a notebook asks for: calibrations as thresholds, masks, attributes, plots and dicts."""

import json
import pickle
import tomllib

import dask
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr

import snowmap
from snowmap.calibration.wording import figures_of
from tests.helpers import cli, outputs, plain_map, read, scene
from tests.simulation import forest, point_study, simulated


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("vary", ["", "vary = 'season'", "vary = 'pixel'"])
def test_classify_with_a_calibration_equals_the_maps(region, vary):
    numbers = [*range(15), *range(181, 196)]
    ground = region.add(*numbers).ground(numbers, np.repeat([20, 50], 15))
    result = snowmap.calibrate(config := region.settings(f"{ground}[calibration]\n{vary}", None))
    cli("map", config)
    maps, ndsi = np.array([read(region.map(n)) for n in numbers]), snowmap.open_ndsi(config)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("something was computed")):
        lazy = snowmap.classify(ndsi, result)
    assert np.array_equal(lazy, maps) and lazy.rio.crs == ndsi.rio.crs
    assert np.array_equal(snowmap.classify(ndsi.compute().T, result), maps.T)
    assert np.array_equal(snowmap.classify(ndsi[20], result), maps[20])
    if vary:
        assert not np.array_equal(snowmap.classify(ndsi, result.threshold), maps)
        with pytest.raises(snowmap.InputError, match="thresholds vary"):
            snowmap.classify(scene(), result)
    else:
        assert np.array_equal(
            snowmap.classify(scene(), result), plain_map(scene(), result.threshold)
        )


def test_masked_results_are_the_plain_ones_with_nan_for_nodata(region):
    ndsi = snowmap.open_ndsi(region.add(0, 1, 2, 8).folder / "ndsi")
    plain, masked = (
        xr.merge(
            [
                filled := snowmap.fill_gaps(ndsi, 40, max_days=2, probability=True, masked=masked),
                snowmap.seasons(filled, min_run=2, masked=masked),
                snowmap.classify(ndsi, 40, masked=masked).rename("seen"),
            ],
            join="left",
            compat="override",
            fill_value=np.nan if masked else 255,
        )
        for masked in (False, True)
    )
    for name in plain.keys() - {"water"}:
        nodata = -1 if "snow_year" in plain[name].dims else 255
        assert masked[name].equals(plain[name].where(plain[name] != nodata)), name
        assert masked[name].chunks and masked[name].isnull().any()
    assert masked["snow"].mean() < 1 < plain["snow"].mean()
    found = snowmap.classify(np.array([0, 80, 250]), 40, masked=True)
    assert isinstance(found, np.ndarray) and np.array_equal(found, [0, 1, np.nan], equal_nan=True)


def test_every_key_of_the_calibration_is_an_attribute_and_an_item(tmp_path):
    result = snowmap.calibrate(point_study(tmp_path, forest()))

    def check(found, stored):
        for key, value in stored.items():
            assert getattr(found, key) == value and key in dir(found)
            if isinstance(value, dict):
                assert dict(getattr(found, key)) == value
                check(getattr(found, key), value)

    check(result, stored := json.loads((tmp_path / "out/calibration.json").read_text()))
    assert result.held_out.accuracy == result.held_out["accuracy"] == stored["held_out"]["accuracy"]
    assert pickle.loads(pickle.dumps(result.held_out)).accuracy == result.held_out.accuracy
    assert json.loads(json.dumps(result.held_out)) == stored["held_out"]
    with pytest.raises(AttributeError, match="accuracy"):
        result.held_out.acuracy  # noqa: B018


def test_each_figure_is_drawn_on_the_axes_that_are_given():
    result = snowmap.calibrate(simulated())
    for name in figures_of(result.record):
        figure, (other, ax) = plt.subplots(1, 2)
        assert result.plot(name, ax=ax) is figure and not other.has_data()
        assert any(one.has_data() for one in (ax, *ax.child_axes)), name
    result.plot("roc", ax=other)
    curve = max((line.get_xydata() for line in other.lines), key=len)
    assert np.trapezoid(*curve[np.lexsort(curve.T[::-1])].T[::-1]) == pytest.approx(result.auc)


@pytest.mark.parametrize("masked", [False, True])
def test_plot_draws_each_pixel_in_its_place_and_in_the_geotiff_s_colour(region, masked):
    cli("map", region.add(0).settings())
    snow = snowmap.open_maps(region.config, masked=masked)
    figure, ax = plt.subplots()
    assert snowmap.plot(snow[0, ::-1].T if masked else snow, ax=ax) is ax
    figure.canvas.draw()
    with rasterio.open(region.map(0)) as file:
        rows, cols = np.indices(file.shape).reshape(2, -1)
        values, palette = file.read(1).ravel(), file.colormap(1)
        x, y = ax.transData.transform(np.column_stack(file.xy(rows, cols))).astype(int).T
    drawn = np.asarray(figure.canvas.buffer_rgba())[-1 - y, x]
    legend = {
        p.get_label(): 255 * np.array(p.get_facecolor()) for p in ax.get_legend().get_patches()
    }
    for value, name in {0: "Bare ground", 1: "Snow", 255: "Unknown"}.items():
        assert np.allclose(drawn[values == value], legend[name], atol=1)
        assert np.allclose(legend[name], palette[value]) == (value != 255)
    assert ax.get_title() == "2021-01-01" and not ax.yaxis_inverted()


def test_plot_refuses_what_would_look_like_a_snow_map_and_is_none(region):
    ndsi = snowmap.open_ndsi(region.add(0, 1).folder / "ndsi")
    filled = snowmap.fill_gaps(ndsi, 40, masked=True)
    for wrong in (ndsi[0], filled["age"][0], filled["snow"].mean("time"), filled, scene()):
        with pytest.raises(snowmap.InputError, match="This is not"):
            snowmap.plot(wrong)


def test_a_dict_does_all_that_the_same_config_file_does(region, monkeypatch):
    sections = f"{region.add(*range(8)).ground(range(8))}[gaps]\n[covariates]\n[summaries]"
    config = tomllib.loads(region.settings(sections, None).read_text()) | {"output": "dict"}
    before = json.dumps(config)
    monkeypatch.chdir(region.folder)
    points = pd.DataFrame({"lon": [10.1], "lat": [60.9], "date": ["2021-01-02"]})
    for source, out in ((region.config, "a"), (config, "b")):
        snowmap.run(source)
        snowmap.export(source, out)
    assert outputs(region.folder / "dict") == outputs(region.out)
    for call in (
        snowmap.extract,
        snowmap.open_ndsi,
        snowmap.open_maps,
        snowmap.open_seasons,
        lambda source: snowmap.calibrate(source).pairs,
        lambda source: snowmap.covariates(source).days,
        lambda source: snowmap.summaries(source).vs_normal,
        lambda source: snowmap.sample(source, points),
    ):
        assert call(config).equals(call(region.config))
    assert snowmap.make_maps(config).facts["maps"] == 8 and json.dumps(config) == before
    with pytest.raises(snowmap.ConfigError, match='Did you mean "paths"'):
        snowmap.run(config | {"rasters": {"path": "ndsi"}})
    for cameras, cause in (("cameras.csv", "is a section"), ({"path": points}, "is a DataFrame")):
        with pytest.raises(snowmap.ConfigError, match=cause):
            snowmap.run(config | {"cameras": cameras})
    assert (
        snowmap.run(config | {"covariates": {"occasion_days": np.int64(2)}}).facts["occasions"] == 4
    )


def test_covariates_print_as_a_few_lines_that_count_their_tables(tmp_path):
    text = repr(snowmap.covariates(point_study(tmp_path, forest(3, 1))))
    assert text.startswith("Snow at 3 cameras, from 1 September 2019 to 30 August 2020.")
    assert "1,095 rows" in text and "53 occasions" in text and len(text.splitlines()) < 10
