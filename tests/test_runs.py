"""Runs that nobody watches: only new work, nothing lost, and no stale map passed as current."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from datetime import date

import numpy as np
import psutil
import pytest
from affine import Affine

import snowmap
from snowmap.errors import OutputError
from tests.helpers import (
    DAY,
    DEGREES,
    cli,
    day,
    outputs,
    plain_map,
    read,
    refusal,
    scene,
    snapshot,
    spawn,
    table,
    write_hdf4,
    write_tif,
)

ALL = "[gaps]\nmax_days = 3\n[season]\nmin_run = 2\n"

# A real process that dies by SIGKILL just before its nth step that changes the disk.
KILLED = """
import os, signal, sys
from snowmap.build import builder
from snowmap.cli import main
from snowmap.stages import figures
figures._Figures.targets = lambda _: ()
builder.COMMIT_SECONDS = 0
steps = int(sys.argv.pop(1))
def hook(event, arguments):
    global steps
    if event in ("os.rename", "os.remove", "os.truncate") and (steps := steps - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
main()
"""


def killed_run(config, steps):
    return subprocess.run(
        [sys.executable, "-c", KILLED, str(steps), "run", config, "--quiet"], check=False
    ).returncode


def any_run(*arguments):
    from typer.testing import CliRunner

    from snowmap.cli import app

    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code


def random_settings(random):
    gaps = random.choice(["", "[gaps]\nmax_days = 3\n", "[gaps]\nfill = 'past'\nmax_days = 2\n"])
    season = random.choice(
        ["", "[season]\nmin_run = 2\n", "[season]\nstart = '01-06'\nmin_run = 1\n"]
    )
    return gaps + season + random.choice(["", "", "[region]\nbbox = [10.02, 60.8, 10.2, 60.97]\n"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("SNOWMAP_HISTORIES", 8))))
def test_any_history_ends_like_a_run_from_scratch(region, seed):
    random = np.random.default_rng(seed)
    ground, more, threshold = region.add(*range(3, 9)).ground(range(3, 9)), ALL, None
    config = region.settings(ground + more, threshold)
    cli("run", config)
    for step in range(1, 15):
        number = random.choice([0, 1, 2, *range(7, 14)])
        match random.integers(7):
            case 0 | 1:
                region.add(number, seed=step, prefix=random.choice(["MOD10A1", "MYD10A1"]))
            case 2:
                region.add(number).raster(number).write_bytes(
                    region.raster(number).read_bytes()[:-200]
                )
            case 3:
                region.ground(range(3, 7), cut=random.integers(30, 60))
                if random.random() < 0.5:
                    any_run("calibrate", config)
            case 4 | 5:
                more, threshold = random_settings(random), random.choice([None, 30, 55])
                region.settings(ground + more, threshold)
        match random.integers(5):
            case 0:
                any_run(
                    "run",
                    config,
                    "--start",
                    day(random.integers(6)),
                    "--end",
                    day(random.integers(6, 12)),
                )
            case 1:
                assert killed_run(config, random.integers(60)) in (0, 1, -signal.SIGKILL)
            case 2:
                any_run(random.choice(["run", "map", "season"]), config)
    region.add(*(n for n in range(14) if region.raster(n).exists() and n not in range(3, 7)))
    status = any_run("run", config)
    assert status == 0
    chosen = json.loads((region.out / "calibration.json").read_text())["threshold"]
    assert (
        any_run(
            "run",
            region.settings("[cameras]\npath = 'cameras.csv'\n" + more, chosen, output="scratch"),
        )
        == status
    )
    assert outputs(region.out) == outputs(region.folder / "scratch")


@pytest.mark.parametrize("seed", range(int(os.environ.get("SNOWMAP_HISTORIES", 6))))
def test_no_history_loses_a_frozen_day_or_a_users_file(region, seed):
    random = np.random.default_rng(seed)
    sections = region.add(*range(4)).ground(range(4)) + ALL
    cli("run", config := region.settings(sections))
    (mine := region.out / "maps/notes.txt").write_text("mine")
    frozen, rows, days = {}, set(), 4

    def lines():
        areas = [
            ",".join(line.split(",")[:14])
            for line in (region.out / "snow_area.csv").read_text().splitlines()
        ]
        return {*areas, *(region.out / "extracted.csv").read_text().splitlines()}

    for _ in range(12):
        match random.integers(5):
            case 0:
                cli("run", config)
                if (raster := region.raster(number := random.integers(days))).exists():
                    raster.unlink()
                    frozen[region.map(number)] = region.map(number).read_bytes()
                    rows |= {line for line in lines() if str(day(number)) in line}
            case 1:
                region.add(days)
                days += 1
                killed_run(config, random.integers(30))
            case 2 if frozen:
                cli("run", config)
                before = snapshot(region.out)
                changed = region.settings(
                    sections + random.choice(["", "[region]\nbbox = [10, 60.8, 10.2, 61]"]), 50
                )
                assert min(frozen).stem[5:] in refusal(
                    random.choice(["run", "map", "calibrate"]), changed
                )
                assert snapshot(region.out) == before
                region.settings(sections)
            case _:
                cli("run", config, *random.choice(["--force", f"--start={day(2)}"], 1))
        assert all(path.read_bytes() == content for path, content in frozen.items())
        assert rows <= lines() and mine.read_text() == "mine"


def test_a_kill_at_every_stage_of_a_new_threshold_is_repaired(region):
    cli("run", region.add(0, 1).settings())
    cli("run", region.settings(threshold=60, output="scratch"))
    shutil.copytree(region.out, region.folder / "before")
    for steps in (1, 3, 5, 6):
        shutil.rmtree(region.out)
        shutil.copytree(region.folder / "before", region.out)
        assert killed_run(region.settings(threshold=60), steps) == -signal.SIGKILL
        cli("run", region.config)
        assert outputs(region.out) == outputs(region.folder / "scratch")
        assert not (region.out / "superseded").exists()


def test_only_what_changed_is_done_again(region, monkeypatch):
    config = region.add(*range(12)).settings(region.ground(range(12)) + ALL, None)
    cli("run", config)
    before = snapshot(region.out)
    with monkeypatch.context() as patch:
        patch.setattr("rasterio.open", lambda *_, **__: pytest.fail("a raster was opened"))
        assert cli("run", config)["maps_made"] == cli("map", config)["maps_made"] == 0
    region.add(12)
    preview = cli("run", config, "--dry-run")
    assert (preview["maps_to_make"], preview["filled_to_make"]) == (1, 4)
    assert snapshot(region.out) == before
    summary = cli("run", config)
    assert (summary["maps_made"], summary["filled_made"]) == (1, 4)
    region.map(3).unlink()
    assert cli("run", config)["maps_made"] == 1
    assert cli("run", config, "--force")["maps_made"] == 13
    log = [json.loads(line) for line in (region.out / "runs.jsonl").read_text().splitlines()]
    assert [line["maps_made"] for line in log] == [12, 0, 1, 1, 13]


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


def test_frozen_days_feed_filling_and_calibration_and_yield_only_to_force(region):
    config = region.add(*range(8)).settings(region.ground(range(8)) + ALL, None)
    threshold = cli("run", config)["threshold"]
    old, pairs = region.map(7).read_bytes(), (region.out / "pairs.csv").read_text()
    for number in range(8):
        region.raster(number).unlink()
    assert cli("run", config)["maps_frozen"] == 8
    assert (
        cli("calibrate", config)["threshold"] == threshold
        and (region.out / "pairs.csv").read_text() == pairs
    )
    write_tif(region.raster(8), np.full((24, 30), 250, "u1"))
    cli("run", config)
    age = read(region.map(8, "filled/age"))
    assert np.array_equal(age == 1, scene(7) <= 100) and (age[0, 3:5] == 255).all()
    cli("run", region.settings(threshold=70), "--force")
    assert list((region.out / "maps").iterdir()) == [region.map(8)]
    [attic] = (region.out / "superseded").iterdir()
    assert (attic / "maps" / region.map(7).name).read_bytes() == old
    assert str(day(7)) in (attic / "snow_area.csv").read_text()


def test_a_late_raster_joins_a_frozen_day_and_a_restored_one_thaws_it(region):
    cli("run", config := region.add(0, 1).settings(ALL))
    terra = region.raster(0).rename(region.folder / "aside")
    region.add(0, seed=1, prefix="MYD10A1")
    cli("run", config)
    merged = read(region.map(0))
    terra.rename(region.raster(0))
    cli("run", config)
    cli("run", region.settings(ALL, output="scratch"))
    assert outputs(region.out) == outputs(region.folder / "scratch")
    assert np.array_equal(merged, read(region.map(0))) and not np.array_equal(
        merged, plain_map(scene(0), 40)
    )


def test_files_that_snowmap_did_not_write_survive(region):
    region.map(0).parent.mkdir(parents=True)
    region.map(0).write_text("mine")
    config = region.add(0, 1).settings()
    assert "did not write" in refusal("map", config)
    assert list(snapshot(region.out)) == [region.map(0)]
    cli("map", config, "--force")
    (region.out / "snow_area.csv").write_text("edited")
    cli("map", config)
    assert sorted(p.read_text() for p in (region.out / "superseded").rglob("*.*")) == [
        "edited",
        "mine",
    ]


def test_a_corrupt_file_is_named_and_tried_again(region):
    granule = write_hdf4(region.folder / "ndsi/MOD10A1.A2021001.hdf", {"NDSI_Snow_Cover": scene()})
    whole = write_hdf4(
        region.folder / "ndsi/MOD10A1.A2021002.hdf", {"NDSI_Snow_Cover": scene()}
    ).read_bytes()
    granule.write_bytes(whole[:1500])
    summary = cli("run", config := region.settings("[schedule]\nstale_after_days = 5"), status=3)
    assert (summary["maps"], summary["failed"][0]["file"]) == (1, str(granule))
    cli("run", region.settings(), status=1)
    granule.write_bytes(whole)
    region.settings(f"[schedule]\nstale_after_days = {(date.today() - DAY).days}")
    assert cli("run", config)["maps_made"] == 1


def test_damage_deep_in_a_file_is_found_while_mapping(region):
    for n in range(2):
        write_tif(region.raster(n), scene(n, (600, 600)), tiled=True, compress="deflate")
    content = bytearray(region.raster(1).read_bytes())
    content[len(content) // 2 : len(content) // 2 + 500] = bytes(500)
    region.raster(1).write_bytes(content)
    assert cli("run", region.settings(ALL), status=1)["maps"] == 1
    assert table(region.out / "snow_area.csv")["date"].tolist() == [str(day(0))]


def test_a_full_disk_leaves_earlier_outputs_whole(region):
    cli("run", region.add(*range(4)).settings(ALL))
    before = snapshot(region.out)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))}
    process = spawn("run", region.settings(ALL, 60), **limit)
    assert "free space" in process.communicate()[1] and process.returncode == 2
    assert snapshot(region.out) == before
    assert cli("run", region.config)["maps_made"] == 4


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_one_run_holds_the_folder_and_its_workers_end_with_it(region, stop):
    cli("run", config := region.settings(), status=2)
    (region.folder / "ndsi").mkdir()
    os.mkfifo(region.folder / "ndsi/VNP10A1.A2021001.h5")  # reading this blocks a worker
    process = spawn("run", config)
    try:
        assert "Checking rasters" in process.stderr.readline()
        while len(workers := psutil.Process(process.pid).children()) < 2:
            time.sleep(0.05)
        assert "another run" in cli("run", config, status=4)["error"]
        process.send_signal(stop)
        assert process.wait(20) == (-stop if stop == signal.SIGKILL else 128 + stop)
    finally:
        process.kill()
    alive = psutil.wait_procs(workers, 10)[1]
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    (region.folder / "ndsi/VNP10A1.A2021001.h5").unlink()
    assert cli("run", region.add(0).config)["maps"] == 1


def test_a_moved_project_is_still_up_to_date(region, tmp_path_factory):
    cli("run", region.add(*range(6)).settings(region.ground(range(6)) + ALL, None))
    region.raster(0).unlink()
    copy = shutil.copytree(region.folder, tmp_path_factory.mktemp("elsewhere") / "copy")
    for path in (copy / "out").rglob("*"):
        path.touch()
    summary = cli("run", copy / "region.toml")
    assert (summary["maps_made"], summary["maps_frozen"], summary["notes"]) == (0, 1, [])


def test_without_a_config_each_command_adds_to_the_folder(region):
    redone = write_tif(region.folder / "again" / region.add(0, 1).raster(0).name, scene(7))
    for path in (region.raster(0), region.raster(1), redone):
        cli("map", path, "--threshold", 40, "--out", region.out)
    assert np.array_equal(
        snowmap.open_maps(region.out), plain_map(np.stack([scene(7), scene(1)]), 40)
    )


def test_frozen_readings_survive_a_correction_within_the_pixel(region):
    config = region.add(*range(4)).settings(region.ground(range(4)))
    cli("run", config)
    before, cameras = table(region.out / "extracted.csv"), table(region.folder / "cameras.csv")
    region.raster(0).unlink()
    cameras.assign(lon=cameras["lon"] + 1e-4).to_csv(region.folder / "cameras.csv", index=False)
    cli("run", config)
    assert table(region.out / "extracted.csv").equals(before)
    cameras.replace({"c3": "renamed"}).to_csv(region.folder / "cameras.csv", index=False)
    assert any("frozen days: renamed" in note for note in cli("run", config)["notes"])
    cameras.to_csv(region.folder / "cameras.csv", index=False)
    cli("run", config)
    assert table(region.out / "extracted.csv").equals(before)


def test_a_frozen_map_stands_only_for_its_deleted_tile(region):
    snow, east = np.full((24, 30), 80, "u1"), DEGREES @ Affine.translation(30, 0)
    west = write_tif(region.folder / "ndsi/MOD10A1.A2021001.h18v02.tif", snow)
    write_tif(region.folder / "ndsi/MOD10A1.A2021001.h19v02.tif", snow, east)
    cli("run", config := region.settings("[region]\nbbox = [10, 60.76, 10.6, 61]"))
    west.unlink()
    write_tif(region.folder / "ndsi/MOD10A1.A2021001.h19v02.tif", snow + 170, east)
    cli("run", config)
    assert read(region.map(0))[0].tolist() == [1] * 30 + [255] * 30


def test_outdated_outputs_are_renewed_named_or_refused(region):
    cli("run", config := region.add(*range(10)).settings(ALL))
    region.add(4, 5, 6, seed=1)
    with pytest.raises(OutputError, match="other rasters"):
        snowmap.open_maps(config)
    assert f"{day(5)}, {day(6)} have changed" in cli("map", config, "--end", day(4))["notes"][0]
    cli("map", config)
    cli("run", region.settings(ALL, output="scratch"))
    assert outputs(region.out) == outputs(region.folder / "scratch")
    region.settings("[gaps]\nfill = 'past'\n[season]")
    for opener in (snowmap.open_seasons, lambda own: snowmap.open_maps(own, "filled")):
        with pytest.raises(OutputError, match="other settings"):
            opener(config)


def test_a_quiet_run_still_hears_of_a_new_threshold(region):
    sections = region.add(*range(8)).ground(range(8)) + "[schedule]\nstale_after_days = 5\n"
    cli("run", region.settings(sections, None), status=3)
    region.ground(range(8), cut=65)
    notes = " ".join(
        cli("run", region.settings(sections + "[calibration]\nseed = 1", None), status=3)["notes"]
    )
    assert "with them the threshold" in notes


def test_a_dry_run_says_what_force_would_move(region):
    cli("run", region.add(0, 1, 2).settings())
    region.raster(0).unlink()
    assert (
        cli("run", region.settings(threshold=70), "--dry-run", "--force")["maps_to_supersede"] == 1
    )
    assert region.map(0).exists()


def test_a_stored_calibration_of_the_first_release_opens_and_its_faults_are_named(
    region, monkeypatch
):
    from snowmap.stages.calibration import document

    def as_first_released(pairs, method, assess=document.assess):
        result, roc = assess(pairs, method)
        for held in (result["held_out"], *result["held_out_by"].values()):
            del held["unit"], held["units"]
        for row in (row for rows in result["breakdowns"].values() for row in rows):
            del row["thresholds"]
        result["varying"]["by_day"] = [10] * 31 + [41] * 335
        result["breakdowns"]["winter"][0]["group"] = "61.2345 10.4321"
        return result, roc

    sections = region.add(*range(8)).ground(range(8))
    config = region.settings(f"{sections}[calibration]\nvary = 'season'", None)
    with monkeypatch.context() as patch:
        patch.setattr(document, "assess", as_first_released)
        cli("run", config)
    notes = " ".join(cli("run", config)["notes"])
    assert "false snowfalls" in notes and "gives positions away" in notes
    assert "over 12 cameras" in (region.out / "report.html").read_text()
    cli("calibrate", config)
    assert cli("run", config)["notes"] == []
