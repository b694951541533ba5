import shutil
from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer
from rio_cogeo import cog_validate

import snowmap
from snowmap.bands import Band
from snowmap.errors import InputError, UnreadableError
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.describe import describe
from snowmap.rasters.formats import open_container, reading
from snowmap.rasters.grid import SINUSOIDAL, Grid, tile_grid
from snowmap.rasters.ground_area import pixel_km2
from snowmap.rasters.names import date_in
from tests.helpers import (
    DEGREES,
    MODIS,
    PIXEL,
    SPHERE,
    cli,
    day,
    plain_map,
    read,
    refusal,
    scene,
    write_hdf4,
    write_hdf5,
    write_tif,
)

SCENES = np.stack([scene(n) for n in range(3)])
DAYS = [day(n) for n in range(3)]
ZEROS = np.zeros_like(SCENES[0])


def mapped(source, out, *flags, status=0):
    cli("map", source, "--threshold", 41, "--out", out, *flags, status=status)
    return np.stack([read(path) for path in sorted((out / "maps").rglob("*.tif"))])


def refused(source, *flags):
    return refusal("map", source, "--threshold", 41, "--out", source.parent / "out", *flags)


@pytest.mark.parametrize(
    "name",
    [
        "MOD10A1.A2020061.h11v05.061.2020337081347.hdf",
        "MOD10A1.061_NDSI_Snow_Cover_doy2020061_aid0001.tif",
        "MOD10A1.061_NDSI_Snow_Cover_doy2020061000000_aid0001.tif",
        "MOD10A1.061_NDSI_Snow_Cover_20200301T000000_aid0001.tif",
        "MOD10A1_A2020061_h11v11_006_2020058043559_MOD_Grid_Snow_500m_NDSI_Snow_Cover_20211012.tif",
        "MOD10_A1_SC_2020_061.tif",
        "2020_03_01_NDSI_Snow_Cover",
        "ndsi.2020.03.01-0000000000-0000023296.tif",
        "snow_20200301_processed_2021-05-05.tif",
        "snow_2021337081347_20200301.tif",
        "LC08_L2SP_042034_20200301_20200822_02_T1_ndsi.tif",
    ],
)
def test_the_observation_day_is_found(name):
    assert date_in(name) == date(2020, 3, 1)


def test_names_that_give_no_one_day():
    assert date_in("MOD10A1.h11v05.061.2020337081347.tif") is None
    for name in ("MOD10A1.A2021366", "MOD10A1_01-01-2023_061", "Jan01_2023.061", "ndsi_2023_250m"):
        assert date_in(f"{name}.tif") is None
    with pytest.raises(InputError, match="two dates"):
        date_in("ndsi_2020-03-01_2020-03-08.tif")


def sinusoidal(path, values, **options):
    write_tif(path, values, **{"transform": MODIS, "crs": SPHERE} | options)


def as_cube(name="NDSI_Snow_Cover"):
    y, x = MODIS.f - PIXEL * (np.arange(24) + 0.5), MODIS.c + PIXEL * (np.arange(30) + 0.5)
    cube = xr.DataArray(SCENES, {"time": pd.to_datetime(DAYS), "y": y, "x": x}, name=name)
    return cube.rio.write_crs(SPHERE).to_dataset()


def native(folder):
    for d, ndsi in zip(DAYS, SCENES, strict=True):
        layers = {
            "NDSI": ndsi * np.int16(100),
            "NDSI_Snow_Cover": ndsi,
            "NDSI_Snow_Cover_Basic_QA": ZEROS,
        }
        write_hdf4(folder / f"MOD10A1.A{d:%Y%j}.h18v02.061.2021100000000.hdf", layers)
        write_hdf4(
            folder / f"MOD10A1.A{d:%Y%j}.h18v02.061.2021099000000.hdf",
            {"NDSI_Snow_Cover": scene(9)},
        )
        (folder / f"MOD10A1.A{d:%Y%j}.h18v02.061.2021100000000.hdf.xml").write_text("<xml/>")


def gap_filled(ndsi):
    return {
        "CGF_NDSI_Snow_Cover": np.where(ndsi == 250, 77, ndsi).astype("u1"),
        "Cloud_Persistence": (ndsi == 250) * np.uint8(3),
    }


