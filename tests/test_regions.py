"""Whole regions, from rasters and labels to maps, areas, seasons and points."""

import json
import shutil

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from pytest import approx

import snowmap
from tests.helpers import (
    DEGREES,
    cli,
    day,
    outputs,
    plain_map,
    read,
    refusal,
    scene,
    table,
    write_tif,
)

RADIUS_KM = 6388.5  # the ellipsoid's curvature at 61 degrees north


def test_western_us_from_rasters_and_depths_to_maps(data, tmp_path):
    us = data / "western-us"
    (config := tmp_path / "us.toml").write_text(
        f"output = 'out'\n[rasters]\npaths = ['{us}/ndsi']\n[cameras]\npath = '{us}/stations.csv'\n"
        f"[labels]\npath = '{us}/depths.csv'\nsnow_from = 1\n[gaps]\nmax_days = 2"
    )
    summary = cli("map", config)
    report = (tmp_path / "out/report.html").read_text()
    for sentence in (
        "with a raster, 44% of the land was seen",
        "Specificity is weakest in January, with 58.3% of 24 bare labels",
        "No pair is from November and December. There are maps of those months",
    ):
        assert sentence in report
    assert (summary["label_rows"], summary["n"], summary["threshold"], summary["maps"]) == (
        27692,
        7981,
        13,
        32,
    )
    assert summary["dropped"] == {"no label": 94, "cloud": 19597, "no decision": 17, "water": 3}
    assert summary["confusion"] == {"tp": 7368, "fp": 19, "fn": 96, "tn": 498}
    assert summary["auc"] == approx(0.986311, abs=1e-6)
    assert table(tmp_path / "out/pairs.csv")["camera"].nunique() == 863
    stations, extracted = (
        pd.read_csv(us / "stations.csv").sort_values("station"),
        table(tmp_path / "out/extracted.csv"),
    )
    for path in sorted(us.glob("ndsi/*")):
        assert np.array_equal(
            read(tmp_path / f"out/maps/snow_{path.name[:10]}.tif"), plain_map(read(path), 13)
        )
    with rasterio.open(path) as file:
        sampled = np.concatenate(
            list(file.sample(zip(stations["lon"], stations["lat"], strict=True)))
        )
    assert np.array_equal(extracted.query("date == '2023-01-31'")["ndsi"], sampled)


def test_maipo_and_the_forest_towers_give_their_known_figures(data, tmp_path):
    maipo, towers = data / "maipo", data / "forest-towers"
    (config := tmp_path / "region.toml").write_text(
        f"output = 'maipo'\n[rasters]\npaths = '{maipo}/ndsi'\n[cameras]\n"
        f"path = '{maipo}/stations.csv'\n[labels]\npath = '{maipo}/depths.csv'\nsnow_from = 5\n"
        "exclude = { on_glacier = 1 }"
    )
    summary = cli("calibrate", config)
    assert (summary["threshold"], *summary["confusion"].values()) == (42, 403, 49, 4, 1415)
    for output, cameras in (("a", ""), ("b", f"[cameras]\npath = '{towers}/cameras.csv'")):
        config.write_text(
            f"output = '{output}'\n[rasters]\npaths = '{towers}/ndsi.csv'\n{cameras}\n"
            f"[labels]\npath = '{towers}/labels_*.csv'\nsnow_from = 3"
        )
        result = snowmap.calibrate(config)
        assert (result.threshold, *result.confusion.values()) == (10, 1937, 108, 278, 3994)
        assert (result.cameras, result.held_out["folds"]) == (10, 8)


