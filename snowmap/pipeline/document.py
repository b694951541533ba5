"""From joined pairs to the calibration document and its tables."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd

from snowmap import __version__
from snowmap.calibration.assess import Method, assess, plain, thresholds_used
from snowmap.calibration.breakdowns import disagreeing
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.pairs import Pairs
from snowmap.codes import Array
from snowmap.config import CRITERION_LIMITS, Config
from snowmap.errors import CalibrationError, ConfigError, some
from snowmap.files import write_csv
from snowmap.ground.cameras import Cameras
from snowmap.ground.columns import Columns, is_coordinate
from snowmap.ground.export import csv_rows
from snowmap.ground.join import Joined
from snowmap.ground.labels import OWN
from snowmap.ground.privacy import holds_position, is_a_coordinate
from snowmap.products import UNNAMED, satellite_at
from snowmap.rasters.overlays import class_name
from snowmap.runtime.workspace import Scratch, Staged
from snowmap.years import SnowYear

FORMAT_VERSION = 1
_MOST_LEVELS = 30


@dataclass(frozen=True)
class Calibrated:
    document: dict[str, Any]  # calibration.json
    pairs: pd.DataFrame
    dropped: pd.DataFrame
    roc: pd.DataFrame

    def stage(self, scratch: Scratch) -> dict[str, Staged]:
        roc = self.roc.assign(simulated=1) if self.document["simulated"] else self.roc
        tables = {"pairs.csv": self.pairs, "dropped.csv": self.dropped, "roc.csv": roc}
        files = {
            name: scratch.stage(partial(write_csv, header=list(frame), rows=csv_rows(frame)))
            for name, frame in tables.items()
        }
        self.document["provenance"]["pairs_sha256"] = files["pairs.csv"].signature[2]
        text = json.dumps(self.document, indent=1, ensure_ascii=False, allow_nan=False)
        return files | {"calibration.json": scratch.text(text + "\n")}


def calibrate_joined(
    joined: Joined,
    config: Config,
    pixels: Array,
    *,
    cameras: Cameras | None = None,
    classes: Array | None = None,
    instrument: str | None = None,
    simulated: bool = False,
    screened: bool = True,
    inputs: Mapping[str, str] | None = None,
) -> Calibrated:
    """The calibration of these pairs.

    `pixels` number the pairs' pixels, and `classes` are those of the cameras' sites. `screened`
    says that max_qa applied to this NDSI. `inputs` are file names with their SHA-256.
    """
    frame, source = joined.pairs, some(joined.rows["file"].unique())
    if frame.empty:
        raise CalibrationError(f"{source}: {_no_pairs(joined, cameras)}")
    pairs, method = _pairs(joined, config, pixels, cameras, classes), _method(config)
    if method.vary == "season" and pairs.date is None:
        raise CalibrationError(f'{source}: vary = "season" needs dates.\nName the date column.')
    try:
        result, roc = assess(pairs, method)
    except CalibrationError as error:
        raise CalibrationError(f"{source}: {error}") from None
    camera, names = pd.factorize(frame["camera"])
    for row in result.get("varying", {}).get("classes", ()):
        row["name"] = class_name(row["class"], config.calibration.class_breaks)
    labels, mapped = config.labels, pairs.ndsi >= thresholds_used(pairs, result)
    document = {
        "format_version": FORMAT_VERSION,
        "name": config.name,
        "simulated": simulated or config.simulated or all(n.startswith("simulated") for n in names),
        **result,
        "cameras": len(names),
        "disagreeing_cameras": disagreeing(pairs, mapped, camera, _public(list(names), camera))
        if len(names) > 1
        else [],
        "labels": {
            "rows": len(joined.rows),
            "used": len(joined.rows) - sum(joined.counts.values()),
            "dropped": joined.counts,
            "snow_from": labels and labels.snow_from,
            "classes": labels and labels.classes,
            "first": None if pairs.date is None else str(pairs.date.min()),
            "last": None if pairs.date is None else str(pairs.date.max()),
            "months": [] if pairs.date is None else np.unique(pairs.month),
        },
        "instrument": instrument,
        "satellites": [
            satellite_at(int(rank)) for rank in np.unique(frame["rank"]) if rank != UNNAMED
        ],
        "provenance": {
            "inputs": dict(inputs or {}),
            "max_qa": config.rasters.max_qa if config.rasters and screened else None,
            "versions": {"snowmap": __version__, "python": python_version()}
            | {name: version(name) for name in ("numpy", "scipy", "pandas", "rasterio")},
        },
    }
    table = frame[["camera", "date", "snow", "ndsi"]].astype({"snow": int}).reset_index(drop=True)
    if not (table["ndsi"] % 1).any():
        table = table.astype({"ndsi": int})
    dropped = joined.dropped.assign(
        file=lambda rows: rows["file"].map(short_names(rows["file"].unique()))
    )
    return Calibrated(plain(document), table, dropped.reset_index(drop=True), pd.DataFrame(roc))


def _public(names: list[str], camera: Array) -> list[str]:
    """The cameras' ids, less those that are their positions."""
    first_rows = np.unique(camera, return_index=True)[1] + 2
    return [
        f"the camera on row {row} of pairs.csv" if holds_position(name) else name
        for name, row in zip(names, first_rows, strict=True)
    ]


