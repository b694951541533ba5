"""Whether rasters with no cloud flag mark cloud another way, were cloudless, or store it as 0."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import numpy as np

from snowmap.codes import CLOUD, FILL, Array
from snowmap.dips import FEW_DAYS, Dips, Readings
from snowmap.errors import InputError, UnreadableError
from snowmap.rasters.assemble import VOUCH, RasterFile
from snowmap.rasters.grid import Window
from snowmap.rasters.names import is_named_by_nasa
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Scene

NEIGHBOURS, REACH_DAYS = 5, 8  # on each side of a scene, in which to look for a pixel's view
_STRIP_PIXELS = 1_000_000
_LONG_RUN = 10  # files
_MOST_CLOUDLESS_PIXELS, _MOST_CLOUDLESS_DAYS = 250_000, 21
_REMEDY = "Earth Engine writes cloud as 0.\nExport again with unmask(255)."


@dataclass(frozen=True)
class Surroundings:
    """A scene, and the scenes of its grid on the days around it, nearest first."""

    scene: Scene
    before: Sequence[Scene]
    after: Sequence[Scene]


def examine(files: Sequence[Sequence[Surroundings]]) -> Iterator[Dips]:
    """What the days of each file show."""
    with Reader() as reader:

        @lru_cache(maxsize=4 * NEIGHBOURS)
        def read(scene: Scene, window: Window) -> Array:
            try:
                return reader.codes(scene, window)
            except UnreadableError:  # the stage that needs the file will name it
                return np.full((window.height, window.width), FILL, np.uint8)

        for days in files:
            yield Dips.of(_readings(day, read) for day in days)


def _readings(day: Surroundings, read: Callable[[Scene, Window], Array]) -> Readings:
    """Read only as far as the first sign that cloud is marked."""
    total = Readings()
    for strip in day.scene.grid.strips(_STRIP_PIXELS):
        today = read(day.scene, strip)
        if (today == CLOUD).any() or (not (day.before or day.after) and _has_gaps(today)):
            return Readings(marked=1)
        before, after = (
            _nearest_view([read(scene, strip) for scene in side])
            for side in (day.before, day.after)
        )
        total += Readings.count(before, today, after)
        if total.mark_cloud:
            break
    return total


def _nearest_view(days: Sequence[Array]) -> Array:
    view = np.array(FILL, np.uint8)
    for codes in days:
        view = np.where(view <= 100, view, codes)
    return view


def _has_gaps(codes: Array) -> bool:
    """For a lone day: whether its nodata is other than padding, which fills opposite corners."""
    from scipy.ndimage import binary_fill_holes

    absent = codes == FILL
    if not ((absent[0, 0] and absent[-1, -1]) or (absent[0, -1] and absent[-1, 0])):
        return bool(absent.any())
    return bool((binary_fill_holes(~absent) & absent).any())


def judge_series(
    files: Sequence[RasterFile], dips: Mapping[str, Dips], *, proven: bool, vouched: bool
) -> dict[str, str]:
    """Refuse a series that may store cloud as 0, or return the files that fail alone, with why.

    `files` are in order of date. `proven` says that files which have since been deleted showed
    the series to be sound.
    """
    marking = [file for file in files if dips[file.path].marking_days]
    others = [file for file in files if not dips[file.path].marking_days]
    causes = {
        file.path: f"it stores cloud as 0: {dips[file.path]}."
        for file in files
        if dips[file.path].hide_cloud and dips[file.path].hiding_days
    }
    # In a series that was sound, a few such files say nothing of the rest.
    apart = causes if proven and len(causes) <= FEW_DAYS else {}
    total = sum((dips[file.path] for file in files if file.path not in apart), Dips())
    if total.hide_cloud:
        worst = max(files, key=lambda file: dips[file.path].dips)
        raise InputError(
            f"{worst.path}: this series stores cloud as 0: {total}. {_REMEDY} Setting "
            "cloud_masked cannot make it usable."
        )
    causes = _among_failing(files, dips, causes) | causes
    doubtful = [] if vouched else [file for file in others if 0 in file.survey.seen]
    if marking:
        tags = {str(file.nodata) for file in marking}
        odd = "it shows no cloud, and its nodata tag is not that of the files like it."
        causes = {file.path: odd for file in doubtful if str(file.nodata) not in tags} | causes
    elif doubtful and not (proven or _was_cloudless(files, total)):
        raise InputError(
            f"{doubtful[0].path}: no file like it shows any cloud, so cloud cannot be told from "
            f"bare ground. {_REMEDY} Only if every 0 is truly bare ground, {VOUCH}."
        )
    return {path: f"{cause} Export it again with unmask(255)." for path, cause in causes.items()}


def _among_failing(
    files: Sequence[RasterFile], dips: Mapping[str, Dips], failing: Collection[str]
) -> dict[str, str]:
    """The files of each cloudless run that dips as a whole, or has two failing files."""
    causes: dict[str, str] = {}
    for marks, run in groupby(files, lambda file: bool(dips[file.path].marking_days)):
        if marks:
            continue
        paths = [file.path for file in run]
        together = sum((dips[path] for path in paths), Dips())
        # A true melt between two snowfalls puts all its dips on a day or two.
        dipping_days = sum(dips[path].dips > dips[path].between_snow / 4 for path in paths)
        long_and_dipping = (
            len(paths) >= _LONG_RUN and together.hide_cloud and dipping_days > FEW_DAYS
        )
        if long_and_dipping or sum(path in failing for path in paths) > 1:
            causes |= dict.fromkeys(paths, "it shows no cloud, among files that store cloud as 0.")
    return causes


def _was_cloudless(files: Sequence[RasterFile], dips: Dips) -> bool:
    """Whether there is reason to believe a series that shows no cloud."""
    if any(file.survey.flagged for file in files):
        return True  # Earth Engine would have masked water and night too
    if not any(file.survey.gaps or file.nodata is not None for file in files):
        return False
    if dips.conclusive:
        return dips.look_sound
    small = sum(file.survey.pixels for file in files) <= _MOST_CLOUDLESS_PIXELS
    return small and dips.days <= _MOST_CLOUDLESS_DAYS and is_named_by_nasa(files[0].name)
