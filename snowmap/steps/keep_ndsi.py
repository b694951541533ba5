"""Copy each scene's NDSI into the output folder, so that deleting its raster changes nothing.

archive/inventory.py turns to a copy once its raster has gone.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from shutil import copyfile
from typing import NamedTuple

import numpy as np

from snowmap.archive import MAPS, Domain, Input, Inventory, Plan
from snowmap.archive.inventory import by_date
from snowmap.archive.kept import BLOCK_SHAPE, KEPT, KEPT_FOLDER, Copy, overlapping, write_copy
from snowmap.archive.records import READINGS
from snowmap.archive.screening import may_be_padded
from snowmap.common.arrays import FloatArray
from snowmap.common.bands import MAP, NDSI
from snowmap.common.codes import FILL, OUTSIDE
from snowmap.common.files import stamp
from snowmap.config import RasterSettings
from snowmap.errors import ConfigError, InputError, some
from snowmap.incremental import Batch, Key, Made, Output, Scratch, Target
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Grid
from snowmap.rasters.partial import PartialRaster, Tiling
from snowmap.rasters.read import Reader, days_a_task
from snowmap.rasters.scenes import Address, Scene
from snowmap.run_context import Run
from snowmap.steps.fill_at_cameras import POSITIONS, camera_positions
from snowmap.steps.join import Pairing


class _Job(NamedTuple):
    scene: Scene
    duplicates: list[str]  # the ids of its satellite's other scenes of the same day and ground
    settings: RasterSettings
    part: PartialRaster


def keep_ndsi(run: Run, pairing: Pairing, inventory: Inventory, plan: Plan) -> Plan:
    """Keep the blocks that the region and the cameras touch. The plan then reads from those.

    A scene that has none gets an empty copy, by which a later, larger region knows what it lacks.
    """
    needed = cache(partial(_blocks_needed, run, pairing, plan))
    mapped = {key.day for key in run.outputs(MAPS)}
    targets, jobs, only_copies, untouched = [], {}, [], []
    for day, scenes in by_date(inventory.as_stored).items():
        for scene in scenes:
            key = Key(scene.id, day)
            if scene.path in inventory.copies:
                only_copies.append(key)
            elif not run.request.has_config:
                untouched.append(key)
            elif inventory.settings.keep_ndsi:
                part = needed(scene.grid)
                duplicates = overlapping(
                    scene, (other for other in scenes if other.rank == scene.rank)
                )
                made_from = f"{sorted(part.blocks)} {duplicates} {inventory.settings.max_qa}"
                files = {NDSI.name: f"{KEPT_FOLDER}/{day}_{scene.product or 'ndsi'}_{scene.id}.tif"}
                targets.append(Target(key, made_from, files, ignores_dates=day in mapped))
                jobs[key] = _Job(scene, duplicates, inventory.settings, part)

    def batches(due: Sequence[Target]) -> Iterator[Batch[Copy]]:
        most = min(days_a_task(job.scene.grid, job.scene.depth) for job in jobs.values())
        for targets in run.runner.batches(due, 4 * most):
            work = [jobs[target.key] for target in targets]
            yield Batch(targets, _copy, work, any(needs_process(job.scene.path) for job in work))

    _discard_unreadable(run, targets)
    kept = run.update(KEPT, targets, batches=batches, keep=only_copies + untouched)
    if kept.made:
        run.store.commit([KEPT.name])  # before any map, whose raster may then be deleted
    _note_returning_maps(run, only_copies)
    current = (jobs.keys() & kept.keys()) - set(run.compared[KEPT].outdated)
    copies = {jobs[key].scene.address: kept[key] for key in current}
    return plan.with_scenes(partial(_from_its_copy, copies))


def _discard_unreadable(run: Run, targets: Sequence[Target]) -> None:
    """Some damage shows only when a copy is read. It is no failure while the raster is there."""
    for path in run.summary.failed.keys() & {run.store.path(t.files[NDSI.name]) for t in targets}:
        Path(path).unlink()
        del run.summary.failed[path]
        run.summary.note(f"{path} was damaged, and has been made again from its raster.")


def _from_its_copy(copies: Mapping[Address, Output[Copy]], scene: Scene) -> Scene:
    """Read a scene from its copy, which is quicker than a granule or a stack."""
    if not (copy := copies.get(scene.address)):
        return scene
    address = copy.facts.address(copy.path(NDSI.name))
    return replace(
        scene, address=address, unit_scale=False, depth=1, persistence=None, qa=None, flags=None
    )


def _copy(jobs: Sequence[_Job], scratch: Scratch) -> Iterator[Made[Copy]]:
    with Reader() as reader:
        for scene, duplicates, settings, part in jobs:
            source, read, held = Input.of(scene), partial(reader.codes, scene), part.held
            is_whole = len(held) == len(part.tiling.windows)
            if is_verbatim := is_whole and _can_be_copied_as_it_is(scene, reader):
                for strip in scene.grid.strips():
                    read(strip)  # a damaged raster must not replace a sound copy
                file = scratch.stage(partial(copyfile, scene.path))
            else:
                file = scratch.stage(partial(write_copy, source, held, read))
            copy = Copy(
                source,
                duplicates,
                max_qa=settings.max_qa,
                date_pattern=settings.date_pattern,
                nodata=scene.address.nodata,
                part=None if is_whole else part,
                fetched=scene.parts,
                is_verbatim=is_verbatim,
            )
            yield Made(copy, {NDSI.name: file})


def _can_be_copied_as_it_is(scene: Scene, reader: Reader) -> bool:
    """Whether its file is a small, checksummed GeoTIFF that gives the codes by itself."""
    path, (_, _, band, nodata) = Path(scene.path), scene.address
    is_plain = not (scene.qa or scene.flags or scene.persistence or scene.unit_scale)
    is_alone = path.suffix == ".tif" and band == 1 and stamp(path).size == path.stat().st_size
    is_small = stamp(path).size < scene.grid.size / 2
    has_plain_codes = is_plain and nodata in (None, FILL)
    return has_plain_codes and is_alone and is_small and reader.has_checksums(scene.address)


def _blocks_needed(run: Run, pairing: Pairing, plan: Plan, grid: Grid) -> PartialRaster:
    tiling = Tiling(grid, BLOCK_SHAPE)
    # The test for padding looks at whole rasters, and may need more days before it can tell.
    if not run.config.region.is_bounded or may_be_padded(run.builder, grid):
        return PartialRaster(tiling, frozenset(range(len(tiling.windows))))
    domain = plan.series[""].domain
    _, rows, cols = grid.locate(*_camera_positions(run, pairing))
    blocks = dict(enumerate(tiling.windows))
    at_cameras = {n for n, block in blocks.items() if block.holds(rows, cols).any()}
    in_region = {n for n, block in blocks.items() if _is_in(domain, grid.crop(block))}
    return PartialRaster(tiling, frozenset(at_cameras | in_region))


def _is_in(domain: Domain, block: Grid) -> bool:
    """Whether a block touches the region. Masked pixels count, so that the mask can be changed."""
    shared = domain.touches(block)
    return bool(shared and np.any(domain.exclusions(shared) != OUTSIDE))


def _camera_positions(run: Run, pairing: Pairing) -> FloatArray:
    if not ((run.config.cameras or run.config.labels) and run.outputs(READINGS)):
        return np.zeros((2, 0))
    try:
        return camera_positions(run, pairing)
    except (InputError, ConfigError):  # extraction has named the fault, so use the last known
        return np.reshape(run.outputs(POSITIONS).single or [], (-1, 2)).T


def _note_returning_maps(run: Run, only_copies: Sequence[Key]) -> None:
    """Say when a removed map is made again, since the user may have meant to be rid of the day."""
    days = {key.day for key in only_copies}
    maps = (output for key, output in run.outputs(MAPS).items() if key.day in days)
    if gone := {one.key.day for one in maps if not run.store.has_file(one.record.files[MAP.name])}:
        run.summary.note(
            f"The maps of {some(sorted(gone))} were removed or changed, and are made again from "
            "the kept NDSI. To take a day out of the series, delete its map and its files in "
            f"{KEPT_FOLDER} as well as its rasters."
        )
