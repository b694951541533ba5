"""Decide when to calibrate, store calibration.json, and say which threshold the maps get.

The threshold itself is chosen by `Criterion.choose`, in calibration/criteria.py.
"""

from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from shutil import copyfile
from typing import TYPE_CHECKING, Any

from snowmap.archive import MAPS, Inventory
from snowmap.calibration.record import CalibrationRecord
from snowmap.common.files import content_hash, fingerprint, sha256, stamp
from snowmap.common.products import UNNAMED, satellite_at
from snowmap.common.summary import Summary
from snowmap.common.years import Span
from snowmap.config import Config
from snowmap.errors import CalibrationError, InputError, OutputError, some
from snowmap.incremental import Builder, Key, Kind, Made, Output, Target
from snowmap.mapping.thresholds import Thresholds
from snowmap.run_context import Run
from snowmap.steps.calibration_checks import note_if_poor, note_reasons_to_calibrate, remember_pairs
from snowmap.steps.full_snow_at_cameras import FullSnow
from snowmap.steps.join import Pairing
from snowmap.tables.fieldwork import Fieldwork

if TYPE_CHECKING:
    from snowmap.steps.choose_threshold import Calibrated

_TABLES, _JSON = ("pairs.csv", "dropped.csv", "roc.csv"), "calibration.json"


@dataclass(frozen=True)
class CalibrationFacts:
    document: dict[str, Any]  # calibration.json, as it was written
    days_without_rasters: list[date]  # labelled days that had no raster

    @cached_property
    def record(self) -> CalibrationRecord:
        return CalibrationRecord.of(self.document)


CALIBRATION = Kind(
    "calibration",
    CalibrationFacts,
    noun="calibration",
    patterns=(*_TABLES, _JSON),
    obeys_force=False,  # that would take in newer labels, and move a running series' threshold
    optional_files=_TABLES,
)
HASHES = Kind("class raster hash", str, is_cache=True)


def calibrate(run: Run, pairing: Pairing, full_snow: FullSnow) -> "Calibrated":
    """Choose the threshold from the labels as they are now, and store the calibration."""
    from snowmap.steps.choose_threshold import choose_threshold  # pandas is slow to import

    request, old = run.request, run.outputs(CALIBRATION).single
    is_asked_for = request.command == "calibrate"
    if old and old.record.name and not request.has_config:
        raise OutputError(
            f"{run.store.root}: this folder holds the calibration of {old.record.name}, "
            "which only its config may change.\nGive another output folder."
        )
    span = request.span if is_asked_for else Span()
    result = choose_threshold(pairing, full_snow, span, run.summary)
    unseen = result.dropped.query("reason == 'no raster that day'")["date"]
    days = sorted(unseen.dt.date.unique()) if pairing.from_rasters else []
    made = Made(
        CalibrationFacts(result.document, days),
        {name: run.scratch.text(text) for name, text in result.files().items()},
    )
    made_from = settings_to_keep(run)
    target = Target(Key(), made_from, {name: name for name in made.files}, settings_hash=made_from)
    run.builder.redo(CALIBRATION, target.key)
    run.update(CALIBRATION, [target], make=lambda _: made)
    if old and (was := old.record.thresholds) != (now := result.record.thresholds):
        change = f"from {was} to {now}" if str(was) != str(now) else f"in some places, at {now}"
        run.summary.say(
            "change", f"The threshold changed {change}.", previous_threshold=was.regional
        )
        if not is_asked_for:
            run.summary.note(f"The settings changed, and with them the threshold: {change}.")
    remember_pairs(run, result.record, pairing)
    return result


def calibration_is_due(run: Run) -> bool:
    """Whether this run has to calibrate. Newer labels alone never move a series' threshold."""
    old = run.outputs(CALIBRATION).get(Key())
    if run.request.command == "calibrate" or not (old and run.config.labels):
        return bool(run.config.labels)
    return settings_have_changed(run, old.record.made_from)


def settings_to_keep(run: Run) -> str:
    """The hash to store. It ignores the options of `calibrate`, so later runs keep its result."""
    as_written = run.request.as_written if run.request.command == "calibrate" else None
    return settings_fingerprint(as_written or run.config, run.builder)


def settings_have_changed(run: Run, stored: str) -> bool:
    configs = filter(None, (run.request.as_written, run.config))
    return stored not in (settings_fingerprint(config, run.builder) for config in configs)


def calibration_needs_rasters(run: Run, fieldwork: Fieldwork) -> bool:
    """Rasters give the pairs, the cameras' classes, or the full-snow NDSI of the maps."""
    if not run.config.labels:
        raise run.request.missing("a [labels] section", "calibration")
    config, ndsi_from = run.config, fieldwork.ndsi_from
    if ndsi_from == "rasters" or config.calibration.class_raster:
        return True
    has_weighted_maps = ndsi_from == "point table" and bool(run.outputs(MAPS))
    is_wanted = config.calibration.vary == "pixel" or has_weighted_maps
    return is_wanted and config.has_images and not run.request.read_only


