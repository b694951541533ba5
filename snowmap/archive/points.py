"""Read outputs at points."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive.plan import Plan
from snowmap.common.arrays import Array, FloatArray, IntArray
from snowmap.common.bands import Band
from snowmap.incremental import Key, Output, Outputs, Runner, Task
from snowmap.rasters.cog_reader import read_pixels


class Lookup(NamedTuple):
    """Some of the points, on one output's grid."""

    output: Output[Any]
    points: IntArray
    rows: IntArray
    cols: IntArray


def by_day(
    plan: Plan, outputs: Outputs[Any], lon: FloatArray, lat: FloatArray, days: Array
) -> list[Lookup]:
    """Match each point to the outputs of its own day."""
    lookups = []
    for tile, series in plan.series.items():
        points, rows, cols = series.domain.grid.locate(lon, lat)
        order = np.argsort(days[points], kind="stable")
        distinct, starts = np.unique(days[points][order], return_index=True)
        for day, group in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
            if output := outputs.get(Key(tile, day)):
                lookups.append(Lookup(output, points[group], rows[group], cols[group]))
    return lookups


def values_at(
    lookups: Sequence[Lookup], bands: Sequence[Band], points: int, runner: Runner, label: str = ""
) -> Array:
    """Read values as (bands, points). Where tiles overlap, the first with data gives the value."""
    nodata = np.array([[band.nodata] for band in bands])
    values, lookups = nodata.repeat(points, 1), [one for one in lookups if len(one.points)]
    jobs = [([one.output.path(b.name) for b in bands], one.rows, one.cols) for one in lookups]
    tasks = [Task(_read, (batch,), len(batch)) for batch in runner.batches(jobs, 64)]
    results = [found for batch in runner.in_order(label, tasks) for found in batch]
    for lookup, found in zip(lookups, results, strict=True):
        unknown = (values[:, lookup.points] == nodata).all(0)
        values[:, lookup.points[unknown]] = found[:, unknown]
    return values


def _read(jobs: Sequence[tuple[Sequence[str], Array, Array]]) -> list[Array]:
    return [
        np.array([read_pixels(path, rows, cols) for path in paths]) for paths, rows, cols in jobs
    ]
