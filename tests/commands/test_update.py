import json
import resource
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
import rasterio
from pytest import approx

import snowmap
from snowmap.errors import OutputError
from tests.helpers import (
    ALL,
    cli,
    day,
    killed_run,
    outputs,
    plain_map,
    read,
    refusal,
    scene,
    snapshot,
    spawn,
    table,
    write_tif,
)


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


def test_a_full_disk_leaves_earlier_outputs_whole(region):
    cli("run", region.add(*range(4)).settings(ALL))
    before = snapshot(region.out)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))}
    process = spawn("run", region.settings(ALL, 60), **limit)
    assert "free space" in process.communicate()[1] and process.returncode == 2
    assert snapshot(region.out) == before
    assert cli("run", region.config)["maps_made"] == 4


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


@pytest.mark.frozen
def test_a_dry_run_says_what_force_would_move(region):
    cli("run", region.add(0, 1, 2).settings())
    region.raster(0).unlink()
    assert (
        cli("run", region.settings(threshold=70), "--dry-run", "--force")["maps_to_supersede"] == 1
    )
    assert region.map(0).exists()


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


def test_western_us_from_rasters_and_depths_to_maps(data, tmp_path):
    us = data / "western-us"
    (config := tmp_path / "us.toml").write_text(
        f"output = 'out'\n[rasters]\npaths = ['{us}/ndsi']\n[cameras]\npath = '{us}/stations.csv'\n"
        f"[labels]\npath = '{us}/depths.csv'\nsnow_from = 1\n[gaps]\nmax_days = 2"
    )
    summary = cli("map", config)
    report = (tmp_path / "out/report.html").read_text()
    for sentence in (
        "with a raster, 44% of the land was seen",
        "Specificity is weakest in January, with 58.3% of 24 bare labels",
        "No pair is from November and December. There are maps of those months",
    ):
        assert sentence in report
    assert (summary["label_rows"], summary["n"], summary["threshold"], summary["maps"]) == (
        27692,
        7981,
        13,
        32,
    )
    assert summary["dropped"] == {"no label": 94, "cloud": 19597, "no decision": 17, "water": 3}
    assert summary["confusion"] == {"tp": 7368, "fp": 19, "fn": 96, "tn": 498}
    assert summary["auc"] == approx(0.986311, abs=1e-6)
    assert table(tmp_path / "out/pairs.csv")["camera"].nunique() == 863
    stations, extracted = (
        pd.read_csv(us / "stations.csv").sort_values("station"),
        table(tmp_path / "out/extracted.csv"),
    )
    for path in sorted(us.glob("ndsi/*")):
        assert np.array_equal(
            read(tmp_path / f"out/maps/snow_{path.name[:10]}.tif"), plain_map(read(path), 13)
        )
    with rasterio.open(path) as file:
        sampled = np.concatenate(
            list(file.sample(zip(stations["lon"], stations["lat"], strict=True)))
        )
    assert np.array_equal(extracted.query("date == '2023-01-31'")["ndsi"], sampled)


def test_maipo_and_the_forest_towers_give_their_known_figures(data, tmp_path):
    maipo, towers = data / "maipo", data / "forest-towers"
    (config := tmp_path / "region.toml").write_text(
        f"output = 'maipo'\n[rasters]\npaths = '{maipo}/ndsi'\n[cameras]\n"
        f"path = '{maipo}/stations.csv'\n[labels]\npath = '{maipo}/depths.csv'\nsnow_from = 5\n"
        "exclude = { on_glacier = 1 }"
    )
    summary = cli("calibrate", config)
    assert (summary["threshold"], *summary["confusion"].values()) == (42, 403, 49, 4, 1415)
    for output, cameras in (("a", ""), ("b", f"[cameras]\npath = '{towers}/cameras.csv'")):
        config.write_text(
            f"output = '{output}'\n[rasters]\npaths = '{towers}/ndsi.csv'\n{cameras}\n"
            f"[labels]\npath = '{towers}/labels_*.csv'\nsnow_from = 3"
        )
        result = snowmap.calibrate(config)
        assert (result.threshold, *result.confusion.values()) == (10, 1937, 108, 278, 3994)
        assert (result.cameras, result.held_out["folds"]) == (10, 8)


