import json

import geopandas
import numpy as np
import pandas as pd
import pytest

import snowmap
from snowmap.config import CameraSettings, LabelSettings
from snowmap.errors import InputError
from snowmap.ground.cameras import cameras_from_labels, read_cameras
from snowmap.ground.dates import read_times
from snowmap.ground.labels import labels_in
from snowmap.ground.point_tables import one_a_day, points_in
from snowmap.ground.tables import Table, read_table
from tests.helpers import cli, day, refusal, scene, table, write_tif

CLEAN = "camera,date,depth\n007,2021-01-13,2.5\nNA,2021-01-02,0\nTromsø,2021-02-01,-9999\n"
EXPECTED = [("007", "2021-01-13", 2.5), ("NA", "2021-01-02", 0), ("Tromsø", "2021-02-01", None)]


def labels(path, known=(), **settings):
    own = LabelSettings(path=path, **settings)
    return labels_in([read_table(path, own.columns.values(), own.sheet)], own, known=known).rows


def triples(rows):
    return [
        (r.camera, f"{r.date:%Y-%m-%d}", None if np.isnan(r.amount) else r.amount)
        for r in rows.itertuples()
    ]


def written(tmp_path, text, encoding="utf-8", name="t.csv"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def days(*texts, date_format=None, **where):
    times = read_times(Table.of(pd.DataFrame({"date": texts})), "date", date_format)
    return times.local_days(**where).astype(str).tolist()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
        (
            "Snow survey, 2021\nSite,North\n\n# camera, date, depth\n"
            + CLEAN.replace("\nNA", "\n,,\n\n# a note\nNA"),
            "utf-8",
        ),
        (
            CLEAN.replace(",", " , ")
            .replace("camera", " CAMERA ID")
            .replace("depth", "Depth (cm)"),
            "utf-8",
        ),
        (CLEAN.replace("\n", ",\n").replace("2.5", '"2,5"'), "utf-8"),
        ("#" + CLEAN.replace("2.5", "2.5 cm").replace("-9999", "NA"), "utf-8"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    assert triples(labels(written(tmp_path, text, encoding), snow_from=1)) == EXPECTED


def test_a_workbook_with_a_cover_sheet(tmp_path):
    frame = pd.DataFrame(EXPECTED, columns=["Site", "Date", "Depth"]).astype({"Date": "M8[s]"})
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["Snow poles"]}).to_excel(book, sheet_name="Notes")
        frame.to_excel(book, sheet_name="2021", startrow=3, startcol=1, index=False)
    rows = labels(path, snow_from=1)
    assert triples(rows) == EXPECTED and rows["row"].tolist() == [5, 6, 7]
    with pd.ExcelWriter(path, mode="a") as book:
        frame.to_excel(book, sheet_name="2022", index=False)
    with pytest.raises(InputError, match="sheet"):
        labels(path, snow_from=1)
    assert triples(labels(path, snow_from=1, sheet="2022")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table"),
        ("camera,date,snow\n", "no table"),
        ("camera,date,snow\na,2021-01-01,2,5\n", "row 2 has more fields"),
        ('camera,date,snow\n"a,2021-01-01,1\n', "quote"),
        ("camera,site,date,snow\na,b,2021-01-01,1\n", '"camera" or "site"'),
        ("camera,date,snow\na,2021-01-01,1\na,2021-01-02,maybe\n", "row 3: maybe"),
        ("camera,date,snow\na,2021-01-01,none\n", "no snow or no label"),
        ('camera,date,snow\na,2021-01-01,"1,200"\n', "thousands"),
        ("camera;date;snow\na;2021-01-01;1.200\n", "thousands"),
        ("camera,date,snow\na,2021-01-01,1 m\na,2021-01-01,5 cm\n", "mixes units"),
        ("camera,date,snow,ndsi\na,2021-01-01,1,6100\n", "raw NDSI"),
        ("camera,date,snow\na,2021-01-01,1\n,2021-01-02,1\n", "merged"),
        ("Kamera,Dato,Status\na,2021-01-01,snow\n", "Kamera, Dato"),
        (
            "camera,date,snow\n"
            + "".join(f"a,2021-0{n}-01,1\na,2{n}/01/2021,1\n" for n in range(1, 5)),
            "swapped day",
        ),
        ("camera,date,snow\na,03/04/2019,1\n", r'"%d/%m/%Y" or "%m/%d/%Y"'),
        ("camera,date,snow\na,13/04/2019,1\na,04/13/2019,1\n", "same order"),
        ("camera,date,snow\na,19-01-07,1\na,19-01-25,1\n", "year-first"),
        ("camera,date,snow," + "," * 20_000 + "\na,2021-01-01,1\n", "limit"),
    ],
    ids=lambda value: value[:40],
)
def test_ambiguous_tables_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        labels(written(tmp_path, text), snow_from=1)


