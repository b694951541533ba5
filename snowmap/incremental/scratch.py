"""Where tasks write. It is picklable, and works from any machine that shares the folder."""

import hashlib
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from snowmap.common.files import Stamp, sha256

NAME_LENGTH = 24  # of an array's name, which is the start of its SHA-256


@dataclass(frozen=True)
class Staged:
    """A finished file under a temporary name, which a commit will rename."""

    path: str
    stamp: Stamp
    sha256: str


@dataclass(frozen=True)
class Scratch:
    staging: Path
    arrays: Path

    def new(self) -> Path:
        return self.staging / uuid.uuid4().hex

    def stage(self, write: Callable[[Path], object]) -> Staged:
        """Have a function write a file to the path that it is given."""
        path = self.new()
        write(path)
        stat = path.stat()
        return Staged(str(path), Stamp(stat.st_size, stat.st_mtime_ns), sha256(path))

    def text(self, text: str) -> Staged:
        return self.stage(lambda path: path.write_bytes(text.encode()))

    def keep(self, path: Path) -> str:
        """Move a file among the folder's arrays, and return the name that its content gives it."""
        name = sha256(path)[:NAME_LENGTH]
        path.replace(self.arrays / name)
        return name

    def keep_bytes(self, content: bytes) -> str:
        name = hashlib.sha256(content).hexdigest()[:NAME_LENGTH]
        stored = self.arrays / name
        if not stored.exists() or stored.read_bytes() != content:
            path = self.new()
            path.write_bytes(content)
            path.replace(stored)
        return name
