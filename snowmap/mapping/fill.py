"""Fill what clouds hide. docs/methods.md gives the method and how well it does.

A filled pixel depends only on the days within `max_days` and the pixels within `HALO`, through sums
of whole numbers. So any split into blocks or runs gives the same result, bit for bit. The sums are
scaled to fit 16 bits, because the time goes into moving memory.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from snowmap.codes import Array, is_water, look_up
from snowmap.mapping.blocks import blocks
from snowmap.mapping.classify import whole_threshold

HALO = 18  # pixels: 3 for the estimate, and 15 for today's neighbours

# Evidence is one signed byte: 0 for no view, WATER, or up to FULL for snow and -FULL for bare.
WATER, FULL = -32, 31
_SOFTNESS = 15  # NDSI units over which evidence saturates
_CURVE = np.tanh((np.arange(-100, 101) + 0.5) / _SOFTNESS)
_EVIDENCE = (np.sign(_CURVE) * np.maximum(1, np.round(np.abs(_CURVE) * FULL))).astype(np.int8)
_RECENT = 10  # days that the average reaches
_COLUMNS = 240  # at once, which keeps a step's arrays in the processor's cache
_IN_A_ROW = 6
_DAYS = 32  # looked ahead from at once

Layers = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Filling:
    two_sided: bool = True
    max_days: int = 30

    @property
    def ahead(self) -> int:
        return self.max_days if self.two_sided else 0


def evidence(codes: Array, threshold: float | Array) -> Array:
    """How strongly each reading speaks for snow. Its sign is the map's class."""
    least_snow = whole_threshold(threshold)
    if isinstance(least_snow, int):
        table = np.zeros(256, np.int8)
        table[:101] = _EVIDENCE[100 - least_snow : 201 - least_snow]
        table[is_water(np.arange(256))] = WATER
        return look_up(table, codes)
    values = _EVIDENCE[np.minimum(codes, 100).astype(np.int16) - least_snow + 100] * (codes <= 100)
    return np.where(is_water(codes), np.int8(WATER), values)


def fill(cube: Array, days: range, filling: Filling) -> Iterator[Layers]:
    """For each of `days` in a (time, y, x) cube of evidence: the map, the age, and the water."""
    columns = [
        (block, _fill_block(cube[:, :, block.padded], days, filling))
        for block in blocks(cube.shape[2], _COLUMNS, HALO, HALO)
    ]
    # A block does several days in a row, while the days around them are still in the cache.
    for first in range(0, len(days), _IN_A_ROW):
        results = np.empty((len(days[first : first + _IN_A_ROW]), 3, *cube.shape[1:]), np.uint8)
        for block, filled_days in columns:
            for result in results:
                for target, layer in zip(result, next(filled_days), strict=True):
                    target[:, block.core] = layer[:, block.core_in_padded]
        for snow, age, water in results:
            yield snow, age, water.view(bool)


def _fill_block(cube: Array, days: range, filling: Filling) -> Iterator[Layers]:
    views = lru_cache(maxsize=2 * _RECENT + 4)(partial(_views, cube))
    keys = zip(_keys(cube, days, filling.max_days), _keys_ahead(cube, days, filling), strict=True)
    for day, both in zip(days, keys, strict=True):
        past, future = (_reading(key, filling.max_days) for key in both)
        yield _fill_day(np.ascontiguousarray(cube[day]), past, future, _recent(views, day, filling))


# The nearest cloud-free reading on one side of a day is kept as a key: closeness in the high bits
# and evidence in the low six, so that one `maximum` keeps the nearer of two readings.


def _keys(cube: Array, days: range, max_days: int) -> Iterator[Array]:
    """For each of `days`, the key of the nearest reading before it in the range's direction."""
    key = np.zeros(cube.shape[1:], np.int16)
    for day in range(days.start - days.step * max_days, days.stop, days.step):
        if day in days:
            yield key
        if 0 <= day < len(cube) and max_days:
            new = cube[day].astype(np.int16)
            key, older = (new != 0).astype(np.int16), key - 64
            key *= 64 * max_days - WATER
            key += new
            np.maximum(key, older, out=key)


def _keys_ahead(cube: Array, days: range, filling: Filling) -> Iterator[Array]:
    for first in range(0, len(days), _DAYS):
        keys = list(_keys(cube, days[first : first + _DAYS][::-1], filling.ahead))
        while keys:
            yield keys.pop()


def _reading(key: Array, max_days: int) -> Layers:
    """Days away (255 if out of reach), evidence over land, and whether the reading is water."""
    closeness = (key >> 6).astype(np.uint8)
    found, value = closeness != 0, (key.astype(np.int8) & 63) + WATER
    water = found & (value == WATER)
    return (
        (max_days + 1 - closeness) | _bits(~found),
        value & _bits(found & ~water).view(np.int8),
        water,
    )


