from contextlib import closing

import numpy as np
import pytest

import snowmap
from snowmap.errors import UnreadableError
from snowmap.rasters.describe import describe
from snowmap.rasters.formats import open_container, reading
from tests.helpers import cli, scene, write_tif


def damaged(path, copy, seed):
    """A copy with a hole, noise or one flipped bit among its pixels."""
    random, content = np.random.default_rng(seed), bytearray(path.read_bytes())
    at = random.integers(len(content) // 50, len(content) // 14)
    content[at : at + 300] = [
        bytes(300),
        random.bytes(300),
        bytes([content[at] ^ 4]) + content[at + 1 : at + 300],
    ][seed % 3]
    copy.write_bytes(content)
    return str(copy)


def reads_rightly_or_fails(path, copy, expected):
    failures = 0
    for seed in range(18):
        try:
            with (
                reading(str(copy)),
                closing(open_container(damaged(path, copy, seed))) as container,
            ):
                header = container.header()
                layer = header.layers[0]
                found = container.read(layer.name, layer.step, header.grid.whole)
        except UnreadableError:
            failures += 1
        else:
            assert np.array_equal(found, expected)
    assert failures


@pytest.mark.parametrize(
    "options", [{}, {"tiled": True}, {"tiled": True, "predictor": 2}, {"blockysize": 2100}]
)
def test_damaged_deflate_is_never_read_as_other_values(tmp_path, options):
    values = scene(0, (2100, 300))
    path = write_tif(tmp_path / "ndsi_2021-01-01.tif", values, compress="deflate", **options)
    assert np.array_equal(snowmap.open_ndsi(path)[0], values)
    reads_rightly_or_fails(path, tmp_path / "copy.tif", values)


def test_a_damaged_real_granule_is_never_read_as_other_values(data, tmp_path):
    path = min(data.glob("granules/*"))
    reads_rightly_or_fails(path, tmp_path / "copy.hdf", snowmap.open_ndsi(path)[0].values)


@pytest.mark.parametrize("options", [{}, {"bigtiff": "yes"}, {"endianness": "big"}])
def test_a_geotiff_cut_off_anywhere_fails_alone(region, options):
    content = write_tif(region.add(0).raster(1), scene(), tags={"a": 1}, **options).read_bytes()
    assert cli("map", region.settings())["maps"] == 2
    for length in range(0, len(content), 23):
        region.raster(1).write_bytes(content[:length])
        with pytest.raises(UnreadableError, match="cut short"):
            describe(str(region.raster(1)), None, None)
    summary = cli("map", region.config, status=1)
    assert (summary["maps"], summary["scenes_kept"]) == (2, 1)
