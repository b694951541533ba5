"""Choose the threshold from the joined pairs, and make calibration.json and its tables."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd
from msgspec import convert

from snowmap.calibration.assess import Method, choose_and_assess, plain, thresholds_used
from snowmap.calibration.breakdowns import disagreeing
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.filling_wording import filling_headline
from snowmap.calibration.pairs import Pairs
from snowmap.calibration.pixel_wording import recommendation
from snowmap.calibration.record import CalibrationRecord, Varying, thresholds_of
from snowmap.calibration.wording import caution, headline
from snowmap.common.arrays import Array
from snowmap.common.files import expand, sha256
from snowmap.common.products import UNNAMED, satellite_at
from snowmap.common.summary import Summary
from snowmap.common.years import SnowYear, Span
from snowmap.config import CRITERION_LIMITS, Config
from snowmap.errors import CalibrationError, count, some
from snowmap.mapping.seasons import year_to_suit
from snowmap.rasters.overlays import class_name
from snowmap.steps.breakdown_groups import column_groups, public_names, text_groups, users_column
from snowmap.steps.calibration_checks import note_if_poor
from snowmap.steps.full_snow_at_cameras import FullSnow
from snowmap.steps.join import Pairing
from snowmap.steps.learn_weights import filling_of
from snowmap.tables.cameras import Cameras
from snowmap.tables.export import csv_text
from snowmap.tables.join import Joined
from snowmap.tables.labels import PAIRS_COLUMNS
from snowmap.tables.privacy import holds_position
from snowmap.version import __version__

FORMAT_VERSION = 1
_HEADLINE = "threshold threshold_ci confusion accuracy sensitivity specificity auc simulated"


@dataclass(frozen=True)
class Calibrated:
    document: dict[str, Any]  # calibration.json
    record: CalibrationRecord  # the same, typed
    pairs: pd.DataFrame
    dropped: pd.DataFrame
    roc: pd.DataFrame
    pairs_csv: str

    def files(self) -> dict[str, str]:
        """The text of each output file, by name."""
        return {
            "pairs.csv": self.pairs_csv,
            "dropped.csv": csv_text(self.dropped),
            "roc.csv": csv_text(
                self.roc.assign(simulated=1) if self.record.simulated else self.roc
            ),
            "calibration.json": as_json(self.document),
        }


def as_json(document: dict[str, Any]) -> str:
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def choose_threshold(
    pairing: Pairing, full_snow: FullSnow, span: Span, summary: Summary
) -> Calibrated:
    """Calibrate on the labels of these dates, and say what was found. Nothing is stored."""
    joined, config = pairing.joined(span), pairing.config
    fieldwork, class_raster = pairing.fieldwork, config.calibration.class_raster
    if class_raster and not (pairing.from_rasters or fieldwork.camera_table):
        raise fieldwork.request.missing("a [cameras] section", 'vary = "class"')
    cameras = fieldwork.cameras if pairing.from_rasters else fieldwork.camera_table
    frame, source = joined.pairs, some(joined.rows["file"].unique())
    if frame.empty:
        raise CalibrationError(f"{source}: {_no_pairs(joined, cameras)}")
    classes = pairing.site_classes if class_raster else None
    pairs = _pairs(joined, config, pairing.pixel_groups(frame), cameras, classes)
    method = _method(config, full_snow.id)
    if fieldwork.ndsi_from != "labels" or method.vary == "pixel":
        pairs = replace(pairs, full_snow=full_snow.at_pairs(pairing, frame))
    if method.vary == "season" and pairs.date is None:
        raise CalibrationError(f'{source}: vary = "season" needs dates.\nName the date column.')
    try:
        result, roc = choose_and_assess(pairs, method)
    except CalibrationError as error:
        raise CalibrationError(f"{source}: {error}") from None
    camera, names = pd.factorize(frame["camera"])
    for row in result.get("varying", {}).get("classes", ()):
        row["name"] = class_name(row["class"], config.calibration.class_breaks)
    labels, mapped = config.labels, pairs.ndsi >= thresholds_used(pairs, result)
    worst_cameras = disagreeing(pairs, mapped, camera, public_names(list(names), camera))
    simulated = pairing.simulated or all(name.startswith("simulated") for name in names)
    files = [*fieldwork.label_files, *([Path(cameras.source)] if cameras else [])]
    if config.rasters:
        files += [path for entry in config.rasters.tables for path in expand(entry)]
    names_of_files = short_names(path for path in files if path.is_file())
    thresholds = thresholds_of(result["threshold"], convert(result.get("varying"), Varying | None))
    pairs_table = _pairs_table(frame, cameras, config.calibration.breakdowns)
    pairs_csv = csv_text(pairs_table)
    document = {
        "format_version": FORMAT_VERSION,
        "name": config.name,
        "simulated": simulated or config.simulated,
        **result,
        "filling": filling_of(joined, pairs, method, thresholds, pairing),
        "cameras": len(names),
        "ndsi_from": fieldwork.ndsi_from,
        "disagreeing_cameras": worst_cameras if len(names) > 1 else [],
        "labels": {
            "rows": len(joined.rows),
            "used": len(joined.rows) - sum(joined.counts.values()),
            "dropped": joined.counts,
            "accepted": joined.rows["accepted"].sum(),
            "accepted_pairs": frame["accepted"].sum(),
            "exclude": labels and list(labels.exclude),
            "snow_from": labels and labels.stated_snow_from,
            "unit": next(iter(fieldwork.labels.units), None),
            "classes": labels and labels.classes,
            "first": None if pairs.date is None else str(pairs.date.min()),
            "last": None if pairs.date is None else str(pairs.date.max()),
            "months": [] if pairs.date is None else np.unique(pairs.month),
        },
        "instrument": pairing.instrument,
        "products": [product._asdict() for product in sorted(pairing.products, key=str)],
        "satellites": [
            satellite_at(int(rank)) for rank in np.unique(frame["rank"]) if rank != UNNAMED
        ],
        "provenance": {
            "inputs": {
                f"table {number}" if holds_position(name) else name: sha256(path)
                for number, (path, name) in enumerate(names_of_files.items(), 1)
            },
            "max_qa": config.rasters.max_qa
            if config.rasters and not fieldwork.labels.has_ndsi
            else None,
            "versions": {"snowmap": __version__, "python": python_version()}
            | {name: version(name) for name in ("numpy", "scipy", "pandas", "rasterio")},
            "pairs_sha256": hashlib.sha256(pairs_csv.encode()).hexdigest(),
        },
    }
    dropped = joined.dropped.assign(
        file=lambda rows: rows["file"].map(short_names(rows["file"].unique()))
    )
    document, dropped = plain(document), dropped.reset_index(drop=True)
    record = CalibrationRecord.of(document)
    calibrated = Calibrated(document, record, pairs_table, dropped, pd.DataFrame(roc), pairs_csv)
    _announce(summary, config, calibrated)
    return calibrated


def _announce(summary: Summary, config: Config, result: Calibrated) -> None:
    calibration = result.record
    labels, pairs = calibration.labels, calibration.n
    dropped = ", ".join(f"{n:,} {reason}" for reason, n in labels.dropped.items()) or "none"
    rows = labels.rows
    line = f"{count(rows, 'label row')} gave {count(pairs, 'pair')}. Dropped: {dropped}."
    summary.say("pairs", line, label_rows=rows, n=pairs, dropped=labels.dropped)
    facts = {name: result.document[name] for name in _HEADLINE.split()}
    held_out = calibration.held_out.accuracy
    summary.say("threshold", headline(calibration), **facts, held_out_accuracy=held_out)
    if doubt := caution(calibration):
        summary.say("caution", doubt)
    if advice := recommendation(calibration):
        summary.say("advice", advice)
    named = {name.casefold() for name in config.calibration.breakdowns}
    for by, groups in calibration.breakdowns.items():
        if len(groups) == 1 and by.casefold() in named:
            summary.note(
                f'There is no breakdown by "{by}", because all the pairs fall in one group. '
                "Only days on which the ground was seen give pairs."
            )
    if calibration.filling:
        gaps = config.filling
        line = filling_headline(calibration.filling, gaps.fill, gaps.max_days)
        summary.say("filling", line, weights=calibration.filling.of(gaps.fill).used)
    note_if_poor(summary, calibration)


def _pairs_table(frame: pd.DataFrame, cameras: Cameras | None, kept: list[str]) -> pd.DataFrame:
    table = frame[PAIRS_COLUMNS].astype({"snow": int, "ndsi": int}).reset_index(drop=True)
    for name in kept:
        if name.casefold() not in table.columns.str.casefold():
            table[name] = users_column(name, frame, cameras).to_numpy(object)
    # So that a calibration from this table still counts the accepted suggestions.
    if frame["accepted"].any() and "source" not in table.columns.str.casefold():
        table["source"] = np.where(frame["accepted"], "accepted", "")
    return table


def short_names(files: Iterable[Any]) -> dict[Any, str]:
    """Files by name alone, with as many folders as it takes to tell them apart."""
    paths, depth = list(files), 1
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
    if "imprecise position" in joined.counts:
        remedy = "Ask the package's publisher for the positions before they were rounded."
    return f"no pair is left. Dropped: {counts}.\n{remedy}"


def _method(config: Config, measurement: str) -> Method:
    settings, labels = config.calibration, config.labels
    limits = settings.model_dump(include=set(CRITERION_LIMITS), exclude_none=True)
    criterion = Criterion(settings.criterion, **limits)
    snow_from = labels.least_snow if labels and labels.snow_from is not None else None
    return Method(
        criterion,
        settings.threshold,
        settings.vary,
        snow_from,
        settings.draws,
        settings.seed,
        measurement,
    )


def _pairs(
    joined: Joined, config: Config, pixels: Array, cameras: Cameras | None, classes: Array | None
) -> Pairs:
    frame = joined.pairs
    lon, lat, site = (frame[name].to_numpy() for name in ("lon", "lat", "site"))
    breakdowns = {
        name: column_groups(name, frame, cameras, pixels) for name in config.calibration.breakdowns
    }
    if (frame["rank"] != UNNAMED).any():
        sensors = text_groups(frame["rank"].astype(int).map(satellite_at))
        breakdowns = {"sensor": sensors} | breakdowns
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
        _snow_year(frame, config.year_start),
    )


def _snow_year(pairs: pd.DataFrame, start: str | None) -> SnowYear:
    if start or pairs["lat"].notna().any():
        return SnowYear.choose(start, pairs["lat"].median())
    snow = pairs["snow"].to_numpy(bool)
    return year_to_suit(pairs["date"].to_numpy(), snow, np.ones_like(snow))
