"""Open the output folders of earlier releases. No other package knows their formats."""

from pathlib import Path

from snowmap.build.state import FORMAT_VERSION, State, read_state
from snowmap.build.store import STATE, Found


def load_state(root: Path) -> Found:
    """A folder's state in today's format. It is stored as that with the run's first change."""
    if (root / STATE).exists():
        state = read_state(root / STATE, State)
        if state.format_version == FORMAT_VERSION:
            return Found(state)
        from snowmap.migration.format_2 import OldState, upgrade

        return Found(upgrade(read_state(root / STATE, OldState)))
    from snowmap.migration.format_1 import read_journal

    return read_journal(root) or Found(State())
