import numpy as np
import pytest
from affine import Affine
from pyproj import Geod, Transformer

from snowmap.rasters.grid import Grid
from snowmap.rasters.ground_area import pixel_km2


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(0.05, 0, 10, 0, -0.05, 70)),
        ("EPSG:3857", Affine(500, 0, 1e6, 0, -500, 9e6)),
        ("EPSG:3413", Affine(500, 0, 0, 0, -500, -3e6)),
    ],
)
def test_ground_area_agrees_with_the_geodesic_area(crs, transform):
    grid = Grid.of(crs, transform, (90, 70))
    edge = np.linspace(0, 1, 400)
    cols, rows = (
        np.r_[edge, edge * 0 + 1, 1 - edge, edge * 0] * 70,
        np.r_[edge * 0, edge, edge * 0 + 1, 1 - edge] * 90,
    )
    outline = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(
        *transform @ (cols, rows)
    )
    expected = abs(Geod(ellps="WGS84").polygon_area_perimeter(*outline)[0]) / 1e6
    assert np.broadcast_to(pixel_km2(grid), grid.shape).sum() == pytest.approx(expected, rel=1e-4)