def test_label_words_missing_values_and_classes(tmp_path):
    def amounts(*values, **settings):
        text = "camera,date,snow\n" + "".join(f"a,2021-01-01,{value}\n" for value in values)
        return labels(written(tmp_path, text), **settings)["amount"].fillna(-5).tolist()

    assert amounts("Yes", "NO", "TRUE", "false", "Snow", "No Snow", "1.0", "0") == [1, 0] * 4
    assert amounts(
        "-9999",
        "-999.0",
        "NA",
        "-",
        "",
        "9999",
        "1",
        "blurry",
        "-2",
        missing=[1, "Blurry"],
        snow_from=5,
    ) == [-5] * 8 + [-2]
    assert amounts(
        "None", "full", "Patchy", classes=["none", "patchy", "full"], snow_from="patchy"
    ) == [0, 2, 1]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2021-03-14",
            "2021/3/14 23:59",
            "14.03.2021",
            "3/14/21 11:05 PM",
            "14 March 2021",
            "Mar 14, 2021",
            "14Mar2021",
            "2021-03-14 12:00:00 CET",
            "20210314_120000",
            "14.03.2021 12.30",
        ),
        *(
            "14-Mar-21",
            "Sunday, 14th March 2021",
            "20210314",
            "2021073",
            "2021:03:14 06:00:00",
            "44269",
        ),
        *(
            "2021-03-14T10:00:00.5+02:00",
            "20210314T100000Z",
            "1615716000000",
            "2021_03_14_0000000001",
        ),
    ],
)
def test_date_spellings(text):
    assert days(text, "") == ["2021-03-14", "NaT"]


def test_the_order_of_day_and_month_is_settled_for_the_whole_column():
    assert days("01/02/2021", "13/02/2021") == ["2021-02-01", "2021-02-13"]
    assert days("01/02/2021", "02/13/2021") == ["2021-01-02", "2021-02-13"]
    assert days("01/02/2021 10:30", date_format="%d/%m/%Y") == ["2021-02-01"]


def test_a_time_with_a_zone_counts_for_the_local_day():
    alaska, belgium = {"lon": np.full(2, -143.0)}, {"lon": np.full(2, 4.8)}
    assert days("2021-01-02T04:00:00Z", "2021-01-01T20:00:00-0800", **alaska) == ["2021-01-01"] * 2
    assert (
        days("2020-06-01T22:30:00Z", "2020-06-02T00:30:00+02:00", **belgium) == ["2020-06-02"] * 2
    )
    assert days("2021-01-02T00:00:00Z", "2021-01-03T00:00:00Z", **alaska) == [
        "2021-01-02",
        "2021-01-03",
    ]
    assert days("2021-01-01T12:00:00Z", zone="Pacific/Auckland") == ["2021-01-02"]


def test_wide_tables_and_timelapse(tmp_path):
    by_camera = labels(written(tmp_path, "date,A,b,notes\n2021-01-01,1,0,fog\n"), known=["a", "b"])
    by_date = labels(written(tmp_path, "site,lat,13/01/2021,01/02/2021\na,60,1,\n"))
    timelapse = labels(
        written(
            tmp_path,
            "File,RelativePath,DateTime,Snow\nx.jpg,2021\\a\\100RECNX,2021-01-01 10:00:00,true\n",
        ),
        known=["a"],
    )
    assert triples(by_camera) == [
        ("a", "2021-01-01", 1),
        ("b", "2021-01-01", 0),
        ("notes", "2021-01-01", None),
    ]
    assert triples(by_date) == [("a", "2021-01-13", 1), ("a", "2021-02-01", None)]
    assert triples(timelapse) == [("a", "2021-01-01", 1)]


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
    assert snowmap.calibrate(region.config).pairs.astype(str).equals(expected.astype(str))


