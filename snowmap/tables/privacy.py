"""Recognise positions by their values, so that no shared output repeats them."""

import re
from typing import Any

import numpy as np

from snowmap.common.arrays import Array, FloatArray

_DEGREES = r"(?<![\d:])(?<!\d[.,])(?<![a-z]{2})\d{1,3}"  # not the end of a time, a date or an id
_BAND = re.compile(r"(below |[<>≤≥]=? ?|[\d.,]+ ?(-|\u2013|to) ?)[\d.,]{1,5}( ?[a-z%]{1,2})?")
_POSITION = re.compile(
    "|".join(
        [
            rf"{_DEGREES}(\.\d{{3,}}|,\d{{4,}})(?!\d|\.\d)",  # 61.234
            rf"{_DEGREES}[.,]\d\d+[^\d.]{{1,8}}\d{{1,3}}[.,]\d\d",  # 61.23, 10.45
            r"\d{1,3}\.\d{3,},-?\d",  # 61.234,10.456
            r"\d[._p]\d{3,}\D{1,6}(?<!\d)\d{1,3}[._p]\d{3,6}(?!\d)",  # lat61_234lon10_456
            r"\d{5,7}([.,]\d+)?\D{1,8}(?<!\d)\d{6,7}(?!\d)|\d{7},-?\d{7}",  # 612345 6789012
            r"\d\s*[-°º:d ]\s*\d\d?\s*[-'\u2032\u2019m: ]\s*[\d.,]+\W{0,3}[NSEW]\b",  # 61 14 02 N
            r"\d\s*[°º]\s*\d",  # 61°14'
            r"\b(multi)?point\s*z?\s*\(",  # WKT
            r"\b0[01](01|00)0000[0-9a-f]{30}",  # WKB
            r"\b\d\d?[C-X] ?[A-Z]{2} ?\d{3,5} ?\d{3,5}\b",  # MGRS
            r"\b[2-9CFGHJMPQRVWX]{4,8}\+[2-9CFGHJMPQRVWX]{2}",  # a plus code
        ]
    ),
    re.IGNORECASE,
)

_QUOTED_CELL = re.compile(r"(\(row \d+): .*\)(?=\.\n)", re.DOTALL)  # as `Table.error` writes it
# A word with six digits or more, unless it is a date, a count, or the name of a file.
_LONG_ID = re.compile(
    r"(?<!\S)(?!\S*(?:[/\\]|\.[a-z]{2}|\d{4}-\d\d-\d\d|\d,\d{3}\b))(?:[^\s\d]*\d){6}"
)
_PRODUCT_VERSION = re.compile(r"(?<=10A1)F?\.\d{3}(?!\d)")  # which only looks like degrees


def holds_position(text: str) -> bool:
    """Whether a text has a position in it, in any usual notation.

    >>> holds_position("61.2341 N 10.4 E"), holds_position("spruce, 13.04.2021")
    (True, False)
    """
    return bool(_POSITION.search(_PRODUCT_VERSION.sub("", text))) and not _BAND.fullmatch(text)


def without_positions(value: Any) -> Any:
    """Remove quoted cells from the messages in JSON values, and digits from any with a position.

    >>> without_positions(["2 failed. Not deployed: N61.19876_E10.39876."])
    ['2 failed. Not deployed: N##.#####_E##.#####.']
    """
    if isinstance(value, dict):
        return {key: without_positions(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(without_positions, value))
    if not isinstance(value, str):
        return value
    sentences = re.split(r"(?<=\.\s)(?=[A-Z][a-z])", _QUOTED_CELL.sub(r"\1)", value))
    return "".join(re.sub(r"\d", "#", one) if _may_tell(one) else one for one in sentences)


def _may_tell(sentence: str) -> bool:
    """Hide any id with many digits too, since no list has every way to spell a position."""
    return holds_position(sentence) or (" " in sentence and bool(_LONG_ID.search(sentence)))


def is_a_coordinate(values: Array, lon: FloatArray, lat: FloatArray) -> bool:
    """Whether a column of numbers is the rows' longitude or latitude, to within a kilometre."""
    with np.errstate(invalid="ignore"):
        differences = [
            np.abs(values) - np.abs(lat),
            np.abs(values) - np.abs(lon),
            values - lon % 360,
        ]
        near = [np.abs(difference) < 0.01 for difference in differences]
    return any(rows.sum() > np.isfinite(values).sum() / 2 for rows in near)
