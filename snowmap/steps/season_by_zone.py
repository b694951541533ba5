"""season_by_zone.csv: each winter's means, and its anomalies taken pixel by pixel."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from snowmap.archive import Plan
from snowmap.archive.zones import ALL
from snowmap.common.arrays import Array
from snowmap.common.bands import NO_DATE, NORMAL
from snowmap.common.files import as_text, fingerprint, write_csv
from snowmap.common.years import YearExtent
from snowmap.errors import ConfigError, some
from snowmap.incremental import Key, Kind, Made, Outputs, Target, Task
from snowmap.mapping.summaries import LEAST_WHOLE, Totals, totals_by_zone
from snowmap.rasters.cog_reader import read_window
from snowmap.rasters.grid import Window
from snowmap.run_context import Run
from snowmap.steps.normals import NormalFacts, SeasonFiles
from snowmap.steps.seasons import SEASON_METHOD

Row = dict[str, Any]  # by column
ByZoneAndYear = dict[tuple[str, int], Array]


class Anomalies(NamedTuple):
    """Columns of season_by_zone.csv, for the whole region in a whole snow year."""

    snow_year: int
    snow_on_anomaly: float | None
    snow_on_anomaly_share: float | None
    snow_off_anomaly: float | None
    snow_off_anomaly_share: float | None
    snow_days_anomaly: float | None
    snow_days_anomaly_share: float | None
    snow_days_share: float | None


@dataclass(frozen=True)
class ZoneSeasonFacts:
    winters: list[Anomalies]  # of the whole region


SEASON_BY_ZONE = Kind(
    "season by zone",
    ZoneSeasonFacts,
    SEASON_METHOD,
    noun="table of seasons by zone",
    patterns=("season_by_zone.csv",),
)


def write_season_by_zone(
    run: Run, plan: Plan, seasons: Outputs[YearExtent], normals: Outputs[NormalFacts]
) -> None:
    if len({year.facts.years for year in seasons.values()}) > 1:
        raise ConfigError(
            f"{run.request.source}: the tiles lie on both sides of the equator, so their snow "
            "years start on different days.\nFor summaries, set start under [season]."
        )

    def make(_: Target) -> Made[ZoneSeasonFacts]:
        whole_years = set.intersection(*(set(tile.facts.years) for tile in normals.values()))
        years = sorted({season.facts.start.year for season in seasons.values()})
        rows = list(_rows(years, whole_years, *_totals(run, plan, seasons, normals)))
        rows = [row | {"simulated": 1} for row in rows] if plan.simulated else rows
        cells = ([as_text(cell) for cell in row.values()] for row in rows)
        table = run.scratch.stage(lambda path: write_csv(path, list(rows[0]), cells))
        winters = [
            Anomalies._make(map(row.get, Anomalies._fields))
            for row in rows
            if row["zone"] == ALL and row["snow_year"] in whole_years
        ]
        return Made(ZoneSeasonFacts(winters), {"table": table})

    zones_hash = [series.domain.zones_hash for series in plan.series.values()]
    made_from = fingerprint([seasons.digests(), normals.digests()], zones_hash)
    targets = [Target(Key(), made_from, {"table": "season_by_zone.csv"})] if seasons else []
    facts = run.update(SEASON_BY_ZONE, targets, make=make).single
    winters = facts.winters if facts else []
    if holed := [w.snow_year for w in winters if (w.snow_days_share or 0) < LEAST_WHOLE]:
        run.summary.note(
            f"Holes in the data leave some or all of the land without snow days in snow year "
            f"{some(holed)}. season_by_zone.csv marks such years as partial. Add the missing "
            "rasters or, to fill longer gaps with estimates, raise max_days under [gaps]."
        )


def _rows(
    years: list[int], whole_years: set[int], land: dict[str, float], totals: ByZoneAndYear
) -> Iterator[Row]:
    for year in years:
        is_spanned = year in whole_years
        for zone in (zone for zone in land if zone == ALL or land[zone]):
            row: Row = {"snow_year": year, "zone": zone}
            for measure, sums in zip(NORMAL, totals[zone, year], strict=True):
                row |= _columns(measure, Totals(*sums), land[zone], is_spanned=is_spanned)
            has_holes = (row["snow_days_share"] or 0) < LEAST_WHOLE
            yield row | {"partial": int(has_holes or not is_spanned)}


def _totals(
    run: Run, plan: Plan, seasons: Outputs[YearExtent], normals: Outputs[NormalFacts]
) -> tuple[dict[str, float], ByZoneAndYear]:
    """Each zone's pixels of land, and the `Totals` of each measure."""
    land: dict[str, float] = defaultdict(float)
    totals: ByZoneAndYear = defaultdict(lambda: np.zeros((len(NORMAL), len(Totals._fields))))
    for key, of_tile in normals.items():
        domain, years = plan.domain(key), seasons.of_tile(key.part)
        files = SeasonFiles.of(domain, years)
        paths = [of_tile.path(band.name) for band in NORMAL.values()]
        tasks = [Task(_sum_strip, (files, paths, strip)) for strip in files.strips()]
        strips = run.runner.in_order("Comparing winters", tasks)
        pixels, sums = (np.sum(parts, axis=0) for parts in zip(*strips, strict=True))
        for zone, its_land, its_sums in zip(domain.zones, pixels, sums, strict=True):
            land[zone] += its_land.item()
            for year, of_year in zip(years, its_sums, strict=True):
                totals[zone, year.facts.start.year] += of_year
    return land, totals


def _sum_strip(files: SeasonFiles, normals: list[str], strip: Window) -> tuple[Array, Array]:
    """The land by zone, and the `Totals` by zone, year and measure."""
    surface, totals = files.domain.surface(strip), []
    is_land = (files.read("days_observed", strip) != NO_DATE).any(0)
    for measure, path in zip(NORMAL, normals, strict=True):
        totals.append(totals_by_zone(files.read(measure, strip), read_window(path, strip), surface))
    return surface.sums([is_land]), np.stack(totals, axis=2)


def _columns(measure: str, totals: Totals, land: float, *, is_spanned: bool) -> Row:
    """One measure's columns. A partial year gets no anomaly, since it lacks early or late dates."""
    total, pixels, departures, compared = totals
    return {
        measure: _ratio(total, pixels, 3),
        f"{measure}_share": _ratio(pixels, land, 6),
        f"{measure}_anomaly": _ratio(departures, compared, 3) if is_spanned else None,
        f"{measure}_anomaly_share": _ratio(compared, land, 6) if is_spanned else None,
    }


def _ratio(part: float, whole: float, digits: int) -> float | None:
    # Adding 0 turns -0.0 into 0.0.
    return round(float(part / whole), digits) + 0.0 if whole else None
