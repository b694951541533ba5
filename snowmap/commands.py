"""The commands. The command line and the Python library both call these."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from snowmap import pipeline
from snowmap.common.summary import Summary
from snowmap.errors import OutputError, SnowmapError, UnreadableError, VanishedError, count
from snowmap.incremental import Builder, Runner
from snowmap.incremental.store import open_store
from snowmap.migration import finish_migration, load_state
from snowmap.migration.calibrations import note_old_faults
from snowmap.request import Request
from snowmap.run_context import InputFailed, Run
from snowmap.tables.fieldwork import Fieldwork
from snowmap.tables.privacy import without_positions
from snowmap.version import __version__

if TYPE_CHECKING:
    from snowmap.tables.gps_fixes import PointSettings

T = TypeVar("T")
Work = Callable[[Run, Fieldwork], T]
LOG_VERSION = 1


def fetch(request: Request) -> Summary:
    return carry_out(request, pipeline.fetch).summary


def extract(request: Request) -> Summary:
    return carry_out(request, pipeline.extract_region).summary


def calibrate(request: Request) -> Summary:
    config = request.as_written
    if config and config.calibration.vary == "pixel" and config.rasters and not config.labels:
        return carry_out(request, pipeline.calibrate_without_labels).summary
    return carry_out(request, pipeline.calibrate_region).summary


def update(request: Request) -> Summary:
    """`map`, `season`, `summaries`, `covariates` and `run`, which differ in what they start."""
    if request.command == "run":
        return run(request)
    if request.command == "covariates":
        return carry_out(request, pipeline.snow_at_cameras).summary
    return carry_out(request, pipeline.map_region).summary


def sample(request: Request, points: Path, out: Path, settings: "PointSettings") -> Summary:
    from snowmap.steps.sample import read_fixes

    fixes = read_fixes(points, out, settings, request.config)
    return carry_out(request, partial(pipeline.sample_to_file, fixes, out)).summary


def run(request: Request) -> Summary:
    """All that the config asks for. The outcome is appended to runs.jsonl."""
    started, clock = datetime.now(UTC).isoformat(timespec="seconds"), time.monotonic()
    outcome: dict[str, Any] = {"command": "run", "status": None, "error": "stopped before the end"}
    try:
        summary = carry_out(request, pipeline.run_all).summary
        outcome = summary.to_dict()
        return summary
    except SnowmapError as error:
        outcome |= {"status": error.exit_status, "error": str(error)}
        raise
    finally:
        timing = {"started": started, "seconds": round(time.monotonic() - clock, 2)}
        line = {"format_version": LOG_VERSION, "snowmap": __version__, **timing}
        line |= without_positions(outcome)  # people share this log when they ask for help
        if not request.dry_run:
            path = request.config.output / "runs.jsonl"
            with suppress(OSError), path.open("a", encoding="utf-8") as log:
                log.write(json.dumps(line) + "\n")


@dataclass(frozen=True)
class Done(Generic[T]):
    summary: Summary
    result: T | None  # None if the rasters were out of reach

    def get(self, *, despite_failures: bool = False) -> T:
        """Return the result. A file that failed is an error, since most results cannot say so."""
        if self.result is None or (self.summary.failed and not despite_failures):
            raise UnreadableError(*list(self.summary.failed.items())[-1])
        return self.result


def carry_out(request: Request, work: Work[T], **tables: Any) -> Done[T]:
    """Lock the output folder, do some work, and commit what its steps have not yet committed.

    `tables` are any that a Python caller has in memory, as `Fieldwork` takes them.
    """
    root, read_only = request.config.output, request.dry_run or request.read_only
    summary, interrupted = Summary(request.command, str(root)), True
    runner = Runner(request.workers, request.scheduler, request.progress)
    try:
        with (
            explaining_errors(request, root),
            open_store(root, load_state, read_only=read_only, force=request.force) as store,
        ):
            run = Run(request, Builder(store, runner, summary))
            finish_migration(run)
            _download_labels(request)
            result = _without_failed_inputs(work, run, Fieldwork(request, summary, **tables))
            note_old_faults(run)
        interrupted = False
    except VanishedError as error:
        summary.fail(error.path, error.reason)
        return Done(summary, None)
    finally:
        runner.close(interrupted=interrupted)
    if store.moved_aside:
        moved = count(store.moved_aside, "outdated or edited file")
        summary.note(f"{moved} moved to {root / store.superseded}.")
    if request.config.simulated or summary.facts.get("simulated"):
        summary.say_simulated()
    return Done(summary, result)


@contextmanager
def explaining_errors(request: Request, destination: Path) -> Iterator[None]:
    """Give a lack of memory, disk space or permission a message with a remedy."""
    try:
        yield
    except MemoryError:
        raise SnowmapError(
            f"{request.source}: there is not enough memory.\n"
            "Run again with fewer --workers, or a smaller [region]. Earlier outputs are whole."
        ) from None
    except OSError as error:
        raise OutputError(
            f"{error.filename or destination}: {error.strerror or error}.\n"
            "Check its drive, free space and permissions. Earlier outputs are whole."
        ) from None


def _without_failed_inputs(work: Work[T], run: Run, fieldwork: Fieldwork) -> T:
    """When an input fails, the work starts again without it. What was already made stands."""
    while True:
        with suppress(InputFailed):
            return work(run, fieldwork)


def _download_labels(request: Request) -> None:
    """Download the labels, if the config says from where and they are not here."""
    labels = request.config.labels
    if request.dry_run or request.command == "open":
        return
    if labels and labels.url and labels.sha256 and not labels.path[0].exists():
        from snowmap.fetching.download import download_table

        download_table(labels.url, labels.path[0], labels.sha256)
