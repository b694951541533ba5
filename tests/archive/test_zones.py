import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from pytest import approx

from snowmap.archive import layout
from snowmap.archive.zones import ZoneWriter
from snowmap.incremental.state import State, read_state, write_state
from tests.helpers import cli, read, refusal, scene, table, write_tif

ROUND_CENTRES = Affine(500, 0, 499_750, 0, -500, 6_800_250)
ZONES = "[region]\nboundary = 'zones.gpkg'\nzone_column = 'name'\n"
SQUARES = [shapely.box(x, y, x + 1000, y + 1000) for x in (501e3, 502e3) for y in (6795e3, 6796e3)]


def areas_of(region, shapes, ndsi, transform=ROUND_CENTRES, crs=32633):
    write_tif(region.raster(0), ndsi, transform, f"EPSG:{crs}")
    frame = geopandas.GeoDataFrame({"name": range(len(shapes))}, geometry=shapes, crs=crs)
    frame.to_file(region.folder / "zones.gpkg")
    cli("map", region.settings(ZONES))
    return table(region.out / "snow_area.csv")["snow_km2"].to_numpy()


def all_snow():
    ndsi = np.full((20, 20), 60, "u1")
    ndsi[0, 0] = 250
    return ndsi


def test_a_pixel_on_a_shared_edge_counts_once(region):
    assert areas_of(region, SQUARES, all_snow()) == approx([4, 1, 1, 1, 1], rel=2e-3)
    assert (read(region.map(0)) == 1).sum() == 16


@pytest.mark.parametrize("seed", range(3))
def test_triangles_between_pixel_centres_in_degrees_add_up(region, seed):
    transform = Affine(0.01, 0, 9.995, 0, -0.01, 61.005)
    corners = [
        (2, 2),
        (2, 17),
        (17, 2),
        (17, 17),
        *np.random.default_rng(seed).integers(2, 18, (12, 2)),
    ]
    points = shapely.MultiPoint([(10 + x / 100, 61 - y / 100) for x, y in corners])
    whole, *zones = areas_of(
        region, list(shapely.delaunay_triangles(points).geoms), all_snow(), transform, 4326
    )
    assert sum(zones) == approx(whole, abs=0.01) and (read(region.map(0)) == 1).sum() == 15 * 15


def test_overlapping_zones_equal_a_plain_count_and_cost_only_their_outlines(region, monkeypatch):
    monkeypatch.setattr(layout, "STRIP_PIXELS", 1)
    runs, end_strip = [], ZoneWriter.end_strip
    monkeypatch.setattr(
        ZoneWriter, "end_strip", lambda own: runs.extend(own._runs) or end_strip(own)
    )
    ndsi, centres = scene(0, (48, 48)), np.random.default_rng(0).uniform(10, 38, (250, 2))
    circles = [shapely.Point(ROUND_CENTRES * tuple(centre)).buffer(5000) for centre in centres]
    _, *found = areas_of(region, circles, ndsi)
    rows, cols = np.nonzero((ndsi >= 40) & (ndsi <= 100))
    snow = ROUND_CENTRES * (cols + 0.5, rows + 0.5)
    expected = [shapely.contains_xy(circle, *snow).sum() / 4 for circle in circles]
    assert found == approx(expected, rel=1e-3) and sum(map(len, runs)) <= 250 * 20


@pytest.mark.frozen
def test_a_frozen_day_whose_region_took_both_edges_is_corrected(region, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(layout.make_layout, "__defaults__", (0,))  # with no nudge
        earlier.setattr("snowmap.archive.region.NUDGE", 0)
        assert areas_of(region, SQUARES, all_snow())[0] == approx(5, rel=2e-3)
    state = read_state(path := region.out / ".snowmap/state", State)
    state.format_version = 2
    write_state(path, state)
    region.raster(0).unlink()
    assert cli("map", region.config)["maps_frozen"] == 1
    assert table(region.out / "snow_area.csv")["snow_km2"].tolist() == approx(
        [4, 1, 1, 1, 1], rel=2e-3
    )


def test_no_array_is_opened_by_np_load_which_can_crash_on_threads(region, monkeypatch):
    monkeypatch.setattr(np, "load", None)
    write_tif(region.folder / "zones.tif", np.indices((24, 30), "u1")[0] // 12)
    sections = "[region]\nbbox = [10, 60.8, 10.2, 61]\nzone_raster = 'zones.tif'\n[summaries]\n"
    assert cli("run", region.add(0, 1).settings(sections))["seasons_made"] == 1


def test_a_boundarys_layer_is_the_one_named_or_the_one_with_the_zone_column(region):
    write_tif(region.raster(0), all_snow(), ROUND_CENTRES, "EPSG:32633")
    for count, columns in ((1, []), (2, ["name"]), (4, ["name", "town"])):
        frame = geopandas.GeoDataFrame(
            dict.fromkeys(columns, "x"), range(count), geometry=SQUARES[:count], crs=32633
        )
        frame.to_file(region.folder / "zones.gpkg", layer=f"level {count}")
    assert "(level 2, level 4)" in (message := refusal("map", region.settings(ZONES)))
    assert 'layer = "..." under [region]' in message
    for section, pixels in ((f"{ZONES}layer = 'level 2'", 8), (ZONES.replace("name", "town"), 16)):
        cli("map", region.settings(section))
        assert (read(region.map(0)) == 1).sum() == pixels