def calibrate_if_due(
    run: Run, pairing: Pairing, full_snow: FullSnow, scenes: Inventory | None
) -> CalibrationRecord | None:
    """Calibrate if there is no calibration of these settings, and otherwise keep the stored one."""
    config, stored = run.config, run.outputs(CALIBRATION)
    if not config.labels:
        if run.request.has_config:  # without one, a command only adds to the folder
            run.update(CALIBRATION, [])
        return stored.single.record if stored.single else None
    if old := stored.get(Key()):
        _refuse_an_edited_file(run, old)
    if old and not calibration_is_due(run):
        _restore_a_deleted_file(run, old)
        if not run.dry_run:
            note_if_poor(run.summary, old.facts.record)
            awaited = old.facts.days_without_rasters
            have_arrived = bool(scenes and scenes.by_date.keys() & awaited)
            note_reasons_to_calibrate(run, old.facts.record, pairing, new_rasters=have_arrived)
        return old.facts.record
    try:
        return calibrate(run, pairing, full_snow).record
    except CalibrationError as error:
        if not (config.calibration.threshold and config.rasters):
            raise
        run.summary.note(f"The fixed threshold could not be evaluated. {error}")
        run.builder.remove(CALIBRATION, Key())
        return None


def settings_fingerprint(config: Config, builder: Builder) -> str:
    """A hash of the settings that calibration depends on. It ignores new labels and moved files."""
    sections = config.labels, config.cameras, config.rasters, config.calibration
    path, classes = config.calibration.class_raster, None
    if path and path.exists():
        digest = content_hash if path.suffix.lower() == ".vrt" else sha256  # with its sources
        classes = builder.cached(HASHES, Key(), str(stamp(path)), lambda: Made(digest(path)))
    return fingerprint([part and part.portable() for part in sections], classes, config.year_start)


def _refuse_an_edited_file(run: Run, old: Output[CalibrationFacts]) -> None:
    if Path(old.path(_JSON)).exists() and not run.store.has_file(old.record.files[_JSON]):
        raise OutputError(
            f"{old.path(_JSON)}: the file was changed after snowmap wrote it.\n"
            "To use a threshold of your own, set it under [calibration]. To restore the file, run "
            "snowmap calibrate."
        )


def _restore_a_deleted_file(run: Run, old: Output[CalibrationFacts]) -> None:
    """Write calibration.json again if it was deleted. Its tables cannot be restored."""
    record = old.record
    tables = [n for n in _TABLES if n in record.files and run.store.has_file(record.files[n])]

    def make(_: Target) -> Made[CalibrationFacts]:
        from snowmap.steps.choose_threshold import as_json

        files = {name: run.scratch.stage(partial(copyfile, old.path(name))) for name in tables}
        return Made(old.facts, files | {_JSON: run.scratch.text(as_json(old.facts.document))})

    names = {name: name for name in (*tables, _JSON)}
    run.update(CALIBRATION, [Target(Key(), record.made_from, names, record.made_from)], make=make)


def check_has_threshold(run: Run, purpose: str) -> None:
    if not run.config.has_threshold:
        needed = '[labels] to calibrate on, or a threshold or vary = "pixel" under [calibration]'
        raise run.request.missing(needed, purpose)


def thresholds_for_maps(
    run: Run, calibration: CalibrationRecord | None, full_snow: FullSnow, scenes: Inventory | None
) -> Thresholds:
    """The fixed threshold, or the calibration's, or else the default rule by pixel."""
    fixed = run.config.calibration.threshold
    if calibration and scenes and fixed in (None, calibration.threshold):
        _check_satellites(calibration, scenes, run.summary)
    if fixed:
        return Thresholds(fixed)
    if calibration:
        return calibration.thresholds
    assert full_snow.measurement, "check_has_threshold has passed"
    return full_snow.measurement.default_thresholds


def _check_satellites(
    calibration: CalibrationRecord, inventory: Inventory, summary: Summary
) -> None:
    calibrated_on = calibration.instrument
    for scene in inventory.scenes:
        if calibrated_on and scene.instrument not in (None, calibrated_on):
            raise InputError(
                f"{scene.path}: this is {scene.instrument}, and the threshold was calibrated on "
                f"{calibrated_on}.\n"
                f"Calibrate on {scene.instrument} data, in an output folder of its own."
            )
    used = {satellite_at(rank) for rank in {scene.rank for scene in inventory.scenes} - {UNNAMED}}
    if calibration.satellites and (new := sorted(used - set(calibration.satellites))):
        summary.note(f"The maps use {some(new)}, which gave none of the calibration's pairs.")
