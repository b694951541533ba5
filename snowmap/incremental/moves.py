"""Rename many files as one. The list is stored first, so that the next run can finish it."""

import os
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from snowmap.errors import OutputError
from snowmap.incremental.state import FOLDER, damaged, write_durably

SUPERSEDED = "superseded"
PENDING = f"{FOLDER}/moves.json"


class Move(NamedTuple):
    """A rename, with paths from the output folder. Without a target, the source is deleted."""

    source: str
    target: str | None


def new_superseded() -> str:
    """A folder for what one run moves aside."""
    return f"{SUPERSEDED}/{time.strftime('%Y-%m-%dT%H%M%S')}-{uuid.uuid4().hex[:4]}"


def _folders(names: Iterable[str]) -> list[Path]:
    return list(map(Path, set(map(os.path.dirname, names))))


def move_as_one(root: Path, moves: list[Move]) -> None:
    for folder in _folders(move.target for move in moves if move.target):
        (root / folder).mkdir(parents=True, exist_ok=True)
    draft = root / f"{PENDING}.new"
    write_durably(draft, msgspec.json.encode(moves))
    draft.replace(root / PENDING)
    _carry_out(root, moves)


def finish_moves(root: Path) -> None:
    """Make the moves that an earlier run listed, and was stopped from making."""
    pending = root / PENDING
    if not pending.exists():
        return
    try:
        moves = msgspec.json.decode(pending.read_bytes(), type=list[Move])
    except msgspec.DecodeError:
        raise damaged(pending) from None
    listed, superseded, rescues = pending.stat().st_mtime_ns, new_superseded(), []
    for move in moves:
        name = move.target or move.source  # which would be overwritten or deleted
        if _is_left(root, move) and not name.startswith(FOLDER) and (root / name).exists():
            edited_since = (root / name).stat().st_mtime_ns > listed
            rescues += [Move(name, f"{superseded}/{name}")] if edited_since else []
    move_as_one(root, rescues + moves)


def _is_left(root: Path, move: Move) -> bool:
    # Once a file is in superseded/, another may have taken its name.
    in_superseded = (
        move.target and move.target.startswith(SUPERSEDED) and (root / move.target).exists()
    )
    return os.path.lexists(root / move.source) and not in_superseded


def rename(source: Path, target: Path) -> None:
    """Rename a file. An error names the output that is in the way, not the temporary file."""
    try:
        source.replace(target)
    except OSError as error:
        output = target if target.exists() else source
        raise OutputError(
            f"{output}: it cannot be replaced ({error.strerror}).\n"
            "Close it if it is open, as in a spreadsheet, and run again. Nothing is lost."
        ) from None


def _carry_out(root: Path, moves: list[Move]) -> None:
    for move in moves:
        if not _is_left(root, move):
            continue
        if move.target:
            rename(root / move.source, root / move.target)
        else:
            (root / move.source).unlink()
    (root / PENDING).unlink()
    for folder in _folders(m.source for m in moves if not m.source.startswith(FOLDER)):
        for emptied in [folder, *folder.parents][:-1]:  # up to the output folder
            with suppress(OSError):
                (root / emptied).rmdir()
