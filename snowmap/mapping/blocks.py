"""Split an axis of time or space into blocks, each with the margin that its work needs."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array


class Block(NamedTuple):
    core: slice  # the part that it gives results for
    padded: slice  # the core with its margins, which it must read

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


def even_parts(whole: slice, most: int) -> list[slice]:
    """Split a slice into as few parts as possible, of about equal size.

    >>> [(part.start, part.stop) for part in even_parts(slice(10, 17), 5)]
    [(10, 13), (13, 17)]
    """
    length = whole.stop - whole.start
    number = -(-length // most)
    edges = [whole.start + length * n // number for n in range(number + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def with_margins(values: Array, core: Sequence[slice], margins: Sequence[tuple[int, int]]) -> Array:
    """Copy part of an array with a margin on each axis. Beyond the array's edge, the margin is 0.

    >>> with_margins(np.array([1, 2, 3, 4]), [slice(1, 2)], [(2, 1)]).tolist()
    [0, 1, 2, 3]
    """
    inside, missing = [], []
    for part, (before, after), length in zip(core, margins, values.shape, strict=True):
        start, stop = part.start - before, part.stop + after
        inside.append(slice(max(start, 0), stop))
        missing.append((max(-start, 0), max(stop - length, 0)))
    return np.pad(values[tuple(inside)], missing)