def test_the_andes_fed_in_pieces_equals_one_run(data, tmp_path):
    basin = data / "andes-basin"
    text = (
        f"[rasters]\npaths = ['ndsi']\n[region]\nzone_raster = '{basin}/elevation_bands.tif'\n"
        "zone_nodata = 0\n"
        "[calibration]\nthreshold = 41\n[gaps]\n[season]"
    )
    for name in ("pieces", "whole"):
        (tmp_path / f"{name}.toml").write_text(f"output = '{name}'\n{text}")
    files = sorted(basin.glob("ndsi/*"))
    (tmp_path / "ndsi").mkdir()
    for piece in (files[300:500:2], files[:300], files[501:], files[301:500:2] + files[500:501]):
        for path in piece:
            shutil.copy(path, tmp_path / "ndsi")
        cli("run", tmp_path / "pieces.toml")
    assert cli("run", tmp_path / "whole.toml")["seasons"] == [
        "2020-partial",
        "2021",
        "2022",
        "2023-partial",
    ]
    assert outputs(tmp_path / "pieces") == outputs(tmp_path / "whole")

    areas = table(tmp_path / "whole/snow_area.csv")
    whole = areas.query("zone == 'all'").set_index("date")
    assert len(whole) == 819 and whole["seen_fraction"].max() == 1  # padding is not land
    assert not ((whole["snow_fraction"] - whole["filled_snow_fraction"]).abs() > 0.15).any()
    complete = whole[whole["filled_unknown_km2"] < 0.01]
    bounds = complete["snow_fraction_min"] - 1e-5, complete["snow_fraction_max"] + 1e-5
    assert len(complete) > 800 and complete["filled_snow_fraction"].between(*bounds).all()
    by_zone = areas.query("zone != 'all'").groupby("date")[["snow_km2", "unknown_km2"]].sum()
    assert by_zone.to_numpy() == approx(whole[list(by_zone)].to_numpy(), abs=0.01)
    monthly = whole.groupby(whole.index.str[:7])["filled_snow_fraction"].mean()
    assert (monthly.idxmax(), monthly["2022-02"]) == ("2022-07", approx(0, abs=0.01))
    mean_cover = (
        areas.groupby("zone", sort=False)["filled_snow_fraction"].mean().drop(["all", "no zone"])
    )
    assert mean_cover.iloc[:11].is_monotonic_increasing  # higher bands hold snow longer


def test_areas_are_ground_areas_and_thin_days_give_no_fraction(region):
    thin = np.where(np.arange(30) < 20, 211, scene(1)).astype("u1")
    write_tif(region.add(0).raster(1), thin)
    cli("map", region.settings())
    first, second = table(region.out / "snow_area.csv").to_dict("records")
    km2 = (RADIUS_KM * np.radians(0.01)) ** 2 * np.cos(np.radians(60.995 - 0.01 * np.arange(24)))[
        :, None
    ]
    ndsi = scene(0)
    for column, pixels in {
        "snow_km2": (ndsi >= 40) & (ndsi <= 100),
        "bare_km2": ndsi < 40,
        "unknown_km2": np.isin(ndsi, (200, 201, 211, 250)),
        "cloud_km2": ndsi == 250,
        "water_km2": np.isin(ndsi, (237, 239)),
    }.items():
        assert first[column] == approx((km2 * pixels).sum(), rel=1e-3)
    assert second["seen_fraction"] < 0.5 and np.isnan(second["snow_fraction"])


def test_a_fraction_needs_four_fifths_seen_and_its_bounds_need_nothing(region):
    for n, cloud in enumerate((0, 20, 21, 100)):
        row = np.uint8([[250] * cloud + ([0] * 70 + [80] * 30)[cloud:] + [237]])
        write_tif(region.raster(n), row)
    cli("map", region.settings())
    areas = table(region.out / "snow_area.csv")
    assert areas["snow_fraction"].tolist() == approx([0.3, 30 / 80, np.nan, np.nan], nan_ok=True)
    assert areas["snow_fraction_min"].tolist() == approx([0.3, 0.3, 0.3, 0])
    assert areas["snow_fraction_max"].tolist() == approx([0.3, 0.5, 0.51, 1])


def test_cloud_stored_as_fill_is_unknown_land(region):
    for n in range(2):
        write_tif(region.raster(n), np.where(scene(n) > 100, 255, scene(n)).astype("u1"))
    cli("map", region.settings())
    assert table(region.out / "snow_area.csv")["seen_fraction"].tolist() == approx(
        [(scene(n) <= 100).mean() for n in range(2)], abs=0.005
    )


