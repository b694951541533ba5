"""Latitude and longitude as people write them: with minutes, seconds and a hemisphere."""

import re

import numpy as np

from snowmap.common.arrays import Array
from snowmap.tables.read import Table
from snowmap.tables.values import folded, matches

_NUMBER = r"\d+(?:[.,]\d+)?"
# After `folded`, which turns a double prime into two primes, and an ordinal mark into an o.
_DEGREES = re.compile(
    rf"(?P<before>[nsew])? ?(?P<sign>[-+])?(?P<degrees>{_NUMBER}) ?(?:°|o(?= ?\d)|deg|d|:)?"
    rf"(?: ?(?<!\d)(?P<minutes>{_NUMBER}) ?(?:['\u2019\u2032:]|(?P<in_letters>m))?"
    rf"(?: ?(?<!\d)(?P<seconds>{_NUMBER}) ?"
    r"(?:[\"\u201d]|['\u2019\u2032]{2}|(?(in_letters)s))?)?)?"
    r" ?(?P<after>[nsew]|north|south|east|west)?"
)
_ROWS_TO_LOOK_AT = 100


def parse_degrees(text: str, letters: str) -> float | None:
    """Parse a position, or return None. `letters` are the hemispheres it may name: "ns" or "ew".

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
    if not sides and match["in_letters"] and text.endswith("S"):
        return None  # seconds, or south
    if sides and match["sign"] and (match["sign"] == "-") != is_negative:
        return None
    size = sum(part / 60**place for place, part in enumerate(parts))
    return round(-size if is_negative or match["sign"] == "-" else size, 10)


def is_south_or_west(table: Table, column: str, letters: str) -> Array:
    """Which rows are south or west, by the heading, the unit or a column of hemispheres."""
    side = "s|south" if letters == "ns" else "w|west"
    heading = folded(f"{column} {table.units.get(column, '')}")
    if re.search(rf"(°|deg[a-z]*|\()[ _]?({side})(\)|$)", heading):
        return np.ones(len(table.cells), bool)
    place = list(table.cells).index(column) + 1
    if place < table.cells.shape[1]:
        beside = table.cells.iloc[:, place]
        if set(map(folded, beside.head(_ROWS_TO_LOOK_AT))) <= {"", *letters}:
            return matches(beside, letters[1])
    return np.zeros(len(table.cells), bool)