def native_filled(folder):
    for d, ndsi in zip(DAYS, SCENES, strict=True):
        write_hdf4(folder / f"MOD10A1F.A{d:%Y%j}.h18v02.061.2021100000000.hdf", gap_filled(ndsi))


def viirs(folder):
    for d, ndsi, layers in zip(DAYS, SCENES, [None, gap_filled, gap_filled], strict=True):
        name = f"VNP10A1{'F' * bool(layers)}.A{d:%Y%j}.h18v02.002.2021100000000.h5"
        write_hdf5(
            folder / name, layers(ndsi) if layers else {"NDSI_Snow_Cover": ndsi, "Basic_QA": ZEROS}
        )


def appeears(folder):
    for d, ndsi in zip(DAYS, SCENES, strict=True):
        layers = {
            "NDSI_Snow_Cover": ndsi,
            "NDSI": ndsi * np.int16(100),
            "NDSI_Snow_Cover_Basic_QA": ZEROS + 1,
        }
        for name, values in (
            layers
            | {
                "NDSI_Snow_Cover_Algorithm_Flags_QA": ZEROS + 128,
                "Snow_Albedo_Daily_Tile": ZEROS + 60,
            }
        ).items():
            sinusoidal(folder / f"MOD10A1.061_{name}_doy{d:%Y%j}_aid0001.tif", values)
    (folder / "MOD10A1-061-Statistics.csv").write_text("a,b\n1,2\n")
    (folder / f"._MOD10A1.061_NDSI_Snow_Cover_doy{d:%Y%j}_aid0001.tif").write_text("macOS")


def appeears_filled(folder):
    for d, ndsi in zip(DAYS, SCENES, strict=True):
        for name, values in gap_filled(ndsi).items():
            sinusoidal(folder / f"MOD10A1F.061_{name}_doy{d:%Y%j}_aid0001.tif", values)


def nsidc(folder):
    """Two overlapping neighbours without a nodata tag, each padded with fill."""
    for d, ndsi in zip(DAYS, SCENES, strict=True):
        left, right = ndsi[:, :20].copy(), ndsi[:, 10:].copy()
        left[:, 15:] = right[:, :5] = 255
        sinusoidal(folder / f"west_{d}.tif", left, nodata=None)
        sinusoidal(
            folder / f"east_{d}.tif",
            right,
            nodata=None,
            transform=MODIS @ Affine.translation(10, 0),
        )


def stack(folder):
    bands = [band for ndsi in SCENES for band in (ZEROS + 2, ndsi)]
    names = [f"{d:%Y_%m_%d}_NDSI_Snow_Cover{end}" for d in DAYS for end in ("_Basic_QA", "")]
    sinusoidal(folder / "export_2023-05-05.tif", bands, names=names)


def floats(folder):
    for d, ndsi, gap in zip(DAYS, SCENES, [np.nan, -np.inf, -9999], strict=True):
        sinusoidal(folder / f"{d}.tif", np.where(ndsi > 100, gap, ndsi.astype("f4")), nodata=None)


def mislabelled(folder):
    wkt = (
        rasterio.CRS.from_string("ESRI:54008")
        .to_wkt()
        .replace("World_Sinusoidal", "MODIS Sinusoidal")
    )
    for d, ndsi in zip(DAYS, SCENES, strict=True):
        sinusoidal(folder / f"{d}.tif", ndsi, crs=wkt.replace(',AUTHORITY["ESRI","54008"]', ""))


def netcdf(folder):
    """As AppEEARS writes it, and upside down as well."""
    cube = as_cube().isel(y=slice(None, None, -1)).astype("i2")
    days = [(d - date(2000, 1, 1)).days for d in DAYS]
    cube["time"] = ("time", days, {"units": "days since 2000-01-01", "calendar": "julian"})
    cube["NDSI_Snow_Cover"].attrs |= {"transform": [1, 0, 0, 0, -1, 0], "_FillValue": np.int16(255)}
    cube.assign(NDSI=cube["NDSI_Snow_Cover"] * 100).to_netcdf(
        folder / "MOD10A1.061_500m_aid0001.nc"
    )


def zarr(folder):
    as_cube("ndsi").to_zarr(folder / "series.zarr", consolidated=False)


