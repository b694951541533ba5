import os

import pytest

from snowmap.errors import OutputError
from snowmap.incremental import Key, Kind, Made
from tests.incremental.helpers import Diary, build, building, pages


def test_an_edited_output_moves_aside_and_a_strangers_file_is_refused(tmp_path):
    build(tmp_path, Diary({0: "a"}))
    (tmp_path / "pages/0.txt").write_text("edited")
    (tmp_path / "pages/1.txt").write_text("mine")
    with pytest.raises(OutputError, match=r"did not write pages/1\.txt"):
        build(tmp_path, Diary({0: "a", 1: "b"}))
    assert pages(tmp_path) == {0: "edited", 1: "mine"}
    build(tmp_path, Diary({0: "a"}))
    assert pages(tmp_path, "superseded/*/pages") == {0: "edited"}


def test_a_file_is_known_by_its_content_whatever_its_time(tmp_path):
    build(tmp_path, stage := Diary({0: "a", 1: "b"}))
    os.utime(tmp_path / "pages/0.txt", (1, 1))
    (tmp_path / "pages/1.txt").write_text("xblue")
    assert build(tmp_path, stage) == [1]


def test_a_file_that_is_put_back_regains_its_record(tmp_path):
    build(tmp_path, Diary({0: "a"}))
    build(tmp_path, Diary({}))
    [aside] = tmp_path.glob("superseded/*/pages")
    aside.rename(tmp_path / "pages")
    assert build(tmp_path, Diary({0: "a"})) == []


def test_arrays_are_checked_and_swept(tmp_path):
    def keep(content):
        with building(tmp_path) as builder:

            def make():
                name = builder.store.scratch.keep_bytes(content)
                return Made(name, arrays=[name])

            return builder.store.array(
                builder.cached(Kind("array", str, is_cache=True), Key(), str(content), make)
            )

    keep(b"one").write_bytes(b"eno")
    assert keep(b"one").read_bytes() == b"one"
    last = keep(b"two")
    assert list(last.parent.iterdir()) == [last]
