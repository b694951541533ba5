import os
import shutil
from pathlib import Path

import pytest

import snowmap
from tests.helpers import ALL, cli, outputs, scene, snapshot, write_tif


def assert_fails_and_keeps_all(region, name, *options):
    before = snapshot(region.out)
    [failure] = cli("run", region.config, *options, status=1)["failed"]
    assert failure["file"].endswith(name) and snapshot(region.out) == before


@pytest.mark.parametrize("paths", ["ndsi", "ndsi/*.tif"])
def test_a_vanished_folder_is_a_failure_and_an_emptied_one_is_not(region, paths):
    config = region.add(0, 1).settings(ALL)
    config.write_text(config.read_text().replace("'ndsi'", f"'{paths}'"))
    cli("run", config)
    shutil.rmtree(region.folder / "ndsi")
    assert_fails_and_keeps_all(region, "ndsi")
    assert_fails_and_keeps_all(region, "ndsi", "--force")
    assert snowmap.run(config).status == 1 and len(snowmap.open_maps(config)) == 2
    (region.folder / "ndsi").mkdir()
    assert cli("run", config)["scenes_kept"] == 2


def test_a_link_to_a_vanished_drive_is_a_failure(region):
    drive = (region.add(0).folder / "ndsi").rename(region.folder / "drive")
    (region.add(1).folder / "ndsi/archive").symlink_to(drive)
    cli("run", region.settings())
    drive.rename(region.folder / "unmounted")
    assert_fails_and_keeps_all(region, "archive")


def test_dangling_links_to_files_keep_their_maps_and_readings(region):
    drive = (region.add(0, 1).folder / "ndsi").rename(region.folder / "drive")
    (region.folder / "ndsi").mkdir()
    for path in drive.iterdir():
        (region.folder / "ndsi" / path.name).symlink_to(path)
    cli("run", config := region.settings(region.ground(range(2)) + ALL))
    before = outputs(region.out)
    drive.rename(region.folder / "unmounted")
    assert len(cli("run", config, status=1)["failed"]) == 2
    assert outputs(region.out) == before
    (region.folder / "unmounted").rename(drive)
    summary = cli("run", config)
    assert (summary["maps_made"], summary["scenes_kept"]) == (0, 0)


def test_the_empty_mount_point_of_a_drive_is_a_failure(region, monkeypatch):
    with monkeypatch.context() as mounted:
        mounted.setattr(os.path, "ismount", lambda path: Path(path).name == "ndsi")
        cli("run", region.add(0).settings())
    region.raster(0).unlink()
    assert_fails_and_keeps_all(region, "ndsi")
    (region.folder / "ndsi/gone.txt").touch()
    assert cli("run", region.config)["scenes_kept"] == 1


def test_a_folder_that_never_held_rasters_is_only_noted(region):
    config = region.add(0).settings()
    config.write_text(config.read_text().replace("'ndsi'", "'ndsi', 'next-winter'"))
    for _ in range(2):
        assert "Nothing was found at" in cli("run", config)["notes"][0]


def test_a_folder_is_not_taken_for_another_of_its_name(region):
    write_tif(region.folder / "terra/2021" / region.raster(0).name, scene())
    config = region.settings()
    config.write_text(config.read_text().replace("'ndsi'", "'terra/2021', 'aqua/2021'"))
    assert [cli("run", config)["maps"] for _ in range(2)] == [1, 1]


@pytest.mark.parametrize("name", ["MOD10A1.061", "disk [2]"])
@pytest.mark.parametrize("within", ["", "/*.tif", "/MOD10A1_2021-01-01.tif"])
def test_a_folder_of_any_name_is_missed(region, name, within):
    folder, config = (region.add(0).folder / "ndsi").rename(region.folder / name), region.settings()
    config.write_text(config.read_text().replace("'ndsi'", f"'{name}{within}'"))
    cli("run", config)
    shutil.rmtree(folder)
    assert_fails_and_keeps_all(region, name)
