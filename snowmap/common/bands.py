"""The raster layers that snowmap writes. One description serves the file, STAC and xarray."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from snowmap.common.codes import BARE, SNOW, UNKNOWN


class Category(NamedTuple):
    name: str
    colour: tuple[int, int, int]


@dataclass(frozen=True)
class Band:
    name: str  # of its STAC asset and its xarray variable, and its role among an output's files
    description: str
    dtype: str = "uint8"
    nodata: int = UNKNOWN
    units: str | None = None
    categories: Mapping[int, Category] | None = None

    @property
    def attributes(self) -> dict[str, object]:
        """As xarray and NetCDF name them."""
        units = {"units": self.units} if self.units else {}
        return {"_FillValue": self.nodata, "long_name": self.description, **units}


NDSI = Band("ndsi", "NDSI_Snow_Cover")

_SNOW_OR_BARE = {BARE: Category("bare", (166, 133, 84)), SNOW: Category("snow", (214, 238, 255))}
MAP = Band("snow", "snow: 0 bare, 1 snow, 255 unknown", categories=_SNOW_OR_BARE)
FILLED = Band("filled", MAP.description, categories=_SNOW_OR_BARE)
# In the singular, because xarray reads a variable in "days" back as time spans.
AGE = Band(
    "age", "days to the nearest observation used: 0 seen that day, 255 not filled", units="day"
)
PROBABILITY = Band("probability", "probability of snow: 0 to 100, 255 not filled", units="percent")
WATER = Band("water", "open water: 1 if the nearest cloud-free reading is water, else 0")
DAILY = {band.name: band for band in (MAP, FILLED, AGE, PROBABILITY)}

FULL_SNOW_NDSI = Band("full_snow_ndsi", "NDSI under full snow: 255 too little snow on record")
THRESHOLD = Band("threshold", "the least NDSI that is snow: 255 not mapped")

NO_DATE = -1
SEASON = {
    name: Band(name, description, "int16", NO_DATE)
    for name, description in {
        "snow_on": "first day of snow, counting days of the snow year from 1",
        "snow_off": "first day without snow, counting days of the snow year from 1",
        "snow_days": "days with snow",
        "days_observed": "days on which the ground was seen",
        "snow_on_gap": "unseen days in the gap where snow-on fell",
        "snow_off_gap": "unseen days in the gap where snow-off fell",
    }.items()
}
SEASON_MEASURES = "snow_on", "snow_off", "snow_days"

FREQUENCY = Band("snow_frequency", "known days with snow: 0 to 100, 255 too few", units="percent")
NORMAL = {
    name: Band(f"normal_{name}", f"mean of {SEASON[name].description}", "float32", NO_DATE)
    for name in SEASON_MEASURES
}
