import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil

from tests.helpers import (
    ALL,
    cli,
    copy_elsewhere,
    day,
    merged,
    outputs,
    plain_map,
    read,
    scene,
    table,
    write_tif,
)


def test_a_moved_project_is_still_up_to_date(region, tmp_path_factory):
    cli("run", region.add(*range(6)).settings(region.ground(range(6)) + ALL, None))
    region.raster(0).unlink()
    copy = shutil.copytree(region.folder, tmp_path_factory.mktemp("elsewhere") / "copy")
    for path in (copy / "out").rglob("*"):
        path.touch()
    summary = cli("run", copy / "region.toml")
    assert (summary["maps_made"], summary["scenes_kept"], summary["notes"]) == (0, 1, [])


def test_a_copy_at_another_depth_keeps_its_threshold_with_an_absolute_raster_path(
    region, tmp_path_factory
):
    config = region.add(*range(8)).settings(region.ground(range(8)) + ALL, None)
    config.write_text(config.read_text().replace("'ndsi'", f"'{region.folder}/ndsi'"))
    threshold = cli("run", config)["threshold"]
    region.raster(0).unlink()
    region.ground(range(8), cut=60)
    summary = cli("run", copy_elsewhere(region, tmp_path_factory.mktemp("a") / "b/c").config)
    assert (summary["threshold"], summary["maps_made"], summary["scenes_kept"]) == (threshold, 0, 1)


def test_a_plain_copy_changes_no_filled_map_near_a_frozen_day(region, tmp_path_factory):
    cli("run", region.add(*range(8)).settings(ALL))
    region.raster(3).unlink()
    copy = copy_elsewhere(region, tmp_path_factory.mktemp("a") / "copy")
    summary = cli("run", copy.config)
    assert summary["maps_made"] == summary["filled_made"] == 0
    assert outputs(copy.out) == outputs(region.out)
    assert cli("run", copy.add(7, seed=1).config)["maps_made"] == 1  # of the same size


def test_a_mended_date_takes_its_map_and_readings_along(region):
    for number in (0, 1):
        write_tif(region.folder / f"ndsi/ndsi_0{number + 2}012021.tif", scene(number))
    region.ground([])
    cameras = "[cameras]\npath = 'cameras.csv'"
    for pattern in ("%m%d%Y", "%d%m%Y"):
        cli("run", region.settings(cameras, rasters=f"date_pattern = '{pattern}'"))
    (region.folder / "ndsi/ndsi_02012021.tif").rename(region.folder / "ndsi/ndsi_04012021.tif")
    cli("run", region.config, "--start", day(3))
    assert cli("run", region.config)["scenes_kept"] == 0
    assert sorted((region.out / "maps").iterdir()) == [region.map(2), region.map(3)]
    assert set(table(region.out / "extracted.csv")["date"]) == {str(day(2)), str(day(3))}


def test_files_of_one_name_size_and_time_are_told_apart(region):
    paths = [region.folder / f"ndsi/{name}/ndsi_{day(0)}.tif" for name in ("MOD10A1", "MYD10A1")]
    for seed, path in enumerate(paths):
        os.utime(write_tif(path, scene(seed)), (1e9, 1e9))
    cli("run", config := region.settings())
    paths[0].unlink()
    assert cli("run", config)["scenes_kept"] == 1
    assert np.array_equal(read(region.map(0)), plain_map(merged(scene(0), scene(1)), 40))


def test_identical_rasters_of_other_days_are_no_mended_dates(region):
    for number in range(3):
        os.utime(write_tif(region.raster(number), scene()), (1e9, 1e9))
    cli("run", config := region.settings())
    (region.folder / "ndsi").rename(region.folder / "moved")
    config.write_text(config.read_text().replace("'ndsi'", "'moved'"))
    assert cli("run", config)["maps_made"] == 0
    (region.folder / "moved" / region.raster(0).name).unlink()
    assert cli("run", config)["scenes_kept"] == 1


def test_a_raster_that_is_deleted_from_a_copied_folder_is_kept(region):
    cli("run", config := region.add(0, 1).settings())
    copy = shutil.copytree(region.folder / "ndsi", region.folder / "big/ndsi")
    config.write_text(config.read_text().replace("'ndsi'", "'big/ndsi'"))
    assert cli("run", config)["maps_made"] == 0
    (copy / region.raster(0).name).unlink()
    assert cli("run", config)["scenes_kept"] == 1


def write_vrt(path, source):
    rasterio.shutil.copy(source, path, "VRT")
    return path


@pytest.mark.parametrize("nested", [False, True])
def test_a_vrt_follows_its_source(region, nested):
    source = write_tif(region.folder / "store/a & b.tif", scene(0))
    (region.folder / "ndsi").mkdir()
    vrt = write_vrt(region.raster(0).with_suffix(".vrt"), source)
    if nested:
        inner = write_vrt(region.folder / "store/inner.vrt", source)
        vrt.write_text(vrt.read_text().replace("a &amp; b.tif", inner.name))
    cli("map", region.settings())
    write_tif(source, scene(1))
    assert cli("map", region.config)["maps_made"] == 1
    assert np.array_equal(read(region.map(0)), plain_map(scene(1), 40))


@pytest.mark.parametrize("linked", ["file", "folder"])
def test_a_linked_vrt_finds_its_source_from_where_it_really_is(region, linked):
    source = write_tif(region.folder / "store/deep/tiffs/a.tif", scene(0))
    (folder := region.folder / "store/deep/vrts").mkdir()
    vrt = write_vrt(folder / region.raster(0).with_suffix(".vrt").name, source)
    relative = '<SourceFilename relativeToVRT="1">../tiffs/a.tif<'
    vrt.write_text(re.sub("<SourceFilename[^<]*<", relative, vrt.read_text()))
    if linked == "folder":
        (region.folder / "ndsi").symlink_to(folder)
    else:
        (region.folder / "ndsi").mkdir()
        (region.folder / "ndsi" / vrt.name).symlink_to(vrt)
    cli("map", region.settings())
    write_tif(source, scene(1))
    cli("map", region.config)
    assert np.array_equal(read(region.map(0)), plain_map(scene(1), 40))


def test_a_sidecar_counts_when_it_changes_what_is_read(region):
    def sidecar(text):
        Path(f"{region.raster(0)}.aux.xml").write_text(f"<PAMDataset>{text}</PAMDataset>")
        return cli("map", region.config)["maps_made"]

    cli("map", region.add(0).settings())
    band = '<PAMRasterBand band="1">{}</PAMRasterBand>'.format
    assert not sidecar(band('<Metadata><MDI key="STATISTICS_MEAN">3</MDI></Metadata>'))
    assert sidecar("<GeoTransform>11, 0.01, 0, 61, 0, -0.01</GeoTransform>")
    with rasterio.open(region.map(0)) as file:
        assert file.bounds.left == 11
    value = scene(0)[(scene(0) > 40) & (scene(0) <= 100)][0]
    assert sidecar(band(f"<NoDataValue>{value}</NoDataValue>"))
    assert (read(region.map(0))[scene(0) == value] == 255).all()


def test_no_output_is_taken_for_a_raster_when_it_lies_among_them(region):
    config = region.add(0, 1).settings("[gaps]\nfill = 'past'\n[summaries]", output="ndsi/out")
    assert cli("run", config)["scenes"] == cli("run", config)["scenes"] == 2
