"""Answers reach labels.csv, and nothing is lost or overwritten on the way."""

import errno
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snowmap.config import LabelSettings
from snowmap.labelling import answers, label_file
from snowmap.tables.labels import labels_in
from snowmap.tables.read import read_table
from tests.helpers import refusal
from tests.labelling.photos import Client, iso, rows, write_days

HEADER = "camera,date,snow,cover,photo,source\n"


@pytest.fixture
def labels(tmp_path):
    write_days(tmp_path / "photos/A", "bbssss")
    return tmp_path / "labels.csv"


def covers_in(path):
    return {row["date"]: row["cover"] for row in rows(path)}


def test_each_class_is_written_as_documented_and_in_order(labels):
    client = Client(labels.parent)
    client.answer({3: "unusable", 1: "patchy"})
    client.answer({2: "snow", 0: "bare"}, source="accepted")
    assert labels.read_text() == HEADER + (
        "A,2021-02-01,0,bare,A/IMG_0000.JPG,accepted\n"
        "A,2021-02-02,0,patchy,A/IMG_0001.JPG,answered\n"
        "A,2021-02-03,1,snow,A/IMG_0002.JPG,accepted\n"
        "A,2021-02-04,,unusable,A/IMG_0003.JPG,answered\n"
    )
    assert Client(labels.parent).covers() == ["bare", "patchy", "snow", "unusable", "", ""]


@pytest.mark.parametrize(
    ("delimiter", "encoding"),
    [(",", "utf-8"), (";", "cp1252"), (",", "utf-8-sig"), ("\t", "utf-16")],
)
def test_a_users_own_rows_and_columns_are_kept(labels, delimiter, encoding):
    own = [
        ["Notes", "Site", "Date", "Snow"],
        ['"bjørn på\ntwo lines"', "a", "02.02.2021", "yes"],
        ["=1+1", "elsewhere", "25.02.2021", "0"],
        ["morning", "A", "03.02.2021 09:00", "0"],
        ["", "A", "03.02.2021 12:00", "1"],
        ["", "A", "03.02.2021 15:00", "1"],
        ["no date yet", "A", "", ""],
    ]
    labels.write_bytes("\r\n".join(map(delimiter.join, own)).encode(encoding))
    client = Client(labels.parent)
    assert client.covers()[:4] == ["", "snow", "snow", ""]
    change = client.answer({0: "snow", 1: "patchy", 2: "bare"})
    found = [list(row.values()) for row in rows(labels, encoding, delimiter=delimiter)]
    assert found[0] == [
        "bjørn på\ntwo lines",
        "a",
        "02.02.2021",
        "0",
        "patchy",
        "A/IMG_0001.JPG",
        "answered",
    ]
    assert [row[3] for row in found] == ["0", "0", "0", "0", "0", "", "1"]
    assert Client(labels.parent).covers()[:4] == ["snow", "patchy", "bare", ""]
    assert labels.read_bytes().startswith(b"\xef\xbb\xbf") == (encoding == "utf-8-sig")
    client.undo(change)
    assert [list(row.values()) for row in rows(labels, encoding, delimiter=delimiter)] == [
        [row[0].strip('"'), *row[1:], "", "", ""] for row in own[1:]
    ]
    client.answer({1: ""})
    assert rows(labels, encoding, delimiter=delimiter)[0]["Notes"].startswith("bjørn")


def test_a_users_own_text_under_photo_and_source_is_kept(labels):
    labels.write_text(f"camera,date,snow,source,photo\nA,{iso(0)},,field visit,DSC_1.jpg\n")
    client = Client(labels.parent)
    for cover, source, cells in [
        ("bare", "accepted", "0,accepted; field visit,DSC_1.jpg,bare"),
        ("snow", "answered", "1,answered; field visit,DSC_1.jpg,snow"),
        ("", "answered", ",field visit,DSC_1.jpg,"),
    ]:
        client.answer({0: cover}, source=source)
        assert labels.read_text().splitlines()[1:] == [f"A,{iso(0)},{cells}"]
        read = labels_in([read_table(labels)], LabelSettings(path=[labels]))
        is_accepted = Client(labels.parent).view()["days"][0]["accepted"]
        assert read.rows["accepted"].item() == is_accepted == (source == "accepted")


def test_a_file_keeps_its_encoding_and_a_name_that_does_not_fit_waits(labels):
    write_days(labels.parent / "photos/Łąka", "b")
    labels.write_text(f"camera,date,snow\nA,{iso(0)},1\n")
    client = Client(labels.parent)
    client.answer({0: "bare"}, camera=1)
    client.answers.keep()
    assert rows(labels)[1]["camera"] == "Łąka"
    labels.write_text(f"camera,date,snow,notes\nA,{iso(0)},1,śnieg na łące\n", "cp1250")
    client = Client(labels.parent)
    client.answer({1: "bare"})
    client.answer({0: "bare"}, camera=1)
    assert "Save the file as UTF-8" in client.view()["problem"]
    assert [row["notes"] for row in rows(labels, "cp1250")] == ["śnieg na łące", ""]


