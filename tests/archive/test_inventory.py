from datetime import date

import numpy as np
import pytest

import snowmap
from tests.helpers import (
    ALL,
    DAY,
    cli,
    day,
    outputs,
    plain_map,
    scene,
    table,
    write_hdf4,
    write_tif,
)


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


def test_without_a_config_each_command_adds_to_the_folder(region):
    redone = write_tif(region.folder / "again" / region.add(0, 1).raster(0).name, scene(7))
    for path in (region.raster(0), region.raster(1), redone):
        cli("map", path, "--threshold", 40, "--out", region.out)
    assert np.array_equal(
        snowmap.open_maps(region.out), plain_map(np.stack([scene(7), scene(1)]), 40)
    )


@pytest.mark.parametrize(
    ("number", "cause"), [(23_000, "in the future"), (-9000, "before its"), (66_000, "no date")]
)
def test_a_misdated_raster_fails_alone(region, number, cause):
    write_tif(region.add(0, 1).raster(number), scene())
    summary = cli("run", region.settings(ALL), status=1)
    assert (summary["maps"], summary["filled"]) == (2, 2) and cause in summary["failed"][0]["cause"]


@pytest.mark.parametrize("damage", [slice(-200, None), slice(9000, 9500)], ids=["end", "middle"])
def test_a_mapped_raster_that_becomes_unreadable_keeps_its_map_and_readings(region, damage):
    for n in range(3):
        write_tif(region.raster(n), scene(n, (300, 300)), tiled=True, compress="deflate")
    region.ground(range(3))
    cli("run", config := region.settings(f"[cameras]\npath = 'cameras.csv'\n{ALL}"))
    before, content = outputs(region.out), bytearray(region.raster(1).read_bytes())
    del content[damage]
    region.raster(1).write_bytes(content)
    for options in ([], [], ["--force"]):
        assert cli("run", config, *options, status=1)["scenes_kept"] == 1
        assert outputs(region.out) == before


def test_rasters_that_are_no_longer_listed_take_their_maps_and_readings_with_them(region):
    sections = region.add(*range(4)).ground(range(4))
    cli("run", config := region.settings(sections))
    config.write_text(config.read_text().replace("'ndsi'", "'ndsi/*[12].tif'"))
    cli("run", config, "--dry-run")
    assert cli("run", config)["maps"] == table(region.out / "extracted.csv")["date"].nunique() == 2
    assert len(list(region.out.glob("superseded/*/maps/*"))) == 2
