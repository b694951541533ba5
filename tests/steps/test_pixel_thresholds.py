import json
import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from pytest import approx
from sklearn.metrics import roc_curve

import snowmap
from tests.helpers import (
    DEGREES,
    cli,
    day,
    outputs,
    plain_map,
    read,
    refusal,
    snapshot,
    table,
    write_tif,
)
from tests.mapping.reference import plain_full_snow, plain_threshold
from tests.simulation import forest, forest_and_meadow, point_study

PIXEL = "[calibration]\nvary = 'pixel'\n"
CODES, SNOW = forest_and_meadow()
FOREST, MEADOW = ([(row, col) for row in (3, 9, 15, 21)] for col in (4, 14))


def add(region, numbers=range(60), codes=CODES):
    for number in numbers:
        write_tif(region.raster(number), codes[number])
    return region


def rows_at(places, codes=CODES, snow=SNOW):
    dates = [day(n) for n in range(len(codes))]
    return pd.concat(
        pd.DataFrame(
            {"camera": f"c{r}-{c}", "date": dates, "snow": snow[:, r, c], "ndsi": codes[:, r, c]}
        )
        for r, c in places
    )


def cameras(region, places, rows=None):
    sites = [(f"c{r}-{c}", 10.005 + 0.01 * c, 60.995 - 0.01 * r) for r, c in places]
    pd.DataFrame(sites, columns=["camera", "lon", "lat"]).to_csv(
        region.folder / "cameras.csv", index=False
    )
    rows = rows_at(places) if rows is None else rows
    rows.drop(columns="ndsi").to_csv(region.folder / "labels.csv", index=False)
    return "[cameras]\npath = 'cameras.csv'\n[labels]\npath = 'labels.csv'\n"


def rasters(region, folder=""):
    return [
        read(region.out / f"thresholds/{folder}{n}.tif") for n in ("full_snow_ndsi", "threshold")
    ]


def page(folder):
    return " ".join((folder / "report.html").read_text().replace("&#39;", "'").split())


def youden(rows):
    rows = rows[rows["ndsi"] <= 100]
    fpr, tpr, cuts = roc_curve(rows["snow"], rows["ndsi"], drop_intermediate=False)
    merit = np.where(cuts > 0, tpr - fpr, -1)
    return cuts[merit >= merit.max() - 1e-12].min()


def test_without_labels_the_default_rule_reaches_every_output(region):
    ground = cameras(region, FOREST + MEADOW).partition("[labels]")[0]
    config = add(region).settings(f"{PIXEL}{ground}[gaps]\n[season]\n[covariates]\n", None)
    assert cli("run", config, "--dry-run")["would_calibrate"] and not region.out.exists()
    said = cli("run", config)
    full_snow, thresholds = rasters(region)
    assert np.array_equal(full_snow, plain_full_snow(CODES))
    assert np.array_equal(thresholds, plain_threshold(full_snow))
    assert [set(part.flat) for part in np.hsplit(thresholds, 3)] == [{10}, {45}, {40}]
    assert said["too_little_snow"] == approx(1 / 3, abs=1e-3)
    maps = snowmap.open_maps(config)
    assert np.array_equal(maps, plain_map(CODES, thresholds))
    assert np.array_equal(maps.values[CODES <= 100], SNOW[CODES <= 100])
    assert maps.attrs["ndsi_threshold"] == "10-45 (varying by pixel)"
    with rasterio.open(region.out / "thresholds/threshold.tif") as file:
        assert (file.dtypes, file.nodata, file.transform) == (("uint8",), 255, DEGREES)
    assert set(table(region.out / "snow_area.csv")["threshold_varies_by_pixel"]) == {1}

    in_library = snowmap.fill_gaps(snowmap.open_ndsi(config), "pixel")
    filled = snowmap.open_maps(config, "filled").values
    assert in_library["snow"].chunks and np.array_equal(in_library["snow"], filled)
    assert np.array_equal(
        snowmap.seasons(in_library)["snow_days"], snowmap.open_seasons(config)["snow_days"]
    )
    at_camera = table(region.out / "cameras/days.csv").query("camera == 'c9-4'")
    assert at_camera["snow"].tolist() == filled[:, 9, 4].tolist()
    text = page(region.out)
    assert "accuracy has not been measured" in text and "90th percentile" in text
    assert "out of date" not in text and "fixed threshold" not in text


