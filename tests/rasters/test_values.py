import numpy as np
import pytest

from tests.helpers import cli, day, plain_map, read, refusal, scene, write_tif
from tests.rasters.helpers import CLASSES, SCENES, mapped, refused


def test_ndsi_from_minus_one_to_one_needs_vouching(tmp_path):
    values = np.where(SCENES[0] > 100, np.nan, SCENES[0] / 100).astype("f4")
    values[values == 0], values[5, :4] = -0.3, (0.41, 0.4099, 1.7, -1)
    path = write_tif(tmp_path / "landsat_2021-01-01.tif", values, nodata=None)
    assert "cloud_masked" in refused(path)
    expected = plain_map(SCENES[0], 41)
    expected[5, :4] = 1, 0, 255, 255
    assert np.array_equal(mapped(path, tmp_path / "out", "--cloud-masked")[0], expected)


@pytest.mark.parametrize("nodata", [0, None])
def test_exports_that_hide_cloud_as_zero_need_vouching(tmp_path, nodata):
    values = np.where(SCENES[0] > 100, 0, SCENES[0])
    path = write_tif(tmp_path / "ee_2021-01-01.tif", values, nodata=nodata)
    assert "unmask(255)" in refused(path)
    assert np.array_equal(mapped(path, tmp_path / "out", "--cloud-masked")[0], values >= 41)


def test_clear_days_and_cut_outs_of_a_sound_series_pass(tmp_path):
    days = [
        SCENES[0][:2, :5],
        np.uint8([[0, 25, 50, 50, 100]] * 2),
        np.zeros((2, 5), "u1"),
        SCENES[1][5:7, :5] % 101,
    ]
    for n, values in enumerate(days):
        write_tif(tmp_path / f"in/ndsi_{day(n)}.tif", values, nodata=None)
    assert np.array_equal(mapped(tmp_path / "in", tmp_path / "out"), plain_map(np.stack(days), 41))
    (tmp_path / f"in/ndsi_{day(0)}.tif").unlink()
    assert len(mapped(tmp_path / "in", tmp_path / "out")) == 4


def test_a_look_alike_inside_a_sound_series_is_refused(region):
    write_tif(region.add(0, 1).raster(2), CLASSES)
    assert "snow classes" in refusal("map", region.settings())


def test_blended_codes_fail_one_file_like_corruption(region):
    write_tif(region.add(0).raster(1), np.where(scene() == 250, 173, scene()).astype("u1"))
    summary = cli("map", region.settings(), status=1)
    assert summary["maps"] == 1 and "nearest-neighbour" in summary["failed"][0]["cause"]


def test_real_snow_classes_without_their_metadata_are_refused(data, tmp_path):
    [source] = data.glob("other-products/MOD10A2*")
    assert "snow classes" in refused(write_tif(tmp_path / "ndsi_2022-02-02.tif", read(source)))


def test_nodata_0_from_minus_one_to_one_is_unknown(tmp_path):
    values = np.where(SCENES[0] > 100, 0, (SCENES[0] + 0.5) / 101).astype("f4")
    found = mapped(
        write_tif(tmp_path / "s2_2021-01-01.tif", values, nodata=0),
        tmp_path / "out",
        "--cloud-masked",
    )
    assert np.array_equal(found[0] == 255, SCENES[0] > 100)


def test_a_zero_filled_export_with_an_unused_nodata_tag_is_refused(data, tmp_path):
    real = read(data / "western-us/ndsi/2023-01-15__snow_cover.tif")
    values = np.where(real > 100, 0, real).astype("i2")
    assert "unmask(255)" in refused(
        write_tif(tmp_path / "ee_2023-01-15.tif", values, nodata=-32768)
    )
