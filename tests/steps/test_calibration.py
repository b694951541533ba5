import json
import re

import msgspec
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import snowmap
from snowmap.cli import app
from snowmap.errors import OutputError
from tests.helpers import cli, day, refusal, scene, snapshot, table, write_tif
from tests.simulation import forest, point_study


def test_only_calibrate_moves_a_running_threshold(region):
    config = region.add(*range(8)).settings(region.ground(range(8)), None)
    old = cli("run", config)["threshold"]
    region.ground(range(8), cut=60)
    summary = cli("run", config)
    assert summary["threshold"] == old and "newer labels" in summary["notes"][0]
    summary = cli("calibrate", config, "--criterion", "f1")
    assert summary["previous_threshold"] == old and summary["threshold"] >= 60
    assert "out of date" in (region.out / "report.html").read_text()
    for source in (config, region.out):
        with pytest.raises(OutputError, match="another threshold"):
            snowmap.open_maps(source)
    assert cli("map", config, "--end", day(1))["threshold"] == summary["threshold"]
    assert len(snowmap.open_maps(config)) == 2
    assert len(list(region.out.glob("superseded/*/maps/*"))) == 6


def test_a_quiet_run_still_hears_of_a_new_threshold(region):
    sections = region.add(*range(8)).ground(range(8)) + "[schedule]\nstale_after_days = 5\n"
    cli("run", region.settings(sections, None), status=3)
    region.ground(range(8), cut=65)
    notes = " ".join(
        cli("run", region.settings(sections + "[calibration]\nseed = 1", None), status=3)["notes"]
    )
    assert "with them the threshold" in notes


def test_inputs_in_memory_never_move_a_regions_threshold(region):
    config = region.add(*range(8)).settings(region.ground(range(8)), None)
    threshold = cli("run", config)["threshold"]
    before, readings = snapshot(region.out), table(region.out / "extracted.csv")
    halved = readings.assign(
        ndsi=readings["ndsi"].mask(readings["ndsi"] <= 100, readings["ndsi"] // 2)
    )
    assert snowmap.calibrate(config, ndsi=halved).threshold == threshold // 2
    with pytest.raises(OutputError, match="only its config"):
        snowmap.calibrate(table(region.folder / "labels.csv"), ndsi=halved, out=region.out)
    assert snapshot(region.out) == before
    summary = cli("run", config)
    assert (summary["threshold"], summary["maps_made"]) == (threshold, 0)


def test_nothing_but_calibrate_takes_in_newer_labels(region):
    config = region.add(*range(8)).settings(region.ground(range(8)), None)
    threshold = cli("run", config)["threshold"]
    region.ground(range(8), cut=60)
    (region.out / "pairs.csv").unlink()
    assert cli("map", config, "--threshold", 20)["threshold"] == 20
    assert cli("run", config, "--force")["threshold"] == threshold
    document = (region.out / "calibration.json").read_text()
    (region.out / "calibration.json").unlink()
    assert cli("run", config)["threshold"] == threshold
    assert (region.out / "calibration.json").read_text() == document
    (region.out / "calibration.json").write_text("{}")
    assert "changed after snowmap wrote it" in refusal("run", config)


@pytest.mark.parametrize("hidden", [False, True])
def test_a_poor_calibration_says_so_on_every_run_even_when_quiet(tmp_path, hidden):
    rows = forest(years=1)
    rows["ndsi"] = np.where(
        rows["ndsi"] > 100, 250, 70 * (rows["snow"] & (rows.index % 3 >= 2 * hidden))
    )
    config = point_study(tmp_path, rows, "[covariates]")
    for _ in range(2):
        result = CliRunner().invoke(app, ["run", str(config), "--quiet"])
        assert (
            bool(
                re.search("is poor.*misses 6.% of the snow.*date alone does better", result.stderr)
            )
            == hidden
        )
    assert ("is poor" in (tmp_path / "out/runs.jsonl").read_text()) == hidden
    assert ("is poor" in (tmp_path / "out/report.html").read_text()) == hidden


@pytest.mark.parametrize("change", ["raster", "mask"])
def test_pairs_that_have_changed_are_reported_and_the_threshold_is_kept(region, change):
    mask = np.zeros((24, 30), "u1")
    write_tif(region.folder / "mask.tif", mask, nodata=None)
    config = region.settings(region.add(*range(8)).ground(range(8)), None, "mask = 'mask.tif'")
    cli("calibrate", config, "--start", day(1))
    threshold = cli("map", config)["threshold"]
    corner = np.where(np.indices(mask.shape).sum(0) > 50, 11, scene(3)).astype("u1")
    write_tif(region.add(8).raster(3), corner)  # neither touches a pair
    assert not cli("map", config)["notes"]
    if change == "raster":
        region.add(3, seed=1)
    else:
        write_tif(region.folder / "mask.tif", mask + (np.arange(30) < 10), nodata=None)
    for _ in range(2):
        summary = cli("map", config)
        assert summary["threshold"] == threshold and "have changed since" in summary["notes"][0]
    cli("calibrate", config)
    assert "have changed" not in str(cli("map", config)["notes"])


def test_two_good_cameras_are_not_a_poor_calibration():
    ndsi = np.tile([0, 0, 10, 20, 45, 50, 60, 70, 80, 90], 20)
    rows = pd.DataFrame({"camera": np.repeat(["a", "b"], 100), "ndsi": ndsi, "snow": ndsi > 40})
    rows.loc[[9, 19, 100], "snow"] ^= True
    result = snowmap.calibrate(rows)
    assert result.auc_ci[0] <= 0.5 and not any("is poor" in note for note in result.summary.notes)


def test_the_record_has_every_key_of_the_file_and_is_frozen(tmp_path):
    rows = forest(years=1)
    rows["snow"] = rows["snow"] * (1 + rows.index % 3)
    config = point_study(tmp_path, rows, "snow_from = 1\n[calibration]\nvary = 'season'")
    result = snowmap.calibrate(config)

    def assert_holds(record, stored):
        if isinstance(stored, dict):
            for key, value in stored.items():
                assert_holds(record[key], value)
        elif isinstance(stored, list):
            for pair in zip(record, stored, strict=True):
                assert_holds(*pair)
        else:
            assert record == stored

    stored = json.loads((tmp_path / "out/calibration.json").read_text())
    assert all(stored[key] for key in ("varying", "filling", "label_classes", "by_snow_from"))
    assert_holds(msgspec.to_builtins(result.record), stored)
    assert result.record.held_out.accuracy == result.held_out["accuracy"]
    with pytest.raises(AttributeError):
        result.record.held_out.accuracy = 1


def test_a_dataframe_is_calibrated_without_a_store_or_a_builder(monkeypatch):
    monkeypatch.setattr("snowmap.commands.open_store", None)
    monkeypatch.setattr("snowmap.commands.Builder", None)
    pairs = pd.DataFrame({"ndsi": [0, 15, 30, 45, 60, 80] * 5, "snow": [0, 0, 0, 1, 1, 1] * 5})
    result = snowmap.calibrate(pairs)
    assert result.threshold == result.summary.facts["threshold"] == 45
