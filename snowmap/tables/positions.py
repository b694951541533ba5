"""Coordinates in a table, as longitude and latitude."""

from functools import partial
from typing import Any

import numpy as np

from snowmap.common.arrays import Array, BoolArray, FloatArray
from snowmap.errors import InputError
from snowmap.tables.columns import Columns
from snowmap.tables.degrees import is_south_or_west, parse_degrees
from snowmap.tables.projections import crs_of_each_row, parse_crs
from snowmap.tables.read import Table
from snowmap.tables.values import numbers

ONE_SPOT_METRES = 30  # a handheld GPS's error
METRES_PER_DEGREE = 111_200  # of latitude
_GEOMETRY = {"x": "geometry_x", "y": "geometry_y"}


def flatten(frame: Any, source: str) -> tuple[Table, dict[str, str], Any]:
    """A frame as a table. A GeoDataFrame's points become two columns, returned with their CRS."""
    if not hasattr(frame, "to_crs"):
        return Table.of(frame, source), {}, None
    shapes = frame.geometry
    if (shapes.count_coordinates() > 1).any():
        raise InputError(f"{source}: some shapes are not single points.\nGive one point a row.")
    points = shapes.representative_point()
    flat = frame.drop(columns=shapes.name).assign(geometry_x=points.x, geometry_y=points.y)
    return Table.of(flat, source), dict(_GEOMETRY), shapes.crs


def positions(table: Table, columns: Columns, crs: Any = None) -> tuple[Array, Array]:
    """Each row's longitude and latitude, NaN where it has none."""
    system = parse_crs(crs) if crs else None
    projected = system is not None and not system.is_geographic
    x_name, y_name = [columns.need(role, projected=projected) for role in "xy"]
    x, y = (
        _coordinates(table, name, None if projected else letters)
        for name, letters in ((x_name, "ew"), (y_name, "ns"))
    )
    absent = np.isnan(x + y) | np.isin(x, [-9999, -999]) | ((x == 0) & (y == 0))
    x[absent] = y[absent] = np.nan

    def refuse(wrong: BoolArray, problem: str) -> None:
        if wrong.any():
            row = table.cells.index[wrong.argmax()]
            raise InputError(
                f'{table.source}: row {row}, columns "{x_name}" and "{y_name}": {problem}'
            )

    where = columns.where
    in_degrees = (np.abs(x) <= 360) & (np.abs(y) <= 180)
    by_row = None
    if x_name != _GEOMETRY["x"] and not in_degrees.any():
        by_row = crs_of_each_row(table, y, system, where)
    if projected or by_row is not None:
        refuse(
            in_degrees,
            f"these look like degrees, but the CRS is in metres.\nCorrect or remove crs {where}.",
        )
    else:
        refuse(
            ~in_degrees & ~absent,
            "these look like metres, not degrees.\n"
            f'Give their CRS {where}, such as crs = "EPSG:32633".',
        )
        refuse(
            np.abs(y) > 90,
            "the latitude is beyond 90, so latitude and longitude are swapped.\n"
            f'Swap them, or name "{y_name}" as column x and "{x_name}" as column y {where}.',
        )
    if by_row is not None:
        for text in set(by_row[~absent]):
            rows = by_row == text
            x[rows], y[rows] = _to_degrees(parse_crs(text), x[rows], y[rows])
    elif system is not None:
        x, y = _to_degrees(system, x, y)
    refuse(~np.isfinite(x + y) & ~absent, f"the position is outside its CRS.\nCheck crs {where}.")
    return np.select([x > 180, x < -180], [x - 360, x + 360], x), y


def _coordinates(table: Table, column: str, letters: str | None) -> Array:
    """Parse one coordinate. `letters` are the hemispheres that a column of degrees may name."""
    if not letters:
        return numbers(table, column, remedy="Write coordinates as plain numbers.")
    sides = " or ".join(letters.upper())
    remedy = (
        f"Write a plain number, or degrees like 61°30'00\" followed by {sides}. "
        "Check that latitude and longitude are not swapped."
    )
    parse = partial(parse_degrees, letters=letters)
    degrees = numbers(table, column, parse=parse, small=True, remedy=remedy)
    return np.where(is_south_or_west(table, column, letters), -np.abs(degrees), degrees)


def _to_degrees(crs: Any, x: Array, y: Array) -> tuple[Array, Array]:
    from pyproj import Transformer

    lon, lat = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)
    return lon, lat


def metres_apart(
    lon: FloatArray, lat: FloatArray, other_lon: FloatArray, other_lat: FloatArray
) -> Array:
    """The approximate distance in metres, which is good enough for telling one spot from two."""
    east = ((lon - other_lon + 180) % 360 - 180) * np.cos(np.radians(lat))
    return np.asarray(METRES_PER_DEGREE * np.hypot(east, lat - other_lat))