def signed_bytes(folder):
    cube = as_cube()
    cube["NDSI_Snow_Cover"].values = SCENES.view("i1")
    cube.to_netcdf(folder / "signed.nc", format="NETCDF3_CLASSIC")


def negative_marks(folder):
    for d, ndsi, mark in zip(DAYS, SCENES, [-1, -10, -0.5], strict=True):
        sinusoidal(folder / f"{d}.tif", np.where(ndsi > 100, mark, ndsi.astype("f4")), nodata=None)


def modistsp(folder):
    sides = ["SC_QA", "SC_QA_FLG", "SNW_ALB", "orbpnt", "granpnt", "IN_WT", "LOW_VIS_SCN", "TH_SCN"]
    for d, ndsi in zip(DAYS, SCENES, strict=True):
        for layer, values in {"SC": ndsi, **dict.fromkeys(sides, ZEROS)}.items():
            sinusoidal(folder / layer / f"MOD10_A1_{layer}_{d:%Y_%j}.tif", values)


def r_stack(folder):
    sinusoidal(folder / "stack.tif", SCENES, names=[f"X{d:%Y.%m.%d}" for d in DAYS])


def modistsp_stack(folder):
    sinusoidal(folder / "stack.tif", SCENES, names=[f"MOD10_A1_SC_{d:%Y_%j}" for d in DAYS])
    (folder / "stack.tif.aux.json").write_text('{"time": ["1999-01-01"]}')  # of an earlier stack


def terra_stack(folder):
    sinusoidal(folder / "stack.tif", SCENES, names=["lyr.1", "lyr.2", "lyr.3"])
    (folder / "stack.tif.aux.json").write_text(
        '{"time": ["2021-1-1 0:0:0", "2021-1-2 0:0:0", "2021-01-03"]}'
    )


def r_netcdf(folder):
    cube = as_cube("variable").rename(x="easting", y="northing").drop_vars("spatial_ref")
    cube["variable"].encoding, cube["variable"].attrs = {}, {"grid_mapping": "crs"}
    cube.assign(crs=xr.DataArray(0, attrs={"proj4": SPHERE})).to_netcdf(folder / "r.nc")


def xee(folder):
    cube = as_cube().rename(x="X", y="Y").drop_vars("spatial_ref").transpose("time", "X", "Y")
    cube = cube.where(cube <= 100).astype("f4").assign_attrs(crs="SR-ORG:6974")
    cube.to_netcdf(folder / "xee.nc", encoding={"NDSI_Snow_Cover": {"scale_factor": PIXEL}})


@pytest.mark.parametrize(
    "write",
    [
        native,
        native_filled,
        viirs,
        appeears,
        appeears_filled,
        nsidc,
        stack,
        floats,
        mislabelled,
        netcdf,
        zarr,
        signed_bytes,
        negative_marks,
        modistsp,
        r_stack,
        modistsp_stack,
        terra_stack,
        r_netcdf,
        xee,
    ],
)
def test_every_container_gives_the_same_maps(tmp_path, write):
    import rioxarray  # noqa: F401

    (folder := tmp_path / "in [1]").mkdir()
    write(folder)
    assert np.array_equal(mapped(folder, tmp_path / "out"), plain_map(SCENES, 41))
    paths = sorted((tmp_path / "out/maps").rglob("*.tif"))
    assert [path.stem for path in paths] == [f"snow_{d}" for d in DAYS]
    with rasterio.open(paths[0]) as file:
        assert file.transform.almost_equals(MODIS, 1e-4)
        assert file.crs.to_dict()["R"] == 6371007.181


def test_ndsi_from_minus_one_to_one_needs_vouching(tmp_path):
    values = np.where(SCENES[0] > 100, np.nan, SCENES[0] / 100).astype("f4")
    values[values == 0], values[5, :4] = -0.3, (0.41, 0.4099, 1.7, -1)
    path = write_tif(tmp_path / "landsat_2021-01-01.tif", values, nodata=None)
    assert "cloud_masked" in refused(path)
    expected = plain_map(SCENES[0], 41)
    expected[5, :4] = 1, 0, 255, 255
    assert np.array_equal(mapped(path, tmp_path / "out", "--cloud-masked")[0], expected)


