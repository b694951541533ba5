"""The filled maps' values at the cameras, from only the pixels around them.

So the cameras' tables equal the filled maps, whether or not those, or their chances, are made.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import Day, MapFacts, Plan, Sheet, read_day
from snowmap.bands import AGE, FILLED, PROBABILITY
from snowmap.build import Batch, Builder, Key, Kind, Made, Output, Outputs, Scratch, Stage, Target
from snowmap.codes import SNOW, UNKNOWN, Array
from snowmap.files import fingerprint
from snowmap.mapping.blocks import even_parts
from snowmap.mapping.chance import on_side_of
from snowmap.mapping.clues import HALO
from snowmap.mapping.fill import Filling, fill_places
from snowmap.mapping.views import evidence
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader
from snowmap.rasters.stored import read_pixels
from snowmap.stages.calibration.pairing import Pairing
from snowmap.stages.filled import FilledFacts
from snowmap.stages.filling import METHOD, Fillings, Period, daily_targets, periods

LAYERS = FILLED, AGE, PROBABILITY
POSITIONS = Kind("positions of places", list[tuple[float, float]], memo=True)
PIXEL_LISTS = Kind("lists of pixels", list[tuple[int, int]], memo=True)
_SIDE = 2 * HALO + 1
_CUBE_BYTES, _MOST_DAYS, _PLACES_AT_ONCE = 170_000_000, 366, 32


@dataclass(frozen=True)
class AtCameras:
    values: bytes  # by layer, then place, for the `Pixels` of its sheet
    pixels: str  # the name of that list of pixels
    days: str  # a fingerprint of the filling, and of the days in its reach

    @property
    def layers(self) -> Array:
        return np.frombuffer(self.values, np.uint8).reshape(len(LAYERS), -1)


class TwoSidedAtCameras(AtCameras):
    """For the cameras' seasons, where the user's filling does not look ahead."""


class Pixels(NamedTuple):
    """The places that lie in one sheet's region."""

    places: Array
    rows: Array
    cols: Array

    @classmethod
    def of(cls, sheet: Sheet, lon: Array, lat: Array) -> "Pixels":
        return cls(*sheet.locate(lon, lat))

    @property
    def listed(self) -> list[tuple[int, int]]:
        return list(zip(self.rows.tolist(), self.cols.tolist(), strict=True))


@dataclass
class AroundCameras(Stage[Any]):
    kind = Kind("around cameras", AtCameras, METHOD, memo=True)
    noun = "filled day at the cameras"
    activity = "Filling at the cameras"

    fillings: Fillings
    plan: Plan
    pairing: Pairing
    maps: Outputs[MapFacts]  # which frozen days are read from
    published: Outputs[FilledFacts]
    builder: Builder

    @property
    def filling(self) -> Filling:
        return self.fillings.at_cameras

    @cached_property
    def pixels(self) -> dict[str, Pixels]:
        def find() -> Made[list[tuple[float, float]]]:
            return Made(np.c_[self.pairing.places.lon, self.pairing.places.lat].tolist())

        made_from = self.pairing.fieldwork.fingerprint
        lon, lat = np.array(self.builder.remember(POSITIONS, Key(), made_from, find)).T
        return {tile: Pixels.of(one.sheet, lon, lat) for tile, one in self.plan.series.items()}

    @property
    def same_maps(self) -> Mapping[Key, Any]:
        """The filled maps, if they are of this filling."""
        return self.published if self.filling == self.fillings.published else {}

    def __post_init__(self) -> None:
        self._facts: dict[Key, AtCameras] = {}  # of each target, but for the values

    def targets(self) -> Iterator[Target]:
        for tile, pixels in self.pixels.items():
            if not (listed := pixels.listed):
                continue
            name = fingerprint(listed)
            self.builder.remember(PIXEL_LISTS, Key(name), "", partial(Made, listed))
            for target in daily_targets(self.plan, tile, self.filling):
                self._facts[target.key] = AtCameras(b"", name, target.made_from)
                its_map = self.same_maps.get(target.key)
                made_from = fingerprint(target.made_from, name, its_map and its_map.digest)
                yield replace(target, made_from=made_from, basis=f"{target.basis} {name}")

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[AtCameras]]:
        filling, runner = self.filling, self.builder.runner
        places = max(len(pixels.rows) for pixels in self.pixels.values())
        fitting = _CUBE_BYTES // (places * _SIDE**2) - sum(filling.reach)
        most_days = min(max(fitting, filling.max_days), _MOST_DAYS)
        for targets, period in periods(due, self.plan, filling, runner, lambda _: most_days):
            make = partial(_fill, period, self.pixels[period.sheet.tile], filling)
            yield Batch(targets, make, list(map(self._job, targets)), period.isolate)

    def _job(self, target: Target) -> "_Job":
        """What was made from rasters that have since gone knows better than their maps do."""
        key, facts = target.key, self._facts[target.key]
        if not target.lacks:
            return _Job(key.day, facts, {}, {})
        its_map, earlier = self.same_maps.get(key), self.builder.outputs(self.kind).get(key)
        paths = {role: its_map.path(role) for role in its_map.record.files} if its_map else {}
        values = {}
        if earlier and self._still_holds(earlier, target):
            pixels = self.builder.outputs(PIXEL_LISTS)[Key(earlier.facts.pixels)].facts
            values = dict(zip(pixels, earlier.facts.layers.T.tolist(), strict=True))
        return _Job(key.day, facts, values, paths)

    def _still_holds(self, earlier: Output[AtCameras], target: Target) -> bool:
        """Whether it is out of date only for the cameras that it lacks."""
        record = earlier.record
        is_same_work = (
            record.version == METHOD and earlier.facts.days == self._facts[target.key].days
        )
        return is_same_work and record.lacked <= target.lacks


