import zipfile

import numpy as np
import pytest
import shapely
from affine import Affine
from pyproj import Transformer
from pytest import approx

from tests.helpers import cli, plain_map, read, refusal, scene, table, write_tif
from tests.rasters.longitudes import (
    NORTH,
    RASTERS,
    SOUTH,
    box,
    save,
    snow_pixels,
    within,
    write_rasters,
    write_shape,
)


@pytest.mark.parametrize("rasters", RASTERS)
def test_every_way_of_crossing_180_keeps_both_sides(region, rasters):
    expected = within(*write_rasters(region, rasters), 177, 7)
    settings = [f"bbox = [177, {SOUTH}, {east}, {NORTH}]" for east in (-176, 184)]
    for form in ("split", "past 180", "jumping", "projected"):
        write_shape(region.folder / f"{form}.gpkg", form)
        settings.append(f"boundary = '{form}.gpkg'")
    for setting in settings:
        cli("map", region.settings(f"[region]\n{setting}"))
        assert snow_pixels(region) == expected > 50, setting
        assert table(region.out / "snow_area.csv")["seen_fraction"][0] > 0.97, setting


def test_zones_across_0_on_rasters_from_0_to_360(region):
    write_rasters(region, "0 to 360")
    save(region.folder / "b.gpkg", box(-4, 2), box(-6, -4))
    bands = np.uint8([[1] * 14 + [2] * 10] * 12)
    write_tif(region.folder / "bands.tif", bands, Affine(0.5, 0, -8, 0, -0.5, 68))
    settings = "[region]\nboundary = 'b.gpkg'\nzone_column = 'name'\nzone_raster = 'bands.tif'"
    cli("map", region.settings(settings))
    assert snow_pixels(region) == 16 * 4
    km2 = table(region.out / "snow_area.csv", index_col="zone")["snow_km2"]
    degrees_wide = {"all": 8, "zone 0": 6, "zone 1": 2, "class 1": 5, "class 2": 3}
    assert (8 * km2 / km2["all"]).to_dict() == approx(degrees_wide)


def test_a_cap_around_the_pole_and_a_box_wider_than_half_the_world(region):
    lon, lat = write_rasters(region, "-180 to 180")
    radius = Transformer.from_crs(4326, 3413, always_xy=True).transform(45, 65)[0]
    save(region.folder / "cap.gpkg", shapely.Point(0, 0).buffer(radius, 64), crs=3413)
    cli("map", region.settings("[region]\nboundary = 'cap.gpkg'"))
    assert snow_pixels(region) == (lat > 65).sum()
    cli("map", region.settings(f"[region]\nbbox = [-170, {SOUTH}, 170, {NORTH}]"))
    assert snow_pixels(region) == within(lon, lat, -170, 340)
    assert "west is east" in refusal("map", region.settings("[region]\nbbox = [12, 60, 10, 61]"))


def test_a_collections_polygons_mask_too_and_a_zip_may_hold_a_folder(region):
    lake, stray = shapely.box(10.1, 60.8, 10.2, 60.9), shapely.LineString([(10, 61), (10.3, 60.8)])
    nested = shapely.GeometryCollection([shapely.MultiPolygon([lake]), stray])
    save(region.folder / "lakes.gpkg", nested)
    (region.folder / "my lakes/v2").mkdir(parents=True)
    save(region.folder / "my lakes/v2/lakes.shp", lake)
    with zipfile.ZipFile(region.folder / "lakes.zip", "w") as archive:
        for path in (region.folder / "my lakes/v2").iterdir():
            archive.write(path, f"my lakes/v2/{path.name}")
            archive.writestr(f"__MACOSX/my lakes/v2/._{path.name}", "macOS")
    expected = plain_map(scene(), 40)
    expected[10:20, 10:20] = 255
    for name in ("lakes.gpkg", "lakes.zip"):
        cli("map", region.add(0).settings(rasters=f"mask = '{name}'"))
        assert np.array_equal(read(region.map(0)), expected)


def test_a_box_over_much_of_the_world_is_as_written(region):
    hole = shapely.box(10.1, 60.8, 10.2, 60.9)
    save(region.folder / "rest.gpkg", shapely.box(-179, -89, 179, 89) - hole)
    cli("map", region.add(0).settings(rasters="mask = 'rest.gpkg'"))
    known = (read(region.map(0)) != 255).sum()
    assert known == (scene()[10:20, 10:20] <= 100).sum()
