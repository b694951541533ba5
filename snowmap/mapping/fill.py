"""Fill what clouds hide, in maps or at separate places."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import product
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array, BoolArray, ByteArray, Classes, Codes, Evidence
from snowmap.common.codes import UNKNOWN
from snowmap.mapping.blocks import even_parts, with_margins
from snowmap.mapping.full_snow import Ground, is_ground
from snowmap.mapping.observations import Observations, Reach
from snowmap.mapping.predictors import HALO, Predictors, predictors_of
from snowmap.mapping.probability import Terms, Weights, is_snow, log_odds_by_ground, percent

MAX_DAYS = 30  # by default
_BLOCK_DAYS, BLOCK_ROWS, _BLOCK_COLS = 32, 256, 600  # these bound the memory, and change no result


@dataclass(frozen=True)
class Filling:
    two_sided: bool = True
    max_days: int = MAX_DAYS
    weights: Weights = field(default_factory=Weights)
    probability: bool = False  # whether the probability is wanted, as well as the class
    ground: Ground | None = None  # where the weights apply. Other pixels take the defaults.

    @property
    def name(self) -> str:
        return "both" if self.two_sided else "past"

    @property
    def reach(self) -> Reach:
        return Reach(self.max_days, self.max_days if self.two_sided else 0)

    @property
    def values(self) -> tuple[object, ...]:
        """The settings to hash. The default weights are covered by the method's version."""
        learned = [self.weights._asdict()] if self.weights.origin == "learned" else []
        probabilities = ["probability"] if self.probability else []
        return self.two_sided, self.max_days, *learned, *probabilities


class Layers(NamedTuple):
    """One filled day, as bytes. All but `water` are UNKNOWN where there is no estimate."""

    snow: Classes
    age: ByteArray
    water: Array  # 1 or 0
    probability: Array | None = None  # in percent


def fill_maps(
    cube: Evidence, full_snow: Codes, start: date, days: slice, rows: slice, filling: Filling
) -> Iterator[Layers]:
    """Fill some rows on each of `days`, from (time, y, x) evidence that begins on `start`."""
    height, width = rows.stop - rows.start, cube.shape[2]
    margins = filling.reach, (HALO, HALO), (HALO, HALO)
    # Margins repeat the edge, so that a block of one kind of ground needs only one set of weights.
    is_alike = np.pad(is_ground(full_snow, filling.ground), HALO, "edge")
    parts = even_parts(rows, BLOCK_ROWS), even_parts(slice(0, width), _BLOCK_COLS)
    for period in even_parts(days, _BLOCK_DAYS):
        first, layers = start + timedelta(period.start), range(3 + filling.probability)
        filled = [
            [np.empty((height, width), np.uint8) for _ in layers]
            for _ in range(period.start, period.stop)
        ]
        for y, x in product(*parts):
            place = slice(y.start - rows.start, y.stop - rows.start), x
            out = [[layer[place] for layer in day] for day in filled]
            block = with_margins(cube, (period, y, x), margins)
            its_ground = is_alike[y.start : y.stop + 2 * HALO, x.start : x.stop + 2 * HALO]
            _fill_block(block, its_ground, first, filling, out)
        yield from (Layers(*day) for day in filled)


def _fill_block(
    block: Array, is_alike: BoolArray, first: date, filling: Filling, out: list[list[Array]]
) -> None:
    for days, predictors in predictors_of(Observations(block, first, filling.reach)):
        for number, layer in enumerate(_layers(predictors, is_alike, filling)):
            for day, values in zip(out[days], layer, strict=True):
                day[number][:] = values[HALO:-HALO, HALO:-HALO]


def fill_places(
    cube: Evidence, full_snow: Codes, start: date, days: slice, filling: Filling
) -> Array:
    """The snow, age and probability on `days`, as (layer, time, place).

    The evidence begins on `start`. It is by (time, place), or by (time, place, y, x) with each
    place amid its neighbourhood. `full_snow` is by place.
    """
    flat, filling = cube.reshape(len(cube), -1), replace(filling, probability=True)
    padded = with_margins(flat, (days, slice(0, flat.shape[1])), (filling.reach, (0, 0)))
    if cube.ndim > 2:  # the squares make one tall map
        padded = padded.reshape(len(padded), -1, cube.shape[-1])
    observations = Observations(padded, start + timedelta(days.start), filling.reach)
    is_alike = (
        is_ground(full_snow, filling.ground).repeat(cube[0, 0].size).reshape(padded.shape[1:])
    )
    snow, age, _, probability = np.concatenate(
        [_layers(some, is_alike, filling) for _, some in predictors_of(observations)], axis=1
    )
    by_place = np.reshape([snow, age, probability], (3, len(snow), cube.shape[1], -1))
    return by_place[..., by_place.shape[-1] // 2]


def _layers(predictors: Predictors, is_alike: BoolArray, filling: Filling) -> list[Array]:
    """Estimate the layers from the predictors, in the order of `Layers`."""
    blank = (~predictors.known).view(np.uint8) * np.uint8(UNKNOWN)
    age, water = predictors.age | blank, predictors.water.view(np.uint8)
    if (
        not filling.probability and (predictors.settled | ~predictors.known).all()
    ):  # as in most of summer
        return [predictors.nearest_is_snow.view(np.uint8) | blank, age, water]
    odds = log_odds_by_ground(Terms.of(predictors), filling.weights, is_alike)
    snow = is_snow(odds, predictors.settled, predictors.nearest_is_snow)
    layers = [snow.view(np.uint8) | blank, age, water]
    return [*layers, percent(odds, snow) | blank] if filling.probability else layers
