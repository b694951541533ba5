"""Open the output folders of earlier releases. No other package knows their formats."""

from contextlib import suppress
from pathlib import Path

from snowmap.errors import ConfigError, InputError
from snowmap.incremental import Key
from snowmap.incremental.state import FORMAT_VERSION, State, read_state
from snowmap.incremental.store import STATE, Found
from snowmap.mapping.thresholds import Thresholds
from snowmap.migration.calibrations import adopt_calibration, adopt_weights
from snowmap.migration.format_1 import hash_rasters, read_journal
from snowmap.migration.format_2 import UNFINISHED, OldState, upgrade
from snowmap.migration.zones import adopt_regions
from snowmap.run_context import Run
from snowmap.steps.calibrate import CALIBRATION


def load_state(root: Path) -> Found:
    """A folder's state in today's format. It is stored as that with the run's first change."""
    if not (root / STATE).exists():
        return read_journal(root) or Found(State())
    state = read_state(root / STATE, State)
    if state.format_version < FORMAT_VERSION:
        state = upgrade(read_state(root / STATE, OldState))
    return Found(state)


def finish_migration(run: Run) -> None:
    """The part that needs the settings and the rasters."""
    adopt_calibration(run)
    adopt_weights(run)
    if not (run.store.records(UNFINISHED) and run.config.has_images):
        return
    hash_rasters(run)
    fixed, stored = run.config.calibration.threshold, run.outputs(CALIBRATION).single
    thresholds = stored.record.thresholds if stored and not fixed else Thresholds(fixed or 1)
    with suppress(InputError, ConfigError):  # any step that needs the region will name its fault
        adopt_regions(run, thresholds)
        run.store.put(UNFINISHED, Key(), None)
