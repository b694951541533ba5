"""What the report is given."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from snowmap.mapping.chance import Weights
from snowmap.mapping.fill import MAX_DAYS
from snowmap.mapping.seasons import SeasonRule
from snowmap.mapping.thresholds import Thresholds


class AreaDay(NamedTuple):
    """Columns of snow_area.csv, for the whole region."""

    date: date
    seen_fraction: float | None
    snow_fraction: float | None
    snow_fraction_min: float | None
    snow_fraction_max: float | None
    filled_snow_fraction: float | None


class HiddenScores(NamedTuple):
    """Pixels in the hidden-pixel test."""

    hidden: int = 0
    filled: int = 0
    errors: int = 0
    usual_filled: int = 0
    usual_errors: int = 0


class Agreement(NamedTuple):
    """Labelled days on which the ground was not seen, by the filled maps' class and the label."""

    tp: int = 0
    fp: int = 0
    fn: int = 0
    tn: int = 0


class DatePair(NamedTuple):
    """In days of the snow year."""

    camera: int
    map: int


@dataclass(frozen=True)
class FillingOverview:
    two_sided: bool
    max_days: int
    hidden: HiddenScores
    hidden_months: list[str]
    at_cameras: Agreement = field(default_factory=Agreement)
    weights: Weights = field(default_factory=Weights)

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


@dataclass(frozen=True)
class Page:
    name: str | None
    calibration: dict[str, Any] | None
    maps: Overview | None
    stale: bool = False
    failed: list[str] = field(default_factory=list)
    fill: str = "both"  # this and the next, as the settings ask
    max_days: int = MAX_DAYS

    @property
    def maps_are_assessed(self) -> bool:
        """Whether the calibration is of the maps' own thresholds."""
        if not (self.calibration and self.maps):
            return False
        return self.maps.thresholds == Thresholds.of(self.calibration).fingerprint

    @property
    def maps_are_outdated(self) -> bool:
        return bool(self.maps and not self.maps.fixed and not self.maps_are_assessed)

    @property
    def filling_is_outdated(self) -> bool:
        """Whether a calibration has kept the maps' thresholds, and changed their weights."""
        if not (self.maps and self.calibration and self.maps_are_assessed):
            return False
        used = {"both": self.maps.season_weights} if self.maps.seasons else {}
        if filling := self.maps.filling:
            used[filling.fill] = filling.weights
        return any(weights != Weights.of(self.calibration, fill) for fill, weights in used.items())