def test_only_calibrate_measures_again(region):
    config = add(region, range(4)).settings(PIXEL, None)
    cli("run", config)
    first = snapshot(region.out / "thresholds")
    add(region, range(4, 60))
    write_tif(region.raster(0), CODES[1])
    said = cli("run", config, "--force")
    assert "only 4 of the 60 days" in said["notes"][0] and "only 4 of" in page(region.out)
    assert [kept for kept, _ in snapshot(region.out / "thresholds").values()] == [
        kept for kept, _ in first.values()
    ]
    assert np.array_equal(read(region.map(40)), plain_map(CODES[40], rasters(region)[1]))

    assert "Run snowmap map" in cli("calibrate", config)["notes"][0]
    assert np.array_equal(rasters(region)[0], plain_full_snow(CODES[[1, *range(1, 60)]]))
    for source in (config, region.out):
        with pytest.raises(snowmap.OutputError, match="another threshold"):
            snowmap.open_maps(source)
    assert cli("run", config)["maps_made"] == 60
    cli("calibrate", config)
    assert cli("run", config)["maps_made"] == 0
    cli("calibrate", add(region, [0]).config)
    assert np.array_equal(rasters(region)[0], plain_full_snow(CODES))
    cli("run", region.settings())
    assert not list(region.out.glob("thresholds/*")) and not list(region.out.glob("figures/thr*"))


def test_blocks_workers_and_deletions_change_nothing(region, monkeypatch):
    cli("run", add(region).settings(PIXEL, None), "--workers", 1)
    expected = outputs(region.out)
    for number in range(50):
        region.raster(number).unlink()
    monkeypatch.setattr("snowmap.steps.full_snow_rasters.TILE", 7)
    monkeypatch.setattr("snowmap.steps.full_snow_rasters._SERIES_BYTES", 1)
    cli("calibrate", region.config, "--workers", 2)
    shutil.rmtree(region.out / ".snowmap/arrays")
    assert "missing or damaged" in cli("run", region.config)["notes"][0]
    assert outputs(region.out) == expected and "thresholds/threshold.tif" in expected


@pytest.mark.frozen
def test_frozen_days_keep_the_measurement_that_they_were_part_of(region):
    cli("run", add(region, range(30)).settings(PIXEL, None))
    expected = outputs(region.out)
    for number in range(20):
        region.raster(number).unlink()
    assert cli("run", region.config)["maps_made"] == 0
    assert "stays as it was measured on 30 days" in " ".join(
        cli("calibrate", region.config)["notes"]
    )
    assert outputs(region.out) == expected
    add(region, range(30, 60))
    assert "20 days cannot follow" in refusal("calibrate", region.config)
    assert cli("run", region.config)["maps_made"] == 30
    assert outputs(region.out).items() >= {k: v for k, v in expected.items() if ".tif" in k}.items()


def test_a_new_region_is_measured_on_the_same_days_and_a_mask_is_nodata(region):
    west = "[region]\nbbox = [10, 60.76, 10.1, 61]\n"
    cli("run", add(region, range(30)).settings(PIXEL + west, None))
    mask = np.zeros((24, 30), "u1")
    mask[5] = 1
    write_tif(region.folder / "mask.tif", mask, nodata=None)
    cli("calibrate", region.settings(PIXEL + west, None, "mask = 'mask.tif'"))
    for number in range(30):  # these corrections reach only the pixels that join the region
        write_tif(region.raster(number), CODES[number + 30])
    ground = cameras(region, FOREST).partition("[labels]")[0]
    cli("run", add(region, range(30, 60)).settings(ground + PIXEL, None, "mask = 'mask.tif'"))
    expected = plain_full_snow(np.dstack([CODES[:30, :, :10], CODES[30:, :, 10:]]))
    full_snow, thresholds = rasters(region)
    assert np.array_equal(full_snow, np.where(mask, 255, expected))
    assert np.array_equal(thresholds == 255, mask)
    assert "measured again" in cli("run", region.settings(PIXEL, None))["notes"][0]


def test_a_late_tile_is_measured_on_the_same_days_or_else_named(region):
    def add_half(name, first_col, numbers):
        for n in numbers:
            path = region.folder / f"ndsi/MOD10A1_{day(n)}_{name}.tif"
            write_tif(
                path,
                CODES[n, :, first_col : first_col + 15],
                DEGREES @ DEGREES.translation(first_col, 0),
            )
        return " ".join(cli("run", config)["notes"])

    config = region.settings(f"{PIXEL}[region]\nbbox = [10, 60.76, 10.3, 61]\n", None)
    assert not add_half("h19v02", 15, range(12))
    assert "cover land that had none" in add_half("h18v02", 0, [12])
    assert not add_half("h18v02", 0, range(12))
    assert np.array_equal(rasters(region)[0], plain_full_snow(CODES[:12]))


