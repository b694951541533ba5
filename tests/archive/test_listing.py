import shutil

from tests.helpers import ALL, cli, copy_elsewhere, outputs


def test_a_moved_project_is_still_up_to_date(region, tmp_path_factory):
    cli("run", region.add(*range(6)).settings(region.ground(range(6)) + ALL, None))
    region.raster(0).unlink()
    copy = shutil.copytree(region.folder, tmp_path_factory.mktemp("elsewhere") / "copy")
    for path in (copy / "out").rglob("*"):
        path.touch()
    summary = cli("run", copy / "region.toml")
    assert (summary["maps_made"], summary["maps_frozen"], summary["notes"]) == (0, 1, [])


def test_a_copy_at_another_depth_keeps_its_threshold_with_an_absolute_raster_path(
    region, tmp_path_factory
):
    config = region.add(*range(8)).settings(region.ground(range(8)) + ALL, None)
    config.write_text(config.read_text().replace("'ndsi'", f"'{region.folder}/ndsi'"))
    threshold = cli("run", config)["threshold"]
    region.raster(0).unlink()
    region.ground(range(8), cut=60)
    summary = cli("run", copy_elsewhere(region, tmp_path_factory.mktemp("a") / "b/c").config)
    assert (summary["threshold"], summary["maps_made"], summary["maps_frozen"]) == (threshold, 0, 1)


def test_a_plain_copy_changes_no_filled_map_near_a_frozen_day(region, tmp_path_factory):
    cli("run", region.add(*range(8)).settings(ALL))
    region.raster(3).unlink()
    copy = copy_elsewhere(region, tmp_path_factory.mktemp("a") / "copy")
    summary = cli("run", copy.config)
    assert summary["maps_made"] == summary["filled_made"] == 0
    assert outputs(copy.out) == outputs(region.out)
    assert cli("run", copy.add(7, seed=1).config)["maps_made"] == 1  # of the same size
