"""snow_area.csv, from the areas that each day's record keeps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from snowmap.archive import MapFacts, Plan, Sheet
from snowmap.archive.layout import ALL, UNZONED
from snowmap.archive.masks import read_mask, unpack
from snowmap.build import Builder, Key, Kind, Made, Outcome, Outputs, Scratch, Stage, Target
from snowmap.codes import Array
from snowmap.config import Config
from snowmap.files import as_text, fingerprint, write_csv
from snowmap.mapping.areas import (
    ClassAreas,
    FilledAreas,
    median_of,
    snow_fraction,
    totals,
    without_a_raster,
)
from snowmap.rasters.cog import deflate
from snowmap.report.overview import AreaDay
from snowmap.stages.filled import FilledFacts
from snowmap.summary import Summary

_DAYS_TO_TELL_PADDING, _MOST_CURVES = 30, 11
Row = dict[str, Any]  # by column


@dataclass(frozen=True)
class AreaFacts:
    days: list[AreaDay]  # of the whole region
    curves: dict[str, list[float | None]]  # each day's snow fraction, filled if it can be, by zone
    zones: int  # of which only the largest have a curve
    padding: dict[str, str]  # the name of its mask, by tile


@dataclass(frozen=True)
class Padding:
    """The pixels that are fill on every day, as around a basin. They are not land."""

    mask: str
    km2: list[float]  # by zone
    of: frozenset[str]  # the days' masks, so that a new day need not read them all again


PADDING = Kind("padding", Padding, memo=True)


@dataclass
class _Tally:
    """One zone on one day, over all sheets."""

    observed: list[ClassAreas] = field(default_factory=list)
    filled: list[FilledAreas] = field(default_factory=list)
    ages: list[list[int]] = field(default_factory=list)


@dataclass
class SnowArea(Stage[AreaFacts]):
    kind = Kind("snow area", AreaFacts)
    noun = "area table"
    patterns = ("snow_area.csv",)

    config: Config
    plan: Plan
    maps: Outputs[MapFacts]
    filled: Outputs[FilledFacts]
    builder: Builder
    summary: Summary

    def targets(self) -> Iterator[Target]:
        if self.maps:
            bounded = self.config.region.is_bounded
            made_from = fingerprint(self.maps.digests(), self.filled.digests(), bounded)
            yield Target(Key(), made_from, {"table": "snow_area.csv"})

    def make(self, target: Target, scratch: Scratch) -> Made[AreaFacts]:
        padding = {t: found for t in self.plan.series if (found := self._padding(t))}
        rows = list(self._rows(padding))
        cells = ([as_text(cell) for cell in row.values()] for row in rows)
        table = scratch.stage(lambda path: write_csv(path, list(rows[0]), cells))
        days = [AreaDay._make(map(row.get, AreaDay._fields)) for row in rows if row["zone"] == ALL]
        zones = {row["zone"] for row in rows} - {ALL, UNZONED}
        masks = {tile: found.mask for tile, found in padding.items()}
        facts = AreaFacts(days, _curves(rows), len(zones), masks)
        return Made(facts, {"table": table}, list(masks.values()))

    def finish(self, outcome: Outcome) -> None:
        if self.maps:
            self.summary.say("folder", f"Maps and tables: {self.config.output}")

    def _rows(self, padding: dict[str, Padding]) -> Iterator[Row]:
        days = sorted({key.day for key in (*self.maps, *self.filled)})
        tallies: dict[str, dict[date, _Tally]] = defaultdict(lambda: defaultdict(_Tally))
        for tile, series in self.plan.series.items():
            km2 = padding[tile].km2 if tile in padding else [0.0] * len(series.sheet.zones)
            self._add_sheet(tallies, series.sheet, days, km2)
        zones = [zone for zone in tallies if zone == ALL or _has_ground(tallies[zone][days[0]])]
        thresholds = self.plan.thresholds
        for day in days:
            for zone in zones:
                tally = tallies[zone][day]
                areas = ClassAreas(*map(sum, zip(*tally.observed, strict=True)))
                row = {"date": day, "zone": zone, **_observed(areas, thresholds.on(day))}
                if self.config.gaps:
                    row |= _filled(areas, tally)
                row |= _bounds(areas)
                if thresholds.by_class:
                    row["threshold_varies_by_class"] = 1
                yield row | {"simulated": 1} if self.plan.simulated else row

    def _add_sheet(
        self,
        tallies: dict[str, dict[date, _Tally]],
        sheet: Sheet,
        days: list[date],
        padding: list[float],
    ) -> None:
        maps = {output.key.day: output.facts for output in self.maps.of_tile(sheet.tile)}
        if not maps:
            return
        filled = {output.key.day: output.facts for output in self.filled.of_tile(sheet.tile)}
        for n, zone in enumerate(sheet.zones):
            observed = {
                day: facts.areas[n]._replace(fill=max(facts.areas[n].fill - padding[n], 0.0))
                for day, facts in maps.items()
            }
            typical = next(iter(observed.values()))
            unfilled = FilledAreas(water=min(areas.water for areas in observed.values()))
            for day in days:
                tally, gaps = tallies[zone][day], filled.get(day)
                after = gaps.areas[n] if gaps else unfilled
                tally.observed.append(observed.get(day) or without_a_raster(typical, after.water))
                tally.filled.append(after)
                tally.ages.append(gaps.ages[n] if gaps else [])

    def _padding(self, tile: str) -> Padding | None:
        sheet, maps = self.plan.series[tile].sheet, [day.facts for day in self.maps.of_tile(tile)]
        masks, builder = frozenset(facts.fill or "" for facts in maps), self.builder
        # Where clouds are stored as fill too, a few days cannot tell the two apart.
        can_tell = len(maps) >= _DAYS_TO_TELL_PADDING or len(masks) < len(maps)
        can_tell |= any(facts.areas[0].cloud for facts in maps)
        if self.config.region.is_bounded or not can_tell or "" in masks:
            return None

        def find() -> Made[Padding]:
            old, needed = builder.outputs(PADDING).get(Key(sheet.tile)), masks
            if old and old.facts.of <= masks and builder.store.has_array(old.facts.mask):
                needed = masks - old.facts.of | {old.facts.mask}
            arguments = sheet, list(map(builder.store.array, needed)), builder.store.scratch
            mask, km2 = builder.runner.one("Finding padding", _shared_by_all, *arguments)
            return Made(Padding(mask, km2, masks), arrays=[mask])

        made_from = fingerprint(sorted(masks), sheet.recipe, sheet.zoning)
        return builder.remember(PADDING, Key(sheet.tile), made_from, find)


def _shared_by_all(
    sheet: Sheet, masks: Sequence[Path], scratch: Scratch
) -> tuple[str, list[float]]:
    bits = read_mask(masks[0], sheet.grid)
    for mask in masks[1:]:
        bits = bits & read_mask(mask, sheet.grid)
    strips = [totals([unpack(bits, strip)], sheet.surface(strip)) for strip in sheet.grid.strips()]
    return scratch.keep_bytes(deflate(bits)), sheet.by_zone(np.sum(strips, 0)[:, 0])


def _curves(rows: list[Row]) -> dict[str, list[float | None]]:
    """Of the whole region and its largest zones, in the table's order."""
    column = "filled_snow_fraction" if "filled_snow_fraction" in rows[0] else "snow_fraction"
    land = {row["zone"]: row["snow_km2"] + row["bare_km2"] + row["unknown_km2"] for row in rows}
    zones = [zone for zone in land if zone not in (ALL, UNZONED)]
    largest = sorted(zones, key=lambda zone: -land[zone])[:_MOST_CURVES]
    curves: dict[str, list[float | None]] = defaultdict(list)
    for row in rows:
        if row["zone"] == ALL or row["zone"] in largest:
            curves[row["zone"]].append(row[column])
    return dict(curves)


