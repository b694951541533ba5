"""`snowmap export`, against the scripts that it replaces."""

from pathlib import Path

import xarray as xr
from PIL import Image

from benchmarks import tiles
from benchmarks.measure import SHARED, config, memory, peer, ratio, require, same_pixels, snowmap
from benchmarks.speed import tiles_in


def export(work: Path) -> None:
    cases = {
        "a tile's week": (tiles.repeat(tiles_in(work), work / "week", 7, stretch=True), 32632),
        "a tile's year": (tiles.repeat(tiles_in(work), work / "365", 365, stretch=True), 32632),
        "Maipo's 799 days": (SHARED / "maipo/ndsi", 4326),
    }
    for number, (name, (rasters, epsg)) in enumerate(cases.items()):
        if rasters.exists():
            _compare(name, config(work / f"export-{number}", rasters), epsg)


def _compare(name: str, settings: Path, epsg: int) -> None:
    snowmap("map", settings)
    out = settings.with_suffix("")
    formats = {
        "geotiffs": (out / "utm", "--crs", epsg),
        "netcdf": (out / "snow.nc",),
        "animation": (out / "snow.gif",),
    }
    for kind, arguments in formats.items():
        ours = snowmap("export", settings, *arguments)
        ratio(
            f"Script / export, {kind} of {name}",
            peer(kind, out / "maps", out / kind),
            ours,
            least=2,
        )
        memory("Its memory", snowmap("export", settings, *arguments, "--force", watch=True), 1000)
    same_pixels(out / "utm", out / "geotiffs")
    with (
        xr.open_dataset(out / "snow.nc") as mine,
        xr.open_dataset(out / "netcdf/snow.nc") as other,
        Image.open(out / "snow.gif") as animation,
    ):
        first, second = (found["snow"][::10].fillna(255).to_numpy() for found in (mine, other))
        require((first == second).all(), "the NetCDF files differ")
        require(animation.n_frames == mine.sizes["time"], "the animation lacks some days")
