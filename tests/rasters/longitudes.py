"""Rasters and shapes that cross 180 degrees, or 0 on rasters from 0 to 360."""

import geopandas
import numpy as np
import shapely
from affine import Affine
from pyproj import Transformer

from tests.helpers import SPHERE, read, write_tif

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
