import pandas as pd
import pytest

import snowmap
from snowmap.errors import InputError
from snowmap.tables.point_tables import one_a_day, points_in
from snowmap.tables.read import Table, read_table
from tests.tables.helpers import labels, written


def test_the_real_appeears_table(data):
    [path] = data.glob("tables/example-ndsi*")
    points, instruments = points_in([read_table(path)], {})
    assert points["ndsi"].tolist() == pd.read_csv(path)["MOD10A1_061_NDSI_Snow_Cover"].tolist()
    assert (len(points), list(instruments)) == (4884, [("MOD10A1", 61, "MODIS")])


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


@pytest.mark.parametrize("typo", ["1909-03-05", "2012-03-05", "2091-03-05"])
def test_a_mistyped_year_is_named(tmp_path, typo):
    days = [*pd.date_range("2021-03-01", periods=40).astype(str)]
    days[4] = typo
    text = "ID,Date,MOD10A1_061_NDSI_Snow_Cover\n" + "".join(f"a,{day},250\n" for day in days)
    with pytest.raises(InputError, match=f"row 6: {typo}"):
        points_in([read_table(written(tmp_path, text))], {})


def test_a_run_with_no_maps_to_make_stops_at_a_bad_point_table(tmp_path):
    days = ["1909-03-05", *pd.date_range("2021-03-03", periods=40).astype(str)]
    frame = pd.DataFrame({"ID": "a", "Date": days, "MOD10A1_061_NDSI_Snow_Cover": 250})
    frame.to_csv(tmp_path / "points.csv", index=False)
    (config := tmp_path / "r.toml").write_text(
        "output = 'o'\n[rasters]\npaths = ['points.csv']\n"
        "[calibration]\nthreshold = 40\n[covariates]"
    )
    with pytest.raises(InputError, match="row 2: 1909-03-05"):
        snowmap.run(config)
    assert not (tmp_path / "o/report.html").exists()


def test_a_few_stray_days_are_named_and_may_be_confirmed(tmp_path):
    days = ["2012-03-01", "2012-03-02", *pd.date_range("2021-03-03", periods=40).astype(str)]
    frame = pd.DataFrame({"ID": "a", "Date": days, "MOD10A1_061_NDSI_Snow_Cover": 250})
    frame.to_csv(tmp_path / "points.csv.gz", index=False)
    (config := tmp_path / "r.toml").write_text(
        "output = 'o'\n[rasters]\npaths = ['points.csv.gz']\n"
    )
    with pytest.raises(InputError, match=r"(?s)row 2: 2012-03-01, and 1 more.*check_values"):
        snowmap.extract(config)
    config.write_text(config.read_text() + "check_values = false")
    assert len(snowmap.extract(config)) == 42


def test_earth_engines_class_column_puts_the_flags_back(tmp_path):
    rows = ["0,250", ",237", "0,0", "60,"]
    text = "ID,Date,NDSI_Snow_Cover,NDSI_Snow_Cover_Class\n"
    text += "".join(f"a,2021-03-0{n},{row}\n" for n, row in enumerate(rows, 1))
    points, _ = points_in([read_table(written(tmp_path, text))], {})
    assert points["ndsi"].tolist() == [250, 237, 0, 60]
