"""snow_area.csv, from the areas that each day's record keeps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import Domain, MapFacts, Plan
from snowmap.archive.records import unpacked
from snowmap.archive.zones import ALL, UNZONED
from snowmap.common.arrays import Array
from snowmap.common.files import as_text, fingerprint, write_csv
from snowmap.incremental import Key, Kind, Made, Outputs, Target
from snowmap.mapping import area_table
from snowmap.mapping.area_table import Columns
from snowmap.mapping.areas import ClassAreas
from snowmap.mapping.blocks import blocks
from snowmap.run_context import Run
from snowmap.steps.fill import FilledFacts
from snowmap.steps.padding import Padding, find_padding

_MOST_CURVES, _ROWS_AT_ONCE = 11, 50_000
_FILL, _WATER = map(ClassAreas._fields.index, ("fill", "water"))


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


class _Tally(NamedTuple):
    """Totals for the table. The first two axes of each array are day and zone."""

    observed: Array  # then the fields of `ClassAreas`
    filled: Array  # then snow, bare ground and water
    ages: Array  # then age

    @property
    def areas(self) -> ClassAreas[Array]:
        return ClassAreas(*np.moveaxis(self.observed, -1, 0))


@dataclass
class _DomainAreas:
    domain: Domain
    maps: dict[date, MapFacts]
    filled: dict[date, FilledFacts]
    padding: Padding | None

    def _observed(self, facts: MapFacts) -> Array:
        areas = unpacked(facts.areas, len(self.domain.zones))
        if self.padding:
            areas[:, _FILL] = (areas[:, _FILL] - self.padding.km2).clip(0)
        return areas

    @cached_property
    def _typical(self) -> ClassAreas[Array]:
        return ClassAreas(*self._observed(next(iter(self.maps.values()))).T)

    @cached_property
    def _least_water(self) -> Array:
        least: Array = self._typical.water
        for facts in self.maps.values():
            least = np.minimum(least, self._observed(facts)[:, _WATER])
        return least

    def add_to(self, tally: _Tally, days: Sequence[date], zones: Array) -> None:
        """Add this domain's areas to a tally. `zones` has the index of each zone there."""
        for number, day in enumerate(days):
            filled: Array = np.zeros((len(zones), 3))
            if gaps := self.filled.get(day):
                filled, ages = (unpacked(part, len(zones)) for part in (gaps.areas, gaps.ages))
                tally.ages[number, zones, : ages.shape[1]] += ages
            else:
                filled[:, -1] = self._least_water
            tally.filled[number, zones] += filled
            if day in self.maps:
                tally.observed[number, zones] += self._observed(self.maps[day])
            else:
                water = filled[:, -1]
                tally.observed[number, zones] += area_table.without_a_raster(self._typical, water)


SNOW_AREA = Kind("snow area", AreaFacts, noun="area table", patterns=("snow_area.csv",))


def write_snow_area(
    run: Run, plan: Plan, maps: Outputs[MapFacts], filled: Outputs[FilledFacts]
) -> Outputs[AreaFacts]:
    made_from = fingerprint(maps.digests(), filled.digests(), run.config.region.is_bounded)
    targets = [Target(Key(), made_from, {"table": "snow_area.csv"})] if maps else []
    run.say("folder", f"Maps and tables: {run.config.output}")
    return run.update(SNOW_AREA, targets, make=_AreaTable(run, plan, maps, filled).make)