@pytest.mark.parametrize("nodata", [0, None])
def test_exports_that_hide_cloud_as_zero_need_vouching(tmp_path, nodata):
    values = np.where(SCENES[0] > 100, 0, SCENES[0])
    path = write_tif(tmp_path / "ee_2021-01-01.tif", values, nodata=nodata)
    assert "unmask(255)" in refused(path)
    assert np.array_equal(mapped(path, tmp_path / "out", "--cloud-masked")[0], values >= 41)


def test_clear_days_and_cut_outs_of_a_sound_series_pass(tmp_path):
    days = [
        SCENES[0][:2, :5],
        np.uint8([[0, 25, 50, 50, 100]] * 2),
        np.zeros((2, 5), "u1"),
        SCENES[1][5:7, :5] % 101,
    ]
    for n, values in enumerate(days):
        write_tif(tmp_path / f"in/ndsi_{day(n)}.tif", values, nodata=None)
    assert np.array_equal(mapped(tmp_path / "in", tmp_path / "out"), plain_map(np.stack(days), 41))
    (tmp_path / f"in/ndsi_{day(0)}.tif").unlink()
    assert len(mapped(tmp_path / "in", tmp_path / "out")) == 4


CLASSES = np.random.default_rng(0).choice(np.uint8([25, 50, 200, 37]), (24, 30))
PERCENT = np.random.default_rng(0).integers(-30, 170, (50, 60)).clip(0, 100).astype("u1")


@pytest.mark.parametrize(
    ("name", "values", "options", "cause"),
    [
        ("ndsi.tif", SCENES[0], {}, "no date"),
        ("ndsi_2021-01-01.tif", SCENES[0], {"crs": None}, "no CRS"),
        ("ndsi_2021-01-01.tif", SCENES, {}, "bands"),
        ("ndsi_2021-01-01.tif", CLASSES, {}, "snow classes"),
        ("ndsi_2021-01-01.tif", CLASSES[:2, :3], {}, "snow classes"),
        ("ndsi_2021-01-01.tif", PERCENT, {}, "percent snow cover"),
        ("ndsi_2021-01-01.tif", np.where(PERCENT < 10, 0, PERCENT), {}, "percent snow cover"),
        ("ndsi_2021-01-01.tif", np.where(PERCENT > 99, 250, PERCENT), {}, "percent snow cover"),
        ("fSCA_2021-01-01.tif", SCENES[0], {}, "percent snow cover"),
        ("ndsi_2021-01-01.tif", PERCENT.astype("i2") - 50, {}, "negative values"),
        ("ndsi_2021-01-01.tif", SCENES[0] % 3, {}, "quality codes"),
        ("ndsi_2021-01-01.tif", SCENES[0] * np.int16(40), {}, "raw NDSI"),
        ("MOD13A1.A2021001.tif", SCENES[0], {}, "MOD13A1"),
        ("MOD10A1F.A2021001.tif", SCENES[0], {}, "Cloud_Persistence"),
        ("MOD10A1.061_NDSI_Snow_Cover_Basic_QA_doy2021001.tif", ZEROS, {}, "only QA"),
        ("ndsi_2021-01-01.tif", SCENES[0], {"transform": DEGREES @ Affine.rotation(5)}, "rotated"),
        ("ndsi_2021-01-01.tif", SCENES[0], {"tags": {"NDSI_THRESHOLD": 40}}, "snowmap made"),
    ],
)
def test_misleading_rasters_are_refused(tmp_path, name, values, options, cause):
    message = refused(write_tif(tmp_path / name, values, **options))
    assert cause in message and name in message


def test_a_look_alike_inside_a_sound_series_is_refused(region):
    write_tif(region.add(0, 1).raster(2), CLASSES)
    assert "snow classes" in refusal("map", region.settings())


def test_unaligned_grids_and_mixed_instruments_are_refused(region):
    region.add(0)
    write_tif(region.raster(1), scene(), DEGREES @ Affine.translation(0.0005, 0))
    assert cli("map", region.settings())["maps"] == 2
    write_tif(region.raster(1), scene(), DEGREES @ Affine.translation(0.4, 0))
    assert "do not line up" in refusal("map", region.config)
    assert "VIIRS" in refusal("map", region.add(1).add(2, prefix="VNP10A1").config)