@pytest.mark.frozen
def test_tiles_keep_their_folders_through_corrupt_and_deleted_rasters(region):
    for tile, shift in (("h18v02", 0), ("h19v02", 30)):
        for n in range(12):
            path = region.folder / f"ndsi/MOD10A1_{day(n)}_{tile}.tif"
            write_tif(
                path, CODES[n + shift], DEGREES @ DEGREES.translation(shift, 0), compress="deflate"
            )
    path.write_bytes(path.read_bytes()[:-200])
    cli("run", region.settings(PIXEL, None), status=1)
    assert np.array_equal(rasters(region, "h18v02/")[0], plain_full_snow(CODES[:12]))
    assert np.array_equal(rasters(region, "h19v02/")[0], plain_full_snow(CODES[30:41]))
    for path in region.folder.glob("ndsi/*h19v02*"):
        path.unlink()
    assert cli("run", region.config)["maps_frozen"] == 11
    assert np.array_equal(rasters(region, "h19v02/")[0], plain_full_snow(CODES[30:41]))


def test_a_calibration_that_fails_leaves_every_tiles_thresholds(region, monkeypatch):
    def add_tiles(first):
        for tile, shift in (("h18v02", 0), ("h19v02", 30)):
            for n in range(30):
                path = region.folder / f"ndsi/MOD10A1_{day(n)}_{tile}.tif"
                write_tif(path, CODES[first + n], DEGREES @ DEGREES.translation(shift, 0))

    add_tiles(0)
    cli("run", region.settings(cameras(region, FOREST) + PIXEL, None))
    before = rasters(region, "h19v02/")
    add_tiles(30)
    cameras(region, FOREST, rows_at(FOREST).assign(snow=True))
    monkeypatch.setattr("snowmap.incremental.builder.COMMIT_SECONDS", 0)
    monkeypatch.setattr("snowmap.incremental.builder.WORK_PER_COMMIT", 0)
    assert "one class" in refusal("calibrate", region.config)
    cli("run", region.config)
    assert np.array_equal(rasters(region, "h19v02/"), before)


def test_a_camera_that_was_out_briefly_is_scored_at_its_pixels_threshold(region):
    config = add(region).settings(cameras(region, FOREST + MEADOW) + PIXEL, None)
    sites = table(region.folder / "cameras.csv").assign(start=day(22), end=day(29))
    sites.to_csv(region.folder / "cameras.csv", index=False)
    pixels = snowmap.calibrate(config).camera_pixels
    assert {pixel["full_snow_ndsi"] for pixel in pixels} <= {45, 50, 55, 85, 90}


def test_labels_set_the_ends_and_the_calibration_scores_what_the_maps_show(region):
    config = add(region).settings(cameras(region, FOREST + MEADOW) + PIXEL + "[gaps]\n", None)
    result = snowmap.calibrate(config)
    ends = youden(rows_at(FOREST)), youden(rows_at(MEADOW))
    rule = result.record.varying.ends
    assert (rule.forest, rule.open, rule.from_labels) == (*ends, ["forest", "open"])
    thresholds = plain_threshold(plain_full_snow(CODES), *ends, result.threshold)
    assert np.array_equal(rasters(region)[1], thresholds)
    cli("run", config)
    maps = snowmap.open_maps(config).values
    assert np.array_equal(maps, plain_map(CODES, thresholds))
    assert result.record.varying.confusion.tp == sum(
        ((maps == 1) & SNOW)[:, r, c].sum() for r, c in FOREST + MEADOW
    )

    # Eight days of melt would say little about full snow, so the region's own measurement is used.
    spring = snowmap.open_ndsi(config, start=day(22), end=day(29))
    for rows, cols in (np.s_[::-1, 2:20], np.s_[3:4, :], np.s_[::2, [1, 5, 14]]):
        part = spring.isel(y=rows, x=cols)
        seen = snowmap.fill_gaps(part, result)["snow"].values[part.values <= 100]
        assert np.array_equal(seen, maps[22:30, rows][..., cols][part.values <= 100])
    beside = snowmap.open_ndsi(config).pipe(lambda cube: cube.assign_coords(x=cube.x + 0.1))
    seen = snowmap.fill_gaps(beside, result)["snow"].values
    assert np.array_equal(
        seen[..., 20:][CODES[..., 20:] <= 100], maps[..., 20:][CODES[..., 20:] <= 100]
    )


