from dataclasses import dataclass

from snowmap.archive.domain import Domain
from snowmap.mapping.thresholds import Thresholds
from snowmap.rasters.grid import Grid


def test_a_settings_hash_is_of_values_so_that_a_new_field_strands_no_frozen_day():
    @dataclass(frozen=True)
    class LaterGrid(Grid):
        new: int = 0

    @dataclass(frozen=True)
    class LaterThresholds(Thresholds):
        new: int = 0

    place = "a CRS", 10.0, 61.0, 0.01, 0.01, 24, 30
    now, later = (
        Domain("", grid(*place), thresholds(40), None, False, {}, "", None, None, None, None)
        for grid, thresholds in ((Grid, Thresholds), (LaterGrid, LaterThresholds))
    )
    assert now.settings_hash == later.settings_hash