def short_names(paths: Any) -> dict[Any, str]:
    """Files by name alone, with as many folders as it takes to tell them apart."""
    depth = 1
    while len({Path(path).parts[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return {path: "/".join(Path(path).parts[-depth:]) for path in paths}


def _no_pairs(joined: Joined, cameras: Cameras | None) -> str:
    counts = ", ".join(f"{n:,} {reason}" for reason, n in joined.counts.items())
    remedy = "Check that the labels' cameras and dates are those of the NDSI."
    if cameras and "unknown camera" in joined.counts:
        unknown = joined.dropped.query("reason == 'unknown camera'")["camera"].unique()
        remedy = (
            f"The labels have {some(unknown, 3)}, and the cameras {some(cameras.names, 3)}. "
            "Spell them alike."
        )
    return f"no pair is left. Dropped: {counts}.\n{remedy}"


def _method(config: Config) -> Method:
    own = config.calibration
    limits = own.model_dump(include=set(CRITERION_LIMITS), exclude_none=True)
    labels = config.labels
    snow_from = labels.least_snow if labels and labels.snow_from is not None else None
    return Method(
        Criterion(own.criterion, **limits), own.threshold, own.vary, snow_from, own.draws, own.seed
    )


def _pairs(
    joined: Joined, config: Config, pixels: Array, cameras: Cameras | None, classes: Array | None
) -> Pairs:
    frame = joined.pairs
    lon, lat, site = (frame[name].to_numpy() for name in ("lon", "lat", "site"))
    breakdowns = {name: _breakdown(name, frame, cameras) for name in config.calibration.breakdowns}
    if (frame["rank"] != UNNAMED).any():
        breakdowns = {"sensor": _levels(frame["rank"].astype(int).map(satellite_at))} | breakdowns
    latitude = float(np.nanmedian(lat)) if np.isfinite(lat).any() else None
    return Pairs(
        frame["ndsi"].to_numpy(float),
        frame["snow"].to_numpy(bool),
        pixels,
        None if frame["date"].isna().all() else frame["date"].to_numpy("datetime64[D]"),
        lon,
        lat,
        None if classes is None else np.r_[classes, np.nan][site],
        frame[["low", "high"]].to_numpy(),
        breakdowns,
        SnowYear.choose(config.year_start, latitude),
    )


def _breakdown(name: str, frame: pd.DataFrame, cameras: Cameras | None) -> tuple[Array, list[str]]:
    leak = ConfigError(
        f'breakdowns: "{name}" would put positions in the report.\nUse another column.'
    )
    if is_coordinate(name):
        raise leak
    column = _column(name, frame, cameras).astype(str)
    index, texts = pd.factorize(column, sort=True)
    if not all(re.fullmatch(r"([-+]?\d+([.,]\d+)?)?", text) for text in texts):
        if any(map(holds_position, texts)):
            raise leak
        return _levels(column)
    values = np.array([float(text.replace(",", ".") or "nan") for text in texts])[index]
    if is_a_coordinate(values, frame["lon"].to_numpy(), frame["lat"].to_numpy()):
        raise leak
    # A precise number may be a coordinate in a CRS that we do not know.
    precise = any(re.search(r"^[-+]?[1-9]\d{4,6}\b|[.,]\d\d[0-9]*[1-9]", text) for text in texts)
    return _quartiles(values) if len(texts) > 12 or precise else _levels(column)


def _column(name: str, frame: pd.DataFrame, cameras: Cameras | None) -> pd.Series:
    given = [] if cameras is None else list(cameras.columns)
    if OWN + name in frame:
        return frame[OWN + name].fillna("")
    if cameras and (own := Columns(cameras.source, given, {}, "cameras").named(name)):
        return pd.Series(np.r_[cameras.columns[own].to_numpy(object), [""]][frame["site"]])
    raise ConfigError(
        f'breakdowns: neither the labels nor the cameras have a column "{name}".\n'
        "Check its spelling."
    )


def _quartiles(values: Array) -> tuple[Array, list[str]]:
    breaks = sorted({float(f"{q:.3g}") for q in np.nanquantile(values, [0.25, 0.5, 0.75])})
    names = [class_name(n, breaks) for n in range(len(breaks) + 1)]
    index = np.where(np.isnan(values), len(names), np.digitize(values, breaks))
    return index, [*names, "(empty)"]


def _levels(column: pd.Series) -> tuple[Array, list[str]]:
    """A group for each text. Rare ones become "others"."""
    index, texts = pd.factorize(column.astype(str), sort=True)
    common = np.sort(np.argsort(-np.bincount(index), kind="stable")[:_MOST_LEVELS])
    places = np.full(len(texts), len(common))
    places[common] = range(len(common))
    return places[index], [*(texts[n] or "(empty)" for n in common), "(others)"]
