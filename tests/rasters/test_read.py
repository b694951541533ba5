import numpy as np

from tests.helpers import cli, plain_map, read, scene, write_hdf4


def test_terra_is_used_where_it_saw_the_ground(region):
    region.add(0).add(0, seed=1, prefix="MYD10A1")
    terra, aqua = scene(0), scene(1000)
    expected = np.where((terra <= 100) | np.isin(terra, (237, 239)), terra, aqua)
    cli("map", region.settings())
    assert np.array_equal(read(region.map(0)), plain_map(expected, 40))


def test_the_qa_limit_is_off_by_default(region):
    qa = np.tile(np.uint8([0, 1, 2]), (24, 10))
    write_hdf4(
        region.folder / "ndsi/MOD10A1.A2021001.hdf",
        {"NDSI_Snow_Cover": scene(), "NDSI_Snow_Cover_Basic_QA": qa},
    )
    for setting, limit in (("", 9), ("max_qa = 1", 1)):
        cli("map", region.settings(rasters=setting))
        assert np.array_equal(
            read(region.map(0)), np.where(qa > limit, 255, plain_map(scene(), 40))
        )
