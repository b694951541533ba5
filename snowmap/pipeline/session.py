"""What the stages of one run share."""

import os
from dataclasses import astuple, dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snowmap.config import Config
from snowmap.errors import ConfigError, UnreadableError
from snowmap.files import fingerprint, sha256, stamp
from snowmap.rasters.grid import Grid
from snowmap.runtime.progress import log
from snowmap.runtime.tasks import Runner
from snowmap.runtime.workspace import Workspace
from snowmap.years import Span

if TYPE_CHECKING:
    from snowmap.pipeline.ground import Ground
    from snowmap.pipeline.inventory import Inventory


@dataclass
class Summary:
    """What a command found and did."""

    command: str
    output: str
    facts: dict[str, Any] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)  # the facts, in words
    notes: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # file -> cause
    stale: bool = False

    @property
    def status(self) -> int:
        """The exit status: 0, 1 if some files failed, or 3 if the source is stale."""
        return 3 if self.stale else 1 if self.failed else 0

    def say(self, line: str, **facts: Any) -> None:
        self.lines.append(line)
        self.facts |= facts

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def to_dict(self) -> dict[str, Any]:
        failed = [{"file": file, "cause": cause} for file, cause in self.failed.items()]
        head = {"command": self.command, "status": self.status, "output": self.output}
        return head | self.facts | {"failed": failed, "stale": self.stale, "notes": self.notes}


@dataclass
class Session:
    config: Config
    source: str  # the config file, for messages
    workspace: Workspace
    runner: Runner
    summary: Summary
    span: Span = field(default_factory=Span)
    configured: bool = True  # by a file; without one, each command adds to the folder
    _folders: dict[str, str] = field(default_factory=dict)
    _grids: dict[Grid, str] = field(default_factory=dict)

    @cached_property
    def inventory(self) -> "Inventory":
        from snowmap.pipeline.inventory import Inventory

        return Inventory(self)

    @cached_property
    def ground(self) -> "Ground":
        from snowmap.pipeline.ground import Ground  # pandas is slow to import

        return Ground(self)

    def missing(self, section: str, purpose: str) -> ConfigError:
        return ConfigError(
            f"{self.source}: {purpose} needs {section}.\nAdd it; configs/template.toml shows how."
        )

    def fail(self, path: str, cause: str) -> None:
        if path not in self.summary.failed:
            log.warning("%s: %s", path, cause)
        self.summary.failed[path] = cause

    def succeeded(self, result: object) -> bool:
        """Whether a task's result is one. If it is a bad file instead, leave that file out."""
        if isinstance(result, UnreadableError):
            self.fail(result.path, result.reason)
            self.inventory.leave_out(result.path)
        return not isinstance(result, UnreadableError)

    def relative(self, path: str | Path) -> str:
        """A path from the output folder, so that the project can be moved as a whole."""
        folder, name = os.path.split(path)
        if folder not in self._folders:
            same_drive = Path(folder).drive == self.workspace.root.drive
            self._folders[folder] = (
                os.path.relpath(folder, self.workspace.root) if same_drive else folder
            )
        return f"{self._folders[folder]}/{name}"

    def absolute(self, path: str) -> str:
        return os.path.normpath(f"{self.workspace.root}/{path}" if path[1] != ":" else path)

    def digest(self, path: Path) -> str:
        """A file's SHA-256, read again only when the file has changed."""
        key = f"digest/{self.relative(path)}"
        return str(self.workspace.memo(key, fingerprint(stamp(path)), lambda: sha256(path)))

    def grid_key(self, grid: Grid) -> str:
        """A short name under which a grid is stored once."""
        if grid not in self._grids:
            self._grids[grid] = key = fingerprint(*astuple(grid))
            self.workspace.memo(f"grid/{key}", key, lambda: astuple(grid))
        return self._grids[grid]

    def grid(self, key: str) -> Grid:
        return Grid(*self.workspace.data(f"grid/{key}"))


def day_of(key: str) -> date:
    """The date at the end of a record's key."""
    return date.fromisoformat(key[-10:])
