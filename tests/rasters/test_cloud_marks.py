"""Cloud that was stored as 0 is refused however it is dressed, and sound series pass."""

import numpy as np
import pandas as pd
import pytest
import rioxarray  # noqa: F401 (it gives arrays their `rio`)
import xarray as xr

import snowmap
from snowmap.common.cloud_as_zero import DipCounts, days_hiding_cloud
from tests.helpers import Region, cli, day, outputs, plain_map, read, refusal, scene, write_tif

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
    sound, hidden = (
        DipCounts.count([c[:-2]], c[1:-1], [c[2:]]) for c in (codes, zero_filled(codes))
    )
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


def as_cube(codes):
    coords = {"time": pd.date_range(day(0), periods=len(codes))}
    coords |= {"y": 60.995 - ROWS[:, 0] / 100, "x": 10.005 + COLS[0] / 100}
    return xr.DataArray(codes, coords).rio.write_crs(4326)


def dusting():
    """Two snowfalls of a day each, with a clear, bare day between them."""
    days = np.where(winter(11) == 250, 250, 0).astype("u1")
    days[4:7] = np.uint8([60, 0, 60])[:, None, None]
    return days


def long_cloud_as_0():
    """Cloud lasts four days, so only the few pixels of row 0 dip for a single day."""
    days = np.full((30, *SHAPE), 70, "u1")
    days[10:14], days[2::2, 0] = 0, 0
    days[15::3, 1:5] = 0
    return days


CAMERA = pd.DataFrame({"camera": ["a"], "lon": [10.005], "lat": [60.995]})
SERIES = {
    "sound": (winter(), True),
    "a dusting that melts": (dusting(), True),
    "cloud as 0": (zero_filled(winter()), False),
    "long cloud as 0": (long_cloud_as_0(), False),
    "one day": (np.uint8([*winter()[:9], zero_filled(winter()[9]), *winter()[10:]]), False),
    "a later fortnight": (np.uint8([*winter(), *zero_filled(winter())]), False),
}


@pytest.mark.parametrize("name", SERIES)
def test_the_verdict_is_the_datas_and_every_refusal_has_a_remedy(region, tmp_path, name):
    codes, is_sound = SERIES[name]
    write_days(region, codes)
    write_stack(stacked := Region(tmp_path / "stacked"), codes)
    cube = as_cube(codes)
    ways = [
        lambda **options: snowmap.open_ndsi(region.folder / "ndsi", cloud_masked=True, **options),
        lambda **options: snowmap.open_ndsi(stacked.folder / "ndsi", cloud_masked=True, **options),
        lambda **options: snowmap.fill_gaps(cube, 40, **options),
        lambda **options: snowmap.fill_gaps(cube.chunk(time=3, x=7), 40, **options).compute(),
        lambda **options: snowmap.extract(cube, CAMERA, **options),
    ]
    for way in ways:
        if is_sound:
            way()
        else:
            with pytest.raises(snowmap.SnowmapError, match=r"(?s)cloud as 0.*check_values=False"):
                way()
            way(check_values=False)


def test_the_remedy_works_on_the_command_line_and_for_tables(region):
    write_days(region, zero_filled(winter()))
    source, out = region.folder / "ndsi", region.folder / "plain"
    assert cli("map", source, "--threshold", 40, "--out", out, "--no-check-values")["maps"] == 14
    rows = as_cube(zero_filled(winter()))[:, ::4, ::6].to_dataframe("ndsi").reset_index()
    rows = rows.assign(camera=rows.groupby(["y", "x"]).ngroup(), snow=rows["y"] > 60.8)
    rows[["camera", "time", "ndsi", "snow"]].to_csv(path := region.folder / "t.csv", index=False)
    assert "[labels]" in refusal("calibrate", path, "--out", out)
    assert cli("calibrate", path, "--out", out, "--no-check-values")["threshold"] == 45


def test_sound_values_that_look_like_another_product_have_the_remedy(region):
    write_tif(region.raster(0), np.where(scene() > 60, np.maximum(scene(), 100), scene()))
    assert "check_values = false" in refusal("map", region.settings())
    assert cli("map", region.settings(rasters="check_values = false"))["maps"] == 1


@pytest.mark.parametrize("padding", [OUTSIDE, COLS > ROWS + 12], ids=["basin", "wedge"])
@pytest.mark.parametrize("cloud", [250, 255])
def test_padding_stored_as_0_is_no_ground(region, tmp_path, padding, cloud):
    sound = np.where(padding, 255, np.where(winter(30) == 250, cloud, winter(30))).astype("u1")
    zeros = np.where(padding, 0, sound).astype("u1")
    write_days(right := Region(tmp_path / "right"), sound)
    write_days(region, zeros, nodata=None)
    cli("map", right.settings())
    assert "treated as padding" in cli("map", region.settings())["notes"][0]
    assert outputs(region.out) == outputs(right.out) and not cli("map", region.config)["notes"]
    expected = snowmap.fill_gaps(as_cube(sound), 40)
    for cube in (as_cube(zeros), as_cube(zeros).chunk(y=7, x=11)):
        assert snowmap.fill_gaps(cube, 40).equals(expected)
    corner = CAMERA.assign(lon=10.355)
    for source in (region.folder / "ndsi", as_cube(zeros)):
        assert set(snowmap.extract(source, corner)["ndsi"]) == {255}


