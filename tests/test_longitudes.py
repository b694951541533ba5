"""Regions, zones, masks and cameras that cross 180 degrees, or 0 on rasters from 0 to 360."""

import json
import zipfile
from contextlib import closing

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import xarray as xr
from affine import Affine
from pyproj import Transformer
from pytest import approx

import snowmap
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.overlays import Overlay
from tests.helpers import SPHERE, cli, plain_map, read, refusal, scene, table, write_tif

SOUTH, NORTH = 64, 66
# Each has 80 all over, but for one cloud: its CRS, and each file's transform and shape.
RASTERS = {
    "-180 to 180": ("EPSG:4326", [(Affine(0.5, 0, -180, 0, -0.5, 68), (12, 720))]),
    "0 to 360": ("EPSG:4326", [(Affine(0.5, 0, 0, 0, -0.5, 68), (12, 720))]),
    "170 to 190": ("EPSG:4326", [(Affine(0.5, 0, 170, 0, -0.5, 68), (12, 40))]),
    "-190 to -170": ("EPSG:4326", [(Affine(0.5, 0, -190, 0, -0.5, 68), (12, 40))]),
    "two files": (
        "EPSG:4326",
        [(Affine(0.5, 0, west, 0, -0.5, 68), (12, 20)) for west in (170, -180)],
    ),
    "two tiles": (
        SPHERE,
        [(Affine(2e4, 0, west, 0, -2e4, 7.5e6), (25, 80)) for west in (7.5e6, -9.1e6)],
    ),
    "polar": ("EPSG:3413", [(Affine(2e4, 0, -2.4e6, 0, -2e4, 2.4e6), (50, 50))]),
}


def write_rasters(region, name):
    """Returns the longitude and latitude of every snow pixel."""
    crs, files = RASTERS[name]
    places = []
    for n, (transform, shape) in enumerate(files):
        values = np.full(shape, 80, "u1")
        values[0, 0] = 250
        write_tif(region.folder / f"ndsi/part{n}_2021-01-01.tif", values, transform, crs)
        rows, cols = np.nonzero(values == 80)
        x, y = transform @ (cols + 0.5, rows + 0.5)
        if crs == SPHERE:  # by hand, since PROJ wraps the pixels that lie off the globe
            lat = y / 6371007.181
            lon, lat = np.degrees([x / 6371007.181 / np.cos(lat), lat])
            places.append(np.c_[lon, lat][abs(lon) <= 180])
        else:
            places.append(np.c_[Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)])
    return np.concatenate(places).T


def within(lon, lat, west, width):
    return int((((lon - west) % 360 < width) & (lat > SOUTH) & (lat < NORTH)).sum())


def save(path, *shapes, crs=4326):
    names = {"name": [f"zone {n}" for n in range(len(shapes))]}
    geopandas.GeoDataFrame(names, geometry=list(shapes), crs=crs).to_file(path)


def box(west, east):
    return shapely.Polygon([(west, SOUTH), (east, SOUTH), (east, NORTH), (west, NORTH)])


def write_shape(path, form):
    """From 177 east to 176 west."""
    if form == "projected":
        dense = geopandas.GeoSeries([box(177, 184).segmentize(0.01)], crs=4326)
        return save(path, *dense.to_crs(3338), crs=3338)
    shapes = {
        "split": shapely.MultiPolygon([box(177, 180), box(-180, -176)]),
        "past 180": box(177, 184),
        "jumping": box(177, -176),
    }
    return save(path, shapes[form])


def snow_pixels(region):
    return int((read(region.map(0)) == 1).sum())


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


