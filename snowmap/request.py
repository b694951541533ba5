"""What a command was asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from snowmap.common.progress import Progress, logged
from snowmap.common.years import Span
from snowmap.config import Config, make_config, read_config
from snowmap.errors import ConfigError, some

Changes = Mapping[str, Mapping[str, Any]]  # keys that options set, by section


@dataclass(frozen=True)
class Request:
    """A command, a region's settings, and the options of the command line."""

    command: str
    config: Config
    source: str = "the settings"  # the config file or the inputs, for messages
    as_written: Config | None = None  # the config file, without the options
    span: Span = field(default_factory=Span)
    workers: int | None = None
    scheduler: str | None = None
    force: bool = False
    dry_run: bool = False  # make nothing
    read_only: bool = False  # make what is needed, and store none of it
    progress: Progress = logged

    def __post_init__(self) -> None:
        start, end = self.span.start, self.span.end
        if start and end and start > end:
            raise ConfigError(f"--start {start} is after --end {end}.\nSwap them.")

    @classmethod
    def with_config(
        cls, command: str, path: Path, changes: Changes | None = None, **options: Any
    ) -> "Request":
        config = read_config(path, changes)
        as_written = read_config(path) if changes and any(changes.values()) else config
        return cls(command, config, str(path), as_written, **options)

    @classmethod
    def without_config(
        cls, command: str, inputs: Sequence[Path], out: Path, sections: Changes, **options: Any
    ) -> "Request":
        """The inputs are tables for `calibrate`, and otherwise rasters."""
        section, key = ("labels", "path") if command == "calibrate" else ("rasters", "paths")
        raw = {**sections, "output": out, section: {**sections.get(section, {}), key: list(inputs)}}
        return cls(command, make_config(raw, source="the options"), some(inputs), **options)

    @property
    def has_config(self) -> bool:
        """Whether there is a config file. Without one, each command adds to the folder."""
        return self.as_written is not None

    def missing(self, section: str, purpose: str) -> ConfigError:
        return ConfigError(
            f"{self.source}: {purpose} needs {section}.\nAdd it; configs/template.toml shows how."
        )
