"""Time a whole process, watch its memory, and check its results against a peer's."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
import rasterio

from snowmap.rasters.grid import Grid

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
# Installed programs start from cached bytecode, so these must too.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


class Run(NamedTuple):
    seconds: float
    megabytes: float  # if watched: the peak resident memory of the process and its children


def python(*arguments: object, watch: bool = False) -> Run:
    """Watching memory takes time from a process that uses every core, so it is optional."""
    started, peak = time.perf_counter(), 0
    child = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=ROOT, env=ENVIRONMENT)
    process = psutil.Process(child.pid)
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(subprocess.TimeoutExpired):
            status = child.wait(0.1 if watch else None)
            break
    if status:
        raise SystemExit(f"{arguments} ended with status {status}")
    return Run(time.perf_counter() - started, peak / 1e6)


def snowmap(*arguments: object, watch: bool = False) -> Run:
    return python("-m", "snowmap", *arguments, "--quiet", watch=watch)


def peer(*arguments: object) -> Run:
    return python("-m", "benchmarks.peers", *arguments)


def repeated(out: Path, run: Callable[[], Run]) -> Run:
    """The median of three runs, each into an empty folder."""
    runs = []
    for _ in range(3):
        shutil.rmtree(out, ignore_errors=True)
        runs.append(run())
    return sorted(runs)[1]


def in_turn(settings: Path, texts: list[str], times: int = 5) -> list[Run]:
    """The median first `map` with each of a config's texts. They take turns, to share any noise."""
    runs: dict[str, list[Run]] = {text: [] for text in texts}
    for text in texts * times:
        shutil.rmtree(settings.with_suffix(""), ignore_errors=True)
        settings.write_text(text)
        runs[text].append(snowmap("map", settings))
    return [sorted(found)[times // 2] for found in runs.values()]


def config(out: Path, rasters: Path, more: str = "") -> Path:
    """Write one beside its output folder."""
    path = out.with_suffix(".toml")
    path.write_text(
        f"output = '{out.name}'\n[rasters]\npaths = ['{rasters}']\n[calibration]\nthreshold = 41\n"
        f"{more}"
    )
    return path


def same_pixels(ours: Path, theirs: Path) -> float:
    """Check the pixels, and return our files' size over theirs."""
    mine, others = sorted(ours.rglob("snow_*.tif")), sorted(theirs.glob("*.tif"))
    for first, second in zip(mine, others, strict=True):
        with rasterio.open(first) as a, rasterio.open(second) as b:
            require(np.array_equal(a.read(), b.read()), f"{first} differs from {second}")
    return sum(p.stat().st_size for p in mine) / sum(p.stat().st_size for p in others)


def same_readings(ours: Path, theirs: Path) -> None:
    first, second = (pd.read_csv(out / "extracted.csv")["ndsi"] for out in (ours, theirs))
    require(first.equals(second), "the extracted values differ")


def write_cameras(path: Path, grid: Grid, rows: np.ndarray, cols: np.ndarray) -> pd.DataFrame:
    lon, lat = grid.to_degrees(rows, cols)
    names = [f"simulated-{number:04}" for number in range(len(lon))]
    cameras = pd.DataFrame({"camera": names, "lon": lon, "lat": lat})
    cameras.to_csv(path, index=False)
    return cameras


def ratio(what: str, top: Run, bottom: Run, *, least: float = 0, most: float = 0) -> None:
    """Show one run's time over another's, beside any goal."""
    value = top.seconds / bottom.seconds
    text = f"{value:.2f} ({top.seconds:.1f} s / {bottom.seconds:.1f} s)"
    if least:
        show(what, text, f"at least {least:g}", value >= least)
    elif most:
        show(what, text, f"at most {most:g}", value <= most)
    else:
        show(what, text)


def memory(what: str, run: Run, most: float) -> None:
    text = f"{run.megabytes:,.0f} MB, {run.seconds:.1f} s"
    show(what, text, f"under {most:,} MB", run.megabytes < most)


def show(what: str, value: str, goal: str = "", met: bool | None = None) -> None:
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{what:<62} {value:<30} {goal:<16} {verdict}", flush=True)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise SystemExit(f"The benchmark is void: {problem}")
