import numpy as np
import pandas as pd
import pytest

from tests.tables.helpers import labels, triples, written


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


def test_the_real_wide_table(data):
    path = data / "tables/jaegermesa_nabesna_camera_snow_depths.csv"
    raw = pd.read_csv(path).dropna(how="all").set_index("datetime")
    rows = labels(path, known=list(raw), snow_from=5)
    assert rows["date"].iloc[[0, -1]].astype(str).tolist() == ["2016-09-01", "2017-08-31"]
    assert np.array_equal(rows["amount"], raw.mask(raw == -9999).to_numpy().ravel(), equal_nan=True)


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
