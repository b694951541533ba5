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
    as_written: Config | None = None  # the config file, without the options
    seasons: bool = False  # whether it makes them
    covariates: bool = False  # likewise, the tables under cameras/
    summaries: bool = False

    @property
    def has_config(self) -> bool:
        """Without one, each command adds to the folder."""
        return self.as_written is not None

    def missing(self, section: str, purpose: str) -> ConfigError:
        return ConfigError(
            f"{self.source}: {purpose} needs {section}.\nAdd it; configs/template.toml shows how."
        )
