"""Why the maps give no class at a point."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import pandas as pd

from snowmap.archive.days import Day, read_day
from snowmap.archive.domain import Domain
from snowmap.archive.masks import read_mask
from snowmap.archive.plan import Plan
from snowmap.archive.points import by_day
from snowmap.archive.records import MAPS
from snowmap.common.arrays import Array, BoolArray, Codes
from snowmap.common.codes import FILL, MASKED
from snowmap.common.years import Span
from snowmap.incremental import Builder, Task
from snowmap.mapping.fill import Filling
from snowmap.rasters.bits import at_pixels
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader
from snowmap.tables.gps_fixes import Fixes
from snowmap.tables.reasons import Reasons


def why_unknown(
    fixes: Fixes,
    is_unknown: BoolArray,
    span: Span,
    plan: Plan,
    filling: Filling | None,
    builder: Builder,
) -> pd.Categorical:
    """A reason for each unknown point, and "" for the others."""
    reasons = Reasons(len(is_unknown))
    first, last = plan.calendar[0], plan.calendar[-1]
    first, last = max(first, span.start or first), min(last, span.end or last)
    in_dates = (fixes.days >= np.datetime64(first)) & (fixes.days <= np.datetime64(last))
    is_inside, is_masked = np.zeros((2, len(is_unknown)), bool)
    for series in plan.series.values():
        points, rows, cols = series.domain.locate(fixes.lon, fixes.lat)
        is_inside[points] = True
        is_masked[points] |= series.domain.exclusions_at(rows, cols) == MASKED
    for name, applies in {
        "no position": np.isnan(fixes.lon),
        "no date": np.isnat(fixes.days),
        "outside the maps": ~is_inside,
        "outside the dates": ~in_dates,
        "masked": is_masked,
    }.items():
        reasons.give(name, is_unknown & applies)
    left = is_unknown & reasons.usable
    fixes = fixes._replace(lon=np.where(left, fixes.lon, np.nan))
    if filling:
        reasons.give("water", _water_within_reach(fixes, plan, filling, builder))
        reasons.give("no view within max_days", left)
    else:
        reasons.give_flags(_codes(fixes, plan, builder))
        reasons.give("no raster that day", left)
    return reasons.column


def _water_within_reach(fixes: Fixes, plan: Plan, filling: Filling, builder: Builder) -> BoolArray:
    """Find the points that were seen as water within the filling's reach of their day."""
    is_water, (before, after) = np.zeros(len(fixes.days), bool), map(timedelta, filling.reach)
    for tile, series in plan.series.items():
        points, rows, cols = series.domain.grid.locate(fixes.lon, fixes.lat)
        if not len(points):
            continue
        days = fixes.days[points]
        for output in builder.outputs(MAPS).of_tile(tile):
            first, last = map(np.datetime64, (output.key.day - after, output.key.day + before))
            near = (first <= days) & (days <= last) & ~is_water[points]
            if output.facts.water and near.any():
                mask = read_mask(builder.store.array(output.facts.water), series.domain.grid)
                is_water[points[near]] = at_pixels(mask, rows[near], cols[near])
    return is_water


def _codes(fixes: Fixes, plan: Plan, builder: Builder) -> Codes:
    """Each point's flag, or 0 where there is no map."""
    lookups, runner = by_day(plan, builder.outputs(MAPS), *fixes), builder.runner
    jobs = [(plan.domain(o.key), plan.day(o.key), rows, cols) for o, _, rows, cols in lookups]
    tasks = [
        Task(_read, (batch,), len(batch), any(day.isolate for _, day, _, _ in batch))
        for batch in runner.batches(jobs, 64)
    ]
    results = [found for batch in runner.in_order("Reading flags", tasks) for found in batch]
    codes = np.zeros(len(fixes.days), np.uint8)
    for lookup, found in zip(lookups, results, strict=True):
        earlier = codes[lookup.points]  # from a tile that overlaps
        codes[lookup.points] = np.where(np.isin(earlier, (0, FILL)), found, earlier)
    return codes


def _read(jobs: Sequence[tuple[Domain, Day, Array, Array]]) -> list[Array]:
    found = []
    with Reader() as reader:
        for domain, day, rows, cols in jobs:
            window = Window.around(rows, cols)
            found.append(
                read_day(reader, domain, day, window)[rows - window.row, cols - window.col]
            )
    return found
