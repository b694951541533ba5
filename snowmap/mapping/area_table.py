"""The columns of the tables by day and zone. In their arrays, NaN is an empty cell."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from snowmap.common.arrays import Array, FloatArray
from snowmap.common.files import as_text
from snowmap.mapping.areas import LEAST_SEEN, ClassAreas

Columns = dict[str, Array]


def observed_columns(areas: ClassAreas[Array], threshold: Array) -> Columns:
    return {
        **_km2(snow=areas.snow, bare=areas.bare, unknown=areas.unknown),
        "seen_fraction": seen_fraction(areas),
        "snow_fraction": _snow_fraction(areas.snow, areas.bare, areas.land),
        "threshold": threshold,
        **_km2(cloud=areas.cloud, night=areas.night, no_data=areas.fill),
        **_km2(other_unknown=areas.other, water=areas.water, masked=areas.masked),
    }


def seen_fraction(areas: ClassAreas[Array]) -> Array:
    return _share(areas.snow + areas.bare, areas.land)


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


def cells_of(days: Sequence[date], zones: Sequence[str], numbers: Columns) -> Columns:
    """A table's text, with each column as (day, zone)."""
    cells = {
        "date": np.array([[str(day)] for day in days], object),
        "zone": np.array([as_text(zone) for zone in zones], object),
        **{name: _texts(name, values) for name, values in numbers.items()},
    }
    return dict(zip(cells, np.broadcast_arrays(*cells.values()), strict=True))


def rows_of(cells: Columns) -> Iterator[tuple[object, ...]]:
    return zip(*(column.ravel().tolist() for column in cells.values()), strict=True)


def _texts(column: str, values: Array) -> Array:
    """Format a column of numbers as text. Each distinct number is formatted only once."""
    distinct, index = np.unique(values, return_inverse=True)
    known = distinct[~np.isnan(distinct)].tolist()
    if column in ("threshold", "median_age_days") or values.dtype.kind == "i":
        texts = [f"{number:g}" for number in known]
    else:
        digits = 4 if column.endswith("_km2") else 6
        texts = [str(round(number, digits) + 0.0) for number in known]
    return np.array([*texts, ""], object)[index.ravel()].reshape(values.shape)  # NaN sorts last


def _km2(**areas: Array) -> Columns:
    return {f"{name}_km2": values for name, values in areas.items()}


def _share(part: Array, whole: Array) -> Array:
    return np.asarray(part / np.where(whole, whole, np.nan))


def _snow_fraction(snow: FloatArray, bare: Array, land: Array) -> Array:
    """Snow's share of the known land, where enough of it is known."""
    return np.where(snow + bare >= LEAST_SEEN * land - 1e-5, _share(snow, snow + bare), np.nan)
