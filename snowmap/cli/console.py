"""Run a command at a terminal or under cron: progress, the summary, errors and the exit status."""

import io
import json
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from snowmap.errors import SnowmapError
from snowmap.runtime.progress import Advance, Progress, log, logged

if TYPE_CHECKING:
    from snowmap.pipeline.session import Summary


class _Stopped(BaseException):
    """Ctrl-C or SIGTERM, by its number."""


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar swaps it to print above itself.
        print(self.format(record), file=sys.stderr, flush=True)


@contextmanager
def _bar(label: str, total: int) -> Iterator[Advance]:
    from rich import progress
    from rich.console import Console

    columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=total == 1) as bar:
        task = bar.add_task(f"{label:<22}", total=total)
        yield lambda steps: bar.advance(task, steps)


def _stop(number: int, _: object) -> None:
    raise _Stopped(number)


def execute(
    name: str, command: Callable[[Progress], "Summary"], *, as_json: bool, quiet: bool
) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # cron's locale may lack a path's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    terminal, handler = sys.stderr.isatty(), _Lines()
    handler.setFormatter(
        logging.Formatter(
            "%(message)s" if terminal else "%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"
        )
    )
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    before = {number: signal.signal(number, _stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        summary = command(_bar if terminal and not quiet else logged)
    except SnowmapError as error:
        print(f"Error: {error}", file=sys.stderr)
        if as_json:
            print(json.dumps({"command": name, "status": error.exit_status, "error": str(error)}))
        sys.exit(error.exit_status)
    except _Stopped as stop:
        print("Stopped. Run again to carry on.", file=sys.stderr, flush=True)
        os._exit(128 + stop.args[0])  # without waiting for threads to finish their tasks
    finally:
        log.removeHandler(handler)
        for number, previous in before.items():
            signal.signal(number, previous)
    _print(summary, as_json=as_json, quiet=quiet)
    sys.exit(summary.status)


def _print(summary: "Summary", *, as_json: bool, quiet: bool) -> None:
    for note in summary.notes:
        print(f"Note: {note}", file=sys.stderr)
    if summary.failed:
        print(f"Failed, and left out: {len(summary.failed):,} (named above).", file=sys.stderr)
    if as_json:
        print(json.dumps(summary.to_dict()))
    elif not quiet:
        print("\n".join(summary.lines))
