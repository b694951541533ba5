"""The CRS of each row of a table, from a column of UTM zones or EPSG codes."""

import re
from typing import Any

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array, FloatArray
from snowmap.errors import ConfigError, some
from snowmap.tables.columns import is_coordinate, plain
from snowmap.tables.read import Table
from snowmap.tables.values import distinct_texts, each, folded

_ZONE = (
    r"(?:(?<![a-z\d.,-])|(?<=utm)|(?<=zone)|(?<=^z))(\d\d?)(?:\.0)? ?"
    r"([c-hj-np-x]|north|south)?(?![a-z\d.]|[ ,]\d{3}\b)"
)
_DATUM = r"(nad|wgs|etrs|euref|gda|ed|psad|sad)[ -]?\d+"  # whose year is no zone
_BANDS = "cdefghjklmnpqrstuvwx"  # of 8 degrees each, from 80 south
_NEAR_ZONES = 3
_CODE = re.compile(r"(epsg: ?|esri:)?\d{4}|\+proj|proj(cs|crs)\[")
# Words in the headings of columns that hold a CRS, a UTM zone, or some zone.
_OF_A_CRS, _OF_UTM = "epsg|crs|srid|projection|coord(inate)?sys", "utm|mga|gridzone|huso|fuseau"
_OF_A_ZONE = "(?<!time)zone|zona|sone|^zn"


def parse_crs(crs: Any) -> Any:
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        return CRS.from_user_input(crs)
    except CRSError:
        raise ConfigError(f'"{crs}" is not a CRS.\nWrite it like "EPSG:32633".') from None


def crs_of_each_row(table: Table, northing: FloatArray, given: Any, where: str) -> Array | None:
    """Each row's CRS as text, if a column gives EPSG codes or UTM zones. `given` may be None."""
    placed = ~np.isnan(northing)
    for name, column in table.cells.items():
        if is_coordinate(name) or not re.search(f"{_OF_A_CRS}|{_OF_UTM}|{_OF_A_ZONE}", plain(name)):
            continue
        if re.search(_OF_A_CRS, plain(name)) and any(map(_is_projected, set(column[placed]))):
            return _from_codes(table, name, placed, given, where)
        if (found := _from_zones(table, name, northing, given, where)) is not None:
            return found
    return None


def _is_projected(text: str) -> bool:
    """The CRS that a code or definition gives. PROJ would only guess at a name such as "UTM 33"."""
    try:
        return bool(_CODE.match(folded(text)) and parse_crs(text.removesuffix(".0")).is_projected)
    except ConfigError:
        return False


def _zone_of(crs: Any) -> int:
    """A CRS's UTM zone, which is negative in the south, or 0 if it has none."""
    operation = crs.coordinate_operation if crs else None
    if not operation or "zone" not in operation.name:  # Sweden's grid is zone 33 in all but name
        return 0
    found = re.search(r"=utm \+zone=(\d+)( \+south)?", operation.to_proj4() or "")
    return int(found[1]) * (-1 if found[2] else 1) if found else 0


def _from_codes(table: Table, name: str, placed: Array, given: Any, where: str) -> Array | None:
    column = table.cells[name]
    is_usable = each(column, lambda texts: [not text or _is_projected(text) for text in texts])
    if (wrong := placed & ~is_usable).any():
        raise table.error(name, wrong, "has no CRS in metres", 'Write it like "EPSG:32633".')
    codes = each(column, lambda texts: np.array([t.removesuffix(".0") for t in texts], object))
    systems = [parse_crs(code) for code in set(codes[placed]) - {""}]
    if systems == [given]:
        return None
    if (lacking := placed & (codes == "")).any():
        raise table.error(name, lacking, "is empty beside a position", "Fill it in.")
    if given is not None and given not in systems:
        remedy = f"Correct that column, or remove crs {where}."
        raise table.error(name, placed, "contradicts the CRS that was set", remedy)
    return codes


def _from_zones(
    table: Table, name: str, northing: FloatArray, given: Any, where: str
) -> Array | None:
    """Each row's CRS from a column of UTM zones, or None if the column changes nothing."""
    given_zone = _zone_of(given)
    if given is not None and not given_zone:
        return None
    column, placed = table.cells[name], ~np.isnan(northing)
    index, texts = distinct_texts(column)
    words = pd.Series(map(folded, texts), dtype=object)
    parts = words.str.replace(_DATUM, "", regex=True).str.extract(_ZONE).iloc[index]
    number, letter = parts[0].to_numpy(float), parts[1].fillna("").to_numpy(str)
    is_zone, filled = (number >= 1) & (number <= 60), placed & (column != "").to_numpy()
    own, is_band = abs(given_zone), _fits_band(letter, northing)
    is_side = np.isin(letter, ["n", "s", "north", "south"])
    # S means south, or a band of latitude in the north.
    is_unsure = (letter == "") | (is_band & (letter == "s"))
    is_south = (letter < "n") | np.isin(letter, ["s", "south"])
    is_south[is_unsure] = given_zone < 0
    zones = np.where(is_south, -number, number)
    if not is_zone[filled].any() or (zones == given_zone)[filled].all():
        return None
    if not (re.search(_OF_UTM, plain(name)) or words.str.contains("utm").any()):
        is_near = abs(number - own) <= _NEAR_ZONES if own else is_zone
        if own and (is_near & (letter == ""))[filled].all():
            problem = f"may hold UTM zones ({some(column[filled].unique())})"
            remedy = 'If it does, call it "utm_zone". If not, give it another name, such as "area".'
            raise table.error(name, filled, problem, remedy)
        if not (is_near & (is_band | is_side))[filled].all():
            return None
    if (wrong := placed & ~is_zone).any():
        raise table.error(name, wrong, "has no UTM zone beside a position", 'Write it like "33N".')
    if own and own not in number[placed]:
        remedy = f"Correct that column, or set crs {where} to one of its zones."
        raise table.error(name, placed, f"contradicts the CRS, which is of zone {own}", remedy)
    if given is None and (unsure := placed & is_unsure).any():
        remedy = f'Set crs {where} to one of its zones, such as "EPSG:32633" or "EPSG:32719".'
        raise table.error(name, unsure, "does not show the hemisphere", remedy)
    systems = {zone: _utm(int(zone), given) for zone in np.unique(zones[placed])}
    return np.asarray(pd.Series(zones).map(systems), object)


def _fits_band(letter: Array, northing: FloatArray) -> Array:
    """Whether each letter is the band of latitude in which its northing lies, or nearly."""
    band = pd.Index(list(_BANDS)).get_indexer(letter)
    middle = -76 + 8 * band
    latitude = np.where(middle < 0, northing - 10_000_000, northing) / 111_000
    return np.asarray((band >= 0) & (abs(latitude - middle) < 5))


def _utm(zone: int, like: Any) -> str:
    """A UTM zone's CRS, on the datum of another CRS or else WGS 84. Southern zones are negative."""
    from pyproj.crs import ProjectedCRS
    from pyproj.crs.coordinate_operation import UTMConversion

    conversion = UTMConversion(str(abs(zone)), "S" if zone < 0 else "N")
    return ProjectedCRS(conversion, geodetic_crs=like.geodetic_crs if like else None).to_wkt()
