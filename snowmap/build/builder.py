"""The one place that decides what is out of date, and brings it up to date."""

import glob
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from msgspec import msgpack

from snowmap.build.outputs import Outputs
from snowmap.build.scratch import Scratch
from snowmap.build.stage import Batch, Facts, Kind, Made, Outcome, Stage, Target
from snowmap.build.state import File, Key, Record
from snowmap.build.store import Store
from snowmap.build.tasks import Runner, Task
from snowmap.errors import UnreadableError, count, some
from snowmap.summary import Summary
from snowmap.years import Span

COMMIT_SECONDS = 2.0  # of work that a kill may cost
WORK_PER_COMMIT = 30  # a commit rewrites the state, so a large folder commits less often
_MEMOS_ONLY: list[str] = []  # as the kinds to commit
_EVERYTHING = None

Result = Made[Any] | UnreadableError


class Builder:
    def __init__(self, store: Store, runner: Runner, summary: Summary) -> None:
        self.store, self.runner, self.summary = store, runner, summary
        self.span = Span()
        self.again: set[str] = set()  # kinds to make even if they are up to date
        self.failed: dict[str, str] = {}  # inputs that could not be read, with the cause
        self._outputs: dict[str, Outputs[Any]] = {}
        self._made: dict[str, set[Key]] = defaultdict(set)
        self.given_up: set[date] = set()  # days whose outputs can never be made again
        self._all_at_once = False
        self._next_commit = time.monotonic() + COMMIT_SECONDS

    def outputs(self, kind: Kind[Facts]) -> Outputs[Facts]:
        if kind.name not in self._outputs:
            self._outputs[kind.name] = Outputs(self.store, kind)
        return self._outputs[kind.name]

    def holds_a_day_given_up(self, key: Key) -> bool:
        """Such an output is moved aside, not overwritten. One of no single day may hold any."""
        is_of_a_day = isinstance(key.period, date)
        return key.period in self.given_up if is_of_a_day else bool(self.given_up)

    def compare(self, stage: Stage[Any]) -> Outcome:
        """Set a stage's targets beside the store. A dry run stops here."""
        kind, records = stage.kind, self.store.records(stage.kind.name)
        targets = list(stage.targets())
        outcome = Outcome(made=self._made[kind.name])
        outcome.leaving = list(records.keys() - {target.key for target in targets})
        for target in targets:
            record = records.get(target.key)
            current = self._is_current(kind, target, record, stage.optional_files)
            if current and not self._is_forced(stage, target):
                continue
            if self._is_asked_for(target) or (record and record.version != kind.version):
                outcome.due.append(target)
            elif record and not current:
                can_stay = record.basis == target.basis and self._is_intact(record)
                (outcome.behind if can_stay else outcome.leaving).append(target.key)
        bases = {(kind.version, target.basis) for target in targets}
        if not kind.memo and any((r.version, r.basis) not in bases for r in records.values()):
            self._all_at_once = True
        names = [name for target in outcome.due for name in target.files.values()]
        if any(os.path.isabs(name) or ".." in name.split("/") for name in names):  # noqa: PTH117
            raise ValueError(f"{type(stage).__name__} names a file outside the output folder")
        self.store.claim(names)
        return outcome

    def _is_current(
        self,
        kind: Kind[Any],
        target: Target,
        record: Record | None,
        optional_files: Sequence[str] = (),
    ) -> bool:
        return (
            record is not None
            and (record.made_from, record.version) == (target.made_from, kind.version)
            and record.lacked <= target.lacks
            and self._is_intact(record, optional_files)
        )

    def _is_intact(self, record: Record, optional_files: Sequence[str] = ()) -> bool:
        files = (file for role, file in record.files.items() if role not in optional_files)
        has_files = all(map(self.store.has_file, files))
        return has_files and all(map(self.store.has_array, record.arrays))

    def _is_forced(self, stage: Stage[Any], target: Target) -> bool:
        if target.key in self._made[stage.kind.name]:
            return False
        by_force = self.store.force and stage.obeys_force and not target.lacks
        return by_force or stage.kind.name in self.again

    def _is_asked_for(self, target: Target) -> bool:
        period = target.key.period
        return target.always or not isinstance(period, date) or period in self.span

    def build(self, stage: Stage[Any]) -> list[UnreadableError]:
        """Bring a stage's outputs up to date, and return the inputs that failed.

        After a failure nothing is removed, because the targets will change without that input.
        """
        kind, outcome, failures = stage.kind, self.compare(stage), []
        self._note_new_method(stage)
        # Other kinds are committed only before the work starts, since it may read their files.
        may_commit = len(outcome.due) > 1
        if may_commit:
            self._commit_if_time(_MEMOS_ONLY if kind.memo else _EVERYTHING)
        for results in self._make(stage, outcome.due):
            for target, result in results:
                if isinstance(result, UnreadableError):
                    failures.append(result)
                else:
                    self._put(kind, target, result)
            if may_commit:
                self._commit_if_time([kind.name])
        self.failed |= {failure.path: failure.reason for failure in failures}
        if not failures:
            for key in outcome.leaving:
                self.remove(kind, key)
            if outcome.due or self.store.force:
                self._deal_with_strays(stage)
            outcome.total = len(self.store.records(kind.name))
            stage.finish(outcome)
        return failures

    def remember(
        self, kind: Kind[Facts], key: Key, made_from: str, make: Callable[[], Made[Facts]]
    ) -> Facts:
        """One memo, worked out again only when what it is made from has changed."""
        target = Target(key, made_from)
        if not self._is_current(kind, target, self.store.records(kind.name).get(key)):
            self._put(kind, target, make())
        return self.outputs(kind)[key].facts

    def remove(self, kind: Kind[Any], key: Key) -> None:
        self.store.put(kind.name, key, None, at_once=kind.memo, keep_old=not kind.disposable)

    def _make(
        self, stage: Stage[Any], due: Sequence[Target]
    ) -> Iterator[Iterable[tuple[Target, Result]]]:
        batches, scratch = stage.batches(due) if due else [], self.store.scratch
        if batches is None:
            for target in due:
                try:
                    yield [(target, stage.make(target, scratch))]
                except UnreadableError as error:
                    yield [(target, error)]
            return
        batches = list(batches)
        tasks = [_task(batch, scratch) for batch in batches]
        for number, results in self.runner.run(stage.activity, tasks):
            batch = batches[number]
            pairs = zip(batch.targets, results, strict=True)
            yield [(target, _completed(batch, target, result)) for target, result in pairs]

    def _put(self, kind: Kind[Any], target: Target, made: Made[Any]) -> None:
        staged = {name: made.files[role] for role, name in target.files.items()}
        record = Record(
            target.made_from,
            kind.version,
            target.basis,
            target.lacks,
            {role: File(n, staged[n].stamp, staged[n].sha256) for role, n in target.files.items()},
            tuple(filter(None, made.arrays)),
            msgpack.encode(made.facts),
        )
        old = self.store.records(kind.name).get(target.key)
        keep_old = self.holds_a_day_given_up(target.key)
        if old:  # going back would not bring these files back
            had_more_inputs = old.basis != target.basis and target.lacks > old.lacked
            keep_old |= had_more_inputs or old.version != kind.version
        self.store.put(
            kind.name, target.key, record, staged,
            at_once=kind.memo, keep_old=keep_old and not kind.disposable,
        )  # fmt: skip
        self._made[kind.name].add(target.key)

    def _commit_if_time(self, kinds: list[str] | None) -> None:
        started = time.monotonic()
        if started >= self._next_commit:
            self.store.commit(_MEMOS_ONLY if self._all_at_once else kinds)
            pause = WORK_PER_COMMIT * (time.monotonic() - started)
            self._next_commit = time.monotonic() + max(COMMIT_SECONDS, pause)

    def _note_new_method(self, stage: Stage[Any]) -> None:
        records = self.store.records(stage.kind.name).values()
        older = sum(record.version != stage.kind.version for record in records)
        if older and not (stage.kind.memo or stage.kind.disposable):
            self.summary.note(f"This release has a new method for {count(older, stage.noun)}.")

    def _deal_with_strays(self, stage: Stage[Any]) -> None:
        """Files with an output's name and no record, as after the state was deleted."""
        found = {
            name.replace("\\", "/")
            for pattern in stage.patterns
            for name in glob.glob(pattern, root_dir=self.store.root, recursive=True)  # noqa: PTH207
        }
        strays = sorted(found - self.store.names()) if found else []
        if self.store.force:
            self.store.move_aside(strays)
        elif strays:
            self.summary.note(
                f"snowmap has no record of {some(strays, 3)}, which may be of other settings. "
                "Pass --force to move such files to superseded/."
            )


def _completed(batch: Batch[Any], target: Target, result: Result) -> Result:
    if batch.then and isinstance(result, Made):
        return replace(result, facts=batch.then(target, result.facts))
    return result


def _task(batch: Batch[Any], scratch: Scratch) -> Task:
    crashed = batch.if_crashed and [batch.if_crashed] * len(batch.jobs)
    arguments = batch.make, batch.jobs, scratch
    return Task(_make_each, arguments, len(batch.jobs), batch.isolate, crashed)


def _make_each(
    make: Callable[..., Iterable[Made[Any]]], jobs: Sequence[object], scratch: Scratch
) -> list[Result]:
    """A result for each job. One bad file does not stop the jobs after it, unless they share it."""
    results: list[Result] = []
    last_bad = None
    while rest := jobs[len(results) :]:
        try:
            for made in make(rest, scratch):
                results.append(made)  # one by one, so that an error loses none
            break
        except UnreadableError as error:
            results += [error] * (len(jobs) - len(results) if error.path == last_bad else 1)
            last_bad = error.path
    return results
