import numpy as np
import pandas as pd
import pytest

from snowmap.errors import InputError
from snowmap.tables.dates import read_times
from snowmap.tables.read import Table
from tests.tables.helpers import labels, written


def days(*texts, date_format=None, **where):
    times = read_times(Table.of(pd.DataFrame({"date": texts})), "date", date_format)
    return times.local_days(**where).astype(str).tolist()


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


def test_old_records():
    assert days("1893-01-01", "19691231", "25000", "44269") == [
        "1893-01-01",
        "1969-12-31",
        "1968-06-11",
        "2021-03-14",
    ]
    with pytest.raises(InputError, match="not a date"):
        days("21103")


@pytest.mark.parametrize("time", ["25:99", "99:00", "24:01", "12:60"])
def test_an_impossible_time_does_not_move_the_date(time):
    with pytest.raises(InputError, match=time):
        days("2021-03-14 12:00", f"2021-03-14 {time}")


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M%z", "%d.%m.%Y %H:%M"])
def test_every_clock_time_keeps_its_minute(spelling):
    seconds = np.random.default_rng(0).integers(1.5e9, 1.6e9, 5000)
    moments = pd.to_datetime(seconds, unit="s", utc=True).tz_convert("America/St_Johns")
    table = Table.of(pd.DataFrame({"date": moments.strftime(spelling)}))
    for date_format in (None, spelling):
        times = read_times(table, "date", date_format)
        assert np.array_equal(times.clock, moments.tz_localize(None).floor("min"))
        assert set(np.nan_to_num(times.offset)) == ({-210, -150} if "%z" in spelling else {0})


def test_a_format_may_spell_out_its_clock():
    assert days("03/04/2021 00:00", date_format="%d/%m/%Y 00:00") == ["2021-04-03"]
    assert days("03/04/2021 23:30:00.000Z", date_format="%d/%m/%Y %H:%M:%S.000Z") == ["2021-04-03"]


@pytest.mark.parametrize(
    ("headings", "cells", "local_day"),
    [
        ("GMT Time", "2021-01-15 02:00", 14),
        ("timestamp_utc", "2021-01-15 02:00", 14),
        ("DateTime (UTC+1)", "2021-01-15 08:00", 14),
        ("DateTime (GMT-07:00)", "2021-01-15 02:00", 15),
        ("Date (UTC)", "2021-01-15", 15),
        ("Date (UTC)", "2021-01-15 00:00", 15),
        ("UTC_Date,UTC_Time", "2021-01-15,02:00:00", 14),
        ("Date,Time (UTC),Duration", "2021-01-15,02:00,00:45", 14),
        ("GMT Date,Time,Duration", "2021-01-15,02:00,00:45", 14),
        ("Date,Time,Time UTC", "2021-01-14,18:00,02:00", 14),
        ("Year,Month,Day,time_utc", "2021,1,15,02:00", 14),
        ("DateTime,Time zone", "2021-01-15 02:00,UTC", 14),
        ("UTC_Date,UTC_Time", "2021-01-15,201", 14),
        ("UTC_Date,UTC_Time", "15.01.2021,02.01.00", 14),
        ("UTC_Date,UTC_Time", "2021-01-15 00:00:00,1899-12-31 02:01:00", 14),
        ("Year,Month,Day,Hour (UTC)", "2021,1,15,2", 14),
        ("Date (UTC),Fix time,Fix duration", "2021-01-15,02:00,00:45", 14),
        ("Date,Tid (UTC)", "2021-01-15,02:00:00", 14),
        ("Date,Uploaded (UTC),UTC offset", "2021-01-15,02:00,07:00", 15),
        ("Date,Time (UTC \u2013 7)", "2021-01-15,02:00", 15),
        ("Date,time_utc_minus_7", "2021-01-15,02:00", 15),
        ("Date,Time..GMT.07.00.", "2021-01-15,02:00", 15),
        ("DateTime,timezone", "2021-01-15 09:00,Etc/GMT+7", 15),
        ("DateTime,outcome", "2021-01-15 02:00,UTC", 15),
        ("DateTime\n,,,,UTC", "2021-01-15 02:00", 14),
    ],
)
def test_a_zone_counts_wherever_the_table_states_it(tmp_path, headings, cells, local_day):
    rows = labels(written(tmp_path, f"camera,snow,lon,lat,{headings}\na,1,-115.5,51.5,{cells}\n"))
    assert rows["date"].dt.day.tolist() == [local_day]
