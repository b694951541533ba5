"""Folders that snowmap 0.2.0 wrote. fixtures/write_second_release.py says what this one holds."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest

import snowmap
from snowmap.migration.calibrations import _ground_of
from tests.helpers import (
    cli,
    day,
    killed_run,
    outputs,
    read,
    refusal,
    scene,
    snapshot,
    spawn,
    table,
    unpack,
)


@pytest.fixture
def old(tmp_path):
    return unpack("second_release", tmp_path / "project")


def stored(region):
    """All that must come through unchanged. Seasons have had a new method since."""
    names = "maps/*", "filled/*", "snow_area.csv", "extracted.csv", "calibration.json", "pairs.csv"
    paths = [path for name in names for path in region.out.glob(name)]
    days = table(region.out / "cameras/days.csv", dtype=str).drop(columns="label", errors="ignore")
    found = {path.relative_to(region.out): path.read_bytes() for path in paths}
    return found | {Path("days.csv"): days.to_csv()}


def assert_opens_whole(region, before):
    summary = cli("run", region.config)
    counts = [summary[name] for name in ("maps", "maps_frozen", "maps_made", "filled_made")]
    assert counts == [10, 3, 0, 0] and stored(region) == before
    assert len(list(region.out.glob(".snowmap/ndsi/*"))) == len(list(region.folder.glob("ndsi/*")))
    return summary


def bring_back(region):
    for path in region.folder.glob("deleted/*"):
        path.rename(region.folder / "ndsi" / path.name)


def test_it_opens_whole_and_keeps_its_threshold_despite_newer_labels(old):
    before = stored(old)
    assert "newer labels" in " ".join(assert_opens_whole(old, before)["notes"])
    assert assert_opens_whole(old, before)["seasons_made"] == 0
    cli("run", old.config, "--force")
    assert stored(old).keys() == before.keys()
    assert all(stored(old)[name] == before[name] for name in before if name.suffix != ".tif")
    assert f"kept: {day(2)}, {day(5)}, {day(7)}." in refusal("calibrate", old.config)


def test_it_is_read_without_being_changed(old):
    before = {path: path.read_bytes() for path in old.folder.rglob("*") if path.is_file()}
    preview = cli("run", old.config, "--dry-run")
    assert preview["maps_to_make"] == preview["filled_to_make"] == 0
    for source in (old.config, old.out):
        assert np.array_equal(snowmap.open_maps(source)[2], read(old.map(2)))
        assert len(snowmap.open_maps(source, "filled")) == 10
        assert snowmap.open_seasons(source)["partial"].all()
    assert {path: path.read_bytes() for path in old.folder.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("steps", [0, 1, 2, 4, 7, 10, 16])
def test_a_kill_in_mid_migration_loses_nothing(old, steps):
    before = stored(old)
    assert killed_run(old.config, steps) == -signal.SIGKILL
    assert_opens_whole(old, before)


@pytest.mark.parametrize("runs_before", [0, 1])
def test_rasters_that_come_back_replace_all_that_was_made_from_their_maps(old, runs_before):
    threshold = json.loads((old.out / "calibration.json").read_text())["threshold"]
    for _ in range(runs_before):
        cli("run", old.config)
    bring_back(old)
    assert cli("run", old.config)["maps_frozen"] == 0
    scratch = old.folder / "scratch.toml"
    text = old.config.read_text().replace("'out'", "'scratch'")
    scratch.write_text(f"{text}[calibration]\nthreshold = {threshold}")
    cli("run", scratch)
    assert outputs(old.out) == outputs(old.folder / "scratch")


def test_its_rasters_can_be_deleted_once_this_release_has_run(old):
    bring_back(old)
    cli("run", old.config)
    for path in old.folder.glob("ndsi/*"):
        path.unlink()
    threshold = cli("calibrate", old.config)["threshold"]
    assert threshold > 60 and cli("run", old.config)["maps_made"] == 10
    assert np.array_equal(
        read(old.map(9))[5] == 1, (scene(9)[5] >= threshold) & (scene(9)[5] <= 100)
    )


def test_a_refusal_on_the_first_run_changes_nothing(old):
    before, visible = stored(old), snapshot(old.out)
    assert "cannot follow the threshold 70" in refusal("map", old.config, "--threshold", 70)
    assert snapshot(old.out) == visible
    assert_opens_whole(old, before)


def probabilities(source):
    return np.split(snowmap.open_maps(source, "probability").values, 3, axis=2)


def test_learned_weights_stay_in_the_forest_that_taught_them_and_leave_the_meadow(tmp_path):
    old = unpack("learned_weights", tmp_path)
    calibration = (old.out / "calibration.json").read_bytes()
    forest, meadow, _ = probabilities(old.config)
    assert np.array_equal(probabilities(old.out)[0], forest)
    summary = cli("run", old.config)
    assert (summary["maps_made"], summary["filled_made"], summary["weights"]) == (0, 12, "learned")
    ndsi = snowmap.open_ndsi(tmp_path / "ndsi")
    default = snowmap.fill_gaps(ndsi, summary["threshold"], probability=True)["probability"][
        ..., 3:6
    ]
    forest_now, meadow_now, _ = probabilities(old.config)
    assert np.array_equal(forest_now, forest)
    assert np.array_equal(meadow_now, default) and (meadow != meadow_now).any()
    assert (old.out / "calibration.json").read_bytes() == calibration
    assert cli("run", old.config)["filled_made"] == 0


def test_weights_of_unknown_ground_give_way_to_the_defaults(tmp_path):
    old = unpack("learned_weights", tmp_path)
    (old.out / "pairs.csv").unlink()
    summary = cli("run", old.config)
    assert summary["weights"] == "default" and "No one kind of ground" in " ".join(summary["notes"])
    assert "which are not used" in (old.out / "report.html").read_text()
    cli("calibrate", old.config)
    assert cli("run", old.config)["weights"] == "learned"


@pytest.mark.parametrize(
    ("brightest", "ground"),
    [([60, 60, 85], "forest"), ([85, 85, 0], "open"), ([60, 85, 85], None), ([0, 0], None)],
)
def test_old_weights_reach_open_ground_only_if_no_forest_taught_them(tmp_path, brightest, ground):
    rows = [f"c{n},{ndsi}\n" * 30 for n, ndsi in enumerate(brightest)]
    (pairs := tmp_path / "pairs.csv").write_text("".join(["camera,ndsi\n", *rows]))
    assert _ground_of(pairs) == ground


def test_an_upgrade_with_most_rasters_deleted_says_how_little_it_measured(tmp_path):
    old = unpack("learned_weights", tmp_path)
    assert "Would measure" in spawn("run", old.config, "--dry-run").communicate()[0]
    for number in range(9):
        old.raster(number).unlink()
    assert "only 3 of the 12 days. To measure it again, restore" in " ".join(
        cli("run", old.config)["notes"]
    )