@pytest.mark.parametrize("rasters", ["-180 to 180", "0 to 360", "-190 to -170", "polar"])
@pytest.mark.parametrize("mask", ["mask.gpkg", "mask.tif"])
def test_a_mask_across_180_leaves_out_both_sides(region, rasters, mask):
    lon, lat = write_rasters(region, rasters)
    write_shape(region.folder / "mask.gpkg", "jumping")
    write_tif(region.folder / "mask.tif", np.ones((2, 7), "u1"), Affine(1, 0, 177, 0, -1, NORTH))
    cli("map", region.settings(rasters=f"mask = '{mask}'"))
    assert snow_pixels(region) == len(lon) - within(lon, lat, 177, 7)


def test_a_cap_around_the_pole_and_a_box_wider_than_half_the_world(region):
    lon, lat = write_rasters(region, "-180 to 180")
    radius = Transformer.from_crs(4326, 3413, always_xy=True).transform(45, 65)[0]
    save(region.folder / "cap.gpkg", shapely.Point(0, 0).buffer(radius, 64), crs=3413)
    cli("map", region.settings("[region]\nboundary = 'cap.gpkg'"))
    assert snow_pixels(region) == (lat > 65).sum()
    cli("map", region.settings(f"[region]\nbbox = [-170, {SOUTH}, 170, {NORTH}]"))
    assert snow_pixels(region) == within(lon, lat, -170, 340)
    assert "west is east" in refusal("map", region.settings("[region]\nbbox = [12, 60, 10, 61]"))


@pytest.mark.parametrize("west", [-180, 0, -360])
def test_cameras_are_found_in_any_turn(region, west):
    values = np.uint8([10 + np.arange(west, west + 360) % 360 // 4, [250] * 360])
    write_tif(region.raster(0), values, Affine(1, 0, west, 0, -1, 61))
    lon = np.array([-0.3, 0.3, 179.7, -179.7, 190.5, -190.5])
    cameras = pd.DataFrame({"camera": list("abcdef"), "lon": lon, "lat": 60.5})
    found = snowmap.extract(region.raster(0), cameras)["ndsi"]
    assert found.tolist() == (10 + lon % 360 // 4).tolist()


def test_a_netcdf_whose_longitudes_jump_keeps_its_pixels_in_place(region):
    lon = (178.05 + 0.1 * np.arange(30) + 180) % 360 - 180
    coords = {"time": pd.to_datetime(["2021-01-01"]), "lat": 61 - 0.1 * np.arange(24), "lon": lon}
    (region.folder / "ndsi").mkdir()
    xr.DataArray(scene()[None], coords, name="ndsi").to_netcdf(region.folder / "ndsi/a.nc")
    cli("map", region.settings())
    with rasterio.open(region.map(0)) as file:
        assert np.array_equal(file.read(1), plain_map(scene(), 40))
        assert file.bounds[::2] == approx((178, 181))
    item = json.loads((region.out / "stac/items/snow_2021-01-01.json").read_text())
    assert item["bbox"][::2] == approx([178, -179])
    assert shapely.geometry.shape(item["geometry"]).area == approx(3 * 2.4)


@pytest.mark.parametrize("mask", ["mask.gpkg", "mask.tif"])
def test_a_mask_that_touches_no_raster_is_refused(region, mask):
    sections = region.add(*range(8)).ground(range(8))
    save(region.folder / "mask.gpkg", shapely.box(60.8, 10, 60.9, 10.1))
    write_tif(region.folder / "mask.tif", np.ones((2, 2), "u1"), Affine(1, 0, 60, 0, -1, 11))
    for command, config in (("map", ("", 40)), ("calibrate", (sections, None))):
        message = refusal(command, region.settings(*config, rasters=f"mask = '{mask}'"))
        assert mask in message and "off the rasters" in message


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


def test_a_box_over_much_of_the_world_is_as_written(region):
    hole = shapely.box(10.1, 60.8, 10.2, 60.9)
    save(region.folder / "rest.gpkg", shapely.box(-179, -89, 179, 89) - hole)
    cli("map", region.add(0).settings(rasters="mask = 'rest.gpkg'"))
    known = (read(region.map(0)) != 255).sum()
    assert known == (scene()[10:20, 10:20] <= 100).sum()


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