def test_a_modis_threshold_is_not_applied_to_viirs(region):
    rows = [f"X,{day(n)},{int(n > 20)},{n * 2}" for n in range(50)]
    (region.folder / "t.csv").write_text("\n".join(["camera,date,snow,NDSImodis", *rows]))
    config = region.add(0, prefix="VJ110A1").settings("[labels]\npath = 't.csv'", None)
    assert "calibrated on MODIS" in refusal("map", config)


def test_blended_codes_fail_one_file_like_corruption(region):
    write_tif(region.add(0).raster(1), np.where(scene() == 250, 173, scene()).astype("u1"))
    summary = cli("map", region.settings(), status=1)
    assert summary["maps"] == 1 and "nearest-neighbour" in summary["failed"][0]["cause"]


def test_terra_is_used_where_it_saw_the_ground(region):
    region.add(0).add(0, seed=1, prefix="MYD10A1")
    terra, aqua = scene(0), scene(1000)
    expected = np.where((terra <= 100) | np.isin(terra, (237, 239)), terra, aqua)
    cli("map", region.settings())
    assert np.array_equal(read(region.map(0)), plain_map(expected, 40))


def test_the_qa_limit_is_off_by_default(region):
    qa = np.tile(np.uint8([0, 1, 2]), (24, 10))
    write_hdf4(
        region.folder / "ndsi/MOD10A1.A2021001.hdf",
        {"NDSI_Snow_Cover": scene(), "NDSI_Snow_Cover_Basic_QA": qa},
    )
    for setting, limit in (("", 9), ("max_qa = 1", 1)):
        cli("map", region.settings(rasters=setting))
        assert np.array_equal(
            read(region.map(0)), np.where(qa > limit, 255, plain_map(scene(), 40))
        )


def test_a_date_pattern_reads_any_name(tmp_path):
    write_tif(tmp_path / "in/02Mar21/snow.tif", scene())
    mapped(tmp_path / "in", tmp_path / "out", "--date-pattern", "%d%b%y/snow")
    assert (tmp_path / "out/maps/snow_2021-03-02.tif").exists()


def test_an_enormous_raster_is_refused_at_once(tmp_path):
    path = tmp_path / "ndsi_2021-01-01.tif"
    rasterio.open(
        path, "w", "GTiff", 300_000, 10, 1, "EPSG:3857", MODIS, "uint8", sparse_ok=True
    ).close()
    assert "limit" in refused(path)


def test_real_granules_map_as_pyhdf_reads_them(data, tmp_path):
    from pyhdf.SD import SD

    cli("map", data / "granules", "--threshold", 41, "--out", tmp_path)
    for granule, name, (h, v) in zip(
        sorted(data.glob("granules/*")),
        ("2018-01-10", "2021-09-18"),
        ((17, 3), (11, 12)),
        strict=True,
    ):
        path = tmp_path / f"maps/h{h}v{v:02}/snow_{name}.tif"
        assert np.array_equal(
            read(path), plain_map(SD(str(granule)).select("NDSI_Snow_Cover")[:], 41)
        )
        with rasterio.open(path) as file:
            corner = -20015109.354 + h * 1111950.519667, 10007554.677 - v * 1111950.519667
            assert (file.bounds.left, file.bounds.top) == pytest.approx(corner, abs=0.01)
            assert file.colormap(1)[1][:3] == (214, 238, 255)
        assert cog_validate(path, strict=True)[0]


@pytest.mark.parametrize(
    ("pattern", "cause", "renamed_cause"),
    [
        ("MOD10A2*", "8-day snow classes", "8-day snow classes"),
        ("MYD10A1*", "snow classes", "snow classes"),
        ("VNP13A2*", "VNP13A2, another product", "VNP13A2, another product"),
        ("appeears_lai*", "MCD15A3, another product", "MCD15A3, another product"),
        ("land_cover*", "classes or quality codes", "classes or quality codes"),
    ],
)
def test_other_real_products_are_refused_even_renamed(
    data, tmp_path, pattern, cause, renamed_cause
):
    [source] = (data / "other-products").glob(pattern)
    assert cause in refused(shutil.copyfile(source, tmp_path / source.name))
    assert renamed_cause in refused(
        shutil.copyfile(source, tmp_path / f"MOD10A1.A2021001{source.suffix}"), "--cloud-masked"
    )


