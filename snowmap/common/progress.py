"""Progress: a bar where one is installed, and otherwise plain lines in the log."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from snowmap.common.summary import log

Advance = Callable[[int], None]
Progress = Callable[[str, int], AbstractContextManager[Advance]]


@contextmanager
def logged(label: str, total: int) -> Iterator[Advance]:
    """A line at the start, and one every half minute."""
    log.info("%s: %s to do", label, f"{total:,}")
    done, last = 0, time.monotonic()

    def advance(steps: int) -> None:
        nonlocal done, last
        done += steps
        if time.monotonic() - last > 30:
            log.info("%s: %s of %s", label, f"{done:,}", f"{total:,}")
            last = time.monotonic()

    yield advance
