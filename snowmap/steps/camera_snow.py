"""The filling and the seasons, at each camera."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from snowmap.archive import Plan
from snowmap.common.arrays import Array, BoolArray, ByteArray, Classes, Codes, DateArray
from snowmap.common.codes import FILL, SNOW, UNKNOWN, is_water
from snowmap.common.files import fingerprint, stamp
from snowmap.common.products import Product
from snowmap.common.summary import Summary
from snowmap.common.years import SnowYear
from snowmap.config import Config, CovariateSettings
from snowmap.errors import some
from snowmap.incremental import Outputs
from snowmap.mapping.fill import Filling, fill_places
from snowmap.mapping.observations import evidence
from snowmap.mapping.seasons import FilledDay, water_near, year_to_suit
from snowmap.mapping.thresholds import Thresholds
from snowmap.steps.fill import Fillings
from snowmap.steps.fill_at_cameras import AtCameras, Pixels
from snowmap.steps.full_snow_at_cameras import FullSnow
from snowmap.steps.join import Pairing
from snowmap.steps.occasions import occasion_dates
from snowmap.steps.seasons import season_rule

if TYPE_CHECKING:
    import pandas as pd

    from snowmap.mapping.camera_tables import DailySnow


@dataclass
class CameraSnow:
    """Snow at each camera: the filled maps' value, or outside them, its own series filled."""

    config: Config
    thresholds: Thresholds
    fillings: Fillings
    pairing: Pairing
    full_snow: FullSnow
    plan: Plan | None
    on_maps: Mapping[str, Outputs[AtCameras]]  # by the name of the filling
    summary: Summary

    @property
    def filling(self) -> Filling:
        return self.fillings.at_cameras

    @property
    def occasion_settings(self) -> CovariateSettings:
        return self.config.covariates or CovariateSettings()

    @property
    def fingerprint(self) -> str:
        """A hash of all that the tables are made from. It reads none of the input tables."""
        fieldwork, both = self.pairing.fieldwork, (self.filling, self.fillings.for_seasons)
        readings = [] if fieldwork.has_points else self.pairing.extracted.stored.digests()
        on_maps = [
            [(key, output.record.made_from, output.digest) for key, output in outputs.items()]
            for outputs in self.on_maps.values()
        ]
        rule = season_rule(self.config)
        occasions = self.occasion_settings.portable()
        settings = rule.values, occasions, self.config.year_start, self.config.simulated
        method = self.thresholds.values, [(*filling.values, filling.ground) for filling in both]
        days = self.plan.calendar if self.plan else []
        mask = self.config.rasters.mask if self.config.rasters else None
        overlays = [path and stamp(path) for path in (mask, self.config.calibration.class_raster)]
        inputs = fieldwork.fingerprint, readings, on_maps, days[:1], len(days), overlays
        return fingerprint(inputs, settings, method, self.full_snow.fingerprint)

    @property
    def products(self) -> list[Product]:
        return sorted(self.pairing.reading_products, key=str)

    @cached_property
    def calendar(self) -> DateArray:
        days = self.pairing.readings["date"].unique().to_numpy("datetime64[D]").tolist()
        days += self.plan.calendar if self.plan else []
        return np.arange(np.datetime64(min(days)), np.datetime64(max(days)) + 1)

    @cached_property
    def _place(self) -> Array:
        """The number of each camera's place, as (day, camera)."""
        places = self.pairing.places
        return places.on(np.arange(len(places.names)), self.calendar[:, None])

    def _by_camera(self, by_place: Array) -> Array:
        return by_place[..., np.arange(len(self.calendar))[:, None], self._place]

    @cached_property
    def _codes(self) -> Codes:
        return self.pairing.places.series(self.pairing.readings, "ndsi", self.calendar, FILL)

    @cached_property
    def _full_snow_at_places(self) -> Codes:
        return self.full_snow.at_places(self.pairing)

    def _filled(self, filling: Filling) -> Array:
        """The snow, age and probability, as (layer, day, camera)."""
        start, length = self.calendar[0].item(), len(self.calendar)
        full_snow = self._full_snow_at_places
        cut = self.thresholds.at_places(start, length, self.pairing.place_classes, full_snow)
        layers = fill_places(
            evidence(self._codes, cut), full_snow, start, slice(0, length), filling
        )
        if self.plan:
            self._follow_maps(layers, self.plan, self.on_maps[filling.name])
        layers[..., self._left_out] = UNKNOWN
        return self._by_camera(layers)

    @cached_property
    def _two_sided(self) -> Array:
        return self._filled(self.fillings.for_seasons)

    def _follow_maps(self, layers: Array, plan: Plan, outputs: Outputs[AtCameras]) -> None:
        """Overwrite `layers` with the maps' values, from the first tile that has data."""
        places, start = self.pairing.places, self.calendar[0].item()
        held = {
            tile: Pixels.of(series.domain, places.lon, places.lat).places
            for tile, series in plan.series.items()
        }
        is_settled = np.zeros(layers.shape[1:], bool)
        for key, output in outputs.items():
            found, day, here = output.facts.layers, (key.day - start).days, held[key.part]
            layers[:, day, here] = np.where(is_settled[day, here], layers[:, day, here], found)
            is_settled[day, here] |= found[0] != UNKNOWN

    @cached_property
    def _left_out(self) -> BoolArray:
        """Which places are masked or imprecise, as a calibration would leave them out too."""
        pairing, cameras = self.pairing, self.pairing.cameras
        imprecise = cameras.imprecise(pairing.pixel_metres) if cameras else np.zeros(0, int)
        if cameras and len(imprecise):
            names = cameras.sites["camera"].iloc[imprecise].unique()
            self.summary.note(f"Left empty where the position is imprecise: {some(names)}.")
        return np.isin(pairing.places.first_site, [*imprecise, *pairing.masked_sites])

    @cached_property
    def _labels(self) -> Classes:
        """What each camera saw, as (day, camera)."""
        places = self.pairing.places
        if not self.config.labels:
            return np.full(self._place.shape, UNKNOWN, np.uint8)
        rows = self.pairing.daily_labels
        rows = rows[rows["camera"].isin(places.names)]
        return self._by_camera(places.series(rows, "snow", self.calendar, UNKNOWN))

    @cached_property
    def tables(self) -> dict[str, "pd.DataFrame"]:
        from snowmap.mapping.camera_tables import DailySnow, days_table, wide_table

        names, codes = self.pairing.places.names, self._by_camera(self._codes)
        filled = self._two_sided if self.filling.two_sided else self._filled(self.filling)
        daily, (snow, age, _) = DailySnow._make([*filled, self._labels]), self._two_sided
        tables = {
            "days": days_table(names, self.calendar, codes, daily),
            "occasions": self._occasions(daily),
            "seasons": self._seasons(codes, snow, age),
        }
        if len(blank := names[(snow == UNKNOWN).all(0)]):
            self.summary.note(
                f"No day has an estimate at {some(blank)}. Check that the NDSI has those ids or "
                "positions, and that they are not masked or on water."
            )
        prefix, cameras = "o", self.pairing.cameras
        if self.plan.simulated if self.plan else self.config.simulated:
            tables = {name: table.assign(simulated=1) for name, table in tables.items()}
            prefix = "simulated_o"  # a column of its own would be taken for an occasion
        wide = wide_table(tables["occasions"], cameras.listed if cameras else (), prefix)
        return tables | {"occasions_wide": wide}

    def _occasions(self, daily: "DailySnow") -> "pd.DataFrame":
        from snowmap.mapping.camera_tables import occasions_table

        places, calendar = self.pairing.places, self.calendar
        settings, cameras = self.occasion_settings, self.pairing.cameras
        dates = occasion_dates(settings, places.names, cameras, calendar, self.summary)
        is_deployed = places.is_deployed(np.arange(len(places.names)), calendar[:, None])
        table = occasions_table(places.names, calendar, daily, is_deployed, *dates)
        days = table.groupby("camera")["days"].sum()
        if len(idle := days.index[days == 0]):
            self.summary.note(f"Not deployed in any occasion: {some(idle)}. Check their dates.")
        return table

    def _seasons(self, codes: Codes, snow: Array, age: ByteArray) -> "pd.DataFrame":
        from snowmap.mapping.camera_tables import seasons_table

        spot = self.pairing.places.spot[self._place]
        has_moved = np.diff(spot, axis=0, prepend=spot[:1]) != 0
        # A change of class on the day that a camera moves is no snowfall or melt, so it is ignored.
        is_jump = has_moved & (snow != np.roll(snow, 1, axis=0))
        snow = np.where(is_jump, np.uint8(UNKNOWN), snow)
        water_seen, max_days = is_water(codes), self.config.filling.max_days
        filled = [
            FilledDay(
                snow[day], age[day] == 0, is_jump[day] | water_near(water_seen, day, max_days)
            )
            for day in range(len(snow))
        ]
        names, rule = self.pairing.places.names, season_rule(self.config)
        return seasons_table(names, self.calendar, filled, has_moved, self.years, rule)

    @cached_property
    def years(self) -> SnowYear:
        start, latitudes = self.config.year_start, self.pairing.places.lat
        if np.isfinite(latitudes).any():
            return SnowYear.choose(start, float(np.nanmedian(latitudes)))
        if start:
            return SnowYear.choose(start, None)
        snow = self._two_sided[0]
        years = year_to_suit(self.calendar, (snow == SNOW).sum(1), (snow != UNKNOWN).sum(1))
        self.summary.note(
            f"No [cameras] section gives the hemisphere, so snow years start on {years}, to suit "
            "the snow. Set start under [season] to choose the day."
        )
        return years
