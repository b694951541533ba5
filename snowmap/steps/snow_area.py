"""snow_area.csv, from the areas that each day's record keeps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from snowmap.archive import MapFacts, Plan
from snowmap.archive.zones import ALL, UNZONED
from snowmap.calibration.wording import percent
from snowmap.common.arrays import Array
from snowmap.common.files import fingerprint, write_csv
from snowmap.incremental import Key, Kind, Made, Outputs, Target
from snowmap.mapping import area_table
from snowmap.mapping.area_table import Columns, cells_of, rows_of
from snowmap.run_context import Run
from snowmap.steps.area_tally import RegionAreas
from snowmap.steps.fill import FilledFacts

_MOST_CURVES = 11


class AreaDay(NamedTuple):
    """Columns of snow_area.csv, for the whole region."""

    date: date
    seen_fraction: float | None
    snow_fraction: float | None
    snow_fraction_min: float | None
    snow_fraction_max: float | None
    filled_snow_fraction: float | None = None


@dataclass(frozen=True)
class AreaFacts:
    days: list[AreaDay]  # of the whole region
    curves: dict[str, list[float | None]]  # each day's snow fraction, filled if it can be, by zone
    zones: int  # how many zones there are. Only the largest have a curve.
    padding: dict[str, str]  # the name of its mask, by tile
    unzoned: float = 0  # the share of the land that lies in no zone


SNOW_AREA = Kind("snow area", AreaFacts, 2, noun="area table", patterns=("snow_area.csv",))


def write_snow_area(
    run: Run, plan: Plan, maps: Outputs[MapFacts], filled: Outputs[FilledFacts]
) -> Outputs[AreaFacts]:
    made_from = fingerprint(maps.digests(), filled.digests(), run.config.region.is_bounded)
    targets = [Target(Key(), made_from, {"table": "snow_area.csv"})] if maps else []
    run.say("folder", f"Maps and tables: {run.config.output}")
    make = partial(_make, RegionAreas(run, plan, maps, filled))
    table = run.update(SNOW_AREA, targets, make=make)
    if table.single and table.single.unzoned:
        run.say("unzoned", unzoned_in_words(table.single.unzoned), no_zone=table.single.unzoned)
    return table


def unzoned_in_words(share: float) -> str:
    return (
        f"{percent(share) if share >= 0.001 else 'Under 0.1%'} of the land lies in no zone, so the "
        f'zones do not add up to the whole region. The tables list that land as "{UNZONED}".'
    )


def _make(areas: RegionAreas, _: Target) -> Made[AreaFacts]:
    land, zones = areas.land, list(areas.land)
    others = [zone for zone in land if zone not in (ALL, UNZONED)]
    drawn = {ALL, *sorted(others, key=lambda zone: -land[zone])[:_MOST_CURVES]}
    unzoned = round(land.get(UNZONED, 0) / (land[ALL] or 1), 6)
    facts = AreaFacts([], defaultdict(list), len(others), areas.padding, unzoned)

    def rows(period: slice) -> Iterator[tuple[object, ...]]:
        days = areas.days[period]
        cells = _cells(areas, days, zones)
        whole = (_numbers(cells[name][:, 0]) for name in AreaDay._fields[1:] if name in cells)
        facts.days.extend(map(AreaDay, days, *whole))
        curves = cells.get("filled_snow_fraction", cells["snow_fraction"])
        for zone in filter(drawn.__contains__, zones):
            facts.curves[zone] += _numbers(curves[:, zones.index(zone)])
        return rows_of(cells)

    header = list(_cells(areas, areas.days[:1], [ALL]))
    table = areas.run.scratch.stage(
        lambda path: write_csv(path, header, chain.from_iterable(map(rows, areas.periods)))
    )
    return Made(facts, {"table": table}, list(areas.padding.values()))


def _cells(areas: RegionAreas, days: Sequence[date], zones: Sequence[str]) -> Columns:
    tally, thresholds = areas.tally(days, zones), areas.plan.thresholds
    threshold = np.array([[thresholds.on(day)] for day in days])
    numbers = area_table.observed_columns(tally.areas, threshold)
    if areas.run.config.gaps:
        numbers |= area_table.filled_columns(tally.areas, tally.filled, tally.ages)
    numbers |= area_table.bounds_columns(tally.areas)
    flags = {
        "threshold_varies_by_class": thresholds.by_class,
        "threshold_varies_by_pixel": thresholds.by_pixel,
        "simulated": areas.plan.simulated,
    }
    return cells_of(days, zones, numbers | {name: np.array(1) for name in flags if flags[name]})


def _numbers(texts: Array) -> list[float | None]:
    return [float(text) if text else None for text in texts]
