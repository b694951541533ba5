"""Coordinates as people write them: in degrees, minutes and seconds, or in several UTM zones."""

import re
from typing import Any

import numpy as np
import pandas as pd

from snowmap.codes import Array
from snowmap.errors import ConfigError, some
from snowmap.ground.columns import plain
from snowmap.ground.tables import Table
from snowmap.ground.values import each, folded

_NUMBER = r"\d+(?:[.,]\d+)?"
# After `folded`, which turns a double prime into two primes, and an ordinal mark into an o.
_DEGREES = re.compile(
    rf"(?P<before>[nsew])? ?(?P<sign>[-+])?(?P<degrees>{_NUMBER}) ?(?:°|o(?= ?\d)|deg|d|:)?"
    rf"(?: ?(?<!\d)(?P<minutes>{_NUMBER}) ?(?:['\u2019\u2032:]|(?P<in_letters>m))?"
    rf"(?: ?(?<!\d)(?P<seconds>{_NUMBER}) ?"
    r"(?:[\"\u201d]|['\u2019\u2032]{2}|(?(in_letters)s))?)?)?"
    r" ?(?P<after>[nsew]|north|south|east|west)?"
)
_ZONE = re.compile(r"(?:utm ?)?(?:zone ?)?(\d\d?)(?:\.0)? ?([c-hj-np-x]|north|south)?")
_BAND_S = 3_540_000, 4_440_000  # the northings of the latitude band S, which lies in the north
_NEAR_ZONES = 3


def parse_crs(crs: Any) -> Any:
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        return CRS.from_user_input(crs)
    except CRSError:
        raise ConfigError(f'"{crs}" is not a CRS.\nWrite it like "EPSG:32633".') from None


def parse_degrees(text: str, letters: str) -> float | None:
    """None unless it is plainly a position, with any hemisphere among `letters`: "ns" or "ew".

    >>> parse_degrees("115 deg 21' 0.00\\" W", "ew"), parse_degrees("N 61°30.6'", "ns")
    (-115.35, 61.51)
    """
    if not (match := _DEGREES.fullmatch(folded(text))):
        return None
    written = filter(None, match.group("degrees", "minutes", "seconds"))
    parts = [float(part.replace(",", ".")) for part in written]
    sides = [side[0] for side in match.group("before", "after") if side]
    if any(part % 1 for part in parts[:-1]) or any(part >= 60 for part in parts[1:]):
        return None
    is_negative = sides == [letters[1]]
    if sides not in ([], [letters[0]], [letters[1]]):
        return None
    if sides and match["sign"] and (match["sign"] == "-") != is_negative:
        return None
    size = sum(part / 60**place for place, part in enumerate(parts))
    return round(-size if is_negative or match["sign"] == "-" else size, 10)


def crs_of_each_row(table: Table, northing: Array, given: Any, where: str) -> Array | None:
    """Each row's CRS as text, if a column gives EPSG codes or UTM zones. `given` may be None."""
    placed = ~np.isnan(northing)
    for name, column in table.cells.items():
        if re.fullmatch("epsg(code)?|crs|srid", plain(name)) and (column[placed] != "").any():
            return _from_codes(table, name, placed, given, where)
        is_zone = re.fullmatch("utm|(utm|grid)?(zone|zona|sone|zn|z)(utm|number|no)?", plain(name))
        if is_zone and plain(name) != "z" and (given is None or given.utm_zone):
            found = _from_zones(table, name, northing, given, where)
            if found is not None:
                return found
    return None


def _from_codes(table: Table, name: str, placed: Array, given: Any, where: str) -> Array:
    column = table.cells[name]
    if (lacking := placed & (column == "").to_numpy()).any():
        raise table.error(name, lacking, "is empty beside a position", "Fill it in.")
    codes = each(column, lambda texts: np.array([t.removesuffix(".0") for t in texts], object))
    if given is not None and given not in map(parse_crs, set(codes[placed])):
        remedy = f"Correct that column, or remove crs {where}."
        raise table.error(name, placed, "contradicts the CRS that was set", remedy)
    return codes


def _from_zones(table: Table, name: str, northing: Array, given: Any, where: str) -> Array | None:
    """None if the column holds zones of some other kind."""
    column, placed = table.cells[name].astype(str), ~np.isnan(northing)
    parts = column.map(folded).str.extract(f"^{_ZONE.pattern}$")
    number, letter = parts[0].to_numpy(float), parts[1].fillna("").to_numpy(str)
    is_zone, filled = (number >= 1) & (number <= 60), placed & (column != "").to_numpy()
    own = int(given.utm_zone[:-1]) if given else None
    if not filled.any() or (own and (number == own)[filled].all() and (letter == "").all()):
        return None
    if not re.search("utm|grid", plain(name)) and not (is_zone & (letter != ""))[filled].all():
        if own and (abs(number - own) <= _NEAR_ZONES)[filled].all():
            remedy = 'If it does, call it "utm_zone". If not, give it another name, such as "area".'
            raise table.error(
                name, filled, f"may hold UTM zones ({some(column[filled].unique())})", remedy
            )
        return None
    if (wrong := placed & ~is_zone).any():
        raise table.error(name, wrong, "has no UTM zone beside a position", 'Write it like "33N".')
    if own and own not in number[placed]:
        remedy = f"Correct that column, or set crs {where} to one of its zones."
        raise table.error(name, placed, f"contradicts the CRS, which is of zone {own}", remedy)
    # S means south, or a band of latitude in the north.
    is_unsure = (letter == "") | (
        (letter == "s") & (northing > _BAND_S[0]) & (northing < _BAND_S[1])
    )
    if given is None and (unsure := placed & is_unsure).any():
        remedy = f'Set crs {where} to one of its zones, such as "EPSG:32633" or "EPSG:32719".'
        raise table.error(name, unsure, "does not show the hemisphere", remedy)
    is_south = (letter < "n") | np.isin(letter, ["s", "south"])
    is_south[is_unsure] = bool(given) and given.utm_zone.endswith("S")
    zones = pd.Series(np.where(placed, np.where(is_south, -number, number), 1))
    return each(zones, lambda signed: np.array([_utm(int(z), given) for z in signed], object))


def _utm(zone: int, like: Any) -> str:
    """On the datum of another CRS, or else WGS 84. Southern zones are negative."""
    from pyproj.crs import ProjectedCRS
    from pyproj.crs.coordinate_operation import UTMConversion

    conversion = UTMConversion(str(abs(zone)), "S" if zone < 0 else "N")
    return ProjectedCRS(conversion, geodetic_crs=like.geodetic_crs if like else None).to_wkt()
