import pytest

import snowmap
from snowmap.errors import InputError
from tests.tables.helpers import labels, written


def test_depths_in_two_units_are_refused(tmp_path):
    paths = [
        written(
            tmp_path, f"site,date,ndsi,snow_depth_{unit}\na,2021-01-01,50,3\n", name=f"{unit}.csv"
        )
        for unit in ("cm", "m")
    ]
    with pytest.raises(InputError, match="different units"):
        snowmap.calibrate(paths, snow_from=1)


def test_snowfall_is_never_taken_for_snow_on_the_ground(tmp_path):
    for header in ("STATION,DATE,SNOW,SNWD", "id,date,snow,snwd"):
        path = written(tmp_path, f"{header}\na,2021-01-01,30,200\na,2021-01-02,0,190\n")
        assert labels(path, snow_from=10)["amount"].tolist() == [200, 190]
        with pytest.raises(InputError, match="snowfall"):
            labels(path, snow_from=10, columns={"snow": "snow"})
    for rows in ("PRCP,SNOW\na,2021-01-01,0,30", "NAME,SNOW\nUSC00051234,2021-01-01,x,30"):
        with pytest.raises(InputError, match="snowfall"):
            labels(written(tmp_path, f"STATION,DATE,{rows}\n"), snow_from=10)
    own = written(tmp_path, "id,date,SNOW,SNWD\na,2021-01-01,1,200\n")
    assert labels(own, columns={"snow": "snow"})["amount"].tolist() == [1]
