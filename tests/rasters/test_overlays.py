from contextlib import closing

import numpy as np
import pytest
import shapely
from affine import Affine
from pytest import approx

from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.overlays import Overlay
from tests.helpers import SPHERE, cli, read, refusal, scene, table, write_tif
from tests.rasters.longitudes import NORTH, save, snow_pixels, within, write_rasters, write_shape


@pytest.mark.parametrize("rasters", ["-180 to 180", "0 to 360", "-190 to -170", "polar"])
@pytest.mark.parametrize("mask", ["mask.gpkg", "mask.tif"])
def test_a_mask_across_180_leaves_out_both_sides(region, rasters, mask):
    lon, lat = write_rasters(region, rasters)
    write_shape(region.folder / "mask.gpkg", "jumping")
    write_tif(region.folder / "mask.tif", np.ones((2, 7), "u1"), Affine(1, 0, 177, 0, -1, NORTH))
    cli("map", region.settings(rasters=f"mask = '{mask}'"))
    assert snow_pixels(region) == len(lon) - within(lon, lat, 177, 7)


@pytest.mark.parametrize("mask", ["mask.gpkg", "mask.tif"])
def test_a_mask_that_touches_no_raster_is_refused(region, mask):
    sections = region.add(*range(8)).ground(range(8))
    save(region.folder / "mask.gpkg", shapely.box(60.8, 10, 60.9, 10.1))
    write_tif(region.folder / "mask.tif", np.ones((2, 2), "u1"), Affine(1, 0, 60, 0, -1, 11))
    for command, config in (("map", ("", 40)), ("calibrate", (sections, None))):
        message = refusal(command, region.settings(*config, rasters=f"mask = '{mask}'"))
        assert mask in message and "off the rasters" in message


@pytest.mark.parametrize("west", [178, -182])
def test_a_raster_mask_on_native_pixels_at_both_ends_of_the_world(region, west):
    pixel, radius = 1111950.519667 / 2400, 6371007.181
    for n, col in enumerate((17400, -17800)):
        values = np.full((40, 400), 80, "u1")
        values[0, 0] = 250
        transform = Affine(pixel, 0, col * pixel, 0, -pixel, 15860 * pixel)
        write_tif(region.folder / f"ndsi/part{n}_2021-01-01.tif", values, transform, SPHERE)
    fine = Affine(0.01, 0, west, 0, -0.01, 66.5)
    write_tif(region.folder / "mask.tif", np.ones((50, 400), "u1"), fine)
    cli(
        "map",
        region.settings(
            "[region]\nbbox = [179.5, 65.95, -179.5, 66.05]", rasters="mask = 'mask.tif'"
        ),
    )
    areas = table(region.out / "snow_area.csv").iloc[0]
    half = np.radians(1) * np.radians(0.05) * np.cos(np.radians(66)) * (radius / 1e3) ** 2
    assert [areas["masked_km2"], areas["snow_km2"]] == approx([half, half], rel=0.01)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (24, 1), (2, 2)])
def test_a_small_window_of_an_overlay_equals_the_whole(tmp_path, shape):
    path = write_tif(
        tmp_path / "land.tif", scene(0, (90, 90)), Affine(0.01, 0, 9.9, 0, -0.01, 61.2)
    )
    grid = Grid.of("EPSG:32632", Affine(500, 0, 56e4, 0, -500, 677e4), (24, 30))
    with closing(Overlay(path)) as overlay:
        whole, window = overlay.on(grid), Window(0, 0, *shape)
        assert not np.isnan(whole).any()
        assert np.array_equal(overlay.on(grid.crop(window)), whole[window.slices])


def test_a_global_mask_touches_a_local_grid(region):
    write_tif(region.raster(0), scene(), Affine(500, 0, 5e5, 0, -500, 68e5), "EPSG:32632")
    write_tif(region.folder / "sea.tif", np.ones((18, 36), "u1"), Affine(10, 0, 0, 0, -10, 90))
    cli("map", region.settings(rasters="mask = 'sea.tif'"))
    assert (read(region.map(0)) == 255).all()
