"""Cloud that was stored as 0 is refused however it is dressed, and sound series pass."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import snowmap
from snowmap.dips import Readings
from tests.helpers import cli, day, plain_map, read, refusal, scene, write_tif

SHAPE = 30, 36
ROWS, COLS = np.indices(SHAPE)
OUTSIDE = np.hypot(ROWS - 14.5, COLS - 17.5) > 16


def winter(days=14):
    """Lasting snow in the north and bare ground in the south, under moving clouds."""
    ground = np.where(ROWS < 20, 45 + COLS, 0)
    return np.uint8([np.where(scene(n, SHAPE) == 250, 250, ground) for n in range(days)])


def zero_filled(codes):
    return np.where(codes > 100, 0, codes).astype("u1")


def clipped(codes, padding=255):
    return np.where(OUTSIDE, padding, codes).astype(codes.dtype)


def write_days(region, days, first=0, **options):
    for n, values in enumerate(days, first):
        write_tif(region.raster(n), values, **options)


def write_stack(region, days):
    names = [f"{day(n):%Y_%m_%d}_NDSI_Snow_Cover" for n in range(len(days))]
    write_tif(region.folder / "ndsi/export.tif", days, names=names)


@pytest.mark.parametrize("vouched", ["", "cloud_masked = true"])
@pytest.mark.parametrize(
    "write",
    [
        lambda region, days: write_days(region, clipped(days)),
        lambda region, days: write_days(region, clipped(days.astype("f4"), np.nan), nodata=np.nan),
        lambda region, days: write_days(region, clipped(days, 239)),
        lambda region, days: write_days(region, days),
        lambda region, days: write_days(region, days, nodata=0),
        lambda region, days: write_days(region, days[:3], nodata=None),
        lambda region, days: write_stack(region, clipped(days)),
        lambda region, days: write_stack(region, [*days[:2], days[2] | 255, *days[3:]]),
    ],
    ids=["clipped", "floats", "sea", "tagged", "nodata 0", "untagged", "stack", "a blank day"],
)
def test_a_series_with_cloud_as_0_is_refused_whatever_is_vouched(region, write, vouched):
    write(region, zero_filled(winter()))
    assert "unmask(255)" in refusal("map", region.settings(rasters=vouched))


@pytest.mark.parametrize("days", [1, 2])
@pytest.mark.parametrize("dress", [clipped, np.array])
def test_too_few_days_to_test_need_vouching(region, days, dress):
    write_days(region, dress(zero_filled(winter(days))))
    assert "no file like it shows any cloud" in refusal("map", region.settings())
    assert cli("map", region.settings(rasters="cloud_masked = true"))["maps"] == days


@pytest.mark.parametrize(("number", "nodata"), [(6, 255), (6, None), (13, None)])
def test_one_file_with_cloud_as_0_fails_alone(region, number, nodata):
    write_days(region, winter())
    write_tif(region.raster(number), zero_filled(winter()[number]), nodata=nodata)
    summary = cli("map", region.settings(), status=1)
    [failed] = summary["failed"]
    assert failed["file"] == str(region.raster(number)) and "unmask(255)" in failed["cause"]
    assert summary["maps"] == 13 and not region.map(number).exists()


def test_a_file_goes_on_failing_when_its_neighbours_are_deleted(region):
    write_days(region, [*winter()[:6], zero_filled(winter()[6]), *winter()[7:]])
    cli("map", region.settings(), status=1)
    for n in {*range(14)} - {6}:
        region.raster(n).unlink()
    assert cli("map", region.config, status=1)["maps"] == 13
    write_tif(region.raster(6), winter()[6])
    assert cli("map", region.config)["maps"] == 14


def test_a_zero_filled_month_after_a_sound_one_is_refused(region):
    write_days(region, [*winter(), *zero_filled(winter())])
    assert "stores cloud as 0" in refusal("map", region.settings())


@pytest.mark.parametrize("days", [1, 2, 14])
@pytest.mark.parametrize("write", [write_days, write_stack])
def test_the_documented_earth_engine_export_passes(region, write, days):
    codes = clipped(np.where(winter(days) > 100, 255, winter(days)).astype("u1"))
    codes[0, 15, 15:18], codes[0, 14:17, 16] = 70, (70, 255, 70)  # one cloud is not at the rim
    write(region, codes)
    cli("map", region.settings())
    assert np.array_equal(snowmap.open_maps(region.config), plain_map(codes, 40))


def test_a_cloudless_fortnight_and_a_true_melt_pass(region):
    write_days(region, [clipped(np.uint8(ROWS < 20) * 70)] * 13 + [clipped(np.uint8(0 * ROWS))] * 3)
    assert cli("map", region.settings())["maps"] == 16


def test_cubes_and_tables_get_the_same_test():
    codes = zero_filled(winter())
    days = pd.date_range(day(0), periods=len(codes))
    cube = xr.DataArray(codes, {"time": days, "y": range(30), "x": range(36)})
    with pytest.raises(snowmap.InputError, match="cloud as 0"):
        snowmap.fill_gaps(cube, 40)
    rows = cube[:, ::4, ::6].to_dataframe("ndsi").reset_index()
    rows = pd.DataFrame(
        {"camera": rows["y"] * 100 + rows["x"], "date": rows["time"], "ndsi": rows["ndsi"]}
    ).assign(snow=rows["y"] < 20)
    for labels, ndsi in ((rows, None), (rows.drop(columns="ndsi"), rows)):
        with pytest.raises(snowmap.InputError, match="cloud as 0"):
            snowmap.calibrate(labels, ndsi=ndsi)
    assert snowmap.calibrate(rows.assign(snow=rows["ndsi"] > 0)).accuracy == 1  # the snow did go


@pytest.mark.parametrize("name", ["andes-basin", "western-us"])
def test_real_series_dip_as_often_as_is_published(data, name):
    codes = np.stack([read(path) for path in sorted((data / name).glob("ndsi/*"))])
    sound, hidden = (Readings.count(c[:-2], c[1:-1], c[2:]) for c in (codes, zero_filled(codes)))
    assert sound.dips / sound.between_snow <= 0.006
    assert 0.25 <= hidden.dips / hidden.between_snow <= 0.56


def test_the_real_andes_as_earth_engine_would_export_them(data, region):
    codes = np.stack([read(path) for path in sorted(data.glob("andes-basin/ndsi/*"))[150:270]])
    write_days(region, np.where(codes == 255, 255, zero_filled(codes)).astype("u1"))
    assert "stores cloud as 0" in refusal("map", region.settings())
    write_days(region, np.where(codes > 100, 255, codes).astype("u1"))
    assert cli("map", region.config)["maps"] == 120


def test_a_hole_in_the_outline_is_no_cloud(region):
    for n, values in enumerate(clipped(zero_filled(winter(4)))):
        values[14:16, 17:19] = 255
        write_tif(region.raster(10 * n), values)
    assert "shows any cloud" in refusal("map", region.settings())


def test_files_between_those_that_store_cloud_as_0_fail_too(region):
    days = [
        *winter(),
        *zero_filled(winter(2)),
        *winter(1) * 0,
        *winter(3) * 0,
        *zero_filled(winter(3)),
    ]
    write_days(region, [*days, *winter()])
    summary = cli("map", region.settings(), status=1)
    assert (summary["maps"], len(summary["failed"])) == (28, 9)


def test_nasas_name_vouches_for_a_few_clear_days_only(region):
    for n in range(22):
        write_tif(region.folder / f"ndsi/MOD10A1.A{day(n):%Y%j}.tif", clipped(np.uint8(0 * ROWS)))
        if n == 9:
            assert cli("map", region.settings())["maps"] == 10
    assert "shows any cloud" in refusal("map", region.config)


def test_a_long_run_of_a_few_dips_a_day_fails(region):
    small = winter()[:, 12:24, :10]
    small[:, 0, 0] = 250
    write_days(region, [*small, *zero_filled(small)])
    assert len(cli("map", region.settings(), status=1)["failed"]) == 14


def test_one_small_melt_in_a_long_cloudless_run_passes(region):
    snow = np.uint8([[70] * 30 + [0] * 6])
    write_days(region, [np.uint8([[250] * 36])] * 3 + [snow] * 4 + [snow * 0] + [snow] * 5)
    assert cli("map", region.settings())["maps"] == 13


def test_a_real_month_of_patchy_snow_without_cloud_passes(data, region):
    paths = sorted(data.glob("maipo/ndsi/*"))[674:734]
    write_days(region, [read(path)[205:215, 124:134] for path in paths])
    assert cli("map", region.settings())["maps"] == 60