def test_a_camera_that_moved_is_read_where_it_stood(region):
    cameras = written(
        region.folder,
        f"camera,lon,lat,start,end\na,10.055,60.945,,{day(1)}\na,10.255,60.845,{day(1)},{day(2)}\n",
    )
    found = snowmap.extract(region.add(0, 1, 2, 3).folder / "ndsi", cameras)["ndsi"].tolist()
    assert found == [scene(0)[5, 5], scene(1)[15, 25], scene(2)[15, 25]]
    rows = labels(
        written(
            region.folder,
            f"camera,lon,lat,date,snow\na,10.055,60.945,{day(0)},1\na,10.255,60.845,{day(2)},1\n",
        )
    )
    moved = cameras_from_labels(rows)
    assert [moved.active(np.datetime64(day(n))).tolist() for n in range(4)] == [[0], [0], [1], [1]]


@pytest.mark.parametrize(
    ("rows", "more", "cause"),
    [
        ("a,60.9,10.1", "", "swapped"),
        ("a,39.0,-108.2", "", "swapped"),
        ("a,560000,6750000", "", "metres, not degrees"),
        ("a,10.1,60.9", "crs = 'EPSG:32632'", "look like degrees"),
        ("a,10.1,60.9\na,10.2,60.9", "", "two places"),
        ("a,-100,40", "", "outside the rasters"),
    ],
)
def test_wrong_positions_are_named(region, rows, more, cause):
    written(region.folder, f"camera,lon,lat\n{rows}\n")
    assert cause in refusal("extract", region.add(0).settings(f"[cameras]\npath = 't.csv'\n{more}"))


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


def test_the_real_appeears_table(data):
    [path] = data.glob("tables/example-ndsi*")
    points, instruments = points_in([read_table(path)], {})
    assert points["ndsi"].tolist() == pd.read_csv(path)["MOD10A1_061_NDSI_Snow_Cover"].tolist()
    assert (len(points), list(instruments)) == (4884, ["MODIS"])


def test_the_real_snowex_table(data):
    path = data / "tables/snowex_sd_withfilenames.csv"
    depth = {"snow": "snowdepth_cm"}
    with pytest.raises(InputError, match="swapped"):
        labels(path, snow_from=5, columns=depth)
    rows = labels(path, snow_from=5, columns=depth | {"x": "Latitude", "y": "Longitude"})
    assert (len(rows), rows["date"].isna().sum()) == (17803, 1770)
    assert triples(rows[:1]) == [("W1B", "2019-09-29", 0)]
    assert cameras_from_labels(rows).sites["lon"].between(-109, -107).all()


def test_the_real_wide_table(data):
    path = data / "tables/jaegermesa_nabesna_camera_snow_depths.csv"
    raw = pd.read_csv(path).dropna(how="all").set_index("datetime")
    rows = labels(path, known=list(raw), snow_from=5)
    assert rows["date"].iloc[[0, -1]].astype(str).tolist() == ["2016-09-01", "2017-08-31"]
    assert np.array_equal(rows["amount"], raw.mask(raw == -9999).to_numpy().ravel(), equal_nan=True)


def test_the_real_camtrap_package(data):
    cameras = read_cameras(CameraSettings(path=data / "tables/camtrap-dp/deployments.csv"))
    assert cameras.sites.iloc[0].astype(str).tolist()[:3] == ["00a2c20d", "4.774", "51.496"]
    with pytest.raises(InputError, match="no snow labels"):
        snowmap.calibrate(data / "tables/camtrap-dp")


