"""Find a table's header among titles, other tables and rows of units."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple
from unicodedata import normalize

import pandas as pd

from snowmap.tables.columns import is_known

Rows = Sequence[Sequence[str]]

_VALUE = re.compile(r"[-+]?[.,]?\d")  # the start of a number or a date
# Text in brackets, a line of dashes, or a pattern such as mm/dd/yyyy.
_UNIT = re.compile(r"[(\[].*[)\]]|[-=_ ]{3,}|[ymdhs]{2,4}([-/:. ][ymdhs]{1,4})+", re.IGNORECASE)
_TWO_NUMBERS = re.compile(r"\d\D+\d")  # as in N61.5 or Jan 5 2018
_MOST_UNIT_ROWS, _ROWS_TO_COMPARE = 3, 20
BLANK = {"", "-", "--", "\u2013", "\u2014", ".", "?", "na", "n/a", "#n/a", "nan", "null", "none"}


class Header(NamedTuple):
    score: tuple[int, int, int]  # higher for a row that looks more like a header
    row: int
    names: list[str]


def find_delimiter(lines: Sequence[str], named: set[str], role: str) -> tuple[str, Header]:
    """The delimiter that gives the best header, and that header.

    Where no name is known, it is the one that gives the most cells in rows as long as the header.
    """
    headers, merits = {}, {}
    for delimiter in "\t;,|":  # a comma may also be a decimal mark, so it loses a tie
        rows = [_split(line, delimiter) for line in lines]
        header = headers[delimiter] = find_header(rows, named, role)
        width = len(header.names)
        cells = sum(width for row in rows[header.row :] if len(row) == width)
        merits[delimiter] = header.score, cells
    best = max(merits, key=lambda delimiter: merits[delimiter])
    return best, headers[best]


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # one enormous field: this is not the delimiter
        return []


def find_header(rows: Rows, named: set[str], role: str) -> Header:
    """The first row that looks most like a header. `named` are names that the user gave."""
    best, best_words = Header((0, 0, 0), 0, []), 0
    start, plain_rows = _end_of_preamble(rows, named, role), 0
    for number, row in enumerate(rows[start:], start):
        names = [normalize("NFC", cell).strip() for cell in row]
        filled = [name for name in names if name]
        known = {name.casefold() for name in filled if name.casefold() in named or is_known(name)}
        if known == {"snow"} and len(best.names) == len(names):
            known = set()  # it holds a label, so it is a row of data
        comment = bool(filled) and filled[0].startswith("#") and len(filled[0]) > 1
        wide = len(filled) > 1
        plain = wide and not comment
        score = (len(known) if wide else 0), plain, (len(filled) if known else 0)
        words = len(filled) if plain and not _has_values(filled) else 0
        if (score, words) > (best.score, best_words):
            best, best_words = Header(score, number, names), words
        if plain:
            plain_rows += 1
        if plain_rows > 50:
            break
    return best


def _has_values(row: Sequence[str]) -> bool:
    return any(_VALUE.match(cell.strip()) for cell in row)


def _end_of_preamble(rows: Rows, named: set[str], role: str) -> int:
    """Where the table starts, if there are others above it.

    It is the first with columns for both `role` and dates, or else for either, or else the longest.
    """
    lengths, start, with_either = Counter[int](), 0, []
    for is_filled, numbers in groupby(range(len(rows)), lambda n: bool("".join(rows[n]).strip())):
        if not is_filled:
            continue
        block = list(numbers)
        for number in block:
            names = [name.strip() for name in rows[number] if name.strip()]
            if _has_values(names):
                lengths[start] += 1
            elif len(names) > 1:
                has_role = any(name.casefold() in named or is_known(name, role) for name in names)
                has_date = any(is_known(name, "date") for name in names)
                if has_role and has_date:
                    return number
                if has_role or has_date:
                    with_either.append(block[0])
                if not _has_values(rows[block[0]]):
                    start = block[0]
    return with_either[0] if with_either else max(lengths, key=lengths.__getitem__, default=0)


def count_unit_rows(cells: pd.DataFrame) -> int:
    """The rows right under a header that give its units, or rule it off."""
    top = cells.head(_MOST_UNIT_ROWS + _ROWS_TO_COMPARE).to_numpy(object).tolist()
    count = 0
    while count < min(_MOST_UNIT_ROWS, len(top) - 1) and _is_of_units(top[count], top[count + 1 :]):
        count += 1
    return count


def _is_of_units(row: Sequence[str], below: Rows) -> bool:
    """Whether each cell of a row looks like a unit, or is a word above a column of numbers."""
    words = {place: cell for place, cell in enumerate(row) if cell.casefold() not in BLANK}
    if not words or _has_values(row):
        return False
    return all(
        _UNIT.fullmatch(cell)
        or (not _TWO_NUMBERS.search(cell) and any(_VALUE.match(other[place]) for other in below))
        for place, cell in words.items()
    )