def test_real_snow_classes_without_their_metadata_are_refused(data, tmp_path):
    [source] = data.glob("other-products/MOD10A2*")
    assert "snow classes" in refused(write_tif(tmp_path / "ndsi_2022-02-02.tif", read(source)))


def test_real_containers_are_placed_rightly(data):
    viirs_tile, cube, engine = (
        open_container(str(next(data.glob(f"other-products/{name}*")))).header()
        for name in ("VNP", "appeears", "land")
    )
    assert viirs_tile.grid.agrees(tile_grid(18, 9, 1200))
    assert cube.layers[0].day == date(2010, 8, 1)
    assert (cube.grid.dx, cube.grid.north) == pytest.approx((1 / 240, 35.079166), abs=1e-6)
    assert engine.grid.crs == SINUSOIDAL


def test_the_reference_point_lands_on_its_pixel(tmp_path):
    values = np.full((2400, 2400), 250, "u1")
    values[828, 1620] = 79
    write_hdf4(
        tmp_path / "MOD10A1.A2010003.h18v04.hdf",
        {"NDSI_Snow_Cover": values},
        Affine(PIXEL, 0, 0, 0, -PIXEL, 5559752.598333),
    )
    cameras = pd.DataFrame({"camera": ["a"], "lat": [46.5493], "lon": [9.8174]})
    assert snowmap.extract(tmp_path, cameras)["ndsi"].tolist() == [79]