def test_ids_that_a_spreadsheet_changed_are_named(tmp_path):
    write_days(tmp_path / "photos/007", "b")
    (tmp_path / "labels.csv").write_text(f"camera,date,snow\n7,{iso(0)},1\n")
    assert "no photos (7), and had none for 007" in Client(tmp_path).view()["notes"][0]


def test_titles_above_the_header_are_kept(labels):
    labels.write_text("Winter survey\n\ncamera,date,snow\n\nA,2021-02-02,0\n# checked\n")
    Client(labels.parent).answer({1: "snow"})
    assert labels.read_text() == (
        f"Winter survey\n\n{HEADER}\nA,2021-02-02,1,snow,A/IMG_0001.JPG,answered\n# checked\n"
    )


def test_the_snow_column_decides_as_it_does_for_calibrate(labels):
    labels.write_text(f"{HEADER}A,{iso(0)},0,snow,,\nA,{iso(1)},1,,,\nA,{iso(1)},0,,,\n")
    client = Client(labels.parent)
    assert client.covers()[:2] == ["bare", ""]
    assert f"disagree for A on {iso(0)}" in client.view()["notes"][0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("camera,date,snow\nA,2021-02-01,35", "needs 1, 0 or nothing"),
        ("camera,date,snow\nA,02/03/2021,1", "--date-format"),
        ("camera,date,snow,cover\nA,2021-02-01,1,forest", "holds forest"),
        ("camera,date,weather\nA,2021-02-01,fine", '--column snow="..."'),
    ],
)
def test_a_file_that_cannot_safely_be_extended_is_refused(labels, text, cause):
    labels.write_text(text)
    assert cause in refusal("label", labels.parent / "photos", "--out", labels, "--no-browser")
    assert labels.read_text() == text


@pytest.mark.parametrize("name", ["=cmd|x", "-12A", "# 1", 'Sør "øst", 2', "007"])
def test_a_folders_name_stays_text_and_still_finds_its_camera(tmp_path, name):
    write_days(tmp_path / "photos" / name, "bs")
    Client(tmp_path).answer({0: "bare"})
    assert Client(tmp_path).covers() == ["bare", ""]
    [row] = rows(path := tmp_path / "labels.csv")
    assert not any(cell.startswith(("=", "-", "#")) for cell in row.values())
    read = labels_in([read_table(path)], LabelSettings(path=[path]), known=[name])
    assert list(read.rows["camera"]) == [name]


def test_a_second_tab_cannot_overwrite_what_it_has_not_seen(labels):
    client = Client(labels.parent)
    stale = client.view()
    first = client.answer({1: "snow"})
    assert client.answer({0: "bare", 1: "bare"}, view=stale).status_code == 409
    assert client.answer({2: "bare"}, view=stale).status_code == 200
    client.answer({1: "patchy"})
    assert client.undo(first).status_code == 409
    assert covers_in(labels) == {iso(1): "patchy", iso(2): "bare"}


def test_answers_wait_for_a_spreadsheet_through_a_restart_and_respect_its_edits(labels):
    client = Client(labels.parent)
    client.answer({0: "bare"})
    (lock := labels.with_name(".~lock.labels.csv#")).touch()
    client.answer({1: "bare", 2: "snow"})
    assert "Not saved yet: your answers for 2 days" in client.view()["problem"]
    assert list(covers_in(labels)) == [iso(0)]
    labels.write_text(f"{labels.read_text()}A,{iso(2)},0,patchy,,\nB,{iso(2)},1,,,\n")
    lock.unlink()
    client = Client(labels.parent)
    client.answers.save()
    assert [row["cover"] for row in rows(labels)] == ["bare", "bare", "patchy", ""]
    assert not client.view()["problem"] and f"A on {iso(2)}" in client.view()["overwritten"]
    client.ask("overwritten/forget", "POST")
    assert not Client(labels.parent).view()["overwritten"]


def test_answers_can_be_put_back_after_an_old_copy_is_saved_over_them(labels):
    client = Client(labels.parent)
    client.answer({0: "bare"})
    old_copy = (
        labels.read_text().replace("source", "source,notes").replace("answered", "answered,fox")
    )
    client.answer({0: "patchy", 1: "snow"})
    client.answers.save()
    labels.write_text(old_copy)
    client = Client(labels.parent)
    assert "on 2 days" in client.view()["overwritten"] and client.covers()[:2] == ["bare", ""]
    client.ask("overwritten/restore", "POST")
    assert [(r["cover"], r["notes"]) for r in rows(labels)] == [("patchy", "fox"), ("snow", "")]
    assert not client.view()["overwritten"]


