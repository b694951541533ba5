"""Pairs reduced to counts. A ROC curve is then a cumulative sum, and a fold a subtraction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snowmap.codes import Array


def tally(snow: Array, *axes: tuple[Array, int]) -> Array:
    """Count rows along (index, length) axes, with a last axis of bare and snow."""
    shape = (*(length for _, length in axes), 2)
    cells = np.ravel_multi_index((*(index for index, _ in axes), snow.astype(np.intp)), shape)
    return np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)


def numbered(values: Array) -> tuple[Array, int]:
    """Each row's place among the distinct values, and how many of those there are."""
    distinct, index = np.unique(values, return_inverse=True)
    return index, len(distinct)


@dataclass(frozen=True)
class Scores:
    """Rows' scores, as places among ascending cuts."""

    cuts: Array
    index: Array
    snow: Array

    @classmethod
    def of(cls, score: Array, snow: Array) -> "Scores":
        cuts, index = np.unique(score, return_inverse=True)
        return cls(cuts, index, snow.astype(bool))

    @cached_property
    def table(self) -> Array:
        """Counts as (cuts, 2)."""
        return tally(self.snow, (self.index, len(self.cuts)))

    def by(self, groups: tuple[Array, int]) -> Array:
        """Counts as (groups, cuts, 2)."""
        return tally(self.snow, groups, (self.index, len(self.cuts)))
