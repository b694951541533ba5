"""Tell cloud that was stored as 0 from bare ground, by how often snow vanishes for one day.

A dip is a reading of 0 between two observations of snow. In whole sound series, at most 0.6% of the
readings between such observations are dips. With cloud stored as 0, 25% to 56% are. Small cut-outs
vary far more. `make bench ARGS=zeros` measures how often the limits below are wrong on those.
"""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from itertools import groupby

import numpy as np

from snowmap.common.arrays import Array
from snowmap.common.codes import CLOUD, FILL

_SURE_SNOW = 40
_SOUND_SHARE, _DAYS_TO_TRUST = 0.006, 10
# A month of patchy, melting snow on a hundred real pixels has reached 10%.
_HIDING_SHARE, _LEAST_DIPS = 0.15, 25
_HIDING_SHARE_IF_NEVER_CLOUDY = 0.05
# A dusting can melt and fall again, so a single day is judged only on snow that lasts.
_HIDING_SHARE_OF_LASTING, _LEAST_LASTING_DIPS = 0.05, 35
_LEAST_PLAIN_DIPS = 50
FEW_DAYS, _LONG_RUN = 3, 5


@dataclass(frozen=True)
class DipCounts:
    """Counts of one day's pixels, or of several days'."""

    between_snow: int = 0  # the nearest observation on each side is snow
    dips: int = 0
    lasting_snow: int = 0  # so is every other observation nearby
    lasting_dips: int = 0
    marked: int = 0  # as cloud, or as unseen where the ground is seen on a day nearby

    @classmethod
    def count(cls, before: Sequence[Array], today: Array, after: Sequence[Array]) -> "DipCounts":
        """From the codes of some pixels, and of the same pixels on other days, nearest first."""
        last, coming = _nearest_observation(before), _nearest_observation(after)
        between_snow = lasting = _is_snow(last) & _is_snow(coming)
        for codes in (*before, *after):
            lasting = lasting & (codes >= _SURE_SNOW)
        # Padding is never seen, so it is no sign that cloud is marked.
        marked = (today == CLOUD) | ((today > 100) & ((last <= 100) | (coming <= 100)))
        masks = between_snow, between_snow & (today == 0), lasting, lasting & (today == 0), marked
        return cls(*(int(np.count_nonzero(mask)) for mask in masks))

    def __add__(self, other: "DipCounts") -> "DipCounts":
        return DipCounts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        return (
            f"{self.dips / self.between_snow:.0%} of the readings between two observations of snow "
            "are 0, where sound data has under 1%"
        )

    @property
    def mark_cloud(self) -> bool:
        """Whether cloud is marked. A few marks among many dips are only a clipped edge."""
        return 4 * self.marked > self.dips

    @property
    def hide_cloud(self) -> bool:
        """Whether a single day stores cloud as 0."""
        least = max(_LEAST_LASTING_DIPS, _HIDING_SHARE_OF_LASTING * self.lasting_snow)
        return self.lasting_dips >= least and not self.mark_cloud

    def dip_often(self, share: float = _HIDING_SHARE) -> bool:
        return self.dips >= max(_LEAST_DIPS, share * self.between_snow)


CLOUDY = DipCounts(marked=1)


def _is_snow(codes: Array) -> Array:
    return (codes >= _SURE_SNOW) & (codes <= 100)


def _nearest_observation(days: Sequence[Array]) -> Array:
    nearest = np.array(FILL, np.uint8)
    for codes in days:
        nearest = np.where(nearest <= 100, nearest, codes)
    return nearest


def unmarked(days: Iterable[DipCounts]) -> DipCounts:
    """The total of the days that mark no cloud."""
    return sum((day for day in days if not day.mark_cloud), DipCounts())


def series_hides_cloud(days: Sequence[DipCounts]) -> bool:
    total, marking_days = unmarked(days), sum(day.mark_cloud for day in days)
    if not marking_days:
        return total.dip_often(_HIDING_SHARE_IF_NEVER_CLOUDY)
    # A blank day, or a missing tile, looks like marked cloud in any series.
    is_seldom_marked = marking_days <= len(days) / 10
    return total.dip_often() and (is_seldom_marked or sum(map(_dips_plainly, days)) > FEW_DAYS)


def _dips_plainly(readings: DipCounts) -> bool:
    is_wide = readings.dips > readings.between_snow / 4
    return is_wide and readings.dips >= _LEAST_PLAIN_DIPS and not readings.mark_cloud


def days_hiding_cloud(days: Sequence[DipCounts]) -> dict[int, str]:
    """The indices of the days that store cloud as 0, or lie among such days, with the reason."""
    found: dict[int, str] = {}
    for marks_cloud, numbered in groupby(enumerate(days), lambda pair: pair[1].mark_cloud):
        if marks_cloud:
            continue
        run = dict(numbered)
        is_long = len(run) >= _LONG_RUN and _dips_plainly(unmarked(run.values()))
        has_two = sum(day.hide_cloud or _dips_plainly(day) for day in run.values()) > 1
        if has_two or is_long:
            found |= dict.fromkeys(run, "it shows no cloud, and lies among days that do so")
    for place, day in enumerate(days):
        if day.hide_cloud:
            found[place] = f"{day.lasting_dips:,} pixels are 0 amid snow that lasts"
    return found


def look_sound(days: Sequence[DipCounts]) -> bool | None:
    """Whether a series that never marks cloud has few dips. None if too few days can show it."""
    if sum(day.between_snow > 0 for day in days) < _DAYS_TO_TRUST:
        return None
    total = unmarked(days)
    return total.dips <= _SOUND_SHARE * total.between_snow
