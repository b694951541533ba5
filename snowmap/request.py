"""What a command was asked to do, beyond its config."""

from dataclasses import dataclass, field

from snowmap.config import Config
from snowmap.errors import ConfigError
from snowmap.years import Span


@dataclass(frozen=True)
class Request:
    command: str
    source: str  # the config file or the inputs, for messages
    span: Span = field(default_factory=Span)
    # The config file without the options. With none, each command adds to the folder.
    as_written: Config | None = None
    seasons: bool = False  # whether it makes them

    def missing(self, section: str, purpose: str) -> ConfigError:
        return ConfigError(
            f"{self.source}: {purpose} needs {section}.\nAdd it; configs/template.toml shows how."
        )
