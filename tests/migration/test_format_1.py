"""Folders that snowmap 0.1.0 wrote. fixtures/write_first_release.py says what this one holds."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import snowmap
from tests.helpers import (
    Region,
    cli,
    day,
    killed_run,
    read,
    refusal,
    scene,
    table,
    unpack,
    write_tif,
)

JOURNAL, THRESHOLD = ".snowmap/journal.jsonl", 42


@pytest.fixture
def old(tmp_path):
    return unpack("first_release", tmp_path / "project")


def stored(region):
    """All that must come through, with the time at which each raster was written."""
    rasters = [path for path in region.out.rglob("*.tif") if ".snowmap" not in path.parts]
    tables = [region.out / name for name in ("extracted.csv", "calibration.json", "pairs.csv")]
    files = {
        path.relative_to(region.out): (
            path.read_bytes(),
            path in rasters and path.stat().st_mtime_ns,
        )
        for path in (*rasters, *tables)
    }
    areas = table(region.out / "snow_area.csv").filter(regex="^date|^zone|_km2$|^seen|^thresh")
    return files, areas.filter(regex="^(?!filled)").to_dict("list")


def assert_opens_whole(region, before):
    """What the first release filled is made again, and its own files are kept in superseded/."""
    summary = cli("run", region.config)
    counts = [summary[name] for name in ("maps", "maps_frozen", "maps_made", "filled")]
    assert (counts, summary["threshold"]) == ([8, 3, 0, 8], THRESHOLD)
    assert any("newer labels" in note for note in summary["notes"])
    files, areas = stored(region)
    remade = {name for name in before[0] if name.parts[0] in ("filled", "seasons")}
    kept = {
        Path(*name.parts[2:]): file for name, file in files.items() if "superseded" in name.parts
    }
    assert kept.keys() == remade and all(files[name] != kept[name] for name in remade)
    assert ({name: kept.get(name, files[name]) for name in before[0]}, areas) == before
    return summary


def test_it_opens_whole_and_keeps_its_threshold_despite_newer_labels(old):
    notes = " ".join(assert_opens_whole(old, before := stored(old))["notes"])
    assert "new method for 8 filled maps" in notes and "new method for 1 snow year" in notes
    assert "superseded" in notes and "no weights for gap filling" in notes
    again = assert_opens_whole(old, before)
    assert (again["filled_made"], again["seasons_made"], again["weights"]) == (0, 0, "default")
    assert len((old.out / "runs.jsonl").read_text().splitlines()) == 4
    cli("sample", old.config, old.folder / "points.csv", "--out", old.folder / "sampled.csv")
    assert "cannot follow the threshold" in refusal("calibrate", old.config)


def test_it_is_read_without_being_changed(old):
    before = {path: path.read_bytes() for path in old.folder.rglob("*") if path.is_file()}
    assert cli("run", old.config, "--dry-run")["maps_to_make"] == 0
    for source in (old.config, old.out):
        assert np.array_equal(snowmap.open_maps(source)[0], read(old.map(0)))
        assert snowmap.open_maps(source, "filled").ndsi_threshold == THRESHOLD
        assert snowmap.open_seasons(source)["partial"].all()
    assert {path: path.read_bytes() for path in old.folder.rglob("*") if path.is_file()} == before


def test_its_frozen_readings_give_the_same_pairs(old):
    pairs = table(old.out / "pairs.csv")
    old.ground(range(8))
    assert cli("calibrate", old.config)["threshold"] == THRESHOLD
    assert table(old.out / "pairs.csv").drop(columns="raw_label").equals(pairs)
    assert "8 daily snow maps at threshold" in (old.out / "report.html").read_text()


@pytest.mark.parametrize("steps", range(6))
def test_a_kill_in_mid_migration_loses_nothing(old, steps):
    before = stored(old)
    assert killed_run(old.config, steps) == -signal.SIGKILL
    assert_opens_whole(old, before)


def test_the_moves_that_a_killed_run_of_the_first_release_left_are_made(old):
    before, staged = stored(old), ".snowmap/staging/1/2"
    (old.out / staged).parent.mkdir(parents=True)
    old.map(0).rename(old.out / staged)
    line = {"format_version": 1, "records": {}, "moves": [[staged, f"maps/{old.map(0).name}"]]}
    with (old.out / JOURNAL).open("a") as journal:
        journal.write(json.dumps(line) + '\n{"format_version":1,"rec')
    assert_opens_whole(old, before)


def test_a_journal_of_one_line_needs_no_last_newline_and_damage_is_reported(old):
    before, lines = stored(old), (old.out / JOURNAL).read_text().splitlines()
    records = {key: value for line in lines for key, value in json.loads(line)["records"].items()}
    line = json.dumps({"format_version": 1, "records": records, "moves": []})
    (old.out / JOURNAL).write_text(line[:-1])
    assert "damaged" in refusal("run", old.config, "--force")
    assert (old.out / JOURNAL).read_text() == line[:-1]
    (old.out / JOURNAL).write_text(line)
    assert_opens_whole(old, before)
    (old.out / ".snowmap/state").unlink()
    assert "damaged" in refusal("run", old.config)


def test_an_absolute_raster_path_survives_a_copy_to_another_depth(old, tmp_path):
    rasters = old.folder / "ndsi"
    copy = Region(shutil.copytree(old.folder, tmp_path / "a/b/copy"))
    copy.config.write_text(copy.config.read_text().replace("'ndsi'", f"'{rasters}'"))
    assert_opens_whole(copy, stored(copy))


def test_changed_settings_are_not_taken_for_the_old_ones(old):
    text = old.config.read_text()
    old.config.write_text(f"{text}[calibration]\ncriterion = 'f1'")
    assert "cannot follow the threshold" in refusal("run", old.config)
    old.config.write_text(text)
    assert_opens_whole(old, stored(old))


def test_a_corrected_raster_leaves_no_pixel_in_an_old_frozen_map(old):
    write_tif(old.folder / "zones.tif", np.indices((24, 30), "u1")[0] // 12)
    cli("run", old.config)  # which counts the new zones from the frozen maps
    frozen = old.map(1).read_bytes()
    write_tif(old.raster(1, "MYD10A1"), np.full((24, 30), 250, "u1"))
    assert "mixes a raster that is lost" in " ".join(cli("run", old.config)["notes"])
    assert (read(old.map(1)) == 255).all()
    readings = table(old.out / "extracted.csv").query(f"date == '{day(1)}'").set_index("camera")
    terra = scene(1)[3::6, [4, 14, 26]].ravel().tolist()
    assert [readings["ndsi"][f"c{n}"] for n in range(12)] == terra
    assert [p.read_bytes() for p in old.out.glob(f"superseded/*/maps/{old.map(1).name}")] == [
        frozen
    ]


def test_maps_of_rasters_with_negative_values_are_made_again(old):
    journal = (old.out / JOURNAL).read_text()
    start = journal.index(f"file/../ndsi/{old.raster(7).name}")
    marked = journal[start:].replace('"negative":false', '"negative":true', 1)
    (old.out / JOURNAL).write_text(journal[:start] + marked)
    summary = cli("run", old.config)
    assert (summary["maps_made"], summary["filled_made"]) == (1, 8)


def test_the_faults_of_its_calibration_are_named_until_it_is_made_again(old):
    lines = [json.loads(line) for line in (old.out / JOURNAL).read_text().splitlines()]
    for record in filter(None, (line["records"].get("calibration") for line in lines)):
        record[1]["document"]["breakdowns"]["winter"][0]["group"] = "61.2345 10.4321"
    (old.out / JOURNAL).write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert "gives positions away" in " ".join(cli("run", old.config)["notes"])
    assert "over 12 cameras" in (old.out / "report.html").read_text()
    old.ground(range(8))
    cli("calibrate", old.config)
    assert "stored calibration" not in " ".join(cli("run", old.config)["notes"])


def test_steps_in_a_seasonal_threshold_of_its_time_are_named(region, monkeypatch):
    monkeypatch.setattr("snowmap.steps.choose_threshold.__version__", "0.1.0")
    monkeypatch.setattr(
        "snowmap.calibration.varying._smoothed",
        lambda by_day: by_day * 0 + 10 + np.arange(366) // 99 * 9,
    )
    sections = region.add(*range(8)).ground(range(8))
    config = region.settings(f"{sections}[calibration]\nvary = 'season'", None)
    assert "false snowfalls" in " ".join(cli("run", config)["notes"])
