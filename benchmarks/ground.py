"""Gap filling and season dates against real cameras and stations.

Each site is left out of the labels in turn, and `covariates` then gives its days and its seasons.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import snowmap
from benchmarks.measure import SHARED, show
from snowmap.common.years import SnowYear
from snowmap.mapping.camera_tables import seasons_table
from snowmap.mapping.seasons import FilledDay, SeasonRule

LEAST_LABELLED_DAYS = 300  # of a snow year, for its dates to be compared


class Study(NamedTuple):
    name: str
    ndsi: Path
    cameras: Path
    labels: pd.DataFrame  # camera, date, label and the site that is held out together
    years: SnowYear


class Result(NamedTuple):
    days: pd.DataFrame
    seasons: pd.DataFrame


def tower_study() -> Study:
    folder = SHARED / "forest-towers"
    labels = pd.concat(pd.read_csv(path) for path in sorted(folder.glob("labels_*.csv"))).dropna()
    sites = pd.read_csv(folder / "cameras.csv").set_index("camera")["tower"]
    labels = labels.assign(label=labels["snow"] >= 3, site=labels["camera"].map(sites))
    return Study("Towers", folder / "ndsi.csv", folder / "cameras.csv", labels, SnowYear())


def maipo_study() -> Study:
    folder = SHARED / "maipo"
    labels = pd.read_csv(folder / "depths.csv", dtype={"station": str}).query("on_glacier == 0")
    stations = labels["station"]
    labels = labels.assign(camera=stations, site=stations, label=labels["depth_cm"] >= 5)
    return Study("Maipo", folder / "ndsi", folder / "stations.csv", labels, SnowYear(3, 1))


def towers(work: Path) -> None:
    if not SHARED.exists():
        show("Forest towers", "needs the real series")
        return
    study = tower_study()
    both = held_out(study, work, "both")
    show_filling(study, "both", both.days, most_wrong=0.062, worst_brier=0.055)
    show_filling(study, "past", held_out(study, work, "past").days, most_wrong=0.070)
    standard = with_labels(study, run_study(study, work, "[calibration]\nthreshold = 40").days)
    for title, days in (("the standard 40", standard), ("calibrated", both.days)):
        wrong = _wrong(days["label"], _nearest_clear_day(days, "both"))
        show(f"Towers, {title}, nearest clear day: all days wrong", f"{wrong:.1%}")
    _show_seasons(study, both.seasons)
    unseen = both.days.query("age_days > 0")
    shared_pixels = unseen.groupby(["site", "date"])["label"].agg(["size", "nunique"])
    differ = (shared_pixels.query("size == 2")["nunique"] == 2).mean()
    show("Towers: unseen days on which two labels in a pixel differ", f"{differ:.1%}")


def maipo(work: Path) -> None:
    if not SHARED.exists():
        show("Maipo", "needs the real series")
        return
    study = maipo_study()
    both = held_out(study, work, "both")
    show_filling(study, "both", both.days, most_wrong=0.062)
    show_filling(study, "past", held_out(study, work, "past").days)
    _show_seasons(study, both.seasons)


def study_config(study: Study, work: Path, sections: str) -> Path:
    config = work / f"{study.name}.toml"
    config.write_text(
        f"output = '{study.name}'\n[rasters]\npaths = '{study.ndsi}'\n"
        f"[cameras]\npath = '{study.cameras}'\n{sections}"
    )
    return config


def run_study(study: Study, work: Path, sections: str) -> snowmap.Covariates:
    config = study_config(study, work, sections)
    if "[labels]" in sections:
        snowmap.calibrate(config)
    return snowmap.covariates(config)


def held_out(study: Study, work: Path, fill: str, more: str = "") -> Result:
    days, seasons = [], []
    for site, theirs in study.labels.groupby("site"):
        others = study.labels[study.labels["site"] != site]
        others[["camera", "date"]].assign(snow=others["label"]).to_csv(work / "l.csv", index=False)
        found = run_study(study, work, f"[labels]\npath = 'l.csv'\n[gaps]\nfill = '{fill}'\n{more}")
        days.append(found.days[found.days["camera"].isin(theirs["camera"])])
        seasons.append(found.seasons[found.seasons["camera"].isin(theirs["camera"])])
    return Result(with_labels(study, pd.concat(days)), pd.concat(seasons))


def with_labels(study: Study, days: pd.DataFrame) -> pd.DataFrame:
    labels = study.labels[["camera", "label", "site"]].assign(
        date=pd.to_datetime(study.labels["date"])
    )
    return days.astype({"date": labels["date"].dtype}).merge(labels, how="left")


def _nearest_clear_day(days: pd.DataFrame, fill: str) -> pd.Series:
    """The usual method, by pandas alone."""
    seen = days[days["age_days"] == 0]
    nearest = pd.merge_asof(
        days[["camera", "date"]].reset_index().sort_values("date"),
        seen[["camera", "date", "snow"]].sort_values("date"),
        on="date",
        by="camera",
        direction="nearest" if fill == "both" else "backward",
        tolerance=pd.Timedelta(days=30),
    )
    return nearest.set_index("index")["snow"].reindex(days.index)


def _wrong(label: pd.Series, snow: pd.Series) -> float:
    judged = label.notna() & snow.notna()
    return float((label[judged].astype(int) != snow[judged]).mean())


def show_filling(
    study: Study,
    fill: str,
    days: pd.DataFrame,
    most_wrong: float | None = None,
    worst_brier: float | None = None,
    title: str = "",
) -> None:
    title, unseen = (
        title or f"{study.name}, {fill}",
        days["label"].where(days["age_days"].fillna(0) > 0),
    )
    wrong, usual = _wrong(unseen, days["snow"]), _wrong(unseen, _nearest_clear_day(days, fill))
    value = f"{wrong:.2%} of {unseen.count():,} ({usual:.2%})"
    show(f"{title}: unseen days wrong (usual method)", value, *goal(wrong, most_wrong, ".1%"))
    show(f"{title}: all days wrong", f"{_wrong(days['label'], days['snow']):.2%}")
    brier = ((days["snow_probability"] - days["label"].astype(float)) ** 2).mean()
    show(f"{title}: Brier score over all days", f"{brier:.4f}", *goal(brier, worst_brier, ".3f"))


def goal(value: float, most: float | None, style: str) -> Iterable[object]:
    return () if most is None else (f"at most {most:{style}}", value <= most)


def _show_seasons(study: Study, mapped: pd.DataFrame) -> None:
    """Against the labels' own seasons by the same rule, with the nearest label on missing days."""
    labels = study.labels.assign(date=pd.to_datetime(study.labels["date"]))
    series = labels.pivot(index="date", columns="camera", values="label").astype(float).asfreq("D")
    whole = series.interpolate("nearest", limit_area="inside").fillna(255).to_numpy(np.uint8)
    calendar = series.index.to_numpy("datetime64[D]")
    filled = [FilledDay(day, day != 255, np.zeros(len(day), bool)) for day in whole]
    never_moved = np.zeros(whole.shape, bool)
    real = seasons_table(series.columns, calendar, filled, never_moved, study.years, SeasonRule())
    labelled = labels.groupby(["camera", labels["date"].map(study.years.of)]).size()
    winters = labelled.index[labelled >= LEAST_LABELLED_DAYS]
    ours, theirs = (t.set_index(["camera", "snow_year"]).loc[winters] for t in (mapped, real))
    for name in ("snow_on", "snow_off", "snow_days"):
        errors = (ours[name] - theirs[name]).dropna()
        errors = errors if name == "snow_days" else errors.dt.days
        show(
            f"{study.name}, {name}: bias, mean and median absolute error",
            f"{errors.mean():+.1f}, {errors.abs().mean():.1f}, {errors.abs().median():.1f} days",
            f"{len(errors)} winters",
        )
