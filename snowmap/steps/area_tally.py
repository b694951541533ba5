"""Add up the areas that each day's record keeps, by day and zone, over all tiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from snowmap.archive import Domain, MapFacts, Plan
from snowmap.archive.records import unpacked
from snowmap.archive.zones import ALL
from snowmap.common.arrays import Array
from snowmap.incremental import Outputs
from snowmap.mapping import area_table
from snowmap.mapping.areas import ClassAreas
from snowmap.mapping.blocks import blocks
from snowmap.run_context import Run
from snowmap.steps.fill import FilledFacts
from snowmap.steps.padding import Padding, find_padding

_ROWS_AT_ONCE = 50_000
_FILL, _WATER = map(ClassAreas._fields.index, ("fill", "water"))


class Tally(NamedTuple):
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

    def add_to(self, tally: Tally, days: Sequence[date], zones: Array) -> None:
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


@dataclass
class RegionAreas:
    run: Run
    plan: Plan
    maps: Outputs[MapFacts]
    filled: Outputs[FilledFacts]

    @cached_property
    def days(self) -> list[date]:
        return sorted({key.day for key in (*self.maps, *self.filled)})

    @cached_property
    def land(self) -> dict[str, float]:
        """The square kilometres of land in each zone that has any ground, and in the whole."""
        first = self.tally(self.days[:1], list(self._zones)).areas
        has_ground = (first.land + first.water + first.masked)[0] > 1e-4
        zones = self._zones.items()
        return {zone: first.land[0, n].item() for zone, n in zones if has_ground[n] or zone == ALL}

    @property
    def padding(self) -> dict[str, str]:
        """The name of its mask, by tile."""
        return {one.domain.tile: one.padding.mask for one in self._domains if one.padding}

    @property
    def periods(self) -> list[slice]:
        """Parts of the `days` that are small enough to tally at once."""
        return [block.core for block in blocks(len(self.days), _ROWS_AT_ONCE // len(self.land) + 1)]

    def tally(self, days: Sequence[date], zones: Sequence[str]) -> Tally:
        sizes = len(ClassAreas._fields), 3, self.run.config.filling.max_days + 1
        tally = Tally(*(np.zeros((len(days), len(self._zones), size)) for size in sizes))
        for one in self._domains:
            one.add_to(tally, days, np.array([self._zones[zone] for zone in one.domain.zones]))
        places = [self._zones[zone] for zone in zones]
        return Tally(*(part[:, places] for part in tally))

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
