"""What the report says of the maps. It is stored, so that `calibrate` can repeat it unread."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from statistics import geometric_mean
from typing import Any

import numpy as np

from snowmap.archive import MapFacts, Plan
from snowmap.build import Key, Kind, Made, Outcome, Outputs, Scratch, Stage, Target
from snowmap.config import Config
from snowmap.files import fingerprint
from snowmap.products import UNNAMED, Product, satellite_at
from snowmap.rasters.ground_area import pixel_sides_km
from snowmap.report.overview import Agreement, DatePair, FillingOverview, HiddenScores, Overview
from snowmap.stages.day_pictures import Shown
from snowmap.stages.filling import Fillings
from snowmap.stages.label_checks import SeasonDates
from snowmap.stages.seasons import season_rule
from snowmap.stages.snow_area import AreaFacts
from snowmap.summary import Summary
from snowmap.years import Stretch


@dataclass
class DescribeMaps(Stage[Overview]):
    kind = Kind("overview", Overview, disposable=True)
    noun = "overview of the maps"

    config: Config
    fillings: Fillings
    plan: Plan
    shown: Shown
    maps: Outputs[MapFacts]
    seasons: Outputs[Stretch]
    areas: Outputs[AreaFacts]
    hidden: Outputs[HiddenScores]
    agreement: Outputs[Agreement]
    season_dates: Outputs[SeasonDates]
    summary: Summary

    def targets(self) -> Iterator[Target]:
        if self.overview:
            yield Target(Key(), fingerprint(repr(self.overview)))

    def make(self, target: Target, scratch: Scratch) -> Made[Overview]:
        assert self.overview
        return Made(self.overview)

    def finish(self, outcome: Outcome) -> None:
        if self.overview and not self.overview.mean_seen:
            self.summary.note("No ground was seen on any day: every map is wholly unknown.")

    @cached_property
    def overview(self) -> Overview | None:
        if not (self.maps and (areas := self.areas.single)):
            return None
        plan, mapped = self.plan, {key.day for key in self.maps}
        last, grid = max(mapped), plan.series[self.shown.tile].sheet.grid
        ranks = {source.rank for output in self.maps.values() for source in output.facts.inputs}
        rasters, days_of = self.config.rasters, self._days_by_product()
        seen = [row.seen_fraction or 0 for row in areas.days if row.date in mapped]
        same_date = [
            row
            for row in reversed(areas.days)
            if row.date <= last and (row.date.month, row.date.day) == (last.month, last.day)
        ]
        return Overview(
            thresholds=plan.thresholds.fingerprint,
            rule=str(plan.thresholds),
            fixed=bool(self.config.calibration.threshold),
            simulated=plan.simulated,
            maps=len(self.maps),
            frozen=plan.frozen,
            tiles=[tile for tile in plan.series if tile],
            first=min(mapped),
            last=last,
            months=sorted({row.date.month for row in areas.days}),
            satellites=[satellite_at(rank) for rank in sorted(ranks - {UNNAMED})],
            mean_seen=float(np.mean(seen or 0)),
            same_date=same_date,
            seasons=sorted({season.facts.name for season in self.seasons.values()}),
            season_rule=season_rule(self.config),
            filling=self._filling(),
            season_dates=self._season_dates(),
            season_weights=self.fillings.for_seasons.weights,
            products=sorted(days_of, key=str),
            product_dates={
                p.title: (min(days), max(days)) for p, days in days_of.items() if p.name
            },
            years=self.shown.years,
            max_days=self.config.filling.max_days,
            max_qa=rasters.max_qa if rasters else None,
            is_masked=bool(rasters and rasters.mask),
            pixel_metres=1000 * geometric_mean(pixel_sides_km(grid)),
            has_more_zones=areas.zones >= len(areas.curves),
        )

    def _days_by_product(self) -> dict[Product, list[date]]:
        days = defaultdict(list)
        for key, output in self.maps.items():
            for source in output.facts.inputs:
                days[source.product].append(key.day)
        return days

    def _filling(self) -> FillingOverview | None:
        if not (filling := self.fillings.published):
            return None
        return FillingOverview(
            filling.two_sided,
            filling.max_days,
            HiddenScores(*_added(self.hidden)),
            sorted({f"{key.day:%Y-%m}" for key in self.hidden}),
            Agreement(*_added(self.agreement)),
            filling.weights,
        )

    def _season_dates(self) -> dict[str, list[DatePair]]:
        pairs: dict[str, list[DatePair]] = {}
        for season in self.season_dates.values():
            for name, found in season.facts.pairs.items():
                pairs.setdefault(name, []).extend(found)
        return pairs if any(pairs.values()) else {}


def _added(months: Outputs[Any]) -> Iterator[int]:
    return map(sum, zip(*(month.facts for month in months.values()), strict=True))
