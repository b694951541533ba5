"""Simulations whose truth is known. The benchmarks run them at full size."""

import numpy as np
import pandas as pd
import rasterio
import xarray as xr

import snowmap
from snowmap.calibration.counts import Scores
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.pairs import Pairs
from snowmap.calibration.validation import Validation
from snowmap.common.years import days_from
from snowmap.demo.files import SNOW_FROM_MM, world
from snowmap.rasters.names import date_in


def correlated_cameras(random, cameras, days):
    """Each camera has its own share of snow, its own canopy, and its own brightness of ground."""
    camera = np.repeat(np.arange(cameras), days)
    snow = random.random(len(camera)) < random.beta(6, 5, cameras)[camera]
    mean = np.where(
        snow, random.normal(60, 9, cameras)[camera], random.normal(20, 7, cameras)[camera]
    )
    return Pairs(random.normal(mean, 16).clip(0, 100).round(), snow, camera)


def simulated(cameras=8, days=120, seed=0):
    pairs = correlated_cameras(np.random.default_rng(seed), cameras, days)
    dates = np.tile(pd.date_range("2020-10-01", periods=days, freq="4D"), cameras)
    return pd.DataFrame(
        {
            "camera": [f"c{n}" for n in pairs.camera],
            "date": dates,
            "snow": pairs.snow,
            "ndsi": pairs.ndsi,
        }
    )


def coverage(cameras, trials, days=150):
    """How often our interval, and one from resampling rows, hold the accuracy at new cameras."""
    random = np.random.default_rng(cameras)
    everyone = correlated_cameras(random, 20_000, 20)
    truth = [((everyone.ndsi >= cut) == everyone.snow).mean() for cut in range(101)]
    hits = np.zeros(2)
    for _ in range(trials):
        pairs = correlated_cameras(random, cameras, days)
        scores = Scores.of(pairs.ndsi, pairs.snow)
        threshold = float(Criterion().choose(scores.thresholds, scores.table))
        held = Validation(pairs, scores, Criterion(), threshold, False).held_out("camera")
        n = len(pairs.snow)
        by_rows = np.quantile(random.binomial(n, held["accuracy"], 1000) / n, [0.025, 0.975])
        hits += [
            low <= truth[int(threshold)] <= high for low, high in (held["accuracy_ci"], by_rows)
        ]
    return hits / trials


def season_errors(first, last, threshold):
    """Season dates from the demo's NDSI, less those from its true snow, over land."""
    land, days = world(0, first, last)
    water, codes = map(np.stack, zip(*days, strict=True))

    def cube(values):
        return xr.DataArray(values, {"time": pd.date_range(first, last)}, ("time", "y", "x"))

    truth = xr.Dataset({"snow": cube((water >= SNOW_FROM_MM).view("u1")), "age": cube(0 * codes)})
    real, found = (
        snowmap.seasons(s, start="09-01")
        for s in (truth, snowmap.fill_gaps(cube(codes), threshold))
    )
    return {
        name: (found[name] - real[name]).values[(found[name] > 0) & (real[name] > 0) & ~land.lake]
        for name in ("snow_on", "snow_off", "snow_days")
    }


def daily_codes(paths):
    """Files as a cube with a step for every calendar day. Days without a file are fill."""
    by_day = {}
    for path in paths:
        with rasterio.open(path) as file:
            by_day[date_in(path.name)] = codes = file.read(1)
    blank = np.full_like(codes, 255)
    return np.stack([by_day.get(day, blank) for day in days_from(min(by_day), max(by_day))])


def forest(cameras=6, years=2, seed=0):
    """Daily labels and NDSI at cameras whose trees often hide the snow, under 60% cloud."""
    random = np.random.default_rng(seed)
    dates, frames = pd.date_range("2019-09-01", periods=365 * years), []
    for camera in range(cameras):
        on, off = random.normal([[80], [230]], 15, (2, years)).repeat(365, 1)
        snow = (np.arange(len(dates)) % 365 >= on) & (np.arange(len(dates)) % 365 < off)
        shows = random.random(len(dates)) < np.where(snow, 0.55, 0.03)
        ndsi = np.where(shows, random.integers(20, 70, len(dates)), 0)
        ndsi[random.random(len(dates)) < 0.6] = 250
        frames.append({"camera": f"c{camera}", "date": dates, "snow": snow, "ndsi": ndsi})
    return pd.concat(map(pd.DataFrame, frames), ignore_index=True)


def point_study(folder, rows, more=""):
    """The config of a study with a point table and labels, and no rasters."""
    folder.mkdir(exist_ok=True)
    rows.drop(columns="snow").to_csv(folder / "ndsi.csv", index=False)
    rows.drop(columns="ndsi").dropna().to_csv(folder / "labels.csv", index=False)
    text = f"output = 'out'\n[rasters]\npaths = 'ndsi.csv'\n[labels]\npath = 'labels.csv'\n{more}"
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


def forest_and_meadow(days=60, seed=0, shape=(24, 30)):
    """NDSI and true snow by day. From west to east there is forest, meadow and desert.

    Forest reads 10 to 55 under snow. A meadow reads 75 to 90, and up to 35 when it is bare.
    """
    random, third = np.random.default_rng(seed), 3 * np.arange(shape[1]) // shape[1]
    size = days, *shape
    snow = (np.arange(days)[:, None, None] % 30 < random.integers(23, 27, shape)) & (third < 2)
    under_snow = np.where(third == 0, random.integers(10, 56, size), random.integers(75, 91, size))
    is_hazy = random.random(size) < np.choose(third, [0, 0.6, 0.04])
    codes = np.where(snow, under_snow, is_hazy * random.integers(10, 36, size))
    return np.where(random.random(size) < 0.3, 250, codes).astype("u1"), snow
