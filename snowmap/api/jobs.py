"""The API's arguments, as the jobs that the command line runs too."""

import os
import tempfile
import uuid
from collections.abc import Iterable, Mapping
from datetime import date
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from snowmap.errors import ConfigError, UnreadableError
from snowmap.pipeline.commands import Job
from snowmap.pipeline.session import Summary
from snowmap.years import Span

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]


class RunOptions(TypedDict, total=False):
    """The command line's options of the same names."""

    start: date | str | None
    end: date | str | None
    workers: int | None
    scheduler: str | None
    force: bool


def is_config(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml"


def nowhere() -> Path:
    """An output folder for work that stores nothing. It is never made."""
    return Path(tempfile.gettempdir(), f"snowmap-{uuid.uuid4().hex}")


def job_for(
    command: str,
    source: Any,
    out: PathLike | None,
    sections: Mapping[str, Mapping[str, Any]],
    options: RunOptions,
) -> Job:
    """From a config, or from files. With neither a config nor `out`, nothing is written."""
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise ConfigError(f"There is no option {', '.join(sorted(unknown))}.\nSee docs/python.md.")
    own: dict[str, Any] = {k: v for k, v in options.items() if k not in ("start", "end")}
    own["span"] = Span(_day(options.get("start")), _day(options.get("end")))
    changes = {n: {k: v for k, v in keys.items() if v is not None} for n, keys in sections.items()}
    if is_config(source):
        if out:
            raise ConfigError(f"{source}: a config names its own output.\nLeave out `out`.")
        return Job.of(Path(source), changes, **own)
    paths = [Path(p) for p in ([source] if isinstance(source, str | os.PathLike) else source)]
    return Job.without_config(
        command, paths, Path(out or nowhere()), changes, dry_run=not out, **own
    )


def _day(value: date | str | None) -> date | None:
    try:
        return date.fromisoformat(str(value)[:10]) if value else None
    except ValueError:
        raise ConfigError(f'"{value}" is not a date.\nWrite it like 2020-03-01.') from None


def raise_failures(summary: Summary) -> None:
    """For results that have no room to say that a file is missing from them."""
    for path, cause in summary.failed.items():
        raise UnreadableError(path, cause)