def test_each_role_finds_its_sheet_and_no_label_sheet_is_passed_over(tmp_path):
    frame = pd.DataFrame(
        {"camera": ["a"], "year": [2021], "month": [1], "day": [2], "snow": ["snow"]}
    )
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame({"camera": ["a"], "lat": [60], "lon": [10]}).to_excel(
            book, sheet_name="Cameras"
        )
        frame.to_excel(book, sheet_name="First")
    assert read_cameras(CameraSettings(path=path)).names == ["a"]
    assert triples(labels(path, snow_from=5)) == [("a", "2021-01-02", 5)]
    with pd.ExcelWriter(path, mode="a") as book:
        frame.assign(date="2022-01-02").to_excel(book, sheet_name="Second")
    with pytest.raises(InputError, match="First, Second"):
        labels(path)


def test_tables_of_ndsi_hide_no_cloud(tmp_path):
    text = (
        "camera,date,snow,CGF_NDSI_Snow_Cover,Cloud_Persistence\na,2021-01-01,1,60,0\n"
        "a,2021-01-02,1,60,1\n"
    )
    assert labels(written(tmp_path, text))["ndsi"].tolist() == [60, 250]
    zeros = pd.DataFrame(
        {"site": "a", "date": pd.date_range("2021-01-01", periods=30), "first": [0, 60] * 15}
    )
    with pytest.raises(InputError, match="stored as 0"):
        points_in([Table.of(zeros)], {})
    assert len(points_in([Table.of(zeros[::3])], {})[0]) == 10


def test_depths_in_two_units_are_refused(tmp_path):
    paths = [
        written(
            tmp_path, f"site,date,ndsi,snow_depth_{unit}\na,2021-01-01,50,3\n", name=f"{unit}.csv"
        )
        for unit in ("cm", "m")
    ]
    with pytest.raises(InputError, match="different units"):
        snowmap.calibrate(paths, snow_from=1)


@pytest.mark.parametrize(
    ("precision", "uncertainty", "clock", "reason"),
    [
        (0.001, 187, "false", None),
        (0.001, 1000, "false", "imprecise position"),
        (0.1, "", "", "imprecise position"),
        (None, "", "true", "bad clock"),
    ],
)
def test_rounded_positions_and_bad_clocks_give_no_pairs(
    region, precision, uncertainty, clock, reason
):
    region.add(*range(8)).ground(range(8))
    (package := region.folder / "package").mkdir()
    cameras, rows = (table(region.folder / f"{name}.csv") for name in ("cameras", "labels"))
    first = cameras["camera"] == "c0"
    cameras.rename(columns={"camera": "deploymentID"}).assign(
        deploymentStart=np.where(first & (clock == "true"), "2001-01-01", "2020-12-01"),
        deploymentEnd=np.where(first & (clock == "true"), "2001-03-01", "2021-03-01"),
        coordinateUncertainty=np.where(first, str(uncertainty), ""),
        timestampIssues=np.where(first, clock, "false"),
    ).to_csv(package / "deployments.csv", index=False)
    rows.rename(columns={"camera": "deploymentID", "date": "eventStart"}).rename_axis(
        "observationID"
    ).to_csv(package / "observations.csv")
    (package / "datapackage.json").write_text(json.dumps({"coordinatePrecision": precision}))
    config = region.settings("[labels]\npath = 'package'", None)
    if precision == 0.1:
        assert "96 imprecise position" in refusal("calibrate", config)
        return
    result = snowmap.calibrate(config)
    assert ("c0" in set(result.pairs["camera"])) == (reason is None)
    dropped = result.dropped[result.dropped["reason"] != "cloud"]
    assert list(zip(dropped["camera"], dropped["reason"], strict=True)) == (
        [("c0", reason)] * 8 if reason else []
    )


def test_a_deployment_and_its_labels_share_the_time_zone(tmp_path):
    text = "camera,lat,lon,start,end\na,51,5,2021-06-19T22:10:00Z,2021-06-21T23:30:00Z\n"
    sites = read_cameras(CameraSettings(path=written(tmp_path, text)), "Europe/Brussels").sites
    assert sites[["start", "end"]].astype(str).values.tolist() == [["2021-06-20", "2021-06-22"]]


