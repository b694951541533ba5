"""What people run in snowmap's place. None of it imports snowmap."""

import os
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any

THRESHOLD = 41
SINUSOIDAL = "+proj=sinu +R=6371007.181"


def usual(source: Path, out: Path) -> None:
    """The usual script: rioxarray, `where` and the COG driver, in a loop."""
    import rioxarray
    import xarray as xr

    for path in sorted(source.glob("*.tif")):
        with rioxarray.open_rasterio(path) as ndsi:
            snow = xr.where(ndsi > 100, 255, ndsi >= THRESHOLD).astype("uint8")
            snow = snow.rio.write_crs(ndsi.rio.crs).rio.write_nodata(255)
            snow.rio.to_raster(out / path.name, driver="COG", compress="DEFLATE")


def _granules(source: Path) -> Iterator[tuple[Path, Any, Any]]:
    """Each one's path, NDSI and transform."""
    from affine import Affine
    from pyhdf.SD import SD

    transform = None
    for path in sorted(source.glob("*.hdf")):
        file = SD(str(path))
        if not transform:  # they are of one tile
            structure = file.attributes()["StructMetadata.0"]
            (west, north), (east, _) = (
                map(float, corner) for corner in re.findall(r"Mtrs=\((.*),(.*)\)", structure)
            )
            transform = Affine((east - west) / 2400, 0, west, 0, (west - east) / 2400, north)
        yield path, file.select("NDSI_Snow_Cover").get(), transform
        file.end()


def hdf_maps(source: Path, out: Path) -> None:
    """pyhdf, `where` and the COG driver, in a loop."""
    import numpy as np
    import rasterio

    for path, ndsi, transform in _granules(source):
        snow = np.where(ndsi > 100, np.uint8(255), ndsi >= THRESHOLD)
        with rasterio.open(
            out / f"{path.stem}.tif", "w", "COG", 2400, 2400, 1, SINUSOIDAL, transform, "uint8",
            nodata=255, compress="DEFLATE",
        ) as file:  # fmt: skip
            file.write(snow, 1)


def hdf_points(source: Path, out: Path) -> None:
    """pyhdf and indexing, in a loop, with the cameras projected once."""
    import pandas as pd
    from pyproj import Transformer

    cameras, days = pd.read_csv(source.parent / "cameras.csv"), []
    x, y = Transformer.from_crs(4326, SINUSOIDAL, always_xy=True).transform(
        cameras.lon, cameras.lat
    )
    for path, ndsi, transform in _granules(source):
        values = ndsi[
            ((y - transform.f) / transform.e).astype(int),
            ((x - transform.c) / transform.a).astype(int),
        ]
        days.append(pd.DataFrame({"camera": cameras.camera, "file": path.name, "ndsi": values}))
    pd.concat(days).to_csv(out / "extracted.csv", index=False)


def codec(source: Path, out: Path) -> None:
    """Only decode, compare and encode, on every core, with GDAL's quickest settings."""
    import rasterio
    import rasterio.shutil
    from rasterio.enums import Resampling
    from rasterio.io import MemoryFile

    def one(path: Path) -> None:
        with rasterio.open(path) as file:
            ndsi, profile = file.read(1), file.profile
        snow = (ndsi >= THRESHOLD).view("uint8") | (ndsi > 100).view("uint8") * 255
        with MemoryFile() as memory, memory.open(**profile | {"compress": None}) as raw:
            raw.write(snow, 1)
            raw.build_overviews([2, 4, 8], Resampling.nearest)
            options = {"compress": "deflate", "zlevel": 1, "blockxsize": 512, "blockysize": 512}
            rasterio.shutil.copy(
                raw, out / path.name, copy_src_overviews=True, tiled=True, **options
            )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(one, sorted(source.glob("*.tif"))))


def sample(source: Path, out: Path) -> None:
    """rasterio's `sample`, in a loop, with the cameras projected once."""
    import numpy as np
    import pandas as pd
    import rasterio
    from rasterio.warp import transform

    cameras, paths = pd.read_csv(source.parent / "cameras.csv"), sorted(source.glob("*.tif"))
    with rasterio.open(paths[0]) as file:
        points = list(zip(*transform("EPSG:4326", file.crs, cameras.lon, cameras.lat), strict=True))
    days = []
    for path in paths:
        with rasterio.open(path) as file:
            ndsi = np.concatenate(list(file.sample(points)))
        days.append(pd.DataFrame({"camera": cameras.camera, "file": path.name, "ndsi": ndsi}))
    pd.concat(days).to_csv(out / "extracted.csv", index=False)


