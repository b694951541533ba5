"""Count and measure the pixels of a window, by zone."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array, BoolArray, FloatArray


class Runs(NamedTuple):
    """Pixels that follow each other in one zone. The pixels are numbered row by row.

    Zones may overlap freely, since each has runs of its own.
    """

    start: Array
    stop: Array
    zone: Array


class Surface(NamedTuple):
    """The window's rows laid end to end, and cut wherever a run or a pixel size begins or ends."""

    edges: Array  # where each piece starts, and where the last ends
    km2: FloatArray  # of a pixel in each piece
    runs: Runs  # counted in pieces
    zone_count: int

    @classmethod
    def of(cls, shape: tuple[int, int], km2: FloatArray, runs: Runs, zone_count: int) -> "Surface":
        """`km2` is each pixel's, in any shape that broadcasts."""
        cuts = [np.array([0, shape[0] * shape[1]]), runs.start, runs.stop]
        if km2.ndim:
            km2 = np.broadcast_to(km2, shape).ravel()
            cuts.append(np.flatnonzero(km2[1:] != km2[:-1]) + 1)
        edges = np.sort(np.concatenate(cuts), kind="stable")  # which is quick on sorted parts
        edges = edges[np.r_[True, edges[1:] != edges[:-1]]]
        in_pieces = Runs(edges.searchsorted(runs.start), edges.searchsorted(runs.stop), runs.zone)
        return cls(edges, km2[edges[:-1]] if km2.ndim else km2, in_pieces, zone_count)

    def counts(self, mask: BoolArray) -> Array:
        return self._by_zone(self._count_pieces(mask))

    def areas(self, masks: Iterable[Array]) -> Array:
        """In square kilometres, as (zones, masks)."""
        return np.transpose([self._by_zone(self._count_pieces(mask) * self.km2) for mask in masks])

    def sums(self, layers: Iterable[Array]) -> Array:
        """As (zones, layers)."""
        pieces = (np.add.reduceat(layer.ravel(), self.edges[:-1], dtype=float) for layer in layers)
        return np.transpose([self._by_zone(sums) for sums in pieces])

    def _by_zone(self, of_pieces: Array) -> Array:
        before = np.zeros(len(self.edges))
        of_pieces.cumsum(out=before[1:])
        start, stop, zone = self.runs
        return np.bincount(zone, before[stop] - before[start], self.zone_count)

    def _count_pieces(self, mask: BoolArray) -> Array:
        """From the number of true pixels before each edge, counted 64 at a time."""
        if len(self.edges) == 2:
            return np.array([np.count_nonzero(mask)])
        words = np.zeros(mask.size // 64 + 1, "<u8")
        bits = np.packbits(mask, bitorder="little")
        words.view(np.uint8)[: len(bits)] = bits
        word, bit = self.edges >> 6, (self.edges & 63).astype(np.uint64)
        to_end_of_word = np.bitwise_count(words).cumsum(dtype=int)[word]
        before: Array = to_end_of_word - np.bitwise_count(words[word] >> bit)
        return np.diff(before)
