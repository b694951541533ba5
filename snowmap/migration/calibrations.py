"""Calibrations that earlier releases made."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from snowmap.common.files import fingerprint, read_text, sha256
from snowmap.config import Config
from snowmap.incremental import Key
from snowmap.mapping.full_snow import GROUNDS, Ground, is_ground, of_series
from snowmap.migration.format_1 import UNADOPTED
from snowmap.run_context import Run
from snowmap.steps.calibrate import CALIBRATION, settings_fingerprint
from snowmap.tables.privacy import holds_position

_DEEPEST = 12  # folders
_STEEPEST = 3  # NDSI units a day, in thresholds that vary by season


def adopt_calibration(run: Run) -> None:
    """Give a calibration of 0.1.0 today's fingerprint, if this config is the one behind it."""
    config, old = run.request.as_written, run.store.records(CALIBRATION.name).get(Key())
    if not (config and old and old.made_from.startswith(UNADOPTED)):
        return
    if old.made_from.removeprefix(UNADOPTED) in _old_fingerprints(config, run.request.source):
        made_from = settings_fingerprint(config, run.builder)
        record = replace(old, made_from=made_from, settings_hash=made_from)
        run.store.put(CALIBRATION.name, Key(), record, with_any_commit=True)


def _old_fingerprints(config: Config, source: str) -> Iterator[str]:
    """0.1.0 spelt paths from the output folder, so try each depth that this may have had."""
    sections = config.labels, config.cameras, config.rasters, config.calibration
    settings = [section and section.model_dump(exclude_defaults=True) for section in sections]
    classes = config.calibration.class_raster
    digest = classes and classes.exists() and sha256(classes)
    text, absolute = read_text(Path(source)), set[Path]()

    def spelt(value: Any, earlier_root: Path) -> Any:
        if isinstance(value, list):
            return [spelt(item, earlier_root) for item in value]
        if isinstance(value, dict):
            return {key: spelt(item, earlier_root) for key, item in value.items()}
        if not isinstance(value, Path):
            return value
        root = config.output
        if value.as_posix() in text:
            root = earlier_root
            absolute.add(value)
        folder = os.path.relpath(value.parent, root) if value.drive == root.drive else value.parent
        return f"{folder}/{value.name}"

    yield fingerprint(spelt(settings, config.output), digest, config.year_start)
    for shared in {folder for path in absolute for folder in path.parents}:
        for depth in range(_DEEPEST):
            root = shared.joinpath(*["any folder"] * depth)
            yield fingerprint(spelt(settings, root), digest, config.year_start)


def adopt_weights(run: Run) -> None:
    """Find which ground taught the weights of a calibration by 0.2.0. Its file does not change."""
    old = run.outputs(CALIBRATION).get(Key())
    filling = old and old.facts.document.get("filling")
    if not (old and filling) or "ground" in filling["both"]:
        return
    pairs = old.record.files.get("pairs.csv")
    ground = (
        _ground_of(run.store.root / pairs.name) if pairs and run.store.has_file(pairs) else None
    )
    for fill in ("both", "past"):
        filling[fill]["ground"] = ground if filling[fill]["used"] == "learned" else None
    record = replace(old.record, facts=msgpack.encode(old.facts))
    run.store.put(CALIBRATION.name, Key(), record, with_any_commit=True)


def _ground_of(pairs: Path) -> Ground | None:
    """Forest cameras teach a lean to snow, so even a few of them rule open ground out."""
    readings = defaultdict(list)
    for row in csv.DictReader(read_text(pairs).splitlines(keepends=True)):
        readings[row["camera"]].append(int(row["ndsi"]))
    cameras = np.concatenate(
        [of_series(np.array([ndsi], np.uint8).T) for ndsi in readings.values()]
    )
    in_forest, in_the_open = (is_ground(cameras, ground).sum() for ground in GROUNDS)
    if in_forest:
        return "forest" if in_forest >= in_the_open else None
    return "open" if in_the_open else None


def note_old_faults(run: Run) -> None:
    """What a stored calibration may have that a new one would not."""
    config, facts = run.config, run.outputs(CALIBRATION).single
    if not (facts and facts.record.provenance.versions["snowmap"].startswith(("0.1.", "0.2."))):
        return
    is_filled, filling = config.gaps or config.season or config.covariates, facts.record.filling
    results = (filling.both, filling.past) if filling else ()
    if is_filled and any(one.used == "learned" and not one.ground for one in results):
        run.summary.note(
            "No one kind of ground taught the stored weights for gap filling, so the defaults are "
            "used. snowmap calibrate would learn them again, and choose the threshold again."
        )
    if is_filled and "filling" not in facts.document:
        run.summary.note(
            "The stored calibration has no weights for gap filling, so the defaults are used. "
            "snowmap calibrate would learn them, and choose the threshold again."
        )
    groups = [row.group for rows in facts.record.breakdowns.values() for row in rows]
    names = [group for group in groups if not re.search(r"^below | to | and above$", group)]
    steps = [abs(today - before) for before, today in pairwise(facts.record.thresholds.by_day)]
    faults = {
        "a breakdown that gives positions away": any(map(holds_position, names)),
        "steps in its thresholds, which show as false snowfalls": max(steps, default=0) > _STEEPEST,
    }
    for fault in filter(faults.__getitem__, faults):
        run.summary.note(f"The stored calibration has {fault}. Run snowmap calibrate.")
