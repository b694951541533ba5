from dataclasses import replace
from functools import partial

import pytest

from snowmap.common.years import Span
from snowmap.incremental import Key, Kind, Made, Target
from snowmap.incremental import builder as builder_module
from tests.helpers import day, snapshot
from tests.incremental.helpers import Diary, build, building, pages

ABC = {0: "a", 1: "b", 2: "c"}
ATTIC = "superseded/*/pages"


def test_only_what_changed_is_made_and_what_is_not_listed_moves_aside(tmp_path):
    assert build(tmp_path, Diary(ABC)) == [0, 1, 2]
    assert build(tmp_path, Diary(ABC)) == []
    assert build(tmp_path, Diary({0: "a", 1: "x", 3: "d"})) == [1, 3]
    assert pages(tmp_path) == {0: "ablue", 1: "xblue", 3: "dblue"}
    assert pages(tmp_path, ATTIC) == {2: "cblue"}


def test_outside_the_dates_a_late_output_stays_and_one_of_another_settings_hash_leaves(tmp_path):
    build(tmp_path, Diary(ABC))
    assert build(tmp_path, Diary({0: "x", 1: "y", 2: "c"}), Span(start=day(1))) == [1]
    assert pages(tmp_path)[0] == "ablue"
    build(tmp_path, Diary(ABC, "red"), Span(start=day(2)))
    assert pages(tmp_path) == {2: "cred"}


def test_a_new_version_renews_all_and_keeps_the_old_files(tmp_path):
    build(tmp_path, stage := Diary(ABC))
    stage.kind = replace(stage.kind, version=2)
    assert build(tmp_path, stage) == [0, 1, 2]
    stage.kind, stage.texts = replace(stage.kind, version=3), {0: "x", 1: "y", 2: "z"}
    assert build(tmp_path, stage, Span(start=day(2))) == [0, 1, 2]
    assert len(pages(tmp_path, ATTIC)) == 3 and build(tmp_path, stage) == []


def test_force_spares_an_irreplaceable_day_and_new_settings_keep_its_old_file(tmp_path):
    build(tmp_path, Diary(ABC))
    for diary, force, made in ((Diary(ABC), True, 2), (Diary(ABC, "red"), False, 3)):
        with building(tmp_path, force=force) as builder:
            builder.irreplaceable.add(day(0))
            diary.update(builder)
        assert len(builder.outputs(diary.kind).made) == made
    assert pages(tmp_path, ATTIC) == {0: "ablue"}


def test_a_bad_input_fails_alone_and_nothing_is_removed(tmp_path):
    build(tmp_path, Diary({9: "old"}))
    with building(tmp_path) as builder:
        texts = {0: "bad 1", 1: "b", 2: "bad 2", 3: "bad 3", 4: "bad 4", 5: "f"}
        _, failures = Diary(texts).update(builder)
    assert len({failure.path for failure in failures}) == 4
    assert sorted(pages(tmp_path)) == [1, 5, 9]


@pytest.mark.parametrize(("ink", "first"), [("blue", "xblue"), ("red", "ablue")])
def test_an_interrupted_run_keeps_its_work_unless_that_would_mix_two_settings_hashes(
    tmp_path, monkeypatch, ink, first
):
    monkeypatch.setattr(builder_module, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(builder_module, "WORK_PER_COMMIT", 0)
    build(tmp_path, Diary(ABC))
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path, Diary(dict.fromkeys(range(12), "x") | {12: "stop"}, ink))
    assert pages(tmp_path)[0] == first


def test_a_comparison_is_what_a_run_then_does(tmp_path):
    build(tmp_path, Diary(ABC))
    before, stage = snapshot(tmp_path), Diary({0: "a", 1: "x"})
    with building(tmp_path, read_only=True) as builder:
        outcome = builder.compare(stage.kind, stage.targets())
    assert snapshot(tmp_path) == before and outcome.obsolete == [Key(period=day(2))]
    assert [target.key.day for target in outcome.due] == list(map(day, build(tmp_path, stage)))


def test_a_file_with_no_record_is_named_and_moves_only_by_force(tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/7.txt").write_text("stray")
    with building(tmp_path) as builder:
        Diary(ABC).update(builder)
    assert "pages/7.txt" in builder.summary.notes[0] and 7 in pages(tmp_path)
    build(tmp_path, Diary(ABC), force=True)
    assert pages(tmp_path, ATTIC) == {7: "stray"}


def test_a_cached_value_is_worked_out_once(tmp_path):
    found = []
    for made_from, value in (("a", 1), ("a", 2), ("b", 3)):
        with building(tmp_path) as builder:
            make = partial(Made, value)
            found.append(builder.cached(Kind("note", int, is_cache=True), Key(), made_from, make))
    assert found == [1, 1, 3]


@pytest.mark.parametrize("name", ["../beside.txt", "{folder}/beside.txt"])
def test_no_stage_writes_outside_the_folder(tmp_path, name):
    stage = Diary({})
    stage.targets = lambda: [Target(Key(), "a", {"page": name.format(folder=tmp_path)})]
    with pytest.raises(ValueError, match="outside the output folder"):
        build(tmp_path / "out", stage)