def test_a_full_disk_leaves_the_file_whole_and_the_answers_in_memory(labels, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    client = Client(labels.parent)
    client.answer({0: "bare"})
    before = labels.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        client.answer({1: "snow"})
        client.answer({2: "snow"})
        client.answer({3: "snow"})
        client.answer({3: ""})
    problem = client.view()["problem"]
    assert "No space left" in problem and "only in memory" in problem
    assert labels.read_bytes() == before and not list(labels.parent.rglob("*.tmp"))
    client.answers.save()
    assert list(covers_in(labels).values()) == ["bare", "snow", "snow"]
    assert not client.view()["problem"]


def test_a_read_only_file_is_not_replaced_and_keeps_its_permissions(labels, monkeypatch):
    def as_another_user(path, mode="r", *rest, real=Path.open, **more):  # root may write anything
        if "+" in mode:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return real(path, mode, *rest, **more)

    labels.write_text(HEADER)
    labels.chmod(0o600)
    client = Client(labels.parent)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", as_another_user)
        client.answer({0: "bare"})
    assert "Permission denied" in client.view()["problem"] and not rows(labels)
    client.answers.save()
    assert rows(labels) and labels.stat().st_mode & 0o777 == 0o600


def test_an_edit_that_the_page_has_not_shown_is_not_overwritten(labels):
    client = Client(labels.parent)
    stale = client.view()
    labels.write_text(edit := f"{HEADER}A,{iso(0)},1,forest,,\n")
    assert client.answer({0: "bare"}, view=stale).status_code == 409
    client.answer({0: "bare"})
    assert "holds forest" in client.view()["problem"] and labels.read_text() == edit


def test_a_file_that_is_broken_meanwhile_is_left_alone(labels):
    client = Client(labels.parent)
    client.answer({0: "bare"})
    good = labels.read_text()
    labels.write_text(broken := f"{good}A,tomorrow,1,,,\n")
    client.answer({1: "snow"})
    assert "row 3: tomorrow" in client.view()["problem"] and labels.read_text() == broken
    labels.write_text(good)
    client.answers.save()
    assert covers_in(labels) == {iso(0): "bare", iso(1): "snow"}


def test_a_change_in_the_middle_of_a_save_is_not_overwritten(labels, monkeypatch):
    client = Client(labels.parent)
    with monkeypatch.context() as patch:
        edit = f"{HEADER}B,{iso(0)},1,snow,,\n"
        patch.setattr(label_file.LabelFile, "_check_is_free", lambda _: labels.write_text(edit))
        client.answer({1: "bare"})
    client.answers.save()
    assert [row["camera"] for row in rows(labels)] == ["A", "B"]


@pytest.mark.parametrize("module", [answers, label_file])
def test_an_answer_survives_a_kill_right_after_either_write(labels, monkeypatch, module):
    def write_and_die(*arguments, real=module.replace_file):
        real(*arguments)
        raise KeyboardInterrupt

    client = Client(labels.parent)
    client.answer({0: "bare"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, "replace_file", write_and_die)
        client.answer({0: "snow"})
    client = Client(labels.parent)
    client.answers.save()
    assert covers_in(labels) == {iso(0): "snow"} and not client.view()["overwritten"]


COVER = st.sampled_from(["", "bare", "patchy", "snow", "unusable"])
STEP = st.dictionaries(st.integers(0, 5), COVER, min_size=1) | st.sampled_from(
    ["undo", "restart", "open or close"]
)


@settings(max_examples=25)
@given(st.lists(STEP, min_size=4, max_size=12))
def test_any_steps_leave_what_a_plain_list_would_hold(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("steps")
    write_days(folder / "photos/A", "bbssss")
    client, expected, history = Client(folder), [""] * 6, []
    lock = folder / "~$labels.csv"
    for step in steps:
        if step == "restart":
            client, history = Client(folder), []
        elif step == "open or close":
            lock.unlink() if lock.exists() else lock.touch()
        elif step != "undo":
            history.append((client.answer(step), expected))
            expected = [step.get(n, cover) for n, cover in enumerate(expected)]
        elif history:
            response, expected = history.pop()
            client.undo(response)
        assert client.covers() == expected and not client.view()["overwritten"]
    lock.unlink(missing_ok=True)
    client.answers.save()
    saved = covers_in(client.path) if client.path.exists() else {}
    assert saved == {iso(n): cover for n, cover in enumerate(expected) if cover}
