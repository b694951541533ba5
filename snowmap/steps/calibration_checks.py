"""Reasons to calibrate again. A scheduled run reports them, but keeps its threshold."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec import to_builtins

from snowmap.archive.records import READINGS
from snowmap.calibration.record import CalibrationRecord
from snowmap.calibration.wording import warning
from snowmap.common.files import fingerprint, sha256, stamp
from snowmap.common.summary import Summary
from snowmap.common.years import Span
from snowmap.errors import ConfigError, InputError, some
from snowmap.incremental import Builder, Key, Kind, Made
from snowmap.run_context import Run
from snowmap.steps.join import Pairing
from snowmap.tables.fieldwork import Fieldwork
from snowmap.tables.packages import DESCRIPTOR

NEWER = Kind("newer tables", list[str], is_cache=True)
OTHER_PAIRS = Kind("other pairs", bool, is_cache=True)


def note_if_poor(summary: Summary, calibration: CalibrationRecord) -> None:
    if faults := warning(calibration):
        summary.note(f"The calibration is poor. {faults}")


def note_reasons_to_calibrate(
    run: Run, calibration: CalibrationRecord, pairing: Pairing, *, new_rasters: bool
) -> None:
    """Note the first reason. `new_rasters` is true if some arrived for labelled days."""
    found = _newer_tables(calibration, pairing.fieldwork, run.builder)
    if not found and new_rasters:
        found = "Rasters have arrived for labelled days since the calibration."
    if not found and _remembered(
        run, calibration, pairing, lambda: _pairs_differ(calibration, pairing)
    ):
        found = (
            "The pairs of labels and NDSI have changed since the calibration, as when a raster is "
            "corrected or the mask is edited."
        )
    if found:
        run.summary.note(f"{found} The threshold is kept; snowmap calibrate would use them.")


def remember_pairs(run: Run, calibration: CalibrationRecord, pairing: Pairing) -> None:
    """Record that the pairs match, so that the next run need not read the labels to check."""
    _remembered(run, calibration, pairing, lambda: False)


def _remembered(
    run: Run, calibration: CalibrationRecord, pairing: Pairing, differ: Callable[[], bool]
) -> bool:
    span, mask = _labelled_span(calibration), run.config.rasters and run.config.rasters.mask
    digests = [output.digest for key, output in run.outputs(READINGS).items() if key.day in span]
    inputs = pairing.fieldwork.fingerprint, digests, mask and mask.exists() and stamp(mask)
    made_from = fingerprint(inputs, to_builtins(calibration.counts))
    return run.builder.cached(OTHER_PAIRS, Key(), made_from, lambda: Made(differ()))


def _newer_tables(
    calibration: CalibrationRecord, fieldwork: Fieldwork, builder: Builder
) -> str | None:
    used: dict[str, str] = calibration.provenance.inputs  # hashes by name

    def find() -> Made[list[str]]:
        names = {Path(name).name for name in used}
        paths = {path for path in fieldwork.files if path.name != DESCRIPTOR}
        paths |= {path for path in fieldwork.package_files if path.name in names}
        return Made(sorted(p.name for p in paths if p.is_file() and sha256(p) not in used.values()))

    changed = builder.cached(NEWER, Key(), fingerprint(fieldwork.fingerprint, used), find)
    if not changed:
        return None
    return f"There are newer labels or cameras ({some(changed)}) than the calibration has seen."


def _pairs_differ(calibration: CalibrationRecord, pairing: Pairing) -> bool:
    """Whether the calibration's days would now give other pairs, as after a corrected raster."""
    labels, counts = calibration.labels, calibration.counts
    try:
        pairs = pairing.joined(_labelled_span(calibration)).pairs
    except (InputError, ConfigError):
        return False  # whatever needs the labels will name the fault
    # An option of `calibrate` may have moved the line between the two labels.
    is_comparable = labels.snow_from == pairing.fieldwork.settings.stated_snow_from
    now = Counter(zip(pairs.ndsi, pairs.snow & is_comparable, strict=True))
    then = Counter[tuple[float, bool]]()
    for ndsi, bare, snow in zip(counts.ndsi, counts.bare, counts.snow, strict=True):
        then[ndsi, False] += bare
        then[ndsi, is_comparable] += snow
    return now != then


def _labelled_span(calibration: CalibrationRecord) -> Span:
    return Span(calibration.labels.first, calibration.labels.last)
