"""Which photos are found, whose they are, and when they were taken."""

import os
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image

from snowmap.labelling import index, pictures
from snowmap.labelling.clocks import reset_clocks
from snowmap.labelling.times import time_in_name
from tests.helpers import refusal, snapshot
from tests.labelling.photos import (
    MAKE,
    MODIFIED,
    ORIENTATION,
    Client,
    iso,
    noon,
    suggest,
    write_days,
    write_photo,
)  # fmt: skip


def test_cards_are_read_as_they_come_and_left_unchanged(tmp_path):
    photos = tmp_path / "photos"
    write_photo(photos / "A/visit 1/DCIM/100RECNX/IMG_0001.JPG", noon(0))
    write_photo(photos / "A/2021-06-30/DCIM/100RECNX/IMG_0001.JPG", noon(1))
    write_photo(photos / "B/IMG_0001.png", noon(0))
    write_photo(photos / "B/.Trashes/IMG_0002.JPG", noon(5))
    write_photo(tmp_path / "drive/IMG_0001.jpeg", noon(2))
    (photos / "C").symlink_to(tmp_path / "drive")
    (photos / "B/loop").symlink_to(photos)
    for name in "._IMG_0001.JPG", "IMG_0002.AVI", "notes.txt":
        (photos / "B" / name).write_text("not a photo")
    before = snapshot(tmp_path / "photos")
    summary, found = suggest(tmp_path)
    assert {key: row["photo"] for key, row in found.items()} == {
        ("A", iso(0)): "A/visit 1/DCIM/100RECNX/IMG_0001.JPG",
        ("A", iso(1)): "A/2021-06-30/DCIM/100RECNX/IMG_0001.JPG",
        ("B", iso(0)): "B/IMG_0001.png",
        ("C", iso(2)): "C/IMG_0001.jpeg",
    }
    assert summary["left_out"] == {} and "1 .avi, 1 .txt" in summary["notes"][0]
    assert snapshot(photos) == before and not (tmp_path / "labels.csv").exists()


@pytest.mark.parametrize("below", ["", "DCIM/100RECNX/", "101MEDIA/"])
def test_one_cameras_folder_gives_it_its_name(tmp_path, below):
    write_photo(tmp_path / f"ridge/{below}IMG_0001.JPG", noon(0))
    for photos in "ridge", f"ridge/{below}":
        assert list(suggest(tmp_path, photos=photos)[1]) == [("ridge", iso(0))]


def test_a_camera_table_finds_ids_anywhere_in_the_path(tmp_path):
    for number, name in enumerate(
        ["2021/north/cam1/a.jpg", "2021/CAM10_0007.jpg", "2021/cam7/b.jpg", "cam1/cam10_1.jpg"]
    ):
        write_photo(tmp_path / "photos" / name, noon(number))
    (tmp_path / "cameras.csv").write_text("Trap;easting;northing\nCam1;500000;6700000\nCam10;;\n")
    options = "--cameras", tmp_path / "cameras.csv", "--column", "camera=Trap"
    summary, found = suggest(tmp_path, *options)
    assert list(found) == [("Cam1", iso(0)), ("Cam10", iso(1))]
    assert {path: why.split(":")[0] for path, why in summary["left_out"].items()} == {
        "2021/cam7/b.jpg": "No camera",
        "cam1/cam10_1.jpg": "Two cameras",
    }


