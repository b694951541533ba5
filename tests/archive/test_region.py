import geopandas
import numpy as np
import shapely
from affine import Affine
from pytest import approx

import snowmap
from tests.helpers import DEGREES, cli, plain_map, read, refusal, scene, table, write_tif


def test_a_region_is_cut_by_pixel_centre_across_tiles_with_zones_and_a_mask(region):
    ndsi = scene(4)
    write_tif(region.folder / "ndsi/MOD10A1.A2021001.h18v02.tif", ndsi[:, :13])
    write_tif(
        region.folder / "ndsi/MOD10A1.A2021001.h19v02.tif",
        ndsi[:, 13:],
        DEGREES @ Affine.translation(13, 0),
    )
    cli("map", region.settings())
    assert sorted(p.name for p in (region.out / "maps").iterdir()) == ["h18v02", "h19v02"]
    assert np.array_equal(snowmap.open_maps(region.config)[0], plain_map(ndsi, 40))

    outer, inner, lake = (
        shapely.Point(x, 60.881).buffer(r) for x, r in ((10.151, 0.1), (10.12, 0.04), (10.2, 0.021))
    )
    geopandas.GeoDataFrame(
        {"basin": ["=outer", "inner"]}, geometry=[outer, inner], crs=4326
    ).to_file(region.folder / "b.gpkg")
    geopandas.GeoDataFrame(geometry=[lake], crs=4326).to_crs(32632).to_file(
        region.folder / "lake.shp"
    )
    cli(
        "map",
        region.settings(
            "[region]\nboundary = 'b.gpkg'\nzone_column = 'Basin'", rasters="mask = 'lake.shp'"
        ),
    )
    x, y = np.meshgrid(10.005 + 0.01 * np.arange(30), 60.995 - 0.01 * np.arange(24))
    kept = shapely.contains_xy(outer, x, y) & ~shapely.contains_xy(lake, x, y)
    assert list((region.out / "maps").iterdir()) == [region.map(0)]
    assert np.array_equal(read(region.map(0)), np.where(kept, plain_map(ndsi, 40), 255)[2:22, 5:25])
    areas = table(region.out / "snow_area.csv", index_col="zone")
    land = areas[["snow_km2", "bare_km2", "unknown_km2"]].sum(axis=1) / 0.605
    assert land.to_dict() == approx(
        {"all": kept.sum(), "'=outer": kept.sum(), "inner": shapely.contains_xy(inner, x, y).sum()},
        rel=3e-3,
    )
    assert "off the rasters" in refusal(
        "map", region.settings("[region]\nbbox = [60.8, 10, 61, 10.2]")
    )


def test_many_zones_that_overlap_or_share_edges_each_get_their_pixels(region):
    random, ndsi = np.random.default_rng(0), scene()
    corners = random.uniform((9.98, 60.74), (10.32, 61.02), (40, 3, 2))
    # These edges pass through the pixels' centres, which must each fall in just one strip.
    strips = [
        shapely.box(10.005 + 0.01 * n, 60.7, 10.005 + 0.01 * (n + 1), 61.1) for n in range(-1, 31)
    ]
    names = [f"triangle {n}" for n in range(40)] + [f"strip {n}" for n in range(32)]
    shapes = [*shapely.polygons(corners), *strips]
    geopandas.GeoDataFrame({"name": names}, geometry=shapes, crs=4326).to_file(
        region.folder / "b.gpkg"
    )
    cli("map", region.add(0).settings("[region]\nboundary = 'b.gpkg'\nzone_column = 'name'"))
    snow = table(region.out / "snow_area.csv", index_col="zone")["snow_km2"]
    x, y = np.meshgrid(10.005 + 0.01 * np.arange(30), 60.995 - 0.01 * np.arange(24))
    for name, shape in zip(names[:40], shapes, strict=False):
        pixels = (shapely.contains_xy(shape, x, y) & (plain_map(ndsi, 40) == 1)).sum()
        assert round(snow.get(name, 0) / 0.605) == approx(pixels, rel=0.005)
    assert snow.filter(like="strip").sum() == approx(snow["all"], abs=0.01)


def test_a_zone_that_is_the_whole_boundary_has_all_its_pixels(region):
    write_tif(region.raster(0), scene(), Affine(0.25, 0, 10, 0, -0.25, 61))
    box = shapely.box(10.125, 56.125, 15.375, 60.125)  # through the pixels' centres
    geopandas.GeoDataFrame({"name": ["a"]}, geometry=[box], crs=4326).to_file(
        region.folder / "b.gpkg"
    )
    cli("map", region.settings("[region]\nboundary = 'b.gpkg'\nzone_column = 'name'"))
    whole, zone = table(region.out / "snow_area.csv", index_col=[0, 1]).fillna(0).to_numpy()
    assert zone == approx(whole)
