"""What the report is given."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from snowmap.calibration.record import CalibrationRecord
from snowmap.mapping.chance import Weights
from snowmap.mapping.fill import MAX_DAYS
from snowmap.mapping.seasons import SeasonRule
from snowmap.products import Product
from snowmap.years import SnowYear


class AreaDay(NamedTuple):
    """Columns of snow_area.csv, for the whole region."""

    date: date
    seen_fraction: float | None
    snow_fraction: float | None
    snow_fraction_min: float | None
    snow_fraction_max: float | None
    filled_snow_fraction: float | None = None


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
    products: list[Product] = field(default_factory=list)
    product_dates: dict[str, tuple[date, date]] = field(default_factory=dict)  # by title
    years: SnowYear | None = None
    max_days: int = MAX_DAYS  # of the seasons' filling
    max_qa: int | None = None
    is_masked: bool = False
    pixel_metres: float | None = None
    has_more_zones: bool = False  # than have a curve


@dataclass(frozen=True)
class CameraOverview:
    """Of the tables under cameras/. It holds no camera's series, since the report is shared."""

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


@dataclass(frozen=True)
class Page:
    name: str | None
    calibration: CalibrationRecord | None
    maps: Overview | None
    stale: bool = False
    failed: list[str] = field(default_factory=list)
    fill: str = "both"  # this and the next, as the settings ask
    max_days: int = MAX_DAYS
    version: int | None = None  # of the product, where its files do not say
    is_current: bool = False  # whether the newest map is recent enough to be news
    cameras: CameraOverview | None = None
    anomalies: list[Anomalies] | None = None  # None without summaries

    @property
    def current_maps(self) -> Overview | None:
        return None if self.maps_are_outdated else self.maps

    @property
    def cameras_are_assessed(self) -> bool:
        if not (self.calibration and self.cameras):
            return False
        return self.cameras.thresholds == self.calibration.thresholds.fingerprint

    @property
    def cameras_are_outdated(self) -> bool:
        if not (cameras := self.cameras):
            return False
        if self.calibration and self.cameras_are_assessed:
            return cameras.weights != self.calibration.weights(cameras.fill)
        return not cameras.fixed

    @property
    def current_cameras(self) -> CameraOverview | None:
        return None if self.cameras_are_outdated else self.cameras

    @property
    def compared_winters(self) -> list[Anomalies]:
        return [year for year in self.anomalies or () if year.snow_days_anomaly is not None]

    @property
    def is_of_another_threshold(self) -> bool:
        """Whether there are maps or tables, and any calibration is not theirs."""
        has_outputs = bool(self.current_maps or self.current_cameras)
        return has_outputs and not (self.maps_are_assessed or self.cameras_are_assessed)

    @property
    def is_simulated(self) -> bool:
        in_outputs = any(part and part.simulated for part in (self.maps, self.cameras))
        return in_outputs or bool(self.calibration and self.calibration.simulated)

    @property
    def fill_used(self) -> str:
        if self.current_maps and self.current_maps.filling:
            return self.current_maps.filling.fill
        return self.fill

    @property
    def filling_is_scored(self) -> bool:
        """Scores are of the calibration's own thresholds, so they say nothing of any other."""
        maps, cameras = self.current_maps, self.current_cameras
        if maps and (maps.filling or maps.seasons) and not self.maps_are_assessed:
            return False
        if cameras and not self.cameras_are_assessed:
            return False
        return bool(self.calibration and self.calibration.filling)

    @property
    def maps_are_assessed(self) -> bool:
        """Whether the calibration is of the maps' own thresholds."""
        if not (self.calibration and self.maps):
            return False
        return self.maps.thresholds == self.calibration.thresholds.fingerprint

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
        return any(weights != self.calibration.weights(fill) for fill, weights in used.items())