def test_a_fixed_threshold_for_one_run_is_not_reported_as_the_rule(region):
    config = add(region).settings(cameras(region, FOREST + MEADOW), None)
    cli("calibrate", config, "--vary", "pixel")
    cli("map", config, "--threshold", 50)
    assert "threshold follow" not in page(region.out) and not list(region.out.glob("thresholds/*"))
    cli("map", config)
    assert "threshold followed" in page(region.out) and rasters(region)[1].min() < 20
    assert "[labels]" in refusal("calibrate", region.settings("", None), "--vary", "pixel")


def test_a_few_rasters_do_not_overrule_a_long_point_table(region):
    rows = rows_at(FOREST + MEADOW)
    rows.drop(columns="snow").to_csv(region.folder / "points.csv", index=False)
    config = add(region, range(26, 30)).settings(cameras(region, FOREST + MEADOW) + PIXEL, None)
    config.write_text(config.read_text().replace("['ndsi']", "['ndsi', 'points.csv']"))
    days = snowmap.covariates(config).days.merge(
        rows.assign(date=pd.to_datetime(rows["date"])), on=["camera", "date"]
    )
    from_table = days[(days["ndsi_x"] <= 100) & (days["date"] < str(day(26)))]
    assert (from_table["snow_x"] == from_table["snow_y"]).mean() > 0.97


@pytest.mark.parametrize("meadows", [2, 3, 4])
def test_each_end_needs_three_sites_and_is_chosen_without_the_site_that_is_scored(
    tmp_path, meadows
):
    codes, snow = forest_and_meadow(150)
    codes[:, 3, 14] = np.where(codes[:, 3, 14] == 0, 60, codes[:, 3, 14])
    places = FOREST + MEADOW[:meadows]
    varying = snowmap.calibrate(point_study(tmp_path, rows_at(places, codes, snow), PIXEL)).varying
    assert varying["ends"]["from_labels"] == ["forest", "open"][: 1 + (meadows >= 3)]
    right = []
    for place in places:
        others = [[p for p in side if p != place] for side in (FOREST, MEADOW[:meadows])]
        ends = [youden(rows_at(side, codes, snow)) if len(side) >= 3 else 45 for side in others]
        own = rows_at([place], codes, snow).query("ndsi <= 100")
        right += list(
            (own["ndsi"] >= plain_threshold(plain_full_snow(codes[:, *place]), *ends))
            == own["snow"]
        )
    assert varying["held_out"]["accuracy"] == approx(np.mean(right))


def test_the_configured_criterion_sets_the_ends_from_any_source(tmp_path):
    rows = rows_at(FOREST + MEADOW)
    settings = {"vary": "pixel", "criterion": "min_sensitivity", "min_sensitivity": 0.5}
    ends = snowmap.calibrate(rows, settings=settings).varying["ends"]
    medians = [
        rows_at(side).query("snow and ndsi <= 100")["ndsi"].median() for side in (FOREST, MEADOW)
    ]
    assert ends["forest"] <= medians[0] and 35 < ends["open"] <= medians[1]
    labels, ndsi = rows.drop(columns="ndsi"), rows.drop(columns="snow")
    assert snowmap.calibrate(labels, ndsi=ndsi, settings=settings).varying["ends"] == ends
    assert snowmap.calibrate(rows).record.by_pixel is None


def test_a_point_table_is_measured_once_and_gives_what_rasters_give(tmp_path):
    rows, config = rows_at([*FOREST, *MEADOW, (3, 25)]), tmp_path / "study.toml"
    config.write_text(f"output = 'out'\n[rasters]\npaths = 'ndsi.csv'\n{PIXEL}[covariates]\n")

    def classes_are_right(part, command="run"):
        part.drop(columns="snow").to_csv(tmp_path / "ndsi.csv", index=False)
        cli(command, config)
        days = snowmap.covariates(config).days
        return (
            days.loc[days["ndsi"] <= 100, "snow"].tolist()
            == part.query("ndsi <= 100").sort_values(["camera", "date"])["snow"].tolist()
        )

    assert classes_are_right(rows)
    melt = rows[rows["date"].between(day(22), day(29))]
    assert classes_are_right(melt)
    newcomer = rows_at(FOREST[:1]).assign(camera="new", date=[day(60 + n) for n in range(60)])
    assert not classes_are_right(pd.concat([rows, newcomer]))
    assert classes_are_right(pd.concat([rows, newcomer]), "calibrate")
    assert not classes_are_right(melt, "calibrate")
    assert "default rule" in page(tmp_path / "out") and "on 8 days" in page(tmp_path / "out")
    classes_are_right(rows)
    assert "only 8 of the 60 days" in cli("run", config)["notes"][0]


