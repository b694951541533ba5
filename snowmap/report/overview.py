"""What the report says of the maps. It is stored, so that `calibrate` need not read them."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from snowmap.archive import MAPS, MapFacts, Plan
from snowmap.common.files import fingerprint
from snowmap.common.products import UNNAMED, Product, satellite_at
from snowmap.common.years import SnowYear
from snowmap.incremental import Key, Kind, Made, Outputs, Target
from snowmap.mapping.fill import MAX_DAYS
from snowmap.mapping.full_snow import Ground
from snowmap.mapping.hidden_pixels import HiddenScores
from snowmap.mapping.probability import Weights
from snowmap.mapping.seasons import SeasonRule
from snowmap.rasters.ground_area import pixel_sides_km
from snowmap.report.day_pictures import Shown
from snowmap.report.hidden_pixels import score_on_hidden_pixels
from snowmap.report.season_dates import DatePair, compare_season_dates
from snowmap.run_context import Run
from snowmap.steps.fill import Fillings
from snowmap.steps.join import Pairing
from snowmap.steps.seasons import SEASONS, season_rule
from snowmap.steps.snow_area import AreaDay, AreaFacts


@dataclass(frozen=True)
class FillingOverview:
    two_sided: bool
    max_days: int
    hidden: HiddenScores
    hidden_months: list[str]
    weights: Weights = field(default_factory=Weights)
    ground: Ground | None = None  # where learned weights apply

    @property
    def fill(self) -> str:
        return "both" if self.two_sided else "past"


@dataclass(frozen=True)
class Overview:
    thresholds: str  # their fingerprint
    rule: str
    fixed: bool
    simulated: bool
    maps: int
    frozen: int
    tiles: list[str]
    first: date
    last: date
    months: list[int]
    satellites: list[str]
    mean_seen: float
    same_date: list[AreaDay]  # the last day in each year, newest first
    seasons: list[str]
    season_rule: SeasonRule
    filling: FillingOverview | None = None
    season_dates: dict[str, list[DatePair]] = field(default_factory=dict)
    season_weights: Weights = field(default_factory=Weights)
    products: list[Product] = field(default_factory=list)
    product_dates: dict[str, tuple[date, date]] = field(default_factory=dict)  # by title
    years: SnowYear | None = None
    max_days: int = MAX_DAYS  # of the seasons' filling
    max_qa: int | None = None
    is_masked: bool = False
    pixel_metres: float | None = None
    has_more_zones: bool = False  # than the figure has curves for
    days: int = 0  # that have a map
    unzoned: float = 0  # the share of the land that lies in no zone


OVERVIEW = Kind("overview", Overview, disposable=True)


class MapInputs(NamedTuple):
    """What the report needs to describe the maps, beyond the outputs themselves."""

    plan: Plan
    fillings: Fillings
    pairing: Pairing


def describe_maps(run: Run, inputs: MapInputs, shown: Shown, areas: AreaFacts) -> Overview:
    config, plan, maps = run.config, inputs.plan, run.outputs(MAPS)
    mapped = {key.day for key in maps}
    last, grid = max(mapped), plan.series[shown.tile].domain.grid
    ranks = {source.rank for output in maps.values() for source in output.facts.inputs}
    rasters, days_of = config.rasters, _days_by_product(maps)
    seen = [row.seen_fraction or 0 for row in areas.days if row.date in mapped]
    same_date = [
        row
        for row in reversed(areas.days)
        if row.date <= last and (row.date.month, row.date.day) == (last.month, last.day)
    ]
    overview = Overview(
        thresholds=plan.thresholds.fingerprint,
        rule=str(plan.thresholds),
        fixed=bool(config.calibration.threshold),
        simulated=plan.simulated,
        maps=len(maps),
        frozen=plan.frozen,
        tiles=[tile for tile in plan.series if tile],
        first=min(mapped),
        last=last,
        months=sorted({row.date.month for row in areas.days}),
        satellites=[satellite_at(rank) for rank in sorted(ranks - {UNNAMED})],
        mean_seen=float(np.mean(seen or 0)),
        same_date=same_date,
        seasons=sorted({season.facts.name for season in run.outputs(SEASONS).values()}),
        season_rule=season_rule(config),
        filling=_filling(run, inputs),
        season_dates=compare_season_dates(run, plan, inputs.pairing),
        season_weights=inputs.fillings.for_seasons.weights,
        products=sorted(days_of, key=str),
        product_dates={p.title: (min(days), max(days)) for p, days in days_of.items() if p.name},
        years=shown.years,
        max_days=config.filling.max_days,
        max_qa=rasters.max_qa if rasters else None,
        is_masked=bool(rasters and rasters.mask),
        pixel_metres=1000 * geometric_mean(pixel_sides_km(grid)),
        has_more_zones=areas.zones >= len(areas.curves),
        days=len(mapped),
        unzoned=areas.unzoned,
    )
    target = Target(Key(), fingerprint(repr(overview)))
    run.update(OVERVIEW, [target], make=lambda _: Made(overview))
    if not overview.mean_seen:
        run.summary.note("No ground was seen on any day: every map is wholly unknown.")
    return overview


def _days_by_product(maps: Outputs[MapFacts]) -> dict[Product, list[date]]:
    days = defaultdict(list)
    for key, output in maps.items():
        for source in output.facts.inputs:
            days[source.product].append(key.day)
    return days


def _filling(run: Run, inputs: MapInputs) -> FillingOverview | None:
    filling = inputs.fillings.published
    hidden = score_on_hidden_pixels(run, inputs.plan, filling)
    if not filling:
        return None
    return FillingOverview(
        filling.two_sided,
        filling.max_days,
        HiddenScores(*map(sum, zip(*(month.facts for month in hidden.values()), strict=True))),
        sorted({f"{key.day:%Y-%m}" for key in hidden}),
        filling.weights,
        filling.ground,
    )