def _has_ground(tally: _Tally) -> bool:
    return sum(areas.land + areas.water + areas.masked for areas in tally.observed) > 1e-4


def _km2(**areas: float) -> Row:
    return {f"{name}_km2": round(value, 4) for name, value in areas.items()}


def _share(part: float, land: float) -> float | None:
    return round(part / land, 6) if land else None


def _observed(areas: ClassAreas, threshold: float) -> Row:
    return {
        **_km2(snow=areas.snow, bare=areas.bare, unknown=areas.unknown),
        "seen_fraction": _share(areas.snow + areas.bare, areas.land),
        "snow_fraction": snow_fraction(areas.snow, areas.bare, areas.land),
        "threshold": threshold,
        **_km2(cloud=areas.cloud, night=areas.night, no_data=areas.fill),
        **_km2(other_unknown=areas.other, water=areas.water, masked=areas.masked),
    }


def _bounds(areas: ClassAreas) -> Row:
    """The snow fraction if all unseen land were bare, and if it were all snow."""
    return {
        "snow_fraction_min": _share(areas.snow, areas.land),
        "snow_fraction_max": _share(areas.land - areas.bare, areas.land),
    }


def _filled(observed: ClassAreas, tally: _Tally) -> Row:
    snow, bare, water = map(sum, zip(*tally.filled, strict=True))
    land = observed.land + observed.water - water
    ages: Array = np.zeros(max(map(len, tally.ages)), int)
    for counts in tally.ages:
        ages[: len(counts)] += np.array(counts, int)
    return {
        **_km2(filled_snow=snow, filled_bare=bare, filled_unknown=max(land - snow - bare, 0.0)),
        "filled_snow_fraction": snow_fraction(snow, bare, land),
        "median_age_days": median_of(ages),
    }
