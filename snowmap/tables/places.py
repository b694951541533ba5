"""The cameras' readings as daily series. A camera that moves starts a new one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array, BoolArray, DateArray, FloatArray, IntArray
from snowmap.tables.cameras import DAWN, DUSK, Cameras
from snowmap.tables.positions import ONE_SPOT_METRES, metres_apart


@dataclass(frozen=True)
class Places:
    """A place is one camera at one position, however often it was set out there."""

    names: pd.Index  # of the cameras
    camera: list[str]  # by place
    lon: FloatArray  # by place, with NaN for a camera that only a point table names
    lat: FloatArray
    first_site: IntArray  # by place, or -1 likewise
    spot: IntArray  # by place: the first place that lies within a few steps of it
    _stays: pd.DataFrame  # camera, start, end and place; by camera, then start

    @classmethod
    def of(cls, cameras: Cameras | None, others: Iterable[str] = ()) -> "Places":
        listed = set(cameras.names if cameras else ())
        stays = pd.DataFrame({"camera": [name for name in others if name not in listed]})
        stays = stays.assign(lon=np.nan, lat=np.nan, start=DAWN, end=DUSK, site=-1)
        if cameras:
            sites = cameras.sites.assign(site=range(len(cameras.sites)))
            stays = pd.concat([sites[stays.columns], stays], ignore_index=True)
        by_place = stays.groupby(["camera", "lon", "lat"], sort=False, dropna=False)
        stays["place"] = by_place.ngroup()
        places = stays.drop_duplicates("place")
        lon, lat, site = (places[name].to_numpy() for name in ("lon", "lat", "site"))
        metres = metres_apart(lon, lat, np.roll(lon, 1), np.roll(lat, 1))
        is_a_step = places["camera"].duplicated().to_numpy() & (metres <= ONE_SPOT_METRES)
        spot = np.maximum.accumulate(np.where(is_a_step, 0, np.arange(len(lon))))
        return cls(
            pd.Index(stays["camera"].unique()), list(places["camera"]), lon, lat, site, spot, stays
        )

    def on(self, camera: Array, days: Array) -> Array:
        """Each camera's place on each day: where it was last set out or, before that, first."""
        return np.asarray(self._stays["place"].to_numpy()[self._stay(camera, days)])

    def is_deployed(self, camera: Array, days: Array) -> BoolArray:
        """Whether each camera, by number, was out on each day."""
        stay = self._stay(camera, days)
        start, end = (self._stays[name].to_numpy("datetime64[D]") for name in ("start", "end"))
        return np.asarray((start[stay] <= days) & (days <= end[stay]))

    def _stay(self, camera: Array, days: Array) -> Array:
        cameras, starts = self._stays["camera"], self._stays["start"].to_numpy("datetime64[D]")
        keys = _keys(self.names.get_indexer(cameras), np.where(cameras.duplicated(), starts, DAWN))
        return np.searchsorted(keys, _keys(camera, days), "right") - 1

    def of_rows(self, rows: pd.DataFrame) -> Array:
        """The spot of each row's camera on its date."""
        index, cameras = pd.factorize(rows["camera"])
        camera = self.names.get_indexer(np.asarray(cameras))[index]
        return np.asarray(self.spot[self.on(camera, rows["date"].to_numpy())])

    def series(self, rows: pd.DataFrame, column: str, calendar: DateArray, blank: int) -> Array:
        """A column of rows with a camera and a date, as bytes by (day of the calendar, place)."""
        table = np.full((len(calendar), len(self.lon)), blank, np.uint8)
        day = (rows["date"].to_numpy("datetime64[D]") - calendar[0]).astype(int)
        within = (day >= 0) & (day < len(calendar))
        table[day[within], self.of_rows(rows)[within]] = rows[column].to_numpy()[within]
        return table[:, self.spot]


def _keys(camera: Array, days: Array) -> Array:
    """One number for a camera and a day, in the order of both."""
    return np.asarray(camera * 2**20 + (days.astype("datetime64[D]") - DAWN).astype(int))
