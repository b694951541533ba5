import pytest

import snowmap
from snowmap.errors import InputError
from tests.helpers import table
from tests.tables.helpers import labels, triples, written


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


def test_a_station_is_found_within_its_files_name_if_only_one_is_there(tmp_path):
    text, known = "date,snow\n2021-01-01,1\n", ["8", "100001", "100002"]
    path = written(tmp_path, text, name="opendata_8_100001_2021.csv")
    assert labels(path, known)["camera"].tolist() == ["100001"]
    with pytest.raises(InputError, match="start its name with"):
        labels(written(tmp_path, text, name="from_100001_to_100002.csv"), known)