def months(source: Path, out: Path) -> None:
    """Monthly means of filled maps, by rioxarray's masked arrays, a month at a time."""
    import rioxarray
    import xarray as xr

    paths = sorted(source.rglob("snow_*.tif"))
    for month, days in groupby(paths, lambda path: path.stem[5:12]):
        snow = xr.concat([rioxarray.open_rasterio(day, masked=True) for day in days], "band")
        percent = (100 * snow.mean("band")).round().fillna(255).astype("uint8")
        percent.rio.to_raster(out / f"{month}.tif", driver="COG", compress="DEFLATE")


def fixes(source: Path, out: Path) -> None:
    """pandas for a Movebank table beside an output folder, and rasterio for each day's two maps."""
    import numpy as np
    import pandas as pd
    import rasterio
    from pyproj import Transformer

    table = pd.read_csv(source)
    lon, lat = table["location-long"].to_numpy(), table["location-lat"].to_numpy()
    local = pd.to_datetime(table["timestamp"]) + pd.to_timedelta((lon / 15).round(), "h")
    x, y = Transformer.from_crs(4326, SINUSOIDAL, always_xy=True).transform(lon, lat)
    values = np.empty((2, len(table)), int)
    for day, rows in table.groupby(local.dt.floor("D")).indices.items():
        for layer, name in zip(values, ("snow", "age"), strict=True):
            with rasterio.open(source.parent / f"out/filled/{name}_{day:%Y-%m-%d}.tif") as file:
                layer[rows] = file.read(1)[
                    rasterio.transform.rowcol(file.transform, x[rows], y[rows])
                ]
    table.assign(snow=values[0], age=values[1]).to_csv(out / "fixes.csv", index=False)


def windows(source: Path, out: Path) -> None:
    """pystac-client, and rasterio's windowed reads over HTTP on eight threads."""
    import rasterio
    from pystac_client import Client
    from rasterio.windows import Window

    block = Window(1024, 2048, 512, 352)

    def one(url: str) -> None:
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"), rasterio.open(url) as file:
            ndsi, profile = file.read(window=block), file.profile
            profile |= {"height": 352, "width": 512, "transform": file.window_transform(block)}
        with rasterio.open(out / url.rpartition("/")[2], "w", **profile) as file:
            file.write(ndsi)

    items = Client.open(source.read_text()).search(collections=["modis-10A1-061"]).items_as_dicts()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(one, (item["assets"]["NDSI_Snow_Cover"]["href"] for item in items)))


def geotiffs(source: Path, out: Path) -> None:
    """rioxarray in a loop, onto the grid of the files in "utm" beside the maps. With no colours."""
    import rioxarray
    from rasterio.enums import Resampling

    like = rioxarray.open_rasterio(min((source.parent / "utm").glob("*.tif")))
    for path in sorted(source.rglob("snow_*.tif")):
        with rioxarray.open_rasterio(path) as day:
            moved = day.rio.reproject_match(like, resampling=Resampling.nearest)
            moved.rio.to_raster(out / path.name, compress="DEFLATE", tiled=True)


def netcdf(source: Path, out: Path) -> None:
    """rioxarray's lazy rasters, joined by xarray, and compressed at its default level."""
    import pandas as pd
    import rioxarray
    import xarray as xr

    paths = sorted(source.rglob("snow_*.tif"))
    days = [rioxarray.open_rasterio(path, chunks=-1).squeeze(drop=True) for path in paths]
    time = pd.DatetimeIndex([path.stem[5:] for path in paths], name="time")
    cube = xr.concat(days, time).rename("snow")
    cube.encoding |= {"zlib": True, "chunksizes": (1, *cube.shape[1:])}
    cube.to_netcdf(out / "snow.nc")


def animation(source: Path, out: Path) -> None:
    """rioxarray, and matplotlib's `PillowWriter`, with a date and a legend."""
    import matplotlib.pyplot as plt
    import rioxarray
    from matplotlib.animation import PillowWriter
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    key = {"Bare": "tan", "Snow": "lightblue", "Unknown": "grey"}
    (figure, axes), writer = plt.subplots(figsize=(10, 7.6)), PillowWriter(fps=7)
    image = axes.imshow([[0]], ListedColormap(key.values()), vmin=0, vmax=2, interpolation="none")
    figure.legend(handles=[Patch(color=colour, label=name) for name, colour in key.items()])
    with writer.saving(figure, out / "snow.gif", dpi=100):
        for path in sorted(source.rglob("snow_*.tif")):
            with rioxarray.open_rasterio(path) as day:
                image.set_data(day[0].clip(max=2))
            axes.set_title(path.stem[5:])
            writer.grab_frame()


if __name__ == "__main__":
    name, source, out = sys.argv[1:]
    Path(out).mkdir(parents=True, exist_ok=True)
    globals()[name](Path(source), Path(out))
