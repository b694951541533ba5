"""Run a command at a terminal or under cron: progress, the summary, errors and the exit status."""

import io
import json
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from snowmap.common.progress import Advance, Progress, logged
from snowmap.common.summary import Summary, log
from snowmap.errors import SnowmapError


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


@contextmanager
def console(name: str, as_json: bool, quiet: bool) -> Iterator[Progress]:
    """Log and show progress while a command works, and exit if it fails or is stopped."""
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
        yield _bar if terminal and not quiet else logged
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


def show(summary: Summary, as_json: bool, quiet: bool) -> NoReturn:
    for note in summary.notes:
        print(f"Note: {note}", file=sys.stderr)
    if summary.failed:
        print(f"Failed, and left out: {len(summary.failed):,} (named above).", file=sys.stderr)
    if as_json:
        print(json.dumps(summary.to_dict()))
    elif summary.lines and not quiet:
        print("\n".join(summary.lines.values()))
    sys.exit(summary.status)
