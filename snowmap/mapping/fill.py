"""Fill what clouds hide. docs/methods.md gives the method and how well it does.

A filled pixel depends only on the days within `max_days` and the pixels within `HALO`, through
arithmetic in a fixed order. So any split into blocks or runs gives the same result, bit for bit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import repeat

import numpy as np

from snowmap.codes import Array, is_water
from snowmap.mapping.classify import whole_threshold

HALO = 18  # pixels: 3 for the estimate, and 15 for today's neighbours

# Evidence is one signed byte: 0 for no view, WATER, or up to FULL for snow and -FULL for bare.
WATER, FULL = -128, 31
_SOFTNESS = 15  # NDSI units over which evidence saturates
_CURVE = np.tanh((np.arange(-100, 101) + 0.5) / _SOFTNESS)
_EVIDENCE = (np.sign(_CURVE) * np.maximum(1, np.round(np.abs(_CURVE) * FULL))).astype(np.int8)
# exp(-days / 3) in whole numbers, small enough that sums over both sides fit 16 bits.
_WEIGHTS = [round(128 * np.exp(-days / 3)) for days in range(1, 11)]
_COLUMNS = 300  # keeps the arrays of one step in the processor's cache
_DAYS = 15  # looked ahead from at once


@dataclass(frozen=True)
class Filling:
    two_sided: bool = True
    max_days: int = 30

    @property
    def ahead(self) -> int:
        return self.max_days if self.two_sided else 0


def evidence(codes: Array, threshold: float | Array) -> Array:
    """How strongly each reading speaks for snow. Its sign is the map's class."""
    cut = whole_threshold(threshold)
    if isinstance(cut, int):
        table = np.zeros(256, np.int8)
        table[:101] = _EVIDENCE[100 - cut : 201 - cut]
        table[is_water(np.arange(256))] = WATER
        return table.take(codes)
    values = _EVIDENCE[np.minimum(codes, 100).astype(np.int16) - cut + 100] * (codes <= 100)
    return np.where(is_water(codes), np.int8(WATER), values)


def fill(cube: Array, days: range, filling: Filling) -> Iterator[tuple[Array, Array, Array]]:
    """For each of `days` in a (time, y, x) cube of evidence: the map, the age, and the water."""
    blocks = []
    for left in range(0, cube.shape[2], _COLUMNS):
        start = max(left - HALO, 0)
        inner = slice(left - start, left - start + _COLUMNS)
        blocks.append(
            (_fill_block(cube[:, :, start : left + _COLUMNS + HALO], days, filling), inner)
        )
    for _ in days:
        parts = [[layer[:, inner] for layer in next(block)] for block, inner in blocks]
        snow, age, water = (np.hstack(layers) for layers in zip(*parts, strict=True))
        yield snow, age, water


# The nearest cloud-free reading on one side of a day is kept as a key: closeness in the high bits
# and evidence in the low six, so that one `maximum` keeps the nearer of two readings.


def _step(key: Array, day: Array, max_days: int) -> Array:
    """The key one day further on from `day`."""
    new: Array = np.maximum(day, np.int8(-32)) + np.int16(32 + 64 * max_days)  # water is -32
    new *= day != 0
    np.maximum(new, key - np.int16(64), out=new)
    return new


def _reading(key: Array, max_days: int) -> tuple[Array, Array, Array]:
    """Days away (255 if out of reach), evidence, and whether the reading is water."""
    found = key >= 64
    days = (np.uint8(max_days + 1) - (key >> 6).astype(np.uint8)) | _all_bits(~found)
    value = (key.astype(np.int8) & np.int8(63)) - np.int8(32)
    water = found & (value == -32)
    return days, value * (found & ~water).view(np.int8), water


def _all_bits(mask: Array) -> Array:
    return np.negative(mask.view(np.uint8))


def _keys(cube: Array, days: range, max_days: int) -> Iterator[Array]:
    """For each of `days`, the key of the nearest reading before it in the range's direction."""
    key = np.zeros(cube.shape[1:], np.int16)
    for day in range(days.start - days.step * max_days, days.stop, days.step):
        if day in days:
            yield key
        if 0 <= day < len(cube):
            key = _step(key, cube[day], max_days)


def _keys_ahead(cube: Array, days: range, filling: Filling) -> Iterator[Array]:
    for first in range(0, len(days), _DAYS):
        backwards = days[first : first + _DAYS][::-1]
        yield from list(_keys(cube, backwards, filling.ahead))[::-1]


