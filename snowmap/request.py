"""What a command was asked to do."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from snowmap.common.progress import Progress, logged
from snowmap.common.years import Span
from snowmap.config import UNNAMED_SOURCE, Config, make_config, read_config
from snowmap.errors import ConfigError, some

Changes = Mapping[str, Mapping[str, Any]]  # keys that options set, by section
ConfigSource: TypeAlias = str | os.PathLike[str] | dict[str, Any]


def is_config(source: object) -> bool:
    """Whether this is a .toml file or a dict, and not an input or an output folder."""
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() == ".toml"
    return isinstance(source, dict)


@dataclass(frozen=True)
class Request:
    """A command, a region's settings, and the options of the command line."""

    command: str
    config: Config
    source: str = UNNAMED_SOURCE  # the config file or the inputs, for messages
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
        cls, command: str, source: ConfigSource, changes: Changes | None = None, **options: Any
    ) -> "Request":
        given = source if isinstance(source, dict) else Path(source)
        config = read_config(given, changes)
        as_written = read_config(given) if changes and any(changes.values()) else config
        name = str(given) if isinstance(given, Path) else UNNAMED_SOURCE
        return cls(command, config, name, as_written, **options)

    @classmethod
    def to_open(cls, source: ConfigSource, **options: Any) -> "Request":
        """To read the outputs of a config, or of an output folder."""
        if is_config(source):
            return cls.with_config("open", source, dry_run=True, **options)
        if not isinstance(source, str | os.PathLike):
            raise ConfigError(
                f"This is a {type(source).__name__}.\nGive a config, or the output folder of a run."
            )
        return cls("open", make_config({"output": source}), str(source), dry_run=True, **options)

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
        """Whether there is a config. Without one, each command adds to the folder."""
        return self.as_written is not None

    def missing(self, section: str, purpose: str) -> ConfigError:
        return ConfigError(
            f"{self.source}: {purpose} needs {section}.\nAdd it; configs/template.toml shows how."
        )
