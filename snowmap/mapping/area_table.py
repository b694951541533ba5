"""The columns of snow_area.csv. Arrays may have any shape, with NaN for an empty cell."""

import numpy as np

from snowmap.common.arrays import Array, FloatArray
from snowmap.mapping.areas import LEAST_SEEN, ClassAreas

Columns = dict[str, Array]


def observed_columns(areas: ClassAreas[Array], threshold: Array) -> Columns:
    return {
        **_km2(snow=areas.snow, bare=areas.bare, unknown=areas.unknown),
        "seen_fraction": _share(areas.snow + areas.bare, areas.land),
        "snow_fraction": _snow_fraction(areas.snow, areas.bare, areas.land),
        "threshold": threshold,
        **_km2(cloud=areas.cloud, night=areas.night, no_data=areas.fill),
        **_km2(other_unknown=areas.other, water=areas.water, masked=areas.masked),
    }


def filled_columns(observed: ClassAreas[Array], filled: Array, ages: Array) -> Columns:
    """The filled columns. The last axes are snow, bare and water areas, and pixels by age."""
    snow, bare, water = np.moveaxis(filled, -1, 0)
    land = observed.land + observed.water - water
    return {
        **_km2(filled_snow=snow, filled_bare=bare, filled_unknown=(land - snow - bare).clip(0)),
        "filled_snow_fraction": _snow_fraction(snow, bare, land),
        "median_age_days": median_of(ages),
    }


def bounds_columns(areas: ClassAreas[Array]) -> Columns:
    """The snow fraction if all unseen land were bare, and if it were all snow."""
    return {
        "snow_fraction_min": _share(areas.snow, areas.land),
        "snow_fraction_max": _share(areas.land - areas.bare, areas.land),
    }


def without_a_raster(typical: ClassAreas[Array], water: Array) -> Array:
    """The `ClassAreas`, along the last axis, of a day on which all the land is unknown."""
    land, none = (typical.land + typical.water - water).clip(0), np.zeros_like(water)
    blank = ClassAreas(*[none] * len(typical))
    return np.stack(blank._replace(fill=land, water=water, masked=typical.masked), axis=-1)


def median_of(counts: Array) -> Array:
    """The lower median of values that are given as counts, along the last axis.

    >>> median_of(np.array([[2, 0, 3], [0, 0, 0]])).tolist()
    [2.0, nan]
    """
    total = counts.sum(-1, keepdims=True)
    return np.where(total[..., 0], (counts.cumsum(-1) < total / 2).sum(-1), np.nan)


def _km2(**areas: Array) -> Columns:
    return {f"{name}_km2": values for name, values in areas.items()}


def _share(part: Array, whole: Array) -> Array:
    return np.asarray(part / np.where(whole, whole, np.nan))


def _snow_fraction(snow: FloatArray, bare: Array, land: Array) -> Array:
    """Snow's share of the known land, where enough of it is known."""
    return np.where(snow + bare >= LEAST_SEEN * land - 1e-5, _share(snow, snow + bare), np.nan)
