"""What every step is given: the settings, the builder and the messages."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from snowmap.errors import ConfigError, InputError, OutputError
from snowmap.incremental import Builder, Key, Kind, Outputs, Target
from snowmap.incremental.targets import Comparison, Facts, MakeOne, ShareOut
from snowmap.request import Request


class InputFailed(Exception):
    """An input turned out to be unreadable, so the work starts again without it."""


class Run:
    """One command's work on one output folder."""

    def __init__(self, request: Request, builder: Builder) -> None:
        self.request, self.config, self.dry_run = request, request.config, request.dry_run
        self.builder, self.summary, self.outputs = builder, builder.summary, builder.outputs
        self.store, self.scratch, self.runner = builder.store, builder.store.scratch, builder.runner
        builder.span = request.span
        self.compared: dict[Kind[Any], Comparison] = {}

    def update(
        self,
        kind: Kind[Facts],
        targets: Iterable[Target],
        *,
        make: MakeOne[Facts] | None = None,
        batches: ShareOut[Facts] | None = None,
        keep: Collection[Key] = (),
    ) -> Outputs[Facts]:
        """Bring one kind of output up to date, as `Builder.build` does. A dry run only compares."""
        builder, failed_before = self.builder, set(self.builder.failed)
        if self.dry_run:
            self.compared[kind] = builder.compare(kind, targets, keep)
            for key in self.compared[kind].obsolete:
                builder.remove(kind, key)
            return self.outputs(kind)
        self.compared[kind], failures = builder.build(
            kind, targets, make=make, batches=batches, keep=keep
        )
        for failure in failures:
            # A raster can fail only once, so this must be an output.
            if failure.path in failed_before:
                raise OutputError(f"{failure.path}: this is damaged.\nDelete it, and run again.")
            self.summary.fail(failure.path, failure.reason)
        if failures:
            raise InputFailed
        return self.outputs(kind)

    @contextmanager
    def continuing_after_failure(self, output: str, problem: str) -> Iterator[None]:
        """Report a fault in the cameras' files as one failed output, and let the maps go on."""
        try:
            yield
        except (InputError, ConfigError) as error:
            if self.request.command == "covariates":
                raise
            self.summary.fail(output, f"{problem} {error}")

    def say(self, topic: str, line: str, /, **facts: Any) -> None:
        """Say what was done, which in a dry run is nothing."""
        if not self.dry_run:
            self.summary.say(topic, line, **facts)
