import pandas as pd
import pytest

from snowmap.config import CameraSettings
from snowmap.errors import InputError
from snowmap.tables.cameras import read_cameras
from snowmap.tables.read import Table, read_table
from tests.tables.helpers import labels, triples, written

CLEAN = "camera,date,depth\n007,2021-01-13,2.5\nNA,2021-01-02,0\nTromsø,2021-02-01,-9999\n"
EXPECTED = [("007", "2021-01-13", 2.5), ("NA", "2021-01-02", 0), ("Tromsø", "2021-02-01", None)]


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


@pytest.mark.parametrize("title", ["", "Målinger, vinteren 2021\n"])
@pytest.mark.parametrize("mark", [";", "\t"])
def test_decimal_commas_do_not_outvote_the_delimiter(tmp_path, title, mark):
    text = title + "Sted;Dag;Dybde, cm\n" + "a;13.04.2021;2,5\n" * 5
    cells = read_table(written(tmp_path, text.replace(";", mark))).cells
    assert list(cells) == ["Sted", "Dag", "Dybde, cm"] and len(cells) == 5


def test_a_typeset_minus_sign_in_utf_8(tmp_path):
    rows = [
        f"Northfell,2021,4,{13 + n},03:00,{d}" for n, d in enumerate([25] * 6 + ["\u22121"] * 4)
    ]
    text = "\n".join(["Station,Year,Month,Day,Time [Local time],Snow depth [cm]", *rows, ""])
    assert labels(written(tmp_path, text), snow_from=1)["amount"].tolist() == [25] * 6 + [-1] * 4


def test_one_column_is_no_table(tmp_path):
    (path := tmp_path / "labels.csv").write_text("snow\n1\n0\n")
    with pytest.raises(InputError, match="two or more column names"):
        read_table(path)


def test_a_dataframes_cells_keep_their_spelling():
    frame = pd.DataFrame({"mixed": [True, 1], "small": pd.array([0.1, 2], "Float32")})
    assert Table.of(frame).cells.to_dict("list") == {
        "mixed": ["True", "1"],
        "small": ["0.1", "2.0"],
    }


@pytest.mark.parametrize(
    "text",
    [
        "Station,Name,Latitude,Longitude\n7,Fell,60.1,10.2\n\nParameter,Unit\nDepth,cm\n\n" + CLEAN,
        CLEAN.replace("depth\n", "depth\n,yyyy-mm-dd,cm\n------,------,------\n"),
        CLEAN.replace("depth\n", "depth\n[id],,(cm)\n"),
        "Year,2021\n" + CLEAN.replace("\nNA", "\n\ncamera,date,depth\nNA"),
    ],
    ids=["preamble", "units", "brackets", "repeated header"],
)
def test_other_tables_and_units_are_passed_over_and_no_label_is(tmp_path, text):
    assert triples(labels(written(tmp_path, text), snow_from=1)) == EXPECTED


def test_unknown_headings_are_those_of_the_longest_table(tmp_path):
    text = (
        "Sted;Nummer\nFjell;7\n\n;Fjell;Fjell\nDag;Dybde;Dybde\n;;Kvalitet\n"
        + "13.04.2021;2;8\n" * 3
    )
    cells = read_table(written(tmp_path, text)).cells
    assert list(cells) == ["Dag", "Dybde", "Dybde Kvalitet"] and list(cells.index) == [7, 8, 9]


def test_the_shorter_first_part_of_a_wide_table_is_kept(tmp_path):
    text = "date,a,b\n2021-01-01,1,0\n\ndate,a,b\n2022-01-01,1,0\n2022-01-02,1,0\n"
    assert len(labels(written(tmp_path, text), known=["a", "b"])) == 6


def test_a_first_row_with_no_values_is_still_a_row(tmp_path):
    text = "animal,date,lon,lat\nwolf,NA,NA,NA\nwolf,2021-01-01,10,60\n"
    assert len(read_table(written(tmp_path, text), role="x").cells) == 2


@pytest.mark.parametrize(("name", "encoding"), [("年月日", "shift_jis"), ("Дата", "cp1251")])
def test_an_encoding_that_is_not_read_is_named_as_a_cause(tmp_path, name, encoding):
    with pytest.raises(InputError, match="encoding"):
        labels(
            written(tmp_path, f"{name},ダ,b\n2021-01-01,1,2\n".replace("ダ", name * 2), encoding)
        )


@pytest.mark.parametrize("between", ["", "\n"])
def test_a_station_with_a_date_of_its_own_is_not_the_table(tmp_path, between):
    station = "Station,Latitude,Longitude,Elevation,Date\nX,51,10,300,2020-01-01\n"
    path = written(tmp_path, f"{station}{between}Date,Snow depth\n2018-01-01,30\n")
    assert read_table(path).cells.to_dict("records") == [{"Date": "2018-01-01", "Snow depth": "30"}]
