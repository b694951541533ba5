"""The one place that decides what is out of date, and brings it up to date."""

import glob
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from msgspec import msgpack

from snowmap.common.summary import Summary
from snowmap.common.years import Span
from snowmap.errors import UnreadableError, count, some
from snowmap.incremental.outputs import Outputs
from snowmap.incremental.scratch import Scratch
from snowmap.incremental.state import File, Key, Record
from snowmap.incremental.store import Store
from snowmap.incremental.targets import (
    Batch,
    Comparison,
    Facts,
    Kind,
    Made,
    MakeOne,
    ShareOut,
    Target,
)
from snowmap.incremental.tasks import Runner, Task

COMMIT_SECONDS = 2.0  # the most work that a killed run loses
WORK_PER_COMMIT = 30  # a commit rewrites the state, so a large folder commits less often
_CACHES_ONLY: list[str] = []  # the kinds to commit: none, since cache entries join every commit
_EVERYTHING = None

Result = Made[Any] | UnreadableError
Results = list[tuple[Target, Result]]


class Builder:
    def __init__(self, store: Store, runner: Runner, summary: Summary) -> None:
        self.store, self.runner, self.summary = store, runner, summary
        self.span = Span()
        self._redo: set[tuple[str, Key]] = set()
        self.failed: dict[str, str] = {}  # inputs that could not be read, with the cause
        self._outputs: dict[str, Outputs[Any]] = {}
        self.irreplaceable: set[date] = set()  # days whose outputs would be worse if made again
        self.in_one_commit = False  # whether changes must wait for the end of the run
        self._next_commit = time.monotonic() + COMMIT_SECONDS

    def outputs(self, kind: Kind[Facts]) -> Outputs[Facts]:
        if kind.name not in self._outputs:
            self._outputs[kind.name] = Outputs(self.store, kind)
        return self._outputs[kind.name]

    def redo(self, kind: Kind[Any], key: Key) -> None:
        """Have an output made again, even if it is up to date."""
        self._redo.add((kind.name, key))

    def compare(
        self, kind: Kind[Any], targets: Iterable[Target], keep: Collection[Key] = ()
    ) -> Comparison:
        """Find which targets are out of date, and which stored outputs are no longer wanted."""
        targets, records = list(targets), self.store.records(kind.name)
        found = Comparison(obsolete=list(records.keys() - keep - {t.key for t in targets}))
        for target in targets:
            record = records.get(target.key)
            current = self._is_current(kind, target, record)
            if current and not self._is_forced(kind, target):
                continue
            if self._is_asked_for(target) or (record and record.version != kind.version):
                found.due.append(target)
            elif record and not current:
                can_stay = record.settings_hash == target.settings_hash and self._is_intact(
                    kind, record
                )
                (found.outdated if can_stay else found.obsolete).append(target.key)
        settings_hashes = {(kind.version, target.settings_hash) for target in targets}
        if not kind.is_cache and any(
            (r.version, r.settings_hash) not in settings_hashes for r in records.values()
        ):
            self.in_one_commit = True
        names = [name for target in found.due for name in target.files.values()]
        if any(os.path.isabs(name) or ".." in name.split("/") for name in names):  # noqa: PTH117
            raise ValueError(f'"{kind.name}" names a file outside the output folder')
        self.store.claim(names)
        return found

    def _is_current(self, kind: Kind[Any], target: Target, record: Record | None) -> bool:
        return (
            record is not None
            and (record.made_from, record.version) == (target.made_from, kind.version)
            and self._is_intact(kind, record)
        )

    def _is_intact(self, kind: Kind[Any], record: Record) -> bool:
        files = (file for role, file in record.files.items() if role not in kind.optional_files)
        has_files = all(map(self.store.has_file, files))
        return has_files and all(map(self.store.has_array, record.arrays))

    def _is_forced(self, kind: Kind[Any], target: Target) -> bool:
        if target.key in self.outputs(kind).made:
            return False
        by_force = self.store.force and kind.obeys_force
        by_force &= target.key.period not in self.irreplaceable
        return by_force or (kind.name, target.key) in self._redo

    def _is_asked_for(self, target: Target) -> bool:
        period = target.key.period
        return target.ignores_dates or not isinstance(period, date) or period in self.span

    def build(
        self,
        kind: Kind[Facts],
        targets: Iterable[Target],
        *,
        make: MakeOne[Facts] | None = None,
        batches: ShareOut[Facts] | None = None,
        keep: Collection[Key] = (),
    ) -> tuple[Comparison, list[UnreadableError]]:
        """Make the targets that are out of date, and return any inputs that failed as well.

        The kind's other outputs are removed, except those to `keep`. After a failure none is,
        because the targets will change without that input.
        """
        found, failures = self.compare(kind, targets, keep), []
        self._note_new_method(kind)
        # Other kinds are committed only before the work starts, since it may read their files.
        may_commit = len(found.due) > 1
        if may_commit:
            self._commit_if_time(_CACHES_ONLY if kind.is_cache or kind.disposable else _EVERYTHING)
        work = list(batches(found.due)) if batches and found.due else []
        for results in _in_turn(make, found.due) if make else self._in_parallel(kind, work):
            for target, result in results:
                if isinstance(result, UnreadableError):
                    failures.append(result)
                else:
                    self._put(kind, target, result)
            if may_commit:
                self._commit_if_time([kind.name])
        self.failed |= {failure.path: failure.reason for failure in failures}
        if not failures:
            for key in found.obsolete:
                self.remove(kind, key)
            if found.due or self.store.force:
                self._deal_with_untracked(kind)
        return found, failures

    def cached(
        self, kind: Kind[Facts], key: Key, made_from: str, make: Callable[[], Made[Facts]]
    ) -> Facts:
        """Return a cached value, after making it again if its inputs have changed."""
        target = Target(key, made_from)
        if not self._is_current(kind, target, self.store.records(kind.name).get(key)):
            self._put(kind, target, make())
        return self.outputs(kind)[key].facts

    def remove(self, kind: Kind[Any], key: Key) -> None:
        self.store.put(
            kind.name, key, None, with_any_commit=kind.is_cache, keep_old=not kind.disposable
        )

    def _in_parallel(self, kind: Kind[Any], batches: Sequence[Batch[Any]]) -> Iterator[Results]:
        tasks = [_task(batch, self.store.scratch) for batch in batches]
        for number, results in self.runner.run(kind.activity, tasks):
            batch = batches[number]
            pairs = zip(batch.targets, results, strict=True)
            yield [(target, _completed(batch, target, result)) for target, result in pairs]

    def _put(self, kind: Kind[Any], target: Target, made: Made[Any]) -> None:
        staged = {name: made.files[role] for role, name in target.files.items()}
        record = Record(
            target.made_from,
            kind.version,
            target.settings_hash,
            {role: File(n, staged[n].stamp, staged[n].sha256) for role, n in target.files.items()},
            tuple(filter(None, made.arrays)),
            msgpack.encode(made.facts),
        )
        old = self.store.records(kind.name).get(target.key)
        old_is_better = (
            old
            and old.settings_hash != target.settings_hash
            and target.key.period in self.irreplaceable
        )
        keep_old = bool(old_is_better or (old and old.version != kind.version))
        self.store.put(
            kind.name, target.key, record, staged,
            with_any_commit=kind.is_cache, keep_old=keep_old and not kind.disposable,
        )  # fmt: skip
        self.outputs(kind).made.add(target.key)

    def _commit_if_time(self, kinds: list[str] | None) -> None:
        started = time.monotonic()
        if started >= self._next_commit:
            self.store.commit(_CACHES_ONLY if self.in_one_commit else kinds)
            pause = WORK_PER_COMMIT * (time.monotonic() - started)
            self._next_commit = time.monotonic() + max(COMMIT_SECONDS, pause)

    def _note_new_method(self, kind: Kind[Any]) -> None:
        records = self.store.records(kind.name).values()
        older = sum(record.version != kind.version for record in records)
        if older and not (kind.is_cache or kind.disposable):
            self.summary.note(f"This release has a new method for {count(older, kind.noun)}.")

    def _deal_with_untracked(self, kind: Kind[Any]) -> None:
        """Name, or with force move aside, files that look like outputs but have no record."""
        found = {
            name.replace("\\", "/")
            for pattern in kind.patterns
            for name in glob.glob(pattern, root_dir=self.store.root, recursive=True)  # noqa: PTH207
        }
        untracked = sorted(found - self.store.names()) if found else []
        if self.store.force:
            self.store.move_aside(untracked)
        elif untracked:
            self.summary.note(
                f"snowmap has no record of {some(untracked, 3)}, which may be of other settings. "
                "Pass --force to move such files to superseded/."
            )


def _in_turn(make: MakeOne[Any], targets: Sequence[Target]) -> Iterator[Results]:
    for target in targets:
        try:
            yield [(target, make(target))]
        except UnreadableError as error:
            yield [(target, error)]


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
    """A result for each job. A file that fails twice, as a stack does, fails the rest too."""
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
