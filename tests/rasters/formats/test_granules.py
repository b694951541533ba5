import numpy as np
import pytest
import rasterio
from affine import Affine
from rio_cogeo import cog_validate

import snowmap
from snowmap.rasters.formats.hdf4 import Hdf4File
from tests.helpers import MODIS, cli, need, plain_map, read, refusal, scene, write_hdf5
from tests.rasters.helpers import as_nasa_writes_it, with_damaged_pixels


def test_real_granules_map_as_pyhdf_reads_them(data, tmp_path):
    from pyhdf.SD import SD

    cli("map", data / "granules", "--threshold", 41, "--out", tmp_path)
    for granule, name, (h, v) in zip(
        sorted(data.glob("granules/*")),
        ("2018-01-10", "2021-09-18"),
        ((17, 3), (11, 12)),
        strict=True,
    ):
        path = tmp_path / f"maps/h{h}v{v:02}/snow_{name}.tif"
        assert np.array_equal(
            read(path), plain_map(SD(str(granule)).select("NDSI_Snow_Cover")[:], 41)
        )
        with rasterio.open(path) as file:
            corner = -20015109.354 + h * 1111950.519667, 10007554.677 - v * 1111950.519667
            assert (file.bounds.left, file.bounds.top) == pytest.approx(corner, abs=0.01)
            assert file.colormap(1)[1][:3] == (214, 238, 255)
        assert cog_validate(path, strict=True)[0]


@pytest.mark.parametrize(
    ("version", "kept"), [("001", ["0", "0", "013", "0123"]), ("002", ["0", "01", "0123", "0123"])]
)
def test_viirs_qa_and_layers_are_read_by_version(region, version, kept):
    daily = "VNP10A1_NDSI_Snow_Cover" if version == "001" else "Daily_NDSI_Snow_Cover"
    layers = {
        daily: np.uint8([[80, 80, 80, 80, 250]]),
        "CGF_NDSI_Snow_Cover": np.uint8([[0, 0, 0, 0, 0]]),
        "Basic_QA": np.uint8([[0, 1, 2, 3, 250]]),
    }
    write_hdf5(region.folder / f"ndsi/VNP10A1F.A2021001.h18v02.{version}.2021100000000.h5", layers)
    cubes = (snowmap.open_ndsi(region.settings(rasters=f"max_qa = {n}")) for n in range(4))
    assert ["".join(map(str, np.flatnonzero(cube == 80))) for cube in cubes] == kept


def test_a_granule_is_inflated_once_and_a_damaged_one_fails_alone(region, monkeypatch):
    paths = [as_nasa_writes_it(region.raster(n).with_suffix(".hdf"), scene(n)) for n in range(3)]
    paths[1].write_bytes(with_damaged_pixels(paths[1].read_bytes()))
    inflated, inflate = [], Hdf4File.read
    monkeypatch.setattr(Hdf4File, "read", lambda *a: inflated.append(a[1]) or inflate(*a))
    (region.folder / "cameras.csv").write_text("camera,lon,lat\na,8.6,60.8")
    summary = cli("extract", region.settings("[cameras]\npath = 'cameras.csv'"), status=1)
    assert [failure["file"] for failure in summary["failed"]] == [str(paths[1])]
    assert inflated == ["NDSI_Snow_Cover"] * 3 and summary["rows"] == 2


def test_a_resampled_granule_is_checked_like_any_raster(region):
    percent = np.resize(np.uint8([*range(100), 250]), (24, 30))
    as_nasa_writes_it(region.raster(0).with_suffix(".hdf"), percent, MODIS @ Affine.scale(2))
    assert "values of 1 to 9" in refusal("map", region.settings())


def test_a_rescaled_granule_is_checked_like_any_raster(region):
    layers = {"NDSI_Snow_Cover": np.where(scene() <= 100, scene() / 100, np.nan).astype("f4")}
    path = write_hdf5(
        region.raster(0, "VNP10A1").with_suffix(".h5"), layers, MODIS @ Affine.scale(0.8)
    )
    with need("h5py").File(path, "a") as file:
        file.attrs["ShortName"] = "VNP10A1"
    assert "from -1 to 1" in refusal("map", region.settings())
