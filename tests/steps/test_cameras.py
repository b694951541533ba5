import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snowmap
from tests.helpers import (
    CAMERAS,
    POINTS,
    Region,
    cli,
    day,
    outputs,
    read,
    refusal,
    table,
    write_tif,
)
from tests.simulation import forest, point_study

ROWS, COLS = np.repeat([3, 9, 15, 21], 3), np.tile([4, 14, 26], 4)  # of `Region.ground`


def days_of(region):
    return table(region.out / "cameras/days.csv")


def layers_in(days):
    """As (layer, day, camera), in the rasters' units."""
    days = days.assign(snow_probability=(100 * days["snow_probability"]).round()).fillna(255)
    days = days.assign(camera=days["camera"].str[1:].astype(int))
    names = "snow", "age_days", "snow_probability"
    return np.array([days.pivot(index="date", columns="camera", values=name) for name in names])


def layers_on_maps(region, numbers, names=("snow", "age", "probability")):
    return np.array(
        [[read(region.map(n, f"filled/{k}"))[ROWS, COLS] for n in numbers] for k in names]
    )


@pytest.fixture
def study(region):
    region.add(0, 1, 2, 4, 5, 6, 7, 8).ground(range(9))
    return region


@pytest.mark.parametrize("gaps", ["", "[gaps]\nfill = 'past'\nmax_days = 2\n"])
def test_the_tables_equal_the_maps_whether_or_not_those_are_made(study, gaps):
    cli("covariates", study.settings(CAMERAS + gaps))
    days, seasons = days_of(study), table(study.out / "cameras/seasons.csv")
    assert " ".join(days) == "camera date ndsi snow snow_probability age_days label"
    assert not list(study.out.glob("filled/probability*")) and not (study.out / "seasons").exists()
    cli("run", study.settings(f"{CAMERAS}[season]\n{gaps or '[gaps]'}\nprobability = true"))
    assert np.array_equal(layers_in(days), layers_on_maps(study, range(9)))
    readings = days.dropna(subset="ndsi").merge(table(study.out / "extracted.csv"))
    assert len(readings) == 8 * 12 and days["ndsi"].isna().sum() == 12
    seasons = seasons.set_index("camera").loc[[f"c{n}" for n in range(12)]]
    for name in ("snow_days", "days_observed"):
        assert (
            seasons[name].tolist()
            == read(study.out / f"seasons/2020-partial/{name}.tif")[ROWS, COLS].tolist()
        )
    assert not (study.out / "cameras/days.csv").exists(), "run makes them only if asked"


@pytest.mark.frozen
def test_the_tables_follow_maps_that_were_filled_from_rasters_now_deleted(study):
    cli("run", study.settings(CAMERAS + "[gaps]\nprobability = true"))
    for number in (0, 1, 2, 4, 5):
        study.raster(number).unlink()
    assert cli("covariates", study.config)["filled_made"] == 0
    assert np.array_equal(layers_in(days_of(study)), layers_on_maps(study, range(9)))


def test_a_camera_outside_the_region_gets_its_own_series_and_a_masked_one_none(study):
    mask = np.zeros((24, 30), "u1")
    mask[3, 4] = mask[21, 26] = 1
    write_tif(study.folder / "mask.tif", mask)
    box = "[region]\nbbox = [10, 60.88, 10.3, 61]\n"
    notes = cli("covariates", study.settings(CAMERAS + box, rasters="mask = 'mask.tif'"))["notes"]
    assert "No day has an estimate at c0, c11" in " ".join(notes)
    points = Region(study.folder / "points")
    points.folder.mkdir()
    points.config.write_text(
        "output = 'out'\n[rasters]\npaths = '../out/extracted.csv'\n[calibration]\nthreshold = 40"
    )
    cli("covariates", points.config)
    ours, own = layers_in(days_of(study)), layers_in(days_of(points))
    assert np.array_equal(ours[..., 6:11], own[..., 6:11]) and (ours[..., [0, 11]] == 255).all()
    assert not np.array_equal(ours[..., 1:6], own[..., 1:6])


