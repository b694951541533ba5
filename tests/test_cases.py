"""Small made-up inputs in the layouts of real ones, with the values that their notes call right."""

import shutil

import pytest
from pytest import approx

from tests.helpers import cli, read, refusal, table

THREE_DAYS = [(145, 155, 100), (137, 163, 100), (138, 162, 100)]
WITH_PADDING = [(125, 235, 40), (121, 139, 140), (117, 143, 140)]


@pytest.fixture
def case(data, tmp_path):
    def copy(name):
        folder, _, config = name.partition("/")
        for path in (source := data.with_name("cases") / folder).rglob("*.*"):
            (target := tmp_path / path.relative_to(source)).parent.mkdir(
                exist_ok=True, parents=True
            )
            shutil.copyfile(path, target)
        return tmp_path / f"{config or 'region'}.toml"

    return copy


@pytest.mark.parametrize(
    ("name", "snow", "bare"),
    [
        ("dates-before-1970", 6, 4),
        ("decimal-comma-header/named", 6, 4),
        ("deployment-timezone", 2, 1),
        ("depth-codes-997", 4, 5),
        ("depths-among-classes", 34, 14),
        ("jma-download/utf8", 5, 5),
        ("station-in-preamble/named", 6, 6),
        ("trace-depth", 8, 10),
        ("ee-wide-table", 10, 8),
        ("ee-wide-table/chart", 10, 8),
        ("one-station-a-file", 12, 8),
        ("snowfall-column", 6, 4),
        ("year-month-day-time", 6, 4),
        ("year-month-day-time/as-advised", 6, 4),
    ],
)
def test_pairs(case, name, snow, bare):
    assert cli("calibrate", case(name))["confusion"] == {"tp": snow, "fp": 0, "fn": 0, "tn": bare}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("modistsp-side-layers", [(117, 144, 139)]),
        ("negative-cloud", WITH_PADDING),
        ("negative-cloud/minus1", WITH_PADDING),
        ("r-netcdf", THREE_DAYS),
        ("r-netcdf/raster", THREE_DAYS),
        ("r-stack", THREE_DAYS),
        ("r-stack/timed", THREE_DAYS),
        ("xee-netcdf", THREE_DAYS),
        ("xee-netcdf/utm", THREE_DAYS),
    ],
)
def test_maps(case, tmp_path, name, expected):
    cli("map", case(name))
    maps = [read(tmp_path / f"out/maps/snow_2020-03-0{n + 1}.tif") for n in range(len(expected))]
    assert [tuple((own == value).sum() for value in (1, 0, 255)) for own in maps] == expected


@pytest.mark.parametrize(
    ("name", "km2"),
    [
        ("geometry-collection", {"all": 34.35, "west": 17.17, "east": 17.17}),
        ("zip-with-folder", {"all": 17.17}),
    ],
)
def test_areas(case, tmp_path, name, km2):
    cli("map", case(name))
    areas = table(tmp_path / "out/snow_area.csv", index_col="zone")
    assert areas["snow_km2"].to_dict() == approx(km2, abs=0.005)


@pytest.mark.parametrize(
    ("command", "name", "words"),
    [
        ("calibrate", "decimal-comma-header", ["no snow column", "Snødybde, Nedbør", "columns"]),
        ("calibrate", "snowfall-column/as-advised", ["snowfall", 'snow = "SNWD"']),
        ("calibrate", "depths-among-classes/first", ["classes"]),
        ("calibrate", "jma-download", ["encoding", "UTF-8"]),
        ("calibrate", "station-in-preamble", ["no snow", "Datum, Tid (UTC), Snödjup, Kvalitet"]),
        ("map", "stack-from-netcdf/riox", ["3 bands", "none is dated"]),
        ("map", "zero-cloud-clipped", ["unmask(255)", "cloud_masked"]),
    ],
)
def test_refusals(case, command, name, words):
    message = refusal(command, case(name))
    assert [word for word in words if word not in message] == []


def test_a_perfect_score_lies_in_its_interval(case, tmp_path):
    cli("calibrate", case("interval-below-estimate"))
    assert "100.0% (83.9% to 100.0%" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ee-class-band", [[208, 92, 100]]),
        ("ee-class-band/vouched", [[208, 92, 100]]),
        ("stack-from-netcdf", [[208, 92, 100], [200, 100, 100], [194, 106, 100]]),
    ],
)
def test_maps_of_2021(case, tmp_path, name, expected):
    cli("map", case(name))
    maps = [read(tmp_path / f"out/maps/snow_2021-03-0{n + 1}.tif") for n in range(len(expected))]
    assert [[(own == value).sum() for value in (1, 0, 255)] for own in maps] == expected


def test_the_layer_with_the_zone_column_is_the_boundary(case, tmp_path):
    cli("map", case("several-layers"))
    snow = read(tmp_path / "out/maps/snow_2020-03-01.tif")
    assert [(snow == 1).sum(), (snow == 0).sum()] == [49 + 35, 31 + 25]
    fractions = table(tmp_path / "out/snow_area.csv", index_col="zone")["snow_fraction"]
    assert fractions[["West", "East"]].tolist() == approx([49 / 80, 35 / 60], abs=0.01)


@pytest.mark.parametrize(
    ("name", "readings"),
    [
        ("degrees-minutes-seconds", [56, 46]),
        ("several-layers/kml", [33, 55, 47]),
        ("utm-zone-column", [80] * 4),
        ("utm-zone-column/no-crs", [80] * 4),
    ],
)
def test_readings(case, tmp_path, name, readings):
    cli("extract", case(name))
    assert table(tmp_path / "out/extracted.csv")["ndsi"].tolist() == readings


REPORT = "--column", "x=GPS Longitude", "--column", "y=GPS Latitude", "--utc"


@pytest.mark.parametrize(
    ("name", "points", "options", "snow"),
    [
        ("collar-header-rows", "units", ["--column", "date=LMT Date"], [1, 0, 1, 0]),
        ("collar-header-rows", "report", ["--column", "date=GPS Fix Time", *REPORT], [1, 0, 1, 0]),
        ("utc-in-heading", "fixes", ["--column", "date=GMT Time"], [1, 0, 0, 0, 1, 1, 0, 0]),
        ("utc-in-heading", "fixes", [], [1, 0, 0, 0, 1, 1, 0, 0]),
    ],
)
def test_points(case, tmp_path, name, points, options, snow):
    cli("sample", case(name), tmp_path / f"{points}.csv", "--out", tmp_path / "out.csv", *options)
    assert table(tmp_path / "out.csv")["snow"].tolist() == snow


def test_a_collar_reports_own_headings_are_listed(case, tmp_path):
    config, out = case("collar-header-rows"), tmp_path / "out.csv"
    message = refusal("sample", config, tmp_path / "report.csv", "--out", out)
    assert "GPS Fix Time, GPS Fix Attempt, GPS Latitude, GPS Longitude" in message
