"""Mapping, extraction and gap filling, against the scripts that they replace."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio

from benchmarks import tiles
from benchmarks.measure import SHARED, Run, peer, python, require, show, snowmap

DAYS = 120


def _config(work: Path, name: str, rasters: Path, more: str) -> Path:
    path = work / f"{name}.toml"
    path.write_text(
        f"output = '{name}'\n[rasters]\npaths = ['{rasters}']\n[calibration]\nthreshold = 41\n"
        f"{more}"
    )
    return path


def _median(out: Path, run: Callable[[], Run], times: int = 3) -> Run:
    runs = []
    for _ in range(times):
        shutil.rmtree(out, ignore_errors=True)
        runs.append(run())
    return sorted(runs)[times // 2]


def _map(source: Path, out: Path) -> Run:
    return _median(out, lambda: snowmap("map", source, "--threshold", 41, "--out", out))


def _peer(name: str, source: Path, out: Path, times: int = 3) -> Run:
    return _median(out, lambda: peer(name, source, out), times)


def _same_pixels(ours: Path, theirs: Path) -> float:
    """Check the pixels, and return our files' size over theirs."""
    mine, others = sorted(ours.rglob("snow_*.tif")), sorted(theirs.glob("*.tif"))
    for first, second in zip(mine, others, strict=True):
        with rasterio.open(first) as a, rasterio.open(second) as b:
            require(np.array_equal(a.read(), b.read()), f"{first} differs from {second}")
    return sum(p.stat().st_size for p in mine) / sum(p.stat().st_size for p in others)


def _tiles(work: Path) -> Path:
    if not (work / "tiles").exists():
        tiles.write_tiles(work / "tiles", DAYS)
        snowmap("map", work / "tiles" / tiles.name(0), "--threshold", 41, "--out", work / "warm")
    return work / "tiles"


def _ratio(what: str, slow: Run, fast: Run, goal: str, met: Callable[[float], bool]) -> None:
    ratio = slow.seconds / fast.seconds
    show(what, f"{ratio:.2f} ({slow.seconds:.1f} s / {fast.seconds:.1f} s)", goal, met(ratio))


def maps(work: Path) -> None:
    source = _tiles(work)
    ours = _map(source, work / "ours")
    usual, codec = _peer("usual", source, work / "usual"), _peer("codec", source, work / "codec")
    size = _same_pixels(work / "ours/maps", work / "usual")
    _same_pixels(work / "ours/maps", work / "codec")
    _ratio(f"Usual script / snowmap map, {DAYS} tiles", usual, ours, "4, then 8", lambda r: r >= 4)
    _ratio(
        "snowmap map / decoding and encoding alone", ours, codec, "at most 1.3", lambda r: r <= 1.3
    )
    show("Our files' size / the usual script's", f"{size:.2f}", "at most 1.3", size <= 1.3)
    config = _config(work, "all", source, "[gaps]\n[season]")
    everything = _median(work / "all", lambda: snowmap("run", config))
    _ratio(
        "Maps, filling and seasons / usual script",
        everything,
        usual,
        "at most 1.25",
        lambda r: r <= 1.25,
    )
    once, tenfold = (
        snowmap("map", own, "--threshold", 41, "--out", work / f"{own.name}-maps", watch=True)
        for own in (source, tiles.repeat(source, work / "tenfold", 10 * DAYS))
    )
    growth, each = tenfold.megabytes / once.megabytes, 100 * tenfold.seconds / DAYS
    show(f"Memory, {DAYS} tiles", f"{once.megabytes:.0f} MB", "under 500", once.megabytes < 500)
    size_text = f"{tenfold.megabytes:.0f} MB ({growth:.2f} times)"
    show(f"Memory, {10 * DAYS:,} tiles", size_text, "at most 1.2", growth <= 1.2)
    show(f"Time, {10 * DAYS:,} tiles", f"{tenfold.seconds:.1f} s ({each:.0f} ms a tile)")


def extraction(work: Path) -> None:
    source = _tiles(work)
    config = _config(work, "points", source, "[cameras]\npath = 'cameras.csv'")
    ours = _median(work / "points", lambda: snowmap("extract", config))
    theirs = _peer("sample", source, work / "sample")
    values = [pd.read_csv(work / name / "extracted.csv")["ndsi"] for name in ("points", "sample")]
    require(values[0].equals(values[1]), "the extracted values differ")
    _ratio(
        "rasterio's sample / snowmap extract, 1,200 cameras",
        theirs,
        ours,
        "at least 8",
        lambda r: r >= 8,
    )
    floor = _peer("decode", source, work / "decode")
    show(
        "rasterio's sample / decoding alone: the ceiling",
        f"{theirs.seconds / floor.seconds:.2f} ({floor.seconds:.1f} s)",
    )


def year(work: Path) -> None:
    source = tiles.repeat(_tiles(work), work / "days", 365, stretch=True)
    run = snowmap("run", _config(work, "year", source, "[gaps]\n[season]"), watch=True)
    show(
        "A tile's year: mapped, filled, seasons",
        f"{run.megabytes:.0f} MB, {run.seconds:.0f} s",
        "under 1,500 MB",
        run.megabytes < 1500,
    )
    megabytes = (work / "year/report.html").stat().st_size / 1e6
    show("Its report", f"{megabytes:.1f} MB", "under 10 MB", megabytes < 10)
    ours = snowmap("summaries", work / "year.toml")
    theirs = peer("months", work / "year/filled", work / "year-months")
    months = sorted((work / "year/summaries").rglob("snow_frequency_*"))
    for first, second in zip(months, sorted((work / "year-months").glob("*.tif")), strict=True):
        with rasterio.open(first) as a, rasterio.open(second) as b:
            percent, other = a.read(1).astype(int), b.read(1)
        require((abs(percent - other) <= 1)[percent != 255].all(), f"{first} differs from {second}")
    _ratio(
        "rioxarray's monthly means / snowmap summaries",
        theirs,
        ours,
        "at least 2",
        lambda r: r >= 2,
    )


def small_files(work: Path) -> None:
    snowmap("demo", work / "demo")
    source = SHARED / "andes-basin/ndsi"
    if source.exists():
        ours, usual = _map(source, work / "andes"), _peer("usual", source, work / "andes-usual", 1)
        _same_pixels(work / "andes/maps", work / "andes-usual")
        _ratio(
            "Usual script / snowmap map, 803 small files", usual, ours, "above 1", lambda r: r > 1
        )
    (one_tile := work / "one-tile").mkdir()
    for path in (work / "demo/ndsi").glob("*h18v02*"):
        path.rename(one_tile / path.name)
    source = tiles.repeat(one_tile, work / "archive", 5000)
    config = _config(work, "quiet", source, "[gaps]\n[season]")
    first = snowmap("run", config)
    quiet = sorted(snowmap("run", config) for _ in range(3))[1]
    show(
        "A run with nothing new, 5,000 scenes",
        f"{quiet.seconds:.2f} s (first: {first.seconds:.0f} s)",
        "under 2 s",
        quiet.seconds < 2,
    )
    usage = python("-c", "import sys, snowmap.cli as c; sys.stdout = None; c.app(['--help'])")
    show("snowmap --help", f"{usage.seconds:.2f} s")
