from datetime import date
from types import SimpleNamespace

import pytest
from affine import Affine

from snowmap.archive import stale_sources
from tests.helpers import cli, day, scene, write_tif

LIMIT = "[schedule]\nstale_after_days = 5\n"


@pytest.fixture
def today(monkeypatch):
    def set_to(value):
        monkeypatch.setattr(stale_sources, "date", SimpleNamespace(today=lambda: value))

    set_to(day(20))
    return set_to


def tile(region, name, when, north=61, west=10):
    path = region.folder / f"ndsi/MOD10A1.A{when:%Y%j}.{name}.tif"
    write_tif(path, scene(), Affine(0.01, 0, west, 0, -0.01, north))


def test_one_satellite_that_stops_is_stale_until_it_is_said_to_have_ended(region, today):
    region.add(0, 19).add(0, prefix="MYD10A1")
    [note] = cli("run", region.settings(LIMIT), status=3)["notes"]
    assert "MYD10A1_2021-01-01.tif, which is 20 days old" in note
    cli("run", region.settings(f"{LIMIT}ended = 'aqua'"))
    today(day(25))
    cli("run", region.settings(f"{LIMIT}ended = ['Aqua', 'Terra']"), status=3)


@pytest.mark.parametrize("bounds", ["", "[region]\nbbox = [10, 60.8, 10.6, 61]"])
def test_one_tile_that_stops_is_stale(region, today, bounds):
    for name, west, number in (("h18v02", 10, 0), ("h19v02", 10.3, 0), ("h18v02", 10, 19)):
        tile(region, name, day(number), west=west)
    assert "h19v02" in cli("run", region.settings(LIMIT + bounds), status=3)["notes"][0]
    tile(region, "h19v02", day(15), west=10.3)
    cli("run", region.config)


def test_rasters_of_no_named_satellite_are_continued_by_any(region, today):
    cli("run", region.add(0, prefix="ndsi").add(19).settings(LIMIT))


def test_the_polar_night_does_not_count(region, today):
    # At 78 degrees north, the noon sun is under 5 degrees high from about 12 October to 2 March.
    tile(region, "h18v01", date(2020, 10, 10), north=78.24)
    for when, status in ((date(2021, 2, 25), 0), (date(2021, 3, 15), 3)):
        tile(region, "h18v02", when)
        today(when)
        cli("run", region.settings(LIMIT), status=status)