@dataclass
class _AreaTable:
    run: Run
    plan: Plan
    maps: Outputs[MapFacts]
    filled: Outputs[FilledFacts]

    def make(self, _: Target) -> Made[AreaFacts]:
        days = sorted({key.day for key in (*self.maps, *self.filled)})
        first = self._tally(days[:1]).areas
        has_ground = (first.land + first.water + first.masked)[0] > 1e-4
        land = {
            zone: first.land[0, n]
            for zone, n in self._zones.items()
            if has_ground[n] or zone == ALL
        }
        others = [zone for zone in land if zone not in (ALL, UNZONED)]
        drawn = {ALL, *sorted(others, key=lambda zone: -land[zone])[:_MOST_CURVES]}
        masks = {one.domain.tile: one.padding.mask for one in self._domains if one.padding}
        facts, zones = AreaFacts([], defaultdict(list), len(others), masks), list(land)

        def rows(some: Sequence[date]) -> Iterator[tuple[object, ...]]:
            cells = self._cells(some, zones)
            whole = (_numbers(cells[name][:, 0]) for name in AreaDay._fields[1:] if name in cells)
            facts.days.extend(map(AreaDay, some, *whole))
            curves = cells.get("filled_snow_fraction", cells["snow_fraction"])
            for zone in filter(drawn.__contains__, zones):
                facts.curves[zone] += _numbers(curves[:, zones.index(zone)])
            return zip(*(column.ravel().tolist() for column in cells.values()), strict=True)

        header = list(self._cells(days[:1], [ALL]))
        parts = [days[block.core] for block in blocks(len(days), _ROWS_AT_ONCE // len(zones) + 1)]
        table = self.run.scratch.stage(
            lambda path: write_csv(path, header, chain.from_iterable(map(rows, parts)))
        )
        return Made(facts, {"table": table}, list(masks.values()))

    @cached_property
    def _domains(self) -> list[_DomainAreas]:
        domains = []
        for tile, series in self.plan.series.items():
            if maps := {output.key.day: output.facts for output in self.maps.of_tile(tile)}:
                filled = {output.key.day: output.facts for output in self.filled.of_tile(tile)}
                padding = None
                if not self.run.config.region.is_bounded:
                    padding = find_padding(series.domain, list(maps.values()), self.run.builder)
                domains.append(_DomainAreas(series.domain, maps, filled, padding))
        return domains

    @cached_property
    def _zones(self) -> dict[str, int]:
        """The zones of all domains, each with its index in a tally. The whole region is 0."""
        names = dict.fromkeys(zone for one in self._domains for zone in one.domain.zones)
        return {zone: place for place, zone in enumerate(names)}

    def _tally(self, days: Sequence[date]) -> _Tally:
        sizes = len(ClassAreas._fields), 3, self.run.config.filling.max_days + 1
        tally = _Tally(*(np.zeros((len(days), len(self._zones), size)) for size in sizes))
        for one in self._domains:
            one.add_to(tally, days, np.array([self._zones[zone] for zone in one.domain.zones]))
        return tally

    def _cells(self, days: Sequence[date], zones: Sequence[str]) -> Columns:
        """The table's text, with each column as (day, zone)."""
        places, thresholds = [self._zones[zone] for zone in zones], self.plan.thresholds
        tally = _Tally(*(part[:, places] for part in self._tally(days)))
        threshold = np.array([[thresholds.on(day)] for day in days])
        numbers = area_table.observed_columns(tally.areas, threshold)
        if self.run.config.gaps:
            numbers |= area_table.filled_columns(tally.areas, tally.filled, tally.ages)
        numbers |= area_table.bounds_columns(tally.areas)
        flags = {
            "threshold_varies_by_class": thresholds.by_class,
            "threshold_varies_by_pixel": thresholds.by_pixel,
            "simulated": self.plan.simulated,
        }
        cells = {
            "date": np.array([[str(day)] for day in days], object),
            "zone": np.array([as_text(zone) for zone in zones], object),
            **{name: _texts(name, values) for name, values in numbers.items()},
            **{name: np.array("1", object) for name in flags if flags[name]},
        }
        return dict(zip(cells, np.broadcast_arrays(*cells.values()), strict=True))


def _texts(column: str, values: Array) -> Array:
    """Format a column of numbers as text. Each distinct number is formatted only once."""
    distinct, index = np.unique(values, return_inverse=True)
    digits = 4 if column.endswith("_km2") else 6 if "fraction" in column else None
    known: list[Any] = distinct[~np.isnan(distinct)].tolist()
    texts = [str(round(number, digits) + 0.0) if digits else f"{number:g}" for number in known]
    return np.array([*texts, ""], object)[index.reshape(values.shape)]  # NaN sorts last


def _numbers(texts: Array) -> list[float | None]:
    return [float(text) if text else None for text in texts]
