"""The commands. The command line and the Python API both call these."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snowmap import __version__
from snowmap.config import Config, make_config, read_config
from snowmap.errors import ConfigError, OutputError, SnowmapError, count, some
from snowmap.mapping.thresholds import Thresholds
from snowmap.pipeline import calibrate as calibration
from snowmap.pipeline import stages
from snowmap.pipeline.extract import update_extracted
from snowmap.pipeline.inventory import has_rasters
from snowmap.pipeline.plan import plan
from snowmap.pipeline.reporting import update_report
from snowmap.pipeline.session import Session, Summary
from snowmap.pipeline.settings import calibration_mark
from snowmap.runtime.progress import Progress, logged
from snowmap.runtime.tasks import Runner
from snowmap.runtime.workspace import open_workspace
from snowmap.years import Span

if TYPE_CHECKING:
    from snowmap.pipeline.document import Calibrated

LOG_VERSION = 1


@dataclass(frozen=True)
class Job:
    """A region, and how to run on it."""

    config: Config
    source: str = "the settings"
    span: Span = field(default_factory=Span)
    workers: int | None = None
    scheduler: str | None = None
    force: bool = False
    dry_run: bool = False
    progress: Progress = logged
    as_written: Config | None = None  # the config file, where options have changed `config`

    @classmethod
    def of(
        cls, path: Path, changes: Mapping[str, Mapping[str, Any]] | None = None, **options: Any
    ) -> "Job":
        config = read_config(path, changes)
        as_written = read_config(path) if changes and any(changes.values()) else config
        return cls(config, str(path), as_written=as_written, **options)

    @classmethod
    def without_config(
        cls,
        command: str,
        inputs: Sequence[Path],
        out: Path,
        sections: Mapping[str, Mapping[str, Any]],
        **options: Any,
    ) -> "Job":
        """For `map` on rasters, or `calibrate` on tables."""
        section, key = ("rasters", "paths") if command == "map" else ("labels", "path")
        raw = {**sections, "output": out, section: {**sections.get(section, {}), key: list(inputs)}}
        return cls(make_config(raw, source="the options"), some(inputs), **options)


@contextmanager
def open_session(job: Job, command: str) -> Iterator[Session]:
    """Hold the output folder. Its changes are made when the block ends without an error."""
    span, root = job.span, job.config.output
    if span.start and span.end and span.start > span.end:
        raise ConfigError(f"--start {span.start} is after --end {span.end}.\nSwap them.")
    summary, runner = Summary(command, str(root)), Runner(job.workers, job.scheduler, job.progress)
    interrupted = True
    try:
        with open_workspace(root, dry=job.dry_run, force=job.force) as workspace:
            yield Session(
                job.config, job.source, workspace, runner, summary, span, bool(job.as_written)
            )
            workspace.commit()
            if not job.dry_run:
                stages.sweep_cache(workspace)
        interrupted = False
    except OSError as error:
        raise OutputError(
            f"{error.filename or root}: {error.strerror or error}.\n"
            "Check the disk's free space and the path's permissions. Earlier outputs are whole."
        ) from None
    finally:
        runner.close(interrupted=interrupted)
    if moved := workspace.superseded:
        folder = root.joinpath(*Path(moved[0]).parts[:2])
        summary.note(f"{count(len(moved), 'outdated or edited file')} moved to {folder}.")
    if job.config.simulated or summary.facts.get("simulated"):
        summary.say("All of this is from simulated data.", simulated=True)


def fetch(job: Job) -> Summary:
    from snowmap.pipeline.fetch import fetch as fetch_granules

    with open_session(job, "fetch") as session:
        fetch_granules(session)
    return session.summary


def extract_in(session: Session) -> None:
    if session.config.rasters and session.config.rasters.tables:
        session.ground.write_points()
    else:
        session.inventory.describe()
        update_extracted(session, session.span)
    facts, path = session.workspace.data("extracted"), session.workspace.root / "extracted.csv"
    session.summary.say(
        f"{count(facts['rows'], 'value')} at {count(facts['cameras'], 'camera')}: {path}", **facts
    )


def extract(job: Job) -> Summary:
    with open_session(job, "extract") as session:
        extract_in(session)
    return session.summary


def calibrate(job: Job, **in_memory: Any) -> tuple[Summary, "Calibrated"]:
    """`in_memory` are members of `Ground` that the caller has, and that need not be read."""
    with open_session(job, "calibrate") as session:
        vars(session.ground).update(in_memory)
        # Under the file's own settings, so that `map` keeps a threshold chosen with options.
        result = calibration.calibrate(
            session, job.span, calibration_mark(session, job.as_written or job.config)
        )
        old, new = session.workspace.data("overview"), Thresholds.of(result.document)
        if old and job.config.rasters and old["thresholds"] != new.fingerprint:
            plan(session, new)  # refuses if frozen days cannot follow
        if not job.dry_run:
            update_report(session)
    return session.summary, result


def make_maps(job: Job) -> Summary:
    return _update(job, "map")


def season(job: Job) -> Summary:
    return _update(job, "season")


def _update(job: Job, command: str) -> Summary:
    with open_session(job, command) as session:
        seasons = command == "season" or stages.wants_seasons(session)
        if job.dry_run:
            stages.preview(session, seasons=seasons)
        else:
            stages.bring_up_to_date(session, seasons=seasons)
    return session.summary


def run(job: Job) -> Summary:
    """Every stage whose section the config has. The outcome is appended to runs.jsonl."""
    started, clock = datetime.now(UTC).isoformat(timespec="seconds"), time.monotonic()
    outcome: dict[str, Any] = {"command": "run", "status": None, "error": "stopped before the end"}
    try:
        with open_session(job, "run") as session:
            _run_stages(session, job)
        outcome = session.summary.to_dict()
    except SnowmapError as error:
        outcome |= {"status": error.exit_status, "error": str(error)}
        raise
    finally:
        timing = {"started": started, "seconds": round(time.monotonic() - clock, 2)}
        line = {"format_version": LOG_VERSION, "snowmap": __version__, **timing, **outcome}
        if not job.dry_run:
            with (
                suppress(OSError),
                (job.config.output / "runs.jsonl").open("a", encoding="utf-8") as log,
            ):
                log.write(json.dumps(line) + "\n")
    return session.summary


def _run_stages(session: Session, job: Job) -> None:
    config = job.config
    if config.fetch:
        from snowmap.pipeline.fetch import fetch as fetch_granules

        fetch_granules(session)
        if session.summary.failed and not has_rasters(session):
            return
    mappable = (
        config.rasters and config.rasters.images and (config.labels or config.calibration.threshold)
    )
    if mappable and job.dry_run:
        if not session.summary.facts.get("granules_to_fetch"):
            stages.preview(session, seasons=bool(config.season))
    elif mappable:
        stages.bring_up_to_date(session, seasons=bool(config.season))
    elif job.dry_run:
        session.summary.say("Would make no maps: they need rasters, and labels or a threshold.")
    elif config.labels:
        if calibration.is_due(session):
            calibration.calibrate(session, Span(), calibration_mark(session, config))
        else:
            calibration.note_news(session)
        update_report(session)
    elif config.cameras:
        extract_in(session)
    elif not config.fetch:
        raise session.missing("[labels], or [rasters] and a threshold under [calibration]", "a run")


BY_NAME: dict[str, Callable[[Job], Summary]] = {
    "fetch": fetch,
    "extract": extract,
    "calibrate": lambda job: calibrate(job)[0],
    "map": make_maps,
    "season": season,
    "run": run,
}
