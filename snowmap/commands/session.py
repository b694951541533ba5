"""One command's hold on an output folder."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from snowmap.build import Builder, Outcome, Runner, StageClass, Wiring
from snowmap.build.store import Store, open_store
from snowmap.config import Config, make_config, read_config
from snowmap.errors import ConfigError, OutputError, SnowmapError, VanishedError, count, some
from snowmap.ground.fieldwork import Fieldwork, InMemory
from snowmap.mapping.thresholds import Thresholds
from snowmap.migration import adopt_calibration, drop_withdrawn, migrate
from snowmap.progress import Progress, logged
from snowmap.request import Request
from snowmap.stages import all_stages
from snowmap.stages.calibration import thresholds_for_maps
from snowmap.stages.cameras import CameraTables
from snowmap.stages.normals import Normals
from snowmap.stages.seasons import Seasons
from snowmap.stages.snow_frequency import SnowFrequency
from snowmap.summary import Summary
from snowmap.years import Span

T = TypeVar("T")
Changes = Mapping[str, Mapping[str, Any]]  # keys that options set, by section


@dataclass(frozen=True)
class Job:
    """A region, and how to run on it."""

    config: Config
    source: str = "the settings"
    as_written: Config | None = None  # the config file, where options have changed `config`
    span: Span = field(default_factory=Span)
    workers: int | None = None
    scheduler: str | None = None
    force: bool = False
    dry_run: bool = False  # make nothing
    unstored: bool = False  # make what is needed, and keep none of it
    progress: Progress = logged
    in_memory: InMemory = field(default_factory=InMemory)

    @classmethod
    def of(cls, path: Path, changes: Changes | None = None, **options: Any) -> "Job":
        config = read_config(path, changes)
        as_written = read_config(path) if changes and any(changes.values()) else config
        return cls(config, str(path), as_written, **options)

    @classmethod
    def without_config(
        cls, command: str, inputs: Sequence[Path], out: Path, sections: Changes, **options: Any
    ) -> "Job":
        """For `map` on rasters, or `calibrate` on tables."""
        section, key = ("rasters", "paths") if command == "map" else ("labels", "path")
        raw = {**sections, "output": out, section: {**sections.get(section, {}), key: list(inputs)}}
        return cls(make_config(raw, source="the options"), some(inputs), **options)


class _InputFailed(Exception):
    """An input turned out to be unreadable, so what was planned from it no longer holds."""


def _makes_seasons(command: str, config: Config, builder: Builder) -> bool:
    asked_for, existing = bool(config.season), bool(builder.outputs(Seasons.kind))
    if command == "run":
        return asked_for
    # `map` and `covariates` start none, but no command may leave outdated ones.
    return existing or command == "season" or (asked_for and command == "sample")


def _makes_summaries(command: str, config: Config, builder: Builder) -> bool:
    asked_for, existing = (
        bool(config.summaries),
        any(builder.outputs(stage.kind) for stage in (Normals, SnowFrequency)),
    )
    if command == "run":
        return asked_for
    return existing or command == "summaries" or (asked_for and command == "season")


def _makes_camera_tables(command: str, config: Config, builder: Builder) -> bool:
    if command == "run":
        return bool(config.covariates)
    return command == "covariates" or bool(builder.outputs(CameraTables.kind))


class Session:
    def __init__(self, job: Job, store: Store, runner: Runner, summary: Summary) -> None:
        self.job, self.config, self.summary = job, job.config, summary
        self.builder, command = Builder(store, runner, summary), summary.command
        summaries = _makes_summaries(command, job.config, self.builder)
        seasons = summaries or _makes_seasons(command, job.config, self.builder)
        # Without a config there are no cameras.
        covariates = bool(job.as_written) and _makes_camera_tables(
            command, job.config, self.builder
        )
        self.request = Request(
            command, job.source, job.span, job.as_written, seasons, covariates, summaries
        )
        self.fieldwork = Fieldwork(job.config, self.request, summary, job.in_memory)
        self.compared: dict[StageClass, Outcome] = {}  # by a dry run
        adopt_calibration(self.request, self.builder)
        drop_withdrawn(self.builder)

    def build(
        self,
        work: Callable[[Wiring], T],
        only: Collection[StageClass] | None = None,
        given: Sequence[object] = (),
    ) -> T:
        """Do work that updates stages: all that it reaches, or `only` some.

        When an input fails, it starts again without that one. What was already made stands.
        """
        while True:
            try:
                return work(self._wire(only, given))
            except _InputFailed:
                continue

    def _wire(self, only: Collection[StageClass] | None, given: Sequence[object]) -> Wiring:
        builder = self.builder

        def update(stage: StageClass) -> None:
            if only is not None and stage not in only:
                return
            if self.job.dry_run:
                self.compared[stage] = builder.compare(wiring.get(stage))
                for key in self.compared[stage].leaving:
                    builder.remove(stage.kind, key)
                return
            known = set(builder.failed)
            for failure in (failures := builder.build(wiring.get(stage))):
                if failure.path in known:  # a raster fails only once, so this is an output
                    raise OutputError(
                        f"{failure.path}: this is damaged.\nDelete it, and run again."
                    )
                self.summary.fail(failure.path, failure.reason)
            if failures:
                raise _InputFailed

        values = self.config, self.request, self.summary, self.fieldwork, builder, builder.runner
        wiring = Wiring(
            builder, all_stages(), [*values, *given], {Thresholds: thresholds_for_maps}, update
        )
        return wiring


@dataclass(frozen=True)
class Done(Generic[T]):
    summary: Summary
    result: T | None  # None if the rasters were out of reach


def carry_out(job: Job, command: str, work: Callable[[Session], T]) -> Done[T]:
    """Hold the output folder. Its changes are made when the work ends without an error."""
    span, root = job.span, job.config.output
    if span.start and span.end and span.start > span.end:
        raise ConfigError(f"--start {span.start} is after --end {span.end}.\nSwap them.")
    summary, runner = Summary(command, str(root)), Runner(job.workers, job.scheduler, job.progress)
    read_only, interrupted = job.dry_run or job.unstored, True
    try:
        with open_store(root, migrate, read_only=read_only, force=job.force) as store:
            result = work(Session(job, store, runner, summary))
        interrupted = False
    except VanishedError as error:
        summary.fail(error.path, error.reason)
        return Done(summary, None)
    except MemoryError:
        raise SnowmapError(
            f"{job.source}: there is not enough memory.\n"
            "Run again with fewer --workers, or a smaller [region]. Earlier outputs are whole."
        ) from None
    except OSError as error:
        raise OutputError(
            f"{error.filename or root}: {error.strerror or error}.\n"
            "Check its drive, free space and permissions. Earlier outputs are whole."
        ) from None
    finally:
        runner.close(interrupted=interrupted)
    if store.moved_aside:
        moved = count(store.moved_aside, "outdated or edited file")
        summary.note(f"{moved} moved to {root / store.attic}.")
    if job.config.simulated or summary.facts.get("simulated"):
        summary.say("simulated", "All of this is from simulated data.", simulated=True)
    return Done(summary, result)
