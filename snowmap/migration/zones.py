"""Recognise the zones and regions of maps that 0.2.0 or 0.1.0 made."""

from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from snowmap.archive.layout import STRIP_PIXELS, make_layout
from snowmap.archive.records import MAPS
from snowmap.archive.region import ZONINGS, Region
from snowmap.archive.sheets import Sheet
from snowmap.archive.zones import ALL, read_runs
from snowmap.arrays import Array
from snowmap.build import Key, Made, Scratch
from snowmap.build.scratch import NAME_LENGTH
from snowmap.files import fingerprint, sha256
from snowmap.mapping.surface import Runs
from snowmap.mapping.thresholds import Thresholds
from snowmap.run_context import Run

_MOST_SETS = 200_000  # with more, those releases needed gigabytes


def adopt_regions(run: Run, thresholds: Thresholds) -> None:
    """Without this, every map would be made again, and frozen days would lose their areas."""
    region, maps = Region(run.config, run.request, run.builder), run.outputs(MAPS)
    simulated = run.config.simulated or any(
        i.simulated for m in maps.values() for i in m.facts.inputs
    )
    for tile, a_map in {key.part: output for key, output in maps.items()}.items():
        sheet = region.sheet(tile, a_map.facts.grid, thresholds, simulated=simulated)
        if a_map.facts.zoning != sheet.zoning and a_map.facts.zoning == _zoning(sheet, run.scratch):
            run.builder.remember(ZONINGS, Key(sheet.zoning), "", partial(Made, a_map.facts.zoning))
        if a_map.record.basis != sheet.recipe and a_map.record.basis == _recipe(run, sheet):
            for output in maps.of_tile(tile):  # as of an older method, so that each is made again
                record = structs.replace(output.record, basis=sheet.recipe, version=0)
                run.store.put(MAPS.name, output.key, record, at_once=True)


def _recipe(run: Run, sheet: Sheet) -> str:
    """In those releases, a region took the pixels on both its northern and southern edges."""
    name = make_layout(sheet.grid, run.config, sheet.thresholds, run.scratch, nudge=0).left_out
    return replace(sheet, left_out=run.store.array(name) if name else None).recipe


def _zoning(sheet: Sheet, scratch: Scratch) -> str:
    """Those releases named zones by a raster of numbers, one for each set of overlapping zones."""
    if not sheet.zone_runs:
        return fingerprint(None, {ALL: [0]}, sheet.simulated)
    path, sets = scratch.new(), {tuple[int, ...](): 0}
    with path.open("wb") as file:
        header = {"descr": "<u4", "fortran_order": False, "shape": sheet.grid.shape}
        np.lib.format.write_array_header_1_0(file, header)
        for strip in sheet.grid.strips(STRIP_PIXELS):
            runs = read_runs(sheet.zone_runs, sheet.zones, strip)
            numbers, known = np.zeros(strip.height * strip.width, "<u4"), list(sets)
            for zone in range(1, len(sheet.zones)):
                pixels = _pixels_of(zone, runs)
                old, index = np.unique(numbers[pixels], return_inverse=True)
                joined = [(*known[number], zone) for number in old]
                known += [zones for zones in joined if zones not in sets]
                new = [sets.setdefault(zones, len(sets)) for zones in joined]
                numbers[pixels] = np.array(new, int)[index]
                if len(sets) > _MOST_SETS:
                    return ""
            file.write(numbers.tobytes())
    members: list[list[int]] = [[] for _ in sheet.zones]
    for zones, number in sets.items():
        for zone in (0, *zones):
            members[zone].append(number)
    by_name = dict(zip(sheet.zones, members, strict=True))
    return fingerprint(sha256(path)[:NAME_LENGTH], by_name, sheet.simulated)


def _pixels_of(zone: int, runs: Runs) -> Array:
    start, stop = runs.start[runs.zone == zone], runs.stop[runs.zone == zone]
    lengths = stop - start
    return np.asarray(np.repeat(stop - lengths.cumsum(), lengths) + np.arange(lengths.sum()))