def test_the_andes_fed_in_pieces_equals_one_run(data, tmp_path):
    basin = data / "andes-basin"
    text = (
        f"[rasters]\npaths = ['ndsi']\n[region]\nzone_raster = '{basin}/elevation_bands.tif'\n"
        "zone_nodata = 0\n"
        "[calibration]\nthreshold = 41\n[gaps]\n[season]\n[summaries]"
    )
    for name in ("pieces", "whole"):
        (tmp_path / f"{name}.toml").write_text(f"output = '{name}'\n{text}")
    files = sorted(basin.glob("ndsi/*"))
    (tmp_path / "ndsi").mkdir()
    for piece in (files[300:500:2] + files[:300], files[501:], files[301:500:2] + files[500:501]):
        for path in piece:
            shutil.copy(path, tmp_path / "ndsi")
        cli("run", tmp_path / "pieces.toml")
    summary = cli("run", tmp_path / "whole.toml")
    assert summary["seasons"] == ["2020-partial", "2021", "2022", "2023-partial"]
    assert summary["no_zone"] == approx(0.07, abs=0.005)
    assert outputs(tmp_path / "pieces") == outputs(tmp_path / "whole")

    areas = table(tmp_path / "whole/snow_area.csv")
    whole = areas.query("zone == 'all'").set_index("date")
    assert len(whole) == 819 and whole["seen_fraction"].max() == 1  # padding is not land
    assert not ((whole["snow_fraction"] - whole["filled_snow_fraction"]).abs() > 0.15).any()
    complete = whole[whole["filled_unknown_km2"] < 0.01]
    bounds = complete["snow_fraction_min"] - 1e-5, complete["snow_fraction_max"] + 1e-5
    assert len(complete) > 800 and complete["filled_snow_fraction"].between(*bounds).all()
    by_zone = areas.query("zone != 'all'").groupby("date")[["snow_km2", "unknown_km2"]].sum()
    assert by_zone.to_numpy() == approx(whole[list(by_zone)].to_numpy(), abs=0.01)
    monthly = whole.groupby(whole.index.str[:7])["filled_snow_fraction"].mean()
    assert (monthly.idxmax(), monthly["2022-02"]) == ("2022-07", approx(0, abs=0.01))
    mean_cover = (
        areas.groupby("zone", sort=False)["filled_snow_fraction"].mean().drop(["all", "no zone"])
    )
    assert mean_cover.iloc[:11].is_monotonic_increasing  # higher bands hold snow longer


def test_strips_and_workers_change_no_pixel(region, monkeypatch):
    for n in range(12):
        write_tif(region.raster(n), scene(n, (150, 40)))
    cli("run", region.settings("[gaps]\nmax_days = 4\n[season]\nmin_run = 2"), "--workers", 1)
    from snowmap.rasters.grid import Grid

    whole = Grid.strips
    monkeypatch.setattr(Grid, "strips", lambda grid, pixels=0: whole(grid, 1))
    cli(
        "run",
        region.settings("[gaps]\nmax_days = 4\n[season]\nmin_run = 2", output="split"),
        "--workers",
        3,
    )
    assert outputs(region.out) == outputs(region.folder / "split")


def test_the_demos_outputs_say_simulated_and_hold_no_position(demo):
    out, cameras = demo.parent / "out", table(demo.with_name("cameras.csv"))
    digits = [f"{value:.6f}"[:-2].encode() for value in cameras["lat"][:10]]
    for path in (p for p in out.rglob("*") if p.is_file() and ".snowmap" not in p.parts):
        content = path.read_bytes()
        assert path.suffix == ".png" or b"simulated" in content.lower(), path
        assert path.suffix in (".tif", ".svg", ".png") or not any(
            place in content for place in digits
        ), path


def test_without_its_state_a_forced_folder_holds_one_threshold(region):
    cli("run", region.add(*range(4)).settings(region.ground(range(4)) + ALL))
    region.raster(0).unlink()
    shutil.rmtree(region.out / ".snowmap")
    assert "did not write" in refusal("run", region.settings(threshold=60))
    cli("run", region.config, "--force")
    cli("run", region.settings(threshold=60, output="scratch"))
    (region.out / "extracted.csv").unlink()
    assert outputs(region.out) == outputs(region.folder / "scratch")
    assert not (region.out / "calibration.json").exists()
    assert len(list(region.out.glob("superseded/*/maps/*"))) == 4


def test_running_out_of_memory_is_a_refusal(region, monkeypatch):
    cli("run", region.add(0).settings())
    before = snapshot(region.out)
    monkeypatch.setattr("snowmap.steps.maps.classify_codes", lambda *_: np.empty(2**60, "u1"))
    assert "not enough memory" in refusal("run", region.settings(threshold=60))
    assert snapshot(region.out) == before


def test_a_run_says_why_it_moves_what_another_command_made(region):
    cli("covariates", region.settings(region.add(0, 1).ground(range(2))))
    assert "no [covariates], so run moves" in " ".join(cli("run", region.config)["notes"])
    assert not cli("run", region.config)["notes"]
