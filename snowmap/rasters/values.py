"""From stored values to codes, and what a file's values show it to be."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from snowmap.codes import CLOUD, FILL, FLAGS, NO_DECISION, Array, whole_ndsi
from snowmap.errors import UnreadableError

_SENTINELS = [-32768, -9999, -999, 32767, 65535]
# Every value of MOD10A2 and of collection 5's Snow_Cover_Daily_Tile.
_CLASSES = {0, 1, 11, 25, 37, 39, 50, 100, 200, 254, 255}
_TELLING_CLASSES = {25, 37, 39, 50, 200}


def _absent(values: Array, nodata: float | None) -> Array:
    absent: Array = np.isin(values, _SENTINELS) | ~(np.abs(values) < 1e30)
    # A nodata of 0 only gets this far once the user has vouched that 0 is bare ground.
    if nodata and nodata not in FLAGS:
        absent |= values == nodata
    return absent


def to_codes(values: Array, nodata: float | None, *, unit_scale: bool, path: str) -> Array:
    """Stored values as uint8 codes. Values that no product defines fail the file."""
    if values.dtype == np.uint8 and not unit_scale and (not nodata or nodata in FLAGS):
        codes = values
    else:
        # From -1 to 1, bare ground is rarely exactly 0, so a nodata of 0 means what it says.
        absent = _absent(values, nodata) | (values == 0 if unit_scale and nodata == 0 else False)
        known = np.where(absent, 0, values)
        if unit_scale:
            ndsi = whole_ndsi(known.astype(np.float64) * 100).clip(0, 100)
            flags = np.where(np.isin(known, list(FLAGS)), known, NO_DECISION)
            known = np.where(np.abs(known) <= 1 + 1e-6, ndsi, flags)
        elif known.min() < -100 or known.max() > 255:
            raise UnreadableError(path, "holds values outside 0-255, so it is not NDSI snow cover.")
        elif known.dtype.kind == "f":
            known = whole_ndsi(known)
        codes = known.clip(0, None).astype(np.uint8)
        codes[absent] = FILL
    if (codes - np.uint8(101)).min() < 99:
        raise UnreadableError(
            path,
            "holds undefined codes between 101 and 199, as when resampling blends cloud with snow. "
            "Export it again with nearest-neighbour resampling.",
        )
    return codes


def hide_unseen(codes: Array, persistence: Array) -> Array:
    """Undo NASA's gap filling: what was not seen that day is cloud."""
    carried = (codes <= 100) | ((codes == 237) & (persistence != FILL))
    return np.where(carried & (persistence != 0), np.uint8(CLOUD), codes)


@dataclass
class Survey:
    """What a sample of a file's values holds."""

    seen: list[int] = field(default_factory=list)  # the whole values of 0 to 255 that occur
    fractions: int = 0  # pixels strictly between -1 and 1, other than 0
    indexed: int = 0  # pixels from 1 to 100
    high: int = 0  # pixels from 3 to 100, since flags divided by 100 reach 2.55
    pixels: int = 0
    full: int = 0  # pixels of exactly 100
    negative: bool = False
    wild: bool = False  # beyond -100 or 255
    flagged: bool = False  # some pixel is marked as not seen

    @classmethod
    def of(cls, blocks: Iterable[Array], nodata: float | None) -> "Survey":
        """Look at blocks until they show a sound file, or run out."""
        survey = cls()
        for block in blocks:
            survey._add(block, nodata)
            varied = survey.fractions > 100 or sum(20 < v <= 100 for v in survey.seen) > 8
            if (varied and survey.flagged) or CLOUD in survey.seen:
                break
        return survey

    def _add(self, block: Array, nodata: float | None) -> None:
        values = block.ravel()
        if values.dtype != np.uint8 or (nodata and nodata not in FLAGS):
            absent = _absent(values, nodata)
            values = values[~absent]
            self.flagged |= bool(absent.any())
            self.negative |= bool((values < 0).any())
            self.wild |= bool(((values < -100) | (values > 255)).any())
            self.fractions += int(((np.abs(values) < 1) & (values != 0)).sum())
            values = whole_ndsi(values[(values >= 0) & (values <= 255)]).astype(np.uint8)
        counts = np.bincount(values, minlength=256)
        self.seen = sorted({*self.seen, *np.flatnonzero(counts).tolist()})
        self.indexed += int(counts[1:101].sum())
        self.high += int(counts[3:101].sum())
        self.pixels += block.size
        self.full += int(counts[100])
        self.flagged |= bool(counts[200:].any())

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            sorted({*self.seen, *other.seen}),
            self.fractions + other.fractions,
            self.indexed + other.indexed,
            self.high + other.high,
            self.pixels + other.pixels,
            self.full + other.full,
            self.negative or other.negative,
            self.wild or other.wild,
            self.flagged or other.flagged,
        )

    @property
    def unit_scale(self) -> bool:
        """By majority, because a few Landsat pixels fall outside -1 to 1."""
        return self.fractions > self.high

    @property
    def decisive(self) -> bool:
        """Whether there are enough values that no NDSI scene would mimic another product."""
        return self.fractions + self.indexed >= 50

    def impostor(self) -> str | None:
        """What these values are, if they are not NDSI."""
        seen = set(self.seen)
        ndsi = {value for value in seen if 0 < value <= 100}
        if self.unit_scale:
            return None
        if seen <= _CLASSES and seen & {25, 50} and len(seen & _TELLING_CLASSES) > 1:
            return "snow classes (25 bare, 50 cloud, 200 snow), as in MOD10A2 and collection 5"
        if ndsi and min(ndsi) < 10 and max(ndsi) <= 20 and not self.fractions and CLOUD not in seen:
            return f"classes or quality codes (its values end at {max(ndsi)})"
        if ndsi == {1} and not self.fractions:
            return "a map of 0 and 1"
        if ndsi and min(ndsi) < 10 and self.full > max(200, self.indexed / 5):
            return "percent snow cover (it has values of 1 to 9, and many of 100)"
        return None
