"""The checks that set rasters beside each other. Each is made once, and remembered."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import cache
from operator import attrgetter

from snowmap.build import Batch, Builder, Key, Kind, Made, Scratch, Stage, Target
from snowmap.codes import CLOUD
from snowmap.dips import Dips
from snowmap.files import fingerprint
from snowmap.rasters import cloud_marks, twins
from snowmap.rasters.assemble import RasterFile
from snowmap.rasters.cloud_marks import NEIGHBOURS, REACH_DAYS, Surroundings
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Grid
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Scene

SOUND_SERIES = Kind("sound series", list[str], memo=True)
_BATCH = 64


def hidden_cloud(
    builder: Builder, files: Mapping[str, RasterFile], scenes: Sequence[Scene], *, vouched: bool
) -> dict[str, str]:
    """Refuse a series that may store cloud as 0. Return the single files that do, with why."""
    stage = _CountDips(builder, files, scenes)
    builder.build(stage)
    dips = dict.fromkeys(files, Dips(days=1, marking_days=1))
    dips |= {path: stage.counted[key].facts for key, path in stage.paths.items()}
    series = defaultdict(list)
    for path in dict.fromkeys(scene.path for scene in scenes):
        series[files[path].series].append(files[path])
    # Having once shown cloud, a series stays sound when those files are deleted.
    proven, failing = set(builder.outputs(SOUND_SERIES).single or ()), dict[str, str]()
    for name, members in series.items():
        failing |= cloud_marks.judge_series(members, dips, proven=name in proven, vouched=vouched)
        if any(dips[file.path].marking_days or file.survey.flagged for file in members):
            proven.add(name)
    builder.remember(SOUND_SERIES, Key(), fingerprint(sorted(proven)), lambda: Made(sorted(proven)))
    return failing


class _CountDips(Stage[Dips]):
    """For each file without the cloud flag."""

    kind = Kind("dips", Dips, memo=True)
    noun = "test for cloud"
    activity = "Looking for cloud"

    def __init__(
        self, builder: Builder, files: Mapping[str, RasterFile], scenes: Sequence[Scene]
    ) -> None:
        self.builder, self.counted = builder, builder.outputs(self.kind)
        self.around, self.scenes = _surroundings(scenes), defaultdict(list)
        for scene in scenes:
            if CLOUD not in files[scene.path].survey.seen:
                self.scenes[scene.path].append(scene)
        self.paths = {Key(_ids(scenes)): path for path, scenes in self.scenes.items()}
        self.isolate = bool(self.paths) and any(map(needs_process, files))

    def _days(self, key: Key) -> list[Surroundings]:
        return [self.around(scene) for scene in self.scenes[self.paths[key]]]

    def targets(self) -> Iterator[Target]:
        for key in self.paths:
            old = self.counted.get(key)
            # A verdict stands when the rasters around it are deleted.
            if old and (old.facts.marking_days or old.facts.hiding_days):
                yield Target(key, old.record.made_from)
            else:
                around = [scene for day in self._days(key) for scene in (*day.before, *day.after)]
                yield Target(key, _ids(around))

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[Dips]]:
        for targets in self.builder.runner.batches(due, _BATCH):
            yield Batch(targets, _examine, [self._days(t.key) for t in targets], self.isolate)


def _ids(scenes: Sequence[Scene]) -> str:
    return fingerprint([(scene.id, scene.rank, scene.date) for scene in scenes])


def _examine(files: Sequence[Sequence[Surroundings]], _: Scratch) -> Iterator[Made[Dips]]:
    return map(Made, cloud_marks.examine(files))


def _surroundings(scenes: Sequence[Scene]) -> Callable[[Scene], Surroundings]:
    """Finds the scenes around one, among these, which are in order of date."""
    day, reach = attrgetter("date"), timedelta(REACH_DAYS)

    @cache
    def on_grid(grid: Grid) -> list[Scene]:
        agrees = cache(grid.agrees)
        return [scene for scene in scenes if agrees(scene.grid)]

    def around(scene: Scene) -> Surroundings:
        series = on_grid(scene.grid)
        first, start = (bisect_left(series, d, key=day) for d in (scene.date - reach, scene.date))
        stop, last = (bisect_right(series, d, key=day) for d in (scene.date, scene.date + reach))
        before, after = series[first:start][::-1], series[stop:last]
        if not (before or after):  # distant days on one side still tell padding from cloud
            before = series[:start][::-1] or series[stop:]
        return Surroundings(scene, before[:NEIGHBOURS], after[:NEIGHBOURS])

    return around


def check_twins(builder: Builder, scenes: Sequence[Scene]) -> None:
    """Refuse two rasters of one day and place that disagree."""
    stage = _CompareTwins(builder, scenes)
    builder.build(stage)
    for key, pair in stage.pairs.items():
        if not builder.outputs(stage.kind)[key].facts:
            raise pair.error()


class _CompareTwins(Stage[bool]):
    kind = Kind("twins", bool, memo=True)
    noun = "comparison"
    activity = "Comparing overlaps"

    def __init__(self, builder: Builder, scenes: Sequence[Scene]) -> None:
        self.runner = builder.runner
        self.pairs = {Key(_ids([p.first, p.second])): p for p in twins.find_twins(scenes)}

    def targets(self) -> Iterator[Target]:
        return (Target(key, "") for key in self.pairs)

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[bool]]:
        for targets in self.runner.batches(due, _BATCH):
            pairs = [self.pairs[target.key] for target in targets]
            paths = [scene.path for pair in pairs for scene in (pair.first, pair.second)]
            yield Batch(targets, _compare, pairs, any(map(needs_process, paths)))


def _compare(pairs: Sequence[twins.Twins], _: Scratch) -> Iterator[Made[bool]]:
    with Reader() as reader:
        for pair in pairs:
            yield Made(twins.agree(reader, pair))