@pytest.mark.parametrize("keep_ndsi", [False, True])
def test_padding_is_still_known_when_the_rasters_that_showed_it_are_deleted(region, keep_ndsi):
    region.keep_ndsi = keep_ndsi
    write_days(region, clipped(winter(30), 0))
    cli("map", region.settings())
    for path in region.folder.glob("ndsi/*"):
        path.unlink()
    cli("map", region.config)
    write_days(region, clipped(winter(1), 0), first=30)
    cli("map", region.config)
    assert np.array_equal(read(region.map(30)), plain_map(clipped(winter(1)[0]), 40))


def test_padding_that_is_found_late_is_taken_out_of_the_kept_days_too(region):
    days = clipped(winter(30), 0)
    write_days(region, days[:2])
    cli("map", region.settings())
    assert not np.array_equal(read(region.map(0)), plain_map(clipped(winter(1)[0]), 40))
    for path in region.folder.glob("ndsi/*"):
        path.unlink()
    write_days(region, days[2:], first=2)
    cli("map", region.config)
    assert np.array_equal(read(region.map(0)), plain_map(clipped(winter(1)[0]), 40))


def test_a_desert_beside_cloudy_mountains_is_ground(region):
    """Each day's cloud reaches a different way from the mountains, and never the far side."""
    reach = np.random.default_rng(0).integers(4, 26, (40, 1, 1)) + (ROWS // 6)
    days = np.where(reach > COLS, 250, np.where(COLS < 8, 70, 0)).astype("u1")
    write_days(region, days)
    assert not cli("map", region.settings())["notes"]
    assert np.array_equal(snowmap.open_maps(region.config), plain_map(days, 40))


def test_a_desert_is_ground_though_cloud_keeps_to_part_of_its_edge(region):
    days = np.zeros((12, 90, 20), "u1")
    days[:, :, :5] = 70
    days[::2, :30, :5] = 250
    write_days(region, days)
    assert np.array_equal(snowmap.open_ndsi(region.folder / "ndsi"), days)


@pytest.mark.parametrize("layout", ["bands", "files", "stack"])
@pytest.mark.parametrize("rasters", ["", "cloud_masked = true"])
def test_earth_engines_class_band_puts_the_flags_back(region, layout, rasters):
    days, layers = [scene(0), scene(1)], ["NDSI_Snow_Cover", "NDSI_Snow_Cover_Class"]
    bands = [[zero_filled(codes), codes * (codes > 100)] for codes in days]
    for number, pair in enumerate(bands):
        if layout == "bands":
            write_tif(region.raster(number), pair, names=layers, nodata=0)
        for name, band in zip(layers, pair, strict=True) if layout == "files" else ():
            write_tif(region.raster(number, name), band, nodata=None)
    if layout == "stack":
        names = [f"{day(n):%Y_%m_%d}_{name}" for n in (0, 1) for name in layers]
        write_tif(region.folder / "ndsi/export.tif", bands, names=names, nodata=None)
    assert np.array_equal(snowmap.open_ndsi(region.settings(rasters=rasters)), days)


def test_a_class_band_with_no_flags_proves_nothing(region):
    for number, codes in enumerate(zero_filled(winter())):
        names = ["NDSI_Snow_Cover", "NDSI_Snow_Cover_Class"]
        write_tif(region.raster(number), [codes, 0 * codes], names=names, nodata=None)
    assert "stores cloud as 0" in refusal("map", region.settings())


def test_a_class_band_may_be_a_stack_of_its_own(region):
    write_stack(region, zero_filled(winter(3)))
    names = [f"{day(n):%Y_%m_%d}_NDSI_Snow_Cover_Class" for n in range(3)]
    write_tif(region.folder / "ndsi/classes.tif", winter(3) * (winter(3) > 100), names=names)
    assert np.array_equal(snowmap.open_ndsi(region.folder / "ndsi"), winter(3))


def test_a_last_week_of_storms_stored_as_0_fails():
    days = [DipCounts(marked=1)] * 20 + [DipCounts()] * 3 + [DipCounts(71, 71)] + [DipCounts()] * 3
    assert list(days_hiding_cloud(days)) == [*range(20, 27)]
    assert not days_hiding_cloud(days[:20] + days[22:25])  # a dusting that melted


@pytest.mark.parametrize("kind", ["within nodata", "blank days", "last day", "two names"])
def test_padding_is_found_beside_other_kinds_of_no_data(region, kind):
    sound = clipped(winter(30))
    stored = clipped(sound, 0)
    if kind == "within nodata":
        sound, stored = (
            np.pad(a, [(0,), (2,), (2,)], constant_values=255) for a in (sound, stored)
        )
    if kind == "blank days":
        sound[3:8] = stored[3:8] = 255
        sound[9] = stored[9] = 200
    write_days(region, (sound if kind == "last day" else stored)[:-1])
    last = region.raster(29)
    last = last.with_name(f"extra_{last.name}") if kind == "two names" else last
    write_tif(last, stored[-1], nodata=None if kind == "last day" else 255)
    assert np.array_equal(snowmap.open_ndsi(region.folder / "ndsi"), sound)


@pytest.mark.parametrize("lazy", [False, True])
def test_a_cube_from_minus_1_to_1_is_refused_even_if_its_values_are_not_checked(lazy):
    cube = as_cube(np.full_like(winter(3), 0.7, float))
    cube = cube.chunk(y=7, x=11) if lazy else cube
    with pytest.raises(snowmap.InputError, match="from -1 to 1"):
        snowmap.fill_gaps(cube, 40, check_values=False).compute()
    with pytest.raises(snowmap.InputError, match="from -1 to 1"):
        snowmap.extract(cube, CAMERA, check_values=False)
    assert (snowmap.fill_gaps(cube * 100, 40, check_values=False)["snow"] == 1).all()