def test_the_time_is_exifs_or_the_names_and_the_rest_are_named(tmp_path):
    folder, edited = tmp_path / "photos/A", {MODIFIED: "2021:02:20 12:00:00"}
    write_photo(folder / "copied 2021-09-09.jpg", noon(0), tags=edited)
    write_photo(folder / "A_20210202_120000.jpg", "0000:00:00 00:00:00", tags=edited)
    write_photo(folder / "camera.jpg", tags={MODIFIED: "2021:02:03 12:00:00", MAKE: "X"})
    write_photo(folder / "edited.jpg", tags=edited)
    write_photo(folder / "2021-02-09/undated.jpg")
    write_photo(folder.parent / "loose.jpg", noon(0))
    write_photo(folder / os.fsdecode(b"bj\xf8rn.jpg"), noon(7))
    (folder / "empty.jpg").touch()
    cut = write_photo(folder / "cut.jpg", noon(3))
    cut.write_bytes(cut.read_bytes()[:-200])
    write_photo(folder / "whole.jpg", noon(3) + timedelta(hours=2))
    summary, found = suggest(tmp_path)
    assert [(date, row["photo"]) for (_, date), row in found.items()] == [
        (iso(0), "A/copied 2021-09-09.jpg"),
        (iso(1), "A/A_20210202_120000.jpg"),
        (iso(2), "A/camera.jpg"),
        (iso(3), "A/whole.jpg"),
    ]
    assert {path: why.split(":")[0] for path, why in summary["left_out"].items()} == {
        "A/edited.jpg": "Undated",
        "A/2021-02-09/undated.jpg": "Undated",
        "A/empty.jpg": "Unreadable",
        "A/cut.jpg": "Unreadable",
        "A/bj?rn.jpg": "Unreadable",
        "loose.jpg": "No camera",
    }
    assert all(path.split("/")[-1] in " ".join(summary["notes"]) for path in summary["left_out"])


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20210531082538-RCNX0031.JPG", "2021-05-31 08:25:38"),
        ("StationA__2021-05-31__08-25-38(1).JPG", "2021-05-31 08:25:38"),
        ("PXL_20210531_082538123.jpg", "2021-05-31 08:25:38"),
        ("100_20211001 (44).JPG", "2021-10-01 12:00:00"),
        ("2021-05-31_0007.JPG", "2021-05-31 12:00:00"),
        ("IMG_2021123.JPG", "None"),
        ("01120001.JPG", "None"),
        ("03-04-2021.jpg", "None"),
        ("20211301.jpg", "None"),
        ("site_2019_01_10_2021-01-31.jpg", "None"),
        ("2021-01-01 to 2021-03-01 (7).jpg", "None"),
    ],
)
def test_times_in_names(name, time):
    assert str(time_in_name(name)) == time


def test_each_day_shows_its_colour_photo_nearest_noon(tmp_path):
    for day, hour, kind in [(0, 9, "bare"), (0, 12, "night"), (0, 14, "bare"), (0, 16, "bare")] + [
        (1, hour, "night") for hour in (1, 20)
    ]:
        write_photo(tmp_path / f"photos/A/{day}-{hour}.jpg", noon(day).replace(hour=hour), kind)
    assert [row["photo"] for row in suggest(tmp_path)[1].values()] == ["A/0-14.jpg", "A/1-20.jpg"]


def test_real_traps_give_the_known_photos_and_grey_days_are_not_infrared(tmp_path, data):
    _, found = suggest(tmp_path, photos=data / "photos/traps/IDFG0104")
    assert {key: row["photo"] for key, row in found.items()} == {
        ("IDFG0104", f"2020-03-0{day}"): f"{number:04}.jpg"
        for day, number in enumerate([52, 76, 100, 124, 148, 172, 194], 3)
    }
    for path in data.glob("photos/seasons/LIRO/*_0[12]_*"):
        assert pictures.measure(pictures.upright(path, 256)) is not None


def test_a_coloured_logo_is_still_infrared_and_fog_is_not():
    pixels = np.full((192, 256, 3), 120, "u1")
    pixels[:8, :60] = pixels[-8:, -60:] = 0, 200, 0
    assert pictures.measure(Image.fromarray(pixels)) is None
    pixels[..., 2] += 5
    assert pictures.measure(Image.fromarray(pixels)) is not None


def test_exposure_and_tint_hardly_change_the_pattern():
    pixels = np.random.default_rng(0).uniform(100, 250, (12, 12, 3)).repeat(8, 0).repeat(8, 1)
    plain, tinted = (
        pictures.measure(Image.fromarray((pixels * light).astype("u1")))[pictures.GROUND_MEASURES :]
        for light in (1, [0.6, 0.7, 0.9])
    )
    assert plain.std() > 0.2 and np.abs(plain - tinted).max() < 0.05


