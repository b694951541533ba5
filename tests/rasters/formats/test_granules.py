import numpy as np
import pytest
import rasterio
from rio_cogeo import cog_validate

import snowmap
from tests.helpers import cli, plain_map, read, write_hdf5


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


@pytest.mark.parametrize(("version", "kept"), [("001", [1, 1, 2, 3]), ("002", [1, 2, 3, 4])])
def test_viirs_qa_and_layers_are_read_by_version(region, version, kept):
    daily = "VNP10A1_NDSI_Snow_Cover" if version == "001" else "Daily_NDSI_Snow_Cover"
    layers = {
        daily: np.uint8([[80, 80, 80, 80, 250]]),
        "CGF_NDSI_Snow_Cover": np.uint8([[0, 0, 0, 0, 0]]),
        "Basic_QA": np.uint8([[0, 1, 2, 3, 250]]),
    }
    write_hdf5(region.folder / f"ndsi/VNP10A1F.A2021001.h18v02.{version}.2021100000000.h5", layers)
    cubes = (snowmap.open_ndsi(region.settings(rasters=f"max_qa = {n}")) for n in range(4))
    assert [int((cube == 80).sum()) for cube in cubes] == kept
