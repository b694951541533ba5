"""An output folder. Every file is written aside, recorded, and only then given its name."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from snowmap.common.files import sha256, stamp
from snowmap.errors import OutputError, some
from snowmap.incremental.lock import hold
from snowmap.incremental.moves import PENDING, Move, finish_moves, move_as_one, new_superseded
from snowmap.incremental.scratch import NAME_LENGTH, Scratch, Staged
from snowmap.incremental.state import FOLDER, File, Key, Record, State, write_state

STATE, ARRAYS, STAGING = (f"{FOLDER}/{name}" for name in ("state", "arrays", "staging"))


@dataclass(frozen=True)
class Found:
    """A folder's state, and what must be moved and written to put it in the current format."""

    state: State
    arrays: str = ARRAYS
    moves: list[Move] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)


Load = Callable[[Path], Found]  # reads a folder's state, in any format


class Store:
    """Changes show at once in `records`, but reach the folder only with `commit`."""

    def __init__(
        self, root: Path, found: Found, scratch: Scratch, *, read_only: bool, force: bool
    ) -> None:
        self.root, self.scratch, self.read_only, self.force = root, scratch, read_only, force
        self.superseded, self.moved_aside = new_superseded(), 0
        self._saved, self._arrays, self._unsaved = found.state, root / found.arrays, False
        self._records = {kind: dict(records) for kind, records in found.state.records.items()}
        # By kind and key: whether to keep the old files.
        self._changes: dict[str, dict[Key, bool]] = {}
        self._untracked: set[str] = set()
        self._staged: dict[str, Staged] = {}
        self._sound_arrays: set[str] = set()
        self._take_back_returned()

    def records(self, kind: str) -> dict[Key, Record]:
        return self._records.setdefault(kind, {})

    def path(self, name: str) -> str:
        return self._staged[name].path if name in self._staged else f"{self.root}{os.sep}{name}"

    def array(self, name: str) -> Path:
        made_now = self.scratch.arrays / name
        return made_now if made_now.exists() else self._arrays / name

    def names(self) -> set[str]:
        """Every file that is snowmap's, or will be once the changes are committed."""
        kinds = [*self._saved.records.values(), *self._records.values()]
        records = (record for records in kinds for record in records.values())
        return {file.name for record in records for file in record.files.values()}

    def has_file(self, file: File) -> bool:
        """Whether a file is as it was written."""
        return file.name in self._staged or self._is_on_disk(file)

    def _is_on_disk(self, file: File) -> bool:
        path = f"{self.root}{os.sep}{file.name}"
        try:
            stat = os.stat(path)  # noqa: PTH116 (thousands of these are most of a quiet run)
        except OSError:
            return False
        if (stat.st_size, stat.st_mtime_ns) == file.stamp:
            return True
        if stat.st_size != file.stamp.size or sha256(Path(path)) != file.sha256:
            return False
        # The folder was copied.
        file.stamp, self._unsaved = file.stamp._replace(changed=stat.st_mtime_ns), True
        return True

    def has_array(self, name: str) -> bool:
        """Whether a stored array exists, and still has the hash that it is named for."""
        if name not in self._sound_arrays and (path := self.array(name)).is_file():
            if stamp(path) != self._saved.arrays.get(name):
                if sha256(path)[:NAME_LENGTH] != name:
                    return False
                self._saved.arrays[name], self._unsaved = stamp(path), True
            self._sound_arrays.add(name)
        return name in self._sound_arrays

    def _take_back_returned(self) -> None:
        for kind, absent in self._saved.absent.items():
            for key, record in list(absent.items()):
                current = self.records(kind).get(key)
                if self._is_whole(record) and not (current and self._is_whole(current)):
                    self.put(kind, key, absent.pop(key), with_any_commit=True)

    def _is_whole(self, record: Record) -> bool:
        return all(map(self._is_on_disk, record.files.values()))

    def put(
        self,
        kind: str,
        key: Key,
        record: Record | None,
        staged: Mapping[str, Staged] | None = None,
        *,
        with_any_commit: bool = False,
        keep_old: bool = False,
    ) -> None:
        """Set or remove a record. With `keep_old`, its earlier files move to superseded/.

        A change that touches no file may be stored `with_any_commit`, whichever kinds that is of.
        """
        if earlier := self.records(kind).get(key):
            for file in earlier.files.values():
                self._staged.pop(file.name, None)
        self._staged |= staged or {}
        _set(self.records(kind), key, record)
        if with_any_commit:
            _set(self._saved.records.setdefault(kind, {}), key, record)
            self._unsaved = True
        else:
            changes = self._changes.setdefault(kind, {})
            changes[key] = keep_old or changes.get(key, False)

    def move_aside(self, names: Iterable[str]) -> None:
        """Have the next commit move these files, which have no record, to superseded/."""
        self._untracked.update(names)

    def claim(self, names: Iterable[str]) -> None:
        """Refuse if someone else's file has the name of an output to come."""
        taken = [name for name in names if os.path.lexists(f"{self.root}{os.sep}{name}")]
        if taken and not self.force and (foreign := sorted(set(taken) - self.names())):
            raise self._not_ours(foreign)

    def _not_ours(self, names: list[str]) -> OutputError:
        return OutputError(
            f"{self.root}: snowmap did not write {some(names)}, and will not overwrite what is not "
            "its own.\nMove it, use another output folder, or pass --force to move it to "
            "superseded/."
        )

    def commit(self, kinds: Collection[str] | None = None) -> None:
        """Atomically write the changes to these kinds, or to all, and every cache entry."""
        if self.read_only:
            return
        changes = {k: keys for k, keys in self._changes.items() if kinds is None or k in kinds}
        moves = [
            move
            for kind, keys in changes.items()
            for key, keep_old in keys.items()
            for move in self._moves(kind, key, keep_old)
        ]
        if kinds is None:
            moves += [self._to_superseded(name) for name in sorted(self._untracked)]
            self._untracked = set()
        for kind, keys in changes.items():
            del self._changes[kind]
            for key in keys:
                _set(self._saved.records.setdefault(kind, {}), key, self.records(kind).get(key))
        if changes or moves or self._unsaved:
            _save(self.root, self._saved, self.scratch, moves)
            self._unsaved = False

    def _moves(self, kind: str, key: Key, keep_old: bool) -> Iterator[Move]:
        old, new = self._saved.records.get(kind, {}).get(key), self.records(kind).get(key)
        old_files, new_files = _by_name(old), _by_name(new)
        ours = {name for name, file in old_files.items() if self._is_on_disk(file)}
        if old and old.files and (keep_old or not ours):
            self._saved.absent.setdefault(kind, {})[key] = old
        for name in old_files | new_files:
            staged = self._staged.pop(name, None)
            if os.path.lexists(self.root / name):
                if name not in old_files and not self.force:
                    raise self._not_ours([name])
                unchanged = name in ours and staged and staged.sha256 == old_files[name].sha256
                if unchanged and not self.force:
                    new_files[name].stamp = old_files[name].stamp
                    continue
                if keep_old or name not in ours:
                    yield self._to_superseded(name)
                elif not staged:
                    yield Move(name, None)
            if staged:
                yield _naming(self.root, staged.path, name)

    def _to_superseded(self, name: str) -> Move:
        self.moved_aside += 1
        return Move(name, f"{self.superseded}/{name}")

    def sweep_arrays(self) -> None:
        """Delete the arrays that no record needs."""
        kinds = [*self._saved.records.values(), *self._saved.absent.values()]
        needed = {name for records in kinds for r in records.values() for name in r.arrays}
        for path in self._arrays.iterdir():
            if path.name not in needed:
                path.unlink()
                self._saved.arrays.pop(path.name, None)


