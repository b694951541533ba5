"""Calibrations that earlier releases made."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from snowmap.common.files import fingerprint, read_text, sha256
from snowmap.config import Config
from snowmap.incremental import Key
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


def note_old_faults(run: Run) -> None:
    """What a stored calibration may have that a new one would not."""
    config, facts = run.config, run.outputs(CALIBRATION).single
    if not (facts and facts.record.provenance.versions["snowmap"].startswith(("0.1.", "0.2."))):
        return
    if "filling" not in facts.document and (config.gaps or config.season or config.covariates):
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
