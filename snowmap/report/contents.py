"""What the report shows, and which of that is out of date."""

from dataclasses import dataclass, field

from snowmap.archive.full_snow import Measurement
from snowmap.calibration.record import CalibrationRecord
from snowmap.mapping.fill import MAX_DAYS
from snowmap.mapping.thresholds import Thresholds
from snowmap.report.overview import Overview
from snowmap.steps.camera_tables import CameraOverview
from snowmap.steps.season_by_zone import Anomalies
from snowmap.steps.snow_vs_normal import LatestDay

_A_YEAR = 365  # days, with which a measurement has seen every season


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
    measurement: Measurement | None = None  # of full-snow NDSI
    land: list[int] = field(default_factory=list)  # pixels, by their full-snow NDSI
    latest: LatestDay | None = None  # None without summaries

    @property
    def thresholds(self) -> Thresholds | None:
        """Those that the next maps get, unless the settings fix one."""
        if self.calibration:
            return self.calibration.thresholds
        if self.measurement and not self._has_fixed_outputs:
            return self.measurement.default_thresholds
        return None

    @property
    def _has_fixed_outputs(self) -> bool:
        return any(part and part.fixed for part in (self.maps, self.cameras))

    @property
    def varies_by_pixel(self) -> bool:
        return bool(self.thresholds and self.thresholds.by_pixel and not self._has_fixed_outputs)

    @property
    def measurement_warning(self) -> str:
        """A warning if the outputs rest on a full-snow NDSI from only a few of their days."""
        maps, cameras, measured = self.maps, self.cameras, self.measurement
        weights = [cameras.weights] if cameras else []
        weights += [maps.filling.weights] if maps and maps.filling else []
        weights += [maps.season_weights] if maps and maps.seasons else []
        if not (measured and (self.varies_by_pixel or any(w.origin == "learned" for w in weights))):
            return ""
        days = maps.days if maps else cameras.days_with_ndsi if cameras else 0
        if len(measured.days) >= min(_A_YEAR, days / 2):
            return ""
        return (
            f"Full-snow NDSI, which tells forest from open ground, was measured on only "
            f"{len(measured.days):,} of the {days:,} days. To measure it again, "
            f"{'restore the deleted rasters, and ' if maps and maps.frozen else ''}"
            "run snowmap calibrate."
        )

    @property
    def uses_default_rule(self) -> bool:
        """Whether thresholds vary by pixel, with no labels to judge them."""
        return bool(self.thresholds and not self.calibration)

    def _is_outdated(self, outputs: Overview | CameraOverview) -> bool:
        now = self.thresholds.fingerprint if self.thresholds else None
        return not outputs.fixed and outputs.thresholds != now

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
        return self._is_outdated(cameras)

    @property
    def current_cameras(self) -> CameraOverview | None:
        return None if self.cameras_are_outdated else self.cameras

    @property
    def compared_winters(self) -> list[Anomalies]:
        return [year for year in self.anomalies or () if year.snow_days_anomaly is not None]

    @property
    def is_of_another_threshold(self) -> bool:
        """Whether there are maps or tables whose threshold the calibration does not describe."""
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
        """Whether the calibration's scores for the filling apply to these outputs."""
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
        return bool(self.maps and self._is_outdated(self.maps))

    @property
    def filling_is_outdated(self) -> bool:
        """Whether a calibration has kept the maps' thresholds, and changed their weights."""
        if not (self.maps and self.calibration and self.maps_are_assessed):
            return False
        used = {"both": self.maps.season_weights} if self.maps.seasons else {}
        if filling := self.maps.filling:
            used[filling.fill] = filling.weights
        return any(weights != self.calibration.weights(fill) for fill, weights in used.items())
