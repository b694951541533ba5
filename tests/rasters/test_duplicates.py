import numpy as np
from affine import Affine

from tests.helpers import DEGREES, cli, plain_map, read, refusal, scene, write_tif


def test_two_files_of_one_day_and_place_must_agree(region):
    copy = region.add(0).folder / "ndsi/MOD10A1_2021-01-01 (1).tif"
    write_tif(copy, np.where(scene() == 250, 255, scene()).astype("u1"))
    cli("map", region.settings())
    assert np.array_equal(read(region.map(0)), plain_map(scene(), 40))
    one_pixel = scene()
    one_pixel[9, 9] = 99
    for values, column in ((one_pixel, 0), (scene(1), 12)):
        write_tif(copy, values, DEGREES @ Affine.translation(column, 0))
        message = refusal("map", region.config)
        assert "values differ" in message and copy.name in message
