import shutil

import numpy as np
import pytest
import rasterio
from affine import Affine

from tests.helpers import DEGREES, MODIS, write_tif
from tests.rasters.helpers import CLASSES, SCENES, ZEROS, refused

PERCENT = np.random.default_rng(0).integers(-30, 170, (50, 60)).clip(0, 100).astype("u1")


@pytest.mark.parametrize(
    ("name", "values", "options", "cause"),
    [
        ("ndsi.tif", SCENES[0], {}, "no date"),
        ("ndsi_2021-01-01.tif", SCENES[0], {"crs": None}, "no CRS"),
        ("ndsi_2021-01-01.tif", SCENES, {}, "bands"),
        ("ndsi_2021-01-01.tif", CLASSES, {}, "snow classes"),
        ("ndsi_2021-01-01.tif", CLASSES[:2, :3], {}, "snow classes"),
        ("ndsi_2021-01-01.tif", PERCENT, {}, "percent snow cover"),
        ("ndsi_2021-01-01.tif", np.where(PERCENT < 10, 0, PERCENT), {}, "percent snow cover"),
        ("ndsi_2021-01-01.tif", np.where(PERCENT > 99, 250, PERCENT), {}, "percent snow cover"),
        ("fSCA_2021-01-01.tif", SCENES[0], {}, "percent snow cover"),
        ("ndsi_2021-01-01.tif", PERCENT.astype("i2") - 50, {}, "negative values"),
        ("ndsi_2021-01-01.tif", SCENES[0] % 3, {}, "quality codes"),
        ("ndsi_2021-01-01.tif", SCENES[0] * np.int16(40), {}, "raw NDSI"),
        ("MOD13A1.A2021001.tif", SCENES[0], {}, "MOD13A1"),
        ("MOD10A1F.A2021001.tif", SCENES[0], {}, "Cloud_Persistence"),
        ("MOD10A1.061_NDSI_Snow_Cover_Basic_QA_doy2021001.tif", ZEROS, {}, "only QA"),
        ("ndsi_2021-01-01.tif", SCENES[0], {"transform": DEGREES @ Affine.rotation(5)}, "rotated"),
        ("ndsi_2021-01-01.tif", SCENES[0], {"tags": {"NDSI_THRESHOLD": 40}}, "snowmap made"),
    ],
)
def test_misleading_rasters_are_refused(tmp_path, name, values, options, cause):
    message = refused(write_tif(tmp_path / name, values, **options))
    assert cause in message and name in message


def test_an_enormous_raster_is_refused_at_once(tmp_path):
    path = tmp_path / "ndsi_2021-01-01.tif"
    rasterio.open(
        path, "w", "GTiff", 300_000, 10, 1, "EPSG:3857", MODIS, "uint8", sparse_ok=True
    ).close()
    assert "limit" in refused(path)


@pytest.mark.parametrize(
    ("pattern", "cause", "renamed_cause"),
    [
        ("MOD10A2*", "8-day snow classes", "8-day snow classes"),
        ("MYD10A1*", "snow classes", "snow classes"),
        ("VNP13A2*", "VNP13A2, another product", "VNP13A2, another product"),
        ("appeears_lai*", "MCD15A3, another product", "MCD15A3, another product"),
        ("land_cover*", "classes or quality codes", "classes or quality codes"),
    ],
)
def test_other_real_products_are_refused_even_renamed(
    data, tmp_path, pattern, cause, renamed_cause
):
    [source] = (data / "other-products").glob(pattern)
    assert cause in refused(shutil.copyfile(source, tmp_path / source.name))
    assert renamed_cause in refused(
        shutil.copyfile(source, tmp_path / f"MOD10A1.A2021001{source.suffix}"), "--cloud-masked"
    )
