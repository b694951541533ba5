"""Whether time and memory grow any faster than the job: each input, and one ten times larger."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio

from benchmarks import basin, tiles
from benchmarks.measure import (
    Run,
    config,
    memory,
    peer,
    ratio,
    repeated,
    require,
    same_pixels,
    show,
    snowmap,
)


def _tenfold(what: str, size: int, run: Callable[[int], Run]) -> None:
    small, large = run(size), run(10 * size)
    text = f"{small.seconds:.1f} to {large.seconds:.1f} s, "
    text += f"{small.megabytes:.0f} to {large.megabytes:.0f} MB"
    growth = max(large.seconds / small.seconds, large.megabytes / small.megabytes)
    show(f"{what}: {size:,} and {10 * size:,}", text, "at most 10 times", growth <= 10)


def stacks(work: Path) -> None:
    def run(days: int) -> Run:
        out = work / f"stack{days}"
        settings = config(out, basin.write_stack(work / f"stack{days}.tif", days))
        return repeated(out, lambda: snowmap("map", settings))

    short, long, longer = map(run, (37, 370, 730))
    peer("usual", basin.write_files(work / "unstacked", 370), work / "unstacked-maps")
    same_pixels(work / "stack370/maps", work / "unstacked-maps")
    ratio("A stack of 370 days / one of 37", long, short, most=5)
    ratio("A stack of 730 days / one of 37", longer, short)
    basin.write_stack(work / "stack730.tif", 731)
    ratio(
        "That stack with a day added / its first run",
        snowmap("map", work / "stack730.toml"),
        longer,
    )


def zones(work: Path) -> None:
    source, out = basin.write_files(work / "zoned", 201), work / "zones"
    waiting = max(source.iterdir())
    waiting.rename(work / waiting.name)
    boundary = basin.write_zones(work / "zones.gpkg", 50, 100)
    settings = config(
        out, source, f"[region]\nboundary = '{boundary}'\nzone_column = 'name'\n[gaps]"
    )
    memory("5,000 zones over 200 days, with filling", snowmap("run", settings, watch=True), 800)
    (work / waiting.name).rename(waiting)
    memory("One more day", snowmap("run", settings, watch=True), 800)
    areas = pd.read_csv(out / "snow_area.csv").query("zone != 'all'")
    for day, rows in areas.groupby("date"):
        with rasterio.open(out / f"maps/snow_{day}.tif") as file:
            # The first zone is in the south-west corner.
            pixels = (file.read(1)[::-1] == 1).reshape(50, 6, 100, 3).sum((1, 3)).ravel()
        km2 = pixels * basin.GRID.dx**2 / 1e6
        require(np.allclose(rows["snow_km2"], km2, atol=1e-4), f"the zones of {day} differ")


def containers(work: Path) -> None:
    def mapping(write: Callable[[Path, int], Path], suffix: str) -> Callable[[int], Run]:
        def run(days: int) -> Run:
            source = write(work / f"{days}-days.{suffix}", days)
            return snowmap("map", config(work / f"{suffix}{days}", source), watch=True)

        return run

    _tenfold("Map days of NetCDF", 100, mapping(basin.write_cube, "nc"))
    _tenfold("Map days of Zarr", 100, mapping(basin.write_cube, "zarr"))
    _tenfold("Map VIIRS granules", 12, mapping(tiles.write_viirs, "viirs"))


def years(work: Path) -> None:
    def run(days: int, rasters: str, sections: str) -> Run:
        path = work / f"study{days}/from-{Path(rasters).stem}.toml"
        path.write_text(
            f"output = '{path.stem}'\n[rasters]\npaths = '{rasters}'\n[cameras]\n"
            f"path = 'cameras.csv'\n[labels]\npath = 'snow.csv'\n[covariates]\n{sections}"
        )
        return snowmap("run", path, watch=True)

    for days in (913, 9130):
        basin.write_files(work / f"study{days}/rasters", days)
        basin.write_study(work / f"study{days}", days)
    everything = "[gaps]\n[season]\n[summaries]"
    _tenfold("Covariates from days of a point table", 913, lambda days: run(days, "ndsi.csv", ""))
    _tenfold("Everything, for days of a basin", 913, lambda days: run(days, "rasters", everything))
    show("The same, with nothing new", f"{run(9130, 'rasters', everything).seconds:.1f} s")


def fixes(work: Path) -> None:
    folder, days = work / "fixes", 900
    settings = config(folder / "out", basin.write_files(folder / "ndsi", days), "[gaps]")
    snowmap("run", settings)
    points, ours = folder / "fixes.csv", folder / "ours.csv"

    def run(number: int) -> Run:
        basin.write_fixes(points, number, days)
        return snowmap("sample", settings, points, "--out", ours, watch=True)

    _tenfold("Sample GPS fixes", 100_000, run)
    unwatched, theirs = (
        snowmap("sample", settings, points, "--out", ours),
        peer("fixes", points, folder / "peer"),
    )
    found, expected = (
        pd.read_csv(ours)["snow"].fillna(255),
        pd.read_csv(folder / "peer/fixes.csv")["snow"],
    )
    # A fix that lies on a pixel's very edge may be rounded to either side.
    require((found != expected).sum() <= 2, "the sampled values differ")
    ratio("pandas and rasterio / snowmap sample, a million fixes", theirs, unwatched, least=2)