def _fill_block(cube: Array, days: range, filling: Filling) -> Iterator[tuple[Array, Array, Array]]:
    @lru_cache(maxsize=2 * len(_WEIGHTS) + 1)
    def land(day: int) -> Array:
        """A day's evidence over land, above a layer of 1 where there is any."""
        values = cube[day] * (cube[day] != WATER).view(np.int8)
        return np.stack([values, (values != 0).view(np.int8)])

    behind = _keys(cube, days, filling.max_days)
    ahead = (
        _keys_ahead(cube, days, filling)
        if filling.two_sided
        else repeat(np.zeros((1, 1), np.int16))
    )
    for day, past, future in zip(days, behind, ahead, strict=False):
        recent = np.zeros((2, *cube.shape[1:]), np.int16)
        for distance, weight in enumerate(_WEIGHTS[: filling.max_days], 1):
            others = [day - distance] + [day + distance] * filling.two_sided
            if layers := [land(other) for other in others if 0 <= other < len(cube)]:
                recent += reduce(np.add, layers) * np.int16(weight)
        readings = _reading(past, filling.max_days), _reading(future, filling.max_days)
        yield _fill_day(np.ascontiguousarray(cube[day]), *readings, recent)


def _fill_day(
    today: Array, past: Sequence[Array], future: Sequence[Array], recent: Array
) -> tuple[Array, Array, Array]:
    (back, last, was_water), (on, coming, will_be_water) = past, future
    earlier = back <= on
    water = (today == WATER) | ((today == 0) & ((was_water & earlier) | (will_be_water & ~earlier)))
    seen = (today != 0) & (today != WATER)
    known = ~water & ((last != 0) | (coming != 0))

    # The nearest view on each side, the nearer counting for more.
    to_last = (on & _all_bits(known & (last != 0))).astype(np.int16)
    to_coming = (back & _all_bits(known & (coming != 0))).astype(np.int16)
    shares = np.maximum(to_last + to_coming, 1).astype(np.float32)
    latest = (to_last * last + to_coming * coming).astype(np.float32) / shares
    usual = ((recent[0] * known).astype(np.float32) + latest) / (recent[1] + 1).astype(np.float32)
    estimate = _steadied(usual, latest, known)
    estimate += _departure_nearby(today.astype(np.float32) - estimate, seen & known)

    unfilled = _all_bits(~(seen | known))
    snow = ((seen & (today > 0)) | (~seen & (estimate > 0))).view(np.uint8)
    return snow | unfilled, (np.minimum(back, on) & _all_bits(~seen)) | unfilled, water


def _steadied(usual: Array, latest: Array, known: Array) -> Array:
    """Damp single pixels' noise, but follow a change that a whole neighbourhood shows."""
    near = _spread(known.view(np.uint8), 1)
    estimate = _spread(usual, 1)
    estimate /= np.maximum(near, 1).astype(np.float32)
    estimate *= 0.4
    estimate += 0.6 * usual
    # An average alone would blur a snowfall or a melt into the days before it.
    change = _spread(_spread(latest - usual, 1), 2)
    change /= np.maximum(_spread(near.astype(np.int16), 2), 1).astype(np.float32)
    change *= (np.abs(change) * (1 / (0.3 * FULL)) - 1).clip(0, 1)
    estimate += change
    return estimate


def _departure_nearby(departure: Array, seen: Array) -> Array:
    """How today's clear neighbours differ from their own estimates, near ones counting most."""

    def gather(values: Array) -> Array:
        close = _spread(values, 1)
        near = _spread(close, 2)
        close *= 16
        close += near
        far = _spread(_spread(near.astype(np.float32, copy=False), 4), 8)
        far *= 1 / 256
        far += close.astype(np.float32, copy=False)
        return far

    departure *= seen.astype(np.float32)
    nearby = gather(departure)
    nearby /= gather(seen.astype(np.int16)) + 0.5
    return nearby


def _spread(values: Array, step: int) -> Array:
    """Smooth with weights 1, 2, 1 at this spacing, down and across. The sum grows 16-fold."""
    down = values + values
    down[step:] += values[:-step]
    down[:-step] += values[step:]
    # Shifting the flattened rows is twice as quick. The edge columns then get their own sums.
    across: Array = down + down
    flat, source = across.reshape(-1), down.reshape(-1)
    flat[step:] += source[:-step]
    across[:, :step] = 2 * down[:, :step]
    edge = across[:, -step:].copy()
    flat[:-step] += source[step:]
    across[:, -step:] = edge
    return across
