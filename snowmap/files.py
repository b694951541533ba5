"""Text, hashes and spreadsheet-safe CSV."""

import csv
import hashlib
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from stat import S_ISDIR

from snowmap.errors import InputError

TERRA_SIDECAR = ".aux.json"  # after a stack's name: where R's terra keeps its dates
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|-")


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"])
    # The library's own ranking can put Windows-1252 above valid UTF-8.
    match = max(matches, key=lambda match: match.multi_byte_usage, default=None)
    if match is None:
        raise InputError(f"{path}: this is not a text file.\nSave it as UTF-8 text.")
    return re.sub("\r\n?", "\n", str(match).removeprefix("\ufeff"))


def require(path: Path) -> Path:
    if not path.exists():
        raise InputError(
            f"{path}: no such file.\n"
            "Check the path. In a config, paths start at the config's folder."
        )
    return path


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: object) -> str:
    """A short digest of everything that an output is made from."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()


def stamp(path: Path | str) -> list[int]:
    """Size and time of change, over all the files that make up a folder or a dataset."""
    stats = [os.stat(path)]  # noqa: PTH116 (thousands of these are most of a quiet run)
    if S_ISDIR(stats[0].st_mode):
        stats = [member.stat() for member in Path(path).rglob("*") if member.is_file()]
    elif str(path).lower().endswith(".shp"):
        stats = [p.stat() for p in Path(path).parent.iterdir() if p.stem == Path(path).stem]
    elif os.access(sidecar := f"{path}{TERRA_SIDECAR}", os.F_OK):
        stats.append(Path(sidecar).stat())
    return [sum(s.st_size for s in stats), sum(s.st_mtime_ns for s in stats)]


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running a user's text as a formula.

    >>> as_text("=1+1"), as_text("-3.5")
    ("'=1+1", '-3.5')
    """
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky and not _NUMBER.fullmatch(str(cell).strip()) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write rows whose text has been through `as_text`."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_text, header))
        writer.writerows(rows)
