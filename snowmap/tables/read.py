"""CSV, TSV and workbooks as people save them, read as text with their own row numbers."""

import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from snowmap.common.files import read_text, require
from snowmap.errors import InputError, some
from snowmap.tables.columns import is_known
from snowmap.tables.headers import Header, count_unit_rows, find_delimiter, find_header

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
TABLES = WORKBOOKS | {".csv", ".tsv", ".txt", ".tab", ".gz"}
MAX_BYTES, MAX_WORKBOOK_BYTES = 2_000_000_000, 200_000_000
MAX_ROWS, MAX_COLUMNS = 20_000_000, 20_000
_HEADER_WITHIN = 2000  # station reports start with a comment line for each station


@dataclass(frozen=True)
class Table:
    source: str
    cells: pd.DataFrame  # stripped text, indexed by the row number that a spreadsheet shows
    decimal_comma: bool = False  # its delimiter is a semicolon, so a comma is a decimal mark
    units: Mapping[str, str] = field(default_factory=dict)  # by column, from rows under the header

    @classmethod
    def of(cls, frame: pd.DataFrame, source: str = "the table") -> "Table":
        """Make one from a DataFrame. Its first row is numbered 2, as under a header."""
        cells = pd.DataFrame({n: _as_text(frame.iloc[:, n]) for n in range(frame.shape[1])})
        cells.columns, cells.index = [str(name) for name in frame.columns], range(2, len(frame) + 2)
        return cls(source, cells)

    def error(self, column: str, wrong: Any, problem: str, remedy: str) -> InputError:
        """An error about the first of the rows that are `wrong`."""
        cells = self.cells[column][wrong]
        others = f", and {len(cells) - 1:,} more" if len(cells) > 1 else ""
        return InputError(
            f'{self.source}: column "{column}" {problem} (row {cells.index[0]}: '
            f"{cells.iloc[0]}{others}).\n{remedy}"
        )


def read_table(
    path: Path, named: Iterable[str] = (), sheet: str | None = None, role: str = "snow"
) -> Table:
    """Read a table. `named` are names in its header. A workbook's sheet must have `role`."""
    workbook = require(path).suffix.lower() in WORKBOOKS
    limit = MAX_WORKBOOK_BYTES if workbook else MAX_BYTES
    if path.is_dir():
        raise InputError(f"{path}: this is a folder.\nGive the table itself.")
    if path.stat().st_size > limit:
        raise _too_large(path, f"{limit:,} bytes")
    names = {name.strip().casefold() for name in named}
    if workbook:
        return _tidy(path, *_read_workbook(path, names, sheet, role))
    return table_in(path, read_text(path), names, role)


def table_in(path: Path, text: str, names: set[str], role: str = "snow") -> Table:
    """Read the text of a CSV file. `names` are names in its header, in lower case."""
    if text.count("\n") > MAX_ROWS:
        raise _too_large(path, f"{MAX_ROWS:,} rows")
    if "\0" in text:
        raise InputError(f"{path}: the file holds NUL bytes, so it is damaged.\nSave it again.")
    delimiter, header = delimiter_and_header(text, names, role)
    body = _read_body(path, text, delimiter, header.row, len(header.names))
    table = _tidy(path, header.names, body)
    return replace(table, decimal_comma=delimiter == ";")


def delimiter_and_header(text: str, names: set[str], role: str = "snow") -> tuple[str, Header]:
    return find_delimiter(list(islice(io.StringIO(text), _HEADER_WITHIN)), names, role)


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(
        f"{path}: the table is past the limit of {limit}.\nSplit it into several files."
    )


def _read_body(path: Path, text: str, delimiter: str, start: int, width: int) -> pd.DataFrame:
    if width > MAX_COLUMNS:
        raise _too_large(path, f"{MAX_COLUMNS:,} columns")
    body = "".join(text.split("\n", start + 1)[start + 1 :])
    # Add a wide blank first row, so that pandas does not take a long row's first cell as an index.
    spare = delimiter * (width + 3) + "\n"
    try:
        cells = pd.read_csv(
            io.BytesIO((spare + body).encode()), sep=delimiter, header=None, dtype=object,
            na_filter=False, skip_blank_lines=False, skipinitialspace=True,
        )  # fmt: skip
    except pd.errors.ParserError as error:
        detail = re.sub(r"(line|row) (\d+)", lambda m: f"row {int(m[2]) + start}", str(error))
        raise InputError(
            f"{path}: a row has too many fields, or a quote is not closed "
            f"({detail.split('error: ')[-1].strip()}).\n"
            "Fix that row, or save the table again from a spreadsheet."
        ) from None
    cells.index += start + 1
    return cells.iloc[1:]


