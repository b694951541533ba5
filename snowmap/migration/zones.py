"""Recognise the zones and regions of maps that 0.2.0 or 0.1.0 made."""

from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from snowmap.archive.domain import Domain
from snowmap.archive.layout import STRIP_PIXELS, make_layout
from snowmap.archive.records import MAPS
from snowmap.archive.region import ZONES_HASHES, Region
from snowmap.archive.zones import ALL, read_runs
from snowmap.common.arrays import Array
from snowmap.common.files import fingerprint, sha256
from snowmap.incremental import Key, Made, Scratch
from snowmap.incremental.scratch import NAME_LENGTH
from snowmap.mapping.surface import Runs
from snowmap.mapping.thresholds import Thresholds
from snowmap.run_context import Run

_MOST_SETS = 200_000  # with more, those releases needed gigabytes


def adopt_regions(run: Run, thresholds: Thresholds) -> None:
    """Recognise unchanged regions, so that the maps stay and frozen days keep their areas."""
    region, maps = Region(run.config, run.request, run.builder), run.outputs(MAPS)
    simulated = run.config.simulated or any(
        i.simulated for m in maps.values() for i in m.facts.inputs
    )
    for tile, a_map in {key.part: output for key, output in maps.items()}.items():
        domain = region.domain(tile, a_map.facts.grid, thresholds, simulated=simulated)
        if a_map.facts.zones_hash != domain.zones_hash and a_map.facts.zones_hash == _zones_hash(
            domain, run.scratch
        ):
            run.builder.cached(
                ZONES_HASHES, Key(domain.zones_hash), "", partial(Made, a_map.facts.zones_hash)
            )
        if (
            a_map.record.settings_hash != domain.settings_hash
            and a_map.record.settings_hash == _settings_hash(run, domain)
        ):
            for output in maps.of_tile(tile):  # as of an older method, so that each is made again
                record = structs.replace(
                    output.record, settings_hash=domain.settings_hash, version=0
                )
                run.store.put(MAPS.name, output.key, record, with_any_commit=True)


def _settings_hash(run: Run, domain: Domain) -> str:
    """The old settings hash. A region then took the pixels on both its north and south edges."""
    name = make_layout(domain.grid, run.config, domain.thresholds, run.scratch, nudge=0).left_out
    return replace(domain, left_out=run.store.array(name) if name else None).settings_hash


def _zones_hash(domain: Domain, scratch: Scratch) -> str:
    """The old zones hash, which was of a raster with a number for each set of overlapping zones."""
    if not domain.zone_runs:
        return fingerprint(None, {ALL: [0]}, domain.simulated)
    path, sets = scratch.new(), {tuple[int, ...](): 0}
    with path.open("wb") as file:
        header = {"descr": "<u4", "fortran_order": False, "shape": domain.grid.shape}
        np.lib.format.write_array_header_1_0(file, header)
        for strip in domain.grid.strips(STRIP_PIXELS):
            runs = read_runs(domain.zone_runs, domain.zones, strip)
            numbers, known = np.zeros(strip.height * strip.width, "<u4"), list(sets)
            for zone in range(1, len(domain.zones)):
                pixels = _pixels_of(zone, runs)
                old, index = np.unique(numbers[pixels], return_inverse=True)
                joined = [(*known[number], zone) for number in old]
                known += [zones for zones in joined if zones not in sets]
                new = [sets.setdefault(zones, len(sets)) for zones in joined]
                numbers[pixels] = np.array(new, int)[index]
                if len(sets) > _MOST_SETS:
                    return ""
            file.write(numbers.tobytes())
    members: list[list[int]] = [[] for _ in domain.zones]
    for zones, number in sets.items():
        for zone in (0, *zones):
            members[zone].append(number)
    by_name = dict(zip(domain.zones, members, strict=True))
    return fingerprint(sha256(path)[:NAME_LENGTH], by_name, domain.simulated)


def _pixels_of(zone: int, runs: Runs) -> Array:
    start, stop = runs.start[runs.zone == zone], runs.stop[runs.zone == zone]
    lengths = stop - start
    return np.asarray(np.repeat(stop - lengths.cumsum(), lengths) + np.arange(lengths.sum()))
