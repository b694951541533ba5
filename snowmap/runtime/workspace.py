"""An output folder. Every output is written aside, recorded, and only then given its name."""

import hashlib
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from snowmap.errors import BusyError, OutputError, some
from snowmap.files import sha256
from snowmap.runtime.journal import Journal, Move, Record

STATE = ".snowmap"
OWN_FOLDERS = (STATE, "maps", "filled", "seasons", "superseded")


@dataclass(frozen=True)
class Staged:
    """A finished file that waits for its name."""

    path: str
    signature: list[Any]  # size, time, SHA-256


@dataclass(frozen=True)
class Scratch:
    """Where tasks write. It is picklable, and works from any machine that shares the folder."""

    staging: Path
    cache: Path

    def new(self) -> Path:
        return self.staging / uuid.uuid4().hex

    def stage(self, write: Callable[[Path], object]) -> Staged:
        write(path := self.new())
        stat = path.stat()
        return Staged(str(path), [stat.st_size, stat.st_mtime_ns, sha256(path)])

    def text(self, text: str) -> Staged:
        return self.stage(lambda path: path.write_bytes(text.encode()))

    def keep(self, path: Path) -> str:
        """Move a file into the cache, under a name that its content gives."""
        name = sha256(path)[:24]
        path.replace(self.cache / name)
        return name

    def keep_bytes(self, data: bytes) -> str:
        name = hashlib.sha256(data).hexdigest()[:24]
        if not (self.cache / name).exists():
            (path := self.new()).write_bytes(data)
            path.replace(self.cache / name)
        return name