def _read_workbook(
    path: Path, named: set[str], sheet: str | None, role: str
) -> tuple[list[str], pd.DataFrame]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        book = CalamineWorkbook.from_path(str(path))
        if sheet and sheet not in book.sheet_names:
            raise InputError(
                f'{path}: there is no sheet "{sheet}".\nIt has {some(book.sheet_names)}.'
            )
        for name in [sheet] if sheet else book.sheet_names:
            page = book.get_sheet_by_name(name)
            rows = page.to_python(skip_empty_area=False) if page.height else []
            sheets[name] = [list(map(_cell, row)) for row in rows]
    except CalamineError as error:
        raise InputError(f"{path}: not a readable workbook ({error}).\nSave it again.") from None
    headers = {
        name: find_header(rows[:_HEADER_WITHIN], named, role) for name, rows in sheets.items()
    }
    best = _likeliest_sheets(headers, named, role)
    if len(best) > 1:
        raise InputError(
            f"{path}: the sheets {some(best)} could each be the table.\n"
            'Say which with sheet = "..." in the config, or save it as a file of its own.'
        )
    header = headers[best[0]]
    body = pd.DataFrame(sheets[best[0]][header.row + 1 :])
    body.index += header.row + 2  # a spreadsheet counts from 1
    return header.names, body


def _likeliest_sheets(headers: dict[str, Header], named: set[str], role: str) -> list[str]:
    tests: list[Callable[[str], bool]] = [
        lambda name: is_known(name, role),
        lambda name: name.casefold() in named,
        lambda name: is_known(name, "date"),  # wide tables have no snow column
        is_known,
    ]
    for test in tests:
        if fitting := [sheet for sheet in headers if any(map(test, headers[sheet].names))]:
            return fitting
    return [sheet for sheet in headers if headers[sheet].names] or list(headers)[:1]


def _cell(value: object) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return f"{value:.0f}" if whole else str(value)


def _as_text(column: pd.Series) -> pd.Categorical:
    """Stripped text, held once for each distinct value."""
    if column.dtype == object and infer_dtype(column) != "string":
        column = column.map(_cell, "ignore")  # so that True and 1 stay different values
    index, values = pd.factorize(column)
    # pandas spells times far sooner than Python, but would leave out a clock that is all midnight.
    has_clock = isinstance(values, pd.DatetimeIndex) and not values.is_normalized
    is_text = has_clock or infer_dtype(values) == "string"
    spelt = values.astype(str).tolist() if is_text else map(_cell, values)
    texts = [*(normalize("NFC", text).strip() for text in spelt), ""]
    places, distinct = pd.factorize(np.array(texts, object))
    return pd.Categorical.from_codes(places[index], pd.Index(distinct, object))


def _tidy(path: Path, header: list[str], body: pd.DataFrame) -> Table:
    """Name the columns, and leave out units, empty rows, comments and repeats of the header."""
    cells = Table.of(body).cells.set_axis(body.index)
    if len(header) > 1 and not cells.empty:
        header = [header[0].removeprefix("#").strip() or header[0], *header[1:]]
        filled = cells != ""
        first = cells.iloc[:, 0]
        one_cell = filled.sum(axis=1) == 1
        marked = [text for text in first.cat.categories.tolist() if text.startswith("#")]
        spaced = [text for text in marked if text.startswith("# ")]
        comment = first.isin(spaced) | (first.isin(marked) & one_cell)
        repeat = (first == header[0]) & (cells.iloc[:, 1] == header[1])
        cells = cells[filled.any(axis=1) & ~comment & ~repeat]
    if len(header) < 2 or cells.empty:
        raise InputError(
            f"{path}: no table was found.\n"
            "It needs a row of two or more column names, and rows under it."
        )
    beyond = (cells.iloc[:, len(header) :] != "").any(axis=1)
    if beyond.any():
        raise InputError(
            f"{path}: row {beyond.idxmax()} has more fields than the header.\n"
            "Put quotes around values that hold a comma, "
            "or save the table again from a spreadsheet."
        )
    cells, unit_rows = cells.iloc[:, : len(header)], count_unit_rows(cells)
    units = [" ".join(column).strip() for column in cells.head(unit_rows).to_numpy(object).T]
    # A heading that spans several columns is told apart by the words under it.
    if unit_rows:
        spans = [header.count(name) > 1 for name in header]
        header = [
            f"{name} {units[n]}".strip() if spans[n] else name for n, name in enumerate(header)
        ]
    cells = cells.iloc[unit_rows:].set_axis(header, axis=1)
    return Table(str(path), cells, units=dict(zip(header, units, strict=True)))
