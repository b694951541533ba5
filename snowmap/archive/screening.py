"""The checks that compare rasters with each other. Those that read pixels are cached."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cache, lru_cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Codes
from snowmap.common.cloud_as_zero import CLOUDY, DipCounts
from snowmap.common.codes import FILL
from snowmap.common.files import fingerprint, fingerprint_bytes
from snowmap.common.products import possible_days
from snowmap.errors import SKIP_CHECKS, UnreadableError
from snowmap.incremental import Batch, Builder, Key, Kind, Made, Scratch, Target
from snowmap.rasters import cloud_marks, duplicates, zero_padding
from snowmap.rasters.assemble import RasterFile
from snowmap.rasters.cloud_marks import NEIGHBOURS, STRIP_PIXELS, CountedDay
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Scene


class _Padding(NamedTuple):
    is_possible: bool
    mask: bytes  # packed, and empty if none has been found


SOUND_SERIES = Kind("sound series", list[str], is_cache=True)
DIPS = Kind("dips by day", list[DipCounts], is_cache=True, activity="Looking for cloud")
ZERO_PADDING = Kind("zero padding", _Padding, is_cache=True)
DUPLICATES = Kind("twins", bool, is_cache=True, activity="Comparing overlaps")
_BATCH = 64


def misdated(files: Iterable[RasterFile]) -> dict[str, str]:
    """Find files with impossible or missing dates. One mistyped year would add decades of maps."""
    causes, undated, dated = {}, [], Counter[str]()
    for file in files:
        days = [layer.day for layer in file.snow if layer.day]
        earliest, tomorrow = possible_days(file.description.product)
        if not days:
            undated += [file] if file.snow else []
        elif max(days) > tomorrow:
            causes[file.path] = f"it is dated {max(days)}, in the future. Fix its date."
        elif min(days) < earliest:
            causes[file.path] = f"it is dated {min(days)}, before its satellite. Fix its date."
        dated[file.series] += bool(days)
    # Where most of a series has no date, it is the naming that is not understood.
    in_series = Counter(file.series for file in undated)
    for file in (file for file in undated if in_series[file.series] < dated[file.series]):
        causes[file.path] = "its name holds no date, as those of the files like it do. Fix it."
    return causes


def hidden_cloud(
    builder: Builder, files: Mapping[str, RasterFile], scenes: Sequence[Scene], *, vouched: bool
) -> dict[str, str]:
    """Refuse a series that may store cloud as 0. Return the single files that do, with why."""
    judged = [scene for scene in scenes if scene.path in files]  # the others are copies
    counted, series = _count_dips(builder, judged, scenes), defaultdict(list)
    for scene in judged:
        file, readings = files[scene.path], CLOUDY if scene.shows_cloud else counted[scene]
        series[file.series].append(CountedDay(scene.date, file, readings))
    # Having once shown cloud, a series stays sound when those files are deleted.
    proven, failing = set(builder.outputs(SOUND_SERIES).single or ()), dict[str, str]()
    for name, days in series.items():
        failing |= cloud_marks.judge_series(days, proven=name in proven, vouched=vouched)
        if any(day.readings.mark_cloud or day.file.survey.flagged for day in days):
            proven.add(name)
    builder.cached(SOUND_SERIES, Key(), fingerprint(sorted(proven)), lambda: Made(sorted(proven)))
    return failing


class _Surroundings(NamedTuple):
    """A scene, and the scenes of its grid on the days around it, nearest first."""

    scene: Scene
    before: Sequence[Scene]
    after: Sequence[Scene]


def _count_dips(
    builder: Builder, judged: Sequence[Scene], scenes: Sequence[Scene]
) -> dict[Scene, DipCounts]:
    """Count the dips of each judged scene, unless it is already known to show cloud."""
    around, by_file, stored = _surroundings(scenes), defaultdict(list), builder.outputs(DIPS)
    for scene in judged:
        if not scene.shows_cloud:
            by_file[scene.path].append(scene)
    files = {Key(_ids(of_file)): of_file for of_file in by_file.values()}

    def target(key: Key) -> Target:
        # A verdict stands when the rasters around it are deleted.
        if key in stored and all(day.mark_cloud or day.hide_cloud for day in stored[key].facts):
            return Target(key, stored[key].record.made_from)
        days = map(around, files[key])
        return Target(key, _ids([scene for day in days for scene in (*day.before, *day.after)]))

    def batches(due: Sequence[Target]) -> Iterator[Batch[list[DipCounts]]]:
        isolate = any(needs_process(scene.path) for scene in scenes)
        for some in builder.runner.batches(due, _BATCH):
            yield Batch(some, _count, [list(map(around, files[t.key])) for t in some], isolate)

    builder.build(DIPS, map(target, files), batches=batches)
    return dict(pair for key in files for pair in zip(files[key], stored[key].facts, strict=True))


def _ids(scenes: Sequence[Scene]) -> str:
    return fingerprint([(scene.id, scene.rank, scene.date) for scene in scenes])


def _count(files: Sequence[Sequence[_Surroundings]], _: Scratch) -> Iterator[Made[list[DipCounts]]]:
    with Reader() as reader:
        read = lru_cache(maxsize=4 * NEIGHBOURS)(partial(_codes_or_blank, reader))
        for days in files:
            strips = list(days[0].scene.grid.strips(STRIP_PIXELS))
            yield Made([cloud_marks.count_readings(*day, strips, read) for day in days])


def _codes_or_blank(reader: Reader, scene: Scene, window: Window) -> Codes:
    try:
        return reader.codes(scene, window)
    except UnreadableError:  # the step that needs the file will name it
        return np.full((window.height, window.width), FILL, np.uint8)


def _surroundings(scenes: Sequence[Scene]) -> Callable[[Scene], _Surroundings]:
    """Return a function that finds a scene's neighbours in time. `scenes` are in order of date."""

    @cache
    def on_grid(grid: Grid) -> tuple[list[Scene], list[date]]:
        agrees = cache(grid.agrees)
        series = [scene for scene in scenes if agrees(scene.grid)]
        return series, [scene.date for scene in series]

    def around(scene: Scene) -> _Surroundings:
        return _Surroundings(scene, *cloud_marks.days_around(scene.date, *on_grid(scene.grid)))

    return around


