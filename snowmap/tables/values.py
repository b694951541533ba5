"""Numbers, snow labels and NDSI, from a column of text."""

import re
from collections.abc import Callable, Iterable, Sequence
from unicodedata import normalize

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array, BoolArray
from snowmap.common.codes import FILL, FLAGS, MOST_NEGATIVE_CODES, decode, is_unit_scale
from snowmap.config import least_in
from snowmap.errors import some
from snowmap.tables.headers import BLANK
from snowmap.tables.read import Table

_WORDS = {
    **dict.fromkeys(["yes", "y", "true", "snow", "present"], 1.0),
    **dict.fromkeys(
        ["no", "n", "false", "no snow", "nosnow", "no_snow", "no-snow", "bare", "absent"], 0.0
    ),
}
_NUMBER = re.compile(
    r"(?P<digits>[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?(?P<unit>%|cm|mm|m|in|°)?"
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_TRACE = "t", "tr", "trace"
_PLACE_THE_NUMBERS = (
    "Put the least number that is snow in its place among the classes, and set snow_from to it, as "
    'in classes = ["patchy", "5", "deep"] with snow_from = 5.'
)
_CODE = re.compile(r"(99+\d|888+|777+)(\.\d)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPACED = re.compile(r"(?<=\d)[ ']\b(?=\d{3}\b)")  # as in 1 250
_FORMULA_ERRORS = {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}


def distinct_texts(column: pd.Series) -> tuple[Array, list[str]]:
    """Each row's place in a list of the column's distinct texts, and that list."""
    index, texts = pd.factorize(column)
    return index, np.asarray(texts, object).tolist()


def each(column: pd.Series, convert: Callable[[list[str]], Sequence[object] | Array]) -> Array:
    """Convert a column's distinct texts, and spread the results over its rows."""
    index, texts = distinct_texts(column)
    spread: Array = np.asarray(convert(texts))[index]
    return spread


def folded(text: object) -> str:
    return " ".join(normalize("NFKC", str(text)).casefold().replace("\u2212", "-").split())


def split_source(cell: str) -> tuple[str, str]:
    """The word that `snowmap label` put in a cell of the source column, and the user's own text.

    >>> split_source("accepted; checked twice"), split_source("field visit")
    (('accepted', 'checked twice'), ('', 'field visit'))
    """
    first, _, rest = cell.partition(";")
    word = folded(first)
    return (word, rest.strip()) if word in ("answered", "accepted") else ("", cell)


def matches(column: pd.Series, values: Iterable[object]) -> Array:
    """Which rows hold one of the values, in any letter case or spelling of a number."""

    def key(value: object) -> object:
        number = _NUMBER.fullmatch(folded(value))
        return float(number["digits"].replace(",", ".")) if number else folded(value)

    wanted = set(map(key, values))
    return each(column, lambda texts: np.array([key(text) in wanted for text in texts], bool))


def numbers(
    table: Table,
    column: str,
    *,
    words: dict[str, float] | None = None,
    parse: Callable[[str], float | None] | None = None,
    skip: BoolArray | None = None,
    remedy: str = "Fix or empty that cell.",
    small: bool = False,
) -> Array:
    """Floats, with NaN for blanks.

    `parse` reads texts that are no number or word. `small` says that values never reach a thousand.
    """
    index, digits = distinct_texts(table.cells[column])
    used = np.ones(len(index), bool) if skip is None else ~skip
    known = dict.fromkeys(BLANK | _FORMULA_ERRORS, np.nan) | (words or {})
    named: dict[int, float] = {}  # by their places among the texts, like the next two
    units: dict[int, str] = {}
    unknown = []
    for place in [
        n for n, text in enumerate(digits) if text in known or not _PLAIN.fullmatch(text)
    ]:
        written, text = digits[place], _SPACED.sub("", folded(digits[place]))
        number = _NUMBER.fullmatch(text)
        digits[place] = number["digits"] if number else "nan"
        if number and number["unit"]:
            units[place] = number["unit"]
        if text in known:
            named[place] = known[text]
        elif not number and parse and (parsed := parse(written)) is not None:
            named[place] = parsed
        elif not number:
            unknown.append(place)

    if (wrong := np.isin(index, unknown) & used).any():
        raise table.error(column, wrong, "holds a value that is not understood", remedy)
    if len(stated := sorted(set(units.values()))) > 1:
        has_unit = np.isin(index, list(units))
        raise table.error(column, has_unit, f"mixes units ({some(stated)})", "Use one unit.")
    if not small:
        _check_separators(table, column, index, digits)

    values = np.array([float(number.replace(",", ".")) for number in digits])
    values[list(named)] = list(named.values())
    return np.where(used, values[index], np.nan)


def _check_separators(table: Table, column: str, index: Array, texts: list[str]) -> None:
    """Refuse a separator always followed by three digits, unless it is known to be the decimal."""
    point_is_decimal = not table.decimal_comma and not any("," in text for text in texts)
    for separator, decimal in ((",", table.decimal_comma), (".", point_is_decimal)):
        marked = [text for text in texts if separator in text]
        if marked and not decimal and all(map(_THOUSANDS.fullmatch, marked)):
            raise table.error(
                column,
                np.array([separator in text for text in texts])[index],
                f'has a "{separator}" that could mark decimals or thousands',
                "Save it without thousands separators.",
            )


def is_sentinel(values: Array) -> Array:
    """-9999 and the like, which stand for a missing value."""
    return (values <= -99) | np.isin(values, [-9, 999, 9999, 99999, 999.9, 9999.9, 32767, 65535])


def depth_codes(depths: Array) -> Array:
    """Values such as 997 or 888 that lie far above all the others, and so are no depths.

    >>> depth_codes(np.array([0, 12, 997])).tolist(), depth_codes(np.array([850, 997])).tolist()
    ([997], [])
    """
    found = np.unique(depths[~np.isnan(depths)])
    like_a_code = np.array([bool(_CODE.fullmatch(f"{value:.10g}")) for value in found], bool)
    return np.asarray(found[like_a_code & (found > 1.5 * found[~like_a_code].max(initial=0))])


def _words(cells: pd.Series, snow_from: float | None) -> dict[str, float]:
    """What words such as T mean in a column: a trace among depths, but true beside F."""
    words, texts = dict(_WORDS), {folded(text) for text in cells.unique()}
    if "f" in texts:
        words |= {"t": 1, "f": 0}
    elif snow_from is not None and any(map(_NUMBER.fullmatch, texts)):
        words |= dict.fromkeys(_TRACE, 0)
    # Among depths, the word "snow" is snow whatever the least depth.
    return {word: value * (snow_from or 1) for word, value in words.items()}


def amounts(
    table: Table, column: str, snow_from: float | None, *, classes: Sequence[str], skip: BoolArray
) -> Array:
    """Labels as numbers: 0 and 1, an amount, or a name's place among `classes`. NaN is no label."""
    cells = table.cells[column]
    words = {folded(name): float(place) for place, name in enumerate(classes)}
    remedy = (
        "If it means no label, add it to missing under [labels]. "
        "For named classes, list them from least to most snow in classes, and set snow_from."
    )
    if not classes:
        vague = matches(cells, ["none"]) & ~skip
        if vague.any():
            raise table.error(column, vague, "could mean no snow or no label", remedy)
    words = dict.fromkeys(_TRACE, 0.0) | words if classes else _words(cells[~skip], snow_from)
    values = numbers(table, column, words=words, skip=skip, remedy=remedy)
    percent = "%" in column or "percent" in column.casefold()
    values[is_sentinel(values) | (percent & (values > 100))] = np.nan
    other = ~(np.isin(values, [0, 1]) | np.isnan(values))
    if snow_from is None and other.any():
        raise table.error(
            column,
            other,
            "is not binary",
            "For depths, percentages or classes, set snow_from under [labels] "
            "(or pass --snow-from) to the least that is snow. "
            "If the value means no label, add it to missing.",
        )
    return values


def with_numbers_classed(
    table: Table, column: str, values: Array, snow_from: float, classes: Sequence[str]
) -> Array:
    """Turn the `amounts` that are numbers, not names, into the places of their classes."""
    names, least = set(map(folded, classes)), _least_of_each(classes)
    is_name = each(table.cells[column], lambda texts: [folded(text) in names for text in texts])
    is_number = ~np.isnan(values) & ~is_name
    if not is_number.any():
        return values
    if snow_from not in least.values():
        raise table.error(column, is_number, "mixes numbers and classes", _PLACE_THE_NUMBERS)
    are_codes = len(classes) > 2 and all(name[0].isdigit() for name in classes)
    are_codes &= bool((np.diff(list(least)) == 1).all())
    if are_codes and (wrong := is_number & (values > max(least))).any():
        remedy = "Add it to classes or, if it means no label, to missing under [labels]."
        raise table.error(column, wrong, "holds a value that is not one of the classes", remedy)
    places = np.array([-1, *least.values()])
    return np.where(is_number, places[np.digitize(values, list(least))], values)


def _least_of_each(classes: Sequence[str]) -> dict[float, int]:
    """The places of the classes whose names hold a number, by that number, if those rise."""
    least = {n: number for n, name in enumerate(classes) if (number := least_in(name)) is not None}
    rises = list(least.values()) == sorted(least.values())
    return {number: place for place, number in least.items()} if rises else {}


def raw_labels(cells: pd.Series, values: Array, classes: Sequence[str]) -> Array:
    """Words and class names as they were typed, and numbers as the `amounts` that they are."""
    is_text = each(cells, lambda texts: [bool(classes) or not re.search(r"\d", t) for t in texts])
    if not (is_text & ~np.isnan(values)).any():
        return values
    return np.where(is_text, cells.to_numpy(object), values)


def ndsi_values(table: Table, column: str, skip: BoolArray | None = None) -> tuple[Array, bool]:
    """NDSI as codes, NaN where absent; and whether it was stored as -1 to 1."""
    values = numbers(table, column, skip=skip, small=True)
    values[np.isin(values, [-999, -9999, -32768, -99999])] = np.nan
    wild = (values > 255) | (values < -100)
    if wild.any():
        raise table.error(
            column,
            wild,
            "is outside 0-255, like the raw NDSI layer, which is not screened for cloud",
            "Use the NDSI_Snow_Cover layer.",
        )
    unit_scale = is_unit_scale(values)
    if not unit_scale:
        _check_whole_scale(table, column, values)
    codes = decode(values, unit_scale=unit_scale)
    return np.where((codes == FILL) & (values != FILL), np.nan, codes), unit_scale


def _check_whole_scale(table: Table, column: str, values: Array) -> None:
    size = np.abs(values)
    if size[size <= 100].max(initial=0) == 1:
        raise table.error(
            column, size == 1, "holds only 0 and 1, so it is not NDSI", "Check the column names."
        )
    negative = values < 0
    as_bytes = values[negative] + 256  # cloud is -6 in a signed byte
    if len(np.setdiff1d(as_bytes, list(FLAGS))) > MOST_NEGATIVE_CODES:
        raise table.error(
            column,
            negative,
            "has many negative values, among which a code for cloud would pass as bare ground",
            "Use the NDSI_Snow_Cover layer. Write any other NDSI from -1 to 1, with cloud empty.",
        )
