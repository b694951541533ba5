"""The bootstrap against pROC, a million pairs, and how often the intervals cover the truth."""

import shutil
import subprocess
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import SHARED, require, show, snowmap
from snowmap.calibration.counts import Scores, numbered
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.intervals import bootstrap_thresholds, percentile_interval
from tests.simulation import coverage

_PROC = """
suppressMessages(library(pROC)); d <- read.csv(commandArgs(TRUE)[1]); set.seed(1)
r <- roc(d$SnowCover, d$NDSImodis, quiet = TRUE)
t <- system.time(ci <- ci.coords(r, "best", ret = "threshold", boot.n = 2000,
                                 best.policy = "random", progress = "none"))
cat(t[["elapsed"]], ci$threshold[1], ci$threshold[3])
"""


def bootstrap(work: Path) -> None:
    path = SHARED / "scandcam/data.csv"
    if not path.exists() or not shutil.which("Rscript"):
        show("pROC / snowmap, 2,000 bootstrap thresholds", "needs R's pROC and the Scandcam table")
        return
    table = pd.read_csv(path)
    ndsi, snow, dates = (
        table["NDSImodis"].to_numpy(),
        table["SnowCover"].to_numpy(),
        pd.factorize(table["Date"])[0],
    )

    def ours() -> np.ndarray:
        scores = Scores.of(ndsi, snow)
        return bootstrap_thresholds(
            scores.thresholds, scores.by(numbered(dates)), Criterion(), 2000, 0
        )

    seconds = float(np.median(timeit.repeat(ours, number=1, repeat=5)))
    answer = subprocess.run(
        ["Rscript", "-e", _PROC, path], capture_output=True, text=True, check=True
    )
    theirs, low, high = map(float, answer.stdout.split())
    interval = percentile_interval(ours(), 41)
    # pROC resamples rows and cuts between values, so it is narrower and half a unit lower.
    require(
        interval[0] <= low + 0.5 and high + 0.5 <= interval[1] + 1,
        f"{interval} against pROC's {low}, {high}",
    )
    ratio = theirs / seconds
    show(
        "pROC / snowmap, 2,000 bootstrap thresholds",
        f"{ratio:.0f} ({theirs:.1f} s / {seconds * 1e3:.0f} ms)",
        "at least 50",
        ratio >= 50,
    )


def million(work: Path) -> None:
    random, n = np.random.default_rng(0), 1_000_000
    snow = random.random(n) < 0.5
    columns = {
        "camera": np.char.add("simulated-", random.integers(1000, size=n).astype(str)),
        "date": np.datetime64("2015-09-01") + random.integers(3000, size=n),
        "snow": snow.astype(int),
        "ndsi": random.normal(20 + 40 * snow, 18).clip(0, 100).astype(int),
    }
    pd.DataFrame(columns).to_csv(work / "million.csv", index=False)
    run = snowmap("calibrate", work / "million.csv", "--out", work / "million", watch=True)
    show(
        "A million pairs, with the report",
        f"{run.megabytes:.0f} MB, {run.seconds:.0f} s",
        "under 1,000 MB",
        run.megabytes < 1000,
    )


def intervals(work: Path) -> None:
    for cameras in (5, 10, 40):
        ours, rows = coverage(cameras, 2000)
        show(
            f"Coverage of the accuracy interval, {cameras} cameras",
            f"{ours:.1%} (by rows: {rows:.1%})",
            "92% to 98%",
            0.92 <= ours <= 0.98,
        )
