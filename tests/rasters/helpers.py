"""Three days of NDSI, and ways to map them."""

import numpy as np
import pandas as pd
import rioxarray  # noqa: F401 (it gives arrays their `rio`)
import xarray as xr

from tests.helpers import (
    MODIS,
    PIXEL,
    SPHERE,
    cli,
    day,
    need,
    read,
    refusal,
    scene,
    write_hdf4,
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


def sinusoidal(path, values, **options):
    write_tif(path, values, **{"transform": MODIS, "crs": SPHERE} | options)


def as_cube(name="NDSI_Snow_Cover"):
    y, x = MODIS.f - PIXEL * (np.arange(24) + 0.5), MODIS.c + PIXEL * (np.arange(30) + 0.5)
    cube = xr.DataArray(SCENES, {"time": pd.to_datetime(DAYS), "y": y, "x": x}, name=name)
    return cube.rio.write_crs(SPHERE).to_dataset()


def terra_stack(folder):
    sinusoidal(folder / "stack.tif", SCENES, names=["lyr.1", "lyr.2", "lyr.3"])
    (folder / "stack.tif.aux.json").write_text(
        '{"time": ["2021-1-1 0:0:0", "2021-1-2 0:0:0", "2021-01-03"]}'
    )


CLASSES = np.random.default_rng(0).choice(np.uint8([25, 50, 200, 37]), (24, 30))


def as_nasa_writes_it(path, ndsi, transform=MODIS):
    file = need("pyhdf.SD").SD(str(write_hdf4(path, {"NDSI": ndsi}, transform)), 2)
    layer = file.create("NDSI_Snow_Cover", 21, ndsi.shape)
    layer.setcompress(4, 6)
    layer[:] = ndsi
    layer.endaccess()
    file.attr("CoreMetadata.0").set(4, 'OBJECT = SHORTNAME\n VALUE = "MOD10A1"')
    file.end()
    return path


def with_damaged_pixels(granule):
    start = granule.index(b"\x78\x9c") + 50  # within the one DEFLATE stream
    return granule[:start] + bytes(20) + granule[start + 20 :]
