"""What an export refuses, and what it leaves when it fails."""

import os
import resource
import signal
import subprocess
import sys

import pytest
from affine import Affine

import snowmap
from tests.helpers import cli, day, read, refusal, scene, snapshot, spawn, write_tif

NAMES = "tifs", "snow.nc", "snow.gif"

# A real process that dies by SIGKILL as it reads its last day.
_KILLED = f"""
import os, signal
from snowmap.cli import main
from snowmap.exporting.daily_maps import DailyMaps
def read(maps, day, read=DailyMaps.read):
    if str(day) == "{day(2)}":
        os.kill(os.getpid(), signal.SIGKILL)
    return read(maps, day)
DailyMaps.read = read
main()
"""


@pytest.fixture
def mapped(region):
    cli("map", region.add(0, 1, 2).settings())
    return region


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_overwritten_without_force(mapped, name):
    out = mapped.folder / "exports" / name
    mine = out / mapped.map(2).name if name == "tifs" else out
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    before, own = snapshot(mapped.folder), snapshot(mapped.out)
    assert "--force" in refusal("export", mapped.config, out) and snapshot(mapped.folder) == before
    cli("export", mapped.config, out, "--force")
    assert mine.read_bytes() != b"mine" and snapshot(mapped.out) == own
    assert not list(mine.parent.glob(".*"))


@pytest.mark.parametrize("name", NAMES)
def test_a_killed_export_leaves_no_file_under_a_final_name(mapped, name):
    out = mapped.folder / "exports" / name
    command = [sys.executable, "-c", _KILLED, "export", mapped.config, out]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    [left] = (out if name == "tifs" else out.parent).iterdir()
    assert left.name.startswith(".snowmap-partial-") and not list(left.glob("*.*"))
    assert cli("export", mapped.config, out)["days"] == 3


@pytest.mark.parametrize("name", NAMES)
def test_a_full_disk_is_explained_and_spares_the_earlier_export(mapped, name):
    cli("export", mapped.config, out := mapped.folder / "exports" / name)
    before = snapshot(out.parent)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    process = spawn("export", mapped.config, out, "--force", preexec_fn=limit, env=environment)
    _, error = process.communicate()
    assert process.returncode == 2 and "Traceback" not in error and "exports" in error
    assert snapshot(out.parent) == before


@pytest.mark.parametrize("place", ["out/maps", "out/maps/utm", "out/.snowmap/a.nc", "ndsi", "link"])
def test_not_even_force_writes_among_the_region_s_own_files(mapped, place):
    (mapped.folder / "link").symlink_to(mapped.out / "maps")
    before = snapshot(mapped.folder)
    assert "own inputs" in refusal("export", mapped.config, mapped.folder / place, "--force")
    assert snapshot(mapped.folder) == before


def test_an_export_in_the_output_folder_outlives_later_runs(mapped):
    cli("export", mapped.config, mapped.out / "utm", "--crs", 32632)
    before = snapshot(mapped.out / "utm")
    cli("run", mapped.settings(threshold=60), "--force")
    assert snapshot(mapped.out / "utm") == before
    again = cli("export", mapped.config, mapped.out / "utm", "--end", day(1), "--force")
    assert f"also holds {mapped.map(2).name}" in again["notes"][0]
    assert (read(mapped.out / "utm" / mapped.map(0).name) == read(mapped.map(0))).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--crs", "UTM 32"), "UTM zone is EPSG:32632"),
        (("--crs", "EPSG:5703"), "not the CRS of a map"),
        (("--crs", "+proj=ortho +lat_0=-60"), "beyond the edge"),
        (("--crs", "EPSG:5513"), "beyond the edge"),  # Czech, so no pixel would be filled
        (("--crs", 4326, "--resolution", 500), "Its unit is the degree"),
        (("--crs", 32632, "--resolution", 0.005), "too many"),
        (("--resolution", 0), "above 0"),
        (("--layer", "filled"), "[gaps]"),
        (("--layer", "ndsi"), '"probability"'),
        (("--start", "2030-01-01"), "from 2021-01-01 to 2021-01-03"),
    ],
)
def test_a_wrong_option_is_explained_and_writes_nothing(mapped, options, cause):
    assert cause in refusal("export", mapped.config, mapped.folder / "utm", *options)
    assert not (mapped.folder / "utm").exists()


def test_a_crs_that_a_geotiff_cannot_hold_leaves_no_file(mapped):
    rotated_pole = "+proj=ob_tran +o_proj=longlat +o_lat_p=39 +datum=WGS84"
    assert "cannot hold" in refusal(
        "export", mapped.config, mapped.folder / "a", "--crs", rotated_pole
    )
    assert not list(mapped.folder.glob("a/*"))


def test_absent_days_and_a_crs_that_distorts_are_named(mapped):
    assert not cli("export", mapped.config, mapped.folder / "a", "--crs", 32633)["notes"]
    area, days = cli("export", mapped.config, mapped.folder / "b", "--crs", 3857, "--end", day(4))[
        "notes"
    ]
    assert "4.2 times its true area" in area and "EPSG:32632" in area  # 1 / cos(60.88)**2
    assert f"2 days: {day(3)}, {day(4)}" in days


def test_a_wrong_source_or_place_is_explained(mapped):
    with pytest.raises(snowmap.ConfigError, match="This is a Dataset"):
        snowmap.export(snowmap.open_maps(mapped.config).to_dataset(), mapped.folder / "snow.nc")
    with pytest.raises(snowmap.ConfigError, match="as a number"):
        snowmap.export(mapped.config, mapped.folder / "snow.nc", resolution=(500, 500))
    assert "whole output folder" in refusal("export", mapped.out / "maps", mapped.folder / "utm")
    assert "not a folder" in refusal("export", mapped.config, mapped.config, "--force")


def test_neither_outputs_nor_exports_come_to_lie_among_the_rasters(region):
    config = {
        "output": region.add(0, 1).out,
        "rasters": {"paths": [region.folder]},
        "calibration": {"vary": "pixel"},
    }
    snowmap.run(config)
    with pytest.raises(snowmap.OutputError, match="own inputs"):
        snowmap.export(config, region.out / "utm")
    assert snowmap.run(config).facts["maps"] == 2


@pytest.mark.parametrize("name", NAMES[:2])
def test_an_export_is_never_taken_for_ndsi(region, name):
    cli("map", config := region.add(*range(6)).settings("[gaps]\nprobability = true"))
    cli("export", config, out := region.folder / name, "--layer", "probability")
    again = "--threshold", 40, "--out", region.folder / "again"
    assert "a map that snowmap made" in refusal("map", out, *again)


def test_maps_that_are_out_of_date_are_refused(mapped):
    with pytest.raises(snowmap.OutputError, match="another threshold"):
        snowmap.export(mapped.settings(threshold=60), mapped.folder / "snow.nc")


def test_maps_across_the_180th_meridian_need_a_crs_that_is_centred_there(region):
    write_tif(region.raster(0), scene(), Affine(500, 0, 650_000, 0, -500, 7e6), 32660)
    cli("map", config := region.settings())
    assert "beyond the edge" in refusal("export", config, region.folder / "a", "--crs", 4326)
    assert cli("export", config, region.folder / "a", "--crs", 3832)["files"] == 1
