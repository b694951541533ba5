"""Each camera's full-snow NDSI: the maps' value or, outside them, that of its own series."""

from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING

import numpy as np

from snowmap.archive.full_snow import MEASUREMENT, FullSnowRaster, Measurement, full_snow_rasters
from snowmap.common.arrays import Codes, FloatArray
from snowmap.common.codes import FILL
from snowmap.common.files import fingerprint
from snowmap.incremental import Builder
from snowmap.mapping.full_snow import of_series
from snowmap.steps.join import Pairing

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class FullSnow:
    """What has been measured. With nothing stored, each camera's whole series is used."""

    measurement: Measurement | None = None
    rasters: list[FullSnowRaster] = field(default_factory=list)

    @classmethod
    def stored(cls, builder: Builder) -> "FullSnow":
        return cls(builder.outputs(MEASUREMENT).single, list(full_snow_rasters(builder).values()))

    @property
    def id(self) -> str:
        return self.measurement.id if self.measurement else ""

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.id, [raster.path.name for raster in self.rasters])

    def at_places(self, pairing: Pairing) -> Codes:
        measured, places = self.measurement, pairing.places
        days = (measured.table_days or measured.raster_days) if measured else []
        own = of_own_series(pairing, max(days, default=None))
        stored = measured.in_tables if measured else {}
        codes = np.array([stored.get(name, code) for name, code in own.items()], np.uint8)
        if pairing.fieldwork.has_points:  # these take the rasters' place at the cameras
            return codes
        return self._follow_maps(codes, places.lon, places.lat)

    def at_pairs(self, pairing: Pairing, pairs: "pd.DataFrame") -> Codes:
        if pairing.fieldwork.ndsi_from != "labels":
            return self.at_places(pairing)[pairing.places.of_rows(pairs)]
        by_camera = pairs.groupby("camera", observed=True)["ndsi"]
        own = by_camera.transform(lambda ndsi: of_series(ndsi.to_numpy(np.uint8)[:, None])[0])
        lon, lat = pairs[["lon", "lat"]].to_numpy(float).T
        return self._follow_maps(own.to_numpy(np.uint8, copy=True), lon, lat)

    def _follow_maps(self, codes: Codes, lon: FloatArray, lat: FloatArray) -> Codes:
        for raster in reversed(self.rasters):  # where tiles overlap, the first one counts
            points, rows, cols = raster.grid.locate(lon, lat)
            mapped = raster.codes[rows, cols]
            codes[points] = np.where(mapped <= 100, mapped, codes[points])
        return codes


def of_own_series(pairing: Pairing, last: date | None) -> dict[str, int]:
    """Each place's full-snow NDSI from its readings up to this day, in the order of the places."""
    places, readings = pairing.places, pairing.readings
    days = readings["date"].to_numpy("datetime64[D]")
    last_day = np.datetime64(last) if last else days.max(initial=np.datetime64(0, "D"))
    calendar = np.arange(days.min(initial=last_day), last_day + 1)
    codes = of_series(places.series(readings, "ndsi", calendar, FILL))
    names = map(fingerprint, places.camera, places.lon.tolist(), places.lat.tolist())
    return dict(zip(names, codes.tolist(), strict=True))