def test_outside_the_region_a_camera_has_its_class_s_threshold_and_follows_new_readings(region):
    days = range(30)
    region.add(*days).ground(days, 70)
    high = table(region.folder / "labels.csv")
    ground, low = region.ground(days, 25), table(region.folder / "labels.csv")
    is_east = low["camera"].isin(["c2", "c5", "c8", "c11", "c1", "c4"])
    low.mask(is_east, high).to_csv(region.folder / "labels.csv", index=False)
    classes = np.zeros((24, 30), "u1")
    classes[:, 20:] = classes[:12, 10:] = 1
    write_tif(region.folder / "classes.tif", classes)
    vary = "[calibration]\nvary = 'class'\nclass_raster = 'classes.tif'\n"
    config = region.settings(f"{ground}{vary}[region]\nbbox = [10, 60.99, 10.02, 61]", None)
    for _ in range(2):
        seen = snowmap.covariates(config).days.query("age_days == 0")
        cut = np.where(seen["camera"].isin(low["camera"][is_east]), 70, 25)
        clear_cut = np.abs(seen["ndsi"] - cut) > 8
        assert ((seen["snow"] == 1) == (seen["ndsi"] >= cut))[clear_cut].all()
        readings = days_of(region).merge(table(region.out / "extracted.csv"))
        assert len(readings) == 30 * 12
        region.add(7, seed=1)


def test_a_corrected_position_is_read_again(study):
    cli("run", study.settings(CAMERAS + "[gaps]\nprobability = true\n[covariates]"))
    cameras = table(study.folder / "cameras.csv")
    cameras.assign(lat=cameras["lat"].to_numpy()[::-1], lon=cameras["lon"].to_numpy()[::-1]).to_csv(
        study.folder / "cameras.csv", index=False
    )
    cli("run", study.config)
    assert np.array_equal(layers_in(days_of(study)), layers_on_maps(study, range(9))[..., ::-1])


def test_of_overlapping_tiles_the_one_that_knows_gives_the_value(study):
    expected = snowmap.covariates(study.settings(CAMERAS)).days
    for path in sorted((study.folder / "ndsi").iterdir()):
        path = path.rename(path.with_stem(f"{path.stem}_h18v02"))
        padding = np.full((24, 30), 255, "u1")
        padding[0, :5] = 250
        write_tif(path.with_name(path.name.replace("v02", "v03")), padding)
    found = snowmap.covariates(study.settings(CAMERAS, output="tiles"))
    assert (study.folder / "tiles/maps/h18v03").exists() and found.days.equals(expected)


def test_a_camera_that_moved_follows_its_places_on_every_day(study):
    (study.folder / "cameras.csv").write_text(
        f"camera,lon,lat,start,end\nc0,10.045,60.965,{day(1)},{day(2)}\n"
        f"c0,10.265,60.785,{day(5)},{day(7)}\n"
    )
    cli("covariates", study.settings(CAMERAS + "[gaps]\nprobability = true"))
    maps = layers_on_maps(study, range(9))
    assert np.array_equal(layers_in(days_of(study))[..., 0], np.c_[maps[:, :5, 0], maps[:, 5:, 11]])
    assert days_of(study)["ndsi"].notna().tolist() == [n in (1, 2, 5, 6, 7) for n in range(9)]


def test_observations_at_an_earlier_place_do_not_fill_a_later_one(tmp_path):
    rows = pd.DataFrame({"date": pd.date_range(day(0), periods=8), "camera": "a", "snow": None})
    config = point_study(tmp_path, rows.assign(ndsi=[90] * 4 + [250] * 3 + [0]))
    (tmp_path / "cameras.csv").write_text(
        f"camera,lon,lat,start\na,10,60,{day(0)}\na,11,60,{day(4)}"
    )
    config.write_text(
        f"output='out'\n[rasters]\npaths='ndsi.csv'\n[calibration]\nthreshold=40\n{CAMERAS}"
    )
    days = snowmap.covariates(config).days
    assert days["snow"].tolist() == [1] * 4 + [0] * 4
    assert days["age_days"].tolist() == [0, 0, 0, 0, 3, 2, 1, 0]


