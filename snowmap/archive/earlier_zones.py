"""Recognise the zones of maps that 0.2.0 or 0.1.0 made, so that frozen days keep their areas."""

import numpy as np

from snowmap.archive.layout import STRIP_PIXELS
from snowmap.archive.sheets import Sheet
from snowmap.archive.zones import ALL, read_runs
from snowmap.arrays import Array
from snowmap.build import Kind, Made, Scratch
from snowmap.build.scratch import NAME_LENGTH
from snowmap.files import fingerprint, sha256
from snowmap.mapping.surface import Runs

EARLIER_ZONINGS = Kind("earlier zonings", str, memo=True)
_MOST_SETS = 200_000  # with more, those releases needed gigabytes


def earlier_zoning(sheet: Sheet, scratch: Scratch) -> Made[str]:
    """Those releases named zones by a raster of numbers, one for each set of overlapping zones."""
    if not sheet.zone_runs:
        return Made(fingerprint(None, {ALL: [0]}, sheet.simulated))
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
                    return Made("")
            file.write(numbers.tobytes())
    members: list[list[int]] = [[] for _ in sheet.zones]
    for zones, number in sets.items():
        for zone in (0, *zones):
            members[zone].append(number)
    by_name = dict(zip(sheet.zones, members, strict=True))
    return Made(fingerprint(sha256(path)[:NAME_LENGTH], by_name, sheet.simulated))


def _pixels_of(zone: int, runs: Runs) -> Array:
    start, stop = runs.start[runs.zone == zone], runs.stop[runs.zone == zone]
    lengths = stop - start
    return np.asarray(np.repeat(stop - lengths.cumsum(), lengths) + np.arange(lengths.sum()))
