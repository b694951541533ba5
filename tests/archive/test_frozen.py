import shutil

import numpy as np
import pytest
from affine import Affine

import snowmap
from tests.helpers import (
    ALL,
    DEGREES,
    cli,
    day,
    merged,
    outputs,
    plain_map,
    read,
    refusal,
    scene,
    table,
    write_tif,
)

pytestmark = pytest.mark.frozen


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
    [superseded] = (region.out / "superseded").iterdir()
    assert (superseded / "maps" / region.map(7).name).read_bytes() == old
    assert str(day(7)) in (superseded / "snow_area.csv").read_text()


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


def test_a_frozen_map_stands_only_for_its_deleted_tile(region):
    snow, east = np.full((24, 30), 80, "u1"), DEGREES @ Affine.translation(30, 0)
    west = write_tif(region.folder / "ndsi/MOD10A1.A2021001.h18v02.tif", snow)
    write_tif(region.folder / "ndsi/MOD10A1.A2021001.h19v02.tif", snow, east)
    cli("run", config := region.settings("[region]\nbbox = [10, 60.76, 10.6, 61]"))
    west.unlink()
    write_tif(region.folder / "ndsi/MOD10A1.A2021001.h19v02.tif", snow + 170, east)
    cli("run", config)
    assert read(region.map(0))[0].tolist() == [1] * 30 + [255] * 30


@pytest.mark.parametrize(("lost", "corrected"), [("MOD10A1", "MYD10A1"), ("MYD10A1", "MOD10A1")])
def test_no_pixel_of_a_corrected_raster_stands_on_a_frozen_day(region, lost, corrected):
    region.add(0).add(0, seed=1, prefix="MYD10A1").ground([0])
    cli("run", config := region.settings("[cameras]\npath = 'cameras.csv'"))
    terra, aqua = scene(0), scene(1000)
    region.raster(0, lost).unlink()
    write_tif(region.raster(0, corrected), np.full((24, 30), 250, "u1"))
    cli("run", config)
    # The map does not say which satellite gave a pixel, but the readings keep both whole.
    assert (read(region.map(0)) == 255).all()
    [moved] = region.out.glob("superseded/*/maps/*")
    assert np.array_equal(read(moved), plain_map(merged(terra, aqua), 40))
    readings = table(region.out / "extracted.csv").set_index("camera")["ndsi"]
    kept = (terra if lost == "MOD10A1" else aqua)[3::6, [4, 14, 26]].ravel()
    assert [readings[f"c{n}"] for n in range(12)] == kept.tolist()


@pytest.mark.parametrize("by", ["hand", "force"])
def test_frozen_maps_that_are_put_back_rejoin_the_series(region, by):
    cli("run", config := region.add(*range(5)).settings(ALL))
    region.raster(0).unlink()
    maps, areas = read(region.map(0)), table(region.out / "snow_area.csv").iloc[:, :13]
    if by == "hand":
        aside = region.map(0).rename(region.folder / "aside")
        assert "will rejoin" in cli("run", config)["notes"][0]
    else:
        cli("run", region.settings(ALL, 60), "--force")
        [aside] = region.out.glob("superseded/*/maps/*")
    assert cli("run", region.settings(ALL))["maps"] == 4
    shutil.copyfile(aside, region.map(0))
    summary = cli("run", config)
    assert (summary["maps"], summary["maps_frozen"], summary["notes"]) == (5, 1, [])
    assert np.array_equal(snowmap.open_maps(config)[0], maps)
    assert table(region.out / "snow_area.csv").iloc[:, :13].equals(areas)


