"""The filled maps' values at the cameras, from only the pixels around them.

So the cameras' tables equal the filled maps, whether or not those, or their chances, are made.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import NamedTuple

import numpy as np

from snowmap.archive import Day, Plan, Sheet, read_day
from snowmap.arrays import Array, Evidence, FloatArray, IntArray
from snowmap.bands import AGE, FILLED, PROBABILITY
from snowmap.build import Batch, Key, Kind, Made, Output, Outputs, Scratch, Target
from snowmap.codes import SNOW, UNKNOWN
from snowmap.files import fingerprint
from snowmap.mapping.blocks import even_parts
from snowmap.mapping.chance import on_side_of
from snowmap.mapping.clues import HALO
from snowmap.mapping.fill import Filling, fill_places
from snowmap.mapping.views import evidence
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader
from snowmap.rasters.stored import read_pixels
from snowmap.run_context import Run
from snowmap.steps.fill import FilledFacts
from snowmap.steps.fill_periods import METHOD, Period, daily_targets, periods
from snowmap.steps.join import Pairing

LAYERS = FILLED, AGE, PROBABILITY
POSITIONS = Kind("positions of places", list[tuple[float, float]], memo=True)
_SIDE = 2 * HALO + 1
_CUBE_BYTES, _MOST_DAYS, _PLACES_AT_ONCE = 170_000_000, 366, 32


@dataclass(frozen=True)
class AtCameras:
    values: bytes  # by layer, then place, for the `Pixels` of its sheet

    @property
    def layers(self) -> Array:
        return np.frombuffer(self.values, np.uint8).reshape(len(LAYERS), -1)


AROUND_CAMERAS, TWO_SIDED_AROUND_CAMERAS = (
    Kind(name, AtCameras, METHOD, memo=True, activity="Filling at the cameras")
    for name in ("around cameras", "two-sided around cameras")
)


class Pixels(NamedTuple):
    """The places that lie in one sheet's region."""

    places: IntArray
    rows: IntArray
    cols: IntArray

    @classmethod
    def of(cls, sheet: Sheet, lon: FloatArray, lat: FloatArray) -> "Pixels":
        return cls(*sheet.locate(lon, lat))

    @property
    def listed(self) -> list[tuple[int, int]]:
        return list(zip(self.rows.tolist(), self.cols.tolist(), strict=True))


def fill_at_cameras(
    run: Run,
    kind: Kind[AtCameras],
    plan: Plan,
    pairing: Pairing,
    filling: Filling,
    filled: Mapping[Key, Output[FilledFacts]],
) -> Outputs[AtCameras]:
    """`filled` has the filled maps, if there are any of this filling."""
    targets = []
    lon, lat = camera_positions(run, pairing)
    by_tile = {tile: Pixels.of(series.sheet, lon, lat) for tile, series in plan.series.items()}
    for tile, pixels in by_tile.items():
        if not (listed := pixels.listed):
            continue
        name = fingerprint(listed)
        for target in daily_targets(plan, tile, filling):
            its_map = filled.get(target.key)
            made_from = fingerprint(target.made_from, name, its_map and its_map.digest)
            targets.append(replace(target, made_from=made_from, basis=f"{target.basis} {name}"))

    def job(target: Target) -> _Job:
        its_map = filled.get(target.key)
        paths = {role: its_map.path(role) for role in its_map.record.files} if its_map else {}
        return _Job(target.key.day, paths)

    def batches(due: Sequence[Target]) -> Iterator[Batch[AtCameras]]:
        places = max(len(pixels.rows) for pixels in by_tile.values())
        fitting = _CUBE_BYTES // (places * _SIDE**2) - sum(filling.reach)
        most_days = min(max(fitting, filling.max_days), _MOST_DAYS)
        for some, period in periods(due, plan, filling, run.runner, lambda _: most_days):
            make = partial(_fill, period, by_tile[period.sheet.tile], filling)
            yield Batch(some, make, list(map(job, some)), period.isolate)

    return run.update(kind, targets, batches=batches)


def camera_positions(run: Run, pairing: Pairing) -> Array:
    """The longitude and latitude of each place. They are stored, to save reading the tables."""

    def find() -> Made[list[tuple[float, float]]]:
        return Made(np.c_[pairing.places.lon, pairing.places.lat].tolist())

    return np.array(run.builder.remember(POSITIONS, Key(), pairing.fieldwork.fingerprint, find)).T


class _Job(NamedTuple):
    day: date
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
            if job.filled_map:
                _follow(job.filled_map, pixels, layers)
            yield Made(AtCameras(layers.tobytes()))


def _squares(reader: Reader, sheet: Sheet, day: Day, pixels: Pixels) -> Evidence:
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