def test_a_point_table_gives_every_camera_every_day_and_the_seasons_of_the_rasters(tmp_path):
    rows = forest().query("date != '2020-01-01'")
    rows = rows.assign(snow=rows["snow"].where(rows["camera"] != "c5"))
    rows["camera"] = rows["camera"].replace({"c0": "=1+1", "c1": "007"})
    result = snowmap.covariates(point_study(tmp_path, rows))
    assert len(result.days) == 6 * 730 and result.days["date"].nunique() == 730
    written = table(tmp_path / "out/cameras/days.csv", dtype={"camera": str})
    assert set(written["camera"]) == {"'=1+1", "007", "c2", "c3", "c4", "c5"}
    assert written["snow_probability"].equals(result.days["snow_probability"])
    cubes = result.days.fillna(255).rename(
        columns={"date": "time", "camera": "x", "age_days": "age"}
    )
    cubes = cubes.set_index(["time", "x"])[["snow", "age"]].astype("u1")
    layers = snowmap.seasons(xr.Dataset.from_dataframe(cubes).expand_dims("y"), start="09-01")
    expected = layers.isel(y=0).transpose("x", "snow_year")
    for name in ("snow_on", "snow_off"):
        starts = pd.to_datetime(result.seasons["snow_year"].astype(str) + "-09-01")
        numbers = (result.seasons[name] - starts).dt.days + 1
        assert numbers.tolist() == expected[name].values.ravel().tolist()
    assert result.seasons["snow_days"].tolist() == expected["snow_days"].values.ravel().tolist()
    assert result.seasons["partial"].tolist() == [False, True] * 6


def test_southern_winters_are_not_cut_in_two_for_lack_of_positions(tmp_path):
    rows = forest()
    result = snowmap.covariates(
        point_study(tmp_path, rows.assign(date=rows["date"] + pd.Timedelta("182D")))
    )
    assert "start on 1 March" in " ".join(result.summary.notes)
    assert result.seasons["snow_on"].dt.month.between(4, 7).all()


def test_a_year_is_partial_for_a_series_that_is_short_or_has_a_hole_but_not_for_the_night(tmp_path):
    rows = forest(4).query("camera != 'c0' or date > '2020-02-01'")
    rows = rows.assign(ndsi=np.where(rows["date"].between("2019-11-10", "2020-04-30"), 80, 0))
    midwinter = rows["date"].between("2019-11-20", "2020-02-10")
    rows = rows.assign(ndsi=rows["ndsi"].mask(midwinter & (rows["camera"] == "c2"), 211))
    rows = rows[~(rows["date"].between("2020-03-01", "2020-05-31") & (rows["camera"] == "c1"))]
    config = point_study(tmp_path, rows)
    config.write_text(POINTS)
    seasons = snowmap.covariates(config).seasons.query("snow_year == 2019")
    assert seasons["partial"].tolist() == [True, True, False, False]
    assert seasons["snow_days"].fillna(-1).tolist() == [-1, -1, 173, 173]


@pytest.mark.parametrize(("lon", "moved"), [(11, True), (10.0001, False)])
def test_a_move_is_no_melt_and_a_few_steps_are_no_move(tmp_path, lon, moved):
    rows = pd.DataFrame({"date": pd.date_range("2020-09-01", "2021-08-31"), "camera": "a"})
    ndsi = np.where(rows["date"].between("2020-12-01", "2021-01-31"), 90, 0)
    config = point_study(
        tmp_path, rows.assign(ndsi=np.where(rows.index == 9, 250, ndsi), snow=None)
    )
    (tmp_path / "cameras.csv").write_text(
        f"camera,lon,lat,start\na,10,60,2020-09-01\na,{lon},60,2021-02-01"
    )
    config.write_text(f"{POINTS}{CAMERAS}")
    [year] = snowmap.covariates(config).seasons.itertuples()
    assert (pd.isna(year.snow_off), year.partial, year.snow_days) == (moved, moved, 62)


def test_a_point_table_goes_on_where_the_rasters_end(study):
    cli("extract", study.settings(CAMERAS))
    (study.out / "extracted.csv").rename(study.folder / "points.csv")
    for number in (5, 6, 7, 8):
        study.raster(number).unlink()
    config = study.settings(CAMERAS + "[gaps]\nprobability = true", output="both")
    config.write_text(config.read_text().replace("['ndsi']", "['ndsi', 'points.csv']"))
    cli("covariates", config)
    study.out = study.folder / "both"
    days = days_of(study)
    assert np.array_equal(layers_in(days)[:, :5], layers_on_maps(study, range(5)))
    assert (days.query("ndsi <= 100")["age_days"] == 0).all() and days["date"].nunique() == 9


def test_a_new_camera_changes_no_other_after_rasters_are_deleted(study):
    cli("run", config := study.settings(CAMERAS + "[covariates]"))
    before = days_of(study)
    for number in (0, 1, 2, 4, 5):
        study.raster(number).unlink()
    for name in ("a", "b"):
        with (study.folder / "cameras.csv").open("a") as file:
            file.write(f"{name},10.105,60.905\n")
        cli("run", config)
        assert days_of(study).tail(len(before)).reset_index(drop=True).equals(before)
    assert days_of(study).query("camera == 'b'")["snow"].notna().all()


