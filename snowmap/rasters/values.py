"""From stored values to codes, and what a file's values show it to be."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from snowmap.common.arrays import Array, Codes
from snowmap.common.codes import (
    CLOUD,
    FILL,
    FLAGS,
    LAKE,
    MISSING,
    MOST_NEGATIVE_CODES,
    SIGNED_FLAGS,
    decode,
    is_absent,
    whole_ndsi,
)
from snowmap.errors import UnreadableError

DECISIVE_VALUES = 50  # with fewer above 0, a sound scene can look like another product
# Every value of MOD10A2 and of collection 5's Snow_Cover_Daily_Tile.
_CLASSES = {0, 1, 11, 25, 37, 39, 50, 100, 200, 254, 255}
_DISTINCTIVE_CLASSES = {25, 37, 39, 50, 200}


def _is_wild(values: Array) -> Array:
    return (values < -100) | (values > 255)


def to_codes(values: Array, nodata: float | None, *, unit_scale: bool, path: str) -> Codes:
    """Decode a file's values. Those that no product defines fail the file."""
    may_be_wild = values.dtype != np.uint8 and not unit_scale
    if may_be_wild and not is_absent(values[_is_wild(values)], nodata).all():
        raise UnreadableError(path, "holds values outside 0-255, so it is not NDSI snow cover.")
    codes = decode(values, nodata, unit_scale=unit_scale)
    if (codes - np.uint8(101)).min() < 99:  # bytes wrap, so this finds 101 to 199 in one pass
        raise UnreadableError(
            path,
            "holds undefined codes between 101 and 199, as when resampling blends cloud with snow. "
            "Export it again with nearest-neighbour resampling.",
        )
    return codes


def hide_unseen(codes: Codes, persistence: Array) -> Codes:
    """Undo NASA's gap filling: what was not seen that day is cloud."""
    carried = (codes <= 100) | ((codes == LAKE) & (persistence != FILL))
    return np.where(carried & (persistence != 0), np.uint8(CLOUD), codes)


@dataclass
class Survey:
    """What a sample of a file's values holds."""

    seen: list[int] = field(
        default_factory=list
    )  # the whole values of 0 to 255 that occur, in order
    negatives: list[int] = field(default_factory=list)  # the whole values below 0 that are no flag
    fractions: int = 0  # pixels strictly between -1 and 1, other than 0
    indexed: int = 0  # pixels from 1 to 100
    low: int = 0  # pixels from 1 to 9
    high: int = 0  # pixels from 3 to 100, since flags divided by 100 reach 2.55
    full: int = 0  # pixels of exactly 100
    pixels: int = 0
    wild: bool = False  # beyond -100 or 255
    gaps: bool = False  # some pixel is nodata or flagged

    @classmethod
    def of(cls, blocks: Iterable[Array], nodata: float | None) -> "Survey":
        """Look at blocks until they show both snow and gaps, or run out."""
        survey = cls()
        for block in blocks:
            # Once cloud has been seen, only the spread of the snow's values is still in question.
            survey._add(block[::4, ::4] if CLOUD in survey.seen else block, nodata)
            if survey.gaps and (survey.varied or survey.fractions > 100):
                break
        return survey

    def _add(self, block: Array, nodata: float | None) -> None:
        values = block.ravel()
        if values.dtype != np.uint8 or (nodata and nodata not in FLAGS):
            absent = is_absent(values, nodata)
            values = values[~absent]
            wild = _is_wild(values)
            self.wild |= bool(wild.any())
            self.fractions += int(((np.abs(values) < 1) & (values != 0)).sum())
            whole = whole_ndsi(values[~wild]).astype(np.int16)
            unknown = (whole < 0) & ~np.isin(whole, SIGNED_FLAGS)
            self.negatives = sorted({*self.negatives, *np.unique(whole[unknown]).tolist()})
            self.gaps |= bool(absent.any() or unknown.any())
            values = whole[~unknown].astype(np.uint8)
        counts = np.bincount(values, minlength=256)
        self.seen = sorted({*self.seen, *np.flatnonzero(counts).tolist()})
        self.indexed += int(counts[1:101].sum())
        self.low += int(counts[1:10].sum())
        self.high += int(counts[3:101].sum())
        self.full += int(counts[100])
        self.pixels += block.size
        self.gaps |= bool(counts[MISSING:].any())

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            seen=sorted({*self.seen, *other.seen}),
            negatives=sorted({*self.negatives, *other.negatives}),
            fractions=self.fractions + other.fractions,
            indexed=self.indexed + other.indexed,
            low=self.low + other.low,
            high=self.high + other.high,
            full=self.full + other.full,
            pixels=self.pixels + other.pixels,
            wild=self.wild or other.wild,
            gaps=self.gaps or other.gaps,
        )

    def _seen_between(self, low: int, high: int) -> list[int]:
        return self.seen[bisect_left(self.seen, low) : bisect_right(self.seen, high)]

    @property
    def flagged(self) -> bool:
        """Whether some pixel has a flag of NASA's, other than those that serve as padding."""
        return bool(self._seen_between(MISSING + 1, 253))

    @property
    def varied(self) -> bool:
        return len(self._seen_between(21, 100)) > 8

    @property
    def signed_index(self) -> bool:
        """Whether this runs from -100 to 100. A mark for cloud could not be told from NDSI."""
        return not self.unit_scale and len(self.negatives) > MOST_NEGATIVE_CODES

    @property
    def low_values(self) -> bool:
        """Whether values of 1 to 9, which NASA's snow layers never hold, are more than strays."""
        return not self.unit_scale and self.low >= max(10, self.indexed / 100)

    @property
    def unit_scale(self) -> bool:
        """Whether NDSI runs from -1 to 1, by majority, since a few Landsat pixels fall outside."""
        return self.fractions > self.high

    @property
    def decisive(self) -> bool:
        """Whether there are enough values that no NDSI scene would mimic another product."""
        return self.fractions + self.indexed >= DECISIVE_VALUES

    def impostor(self) -> str | None:
        """What these values are, if they are not NDSI."""
        if self.unit_scale:
            return None
        seen, ndsi = set(self.seen), self._seen_between(1, 100)
        if seen <= _CLASSES and seen & {25, 50} and len(seen & _DISTINCTIVE_CLASSES) > 1:
            return "snow classes (25 bare, 50 cloud, 200 snow), as in MOD10A2 and collection 5"
        if ndsi and ndsi[0] < 10 and ndsi[-1] <= 20 and not self.fractions and CLOUD not in seen:
            return f"classes or quality codes (its values end at {ndsi[-1]})"
        if ndsi == [1] and not self.fractions:
            return "a map of 0 and 1"
        # Of ten million real snow pixels, one read 100.
        if self.varied and self.full > max(50, self.indexed / 5):
            return "percent snow cover (many of its values are 100)"
        return None