def test_a_labelled_day_shows_the_photo_that_it_was_labelled_from(tmp_path):
    write_days(tmp_path / "photos/A", "b")
    write_photo(tmp_path / "photos/A/late.jpg", noon(0).replace(hour=16))
    (tmp_path / "labels.csv").write_text(f"camera,date,snow,photo\nA,{iso(0)},0,A/late.jpg\n")
    assert Client(tmp_path).view()["days"][0]["photo"]["path"] == "A/late.jpg"


def test_folders_match_cameras_in_any_letter_case(tmp_path):
    write_photo(tmp_path / "photos/Cam1/visit/a.jpg", noon(0))
    write_photo(tmp_path / "photos/cam1 /a.jpg", noon(1))
    assert list(suggest(tmp_path)[1]) == [("Cam1", iso(0)), ("Cam1", iso(1))]
    (cameras := tmp_path / "cameras.csv").write_text("camera,lat,lon\nCAM1,60,10\n")
    assert list(suggest(tmp_path, "--cameras", cameras, photos="photos/Cam1")[1]) == [
        ("CAM1", iso(0))
    ]


def test_a_photo_is_turned_the_right_way_up(tmp_path):
    picture = pictures.upright(write_photo(tmp_path / "a.jpg", tags={ORIENTATION: 6}), 256)
    # Orientation 6 says that the stored top row belongs on the right.
    assert picture.size == (48, 64) and picture.getpixel((45, 30)) < picture.getpixel((3, 30))


def days(start, number, step=1):
    return [datetime.fromisoformat(start) + timedelta(n * step) for n in range(number)]


GOOD, LATER, FACTORY = days("2021-10-01", 30), days("2022-03-01", 30), days("2017-01-01", 3)


@pytest.mark.parametrize(
    ("cards", "wrong"),
    [
        ([GOOD + days("2017-01-01", 9)], days("2017-01-01", 9)),
        ([GOOD + days("2019-06-15", 9) + LATER], days("2019-06-15", 9)),
        # This clock catches up with the dates that it had shown, and is still wrong.
        ([days("2021-02-01", 20) + days("2021-01-01 00:05", 90)], days("2021-01-01 00:05", 90)),
        ([GOOD, days("2018-01-01", 20), LATER], days("2018-01-01", 20)),
        ([days("2018-01-01", 20)], days("2018-01-01", 20)),
        ([days("2000-01-01", 99)], days("2000-01-01", 99)),
        ([GOOD, days("1980-05-05", 2)], days("1980-05-05", 2)),
        ([GOOD, days("2099-05-05", 2)], days("2099-05-05", 2)),
        ([GOOD[:4] + days("2088-05-05", 1) + GOOD[4:]], days("2088-05-05", 1)),
        ([days("2023-10-01", 3) + GOOD], days("2023-10-01", 3)),
        ([GOOD[:4] + days("2023-10-01", 3) + GOOD[4:]], days("2023-10-01", 3)),
        ([GOOD + FACTORY + LATER + FACTORY], sorted(FACTORY * 2)),
        ([days("2021-12-01", 31), days("2022-01-01", 31)], []),
        ([days("2022-01-01", 31)], []),
        ([days("2015-10-01", 30), GOOD], []),
        ([LATER + GOOD], []),  # names that start with the month
        ([[time for pair in zip(GOOD, days("2019-10-01", 30), strict=True) for time in pair]], []),
    ],
)  # fmt: skip
def test_only_plainly_reset_clocks_are_found(cards, wrong):
    times = {
        f"{card}/IMG_{n}.JPG": time for card, own in enumerate(cards) for n, time in enumerate(own)
    }
    assert sorted(times[path] for path in reset_clocks(times, GOOD[0])) == wrong


def test_a_card_goes_on_in_its_next_folder_and_its_counter_may_start_again():
    def wrong(*names):
        times = dict(zip(names, [GOOD[0], datetime(2021, 1, 1)], strict=True))
        return reset_clocks(times, datetime(2021, 1, 1))  # as when most photos came after it

    assert wrong("100RECNX/IMG_9999.JPG", "101RECNX/IMG_0001.JPG") == {"101RECNX/IMG_0001.JPG"}
    assert not wrong("100RECNX/IMG_0300.JPG", "100RECNX/IMG_9980.JPG")
    assert not wrong("visit 1/IMG_0001.JPG", "visit 2/IMG_0001.JPG")


