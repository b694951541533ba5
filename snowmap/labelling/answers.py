"""Get each answer into labels.csv, without losing it and without overwriting anyone's change.

An answer is first kept in a file of our own. It waits there while labels.csv cannot be written.
It stays there afterwards, to tell when a spreadsheet has saved an old copy over it.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import DecodeError, Struct, msgpack

from snowmap.errors import InputError, SnowmapError
from snowmap.labelling.label_file import LabelFile
from snowmap.labelling.labels import Key, Label
from snowmap.labelling.storage import replace_file, state_folder


class Answer(Struct, array_like=True, gc=False):
    """This is a stored format. A field may be added at the end, with a default."""

    camera: str  # as it is spelled in the file
    label: Label
    replaces: str  # the cover that the file had when the answer was given
    is_waiting: bool = True


class _Change(NamedTuple):
    camera: str
    before: dict[Key, Label]
    covers_after: dict[Key, str]


class ChangedElsewhere(Exception):
    """A day no longer has the label that the user was looking at."""


class Answers:
    def __init__(self, file: LabelFile) -> None:
        self.file = file
        self.problem = ""  # why labels.csv could not be read or written
        self.are_kept = True  # whether our own file holds all that is waiting
        self._path = state_folder(file.path) / "answers"
        self._answers = _load(self._path)
        self.waiting = {key for key, answer in self._answers.items() if answer.is_waiting}
        self.overwritten: set[Key] = set()  # the file has something other than the answer
        self._history: list[_Change] = []
        self._has_changed = False
        self._compare()

    def label(self, key: Key) -> Label:
        return self._answers[key].label if key in self.waiting else self.file.label(key)

    @property
    def last_camera(self) -> str | None:
        return next((answer.camera for answer in reversed(self._answers.values())), None)

    def give(self, camera: str, labels: Mapping[Key, Label], seen: Mapping[Key, str]) -> int:
        """Label days that still have the covers which were `seen`. Returns a number for `undo`."""
        if any(self.label(key).cover != cover for key, cover in seen.items()):
            raise ChangedElsewhere
        before = {key: self.label(key) for key in labels}
        self._history.append(_Change(camera, before, {key: labels[key].cover for key in labels}))
        for key, label in labels.items():
            self._wait(key, camera, label)
        self.save()
        return len(self._history) - 1

    def undo(self, number: int) -> None:
        change = self._history[number]
        self.give(change.camera, change.before, seen=change.covers_after)

    def describe_overwritten(self) -> list[str]:
        return [f"{self._answers[key].camera} on {key[1]}" for key in sorted(self.overwritten)]

    def restore_overwritten(self) -> None:
        for key in list(self.overwritten):
            self._wait(key, self._answers[key].camera, self._answers[key].label)
        self.save()

    def forget_overwritten(self) -> None:
        while self.overwritten:
            del self._answers[self.overwritten.pop()]
        self._has_changed = True
        self.save()

    def take_in_changes(self) -> None:
        """Read labels.csv again if it has changed. `save` says why, if that fails."""
        with suppress(SnowmapError, OSError):
            self._refresh()

    def save(self) -> None:
        """Write the answers that are waiting, or else say why not in `problem`."""
        self.keep()
        try:
            self._refresh()
            if self.waiting:
                self._write()
            self.problem = ""
        except SnowmapError as error:
            self.problem = str(error)
        except OSError as error:
            self.problem = (
                f"{self.file.path.name}: {error.strerror}. If it is open in another program, "
                "close it there. Otherwise check its permissions and the disk's free space."
            )

    def keep(self) -> None:
        """Bring our own file up to date, if that is possible."""
        if self._has_changed:
            self.are_kept = False
            with suppress(OSError):
                replace_file(self._path, msgpack.encode(list(self._answers.items())))
                self._has_changed, self.are_kept = False, True

    def _refresh(self) -> None:
        if self.file.refresh():
            self._compare()

    def _wait(self, key: Key, camera: str, label: Label) -> None:
        self._answers.pop(key, None)  # so that the latest answer comes last
        self._answers[key] = Answer(camera, label, self.file.label(key).cover)
        self.waiting.add(key)
        self.overwritten.discard(key)
        self._has_changed = True

    def _stop_waiting(self, key: Key) -> None:
        self._answers[key].is_waiting = False
        self.waiting.remove(key)
        self._has_changed = True

    def _write(self) -> None:
        answers = {key: self._answers[key] for key in sorted(self.waiting)}
        self.file.write(
            {key: answer.label for key, answer in answers.items()},
            {key: answer.camera for key, answer in answers.items()},
        )
        for key in answers:
            self._stop_waiting(key)

    def _compare(self) -> None:
        """Find the answers that the file contradicts. The user decides about those."""
        for key in list(self.waiting):
            if self.file.label(key).cover != self._answers[key].replaces:
                self._stop_waiting(key)
        self.overwritten = {
            key
            for key, answer in self._answers.items()
            if not answer.is_waiting and answer.label.cover != self.file.label(key).cover
        }


def _load(path: Path) -> dict[Key, Answer]:
    if not path.exists():
        return {}
    try:
        return dict(msgpack.decode(path.read_bytes(), type=list[tuple[Key, Answer]]))
    except (DecodeError, UnicodeError):
        raise InputError(
            f"{path}: this file is damaged.\n"
            "Delete it. Only answers that had not yet reached the labels' file are lost."
        ) from None
