"""Split an axis of time or space into blocks, each with the margin that its work needs."""

from collections.abc import Iterator
from typing import NamedTuple


class Block(NamedTuple):
    core: slice  # what it answers for
    padded: slice  # what it must read

    @property
    def core_in_padded(self) -> slice:
        return slice(self.core.start - self.padded.start, self.core.stop - self.padded.start)


def blocks(length: int, size: int, before: int = 0, after: int = 0) -> Iterator[Block]:
    """Blocks that cover `range(length)`.

    >>> [(block.core, block.padded) for block in blocks(5, 3, before=1)]
    [(slice(0, 3, None), slice(0, 3, None)), (slice(3, 5, None), slice(2, 5, None))]
    """
    for start in range(0, length, size):
        stop = min(start + size, length)
        yield Block(slice(start, stop), slice(max(start - before, 0), min(stop + after, length)))
