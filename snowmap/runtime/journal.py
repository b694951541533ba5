"""The stored state of an output folder: an append-only file of JSON lines.

A line is a transaction. It sets or removes records, and may list file moves. A line cut short by a
kill never happened, and moves that no later line follows are made again.
"""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from snowmap.errors import OutputError

FORMAT_VERSION = 1

Move = tuple[str, str | None]  # from and to, within the output folder; None deletes


@dataclass
class Record:
    """What something was made from, what is known of it, and the files that belong to it."""

    fingerprint: str
    data: Any = None
    files: dict[str, list[Any]] = field(default_factory=dict)  # name -> size, time, SHA-256


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.records: dict[str, Record] = {}
        self.unfinished: list[Move] = []
        text = path.read_bytes() if path.exists() else b""
        self._size = text.rfind(b"\n") + 1
        self._written = 0
        try:
            lines = json.loads(b"[%b]" % text[: self._size].rstrip().replace(b"\n", b","))
            version = lines[0]["format_version"] if lines else FORMAT_VERSION
        except (ValueError, KeyError, TypeError):
            raise OutputError(
                f"{path}: the folder's state is damaged.\n"
                "Restore it from a backup, or use a new output folder."
            ) from None
        if version > FORMAT_VERSION:
            raise OutputError(f"{path}: a newer snowmap wrote this folder.\nUpgrade snowmap.")
        for line in lines:
            self.apply({k: v and Record(*v) for k, v in line.get("records", {}).items()})
            self.unfinished = line.get("moves", [])

    def apply(self, changes: dict[str, Record | None]) -> None:
        self._written += len(changes)
        for key, record in changes.items():
            if record:
                self.records[key] = record
            else:
                self.records.pop(key, None)

    def append(self, changes: dict[str, Record | None], moves: list[Move] | None = None) -> None:
        line = _line(changes, moves or [])
        self.unfinished += moves or []  # from here on, the staged files may be needed
        with self.path.open("ab") as file:
            file.truncate(self._size)
            file.write(line)
        self._size += len(line)
        self.unfinished = list(moves or [])
        self.apply(changes)

    def compact(self) -> None:
        """Rewrite the file without its history, once that is most of it."""
        if self._written < 1.5 * len(self.records) + 100:
            return
        fresh = self.path.with_suffix(".new")
        with fresh.open("wb") as file:
            self._size = file.write(_line(dict(self.records), []))
            file.flush()
            os.fsync(file.fileno())
        fresh.replace(self.path)


def _line(changes: dict[str, Record | None], moves: list[Move]) -> bytes:
    records = {key: r and [r.fingerprint, r.data, r.files] for key, r in changes.items()}
    line = {"format_version": FORMAT_VERSION, "records": records, "moves": moves}
    return json.dumps(line, separators=(",", ":")).encode() + b"\n"