def test_a_position_that_may_be_in_another_pixel_gets_no_snow(study):
    (study.folder / "cameras.csv").write_text(
        "camera,lon,lat,coordinateUncertainty\nc0,10.045,60.965,20\nc1,10.145,60.965,8000"
    )
    result = snowmap.covariates(study.settings(CAMERAS))
    assert result.days.groupby("camera")["snow"].count().tolist() == [9, 0]
    assert "imprecise: c1" in " ".join(result.summary.notes)


def test_a_quiet_run_leaves_the_tables_and_a_bad_camera_file_does_not_stop_the_maps(study):
    cli("run", config := study.settings(CAMERAS + "[covariates]"))
    before = (study.out / "cameras/days.csv").stat().st_mtime_ns
    assert cli("run", config, "--dry-run")["camera_tables_to_make"] == 0
    cli("run", config)
    (study.folder / "cameras.csv").write_text("camera,lon,lat\nc0,10,95")
    study.add(9)
    summary = cli("run", config, status=1)
    assert summary["maps_made"] == 1 and "cameras/" in [one["file"] for one in summary["failed"]]
    assert (study.out / "cameras/days.csv").stat().st_mtime_ns == before
    assert "cameras.csv" in refusal("covariates", config)
    cli("map", study.folder / "ndsi", "--threshold", 20, "--out", study.out)
    assert not (study.out / "cameras/days.csv").exists(), "they are of the old threshold"


def test_what_covariates_lack_is_named(study):
    assert "[cameras]" in refusal("covariates", study.settings())
    assert "a threshold" in refusal("covariates", study.settings(CAMERAS, None))
    (study.folder / "cameras.csv").write_text("camera,lon,lat\nfar,20,50")
    assert "outside the rasters" in refusal("covariates", study.settings(CAMERAS))
    study.config.write_text("output = 'out'\n[labels]\npath = 'labels.csv'")
    assert "point table" in refusal("covariates", study.config)
    assert "no keys" in refusal("covariates", study.settings("[summaries]\nfill = 1"))


def test_no_shared_output_shows_where_the_cameras_are(study):
    """With one calibration, the maps are the same wherever the cameras are then said to be."""
    ground = study.ground(range(9)) + "[gaps]\nprobability = true\n[covariates]"
    cli("run", study.settings(ground, None))
    before = {k: v for k, v in outputs(study.out).items() if k.endswith(".tif")}
    cameras = table(study.folder / "cameras.csv")
    cameras.assign(lon=cameras["lon"] + 0.02).to_csv(study.folder / "cameras.csv", index=False)
    assert cli("run", study.config, "--force")["filled_made"] == 9
    assert {k: v for k, v in outputs(study.out).items() if k.endswith(".tif")} == before
    filling = json.loads((study.out / "calibration.json").read_text())["filling"]
    assert "c1" not in json.dumps(filling)


def test_new_occasions_renew_the_table_and_nothing_else_does(study):
    cli("run", study.settings(CAMERAS + "[covariates]"))
    assert cli("run", study.config, "--dry-run")["camera_tables_to_make"] == 0
    assert cli("run", study.settings(CAMERAS + "[covariates]\noccasion_days = 4"))["occasions"] == 3
    late = study.settings(f"{CAMERAS}[covariates]\nstart = 2031-01-01")
    assert "2031-01-01, and the NDSI ends on 2021-01-09" in refusal("covariates", late)


def test_the_real_appeears_table_needs_only_a_threshold(data, tmp_path):
    source = data / "tables/example-ndsi-MOD10A1-061-results.csv"
    (tmp_path / "c.toml").write_text(POINTS.replace("ndsi.csv", source.as_posix()))
    result = snowmap.covariates(tmp_path / "c.toml")
    ndsi = pd.read_csv(source)["MOD10A1_061_NDSI_Snow_Cover"]
    assert result.occasions["days_seen"].sum() == (ndsi <= 100).sum()
    assert result.seasons.query("not partial")["snow_year"].tolist() == list(range(2010, 2022))
    assert "doi:10.5067/MODIS/MOD10A1.061" in (tmp_path / "out/report.html").read_text()