def test_a_region_is_cut_by_pixel_centre_across_tiles_with_zones_and_a_mask(region):
    ndsi = scene(4)
    write_tif(region.folder / "ndsi/MOD10A1.A2021001.h18v02.tif", ndsi[:, :13])
    write_tif(
        region.folder / "ndsi/MOD10A1.A2021001.h19v02.tif",
        ndsi[:, 13:],
        DEGREES @ Affine.translation(13, 0),
    )
    cli("map", region.settings())
    assert sorted(p.name for p in (region.out / "maps").iterdir()) == ["h18v02", "h19v02"]
    assert np.array_equal(snowmap.open_maps(region.config)[0], plain_map(ndsi, 40))

    outer, inner, lake = (
        shapely.Point(x, 60.881).buffer(r) for x, r in ((10.151, 0.1), (10.12, 0.04), (10.2, 0.021))
    )
    geopandas.GeoDataFrame(
        {"basin": ["=outer", "inner"]}, geometry=[outer, inner], crs=4326
    ).to_file(region.folder / "b.gpkg")
    geopandas.GeoDataFrame(geometry=[lake], crs=4326).to_crs(32632).to_file(
        region.folder / "lake.shp"
    )
    cli(
        "map",
        region.settings(
            "[region]\nboundary = 'b.gpkg'\nzone_column = 'Basin'", rasters="mask = 'lake.shp'"
        ),
    )
    x, y = np.meshgrid(10.005 + 0.01 * np.arange(30), 60.995 - 0.01 * np.arange(24))
    kept = shapely.contains_xy(outer, x, y) & ~shapely.contains_xy(lake, x, y)
    assert list((region.out / "maps").iterdir()) == [region.map(0)]
    assert np.array_equal(read(region.map(0)), np.where(kept, plain_map(ndsi, 40), 255)[2:22, 5:25])
    areas = table(region.out / "snow_area.csv", index_col="zone")
    land = areas[["snow_km2", "bare_km2", "unknown_km2"]].sum(axis=1) / 0.605
    assert land.to_dict() == approx(
        {"all": kept.sum(), "'=outer": kept.sum(), "inner": shapely.contains_xy(inner, x, y).sum()},
        rel=3e-3,
    )
    assert "off the rasters" in refusal(
        "map", region.settings("[region]\nbbox = [60.8, 10, 61, 10.2]")
    )


def test_a_missing_tile_counts_as_unseen_land(region):
    for tile, shift, days in (("h18v02", 0, (1, 2)), ("h19v02", 30, (1,))):
        for n in days:
            write_tif(
                region.folder / f"ndsi/MOD10A1.A202100{n}.{tile}.tif",
                np.full((24, 30), 70, "u1"),
                DEGREES @ Affine.translation(shift, 0),
            )
    cli("map", region.settings())
    assert table(region.out / "snow_area.csv")["seen_fraction"].tolist() == approx([1, 0.5])
    cli("map", region.settings("[gaps]"))
    assert (snowmap.open_maps(region.config, "filled") == 1).all()


@pytest.mark.figures
@pytest.mark.parametrize(
    "vary", ["'season'", "'class'\nclass_raster = 'canopy.tif'\nclass_breaks = [10, 40]"]
)
def test_maps_apply_varying_thresholds_as_calibrated(demo, vary):
    name = vary[1:6]
    (config := demo.with_name(f"{name}.toml")).write_text(
        f"output = '{name}'\n[rasters]\npaths = 'ndsi'\n[cameras]\npath = 'cameras.csv'\n"
        "[labels]\npath = 'labels.csv'\n"
        f"[calibration]\nvary = {vary}\n[region]\nboundary = 'region.geojson'"
    )
    cli("map", config)
    varying = json.loads((demo.parent / name / "calibration.json").read_text())["varying"]
    thresholds = varying.get("by_day") or [row["threshold"] for row in varying["classes"]]
    assert len(set(thresholds)) > 1 and 10 <= min(thresholds) <= max(thresholds) <= 100
    pairs = table(demo.parent / name / "pairs.csv").merge(table(demo.with_name("cameras.csv")))
    mapped = snowmap.sample(config, pairs.drop(columns="snow"))["snow"]
    assert pd.crosstab(mapped, pairs["snow"]).to_numpy().ravel().tolist() == [
        varying["confusion"][k] for k in ("tn", "fn", "fp", "tp")
    ]
    report = (demo.parent / name / "report.html").read_text()
    assert ("which is better than the single" in report) == varying["better"]
    assert "Thresholds in the maps" in report and "Own threshold" not in report


