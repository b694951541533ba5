import numpy as np
import pandas as pd
import pytest
from affine import Affine

import snowmap
from tests.helpers import PIXEL, write_hdf4, write_tif


@pytest.mark.parametrize("west", [-180, 0, -360])
def test_cameras_are_found_in_any_turn(region, west):
    values = np.uint8([10 + np.arange(west, west + 360) % 360 // 4, [250] * 360])
    write_tif(region.raster(0), values, Affine(1, 0, west, 0, -1, 61))
    lon = np.array([-0.3, 0.3, 179.7, -179.7, 190.5, -190.5])
    cameras = pd.DataFrame({"camera": list("abcdef"), "lon": lon, "lat": 60.5})
    found = snowmap.extract(region.raster(0), cameras)["ndsi"]
    assert found.tolist() == (10 + lon % 360 // 4).tolist()


def test_the_reference_point_lands_on_its_pixel(tmp_path):
    values = np.full((2400, 2400), 250, "u1")
    values[828, 1620] = 79
    write_hdf4(
        tmp_path / "MOD10A1.A2010003.h18v04.hdf",
        {"NDSI_Snow_Cover": values},
        Affine(PIXEL, 0, 0, 0, -PIXEL, 5559752.598333),
    )
    cameras = pd.DataFrame({"camera": ["a"], "lat": [46.5493], "lon": [9.8174]})
    assert snowmap.extract(tmp_path, cameras)["ndsi"].tolist() == [79]