@given(
    st.integers(1, 1300),
    st.integers(8, 1300),
    st.sampled_from(["uint8", "int16"]),
    st.integers(40, 700),
)
def test_written_files_are_valid_cogs_that_gdal_reads_back(
    tmp_path_factory, height, width, dtype, rows
):
    values = (
        np.random.default_rng(rows)
        .choice([0, 1, 255], (height, 1 + width // 8))
        .repeat(8, 1)[:, :width]
    )
    writer = CogWriter(
        Grid.of("EPSG:32633", MODIS, values.shape),
        Band("snow", "snow", dtype),
        {"NOTE": "a <b> & ø"},
    )
    for top in range(0, height, rows):
        writer.add(values[top : top + rows])
    writer.save(path := tmp_path_factory.getbasetemp() / "written.tif")
    assert cog_validate(path, strict=True) == (True, [], [])
    with rasterio.open(path) as file:
        assert np.array_equal(file.read(1), values)
        assert (file.crs.to_epsg(), file.transform, file.nodata) == (32633, MODIS, 255)
        assert (file.tags()["NOTE"], file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == (
            "a <b> & ø",
            "COG",
        )
        levels = len(file.overviews(1))
    for level in range(levels):
        with rasterio.open(path, overview_level=level) as file:
            assert np.array_equal(file.read(1), values[:: 2 << level, :: 2 << level])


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


def damaged(path, copy, seed):
    """A copy with a hole, noise or one flipped bit among its pixels."""
    random, content = np.random.default_rng(seed), bytearray(path.read_bytes())
    at = random.integers(len(content) // 50, len(content) // 14)
    content[at : at + 300] = [
        bytes(300),
        random.bytes(300),
        bytes([content[at] ^ 4]) + content[at + 1 : at + 300],
    ][seed % 3]
    copy.write_bytes(content)
    return str(copy)


def reads_rightly_or_fails(path, copy, expected):
    failures = 0
    for seed in range(18):
        try:
            with (
                reading(str(copy)),
                closing(open_container(damaged(path, copy, seed))) as container,
            ):
                header = container.header()
                layer = header.layers[0]
                found = container.read(layer.name, layer.step, header.grid.whole)
        except UnreadableError:
            failures += 1
        else:
            assert np.array_equal(found, expected)
    assert failures


@pytest.mark.parametrize(
    "options", [{}, {"tiled": True}, {"tiled": True, "predictor": 2}, {"blockysize": 2100}]
)
def test_damaged_deflate_is_never_read_as_other_values(tmp_path, options):
    values = scene(0, (2100, 300))
    path = write_tif(tmp_path / "ndsi_2021-01-01.tif", values, compress="deflate", **options)
    assert np.array_equal(snowmap.open_ndsi(path)[0], values)
    reads_rightly_or_fails(path, tmp_path / "copy.tif", values)


def test_a_damaged_real_granule_is_never_read_as_other_values(data, tmp_path):
    path = min(data.glob("granules/*"))
    reads_rightly_or_fails(path, tmp_path / "copy.hdf", snowmap.open_ndsi(path)[0].values)


def test_nodata_0_from_minus_one_to_one_is_unknown(tmp_path):
    values = np.where(SCENES[0] > 100, 0, (SCENES[0] + 0.5) / 101).astype("f4")
    found = mapped(
        write_tif(tmp_path / "s2_2021-01-01.tif", values, nodata=0),
        tmp_path / "out",
        "--cloud-masked",
    )
    assert np.array_equal(found[0] == 255, SCENES[0] > 100)


def test_a_zero_filled_export_with_an_unused_nodata_tag_is_refused(data, tmp_path):
    real = read(data / "western-us/ndsi/2023-01-15__snow_cover.tif")
    values = np.where(real > 100, 0, real).astype("i2")
    assert "unmask(255)" in refused(
        write_tif(tmp_path / "ee_2023-01-15.tif", values, nodata=-32768)
    )


def test_folders_and_plain_words_tell_satellites_apart(tmp_path):
    for folder, value in (("aqua", 10), ("terra", 90)):
        write_tif(tmp_path / f"in/{folder}/ndsi_2021-01-01.tif", ZEROS + value)
    assert (mapped(tmp_path / "in", tmp_path / "out") == 1).all()
    write_tif(tmp_path / "in/viirs_2021-01-01.tif", scene())
    assert "VIIRS" in refused(tmp_path / "in")


def test_a_stack_follows_a_change_in_its_sidecar(region):
    terra_stack(region.folder / "ndsi")
    cli("map", region.settings())
    times = '{"time": ["2021-01-03", "2021-01-02", "2021-01-01"]}'
    (region.folder / "ndsi/stack.tif.aux.json").write_text(times)
    cli("map", region.config)
    assert np.array_equal(read(region.map(0)), plain_map(SCENES[2], 40))


@pytest.mark.parametrize("options", [{}, {"bigtiff": "yes"}, {"endianness": "big"}])
def test_a_geotiff_cut_off_anywhere_fails_alone(region, options):
    content = write_tif(region.add(0).raster(1), scene(), tags={"a": 1}, **options).read_bytes()
    assert cli("map", region.settings())["maps"] == 2
    for length in range(0, len(content), 23):
        region.raster(1).write_bytes(content[:length])
        with pytest.raises(UnreadableError, match="cut short"):
            describe(str(region.raster(1)), None, None)
    summary = cli("map", region.config, status=1)
    assert (summary["maps"], summary["maps_frozen"]) == (2, 1)


def test_two_files_of_one_day_and_place_must_agree(region):
    copy = region.add(0).folder / "ndsi/MOD10A1_2021-01-01 (1).tif"
    write_tif(copy, np.where(scene() == 250, 255, scene()).astype("u1"))
    cli("map", region.settings())
    assert np.array_equal(read(region.map(0)), plain_map(scene(), 40))
    one_pixel = scene()
    one_pixel[9, 9] = 99
    for values, column in ((one_pixel, 0), (scene(1), 12)):
        write_tif(copy, values, DEGREES @ Affine.translation(column, 0))
        message = refusal("map", region.config)
        assert "values differ" in message and copy.name in message


def test_a_global_mask_touches_a_local_grid(region):
    write_tif(region.raster(0), scene(), Affine(500, 0, 5e5, 0, -500, 68e5), "EPSG:32632")
    write_tif(region.folder / "sea.tif", np.ones((18, 36), "u1"), Affine(10, 0, 0, 0, -10, 90))
    cli("map", region.settings(rasters="mask = 'sea.tif'"))
    assert (read(region.map(0)) == 255).all()


def test_every_value_survives_xees_scale(tmp_path):
    values = np.resize(np.r_[10:101, np.nan], SCENES.shape).astype("f4")
    cube = as_cube().copy(data={"NDSI_Snow_Cover": values})
    cube["NDSI_Snow_Cover"].encoding = {"scale_factor": 0.0045, "grid_mapping": "spatial_ref"}
    cube.to_netcdf(path := tmp_path / "xee.nc")
    assert np.array_equal(snowmap.open_ndsi(path), np.nan_to_num(values, nan=255))