@pytest.mark.figures
def test_the_default_stays_one_threshold_and_the_report_advises_and_cautions(region):
    config = add(region).settings(cameras(region, FOREST + MEADOW), None)
    cli("run", config)
    stored, text = json.loads((region.out / "calibration.json").read_text()), page(region.out)
    assert "varying" not in stored and not (region.out / "thresholds").exists()
    assert np.array_equal(read(region.map(7)), plain_map(CODES[7], stored["threshold"]))
    assert stored["by_pixel"]["single_accuracy"] == stored["held_out"]["accuracy"]
    assert stored["by_pixel"]["better"] and "each pixel would be clearly better" in text
    assert "33% of the mapped land is unlike any camera's pixel" in text

    pixels = stored["camera_pixels"]
    assert {pixel["full_snow_ndsi"] for pixel in pixels} <= {45, 50, 55, 85, 90}
    assert all(pixel.keys() == {"full_snow_ndsi", "own_threshold"} for pixel in pixels)


@pytest.mark.figures
def test_the_report_draws_the_thresholds_and_each_cameras_own(region):
    codes, snow = forest_and_meadow(120)
    rows = rows_at(FOREST, codes, snow)
    result = snowmap.calibrate(
        add(region, range(120), codes).settings(cameras(region, FOREST, rows) + PIXEL, None)
    )
    own = {youden(camera) for _, camera in rows.groupby("camera")}
    assert set(result.plot("camera_pixels").axes[0].lines[0].get_ydata()) == own
    assert {"thresholds", "camera_pixels"} <= {
        path.stem for path in region.out.glob("figures/*.svg")
    }
    text = page(region.out)
    assert "67% of the mapped" in text and "it is open ground and land with little snow" in text
    assert (
        "clearly better." not in text
        and "The threshold for forest was chosen from the labels" in text
    )


def test_no_advice_or_caution_where_the_cameras_stand_for_the_land(region):
    codes = np.tile(CODES[..., :10], 3)
    cli("run", add(region, codes=codes).settings(cameras(region, FOREST), None))
    text = page(region.out)
    assert "no firm reason to change" in text
    assert "would be clearly better" not in text and "unlike any camera" not in text


def test_weights_from_forest_cameras_leave_open_ground_to_the_defaults(region, monkeypatch):
    for name, small in {
        "steps.fill._CUBE_BYTES": 1,
        "steps.fill_at_cameras._PLACES_AT_ONCE": 2,
        "api.fill_gaps._ROWS": 16,
    }.items():
        monkeypatch.setattr(f"snowmap.{name}", small)
    rows = forest(4, years=1).query("date < '2020-06-01'")
    in_forest = rows["ndsi"].to_numpy("u1").reshape(4, -1).T
    in_the_open = np.where((in_forest > 0) & (in_forest <= 100), 85, in_forest)
    codes = np.hstack([in_forest, in_the_open]).repeat(3, 1)[:, None].repeat(20, 1)
    is_forest = np.tile(np.arange(24) < 12, (40, 1))
    codes, is_forest[20:] = np.hstack([codes, codes[..., ::-1]]), ~is_forest[20:]
    rows = rows.assign(
        camera=np.repeat([f"c1-{c}" for c in (1, 4, 7, 10)], len(codes)),
        date=[day(n) for n in range(len(codes))] * 4,
    )
    ground = cameras(add(region, range(len(codes)), codes), [(1, c) for c in (1, 4, 7, 10)], rows)
    config = region.settings(
        f"{ground}[gaps]\nprobability = true\n[covariates]\n", None, "check_values = false"
    )
    result = snowmap.calibrate(config)
    assert (result.filling["both"]["used"], result.filling["both"]["ground"]) == (
        "learned",
        "forest",
    )
    with (region.folder / "cameras.csv").open("a") as file:
        file.write("meadow,10.165,60.985\n")
    cli("map", config)
    ours = snowmap.open_maps(config, "probability").values
    cube = xr.DataArray(
        codes, {"time": pd.date_range(day(0), periods=len(codes))}, ("time", "y", "x")
    )
    learned, default = (
        snowmap.fill_gaps(cube, method, probability=True, check_values=False)["probability"].values
        for method in (result, result.threshold)
    )
    assert np.array_equal(ours, learned) and np.array_equal(
        ours[:, ~is_forest], default[:, ~is_forest]
    )
    assert (ours != default)[:, is_forest].mean(0).min() > 0.3
    days = snowmap.covariates(region.settings(ground, None, "check_values = false")).days
    for camera, col in (("meadow", 16), ("c1-4", 4)):
        found = days.loc[days["camera"] == camera, "snow_probability"]
        assert (100 * found).round().tolist() == ours[:, 1, col].tolist()


