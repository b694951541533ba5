"""The tables under cameras/: snow at each camera by day, by occasion and by winter."""

from dataclasses import dataclass
from datetime import date
from functools import partial

from snowmap.archive import Plan
from snowmap.calibration.filling_wording import weights_in_words
from snowmap.common.files import write_csv
from snowmap.common.products import Product
from snowmap.common.years import SnowYear
from snowmap.errors import count
from snowmap.incremental import Key, Kind, Made, Outputs, Target
from snowmap.mapping.full_snow import Ground
from snowmap.mapping.probability import Weights
from snowmap.mapping.seasons import SeasonRule
from snowmap.mapping.thresholds import Thresholds
from snowmap.run_context import Run
from snowmap.steps.camera_snow import CameraSnow
from snowmap.steps.fill import FILLED_MAPS, Fillings
from snowmap.steps.fill_at_cameras import (
    AROUND_CAMERAS,
    TWO_SIDED_AROUND_CAMERAS,
    AtCameras,
    fill_at_cameras,
)
from snowmap.steps.full_snow_at_cameras import FullSnow
from snowmap.steps.join import Pairing
from snowmap.steps.seasons import SEASON_METHOD, season_rule

_FILES = {
    name: f"cameras/{name}.csv" for name in ("days", "occasions", "occasions_wide", "seasons")
}


@dataclass(frozen=True)
class CameraOverview:
    """What the report says of the camera tables. It has no camera's series, which are private."""

    thresholds: str  # their fingerprint
    rule: str
    fixed: bool
    simulated: bool
    cameras: int
    first: date
    last: date
    products: list[Product]
    max_qa: int | None
    fill: str
    max_days: int
    weights: Weights
    season_rule: SeasonRule
    years: SnowYear
    occasion_days: int
    first_occasion: date
    occasions: int
    seen: float  # this and the next are shares of all the cameras' days
    known: float
    ndsi_from: str | None = None  # "rasters" or "point table"
    has_deployments: bool = False  # whether any camera has a start or an end
    ground: Ground | None = None  # where learned weights apply
    days_with_ndsi: int = 0
    count_from: str = "study"


CAMERA_TABLES = Kind(
    "camera tables",
    CameraOverview,
    SEASON_METHOD + 1,
    noun="set of camera tables",
    patterns=tuple(_FILES.values()),
)


def write_camera_tables(
    run: Run,
    pairing: Pairing,
    full_snow: FullSnow,
    thresholds: Thresholds,
    fillings: Fillings,
    plan: Plan | None,
) -> CameraSnow:
    on_maps: dict[str, Outputs[AtCameras]] = {}
    snow = CameraSnow(
        run.config, thresholds, fillings, pairing, full_snow, plan, on_maps, run.summary
    )
    if plan:
        on_maps |= _fill_as_the_maps_do(run, plan, pairing, fillings)
    target = Target(Key(), snow.fingerprint, _FILES)
    if facts := run.update(CAMERA_TABLES, [target], make=partial(_make, run, snow)).single:
        _say(run, facts)
    return snow


def _fill_as_the_maps_do(
    run: Run, plan: Plan, pairing: Pairing, fillings: Fillings
) -> dict[str, Outputs[AtCameras]]:
    """Fill at the cameras, by the name of the filling. Seasons always need a two-sided one."""
    daily, filled = fillings.at_cameras, run.outputs(FILLED_MAPS)
    found = {daily.name: fill_at_cameras(run, AROUND_CAMERAS, plan, pairing, daily, filled)}
    if not daily.two_sided:
        both = fillings.for_seasons
        found[both.name] = fill_at_cameras(run, TWO_SIDED_AROUND_CAMERAS, plan, pairing, both, {})
    return found


def _make(run: Run, snow: CameraSnow, _: Target) -> Made[CameraOverview]:
    from snowmap.tables.export import csv_rows

    files = {
        role: run.scratch.stage(partial(write_csv, header=list(table), rows=csv_rows(table)))
        for role, table in snow.tables.items()
    }
    return Made(_overview(snow), files)


def _overview(snow: CameraSnow) -> CameraOverview:
    days, occasions, config = snow.tables["days"], snow.tables["occasions"], snow.config
    return CameraOverview(
        thresholds=snow.thresholds.fingerprint,
        rule=str(snow.thresholds),
        fixed=bool(config.calibration.threshold),
        simulated="simulated" in days,
        cameras=len(snow.pairing.places.names),
        first=snow.calendar[0].item(),
        last=snow.calendar[-1].item(),
        products=snow.products,
        max_qa=config.rasters.max_qa if config.rasters else None,
        fill=snow.filling.name,
        max_days=snow.filling.max_days,
        weights=snow.filling.weights,
        season_rule=season_rule(config),
        years=snow.years,
        occasion_days=snow.occasion_settings.occasion_days,
        first_occasion=occasions["start"].min().date(),
        occasions=int(occasions["occasion"].max()),
        seen=float((days["age_days"] == 0).sum() / len(days)),
        known=float(days["snow"].notna().mean()),
        ndsi_from="point table" if snow.pairing.fieldwork.has_points else "rasters",
        has_deployments=bool(snow.pairing.cameras and snow.pairing.cameras.has_deployments),
        ground=snow.filling.ground,
        days_with_ndsi=snow.pairing.readings["date"].nunique(),
        count_from=snow.occasion_settings.count_from,
    )


def _say(run: Run, facts: CameraOverview) -> None:
    origin, days = facts.weights.origin, (facts.last - facts.first).days + 1
    line = (
        f"{count(days, 'day')} and {count(facts.occasions, 'occasion')} at "
        f"{count(facts.cameras, 'camera')}, filled with {weights_in_words(facts.ground)}: "
        f"{run.config.output / 'cameras'}"
    )
    run.say(
        "cameras", line,
        cameras=facts.cameras, camera_days=days, occasions=facts.occasions, weights=origin,
    )  # fmt: skip
