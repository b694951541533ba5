import geopandas
import pandas as pd
import pytest

import snowmap
from tests.helpers import cli, day, scene, table, write_tif


def test_every_label_row_is_used_or_dropped_with_its_reason(region):
    sections = region.add(*range(8)).ground(range(8))
    values = scene()
    values[3, [4, 14, 26]] = 211, 237, 70
    write_tif(region.raster(8), values)
    with (region.folder / "cameras.csv").open("a") as file:
        file.write("far,20,50\n")
    extra = {
        f"c0,{day(8)},1": "night",
        f"c1,{day(8)},1": "water",
        f"c2,{day(8)},1": "tie",
        f"C2,{day(8)} 14:00,0": "tie",
        f"c0,{day(30)},1": "no raster that day",
        f"far,{day(0)},1": "outside the rasters",
        f"=cmd(),{day(0)},1": "unknown camera",
        f"c0,{day(0)},": "no label",
        "c0,,1": "no date",
    }
    (region.folder / "more.csv").write_text("\n".join(["station,timestamp,snow", *extra]))
    summary = cli(
        "calibrate",
        region.settings(sections.replace("'labels.csv'", "['labels.csv', 'more.csv']"), None),
    )
    dropped = table(region.out / "dropped.csv")
    more = dropped[dropped["file"] == "more.csv"]
    assert list(zip(more["row"], more["reason"], strict=True)) == list(enumerate(extra.values(), 2))
    assert "'=cmd()" in set(more["camera"])
    assert summary["dropped"] == dropped["reason"].value_counts().to_dict()
    assert summary["n"] + len(dropped) == 96 + len(extra)


def test_the_days_majority_decides(region):
    sections = region.add(*range(8)).ground(range(8))
    truth = table(region.folder / "labels.csv")
    pd.concat([truth.assign(snow=1 - truth["snow"]), truth, truth]).to_csv(
        region.folder / "labels.csv", index=False
    )
    assert cli("calibrate", region.settings(sections, None))["accuracy"] == 1


@pytest.mark.parametrize(
    "form", ["utm", "gpkg", "on the labels", "camtrap tags", "camtrap table", "points"]
)
def test_every_form_of_ground_data_gives_the_same_pairs(region, form):
    sections, folder = region.add(*range(8)).ground(range(8)), region.folder
    expected = snowmap.calibrate(region.settings(sections, None)).pairs
    cameras, rows, rasters = table(folder / "cameras.csv"), table(folder / "labels.csv"), "ndsi"
    points = geopandas.GeoDataFrame(
        cameras[["camera"]],
        geometry=geopandas.points_from_xy(cameras["lon"], cameras["lat"]),
        crs=4326,
    ).to_crs(32632)
    only_labels = "[labels]\npath = 'labels.csv'"
    if form == "utm":
        pd.DataFrame(
            {"Lok": cameras["camera"], "East": points.geometry.x, "North": points.geometry.y}
        ).to_csv(folder / "cameras.csv", sep=";", decimal=",")
        sections = (
            "[cameras]\npath = 'cameras.csv'\ncrs = 'EPSG:32632'\n"
            f"columns = {{ camera = 'lok' }}\n{only_labels}"
        )
    elif form == "gpkg":
        points.to_file(folder / "cameras.gpkg")
        sections = sections.replace("cameras.csv", "cameras.gpkg")
    elif form == "on the labels":
        rows.merge(cameras).to_csv(folder / "labels.csv", index=False)
        sections = only_labels
    elif form == "points":
        readings = table(region.out / "extracted.csv").astype({"ndsi": float})
        readings = readings.rename(
            columns={"camera": "Category", "ndsi": "MOD10A1_061_NDSI_Snow_Cover"}
        )
        readings.assign(ID=readings.index % 12, MOD10A1_061_NDSI_Snow_Cover_Basic_QA=0).to_csv(
            folder / "points.csv", index=False
        )
        sections, rasters = only_labels, "points.csv"
    else:
        (package := folder / "package").mkdir()
        deployments = cameras.rename(columns={"camera": "deploymentID"})
        deployments.assign(
            cameraID=1,
            locationID=2,
            deploymentStart="2020-12-01T10:00:00+01:00",
            deploymentEnd="2021-03-01T10:00:00Z",
        ).to_csv(package / "deployments.csv", index=False)
        seen = pd.DataFrame(
            {
                "observationID": rows.index,
                "deploymentID": rows["camera"],
                "eventStart": rows["date"] + "T11:00:00Z",
            }
        )
        tags = "temperature:-3 | snow_cover:" + rows["snow"].map({1: "true", 0: "false"})
        seen.assign(observationTags=tags if form == "camtrap tags" else "").to_csv(
            package / "observations.csv", index=False
        )
        if form == "camtrap table":
            seen[["observationID"]].assign(snow=rows["snow"]).to_csv(
                package / "weather.csv", index=False
            )
        sections = "[labels]\npath = 'package'"
    region.config.write_text(f"output = 'other'\n[rasters]\npaths = '{rasters}'\n{sections}")
    if form == "camtrap tags":
        expected["raw_label"] = expected["snow"].map({0: "false", 1: "true"})
    assert snowmap.calibrate(region.config).pairs.astype(str).equals(expected.astype(str))


def test_flags_in_an_ndsi_column_are_never_high_ndsi():
    ndsi = [*range(0, 100, 2), 250, 211, 237, 150, None]
    result = snowmap.calibrate(pd.DataFrame({"ndsi": ndsi, "snow": [0] * 20 + [1] * 30 + [0] * 5}))
    assert (result.threshold, result.accuracy) == (40, 1)
    assert result.dropped["reason"].tolist() == [
        "cloud",
        "night",
        "water",
        "undefined code",
        "no NDSI",
    ]
