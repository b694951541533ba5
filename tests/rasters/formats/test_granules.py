import numpy as np
import pytest
import rasterio
from rio_cogeo import cog_validate

from tests.helpers import cli, plain_map, read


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