@pytest.mark.parametrize(
    "text",
    [
        "site,Year,Month,Day,Time [Local time],snow\na,2021,4,13,23:00,1\n",
        "site,Year,m,d,Time,Time zone,snow\na,2021,4,12,23:00,UTC,1\n",
        "site,YEAR,MO,DY,Time (UTC),snow\na,2021,04,12,23:00:00,1\n",
        "site,year,month,day,snow\na,2021.0,4.0,13.0,1\na,2021.0,,13.0,1\n",
        "site,year,month,day,time,snow\na,2021,4,13,1200,1\n",
        "site,year,month,day,date,snow\na,1999,1,1,2021-04-13,1\n",
    ],
)
def test_a_date_in_several_columns(tmp_path, text):
    rows = labels(written(tmp_path, text), timezone="Europe/Helsinki")
    assert triples(rows.dropna(subset="date")) == [("a", "2021-04-13", 1)]


def test_old_records():
    assert days("1893-01-01", "19691231", "25000", "44269") == [
        "1893-01-01",
        "1969-12-31",
        "1968-06-11",
        "2021-03-14",
    ]
    with pytest.raises(InputError, match="not a date"):
        days("21103")


def test_snowfall_is_never_taken_for_snow_on_the_ground(tmp_path):
    for header in ("STATION,DATE,SNOW,SNWD", "id,date,snow,snwd"):
        path = written(tmp_path, f"{header}\na,2021-01-01,30,200\na,2021-01-02,0,190\n")
        assert labels(path, snow_from=10)["amount"].tolist() == [200, 190]
        with pytest.raises(InputError, match="snowfall"):
            labels(path, snow_from=10, columns={"snow": "snow"})
    for rows in ("PRCP,SNOW\na,2021-01-01,0,30", "NAME,SNOW\nUSC00051234,2021-01-01,x,30"):
        with pytest.raises(InputError, match="snowfall"):
            labels(written(tmp_path, f"STATION,DATE,{rows}\n"), snow_from=10)
    own = written(tmp_path, "id,date,SNOW,SNWD\na,2021-01-01,1,200\n")
    assert labels(own, columns={"snow": "snow"})["amount"].tolist() == [1]


@pytest.mark.parametrize("title", ["", "Målinger, vinteren 2021\n"])
@pytest.mark.parametrize("mark", [";", "\t"])
def test_decimal_commas_do_not_outvote_the_delimiter(tmp_path, title, mark):
    text = title + "Sted;Dag;Dybde, cm\n" + "a;13.04.2021;2,5\n" * 5
    cells = read_table(written(tmp_path, text.replace(";", mark))).cells
    assert list(cells) == ["Sted", "Dag", "Dybde, cm"] and len(cells) == 5


@pytest.mark.parametrize("heading", ["filename", "camera", "Bilde"])
def test_a_photos_name_gives_its_camera(tmp_path, heading):
    photos = {
        "100_20211001 (44).JPG": "100",
        "10_20211001.jpg": "10",
        "100_b_0001.JPG": "100_B",
        "D:\\photos\\10\\IMG_0001.JPG": "10",
        "1000_20211001.JPG": "1000_20211001.JPG",
    }
    text = f"{heading},date,snow\n" + "".join(f"{name},2021-10-01,1\n" for name in photos)
    rows = labels(written(tmp_path, text), known=["10", "100", "100_B"])
    assert rows["camera"].tolist() == list(photos.values())
    with pytest.raises(InputError, match="by its folder"):
        labels(written(tmp_path, f"{heading},date,snow\n1/2 (1).JPG,2021-10-01,1\n"), known="12")


