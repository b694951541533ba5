"""Mapping, extraction and gap filling of whole tiles, against the scripts that they replace."""

import os
from pathlib import Path

import numpy as np
import rasterio

from benchmarks import tiles
from benchmarks.measure import (
    SHARED,
    Run,
    config,
    memory,
    peer,
    python,
    ratio,
    repeated,
    require,
    same_pixels,
    same_readings,
    show,
    snowmap,
    write_cameras,
)

DAYS, CAMERAS = 120, 1200
_LIBRARY = """
import sys, snowmap
years = snowmap.seasons(snowmap.fill_gaps(snowmap.open_ndsi(sys.argv[1]), 41)).compute()
years["snow_days"][0].rio.to_raster(sys.argv[2])
"""


def _map(source: Path, out: Path) -> Run:
    return repeated(out, lambda: snowmap("map", source, "--threshold", 41, "--out", out))


def _peer(name: str, source: Path, out: Path) -> Run:
    return repeated(out, lambda: peer(name, source, out))


def tiles_in(work: Path) -> Path:
    if not (work / "tiles").exists():
        tiles.write_tiles(work / "tiles", DAYS)
        snowmap("map", work / "tiles" / tiles.name(0), "--threshold", 41, "--out", work / "warm")
    return work / "tiles"


def maps(work: Path) -> None:
    source = tiles_in(work)
    ours, usual = _map(source, work / "ours"), _peer("usual", source, work / "usual")
    codec = _peer("codec", source, work / "codec")
    size = same_pixels(work / "ours/maps", work / "usual")
    same_pixels(work / "ours/maps", work / "codec")
    ratio(f"rioxarray loop / snowmap map, {DAYS} tiles", usual, ours, least=7)
    ratio("snowmap map / decoding and encoding alone", ours, codec, most=1.3)
    show("Our files' size / the loop's", f"{size:.2f}", "at most 1.3", size <= 1.3)

    growing = tiles.repeat(source, work / "growing", DAYS)
    settings = config(work / "all", growing, "[gaps]\n[season]")
    everything = repeated(work / "all", lambda: snowmap("run", settings))
    same_pixels(work / "all/maps", work / "usual")
    ratio("Maps, filling and seasons / the loop", everything, usual, most=0.7)
    library = python("-c", _LIBRARY, source, work / "snow_days.tif", watch=True)
    [stored] = (work / "all/seasons").rglob("snow_days.tif")
    with rasterio.open(stored) as a, rasterio.open(work / "snow_days.tif") as b:
        require(np.array_equal(a.read(), b.read()), "the library's seasons differ")
    memory("The same through fill_gaps and seasons", library, 1500)
    os.link(source / tiles.name(0), growing / tiles.name(DAYS))
    ratio("One more day / that whole run", snowmap("run", settings), everything)

    for own in (source, tiles.repeat(source, work / "tenfold", 10 * DAYS)):
        run = snowmap("map", own, "--threshold", 41, "--out", work / f"{own.name}-maps", watch=True)
        memory(f"Mapping {len(list(own.iterdir())):,} tiles", run, 500)


def extraction(work: Path) -> None:
    source = tiles_in(work)
    settings = config(work / "points", source, "[cameras]\npath = 'cameras.csv'")
    for where, pixels in (("in one part", (600, 1000)), ("all over", (0, 2400))):
        places = np.random.default_rng(0).uniform(*pixels, (2, CAMERAS))
        write_cameras(work / "cameras.csv", tiles.GRID, *places)
        ours = repeated(work / "points", lambda: snowmap("extract", settings))
        theirs = _peer("sample", source, work / "sample")
        same_readings(work / "points", work / "sample")
        ratio(f"rasterio's sample / extract, {CAMERAS:,} cameras {where}", theirs, ours, least=4)


def year(work: Path) -> None:
    source = tiles.repeat(tiles_in(work), work / "days", 365, stretch=True)
    run = snowmap("run", config(work / "year", source, "[gaps]\n[season]"), watch=True)
    memory("A tile's year: mapped, filled, seasons", run, 1500)
    megabytes = (work / "year/report.html").stat().st_size / 1e6
    show("Its report", f"{megabytes:.1f} MB", "under 10 MB", megabytes < 10)
    ours = snowmap("summaries", work / "year.toml")
    theirs = peer("months", work / "year/filled", work / "year-months")
    months = sorted((work / "year/summaries").rglob("snow_frequency_*"))
    for first, second in zip(months, sorted((work / "year-months").glob("*.tif")), strict=True):
        with rasterio.open(first) as a, rasterio.open(second) as b:
            percent, other = a.read(1).astype(int), b.read(1)
        require((abs(percent - other) <= 1)[percent != 255].all(), f"{first} differs from {second}")
    ratio("rioxarray's monthly means / snowmap summaries", theirs, ours, least=2)


def small_files(work: Path) -> None:
    source = SHARED / "andes-basin/ndsi"
    if source.exists():
        ours, usual = _map(source, work / "andes"), peer("usual", source, work / "andes-usual")
        same_pixels(work / "andes/maps", work / "andes-usual")
        ratio("rioxarray loop / snowmap map, 803 small files", usual, ours, least=2)
    usage = python("-c", "import sys, snowmap.cli as c; sys.stdout = None; c.app(['--help'])")
    show("snowmap --help", f"{usage.seconds:.2f} s")
