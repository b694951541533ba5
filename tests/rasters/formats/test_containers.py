from datetime import date

import numpy as np
import pytest
import rasterio
import xarray as xr
from affine import Affine

from snowmap.rasters.formats import open_container
from snowmap.rasters.grid import SINUSOIDAL, tile_grid
from tests.helpers import MODIS, PIXEL, SPHERE, plain_map, scene, write_hdf4, write_hdf5
from tests.rasters.helpers import DAYS, SCENES, ZEROS, as_cube, mapped, sinusoidal, terra_stack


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
    (folder := tmp_path / "in [1]").mkdir()
    write(folder)
    assert np.array_equal(mapped(folder, tmp_path / "out"), plain_map(SCENES, 41))
    paths = sorted((tmp_path / "out/maps").rglob("*.tif"))
    assert [path.stem for path in paths] == [f"snow_{d}" for d in DAYS]
    with rasterio.open(paths[0]) as file:
        assert file.transform.almost_equals(MODIS, 1e-4)
        assert file.crs.to_dict()["R"] == 6371007.181


def test_real_containers_are_placed_rightly(data):
    viirs_tile, cube, engine = (
        open_container(str(next(data.glob(f"other-products/{name}*")))).header()
        for name in ("VNP", "appeears", "land")
    )
    assert viirs_tile.grid.agrees(tile_grid(18, 9, 1200))
    assert cube.layers[0].day == date(2010, 8, 1)
    assert (cube.grid.dx, cube.grid.north) == pytest.approx((1 / 240, 35.079166), abs=1e-6)
    assert engine.grid.crs == SINUSOIDAL
