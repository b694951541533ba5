import numpy as np
import pytest
from affine import Affine
from pyproj import Transformer

from snowmap.rasters.grid import Grid, tile_grid
from snowmap.report.graticule import graticule


def degrees(name):
    number, side = name.split("°")
    return float(number) * (-1 if side in ("W", "S") else 1)


@pytest.mark.parametrize(
    "grid",
    [
        tile_grid(18, 2),
        tile_grid(12, 12),
        tile_grid(9, 2),  # partly off the globe
        Grid.of("EPSG:32719", Affine(336, 0, 370_000, 0, -336, 6_340_000), (400, 180)),
        Grid.of("EPSG:4326", Affine(0.01, 0, 179, 0, -0.01, 66), (100, 200)),
        Grid.of("EPSG:32601", Affine(500, 0, 300_000, 0, -500, 7_300_000), (200, 200)),
    ],
)
def test_labels_stand_where_proj_puts_them(grid):
    found, (west, south, east, north) = graticule(grid), grid.bounds
    to_degrees = Transformer.from_crs(grid.crs, "EPSG:4326", always_xy=True).transform
    assert found.lines and found.bottom and found.left
    for share, name in found.bottom.items():
        lon, _ = to_degrees(west + share * (east - west), south)
        assert (lon - degrees(name) + 180) % 360 == pytest.approx(180, abs=0.01)
    for share, name in found.left.items():
        _, lat = to_degrees(west, north - share * (north - south))
        assert lat == pytest.approx(degrees(name), abs=0.01)
    assert all(np.isfinite(line).all() for line in found.lines)