def mixed_network():
    """Four cameras whose trees often hide the snow, and three in the open that seldom miss it."""
    rows = forest(7)
    is_open = rows["camera"] >= "c4"
    shows = rows["snow"] & (np.random.default_rng(0).random(len(rows)) < 0.9)
    rows.loc[is_open & (rows["ndsi"] <= 100), "ndsi"] = 85 * shows
    return rows, is_open


def test_cameras_in_the_open_neither_teach_nor_take_the_forests_weights(tmp_path):
    (rows, is_open), fixed = mixed_network(), "[calibration]\nthreshold = 15\n"
    parts = {"mixed": rows, "forest": rows[~is_open], "open": rows[is_open]}
    mixed, *_ = configs = [
        point_study(tmp_path / name, part, fixed) for name, part in parts.items()
    ]
    of_both, of_forest, of_open = (snowmap.calibrate(config).filling["both"] for config in configs)
    assert (of_open["used"], of_open["ground"]) == ("learned", "open")
    assert all(of_both[key] == of_forest[key] for key in ("ground", "weights", "candidates"))
    learned = snowmap.covariates(mixed).days
    mixed.write_text(mixed.read_text().replace("[labels]\npath = 'labels.csv'\n", ""))
    differs = learned["snow_probability"] != snowmap.covariates(mixed).days["snow_probability"]
    assert set(learned["camera"][differs]) == {"c0", "c1", "c2", "c3"}


def test_a_site_takes_the_weights_once_calibrate_has_found_it_to_be_forest(tmp_path):
    rows = forest(4)
    rows["snow"] = rows["snow"].where(rows["camera"] != "c3")
    config = point_study(
        tmp_path, rows.assign(ndsi=rows["ndsi"].where(rows["camera"] != "c3", 250))
    )
    weights = snowmap.calibrate(config).filling["both"]["weights"]
    cli("covariates", point_study(tmp_path, rows))
    before = table(tmp_path / "out/cameras/days.csv")
    assert snowmap.calibrate(config).filling["both"]["weights"] == weights
    cli("covariates", config)
    differs = (
        table(tmp_path / "out/cameras/days.csv")["snow_probability"] != before["snow_probability"]
    )
    assert set(before["camera"][differs]) == {"c3"}


def test_the_real_network_meets_the_manuals_figures(data, tmp_path):
    towers = data / "forest-towers"
    stations = snowmap.extract(data / "maipo/ndsi", data / "maipo/stations.csv")
    depths = (
        pd.read_csv(data / "maipo/depths.csv", dtype={"station": str})
        .query("on_glacier == 0")
        .dropna()
    )
    labels = pd.concat(map(pd.read_csv, towers.glob("labels_*.csv"))).dropna()
    labels = pd.concat(
        [
            labels.assign(snow=labels["snow"] >= 3),
            depths.assign(camera=depths["station"], snow=depths["depth_cm"] >= 5),
        ]
    )
    ndsi = pd.concat([pd.read_csv(towers / "ndsi.csv", parse_dates=["date"]), stations])
    result = snowmap.calibrate(labels[["camera", "date", "snow"]], ndsi=ndsi)
    assert result.by_pixel["ends"].items() >= {"forest": 10, "open": 42}.items()
    assert result.by_pixel["held_out"]["accuracy"] > result.held_out["accuracy"] + 0.01
    assert {p["full_snow_ndsi"] for p in result.camera_pixels} == {None, 40, 45, 55, 65, 70, 80, 85}
