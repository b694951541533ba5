import pytest

from snowmap.errors import InputError
from snowmap.ground.cameras import cameras_from_labels
from tests.ground.helpers import labels, triples, written
from tests.helpers import refusal


@pytest.mark.parametrize(
    ("rows", "more", "cause"),
    [
        ("a,60.9,10.1", "", "swapped"),
        ("a,39.0,-108.2", "", "swapped"),
        ("a,560000,6750000", "", "metres, not degrees"),
        ("a,10.1,60.9", "crs = 'EPSG:32632'", "look like degrees"),
        ("a,10.1,60.9\na,10.2,60.9", "", "two places"),
        ("a,-100,40", "", "outside the rasters"),
    ],
)
def test_wrong_positions_are_named(region, rows, more, cause):
    written(region.folder, f"camera,lon,lat\n{rows}\n")
    assert cause in refusal("extract", region.add(0).settings(f"[cameras]\npath = 't.csv'\n{more}"))


def test_the_real_snowex_table(data):
    path = data / "tables/snowex_sd_withfilenames.csv"
    depth = {"snow": "snowdepth_cm"}
    with pytest.raises(InputError, match="swapped"):
        labels(path, snow_from=5, columns=depth)
    rows = labels(path, snow_from=5, columns=depth | {"x": "Latitude", "y": "Longitude"})
    assert (len(rows), rows["date"].isna().sum()) == (17803, 1770)
    assert triples(rows[:1]) == [("W1B", "2019-09-29", 0)]
    assert cameras_from_labels(rows).sites["lon"].between(-109, -107).all()