def test_a_file_for_each_station(region):
    sections = region.add(*range(8)).ground(range(8))
    expected = snowmap.calibrate(region.settings(sections, None)).pairs
    readings, rows = table(region.out / "extracted.csv"), table(region.folder / "labels.csv")
    for camera, own in [*rows.groupby("camera"), ("c99", rows[:1])]:
        own.drop(columns="camera").to_csv(region.folder / f"{camera}_2021 snow.csv", index=False)
    sections = sections.replace("labels.csv", "*snow.csv")
    result = snowmap.calibrate(region.settings(sections, None))
    assert result.pairs.astype(str).equals(expected.astype(str))
    assert result.labels["dropped"]["unknown camera"] == 1

    for camera, own in readings.groupby("camera"):
        own.drop(columns="camera").to_csv(region.folder / f"{camera}-chart.csv", index=False)
    region.config.write_text(
        "output = 'points'\n[rasters]\npaths = '*chart.csv'\n[labels]\npath = 'labels.csv'"
    )
    assert snowmap.calibrate(region.config).pairs.astype(str).equals(expected.astype(str))

    mixed = written(
        region.folder, "Kamera,date,snow\nc1,2021-01-01,1\nc2,2021-01-01,0\n", name="c1.csv"
    )
    with pytest.raises(InputError, match='camera = "Kamera"'):
        labels(mixed, known=["c1", "c2"])


def test_earth_engines_bands_keep_their_qa(tmp_path):
    bands = [f"2021_04_{d}_NDSI_Snow_Cover{end}" for d in (13, 14) for end in ("", "_Basic_QA")]
    text = f"system:index,site,{','.join(bands)},.geo\n0,a,80,0,70,2,x\n1,b,,,0,0,y\n"
    points, _ = points_in([read_table(written(tmp_path, text))], {}, max_qa=1)
    assert points[["camera", "ndsi"]].values.tolist() == [
        ["a", 80],
        ["a", 201],
        ["b", 255],
        ["b", 0],
    ]


def test_negative_ndsi_in_a_table_is_never_bare():
    frame = pd.DataFrame({"ndsi": [0, 12, 20, 60, 70, 80] * 5, "snow": [0, 0, 0, 1, 1, 1] * 5})
    for scale, mark, reason in ((1, -20, "no NDSI"), (1, -6, "cloud"), (100, -1, "no decision")):
        marked = pd.concat([frame.assign(ndsi=frame["ndsi"] / scale), frame.assign(ndsi=mark)])
        assert snowmap.calibrate(marked).labels["dropped"] == {reason: 30}
    with pytest.raises(InputError, match="negative values"):
        snowmap.calibrate(pd.concat([frame, frame.assign(ndsi=-10 - frame.index)]))


def test_a_typeset_minus_sign_in_utf_8(tmp_path):
    rows = [
        f"Northfell,2021,4,{13 + n},03:00,{d}" for n, d in enumerate([25] * 6 + ["\u22121"] * 4)
    ]
    text = "\n".join(["Station,Year,Month,Day,Time [Local time],Snow depth [cm]", *rows, ""])
    assert labels(written(tmp_path, text), snow_from=1)["amount"].tolist() == [25] * 6 + [-1] * 4


@pytest.mark.parametrize(
    "text",
    [
        "id,date,snow\n1,2021-01-01,1\n2,2021-01-02,1\n",
        "Year,Month,Day,snow\n2021,1,1,1\n2021,1,2,1\n",
        "Date,Niwot (7) Snow Depth (in) Start of Day Values\n2021-01-01,1\n2021-01-02,1\n",
    ],
)
def test_numbers_in_a_stations_file_are_not_other_stations(tmp_path, text):
    rows = labels(written(tmp_path, text, name="7.csv"), known=["1", "2", "7"])
    assert triples(rows) == [("7", "2021-01-01", 1), ("7", "2021-01-02", 1)]


def test_two_point_tables_of_one_satellite_must_agree(tmp_path):
    def readings(*names):
        texts = (f"site,date,ndsi\na,2021-01-01,{value}\n" for value in (0, 80))
        paths = [
            written(tmp_path, text, name=name) for text, name in zip(texts, names, strict=True)
        ]
        return one_a_day(points_in(list(map(read_table, paths)), {})[0])["ndsi"].tolist()

    assert readings("aqua.csv", "terra.csv") == [80]
    with pytest.raises(InputError, match="differ"):
        readings("old.csv", "new.csv")
