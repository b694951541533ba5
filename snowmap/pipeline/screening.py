"""The checks that set rasters beside each other. Each is made once, and remembered."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import timedelta
from functools import cache
from operator import attrgetter
from typing import Any

from snowmap.codes import CLOUD
from snowmap.dips import Dips
from snowmap.files import fingerprint
from snowmap.pipeline.session import Session
from snowmap.rasters import cloud_marks, twins
from snowmap.rasters.assemble import RasterFile
from snowmap.rasters.cloud_marks import NEIGHBOURS, REACH_DAYS, Surroundings
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Grid
from snowmap.rasters.scenes import Scene
from snowmap.runtime.tasks import Task


def hidden_cloud(
    session: Session, files: Mapping[str, RasterFile], scenes: Sequence[Scene], *, vouched: bool
) -> dict[str, str]:
    """Refuse a series that may store cloud as 0. Return the single files that do, with why."""
    workspace, dips = session.workspace, _dips_by_file(session, files, scenes)
    series = defaultdict(list)
    for path in dict.fromkeys(scene.path for scene in scenes):
        series[files[path].series].append(files[path])
    # Having once shown cloud, a series stays sound when those files are deleted.
    proven, failing = set(workspace.data("flagged") or ()), dict[str, str]()
    for name, own in series.items():
        failing |= cloud_marks.judge_series(own, dips, proven=name in proven, vouched=vouched)
        if any(dips[file.path].marking_days or file.survey.flagged for file in own):
            proven.add(name)
    workspace.memo("flagged", fingerprint(sorted(proven)), lambda: sorted(proven))
    return failing


def _dips_by_file(
    session: Session, files: Mapping[str, RasterFile], scenes: Sequence[Scene]
) -> dict[str, Dips]:
    workspace, surroundings = session.workspace, _surroundings(scenes)
    dips, unflagged = {}, defaultdict(list)
    for scene in scenes:
        if CLOUD in files[scene.path].survey.seen:
            dips[scene.path] = Dips(days=1, marking_days=1)
        else:
            unflagged[scene.path].append(scene)
    keys = {path: f"cloud/{fingerprint([s.id for s in own])}" for path, own in unflagged.items()}
    due, marks = {}, {}
    for path, own in unflagged.items():
        old = Dips(**workspace.data(keys[path]) or {})
        # A verdict stands when the rasters around it are deleted.
        if (old.marking_days or old.hiding_days) and not workspace.force:
            continue
        days = [surroundings(scene) for scene in own]
        marks[path] = fingerprint([s.id for day in days for s in (*day.before, *day.after)])
        if workspace.force or not workspace.current(keys[path], marks[path]):
            due[path] = days
    for path, found in _run(session, "Looking for cloud", cloud_marks.examine, due, files):
        workspace.remember(keys[path], marks[path], asdict(found))
    for key in workspace.under("cloud/").keys() - set(keys.values()):
        workspace.forget(key)
    return dips | {path: Dips(**workspace.data(key)) for path, key in keys.items()}


def _surroundings(scenes: Sequence[Scene]) -> Callable[[Scene], Surroundings]:
    """Finds the scenes around one, among these, which are in order of date."""
    day, reach = attrgetter("date"), timedelta(REACH_DAYS)

    @cache
    def on_grid(grid: Grid) -> list[Scene]:
        agrees = cache(grid.agrees)
        return [scene for scene in scenes if agrees(scene.grid)]

    def around(scene: Scene) -> Surroundings:
        own = on_grid(scene.grid)
        first, start = (bisect_left(own, d, key=day) for d in (scene.date - reach, scene.date))
        stop, last = (bisect_right(own, d, key=day) for d in (scene.date, scene.date + reach))
        before, after = own[first:start][::-1], own[stop:last]
        if not (before or after):  # distant days on one side still tell padding from cloud
            before = own[:start][::-1] or own[stop:]
        return Surroundings(scene, before[:NEIGHBOURS], after[:NEIGHBOURS])

    return around


def check_twins(session: Session, files: Mapping[str, RasterFile], scenes: Sequence[Scene]) -> None:
    """Refuse two rasters of one day and place that disagree."""
    workspace = session.workspace
    pairs = {f"twins/{own.first.id}/{own.second.id}": own for own in twins.find_twins(scenes)}
    due = {key: own for key, own in pairs.items() if key not in workspace.records}
    for key, agree in _run(session, "Comparing overlaps", twins.agree, due, files):
        workspace.remember(key, "", agree)
    for key in workspace.under("twins/").keys() - pairs.keys():
        workspace.forget(key)
    for key, own in pairs.items():
        if not workspace.data(key):
            raise own.error()


def _run(
    session: Session,
    label: str,
    function: Callable[[Sequence[Any]], Sequence[Any]],
    items: Mapping[str, Any],
    files: Mapping[str, RasterFile],
) -> Iterator[tuple[str, Any]]:
    """Each item's key and result, from a function that takes a batch of items."""
    isolate = bool(items) and any(map(needs_process, files))
    batches = session.runner.batches(list(items), 64)
    tasks = [
        Task(function, ([items[key] for key in keys],), len(keys), isolate) for keys in batches
    ]
    keys_of = {id(task): keys for task, keys in zip(tasks, batches, strict=True)}
    for task, results in session.runner.run(label, tasks):
        yield from zip(keys_of[id(task)], results, strict=True)