def _by_name(record: Record | None) -> dict[str, File]:
    return {file.name: file for file in record.files.values()} if record else {}


def _set(records: dict[Key, Record], key: Key, record: Record | None) -> None:
    if record:
        records[key] = record
    else:
        records.pop(key, None)


@contextmanager
def open_store(
    root: Path, load: Load, *, read_only: bool = False, force: bool = False
) -> Iterator[Store]:
    """Hold a folder for one run, and commit its changes if the block ends without an error.

    A `read_only` store takes no lock and changes nothing.
    """
    if read_only:
        with tempfile.TemporaryDirectory(prefix="snowmap-") as folder:
            scratch = Scratch(Path(folder), Path(folder))
            yield Store(root, load(root), scratch, read_only=True, force=force)
        return
    (root / FOLDER).mkdir(parents=True, exist_ok=True)
    with hold(root):
        finish_moves(root)
        found = load(root)
        # Each run stages in its own folder, since the workers of a killed run may still be writing.
        scratch = Scratch(root / STAGING / uuid.uuid4().hex, root / ARRAYS)
        scratch.staging.mkdir(parents=True)
        if found.moves or found.texts:
            texts = [_naming(root, scratch.text(t).path, name) for name, t in found.texts.items()]
            _save(root, found.state, scratch, found.moves + texts)
        for abandoned in set(scratch.staging.parent.iterdir()) - {scratch.staging}:
            shutil.rmtree(abandoned, ignore_errors=True)
        scratch.arrays.mkdir(exist_ok=True)
        try:
            store = Store(root, Found(found.state), scratch, read_only=False, force=force)
            yield store
            store.commit()
            store.sweep_arrays()
        finally:
            if not (root / PENDING).exists():
                shutil.rmtree(scratch.staging, ignore_errors=True)


def _naming(root: Path, staged: str | Path, name: str) -> Move:
    return Move(os.path.relpath(staged, root), name)


def _save(root: Path, state: State, scratch: Scratch, moves: list[Move]) -> None:
    draft = scratch.new()
    write_state(draft, state)
    move_as_one(root, [_naming(root, draft, STATE), *moves])
