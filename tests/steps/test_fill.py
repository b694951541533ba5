import json
import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine

import snowmap
from snowmap.steps import fill as filled
from tests.helpers import ALL, DEGREES, Region, cli, day, outputs, read, scene, table, write_tif


@pytest.mark.frozen
def test_days_that_were_filled_from_a_frozen_map_are_renewed_when_its_raster_returns(region):
    cli("run", config := region.add(0, 1, 2).settings(ALL))
    aside = region.raster(2).rename(region.folder / "aside")
    cli("run", region.add(3, 4).config)
    assert cli("run", config, "--force")["filled_made"] == 0
    from_maps = outputs(region.out)
    aside.rename(region.raster(2))
    cli("run", config)
    cli("run", region.settings(ALL, output="scratch"))
    assert from_maps != outputs(region.out) == outputs(region.folder / "scratch")


def test_a_new_method_renews_what_follows_from_it_whatever_the_dates(region, monkeypatch):
    cli("run", config := region.add(*range(6)).settings(ALL))
    before = read(region.map(0, "filled/snow"))

    def all_snow(*arguments, fill=filled.fill_maps):
        return (day._replace(snow=np.ones_like(day.snow)) for day in fill(*arguments))

    monkeypatch.setattr(filled, "fill_maps", all_snow)
    monkeypatch.setitem(vars(filled.FILLED_MAPS), "version", 99)
    summary = cli("run", config, "--start", day(5))
    assert [summary[f"{name}_made"] for name in ("maps", "filled", "seasons")] == [0, 6, 1]
    assert "new method for 6 filled maps" in summary["notes"][0]
    assert (table(region.out / "snow_area.csv")["filled_bare_km2"] == 0).all()
    [old] = region.out.glob(f"superseded/*/filled/snow_{day(0)}.tif")
    assert np.array_equal(read(old), before)


@pytest.mark.frozen
def test_filled_maps_that_had_more_rasters_are_kept_when_the_settings_change(region):
    cli("run", region.add(*range(8)).settings("[gaps]\nmax_days = 1"))
    before = region.map(1, "filled/snow").read_bytes()
    region.raster(0).unlink()
    cli("run", region.settings("[gaps]\nmax_days = 2"))
    kept = sorted(region.out.glob("superseded/*/filled/snow_*"))
    assert len(kept) == 3 and kept[1].read_bytes() == before


def test_the_probability_of_snow_reaches_every_reader_and_leaves_with_its_setting(region):
    cli("run", config := region.add(0, 1, 3).settings("[gaps]"))
    with pytest.raises(snowmap.OutputError, match="probability = true"):
        snowmap.open_maps(config, "probability")
    cli("run", region.settings("[gaps]\nprobability = true"))
    stored = np.array([read(region.map(n, "filled/probability")) for n in range(4)])
    assert stored.dtype == "u1" and 50 < len(np.unique(stored)) <= 102
    assert np.array_equal(snowmap.open_maps(config, "probability"), stored)
    lazy = snowmap.fill_gaps(snowmap.open_ndsi(config), 40, probability=True)["probability"]
    assert np.array_equal(lazy, stored) and lazy.rio.nodata == 255
    points = pd.DataFrame({"lon": [10.145, 10.035], "lat": [60.905, 60.995], "date": str(day(2))})
    probabilities = snowmap.sample(config, points)["snow_probability"]
    assert probabilities[0] == stored[2, 9, 14] / 100 and np.isnan(probabilities[1])
    item = json.loads((region.out / f"stac/items/snow_{day(2)}.json").read_text())
    assert item["assets"]["probability"]["href"].endswith(f"filled/probability_{day(2)}.tif")
    cli("run", region.settings("[gaps]"))
    assert not list(region.out.glob("filled/probability*"))
    assert "snow_probability" not in snowmap.sample(config, points)


def test_learned_weights_serve_only_the_threshold_and_the_calibration_that_gave_them(
    demo, tmp_path
):
    region = Region(shutil.copytree(demo.parent, tmp_path / "demo"))
    config, labels = region.folder / "demo.toml", region.folder / "labels.csv"
    with rasterio.open(region.out / "filled/snow_2022-01-01.tif") as file:
        assert file.tags()["WEIGHTS"] == "learned"
    threshold = json.loads((region.out / "calibration.json").read_text())["threshold"]
    table(labels).iloc[40:].to_csv(labels, index=False)
    summary = cli("calibrate", config)
    assert summary["threshold"] == threshold and "other weights" in " ".join(summary["notes"])
    assert "filled maps or seasons are out of date" in (region.out / "report.html").read_text()
    for source in (config, region.out):
        assert snowmap.open_maps(source).ndsi_threshold == threshold
        with pytest.raises(snowmap.OutputError, match="Run snowmap map"):
            snowmap.open_maps(source, "filled")
    one_day = "--start", "2022-01-01", "--end", "2022-01-01"
    assert cli("map", config, "--threshold", 60, *one_day)["weights"] == "default"
    assert "filling is right on" not in (region.out / "report.html").read_text()


def test_strips_give_the_same_filling_as_the_whole(region, monkeypatch):
    for number in range(8):
        write_tif(region.raster(number), scene(number, (70, 20)))
    cli("run", region.settings("[gaps]\nprobability = true", output="whole"))
    monkeypatch.setattr("snowmap.steps.fill._CUBE_BYTES", 1)
    cli("run", region.settings("[gaps]\nprobability = true"))
    assert outputs(region.out) == outputs(region.folder / "whole")


def test_the_median_age_is_over_all_tiles(region):
    for tile, height, shift in (("h18v02", 24, 0), ("h18v03", 6, 24)):
        for number in range(3):
            ndsi = np.full((height, 30), 250 if number and not shift else 60, "u1")
            ndsi[0, 0] = 250
            path = region.raster(number, f"MOD10A1.{tile}")
            write_tif(path, ndsi, DEGREES @ Affine.translation(0, shift))
    cli("run", region.settings("[gaps]"))
    assert table(region.out / "snow_area.csv")["median_age_days"].tolist() == [0, 1, 2]
