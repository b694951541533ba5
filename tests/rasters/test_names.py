from datetime import date

import pytest

from snowmap.errors import InputError
from snowmap.rasters.names import date_in
from tests.helpers import scene, write_tif
from tests.rasters.helpers import mapped


@pytest.mark.parametrize(
    "name",
    [
        "MOD10A1.A2020061.h11v05.061.2020337081347.hdf",
        "MOD10A1.061_NDSI_Snow_Cover_doy2020061_aid0001.tif",
        "MOD10A1.061_NDSI_Snow_Cover_doy2020061000000_aid0001.tif",
        "MOD10A1.061_NDSI_Snow_Cover_20200301T000000_aid0001.tif",
        "MOD10A1_A2020061_h11v11_006_2020058043559_MOD_Grid_Snow_500m_NDSI_Snow_Cover_20211012.tif",
        "MOD10_A1_SC_2020_061.tif",
        "2020_03_01_NDSI_Snow_Cover",
        "ndsi.2020.03.01-0000000000-0000023296.tif",
        "snow_20200301_processed_2021-05-05.tif",
        "snow_2021337081347_20200301.tif",
        "LC08_L2SP_042034_20200301_20200822_02_T1_ndsi.tif",
    ],
)
def test_the_observation_day_is_found(name):
    assert date_in(name) == date(2020, 3, 1)


def test_names_that_give_no_one_day():
    assert date_in("MOD10A1.h11v05.061.2020337081347.tif") is None
    for name in ("MOD10A1.A2021366", "MOD10A1_01-01-2023_061", "Jan01_2023.061", "ndsi_2023_250m"):
        assert date_in(f"{name}.tif") is None
    with pytest.raises(InputError, match="two dates"):
        date_in("ndsi_2020-03-01_2020-03-08.tif")


def test_a_date_pattern_reads_any_name(tmp_path):
    write_tif(tmp_path / "in/02Mar21/snow.tif", scene())
    mapped(tmp_path / "in", tmp_path / "out", "--date-pattern", "%d%b%y/snow")
    assert (tmp_path / "out/maps/snow_2021-03-02.tif").exists()
