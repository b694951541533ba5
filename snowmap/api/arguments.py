"""The API's arguments, as the requests that the command line makes too."""

import os
import tempfile
import uuid
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from snowmap.common.years import Span
from snowmap.errors import ConfigError
from snowmap.request import Changes, ConfigSource, Request, is_config

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]


class RunOptions(TypedDict, total=False):
    """The command line's options of the same names."""

    start: date | str | None
    end: date | str | None
    workers: int | None
    scheduler: str | None
    force: bool


def nowhere() -> Path:
    """An output folder for work that stores nothing. It is never made."""
    return Path(tempfile.gettempdir(), f"snowmap-{uuid.uuid4().hex}")


def request_for(
    command: str,
    source: Any,
    out: PathLike | None,
    sections: Changes,
    options: RunOptions,
) -> Request:
    """Make a request from a config or files. With no config and no `out`, nothing is stored."""
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise ConfigError(f"There is no option {', '.join(sorted(unknown))}.\nSee docs/python.md.")
    given: dict[str, Any] = {k: v for k, v in options.items() if k not in ("start", "end")}
    given["span"] = span_of(options.get("start"), options.get("end"))
    changes = {n: {k: v for k, v in keys.items() if v is not None} for n, keys in sections.items()}
    if is_config(source):
        if out:
            raise ConfigError("A config names its own output.\nLeave out `out`.")
        return Request.with_config(command, source, changes, **given)
    paths = [Path(p) for p in ([source] if isinstance(source, str | os.PathLike) else source)]
    return Request.without_config(
        command, paths, Path(out or nowhere()), changes, read_only=not out, **given
    )


def config_request(command: str, config: ConfigSource, options: RunOptions) -> Request:
    if not is_config(config):
        raise ConfigError(f"{config}: this is not a .toml config.\nGive a config file, or a dict.")
    return request_for(command, config, None, {}, options)


def span_of(start: date | str | None, end: date | str | None) -> Span:
    return Span(_day(start), _day(end))


def _day(value: date | str | None) -> date | None:
    try:
        return date.fromisoformat(str(value)[:10]) if value else None
    except ValueError:
        raise ConfigError(f'"{value}" is not a date.\nWrite it like 2020-03-01.') from None