class Workspace:
    """Changes wait while the workspace is `held`, so a refusal leaves the folder as it was."""

    def __init__(self, root: Path, scratch: Scratch, *, dry: bool, force: bool) -> None:
        self.root, self.scratch, self.dry, self.force = root, scratch, dry, force
        self._journal = Journal(root / STATE / "journal.jsonl")
        self.records = dict(self._journal.records)
        self.held = True
        self.superseded: list[str] = []
        self._changed: dict[str, bool] = {}  # key -> whether to keep its old files
        self._staged: dict[str, Staged] = {}
        self._learned: dict[str, Record | None] = {}
        self._attic = f"superseded/{time.strftime('%Y-%m-%dT%H%M%S')}-{uuid.uuid4().hex[:4]}"

    def under(self, prefix: str) -> dict[str, Record]:
        return {key: record for key, record in self.records.items() if key.startswith(prefix)}

    def data(self, key: str) -> Any:
        return record.data if (record := self.records.get(key)) else None

    def path(self, name: str) -> str:
        """Where an output is now, even if it has not yet been given its name."""
        return self._staged[name].path if name in self._staged else f"{self.root}{os.sep}{name}"

    def cached(self, name: str) -> bool:
        return (self.root / STATE / "cache" / name).exists()

    def intact(self, key: str) -> bool:
        """Whether a record's files are as they were written."""
        return all(self.untouched(key, name) for name in self.records[key].files)

    def untouched(self, key: str, name: str) -> bool:
        return name in self._staged or self._on_disk(key, name)

    def _on_disk(self, key: str, name: str) -> bool:
        record, path = self._journal.records[key], f"{self.root}{os.sep}{name}"
        size, changed, digest = record.files[name]
        try:
            stat = os.stat(path)  # noqa: PTH116 (thousands of these are most of a quiet run)
        except OSError:
            return False
        if (stat.st_size, stat.st_mtime_ns) == (size, changed):
            return True
        if stat.st_size != size or sha256(Path(path)) != digest:
            return False
        record.files[name][1] = stat.st_mtime_ns  # the folder was copied
        self._learned[key] = record
        return True

    def current(self, key: str, fingerprint: str) -> bool:
        record = self.records.get(key)
        return record is not None and record.fingerprint == fingerprint and self.intact(key)

    def remember(self, key: str, fingerprint: str, data: Any) -> None:
        """Note something that has no files. It is kept even if the run is refused."""
        self.records[key] = self._learned[key] = Record(fingerprint, data)

    def forget(self, key: str) -> None:
        del self.records[key]
        self._learned[key] = None

    def memo(self, key: str, fingerprint: str, compute: Callable[[], Any]) -> Any:
        if not self.current(key, fingerprint):
            self.remember(key, fingerprint, compute())
        return self.data(key)

    def put(
        self, key: str, fingerprint: str, files: Mapping[str, Staged], data: Any = None
    ) -> None:
        self.records[key] = Record(fingerprint, data, {n: f.signature for n, f in files.items()})
        self._staged |= files
        self._changed.setdefault(key, False)

    def amend(self, key: str, **data: Any) -> None:
        record = self.records[key]
        self.records[key] = replace(record, data=record.data | data)
        self._changed.setdefault(key, False)

    def drop(self, keys: Iterable[str], *, keep: bool) -> None:
        """Remove outputs. With `keep`, their files move to superseded/."""
        for key in list(keys):
            if record := self.records.pop(key, None):
                self._changed[key] = keep
                for name in record.files:
                    self._staged.pop(name, None)

    def claim(self, names: Iterable[str]) -> None:
        """Refuse now if someone else's file has the name of an output to come."""
        taken = [name for name in names if os.path.lexists(f"{self.root}{os.sep}{name}")]
        if taken and not self.force:
            ours = {name for record in self._journal.records.values() for name in record.files}
            if foreign := [name for name in taken if name not in ours]:
                raise self._foreign(foreign)

    def _foreign(self, names: list[str]) -> OutputError:
        return OutputError(
            f"{self.root}: snowmap did not write {some(names)}, and will not overwrite what is not "
            "its own.\nMove it, use another output folder, or pass --force to move it to "
            "superseded/."
        )

    def checkpoint(self) -> None:
        """Store what has been done so far, as far as that is safe."""
        if not self.held:
            self.commit()
        elif self._learned and not self.dry:
            self._journal.append(self._learned)
            self._learned = {}

    def commit(self) -> None:
        """Make all waiting changes as one. After a kill, the next run completes them."""
        if self.dry:
            return
        moves = [move for key, keep in self._changed.items() for move in self._moves(key, keep)]
        for folder in {Path(target).parent for _, target in moves if target}:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        if changes := self._learned | {key: self.records.get(key) for key in self._changed}:
            self._journal.append(changes, moves)
        self._learned, self._changed, self._staged = {}, {}, {}
        self._move(moves)

    def _moves(self, key: str, keep: bool) -> Iterator[Move]:
        old, new = (r[key].files if key in r else {} for r in (self._journal.records, self.records))
        for name in old | new:
            path, staged = self.root / name, self._staged.get(name)
            if name in new and not staged:
                continue
            if os.path.lexists(path):
                ours = name in old and self._on_disk(key, name)
                digest = old[name][2] if ours else path.is_file() and sha256(path)
                if staged and digest == staged.signature[2] and not (self.force or keep):
                    new[name][1] = path.stat().st_mtime_ns
                    Path(staged.path).unlink()
                    continue
                if name not in old and not self.force:
                    raise self._foreign([name])
                if keep or not ours:
                    self.superseded.append(f"{self._attic}/{name}")
                    yield name, self.superseded[-1]
                elif not staged:
                    yield name, None
            if staged:
                yield os.path.relpath(staged.path, self.root), name

    def _move(self, moves: list[Move]) -> None:
        for source, target in moves:
            path = self.root / source
            done = target and target.startswith("superseded/") and (self.root / target).exists()
            if done or not os.path.lexists(path):
                continue
            if target:
                path.replace(self.root / target)
            else:
                path.unlink()
        refilled = {Path(target).parent for _, target in moves if target}
        for folder in {Path(s).parent for s, _ in moves if not s.startswith(STATE)} - refilled:
            for emptied in [folder, *folder.parents][:-1]:
                with suppress(OSError):
                    (self.root / emptied).rmdir()
        if moves:
            self._journal.append({})


@contextmanager
def open_workspace(root: Path, *, dry: bool = False, force: bool = False) -> Iterator[Workspace]:
    """Hold a folder for one run. A `dry` workspace takes no lock and changes nothing."""
    if dry:
        with tempfile.TemporaryDirectory(prefix="snowmap-") as folder:
            yield Workspace(root, Scratch(Path(folder), Path(folder)), dry=True, force=force)
        return
    state = root / STATE
    scratch = Scratch(state / "staging" / uuid.uuid4().hex, state / "cache")
    scratch.cache.mkdir(parents=True, exist_ok=True)
    # The system frees this lock when the process ends, however it ends.
    lock = FileLock(state / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise BusyError(f"{root}: another run holds this folder.\nWait for it to end.") from None
    try:
        workspace = Workspace(root, scratch, dry=False, force=force)
        journal = workspace._journal
        workspace._move(journal.unfinished)
        shutil.rmtree(scratch.staging.parent, ignore_errors=True)
        scratch.staging.mkdir(parents=True)
        try:
            yield workspace
            workspace.commit()
            journal.compact()
        finally:
            if not journal.unfinished:
                shutil.rmtree(scratch.staging, ignore_errors=True)
    finally:
        lock.release()
