"""Each format, read back with GDAL, xarray or Pillow, and placed with pyproj."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import rioxarray
import xarray as xr
from affine import Affine
from PIL import Image, ImageSequence
from pyproj import CRS, Transformer
from rio_cogeo import cog_validate

import snowmap
from tests.helpers import MODIS, PIXEL, SPHERE, Region, cli, day, plain_map, read, scene, write_tif

NUMBERS, SHAPE = (0, 1, 3), (90, 120)


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """Three days on the MODIS grid, in Norway."""
    region = Region(tmp_path_factory.mktemp("mapped"))
    for number in NUMBERS:
        write_tif(region.raster(number), scene(number, SHAPE)[::-1], MODIS, SPHERE)
    cli("run", region.settings("[gaps]\nprobability = true"))
    return region


def under_centres(source, exported):
    """What lies under each new pixel's centre, and where that is well inside an old pixel."""
    with rasterio.open(source) as old, rasterio.open(exported) as new:
        rows, cols = np.indices(new.shape) + 0.5
        back = Transformer.from_crs(new.crs, old.crs, always_xy=True)
        places = np.array(~old.transform @ back.transform(*new.transform @ (cols, rows)))
        padded = np.pad(old.read(1), 1, constant_values=255)
    cols, rows = np.floor(places).astype(int) + 1
    values = padded[rows.clip(0, len(padded) - 1), cols.clip(0, padded.shape[1] - 1)]
    return values, (abs(places % 1 - 0.5) < 0.37).all(0)


@pytest.mark.parametrize(
    ("options", "size"),
    [
        (("--crs", "EPSG:32632"), 500),
        (("--crs", "4326"), 0.004),
        (("--crs", "EPSG:3035", "--resolution", 250), 250),  # its first axis is northing
        (("--crs", "+proj=utm +zone=32 +units=ft"), 2000),
        (("--resolution", 300), 300),
    ],
)
def test_geotiffs_take_the_nearest_pixel_on_one_round_grid(mapped, tmp_path, options, size):
    assert cli("export", mapped.config, tmp_path, *options)["files"] == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == [mapped.map(n).name for n in NUMBERS]
    transforms = set()
    for source in map(mapped.map, NUMBERS):
        expected, is_inside = under_centres(source, path := tmp_path / source.name)
        assert np.array_equal(read(path)[is_inside], expected[is_inside]) and is_inside.mean() > 0.5
        with rasterio.open(source) as old, rasterio.open(path) as new:
            assert new.crs == CRS(options[1] if "--crs" in options else old.crs)
            assert (new.colormap(1), new.tags()) == (old.colormap(1), old.tags())
            assert (new.compression, new.nodata) == (old.compression, 255)
            transforms.add(new.transform)
            there = Transformer.from_crs(old.crs, new.crs, always_xy=True)
            west, south, east, north = there.transform_bounds(*old.bounds)
            assert new.bounds.left <= west < east <= new.bounds.right
            assert new.bounds.bottom <= south < north <= new.bounds.top
        assert cog_validate(path, strict=True)[0]
    [grid] = transforms
    assert (grid.a, -grid.e) == (size, size)
    assert np.allclose(np.round(corner := np.array([grid.c, grid.f]) / size), corner, rtol=1e-12)


def test_a_geotiff_equals_rioxarrays_on_the_same_grid(mapped, tmp_path):
    snowmap.export(mapped.out, tmp_path, "age", crs=32633, start=day(2), end=str(day(2)))
    [path] = tmp_path.iterdir()
    ours = rioxarray.open_rasterio(path)
    theirs = rioxarray.open_rasterio(mapped.map(2, "filled/age")).rio.reproject_match(ours)
    assert path.name == f"age_{day(2)}.tif" and np.array_equal(ours, theirs)


def test_tiles_are_joined_and_keep_their_own_grid(region, tmp_path):
    for tile, shift, numbers in (("h18v02", 0, (0, 1)), ("h19v02", 30, (0,))):
        for n in numbers:
            path = region.folder / f"ndsi/MOD10A1.A202100{n + 1}.{tile}.tif"
            write_tif(path, scene(n + shift), MODIS @ Affine.translation(shift, 0), SPHERE)
    cli("map", config := region.settings())
    cli("export", config, tmp_path / "joined")
    first, second = sorted(tmp_path.glob("joined/*"))
    assert np.array_equal(read(first), plain_map(np.c_[scene(0), scene(30)], 40))
    assert np.array_equal(read(second), plain_map(np.c_[scene(1), np.full((24, 30), 255)], 40))
    with rasterio.open(first) as file:
        assert file.transform.almost_equals(MODIS) and file.tags()["SOURCES"].count("MOD10A1") == 2
    cli("export", config, tmp_path / "east", "--tile", "h19v02")
    assert np.array_equal(read(*tmp_path.glob("east/*")), plain_map(scene(30), 40))


