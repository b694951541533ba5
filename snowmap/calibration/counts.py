"""Pairs reduced to counts. A ROC curve is then a cumulative sum, and a fold a subtraction."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array, BoolArray, IntArray


class Groups(NamedTuple):
    """Rows in numbered groups."""

    of_row: IntArray
    total: int  # of groups


def tally(snow: BoolArray, *axes: Groups) -> Array:
    """Count rows with an axis for each grouping, and a last axis of bare and snow."""
    shape = (*(axis.total for axis in axes), 2)
    cells = np.ravel_multi_index((*(axis.of_row for axis in axes), snow.astype(np.intp)), shape)
    return np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)


def tally_confusion(snow: BoolArray, mapped: BoolArray, groups: Groups) -> Array:
    """Counts as (groups, mapped bare or snow, labelled bare or snow)."""
    return tally(snow, groups, Groups(mapped.astype(np.intp), 2))


def numbered(values: Array) -> Groups:
    """A group for each distinct value, in ascending order."""
    distinct, index = np.unique(values, return_inverse=True)
    return Groups(index, len(distinct))


@dataclass(frozen=True)
class Scores:
    """Each row's score as an index among the distinct scores, which are the possible thresholds."""

    thresholds: Array  # ascending
    place: Groups  # each row's place among those
    snow: BoolArray

    @classmethod
    def of(cls, score: Array, snow: BoolArray) -> "Scores":
        thresholds, index = np.unique(score, return_inverse=True)
        return cls(thresholds, Groups(index, len(thresholds)), snow.astype(bool))

    @cached_property
    def table(self) -> Array:
        """Counts as (thresholds, 2)."""
        return tally(self.snow, self.place)

    def by(self, groups: Groups) -> Array:
        """Counts as (groups, thresholds, 2)."""
        return tally(self.snow, groups, self.place)
