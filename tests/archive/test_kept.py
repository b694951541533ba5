"""Deleting rasters changes nothing. Each test compares with a project that deleted none."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from rasterio import Affine

import snowmap
from tests.helpers import (
    ALL,
    CAMERAS,
    DEGREES,
    Region,
    cli,
    day,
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

LARGE = 600, 1100  # two rows of three blocks
IN_BLOCK_0, IN_BLOCKS_0_AND_1 = (f"[region]\nbbox = [10, 60, {east}, 61]\n" for east in (11, 16))


def delete_rasters(region):
    for path in region.folder.glob("ndsi/*"):
        path.unlink()


def copies(region):
    return sorted(region.out.glob(".snowmap/ndsi/*"))


def blocks_kept(path):
    codes = read(path)
    corners = [(row, col) for row in (0, 512) for col in (0, 512, 1024)]
    return [n for n, (r, c) in enumerate(corners) if (codes[r : r + 512, c : c + 512] != 255).any()]


def place_cameras(region, *pixels):
    rows = [(f"c{r}-{c}", 10.005 + c / 100, 60.995 - r / 100) for r, c in pixels]
    pd.DataFrame(rows, columns=["camera", "lon", "lat"]).to_csv(region.folder / "cameras.csv")


@pytest.fixture
def large(region):
    for number in range(2):
        write_tif(region.raster(number), scene(number, LARGE))
    return region


@pytest.mark.parametrize("change", ["threshold", "labels", "zones", "mask", "filling", "camera"])
def test_new_settings_apply_to_days_whose_rasters_were_deleted(tmp_path, change):
    regions = [Region(tmp_path / name) for name in ("deleting", "keeping")]
    for region in regions:
        sections = region.add(*range(8)).add(2, seed=1, prefix="MYD10A1").ground(range(8))
        sections, threshold, rasters = f"{sections}[covariates]\n", None, ""
        cli("run", region.settings(sections + ALL, None))
        before = outputs(region.out)
        if region is regions[0]:
            delete_rasters(region)
            assert cli("run", region.config)["maps_made"] == 0 and outputs(region.out) == before
        write_tif(region.folder / "halves.tif", np.indices((24, 30), "u1")[1] // 15)
        match change:
            case "threshold":
                threshold = 60
            case "labels":
                region.ground(range(8), cut=60)
                cli("calibrate", region.config)
            case "zones":
                sections += "[region]\nzone_raster = 'halves.tif'\n"
            case "mask":
                rasters = "mask = 'halves.tif'"
            case "camera":
                with (region.folder / "cameras.csv").open("a") as file:
                    file.write("new,10.105,60.905\n")
        filling = ALL.replace("3", "2") if change == "filling" else ALL
        assert (
            cli("run", region.settings(sections + filling, threshold, rasters))["maps_frozen"] == 0
        )
    assert outputs(regions[0].out) == outputs(regions[1].out) != before


def test_only_the_blocks_of_the_region_and_the_cameras_are_kept(large):
    place_cameras(large, (550, 1050))
    cli("run", large.settings(IN_BLOCK_0 + CAMERAS))
    assert [blocks_kept(path) for path in copies(large)] == [[0, 5], [0, 5]]
    assert np.array_equal(read(copies(large)[0])[:512, :512], scene(0, LARGE)[:512, :512])
    cli("run", large.settings(IN_BLOCKS_0_AND_1))
    assert blocks_kept(copies(large)[0]) == [0, 1]


def test_a_copy_that_is_written_in_several_strips_is_whole(large, monkeypatch):
    monkeypatch.setattr("snowmap.archive.kept.STRIP_PIXELS", 1)
    cli("run", large.settings())
    assert np.array_equal(read(copies(large)[1]), scene(1, LARGE))


def test_a_new_camera_is_read_in_the_kept_blocks_and_named_outside_them(large):
    place_cameras(large, (550, 1050))
    cli("run", config := large.settings(IN_BLOCK_0 + CAMERAS))
    delete_rasters(large)
    place_cameras(large, (550, 1050), (400, 400), (520, 1030), (550, 600))
    assert "fetched or kept: c550-600." in cli("run", config)["notes"][0]
    found = table(large.out / "extracted.csv").query(f"date == '{day(1)}'").set_index("camera")
    kept = (550, 1050), (400, 400), (520, 1030)
    assert found["ndsi"].to_dict() == {f"c{r}-{c}": scene(1, LARGE)[r, c] for r, c in kept}


def test_a_reading_outside_the_kept_blocks_outlives_its_raster(large):
    place_cameras(large, (9, 9))
    cli("run", config := large.settings(IN_BLOCK_0 + CAMERAS))
    place_cameras(large, (9, 9), (550, 1050))
    cli("extract", config)
    delete_rasters(large)
    place_cameras(large, (9, 9), (550, 1050), (20, 20))
    cli("run", config)
    assert table(large.out / "extracted.csv")["camera"].value_counts().tolist() == [2, 2, 2]


@pytest.mark.parametrize("larger", [IN_BLOCKS_0_AND_1, ""])
def test_ground_that_was_not_kept_is_never_taken_for_no_data(large, larger):
    cli("run", large.settings(IN_BLOCK_0))
    large.raster(0).unlink()
    first, before = outputs(large.out), snapshot(large.out)
    assert f"was not kept: {day(0)}." in refusal("run", large.settings(larger))
    assert snapshot(large.out) == before
    assert cli("run", large.config, "--force")["maps"] == cli("run", large.config)["maps"] == 1
    cli("run", large.settings(IN_BLOCK_0))
    assert outputs(large.out) == first


def test_a_copy_cannot_follow_a_new_max_qa(region):
    for number in range(2):
        write_tif(region.add(number).raster(number, "MOD10A1_Basic_QA"), scene(9) % 3)
    cli("run", region.settings(rasters="max_qa = 1"))
    region.raster(0).unlink()
    cli("run", region.settings(threshold=60, rasters="max_qa = 1"))
    ndsi = np.where(scene(9) % 3 > 1, 201, scene(0))
    assert np.array_equal(read(region.map(0)), plain_map(ndsi, 60))
    assert "max_qa" in refusal("run", region.settings(rasters="max_qa = 2"))


@pytest.mark.parametrize("harm", ["delete", "cut", "overwrite"])
def test_a_harmed_copy_is_made_again_or_its_day_freezes(region, harm):
    cli("run", config := region.add(0, 1).settings(ALL))
    before = outputs(region.out)

    def do_harm(path):
        content = path.read_bytes()
        path.write_bytes(content[:-90] if harm == "cut" else content[:-90] + bytes(90))
        if harm == "delete":
            path.unlink()

    do_harm(copies(region)[0])
    cli("run", config)
    assert np.array_equal(read(copies(region)[0]), scene(0))
    region.raster(0).unlink()
    do_harm(copies(region)[0])
    summary = cli("run", config)
    assert summary["maps_frozen"] == 1 and "missing or damaged" in summary["notes"][0]
    assert outputs(region.out) == before
    assert str(day(0)) in refusal("run", region.settings(ALL, 60))


@pytest.mark.parametrize("has_raster", [True, False])
def test_a_copy_that_rots_unnoticed_makes_no_wrong_map(region, has_raster):
    cli("run", region.add(0, 1).settings())
    path = copies(region)[0]
    content, stat = path.read_bytes(), path.stat()
    path.write_bytes(content[:-90] + bytes(40) + content[-50:])
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    if has_raster:
        cli("run", region.settings(threshold=60))
        assert path.read_bytes() == content
    else:
        region.raster(0).unlink()
        assert str(day(0)) in refusal("run", region.settings(threshold=60))
    assert np.array_equal(read(region.map(0)), plain_map(scene(0), 60 if has_raster else 40))


@pytest.mark.parametrize(("lost", "corrected"), [("MOD10A1", "MYD10A1"), ("MYD10A1", "MOD10A1")])
def test_a_corrected_raster_replaces_its_copy(region, lost, corrected):
    cli("run", config := region.add(0).add(0, seed=1, prefix="MYD10A1").settings())
    region.raster(0, lost).unlink()
    cli("run", region.add(0, seed=2, prefix=corrected).config)
    delete_rasters(region)
    cli("map", config, "--threshold", 60)
    scenes = (scene(0), scene(2000)) if lost == "MOD10A1" else (scene(2000), scene(1000))
    assert np.array_equal(read(region.map(0)), plain_map(merged(*scenes), 60))
    assert len(copies(region)) == 2


def test_a_removed_map_returns_until_its_copy_is_removed_too(region):
    cli("run", config := region.add(0, 1).settings())
    region.raster(0).unlink()
    region.map(0).unlink()
    assert "To take a day out" in cli("run", config)["notes"][0] and region.map(0).exists()
    region.map(0).unlink()
    copies(region)[0].unlink()
    assert cli("run", config)["maps"] == 1 and not cli("run", config)["notes"]


def test_turning_keep_ndsi_off_drops_only_the_copies_that_can_be_made_again(region):
    config = region.add(*range(8)).settings(sections := region.ground(range(8)), None)
    threshold = cli("run", config)["threshold"]
    region.raster(0).unlink()
    region.ground(range(8), cut=60)
    region.keep_ndsi = False
    summary = cli("run", region.settings(sections, None))
    assert (summary["threshold"], summary["maps_frozen"]) == (threshold, 0)
    assert [path.name[:10] for path in copies(region)] == [str(day(0))]


def test_the_library_opens_the_kept_ndsi_but_no_frozen_map_as_ndsi(region):
    cli("run", config := region.add(0, 1, 2).settings())
    delete_rasters(region)
    copies(region)[2].unlink()
    cli("run", config)
    assert np.array_equal(snowmap.open_ndsi(config), [scene(0), scene(1)])


def test_a_schedule_that_starts_with_no_rasters_equals_one_run(data, tmp_path):
    """As on GitHub Actions, over 90 real days."""
    files = sorted(data.glob("andes-basin/ndsi/*"))[150:240]
    scheduled, whole = Region(tmp_path / "scheduled"), Region(tmp_path / "whole")
    for region, pieces in ((scheduled, np.array_split(files, 9)), (whole, [files])):
        (region.folder / "ndsi").mkdir(parents=True)
        for piece in pieces:
            delete_rasters(region)
            for path in piece:
                shutil.copy(path, region.folder / "ndsi")
            cli("run", region.settings("[gaps]\n[season]"))
    assert outputs(scheduled.out) == outputs(whole.out)
    for region in (scheduled, whole):
        cli("run", region.settings("[gaps]\n[season]", 55))
    assert outputs(scheduled.out) == outputs(whole.out)


@pytest.mark.parametrize("options", [{}, {"compress": "deflate"}, {"compress": "lzw", "nodata": 7}])
def test_a_copy_has_its_rasters_codes_whether_or_not_it_is_the_same_file(region, options):
    ndsi = np.kron(scene(), np.ones((25, 25), "u1"))
    ndsi[-9:] = options.get("nodata", 255)
    content = write_tif(region.raster(0), ndsi, **options).read_bytes()
    cli("run", region.settings())
    assert (copies(region)[0].read_bytes() == content) == (options == {"compress": "deflate"})
    delete_rasters(region)
    ndsi[-9:] = 255
    assert np.array_equal(snowmap.open_ndsi(region.config)[0], ndsi)


def test_a_damaged_download_never_replaces_a_sound_copy(region):
    sound, later = (np.kron(scene(seed, (120, 120)), np.ones((10, 10), "u1")) for seed in (0, 1))
    write_tif(region.raster(0), sound, tiled=True, compress="deflate")
    cli("run", region.settings())
    content = bytearray(
        write_tif(region.raster(0), later, tiled=True, compress="deflate").read_bytes()
    )
    content[len(content) * 2 // 3 : len(content) * 2 // 3 + 99] = bytes(99)
    region.raster(0).write_bytes(content)
    cli("run", region.settings(threshold=60), status=1)
    assert np.array_equal(read(region.map(0)), plain_map(sound, 60))


def test_a_raster_with_no_checksums_is_not_copied_as_it_is(region):
    ndsi = np.kron(scene(), np.ones((25, 25), "u1"))
    content = write_tif(region.raster(0), ndsi, compress="lzw").read_bytes()
    cli("run", region.settings())
    assert copies(region)[0].read_bytes() != content


def test_a_copy_holds_what_its_quality_layer_hid(region):
    ndsi, qa = (np.kron(a, np.ones((25, 25), "u1")) for a in (scene(), scene(9) % 3))
    write_tif(region.raster(0), ndsi, compress="deflate")
    write_tif(region.raster(0, "MOD10A1_Basic_QA"), qa)
    cli("run", region.settings(rasters="max_qa = 1"))
    assert np.array_equal(read(copies(region)[0]), np.where((qa > 1) & (ndsi <= 100), 201, ndsi))


def test_an_older_production_does_not_replace_a_copy(region):
    old, new = (
        region.folder / f"ndsi/MOD10A1.A2022001.h18v02.061.202{n}001000000.tif" for n in "23"
    )
    write_tif(old, scene(0))
    write_tif(new, scene(1))
    cli("run", region.settings())
    new.unlink()
    cli("run", region.settings(threshold=60))
    assert np.array_equal(read(*region.out.glob("maps/**/*.tif")), plain_map(scene(1), 60))


@pytest.mark.parametrize("bbox", ["[10, 60.8, 10.6, 61]", "[10.4, 60.8, 10.6, 61]", ""])
def test_a_tile_of_which_nothing_was_kept_is_never_taken_for_no_data(region, bbox):
    for number in range(2):
        write_tif(region.raster(number, "MOD10A1_h18v02"), scene(number))
        east = DEGREES * Affine.translation(30, 0)
        write_tif(region.raster(number, "MOD10A1_h19v02"), scene(number + 5), east)
    cli("run", region.settings(west := "[region]\nbbox = [10, 60.8, 10.2, 61]"))
    first = outputs(region.out)
    for tile in ("h18v02", "h19v02"):
        region.raster(0, f"MOD10A1_{tile}").unlink()
    config = region.settings(bbox and f"[region]\nbbox = {bbox}")
    assert "1 day cannot follow the new region" in refusal("run", config)
    cli("run", config, "--force")
    assert f"leave it out on {day(0)}" in cli("run", config)["notes"][0]
    cli("run", region.settings(west))
    assert outputs(region.out) == first


def test_padding_is_found_in_rasters_that_are_deleted_as_they_come(region):
    config = region.settings("[region]\nbbox = [15.2, 60.8, 17, 61]")
    rows, cols = np.indices(shape := (24, 1100))
    padding = (cols < (24 - rows) * 12) | ((rows > 17) & (cols > 400))
    for numbers in np.array_split(range(24), 12):
        for number in numbers:
            ndsi = np.where(padding, np.uint8(0), scene(number, shape))
            write_tif(region.raster(number), ndsi, nodata=None)
        cli("run", config)
        delete_rasters(region)
    expected = np.where(padding, 255, plain_map(scene(0, shape), 40))
    assert np.array_equal(read(region.map(0)), expected[:20, 520:700])


def test_a_day_that_is_taken_out_leaves_the_cameras_too(tmp_path):
    regions = Region(tmp_path / "taken").add(*range(8)), Region(tmp_path / "never").add(0, 1, 2, 3)
    regions[1].add(5, 6, 7)
    for region in regions:
        sections = region.ground(range(8)) + "[covariates]\n[region]\nbbox = [10, 60.8, 10.1, 61]"
        cli("run", region.settings(sections))
    for path in (regions[0].raster(4), regions[0].map(4), copies(regions[0])[4]):
        path.unlink()
    assert f"no longer used for {day(4)}" in " ".join(cli("calibrate", regions[0].config)["notes"])
    cli("run", regions[0].config)
    assert outputs(regions[0].out) == outputs(regions[1].out)


@pytest.mark.parametrize("keep_ndsi", [True, False])
def test_readings_of_another_max_qa_never_reach_a_calibration(region, keep_ndsi):
    region.keep_ndsi, sections = keep_ndsi, region.add(*range(8)).ground(range(8))
    for number in range(8):
        write_tif(region.raster(number, "MOD10A1_Basic_QA"), scene(9) % 3)
    cli("run", region.settings(sections, None, "max_qa = 2"))
    region.raster(0).unlink()
    config = region.settings(sections, None, "max_qa = 1")
    for command in ("calibrate", "extract"):
        assert "the new max_qa on 1 day" in refusal(command, config)
    cli("calibrate", config, "--force")
    cli("extract", config)
    assert table(region.out / "extracted.csv")["date"].min() == str(day(1))


def test_a_copy_does_not_stay_on_a_date_that_has_been_corrected(region):
    paths = [write_tif(region.folder / f"ndsi/MOD10A1_0{n}042022.tif", scene(n)) for n in (1, 2)]
    cli("run", region.settings(rasters="date_pattern = '%m%d%Y'"))
    paths[0].unlink()
    cli("run", region.config)
    config = region.settings(rasters="date_pattern = '%d%m%Y'")
    assert "1 day cannot follow the new date_pattern" in refusal("run", config)
    cli("run", config, "--force")
    assert [path.name for path in region.out.glob("maps/*")] == ["snow_2022-04-02.tif"]


def test_a_satellite_that_leaves_the_paths_is_named_and_can_be_taken_out(region):
    cli("run", config := region.add(0).add(0, seed=1, prefix="MYD10A1").settings())
    region.raster(0, "MYD10A1").unlink()
    config.write_text(config.read_text().replace("'ndsi'", "'ndsi/MOD*'"))
    assert "1 deleted raster is used as before" in cli("run", config)["notes"][0]
    for path in (*region.out.glob(".snowmap/ndsi/*MYD10A1*"), region.map(0)):
        path.unlink()
    cli("run", config)
    assert np.array_equal(read(region.map(0)), plain_map(scene(0), 40))


def test_a_map_without_a_config_leaves_the_copies_that_are_still_right(region):
    cli("run", region.add(0, 1).settings())
    kept = copies(region)
    cli("map", region.add(1, seed=1).folder / "ndsi", "--threshold", 40, "--out", region.out)
    assert copies(region) == kept[:1]
