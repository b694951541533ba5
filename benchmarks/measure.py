"""Time a whole process, and watch its memory."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"


class Run(NamedTuple):
    seconds: float
    megabytes: float  # if watched: the peak resident memory of the process and its children


def python(*arguments: object, watch: bool = False) -> Run:
    """Watching memory takes time from a process that uses every core, so it is optional."""
    # Installed programs start from cached bytecode, so these must too.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    started, peak = time.perf_counter(), 0
    child = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=ROOT, env=environment)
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


def show(what: str, value: str, goal: str = "", met: bool | None = None) -> None:
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{what:<58} {value:<30} {goal:<16} {verdict}", flush=True)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise SystemExit(f"The benchmark is void: {problem}")
