"""Copy each scene's NDSI into the output folder, so that deleting its raster changes nothing.

archive/inventory.py turns to a copy once its raster has gone.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

import numpy as np

from snowmap.archive import MAPS, Input, Inventory, Plan, Sheet
from snowmap.archive.inventory import by_date
from snowmap.archive.kept import KEPT, KEPT_FOLDER, Copy, files_of, overlapping, write_copy
from snowmap.archive.records import READINGS
from snowmap.bands import MAP, NDSI
from snowmap.build import Batch, Key, Kind, Made, Scratch, Target
from snowmap.codes import OUTSIDE
from snowmap.errors import ConfigError, InputError, some
from snowmap.files import fingerprint
from snowmap.ground.fieldwork import Fieldwork
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Grid
from snowmap.rasters.parts import Part, Tiling
from snowmap.rasters.read import Reader, days_a_task
from snowmap.rasters.scenes import Scene
from snowmap.run_context import Run

CAMERA_BLOCKS = Kind("camera blocks", list[int], memo=True)
_BLOCK_SHAPE = 512, 512


def keep_ndsi(run: Run, fieldwork: Fieldwork, inventory: Inventory, plan: Plan) -> None:
    """Only the blocks that the region and the cameras touch are kept."""
    needed = cache(partial(_blocks_needed, run, fieldwork, plan))
    mapped = {key.day for key in run.outputs(MAPS)}
    is_wanted = run.request.has_config and inventory.settings.keep_ndsi
    targets, jobs, only_copies = [], {}, []
    for day, scenes in by_date(inventory.as_stored).items():
        for scene in scenes:
            key = Key(scene.id, day)
            if scene.path in inventory.copies:
                only_copies.append(key)
            elif is_wanted and (part := needed(scene.grid)).blocks:
                twins = overlapping(scene, (other for other in scenes if other.rank == scene.rank))
                made_from = f"{sorted(part.blocks)} {twins}"
                targets.append(Target(key, made_from, files_of(key), always=day in mapped))
                jobs[key] = scene, twins

    def job(key: Key) -> tuple[Scene, Copy]:
        scene, twins = jobs[key]
        part, max_qa = needed(scene.grid), inventory.settings.max_qa
        return scene, Copy(
            Input.of(scene), twins, max_qa, part if part.lacking else None, scene.parts
        )

    def batches(due: Sequence[Target]) -> Iterator[Batch[Copy]]:
        most = min(days_a_task(scene.grid, scene.depth) for scene, _ in jobs.values())
        for targets in run.runner.batches(due, most):
            work = [job(target.key) for target in targets]
            yield Batch(targets, _copy, work, any(needs_process(scene.path) for scene, _ in work))

    if run.update(KEPT, targets, batches=batches, keep=only_copies).made:
        run.store.commit([KEPT.name])  # before any map, whose raster may then be deleted
    _note_returning_maps(run, only_copies)


def _copy(jobs: Sequence[tuple[Scene, Copy]], scratch: Scratch) -> Iterator[Made[Copy]]:
    with Reader() as reader:
        for scene, copy in jobs:
            windows = copy.part.held if copy.part else [scene.grid.whole]
            write = partial(write_copy, copy.source, windows, partial(reader.codes, scene))
            yield Made(copy, {NDSI.name: scratch.stage(write)})


def _blocks_needed(run: Run, fieldwork: Fieldwork, plan: Plan, grid: Grid) -> Part:
    tiling = Tiling(grid, _BLOCK_SHAPE)
    if not run.config.region.is_bounded:
        return Part(tiling, frozenset(range(len(tiling.windows))))
    sheet = plan.series[""].sheet
    blocks = {n for n, block in enumerate(tiling.windows) if _is_in(sheet, grid.crop(block))}
    return Part(tiling, frozenset(blocks.union(_camera_blocks(run, fieldwork, tiling))))


def _is_in(sheet: Sheet, block: Grid) -> bool:
    """Masked pixels count, so that the mask can still be changed."""
    shared = sheet.touches(block)
    return bool(shared and np.any(sheet.exclusions(shared) != OUTSIDE))


def _camera_blocks(run: Run, fieldwork: Fieldwork, tiling: Tiling) -> list[int]:
    if not ((run.config.cameras or run.config.labels) and run.outputs(READINGS)):
        return []

    def find() -> Made[list[int]]:
        sites = fieldwork.cameras.sites
        _, rows, cols = tiling.grid.locate(sites["lon"], sites["lat"])
        return Made([n for n, block in enumerate(tiling.windows) if block.holds(rows, cols).any()])

    key = Key(fingerprint(tiling.grid.values))
    with suppress(InputError, ConfigError):  # extraction has named the fault
        run.builder.remember(CAMERA_BLOCKS, key, fieldwork.fingerprint, find)
    return run.outputs(CAMERA_BLOCKS)[key].facts if key in run.outputs(CAMERA_BLOCKS) else []


def _note_returning_maps(run: Run, only_copies: Sequence[Key]) -> None:
    """Someone who removes a day's raster and its map may mean to be rid of the day."""
    days = {key.day for key in only_copies}
    maps = (output for key, output in run.outputs(MAPS).items() if key.day in days)
    if gone := {one.key.day for one in maps if not run.store.has_file(one.record.files[MAP.name])}:
        run.summary.note(
            f"The maps of {some(sorted(gone))} were removed or changed, and are made again from "
            "the kept NDSI. To take a day out of the series, delete its map and its files in "
            f"{KEPT_FOLDER} as well as its rasters."
        )
