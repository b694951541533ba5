"""Fill gaps at the cameras, from only the pixels around them.

This gives the same values as the filled maps, even where those maps are not made.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import NamedTuple

import numpy as np

from snowmap.archive import Day, Domain, Plan, read_day
from snowmap.common.arrays import Array, Evidence, FloatArray, IntArray
from snowmap.common.bands import AGE, FILLED, PROBABILITY
from snowmap.common.codes import SNOW, UNKNOWN
from snowmap.common.files import fingerprint
from snowmap.incremental import Batch, Key, Kind, Made, Output, Outputs, Scratch, Target
from snowmap.mapping.blocks import even_parts
from snowmap.mapping.fill import Filling, fill_places
from snowmap.mapping.observations import evidence
from snowmap.mapping.predictors import HALO
from snowmap.mapping.probability import on_side_of
from snowmap.rasters.cog_reader import read_pixels
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader
from snowmap.run_context import Run
from snowmap.steps.fill import FilledFacts
from snowmap.steps.fill_periods import METHOD, Period, daily_targets, periods
from snowmap.steps.join import Pairing

LAYERS = FILLED, AGE, PROBABILITY
POSITIONS = Kind("positions of places", list[tuple[float, float]], is_cache=True)
_SIDE = 2 * HALO + 1
_CUBE_BYTES, _MOST_DAYS, _PLACES_AT_ONCE = 170_000_000, 366, 32


@dataclass(frozen=True)
class AtCameras:
    values: bytes  # by layer, then place, for the `Pixels` of its domain

    @property
    def layers(self) -> Array:
        return np.frombuffer(self.values, np.uint8).reshape(len(LAYERS), -1)


AROUND_CAMERAS, TWO_SIDED_AROUND_CAMERAS = (
    Kind(name, AtCameras, METHOD, is_cache=True, activity="Filling at the cameras")
    for name in ("around cameras", "two-sided around cameras")
)


class Pixels(NamedTuple):
    """The places that lie in one domain's region."""

    places: IntArray
    rows: IntArray
    cols: IntArray

    @classmethod
    def of(cls, domain: Domain, lon: FloatArray, lat: FloatArray) -> "Pixels":
        return cls(*domain.locate(lon, lat))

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
    """Fill each day at each camera. `filled` has any filled maps of the same filling."""
    targets = []
    lon, lat = camera_positions(run, pairing)
    by_tile = {tile: Pixels.of(series.domain, lon, lat) for tile, series in plan.series.items()}
    for tile, pixels in by_tile.items():
        if not (listed := pixels.listed):
            continue
        name = fingerprint(listed)
        for target in daily_targets(plan, tile, filling):
            its_map = filled.get(target.key)
            made_from = fingerprint(target.made_from, name, its_map and its_map.digest)
            targets.append(
                replace(target, made_from=made_from, settings_hash=f"{target.settings_hash} {name}")
            )

    def job(target: Target) -> _Job:
        its_map = filled.get(target.key)
        paths = {role: its_map.path(role) for role in its_map.record.files} if its_map else {}
        return _Job(target.key.day, paths)

    def batches(due: Sequence[Target]) -> Iterator[Batch[AtCameras]]:
        places = max(len(pixels.rows) for pixels in by_tile.values())
        fitting = _CUBE_BYTES // (places * _SIDE**2) - sum(filling.reach)
        most_days = min(max(fitting, filling.max_days), _MOST_DAYS)
        for some, period in periods(due, plan, filling, run.runner, lambda _: most_days):
            make = partial(_fill, period, by_tile[period.domain.tile], filling)
            yield Batch(some, make, list(map(job, some)), period.isolate)

    return run.update(kind, targets, batches=batches)


def camera_positions(run: Run, pairing: Pairing) -> Array:
    """The longitude and latitude of each place. They are stored, to save reading the tables."""

    def find() -> Made[list[tuple[float, float]]]:
        return Made(np.c_[pairing.places.lon, pairing.places.lat].tolist())

    return np.array(run.builder.cached(POSITIONS, Key(), pairing.fieldwork.fingerprint, find)).T


class _Job(NamedTuple):
    day: date
    filled_map: Mapping[str, str]  # the path of each layer, if the day has a filled map


def _fill(
    period: Period, pixels: Pixels, filling: Filling, jobs: Sequence[_Job], _: Scratch
) -> Iterator[Made[AtCameras]]:
    calendar, wanted = period.calendar([job.day for job in jobs])
    cube = np.zeros((len(calendar), len(pixels.rows), _SIDE, _SIDE), np.int8)
    values = np.empty((len(jobs), len(LAYERS), len(pixels.rows)), np.uint8)
    full_snow = period.domain.full_snow_at(pixels.rows, pixels.cols)
    with Reader() as reader:
        for day in period.days:
            cube[(day.date - calendar[0]).days] = _squares(reader, period.domain, day, pixels)
        for some in even_parts(slice(0, len(pixels.rows)), _PLACES_AT_ONCE):
            filled = fill_places(cube[:, some], full_snow[some], calendar[0], wanted, filling)
            values[..., some] = filled.swapaxes(0, 1)
        for job, layers in zip(jobs, values, strict=True):
            if job.filled_map:
                _follow(job.filled_map, pixels, layers)
            yield Made(AtCameras(layers.tobytes()))


def _squares(reader: Reader, domain: Domain, day: Day, pixels: Pixels) -> Evidence:
    """Each place's neighbourhood of evidence, as (place, y, x)."""
    squares = np.empty((len(pixels.rows), _SIDE, _SIDE), np.int8)
    for strip in domain.grid.strips():
        here = strip.holds(pixels.rows, pixels.cols)
        if not here.any():
            continue
        rows, cols = pixels.rows[here], pixels.cols[here]
        top, left = max(rows.min() - HALO, 0), max(cols.min() - HALO, 0)
        bottom = min(rows.max() + HALO + 1, domain.grid.height)
        right = min(cols.max() + HALO + 1, domain.grid.width)
        window = Window(int(top), int(left), int(bottom - top), int(right - left))
        codes = read_day(reader, domain, day, window)
        padded = np.pad(evidence(codes, domain.threshold(day.date, window)), HALO)
        every_square = np.lib.stride_tricks.sliding_window_view(padded, (_SIDE, _SIDE))
        squares[here] = every_square[rows - top, cols - left]
    return squares


def _follow(paths: Mapping[str, str], pixels: Pixels, layers: Array) -> None:
    for layer, band in zip(layers, LAYERS, strict=True):
        if band.name in paths:
            layer[:] = read_pixels(paths[band.name], pixels.rows, pixels.cols)
    snow, _, probability = layers
    probability[:] = np.where(snow == UNKNOWN, UNKNOWN, on_side_of(probability, snow == SNOW))
