"""One run at a time holds an output folder."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from snowmap.errors import BusyError
from snowmap.incremental.state import FOLDER


@contextmanager
def hold(root: Path) -> Iterator[None]:
    try:
        # The system frees this lock when the process ends, however it ends.
        lock = _take(FileLock(root / FOLDER / "lock", fallback_to_soft=False), root)
    except OSError as error:
        if error.errno != errno.ENOSYS:
            raise
        # filelock frees this one if it can see that the process has ended, as on the same machine.
        lock = _take(SoftFileLock(root / FOLDER / "running"), root)
    try:
        yield
    finally:
        lock.release()


def _take(lock: BaseFileLock, root: Path) -> BaseFileLock:
    try:
        lock.acquire(timeout=0)
    except Timeout:
        remedy = "Wait for it to end."
        if isinstance(lock, SoftFileLock):
            remedy += (
                " This file system has no locks, so a killed run can leave its marker: if no run "
                f"is going on any machine, delete {lock.lock_file}."
            )
        raise BusyError(f"{root}: another run holds this folder.\n{remedy}") from None
    return lock