def test_a_tile_that_reaches_off_the_globe_stays_in_its_own_hemisphere(region, tmp_path):
    coarse = Affine(100 * PIXEL, 0, -9 * 2400 * PIXEL, 0, -100 * PIXEL, 7 * 2400 * PIXEL)  # h09v02
    write_tif(region.raster(0), scene(0, (24, 24)), coarse, SPHERE)
    cli("map", region.settings())
    cli("export", region.config, tmp_path / "alaska", "--crs", 4326, "--resolution", 0.25)
    expected, is_inside = under_centres(region.map(0), path := next(tmp_path.glob("alaska/*")))
    with rasterio.open(path) as file:
        assert file.bounds.left == -180 and file.bounds.right < -159
    assert np.array_equal(read(path)[is_inside], expected[is_inside]) and 1 in read(path)


@pytest.mark.parametrize(
    ("layer", "crs"), [("snow", None), ("filled", "EPSG:32632"), ("probability", "EPSG:4326")]
)
def test_netcdf_opens_in_xarray_and_gdal_as_the_geotiffs_do(mapped, tmp_path, layer, crs):
    for name in ("tifs", "snow.nc"):
        snowmap.export(mapped.config, tmp_path / name, layer, crs=crs)
    tifs = sorted(tmp_path.glob("tifs/*"))
    values = np.array([read(path) for path in tifs])
    with rasterio.open(tifs[0]) as tif, rasterio.open(tmp_path / "snow.nc") as gdal:
        assert np.array_equal(gdal.read(), values) and gdal.nodata == 255
        assert gdal.crs == tif.crs and gdal.transform.almost_equals(tif.transform, 1e-6)
    with xr.open_dataset(tmp_path / "snow.nc", decode_coords="all") as dataset:
        [cube] = dataset.values()
        assert np.array_equal(cube, np.where(values == 255, np.nan, values), equal_nan=True)
        assert cube.indexes["time"].equals(pd.to_datetime([path.stem[-10:] for path in tifs]))
        assert cube.rio.crs == tif.crs and cube.encoding["zlib"] and cube.ndsi_threshold == 40
        assert cube.name == layer and dataset.Conventions.startswith("CF-")
        mapping = dataset[cube.encoding["grid_mapping"]].attrs
        if layer != "probability":
            flags = zip(cube.flag_values, cube.flag_meanings.split(), strict=True)
            assert dict(flags) == {0: "bare", 1: "snow"}
    # Some programs read only CF's own parameters, and not the WKT.
    by_cf = CRS.from_cf({k: v for k, v in mapping.items() if k not in ("crs_wkt", "spatial_ref")})
    corner = tif.transform.c, tif.transform.f
    moved = Transformer.from_crs(by_cf, tif.crs, always_xy=True).transform(*corner)
    assert moved == pytest.approx(corner)


def test_netcdf_gives_each_day_s_threshold_if_it_varies_by_season(region):
    numbers = [*range(10), *range(181, 191)]
    ground = region.add(*numbers).ground(numbers, np.repeat([20, 50], 10))
    cli("map", region.settings(f"{ground}[calibration]\nvary = 'season'", None))
    cli("export", region.config, region.folder / "snow.nc")
    with xr.open_dataset(region.folder / "snow.nc", mask_and_scale=False) as dataset:
        cuts = dataset["threshold"].to_numpy()
        assert cuts[-1] > cuts[0] + 5
        expected = [plain_map(scene(n), cut) for n, cut in zip(numbers, cuts, strict=True)]
        assert np.array_equal(dataset["snow"], expected) and "season" in dataset.ndsi_threshold


def frames_of(path):
    with Image.open(path) as animation:
        return np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(animation)])


def test_the_animation_has_each_day_s_map_and_date_and_one_legend(region):
    for number in (0, 1, 2):
        write_tif(
            region.raster(number), scene(number // 2), Affine(500, 0, 5e5, 0, -500, 7e6), 32632
        )
    cli("map", region.settings())
    cli("export", region.config, region.folder / "talk.gif")
    frames = frames_of(region.folder / "talk.gif")
    with rasterio.open(region.map(0)) as file:
        colours = np.array([file.colormap(1)[value][:3] for value in (0, 1)])
    maps, panels = frames[:, 20:-20, 20:920], frames[:, :, 940:]
    for number, picture in enumerate(maps[:, 15::30, 15::30]):
        expected = read(region.map(number))
        for value, colour in enumerate(colours):
            assert np.array_equal((picture == colour).all(-1), expected == value)
    assert len(np.unique(maps[0].reshape(-1, 3), axis=0)) == 3  # water is drawn as unknown
    dates, legends = panels[:, :60], panels[:, 60:]
    assert len(np.unique(dates, axis=0)) == 3 and (legends == legends[0]).all()
    # The words "Bare ground" reach further beside their colour than "Snow" does.
    swatches = [legends[0][(legends[0, :, 10] == colour).all(-1)] for colour in colours]
    bare, snow = (np.flatnonzero((line > 200).all(-1).any(0)).max() for line in swatches)
    assert bare > snow + 30


def test_every_format_says_when_it_is_simulated(demo, tmp_path):
    for name in ("tifs", "snow.nc", "snow.gif"):
        assert cli("export", demo, tmp_path / name, "--end", "2021-09-01")["simulated"]
    with (
        rasterio.open(*tmp_path.glob("tifs/*")) as tif,
        xr.open_dataset(tmp_path / "snow.nc") as nc,
    ):
        assert "SIMULATED" in tif.tags() and "simulated" in nc.title
