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
from snowmap.build import Batch, Builder, Key, Kind, Made, Outputs, Scratch, Stage, Target
from snowmap.codes import SNOW, UNKNOWN, Array
from snowmap.files import fingerprint
from snowmap.mapping.blocks import even_parts
from snowmap.mapping.chance import on_side_of
from snowmap.mapping.clues import HALO
from snowmap.mapping.fill import Filling, fill_places
from snowmap.mapping.views import evidence
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Address
from snowmap.stages.calibration.pairing import Pairing
from snowmap.stages.filled import FilledFacts
from snowmap.stages.filling import METHOD, Fillings, Period, daily_targets, periods

LAYERS = FILLED, AGE, PROBABILITY
POSITIONS = Kind("positions of places", list[tuple[float, float]], memo=True)
_SIDE = 2 * HALO + 1
_CUBE_BYTES, _MOST_DAYS, _PLACES_AT_ONCE = 170_000_000, 366, 32


@dataclass(frozen=True)
class AtCameras:
    values: bytes  # as (layer, place), for the `Pixels` of its sheet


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

    def targets(self) -> Iterator[Target]:
        for tile, pixels in self.pixels.items():
            where = fingerprint(pixels.rows.tolist(), pixels.cols.tolist())
            for target in daily_targets(self.plan, tile, self.filling) if len(pixels.rows) else ():
                its_map = self.same_maps.get(target.key)
                made_from = fingerprint(target.made_from, where, its_map and its_map.digest)
                yield replace(target, made_from=made_from, basis=f"{target.basis} {where}")

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[AtCameras]]:
        filling, runner = self.filling, self.builder.runner
        places = max(len(pixels.rows) for pixels in self.pixels.values())
        fitting = _CUBE_BYTES // (places * _SIDE**2) - sum(filling.reach)
        most_days = min(max(fitting, filling.max_days), _MOST_DAYS)
        for targets, period in periods(due, self.plan, filling, runner, lambda _: most_days):
            jobs = [_Job(target.key.day, self._older_map(target)) for target in targets]
            make = partial(_fill, period, self.pixels[period.sheet.tile], filling)
            yield Batch(targets, make, jobs, period.isolate)

    def _older_map(self, target: Target) -> dict[str, str]:
        """A filled map may have been made from rasters that are gone. It then knows better."""
        output = self.same_maps.get(target.key) if target.lacks else None
        return {role: output.path(role) for role in output.record.files} if output else {}


class TwoSidedAroundCameras(AroundCameras):
    kind = Kind("two-sided around cameras", TwoSidedAtCameras, METHOD, memo=True)

    @property
    def filling(self) -> Filling:
        return self.fillings.for_seasons


class _Job(NamedTuple):
    day: date
    older_map: Mapping[str, str]  # paths by layer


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
            if job.older_map:
                _follow(reader, job.older_map, pixels, layers)
            yield Made(AtCameras(layers.tobytes()))


def _squares(reader: Reader, sheet: Sheet, day: Day, pixels: Pixels) -> Array:
    """Each place's neighbourhood of evidence, as (place, y, x)."""
    squares = np.empty((len(pixels.rows), _SIDE, _SIDE), np.int8)
    for strip in sheet.grid.strips():
        here = (pixels.rows >= strip.row) & (pixels.rows < strip.row + strip.height)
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


def _follow(reader: Reader, paths: Mapping[str, str], pixels: Pixels, layers: Array) -> None:
    for layer, band in zip(layers, LAYERS, strict=True):
        if band.name in paths:
            layer[:] = reader.pixels(Address(paths[band.name]), pixels.rows, pixels.cols)
    snow, _, chance = layers
    chance[:] = np.where(snow == UNKNOWN, UNKNOWN, on_side_of(chance, snow == SNOW))