def _bits(mask: Array) -> Array:
    """255 where the mask is set, and 0 elsewhere."""
    return mask.view(np.uint8) * np.uint8(255)


def _views(cube: Array, first: int, days: int) -> Array:
    """Some days' summed evidence over land, above the number of those days that give any."""
    views = np.zeros((2, *cube.shape[1:]), np.int8)
    for day in cube[max(first, 0) : max(first + days, 0)]:
        land = day * (day != WATER).view(np.int8)
        views[0] += land
        views[1] += (land != 0).view(np.int8)
    return views


def _recent(views: Callable[[int, int], Array], day: int, filling: Filling) -> Array:
    """Sums of `views` with weights 24, 16, 8, 8, 4, 4, 2, 2, 1, 1: about exp(-days / 3)."""

    def around(near: int, far: int) -> Array:
        """The sum over one distance or two neighbouring ones, on both sides."""
        reach = min(far, filling.max_days)
        if reach < near:
            return views(-2, 1)  # before the cube, so nothing
        past = views(day - reach, reach - near + 1)
        return past + views(day + near, reach - near + 1) if filling.two_sided else past

    # Four days' evidence just fits a byte, and widening it is the costly step.
    sums = around(1, 1).astype(np.int16)
    sums += 2 * around(1, 2).astype(np.int16)
    sums += around(3, 4).astype(np.int16)
    for near in (5, 7, 9):
        sums += sums
        sums += around(near, near + 1).astype(np.int16)
    return sums


def _fill_day(
    today: Array, past: Sequence[Array], future: Sequence[Array], recent: Array
) -> Layers:
    (back, last, was_water), (on, coming, will_be_water) = past, future
    earlier = back <= on
    water = (today == WATER) | ((today == 0) & ((was_water & earlier) | (will_be_water & ~earlier)))
    seen = (today != 0) & (today != WATER)
    known = ~water & ((last != 0) | (coming != 0))

    # The nearest view on each side, the nearer counting for more. From here, in quarter units.
    to_last = (on & _bits(known & (last != 0))).astype(np.int16)
    to_coming = (back & _bits(known & (coming != 0))).astype(np.int16)
    nearest = to_last * last.astype(np.int16) + to_coming * coming.astype(np.int16)
    latest = _divide(nearest, to_last + to_coming, 1e-3, scale=4)
    # The nearest views count for a quarter, which decides only where no recent day was clear.
    usual = _divide(recent[0] * known.astype(np.int16) * 4 + (latest >> 2), recent[1], 0.25)
    estimate = _steadied(usual, latest, known)
    estimate += _departure_nearby(today.astype(np.int16) * 4 - estimate, seen & known)

    # An estimate of exactly 0 follows the nearest views.
    guess = (estimate > 0) | ((estimate == 0) & (latest > 0))
    snow, unfilled = ((seen & (today > 0)) | (~seen & guess)).view(np.uint8), _bits(~(seen | known))
    return snow | unfilled, (np.minimum(back, on) & _bits(~seen)) | unfilled, water


def _divide(top: Array, bottom: Array, extra: float, scale: int = 1) -> Array:
    """`scale * top / (bottom + extra)`, rounded."""
    quotient, divisor = top.astype(np.float32), bottom.astype(np.float32)
    divisor += extra
    quotient /= divisor
    if scale != 1:
        quotient *= scale
    return np.rint(quotient, out=quotient).astype(np.int16)


def _steadied(usual: Array, latest: Array, known: Array) -> Array:
    """Damp single pixels' noise, but follow a change that a whole neighbourhood shows."""
    near = _spread(known.view(np.uint8), 1).astype(np.int16)
    estimate = _divide(_spread(usual, 1) + near * usual, near + near, 1e-3)
    # An average alone would blur a snowfall or a melt into the days before it. So a change in the
    # nearest views starts to count at 48 (a fifth of bare to snow), and counts in full from 96.
    change = _divide(_spread(_spread((latest - usual) >> 1, 1), 2), _spread(near, 2), 1e-3)
    estimate += change * (np.abs(change).clip(24, 48) - 24) // 12
    return estimate


def _departure_nearby(departure: Array, seen: Array) -> Array:
    """How today's clear neighbours differ from their own estimates, near ones counting most."""

    def gather(values: Array) -> Array:
        close = _spread(values, 1)
        near = _spread(close, 2)
        far = _spread((_spread((near + 8) >> 4, 4) + 8) >> 4, 8)
        gathered: Array = close * 4 + (near >> 2) + (far >> 2)
        return gathered

    weight = seen.astype(np.int16)
    values = gather((departure.clip(-248, 248) >> 1) * weight)
    return _divide(values, gather(weight * 124), 16, scale=248)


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