def test_strips_and_workers_change_no_pixel(region, monkeypatch):
    for n in range(12):
        write_tif(region.raster(n), scene(n, (150, 40)))
    cli("run", region.settings("[gaps]\nmax_days = 4\n[season]\nmin_run = 2"), "--workers", 1)
    from snowmap.rasters.grid import Grid

    whole = Grid.strips
    monkeypatch.setattr(Grid, "strips", lambda grid, pixels=0: whole(grid, 1))
    cli(
        "run",
        region.settings("[gaps]\nmax_days = 4\n[season]\nmin_run = 2", output="split"),
        "--workers",
        3,
    )
    assert outputs(region.out) == outputs(region.folder / "split")


def test_seasons_are_two_sided_whatever_the_bulletins_use(region):
    region.add(*range(0, 20, 2))
    for way in ("past", "both"):
        cli("season", region.settings(f"[gaps]\nfill = '{way}'", output=way))
    past, both = (outputs(region.folder / way) for way in ("past", "both"))
    assert past["seasons/2020-partial/snow_off.tif"] == both["seasons/2020-partial/snow_off.tif"]
    assert past[f"filled/snow_{day(1)}.tif"] != both[f"filled/snow_{day(1)}.tif"]
    assert len(table(region.folder / "past/snow_area.csv")) == 19


def test_sample_returns_the_users_rows_with_snow(demo, tmp_path):
    cameras = table(demo.with_name("cameras.csv"))[:4]
    dates = ["2022-02-01", "2022-07-10 13:00", "2030-01-01", ""]
    points = pd.DataFrame(
        {
            "tag": ["007", "=1+1", "NA", "x"],
            "timestamp": dates,
            "lon": cameras["lon"],
            "lat": cameras["lat"],
        }
    )
    points.to_csv(tmp_path / "fixes.csv", index=False)
    config = shutil.copytree(demo.parent, tmp_path / "copy") / demo.name
    for _ in range(2):
        assert (
            cli("sample", config, tmp_path / "fixes.csv", "--out", tmp_path / "snow.csv")[
                "maps_made"
            ]
            == 0
        )
    found = table(tmp_path / "snow.csv", dtype=str).fillna("")
    assert (
        found["tag"].tolist() == ["007", "'=1+1", "NA", "x"]
        and found["timestamp"].tolist() == dates
    )
    assert found["snow"].tolist() == ["1", "0", "", ""]
    with rasterio.open(demo.parent / "out/seasons/2021-partial/snow_off.tif") as file:
        [[off]] = file.sample(
            zip(
                *rasterio.warp.transform(4326, file.crs, [points["lon"][1]], [points["lat"][1]]),
                strict=True,
            )
        )
    assert found["days_since_snow_off"].tolist() == ["", str(313 - off), "", ""]
    assert "not one that snowmap wrote" in refusal(
        "sample", config, tmp_path / "fixes.csv", "--out", tmp_path / "fixes.csv"
    )


def test_the_catalogue_loads_in_odc_stac_after_a_move(demo, tmp_path):
    import odc.stac
    import pystac

    moved = shutil.copytree(demo.parent / "out", tmp_path / "moved")
    items = list(pystac.Collection.from_file(moved / "stac/collection.json").get_items())
    for item in items[100:103]:
        item.make_asset_hrefs_absolute()
    loaded = odc.stac.load(items[100:103])
    assert len(items) == 318
    for layer in ("snow", "filled", "age"):
        assert np.array_equal(loaded[layer], snowmap.open_maps(moved, layer)[100:103])


def test_the_demos_outputs_say_simulated_and_hold_no_position(demo):
    out, cameras = demo.parent / "out", table(demo.with_name("cameras.csv"))
    digits = [f"{value:.6f}"[:-2].encode() for value in cameras["lat"][:10]]
    for path in (p for p in out.rglob("*") if p.is_file() and ".snowmap" not in p.parts):
        content = path.read_bytes()
        assert path.suffix == ".png" or b"simulated" in content.lower(), path
        assert path.suffix in (".tif", ".svg", ".png") or not any(
            place in content for place in digits
        ), path
