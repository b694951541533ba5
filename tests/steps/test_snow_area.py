from pathlib import Path

import numpy as np
import pytest
from affine import Affine
from pytest import approx

import snowmap
from tests.helpers import DEGREES, cli, day, outputs, refusal, scene, snapshot, table, write_tif

RADIUS_KM = 6388.5  # the ellipsoid's curvature at 61 degrees north


def test_areas_are_ground_areas_and_thin_days_give_no_fraction(region):
    thin = np.where(np.arange(30) < 20, 211, scene(1)).astype("u1")
    write_tif(region.add(0).raster(1), thin)
    cli("map", region.settings())
    first, second = table(region.out / "snow_area.csv").to_dict("records")
    km2 = (RADIUS_KM * np.radians(0.01)) ** 2 * np.cos(np.radians(60.995 - 0.01 * np.arange(24)))[
        :, None
    ]
    ndsi = scene(0)
    for column, pixels in {
        "snow_km2": (ndsi >= 40) & (ndsi <= 100),
        "bare_km2": ndsi < 40,
        "unknown_km2": np.isin(ndsi, (200, 201, 211, 250)),
        "cloud_km2": ndsi == 250,
        "water_km2": np.isin(ndsi, (237, 239)),
    }.items():
        assert first[column] == approx((km2 * pixels).sum(), rel=1e-3)
    assert second["seen_fraction"] < 0.5 and np.isnan(second["snow_fraction"])


def test_a_fraction_needs_four_fifths_seen_and_its_bounds_need_nothing(region):
    for n, cloud in enumerate((0, 20, 21, 100)):
        row = np.uint8([[250] * cloud + ([0] * 70 + [80] * 30)[cloud:] + [237]])
        write_tif(region.raster(n), row)
    cli("map", region.settings())
    areas = table(region.out / "snow_area.csv")
    assert areas["snow_fraction"].tolist() == approx([0.3, 30 / 80, np.nan, np.nan], nan_ok=True)
    assert areas["snow_fraction_min"].tolist() == approx([0.3, 0.3, 0.3, 0])
    assert areas["snow_fraction_max"].tolist() == approx([0.3, 0.5, 0.51, 1])


def test_cloud_stored_as_fill_is_unknown_land(region):
    for n in range(2):
        write_tif(region.raster(n), np.where(scene(n) > 100, 255, scene(n)).astype("u1"))
    cli("map", region.settings())
    assert table(region.out / "snow_area.csv")["seen_fraction"].tolist() == approx(
        [(scene(n) <= 100).mean() for n in range(2)], abs=0.005
    )


def test_a_missing_tile_counts_as_unseen_land(region):
    for tile, shift, days in (("h18v02", 0, (1, 2)), ("h19v02", 30, (1,))):
        for n in days:
            write_tif(
                region.folder / f"ndsi/MOD10A1.A202100{n}.{tile}.tif",
                np.full((24, 30), 70, "u1"),
                DEGREES @ Affine.translation(shift, 0),
            )
    cli("map", region.settings())
    assert table(region.out / "snow_area.csv")["seen_fraction"].tolist() == approx([1, 0.5])
    cli("map", region.settings("[gaps]"))
    assert (snowmap.open_maps(region.config, "filled") == 1).all()


@pytest.mark.parametrize(
    "harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-1])]
)
@pytest.mark.frozen
def test_lost_arrays_are_rebuilt_or_reported_and_padding_never_becomes_land(region, harm):
    for n in range(4):
        write_tif(region.raster(n), np.where(np.arange(30) < 20, scene(n), 255).astype("u1"))
    write_tif(region.folder / "zones.tif", np.indices((24, 30), "u1")[0] // 12)
    cli("run", config := region.settings("[region]\nzone_raster = 'zones.tif'"))
    before = outputs(region.out)
    assert not table(region.out / "snow_area.csv")["no_data_km2"].any()

    def harm_all():
        (region.out / "snow_area.csv").unlink()
        for path in (region.out / ".snowmap/arrays").iterdir():
            harm(path)

    harm_all()
    cli("run", config)
    assert outputs(region.out) == before
    region.raster(0).unlink()
    harm_all()
    before = snapshot(region.out)
    assert f"1 frozen day: {day(0)}" in refusal("run", config) and snapshot(region.out) == before
    assert cli("run", config, "--force")["maps"] == 4