def test_new_zones_are_counted_on_frozen_days_whatever_the_dates(region):
    cli("run", region.add(0, 1).settings())
    write_tif(region.folder / "zones.tif", np.indices((24, 30), "u1")[1] // 15)
    zones = "[region]\nzone_raster = 'zones.tif'"
    cli("run", region.settings(zones, output="scratch"))
    region.raster(0).unlink()
    cli("run", region.settings(zones), "--start", day(1))
    ours, whole = (table(region.folder / name / "snow_area.csv") for name in ("out", "scratch"))
    assert ours.iloc[:, :8].equals(whole.iloc[:, :8]) and ours.iloc[0].equals(whole.iloc[0])


def test_a_forced_calibration_moves_frozen_days_aside_so_that_runs_go_on(region):
    cli("run", config := region.add(*range(8)).settings(region.ground(range(8)) + ALL, None))
    region.raster(0).unlink()
    region.ground(range(8), cut=60)
    threshold = cli("calibrate", config, "--force")["threshold"]
    [superseded] = (region.out / "superseded").iterdir()
    assert [path.name for path in (superseded / "maps").iterdir()] == [region.map(0).name]
    assert str(day(0)) in (superseded / "snow_area.csv").read_text()
    summary = cli("run", config)
    assert (summary["threshold"], summary["maps"]) == (threshold, 7)


@pytest.mark.parametrize("keep_ndsi", [False, True])
@pytest.mark.parametrize("widths", [[40], [15, 15], [15]])
def test_a_new_export_of_another_name_and_extent_corrects_the_old(region, widths, keep_ndsi):
    region.keep_ndsi = keep_ndsi
    sections = "[region]\nbbox = [10, 60.76, 10.3, 61]\n[cameras]\npath = 'cameras.csv'"
    region.add(0).ground([0])
    cli("run", config := region.settings(sections))
    region.raster(0).unlink()
    for n, width in enumerate(widths):
        path = region.folder / f"ndsi/MOD10A1_{day(0)}_part{n}.tif"
        write_tif(path, np.full((24, width), 250, "u1"), DEGREES @ Affine.translation(15 * n, 0))
    assert cli("run", config)["scenes_kept" if keep_ndsi else "maps_frozen"] == (sum(widths) < 30)
    for path in region.folder.glob("ndsi/*") if keep_ndsi else ():
        path.unlink()
    cli("run", config, "--force")
    ndsi = np.where(np.arange(30) < sum(widths), 250, scene(0))
    assert np.array_equal(read(region.map(0)), plain_map(ndsi, 40))
    readings = table(region.out / "extracted.csv").set_index("camera")["ndsi"]
    assert [readings[f"c{n}"] for n in range(12)] == ndsi[3::6, [4, 14, 26]].ravel().tolist()


def test_without_its_masks_a_frozen_map_is_not_trusted_beside_a_corrected_raster(region):
    cli("run", config := region.add(0).add(0, seed=1, prefix="MYD10A1").settings())
    region.raster(0).unlink()
    shutil.rmtree(region.out / ".snowmap/arrays")
    cli("run", config, "--force")
    write_tif(region.raster(0, "MYD10A1"), np.full((24, 30), 250, "u1"))
    cli("run", config)
    assert (read(region.map(0)) == 255).all() and list(region.out.glob("superseded/*/maps/*"))


def test_a_satellite_that_came_after_the_freezing_can_be_corrected(region):
    cli("run", config := region.add(0).settings())
    region.raster(0).unlink()
    for seed in (1, 2):
        cli("run", region.add(0, seed=seed, prefix="MYD10A1").config)
        assert np.array_equal(
            read(region.map(0)), plain_map(merged(scene(0), scene(1000 * seed)), 40)
        )
    assert not (region.out / "superseded").exists() and cli("run", config)["maps_frozen"] == 1


def test_rasters_may_leave_and_return_again_and_again(region):
    cli("run", config := region.add(0, 1, 2).add(1, seed=1, prefix="MYD10A1").settings(ALL))
    before = outputs(region.out)
    region.raster(1).unlink()
    for _ in range(2):
        aside = region.raster(1, "MYD10A1").rename(region.folder / "aside")
        assert cli("run", config)["maps_made"] == 0
        aside.rename(region.raster(1, "MYD10A1"))
        cli("run", config)
        assert np.array_equal(read(region.map(1)), plain_map(merged(scene(1), scene(1001)), 40))
    cli("run", region.add(1).config)
    assert outputs(region.out) == before and not (region.out / "superseded").exists()


def test_force_and_lost_arrays_change_nothing_on_a_frozen_day(region):
    write_tif(region.folder / "zones.tif", np.indices((24, 30), "u1")[1] // 15)
    cli(
        "run",
        config := region.add(*range(5)).settings(f"[region]\nzone_raster = 'zones.tif'\n{ALL}"),
    )
    before = outputs(region.out)
    region.raster(2).unlink()
    cli("run", config, "--force")
    assert outputs(region.out) == before
    shutil.rmtree(region.out / ".snowmap/arrays")
    cli("run", config)
    assert outputs(region.out) == before


def test_without_a_config_a_deleted_raster_freezes_its_day(region):
    def add(number, threshold):
        return (
            "map",
            region.add(number).raster(number),
            "--threshold",
            threshold,
            "--out",
            region.out,
        )

    cli(*add(0, 40))
    assert not (region.out / ".snowmap/ndsi").exists()
    region.raster(0).unlink()
    assert cli(*add(1, 40))["maps_frozen"] == 1
    assert f"was not kept: {day(0)}" in refusal(*add(2, 50))