def test_doubtful_clocks_and_folders_are_named_and_impossible_names_left_out(tmp_path):
    write_days(tmp_path / "photos/north/cam1", "b" * 7)
    write_days(tmp_path / "photos/north/cam2", "b" * 7)
    write_photo(tmp_path / "photos/A/IMG_0001.JPG", datetime(2021, 1, 1))
    write_photo(tmp_path / "photos/A/A_1970-01-01.jpg")
    summary, found = suggest(tmp_path)
    assert len(found) == 8 and list(summary["left_out"]) == ["A/A_1970-01-01.jpg"]
    assert "A: its photos start on 1 January 2021" in summary["notes"][1]
    assert "north: its folders cam1, cam2 have photos of the same days" in summary["notes"][2]


def test_photos_come_back_with_their_drive(tmp_path):
    write_days(tmp_path / "photos/A", "bs")
    client = Client(tmp_path)
    (tmp_path / "photos").rename(tmp_path / "unplugged")
    client.ask("cameras/0/examine", "POST")
    assert not client.view()["questions"] and "Unreadable" in client.view()["notes"][0]
    (tmp_path / "unplugged").rename(tmp_path / "photos")
    client.ask("start")
    assert all(day["photo"] for day in client.view()["days"]) and not client.view()["notes"]


def test_sixteen_bits_of_grey_are_not_white(tmp_path):
    Image.fromarray(np.full((600, 800), 64 * 256, "u2")).save(tmp_path / "a.tif")
    assert pictures.upright(tmp_path / "a.tif", 256).getpixel((0, 0)) == (64, 64, 64)


def test_a_reset_clock_is_named_and_can_be_trusted(tmp_path):
    write_days(tmp_path / "photos/A", "bb")
    write_photo(tmp_path / "photos/A/IMG_0002.JPG", datetime(2015, 1, 1))
    summary, found = suggest(tmp_path)
    assert len(found) == 2 and "(IMG_0002.JPG). The camera's clock" in summary["notes"][0]
    assert ("A", "2015-01-01") in suggest(tmp_path, "--no-check-values")[1]


def test_a_second_run_opens_only_new_and_changed_photos(tmp_path, monkeypatch):
    write_days(tmp_path / "photos/A", "bbb")
    suggest(tmp_path)
    write_photo(tmp_path / "photos/A/IMG_0001.JPG", noon(7), "snow")
    write_photo(tmp_path / "photos/B/IMG_0001.JPG", noon(0))
    (tmp_path / "photos/A/IMG_0002.JPG").unlink()
    opened = set()
    for module in index, pictures:
        real = module.opened
        monkeypatch.setattr(module, "opened", lambda p, real=real: opened.add(str(p)) or real(p))
    _, found = suggest(tmp_path)
    assert list(found) == [("A", iso(0)), ("A", iso(7)), ("B", iso(0))]
    assert opened == {str(tmp_path / f"photos/{name}/IMG_0001.JPG") for name in "AB"}
    (tmp_path / ".labels.csv.snowmap/photos-1").write_text("damaged")
    assert suggest(tmp_path)[1] == found


@pytest.mark.parametrize(
    ("photos", "out", "cause"),
    [
        ("photos", "photos/A/labels.csv", "never writes"),
        ("photos", "link/labels.csv", "never writes"),
        ("photos", "labels.xlsx", "End its name with .csv"),
        ("nowhere", "labels.csv", "no such folder"),
        ("videos", "labels.csv", "no photo that can be labelled"),
    ],
)
def test_wrong_paths_are_explained(tmp_path, photos, out, cause):
    write_days(tmp_path / "photos/A", "b")
    (tmp_path / "link").symlink_to(tmp_path / "photos")
    (tmp_path / "videos").mkdir()
    shutil.copy(__file__, tmp_path / "videos/a.mp4")
    assert cause in refusal("label", tmp_path / photos, "--out", tmp_path / out, "--suggest")
    assert len(list((tmp_path / "photos").rglob("*"))) == 2
