"""Thresholds by pixel, and learned weights on other ground: their errors, time and memory."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import snowmap
from benchmarks import basin, granules, ground, speed, tiles
from benchmarks.measure import SHARED, config, in_turn, ratio, show
from benchmarks.measure import snowmap as command
from snowmap.common.years import SnowYear
from tests.simulation import daily_codes

RULES = {
    "threshold 40": "threshold = 40",
    "threshold 10": "threshold = 10",
    "by pixel, no labels": "vary = 'pixel'",
}


def pixel_errors(work: Path) -> None:
    if not SHARED.exists():
        show("Thresholds by pixel", "needs the real series")
        return
    towers, maipo = ground.tower_study(), ground.maipo_study()
    network = _network(work, towers, maipo)
    for study in (towers, maipo, network, _western_us()):
        for name, rule in RULES.items():
            days = ground.run_study(study, work, f"[calibration]\n{rule}").days
            most = (
                {"Network": 0.043, "Western US": 0.02}.get(study.name) if "pixel" in name else None
            )
            _show_errors(study, name, ground.with_labels(study, days), most)
    for name, rule, most in (("one threshold", "", None), ("by pixel", "vary = 'pixel'", 0.046)):
        days = ground.held_out(network, work, "both", f"[calibration]\n{rule}").days
        _show_errors(network, f"{name}, with labels", days, most)
    for study in (towers, maipo):
        days = ground.held_out(study, work, "both", "[calibration]\nvary = 'pixel'").days
        ground.show_filling(study, "both", days, most_wrong=0.062, title=f"{study.name}, by pixel")
    _forest_weights_in_the_open(work, towers)


def _network(work: Path, towers: ground.Study, maipo: ground.Study) -> ground.Study:
    """The towers and Maipo as one point table."""
    readings = [
        pd.read_csv(towers.ndsi, parse_dates=["date"]),
        snowmap.extract(maipo.ndsi, maipo.cameras),
    ]
    pd.concat(readings).to_csv(work / "network.csv", index=False)
    stations = pd.read_csv(maipo.cameras, dtype={"station": str}).rename(
        columns={"station": "camera"}
    )
    cameras = pd.concat([pd.read_csv(towers.cameras), stations])[["camera", "lat", "lon"]]
    cameras.to_csv(work / "network-cameras.csv", index=False)
    labels = pd.concat([towers.labels, maipo.labels], ignore_index=True)
    return ground.Study(
        "Network", work / "network.csv", work / "network-cameras.csv", labels, towers.years
    )


def _western_us() -> ground.Study:
    folder = SHARED / "western-us"
    depths = pd.read_csv(folder / "depths.csv").dropna(subset="snwd_cm")
    labels = depths.assign(
        camera=depths["station"], site=depths["station"], label=depths["snwd_cm"] >= 3
    )
    return ground.Study("Western US", folder / "ndsi", folder / "stations.csv", labels, SnowYear())


def _show_errors(study: ground.Study, rule: str, days: pd.DataFrame, most: float | None) -> None:
    """The network is judged by its mean site, and the others by all their clear days."""
    clear = days[days["label"].notna() & (days["age_days"] == 0).fillna(False)]
    wrong = (clear["label"].astype(int) != clear["snow"]).astype(float)
    if study.name == "Network":
        title, error = "the mean site's error", wrong.groupby(clear["site"]).mean().mean()
    else:
        title, error = "clear days wrong", wrong.mean()
    show(f"{study.name}, {rule}: {title}", f"{error:.2%}", *ground.goal(error, most, ".1%"))


def _forest_weights_in_the_open(work: Path, towers: ground.Study) -> None:
    """Hide clear pixels of the Great Basin, Rockies and Plains, and fill those that are open."""
    towers.labels[["camera", "date"]].assign(snow=towers.labels["label"]).to_csv(
        work / "l.csv", index=False
    )
    learned = snowmap.calibrate(ground.study_config(towers, work, "[labels]\npath = 'l.csv'"))
    codes = daily_codes(sorted(SHARED.glob("western-us/ndsi/2023*")))[:, 100:356, 200:]
    hidden = np.zeros(codes.shape, bool)
    for day in range(7, 25, 3):
        hidden[day] = (codes[day] <= 100) & (codes[(day + 11) % len(codes)] == 250)
    snow_readings = pd.DataFrame(codes.reshape(len(codes), -1)).where(
        lambda v: (v > 0) & (v <= 100)
    )
    is_open = (snow_readings.quantile(0.9) >= 75).to_numpy().reshape(codes.shape[1:])
    dates = {"time": pd.date_range("2023-01-01", periods=len(codes))}
    cube = xr.DataArray(np.where(hidden, 250, codes), dates, ("time", "y", "x"))
    bare, false_snow = hidden & is_open & (codes < learned.threshold), []
    for method in (learned, learned.threshold):
        filled = snowmap.fill_gaps(cube, method)["snow"].to_numpy()[bare]
        false_snow.append((filled[filled != 255] == 1).mean())
    times = false_snow[0] / false_snow[1]
    value = f"{times:.2f} ({false_snow[0]:.1%} / {false_snow[1]:.1%})"
    show(
        "False snow in the open: forest weights / the defaults",
        value,
        *ground.goal(times, 1.25, "g"),
    )


def pixel_speed(work: Path) -> None:
    source = speed.tiles_in(work)
    _compare(work, "120 tiles", source)
    _compare(work, "120 tiles, with filling", source, "[gaps]")
    _compare(work, "1,200 tiles", tiles.repeat(source, work / "pixel-long", 1200), times=1)
    _compare(work, "A stack of 370 days", basin.write_stack(work / "pixel-stack.tif", 370))
    if SHARED.exists():
        _compare(work, "365 granules", granules.write_granules(work / "pixel-year", granules.DAYS))
        _compare(work, "803 small files", SHARED / "andes-basin/ndsi")
        _compare(work, "Maipo, with filling", SHARED / "maipo/ndsi", "[gaps]")
    for days in (speed.DAYS, 10 * speed.DAYS):
        rasters = tiles.repeat(source, work / f"pixel-{days}", days)
        run = command(
            "calibrate", _config(work / f"measured-{days}", rasters, "vary = 'pixel'"), watch=True
        )
        show(f"Measuring {days:,} tiles", f"{run.megabytes:,.0f} MB, {run.seconds:.1f} s")


def _config(out: Path, rasters: Path, rule: str, more: str = "") -> Path:
    settings = config(out, rasters, more)
    settings.write_text(settings.read_text().replace("threshold = 41", rule))
    return settings


def _compare(work: Path, what: str, rasters: Path, more: str = "", times: int = 5) -> None:
    settings = _config(work / "by-pixel", rasters, "threshold = 40", more)
    text = settings.read_text()
    texts = [text, text.replace("threshold = 40", "vary = 'pixel'")]
    fixed, by_pixel = in_turn(settings, texts, times)
    ratio(f"{what}: a first run by pixel / at 40", by_pixel, fixed, most=1.33)