def with_zero_padding(
    builder: Builder, files: Mapping[str, RasterFile], scenes: Sequence[Scene]
) -> list[Scene]:
    """The scenes, each with the mask of any padding that its series stores as 0."""
    by_grid, key_of = defaultdict(list), cache(_key_of)
    for scene in scenes:
        if _is_searched(scene, files):
            by_grid[key_of(scene.grid)].append(scene)
    earlier = {key: output.facts.mask for key, output in builder.outputs(ZERO_PADDING).items()}
    samples = {key: _samples(series) for key, series in by_grid.items()}

    def batches(due: Sequence[Target]) -> Iterator[Batch[_Padding]]:
        for target in due:
            isolate = any(needs_process(scene.path) for scene in chain(*samples[target.key]))
            yield Batch(
                [target], _search, [(samples[target.key], earlier.get(target.key))], isolate
            )

    targets = [Target(key, _ids(list(chain(*days)))) for key, days in samples.items()]
    # The next raster to arrive could not show a grid's padding by itself, so every grid's is kept.
    builder.build(ZERO_PADDING, targets, batches=batches, keep=earlier)
    padded = {}
    for key, series in by_grid.items():
        if padding := builder.outputs(ZERO_PADDING)[key].facts.mask:
            name = fingerprint_bytes(padding)
            for scene in series:
                padded[scene] = replace(scene, id=fingerprint(scene.id, name), zero_padding=padding)
            if padding != earlier.get(key):
                builder.summary.note(
                    f"{series[0].name}: in this series, an area is 0 on every day, and every cloud "
                    f"stops at its edge. It is treated as padding, not as bare ground. "
                    f"If it is real ground, {SKIP_CHECKS}."
                )
    return [padded.get(scene, scene) for scene in scenes] if padded else list(scenes)


def may_be_padded(builder: Builder, grid: Grid) -> bool:
    """Whether a grid's rasters have padding stored as 0, or later days may show that they do."""
    found = builder.outputs(ZERO_PADDING).get(_key_of(grid))
    return bool(found and found.facts.is_possible)


def _is_searched(scene: Scene, files: Mapping[str, RasterFile]) -> bool:
    """Whether to search a scene for padding. NASA's own granules have none."""
    return scene.path not in files or bool(files[scene.path].survey.pixels)


def _key_of(grid: Grid) -> Key:
    """A key for a grid that ignores the last digits of its origin, even at half a pixel."""
    corner = [round(pixels + 1 / 6) for pixels in (grid.west / grid.dx, grid.north / grid.dy)]
    return Key(fingerprint(grid.shape, corner))


def _samples(scenes: Sequence[Scene]) -> list[list[Scene]]:
    """Some days of the files with each nodata tag, since another tag may mean other padding."""
    by_tag = defaultdict(list)
    for scene in scenes:
        by_tag[str(scene.address.nodata)].append(scene)
    return [
        zero_padding.days_to_search(series, [scene.date for scene in series])
        for series in by_tag.values()
    ]


def _search(
    jobs: Sequence[tuple[list[list[Scene]], bytes | None]], _: Scratch
) -> Iterator[Made[_Padding]]:
    for samples, packed in jobs:
        grid, found = samples[0][0].grid, None
        strips = list(grid.strips(STRIP_PIXELS))
        earlier = zero_padding.unpack(packed, grid.height, grid.whole) if packed else None
        with Reader() as reader:
            read = partial(_codes_or_blank, reader)
            corners = (zero_padding.may_be_padded(days, strips, read) for days in samples)
            if is_possible := bool(packed) or any(corners):
                days = list(chain(*samples))
                found = zero_padding.find_zero_padding(days, strips, read, earlier)
        yield Made(_Padding(is_possible, b"" if found is None else zero_padding.pack(found)))


def check_duplicates(builder: Builder, scenes: Sequence[Scene]) -> None:
    """Refuse two rasters of one day and place that disagree."""
    pairs = {
        Key(_ids([pair.first, pair.second])): pair for pair in duplicates.find_duplicates(scenes)
    }

    def batches(due: Sequence[Target]) -> Iterator[Batch[bool]]:
        for targets in builder.runner.batches(due, _BATCH):
            some = [pairs[target.key] for target in targets]
            paths = [scene.path for pair in some for scene in (pair.first, pair.second)]
            yield Batch(targets, _compare, some, any(map(needs_process, paths)))

    builder.build(DUPLICATES, [Target(key, "") for key in pairs], batches=batches)
    for key, pair in pairs.items():
        if not builder.outputs(DUPLICATES)[key].facts:
            raise pair.error()


def _compare(pairs: Sequence[duplicates.Duplicates], _: Scratch) -> Iterator[Made[bool]]:
    with Reader() as reader:
        for pair in pairs:
            yield Made(duplicates.agree(reader, pair))
