"""Random winters of accidents. SNOWMAP_HISTORIES sets how many."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import snowmap
from snowmap.archive.records import MAPS, READINGS
from snowmap.steps.fill import FILLED_MAPS
from snowmap.steps.seasons import SEASONS
from tests.helpers import (
    ALL,
    Region,
    any_run,
    cli,
    copy_elsewhere,
    day,
    killed_run,
    merged,
    outputs,
    plain_map,
    read,
    refusal,
    scene,
    snapshot,
    table,
    write_tif,
)

HISTORIES = os.environ.get("SNOWMAP_HISTORIES")


def random_settings(random):
    gaps = random.choice(["", "[gaps]\nmax_days = 3\n", "[gaps]\nfill = 'past'\nmax_days = 2\n"])
    season = random.choice(
        ["", "[season]\nmin_run = 2\n", "[season]\nstart = '01-06'\nmin_run = 1\n"]
    )
    gaps += random.choice(["", "probability = true\n"]) if gaps else ""
    season += random.choice(["", "[covariates]\n", "[covariates]\noccasion_days = 3\n"])
    season += random.choice(["", "[summaries]\n"])
    return gaps + season + random.choice(["", "", "[region]\nbbox = [10.02, 60.8, 10.2, 60.97]\n"])


def passing_accident(region, random):
    """One that must be reported and change nothing, and that is then put right."""
    any_run("run", region.config)
    before, command = snapshot(region.out), random.choice(["run", "map", "calibrate"])
    rasters, state = region.folder / "ndsi", region.out / ".snowmap/state"
    match random.integers(4):
        case 0:
            drive = rasters.rename(region.folder / "drive")
            assert any_run(command, region.config, "--force") == 1
            drive.rename(rasters)
        case 1:
            drive = rasters.rename(region.folder / "drive")
            rasters.symlink_to(region.folder / "unmounted")
            assert any_run(command, region.config) == 1
            rasters.unlink()
            drive.rename(rasters)
        case 2:
            whole = state.read_bytes()
            state.write_bytes(whole[: -random.integers(1, len(whole))])
            assert "damaged" in refusal(command, region.config, "--force")
            state.write_bytes(whole)
        case 3:
            readings = table(region.out / "extracted.csv")
            halved = readings["ndsi"].mask(readings["ndsi"] <= 100, readings["ndsi"] // 2)
            snowmap.calibrate(region.config, ndsi=readings.assign(ndsi=halved))
    assert snapshot(region.out) == before


def corrupt(path):
    path.write_bytes(path.read_bytes()[:-200])


@pytest.mark.parametrize("seed", range(int(HISTORIES or 4)))
def test_any_history_ends_like_a_run_from_scratch(tmp_path, seed, monkeypatch):
    random, region = np.random.default_rng(seed), Region(tmp_path / "first")
    ground, more, corrupted = region.add(*range(3, 9)).ground(range(3, 9)), ALL, set()
    cli("run", region.settings(ground + more, None))
    for step in range(1, 15):
        number = random.choice([0, 1, 2, *range(7, 14)])
        match random.integers(13):
            case 0 | 1 | 2:
                region.add(number, seed=step, prefix=random.choice(["MOD10A1", "MYD10A1"]))
            case 3:
                corrupt(region.add(number).raster(number))
                corrupted.add(number)
            case 4:
                region.ground(range(3, 7), cut=random.integers(30, 60))
                if random.random() < 0.5:
                    any_run("calibrate", region.config)
            case 5 | 6:
                more = random_settings(random)
                region.settings(ground + more, random.choice([None, 30, 55]))
            case 7:
                passing_accident(region, random)
            case 8:
                region = copy_elsewhere(region, tmp_path / f"{step}" / "deeper")
            case 9:
                region.add(30_000)
            case 10:
                shutil.rmtree(region.out / ".snowmap/arrays", ignore_errors=True)
            case 11:
                shutil.rmtree(region.out / ".snowmap")
                region.settings(ground + more, random.choice([None, 30, 55]))
                assert any_run("run", region.config, "--force") in (0, 1)
            case 12:
                kind = random.choice([MAPS, FILLED_MAPS, SEASONS, READINGS])
                monkeypatch.setitem(vars(kind), "version", 100 + step)
        match random.integers(5):
            case 0:
                start, end = day(random.integers(6)), day(random.integers(6, 12))
                any_run("run", region.config, "--start", start, "--end", end)
            case 1:
                assert killed_run(region.config, random.integers(60)) in (0, 1, 2, -signal.SIGKILL)
            case 2:
                any_run(
                    random.choice(["run", "map", "season", "covariates", "summaries"]),
                    region.config,
                )
    region.add(*corrupted, seed=99)
    status = int(region.raster(30_000).exists())
    cli("run", region.config, status=status)
    chosen = json.loads((region.out / "calibration.json").read_text())["threshold"]
    scratch = region.settings(ground + more, chosen, output="scratch")
    cli("run", scratch, status=status)
    assert outputs(region.out) == outputs(region.folder / "scratch")


@pytest.mark.parametrize("seed", range(int(HISTORIES or 4)))
def test_a_history_that_deletes_rasters_equals_one_that_does_not(tmp_path, seed):
    random = np.random.default_rng(seed)
    both = [Region(tmp_path / name).add(*range(6)) for name in ("deleting", "keeping")]
    everything = f"{ALL}[covariates]\n[summaries]\n"
    for region in both:
        ground = region.ground(range(6))
        cli("run", region.settings(ground + everything, None))
    for step in range(1, 9):
        deleting, number = both[0], random.integers(10)
        for path in sorted(deleting.folder.glob("ndsi/*")):  # each has been mapped
            random.choice([Path.unlink, Path.unlink, corrupt, Path.touch, Path.exists])(path)
        event, prefix = random.integers(9), random.choice(["MOD10A1", "MYD10A1"])
        zones = f"[region]\nzone_raster = 'zones.tif'\n{everything}"
        settings = ground + random.choice([everything, zones, random_settings(random)])
        threshold, cut = random.choice([None, None, 30, 55]), random.integers(30, 60)
        if not threshold and random.random() < 0.6:
            without_labels = settings.replace("[labels]\npath = 'labels.csv'", "")
            settings = random.choice([settings, without_labels]) + "[calibration]\nvary = 'pixel'"
        for region in both:
            write_tif(region.folder / "zones.tif", np.indices((24, 30), "u1")[1] // (5 + step))
            match event:
                case 0 | 1 | 2:
                    region.add(number, seed=step, prefix=prefix)
                case 3:
                    region.ground(range(6), cut=cut)
                    any_run("calibrate", region.config)
                case 4 | 5:
                    region.settings(settings, threshold)
                case 6:
                    with (region.folder / "cameras.csv").open("a") as file:
                        file.write(f"new{step},{10.005 + step / 50},{60.995 - number / 50}\n")
        if event == 7:
            both[0] = deleting = copy_elsewhere(deleting, tmp_path / f"{step}" / "deeper")
        if event == 8:
            for region in both:  # full-snow NDSI is then measured again, from today's rasters
                shutil.rmtree(region.out / ".snowmap/arrays", ignore_errors=True)
        if random.random() < 0.15:
            killed_run(deleting.config, random.integers(60))
        options = ["--force"] * (random.random() < 0.2)
        assert any_run("run", deleting.config, *options) in (0, 1)
        cli("run", both[1].config)
        assert outputs(deleting.out) == outputs(both[1].out)


@pytest.mark.parametrize("seed", range(int(HISTORIES or 3)))
def test_no_history_loses_a_frozen_day_or_a_users_file(tmp_path, seed):
    random, region = np.random.default_rng(seed), Region(tmp_path / "first", keep_ndsi=False)
    sections = region.add(*range(4)).ground(range(4)) + ALL + "[covariates]\n[summaries]\n"
    cli("run", region.settings(sections))
    (region.out / "maps/notes.txt").write_text("mine")
    frozen, aqua, days = set(), {}, 4
    for step in range(1, 13):
        number = int(random.integers(days))
        match random.integers(9):
            case 0 | 1 if number not in frozen:
                frozen.add(number)
                random.choice([Path.unlink, corrupt])(region.raster(number))
            case 2:
                region.add(days)
                days += 1
                killed_run(region.config, random.integers(30))
            case 3 if frozen:
                before = snapshot(region.out)
                bbox = random.choice(["", "[region]\nbbox = [10, 60.8, 10.2, 61]"])
                command = random.choice(["run", "map", "calibrate"])
                assert str(day(min(frozen))) in refusal(
                    command, region.settings(sections + bbox, 50)
                )
                assert snapshot(region.out) == before
                region.settings(sections)
            case 4 if not (number in frozen and number in aqua):  # which test_frozen.py covers
                region.add(number, seed=step, prefix="MYD10A1")
                aqua[number] = scene(1000 * step + number)
            case 5:
                passing_accident(region, random)
            case 6:
                before = outputs(region.out)
                region = copy_elsewhere(region, tmp_path / f"{step}" / "deeper")
                any_run("run", region.config)
                assert outputs(region.out) == before
            case 7 if number in frozen:
                aside = region.map(number).rename(region.folder / "aside")
                any_run("run", region.config)
                aside.replace(region.map(number))
            case _:
                any_run("run", region.config, random.choice(["--force", f"--start={day(2)}"]))
        assert any_run("run", region.config) in (0, 1)
        extracted, areas = table(region.out / "extracted.csv"), table(region.out / "snow_area.csv")
        days_at_cameras = table(region.out / "cameras/days.csv").fillna(255)
        for number in range(days):
            ndsi = merged(scene(number), aqua.get(number, scene(number)))
            assert np.array_equal(read(region.map(number)), plain_map(ndsi, 40))
            readings = extracted[extracted["date"] == str(day(number))].set_index("camera")["ndsi"]
            assert [readings[f"c{n}"] for n in range(12)] == ndsi[
                3::6, [4, 14, 26]
            ].ravel().tolist()
            assert areas["snow_km2"][number] == approx(
                0.6 * (plain_map(ndsi, 40) == 1).sum(), rel=0.02
            )
            at_cameras = days_at_cameras.query(f"date == '{day(number)}'").set_index("camera")
            on_map = read(region.map(number, "filled/snow"))[3::6, [4, 14, 26]].ravel().tolist()
            assert [at_cameras["snow"][f"c{n}"] for n in range(12)] == on_map
        assert (region.out / "maps/notes.txt").read_text() == "mine"
