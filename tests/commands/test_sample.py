import shutil

import pandas as pd
import rasterio

from tests.helpers import cli, refusal, table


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
