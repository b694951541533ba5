import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine

import snowmap
from snowmap.errors import InputError
from tests.helpers import cli, day, refusal, table, write_tif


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


MOVEBANK = "event-id,visible,timestamp,location-long,location-lat,study-local-timestamp,utm-easting"


@pytest.fixture
def rockies(region):
    """Snow on 2 January, and none on the days around."""
    for number in range(3):
        ndsi = np.uint8([[80 * (number == 1), 250]])
        write_tif(region.raster(number), ndsi, Affine(0.01, 0, -106, 0, -0.01, 40))
    return region.settings()


@pytest.mark.parametrize("zone", [[], ["--timezone", "America/Denver"]])
@pytest.mark.parametrize(
    ("times", "snow"),
    [
        (
            ["2021-01-02 06:59:00.000", "2021-01-02 07:00:00.000", "2021-01-03 02:00:00.000"],
            [0, 1, 1],
        ),
        (["2021-01-02 00:00:00.000", "2021-01-03 00:00:00.000"], [0, 1]),  # a daily fix
        (["44198.25", "44199.125"], [0, 1]),  # after a spreadsheet
        (["2021-01-02", "2021-01-03"], [1, 0]),
    ],
)
def test_movebanks_evening_fixes_get_their_own_day(rockies, tmp_path, times, snow, zone):
    rows = [
        f"{n},true,{time},-105.995,39.995,2021-01-02 01:00:00.000,415065"
        for n, time in enumerate(times)
    ]
    (tmp_path / "elk.csv").write_text("\n".join([MOVEBANK, *rows]))
    command = "sample", rockies, tmp_path / "elk.csv", "--out", tmp_path / "snow.csv"
    cli(*command, *zone)
    assert table(tmp_path / "snow.csv")["snow"].tolist() == snow
    cli(*command, "--column", "date=study-local-timestamp")
    assert set(table(tmp_path / "snow.csv")["snow"]) == {1}


def test_a_time_zone_is_never_silently_ignored(rockies):
    points = pd.DataFrame({"lon": [-105.995], "lat": [39.995], "time": ["2021-01-03 02:00"]})
    with pytest.raises(InputError, match="states no zone"):
        snowmap.sample(rockies, points, timezone="America/Denver")
    assert snowmap.sample(rockies, points)["snow"].item() == 0
    assert snowmap.sample(rockies, points, timezone="America/Denver", utc=True)["snow"].item() == 1
    with pytest.raises(InputError, match="no time of day"):
        snowmap.sample(rockies, points.assign(date="2021-01-03", time="02:00"), utc=True)
    packed = points.assign(time="202101030200")
    assert snowmap.sample(rockies, packed, date_format="%Y%m%d%H%M", utc=True)["snow"].item() == 1
    noon = points.assign(time="2021-01-02 12:00")
    assert snowmap.sample(rockies, noon, timezone="America/Denver")["snow"].item() == 1


@pytest.mark.parametrize("gaps", ["", "[gaps]\nmax_days = 1"])
def test_an_unknown_point_says_why(region, gaps):
    for number, lake in ((0, 237), (1, 250), (2, 250), (6, 237)):
        write_tif(region.raster(number), np.uint8([[80, 250, 211, lake, 80, 80, 80, 80, 80, 80]]))
    write_tif(region.folder / "mask.tif", np.uint8([[0, 0, 0, 0, 1, 0, 0, 0, 0, 0]]))
    config = region.settings(
        f"[region]\nbbox = [10, 60, 10.09, 61]\n{gaps}", rasters="mask = 'mask.tif'"
    )
    no_view = "no view within max_days"
    cases = [  # column, day, and the reason without and with filling
        (0, day(0), "", ""),
        (1, day(0), "cloud", no_view),
        (2, day(1), "night", no_view),
        (3, day(0), "water", "water"),
        (3, day(1), "cloud", "water"),
        (3, day(2), "cloud", no_view),
        (3, day(5), "no raster that day", "water"),
        (4, day(0), "masked", "masked"),
        (9, day(0), "outside the maps", "outside the maps"),
        (0, day(4), "no raster that day", no_view),
        (0, day(7), "outside the dates", "outside the dates"),
        (0, None, "no date", "no date"),
        (np.nan, day(0), "no position", "no position"),
    ]
    columns, dates, *reasons = zip(*cases, strict=True)
    points = pd.DataFrame({"lon": 10.005 + np.array(columns) / 100, "lat": 60.995, "date": dates})
    points.to_csv(region.folder / "points.csv", index=False)
    summary = cli(
        "sample", config, region.folder / "points.csv", "--out", region.folder / "snow.csv"
    )
    found = table(region.folder / "snow.csv")
    assert tuple(found["snow_unknown_reason"].fillna("")) == reasons[bool(gaps)]
    assert sum(summary["unknown_points"].values()) == found["snow"].isna().sum() == 12
