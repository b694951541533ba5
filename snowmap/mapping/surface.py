"""Count and measure the pixels of a window, by patch: the pixels that are in one set of zones."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from snowmap.codes import Array


class Surface(NamedTuple):
    """The window's rows laid end to end, as runs of pixels that have one patch and one area."""

    edges: Array  # where each run starts, and where the last ends
    patch: Array  # of each run
    km2: Array  # of a pixel in each run
    patch_count: int

    @classmethod
    def of(cls, shape: tuple[int, int], km2: Array, patches: Array, count: int) -> "Surface":
        """`km2` and `patches` are each pixel's, in any shapes that broadcast."""
        starts = np.zeros(1, int)
        if km2.ndim or patches.ndim:
            km2, patches = (np.broadcast_to(layer, shape).ravel() for layer in (km2, patches))
            changes = (km2[1:] != km2[:-1]) | (patches[1:] != patches[:-1])
            starts = np.flatnonzero(np.r_[True, changes])
        edges = np.r_[starts, shape[0] * shape[1]]
        return cls(edges, patches.ravel()[starts], km2.ravel()[starts], count)

    def counts(self, mask: Array) -> Array:
        return self._by_patch(self._count_runs(mask))

    def areas(self, masks: Iterable[Array]) -> Array:
        """In square kilometres, as (patches, masks)."""
        return np.transpose([self._by_patch(self._count_runs(mask) * self.km2) for mask in masks])

    def sums(self, layers: Iterable[Array]) -> Array:
        """As (patches, layers)."""
        runs = (np.add.reduceat(layer.ravel(), self.edges[:-1], dtype=float) for layer in layers)
        return np.transpose([self._by_patch(sums) for sums in runs])

    def _by_patch(self, of_runs: Array) -> Array:
        return np.bincount(self.patch, of_runs, self.patch_count)

    def _count_runs(self, mask: Array) -> Array:
        """From the number of true pixels before each edge, counted 64 at a time."""
        if len(self.patch) == 1:
            return np.array([np.count_nonzero(mask)])
        words = np.zeros(mask.size // 64 + 1, "<u8")
        bits = np.packbits(mask, bitorder="little")
        words.view(np.uint8)[: len(bits)] = bits
        word, bit = self.edges >> 6, (self.edges & 63).astype(np.uint64)
        to_end_of_word = np.bitwise_count(words).cumsum(dtype=int)[word]
        before: Array = to_end_of_word - np.bitwise_count(words[word] >> bit)
        return np.diff(before)
