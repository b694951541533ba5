"""Read scenes and outputs at points."""

from collections.abc import Sequence

import numpy as np

from snowmap.codes import FILL, Array, worth
from snowmap.errors import UnreadableError
from snowmap.pipeline.days import band
from snowmap.pipeline.session import Session
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Scene
from snowmap.runtime.tasks import Task

UNCOVERED = 255  # in place of a satellite's rank

Located = tuple[Array, Array, Array]  # which points, and their rows and columns
Lookup = tuple[Sequence[str], Located]  # files on one grid, and points on it


def better(first: Array, second: Array) -> Array:
    """Of two (codes, ranks) readings, the one that says more, then the older satellite's."""
    scores = [
        np.where(r[1] == UNCOVERED, -1, worth(r[0]).astype(int) * 256 - r[1] + 255)
        for r in (first, second)
    ]
    return np.where(scores[1] > scores[0], second, first)


def nothing(points: int) -> Array:
    return np.array([[FILL], [UNCOVERED]], np.uint8).repeat(points, 1)


def extract_days(
    days: Sequence[tuple[int, Sequence[tuple[Scene, Located]]]],
) -> list[Array | UnreadableError]:
    """For each day's number of points and scenes: codes over satellite ranks, as (2, points)."""
    results: list[Array | UnreadableError] = []
    with Reader() as reader:
        for points, scenes in days:
            best = nothing(points)
            try:
                for scene, (inside, rows, cols) in scenes:
                    reading = nothing(points)
                    reading[0, inside], reading[1, inside] = (
                        reader.pixels(scene, rows, cols),
                        scene.rank,
                    )
                    best = better(best, reading)
                results.append(best)
            except UnreadableError as error:
                results.append(error)
    return results


def read_outputs(lookups: Sequence[Lookup]) -> list[Array]:
    with Reader() as reader:
        return [
            np.array([reader.pixels(band(path), rows, cols) for path in paths])
            for paths, (_, rows, cols) in lookups
        ]


def look_up(
    session: Session, lookups: Sequence[Lookup], shape: tuple[int, int], nodata: int
) -> Array:
    """Outputs' values as (files in each lookup, points). Of overlapping tiles, one that knows."""
    values = np.full(shape, nodata)
    batches = session.runner.batches([lookup for lookup in lookups if len(lookup[1][0])], 64)
    tasks = [Task(read_outputs, (batch,), len(batch)) for batch in batches]
    done = {id(task): results for task, results in session.runner.run("Reading points", tasks)}
    for task in tasks:
        for (_, (points, _, _)), found in zip(task.arguments[0], done[id(task)], strict=True):
            unknown = (values[:, points] == nodata).all(0)
            values[:, points[unknown]] = found[:, unknown]
    return values