class TwoSidedAroundCameras(AroundCameras):
    kind = Kind("two-sided around cameras", TwoSidedAtCameras, METHOD, memo=True)

    @property
    def filling(self) -> Filling:
        return self.fillings.for_seasons


class _Job(NamedTuple):
    day: date
    facts: AtCameras  # but for the values
    earlier: Mapping[tuple[int, int], list[int]]  # values to keep, by pixel
    filled_map: Mapping[str, str]  # paths by layer, of a map to follow


def _fill(
    period: Period, pixels: Pixels, filling: Filling, jobs: Sequence[_Job], _: Scratch
) -> Iterator[Made[AtCameras]]:
    calendar, wanted = period.calendar([job.day for job in jobs])
    cube = np.zeros((len(calendar), len(pixels.rows), _SIDE, _SIDE), np.int8)
    values = np.empty((len(jobs), len(LAYERS), len(pixels.rows)), np.uint8)
    with Reader() as reader:
        for day in period.days:
            cube[(day.date - calendar[0]).days] = _squares(reader, period.sheet, day, pixels)
        for some in even_parts(slice(0, len(pixels.rows)), _PLACES_AT_ONCE):
            filled = fill_places(cube[:, some], calendar[0], wanted, filling)
            values[..., some] = filled.swapaxes(0, 1)
        for job, layers in zip(jobs, values, strict=True):
            for place, pixel in enumerate(pixels.listed if job.earlier else ()):
                layers[:, place] = job.earlier.get(pixel, layers[:, place])
            if job.filled_map:
                _follow(job.filled_map, pixels, layers)
            yield Made(replace(job.facts, values=layers.tobytes()))


def _squares(reader: Reader, sheet: Sheet, day: Day, pixels: Pixels) -> Array:
    """Each place's neighbourhood of evidence, as (place, y, x)."""
    squares = np.empty((len(pixels.rows), _SIDE, _SIDE), np.int8)
    for strip in sheet.grid.strips():
        here = strip.holds(pixels.rows, pixels.cols)
        if not here.any():
            continue
        rows, cols = pixels.rows[here], pixels.cols[here]
        top, left = max(rows.min() - HALO, 0), max(cols.min() - HALO, 0)
        bottom = min(rows.max() + HALO + 1, sheet.grid.height)
        right = min(cols.max() + HALO + 1, sheet.grid.width)
        window = Window(int(top), int(left), int(bottom - top), int(right - left))
        codes = read_day(reader, sheet, day, window)
        padded = np.pad(evidence(codes, sheet.threshold(day.date, window)), HALO)
        every_square = np.lib.stride_tricks.sliding_window_view(padded, (_SIDE, _SIDE))
        squares[here] = every_square[rows - top, cols - left]
    return squares


def _follow(paths: Mapping[str, str], pixels: Pixels, layers: Array) -> None:
    for layer, band in zip(layers, LAYERS, strict=True):
        if band.name in paths:
            layer[:] = read_pixels(paths[band.name], pixels.rows, pixels.cols)
    snow, _, chance = layers
    chance[:] = np.where(snow == UNKNOWN, UNKNOWN, on_side_of(chance, snow == SNOW))
