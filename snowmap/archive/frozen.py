"""Frozen days: those that have a map, but neither their rasters nor kept NDSI.

The map is read back as an ordinary scene, with NDSI 100 for snow and 0 for bare ground. That scene
is right only for the map's own threshold, region and mask, so plan.py refuses any others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snowmap.archive.inventory import Inventory, by_date, without_older_productions
from snowmap.archive.kept import BLOCK_SHAPE, Copy, overlapping, with_corrections, write_copy
from snowmap.archive.masks import read_mask
from snowmap.archive.records import MAPS, Input, MapFacts
from snowmap.common.arrays import Codes
from snowmap.common.bands import MAP, NDSI
from snowmap.common.codes import BARE, FILL, LAKE, MISSING, SNOW
from snowmap.common.files import fingerprint
from snowmap.common.years import days_from
from snowmap.errors import OutputError, count, some
from snowmap.incremental import Batch, Key, Kind, Made, Output, Scratch, Target
from snowmap.incremental.state import FOLDER
from snowmap.rasters.assemble import in_order, one_instrument
from snowmap.rasters.bits import unpack
from snowmap.rasters.cog_reader import read_window
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.mosaic import Piece, mosaic
from snowmap.rasters.partial import Tiling
from snowmap.rasters.scenes import Scene
from snowmap.run_context import Run

FROZEN = Kind("frozen scenes", Copy, disposable=True, obeys_force=False, activity="Reading maps")
# The id of every scene that has been frozen.
EVER_FROZEN = Kind("ever frozen", list[str], is_cache=True)

_CODE_OF_CLASS = np.full(256, MISSING, np.uint8)
_CODE_OF_CLASS[[BARE, SNOW]] = 0, 100
# The names of the kinds of output that show a day's map.
_OF_THE_MAPS = (
    "maps",
    "filled",
    "seasons",
    "snow area",
    "snow vs normal",
    "snow frequency",
    "normals",
    "season by zone",
)


def with_frozen_days(run: Run, inventory: Inventory) -> tuple[list[Scene], dict[str, Copy]]:
    """Add a scene for each lost raster that has only a map. Also return all copies, by path."""
    ever_frozen = set(run.outputs(EVER_FROZEN).single or ())
    scenes = [
        replace(scene, id=_ids(scene.id, ever_frozen)[-1]) if scene.id in ever_frozen else scene
        for scene in inventory.scenes
    ]
    days, copies = by_date(scenes), dict(inventory.copies)
    frozen: dict[Key, tuple[Copy, Output[MapFacts]]] = {}
    for key, its_map in run.outputs(MAPS).items():
        now = days.get(key.day, [])
        if lost := inventory.lost(key.day, its_map.facts.inputs, now):
            standing = {source.id for source in lost} | {scene.id for scene in now}
            found = _copies_of(run, its_map, lost)
            if any(standing.isdisjoint(_ids(x, ever_frozen)) for one in found for x in one.others):
                _give_up_a_mixed_map(run, key.day)
                continue
            frozen |= {Key(copy.source.id, key.day): (copy, its_map) for copy in found}
    _write_scenes(run, frozen)
    for key, (copy, _) in frozen.items():
        path = run.store.path(_file_of(key))
        days[key.day] = [
            *without_older_productions(days.get(key.day, ()), [copy.source]),
            copy.scene(key.day, path),
        ]
        copies[path] = copy
        ever_frozen.add(key.part)
    run.builder.cached(EVER_FROZEN, Key(), str(len(ever_frozen)), lambda: Made(list(ever_frozen)))
    if frozen:
        only_frozen = {path: copy for path, copy in copies.items() if copy.map_settings_hash}
        scenes = in_order(s for day in days.values() for s in with_corrections(day, only_frozen))
        one_instrument({scene.instrument: scene.name for scene in scenes})
    return scenes, copies


def _file_of(key: Key) -> str:
    return f"{FOLDER}/frozen/{key.day}_{key.part}.tif"


def _ids(first: str, ever_frozen: set[str]) -> list[str]:
    """The ids that a scene has had. It gets a new one each time that its raster comes back.

    Freezing keeps the id, so that no output changes. A new id has the day's outputs rebuilt.
    """
    ids = [first]
    while ids[-1] in ever_frozen:
        ids.append(fingerprint(ids[-1]))
    return ids


def _copies_of(run: Run, its_map: Output[MapFacts], lost: Sequence[Input]) -> list[Copy]:
    """Describe the frozen scene of each lost input. There are none if the map has gone too."""
    day, copies = its_map.key.day, []
    if not run.store.has_file(its_map.record.files[MAP.name]):
        run.summary.note(
            "Some maps were removed or changed after their rasters were deleted. Their days have "
            "left the series, and will rejoin it if the maps are put back."
        )
        return []
    for source in lost:
        stored = run.outputs(FROZEN).get(Key(source.id, day))
        if stored and run.store.has_file(stored.record.files[NDSI.name]):
            copies.append(replace(stored.facts, map_settings_hash=its_map.record.settings_hash))
        else:
            others = overlapping(source, its_map.facts.inputs)
            copies.append(Copy(source, others, map_settings_hash=its_map.record.settings_hash))
    return copies


def _give_up_a_mixed_map(run: Run, day: date) -> None:
    """Drop a frozen map that may still show pixels of a raster that has since been corrected."""
    run.summary.note(
        f"The map of {day} mixes a raster that is lost with one that has changed. It moves to "
        "superseded/, and the day keeps only the raster that has changed."
    )
    move_aside(run, {day})


def protect_filled_days(run: Run, scenes: Sequence[Scene]) -> None:
    """Keep --force from refilling the days near frozen ones, which were filled from real NDSI."""
    reach = timedelta(run.config.filling.max_days)
    for day in {scene.date for scene in scenes if scene.is_frozen}:
        run.builder.irreplaceable.update(days_from(day - reach, day + reach))


def move_aside(run: Run, days: set[date]) -> None:
    """Move every output that shows these days to superseded/, since it cannot be made again."""
    if run.dry_run:  # the steps will count what they no longer have a target for
        return
    for kind in (*_OF_THE_MAPS, "catalogue items", "catalogue"):
        for key in list(run.store.records(kind)):
            if key.period in days or not isinstance(key.period, date):
                run.store.put(kind, key, None, keep_old=kind in _OF_THE_MAPS)


class _Job(NamedTuple):
    copy: Copy
    path: str  # of the map
    grid: Grid
    masks: dict[int, Path]  # by the code that each stands for


def _write_scenes(run: Run, frozen: dict[Key, tuple[Copy, Output[MapFacts]]]) -> None:
    store = run.store

    def job(key: Key) -> _Job:
        copy, its_map = frozen[key]
        names = {LAKE: its_map.facts.water, FILL: its_map.facts.fill}
        masks = {code: store.array(n) for code, n in names.items() if n and store.has_array(n)}
        return _Job(copy, its_map.path(MAP.name), its_map.facts.grid, masks)

    def batches(due: Sequence[Target]) -> Iterator[Batch[Copy]]:
        _check_masks(run, [frozen[target.key][1] for target in due])
        for targets in run.runner.batches(due, 16):
            yield Batch(targets, _write, [job(target.key) for target in targets])

    targets = [Target(key, "", {NDSI.name: _file_of(key)}, ignores_dates=True) for key in frozen]
    if run.update(FROZEN, targets, batches=batches).made:
        store.commit([FROZEN.name])  # the steps read them under their final names


def _check_masks(run: Run, maps: Sequence[Output[MapFacts]]) -> None:
    harmed = {one.key.day for one in maps if not all(map(run.store.has_array, one.record.arrays))}
    if harmed and not run.store.force:
        raise OutputError(
            f"{run.store.root}: the folder's state is damaged. It has lost where water and padding "
            f"lay on {count(len(harmed), 'frozen day')}: {some(sorted(harmed))}.\n"
            "Restore .snowmap from a backup, or restore those days' rasters. With --force, that "
            "water and padding will count as unknown land."
        )


def _write(jobs: Sequence[_Job], scratch: Scratch) -> Iterator[Made[Copy]]:
    for job in jobs:
        source = job.copy.source
        blocks = Tiling(source.grid, BLOCK_SHAPE).windows
        write = partial(write_copy, source, blocks, partial(_codes_from_map, job))
        yield Made(job.copy, {NDSI.name: scratch.stage(write)})


def _codes_from_map(job: _Job, window: Window) -> Codes:
    def read(on_map: Window) -> Codes:
        codes = _CODE_OF_CLASS.take(read_window(job.path, on_map))
        for code, mask in job.masks.items():
            codes[unpack(read_mask(mask, job.grid), on_map)] = code
        return codes

    return mosaic([Piece(job.grid, read)], job.copy.source.grid, window)
