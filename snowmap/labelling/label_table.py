"""The text of labels.csv, read as `calibrate` reads it. Days change in it, and all else stays."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from snowmap.errors import InputError, some
from snowmap.labelling.labels import SNOW_OF, Cells, Key, Label, as_cell
from snowmap.tables.columns import Columns, those_in
from snowmap.tables.dates import read_times
from snowmap.tables.read import Table, delimiter_and_header, table_in
from snowmap.tables.values import amounts, each, folded

_HEADER = ["camera", "date", *Cells._fields]
_Row = list[str]


class LabelTable:
    def __init__(
        self, path: Path, text: str, given: Mapping[str, str], date_format: str | None
    ) -> None:
        """`given` are the user's names for columns. An empty text is a new table."""
        text = text or ",".join(_HEADER)
        named = {name.casefold() for name in given.values()}
        self._delimiter, header = delimiter_and_header(text, named)
        rows = list(csv.reader(io.StringIO(text), delimiter=self._delimiter, skipinitialspace=True))
        self._head, self._body = rows[: header.row + 1], rows[header.row + 1 :]
        table = table_in(path, text, named) if any(map(any, self._body)) else None
        self._at = _places(path, self._head[-1], given)
        for row in self._body:
            if len(row) > 1:  # and so is not a comment or an empty line
                row += [""] * (len(self._head[-1]) - len(row))

        self._rows_of: dict[Key, list[_Row]] = defaultdict(list)
        values = defaultdict(list)
        for number, key, value in _values(table, given, date_format) if table else []:
            self._rows_of[key].append(rows[number - 1])
            values[key].append(value)
        self._keeps_sorted = self._sorted_rows() == self._body
        self.labels = {key: self._label(key, values[key]) for key in values}

        covers = {row.cover for label in self.labels.values() for row in label.rows}
        self.foreign_covers = sorted(c for c in covers if folded(c) not in ("", *SNOW_OF))
        self.disagreements = [
            f"{self.camera(key)} on {key[1]}"
            for key, label in self.labels.items()
            if len(label.rows) == 1 and _stated(label.rows) not in ("", label.cover)
        ]

    def camera(self, key: Key) -> str:
        """A camera's id as the table spells it."""
        return self._rows_of[key][0][self._at["camera"]]

    def _label(self, key: Key, values: list[float]) -> Label:
        """The snow column decides, by majority, since that is what `calibrate` reads."""
        places = [self._at[name] for name in Cells._fields]
        rows = tuple(Cells(*(row[place] for place in places)) for row in self._rows_of[key])
        stated, lead = _stated(rows), values.count(1) - values.count(0)
        if lead > 0:
            return Label("snow", rows)
        if lead < 0:
            return Label("patchy" if stated == "patchy" else "bare", rows)
        return Label("unusable" if stated == "unusable" and 1 not in values else "", rows)

    def put(self, key: Key, camera: str, label: Label) -> None:
        """Fill a day's rows. `camera` is the id to write if the day needs a new row."""
        rows = self._rows_of[key]
        while len(rows) < len(label.rows):
            row = [""] * len(self._head[-1])
            row[self._at["camera"]], row[self._at["date"]] = as_cell(camera), key[1]
            rows.append(row)
            self._body.append(row)
        for number, row in enumerate(list(rows)):
            is_needed = number < len(label.rows)
            for name, cell in (label.rows[number] if is_needed else Cells())._asdict().items():
                row[self._at[name]] = cell
            if not (is_needed or self._has_cells_of_the_users(row)):
                rows.remove(row)
                self._body.remove(row)

    def _has_cells_of_the_users(self, row: _Row) -> bool:
        return any(cell for place, cell in enumerate(row) if place not in self._at.values())

    def _sorted_rows(self) -> list[_Row]:
        return [row for key in sorted(self._rows_of) for row in self._rows_of[key]]

    def text(self) -> str:
        """A table that was sorted by camera and date stays so. Any other grows at its end."""
        writer = csv.writer(text := io.StringIO(), delimiter=self._delimiter, lineterminator="\n")
        writer.writerows(self._head + (self._sorted_rows() if self._keeps_sorted else self._body))
        return text.getvalue()


def _stated(rows: tuple[Cells, ...]) -> str:
    cover = rows[0].cover.strip().casefold()
    return cover if cover in SNOW_OF else ""


def _columns(source: str, names: list[str], given: Mapping[str, str]) -> Columns:
    return Columns(source, names, those_in(names, given), "label")


def _places(path: Path, header: _Row, given: Mapping[str, str]) -> dict[str, int]:
    """Where each of our columns is. Those that are missing are added to the header."""
    names = [name.strip() for name in header]
    columns = _columns(str(path), names, given)
    places = {role: names.index(columns.need(role)) for role in _HEADER[:3]}
    for role in _HEADER[3:]:
        if not (name := columns.named(role)):
            header.append(role)
        places[role] = names.index(name) if name else len(header) - 1
    if len(set(places.values())) < len(places):
        raise InputError(
            f"{path}: snowmap needs the names {some(_HEADER[3:])} for columns of its own.\n"
            "Give the column of the camera, the date or the snow another name."
        )
    return places


def _values(
    table: Table, given: Mapping[str, str], date_format: str | None
) -> list[tuple[int, Key, float]]:
    """Each dated row's number, camera and date, and its snow: 1, 0 or NaN."""
    columns = _columns(table.source, list(table.cells), given)
    days = read_times(table, columns.need("date"), date_format, "label").local_days()
    try:
        snow = amounts(table, columns.need("snow"), None, classes=(), skip=np.isnat(days))
    except InputError as error:
        raise InputError(
            f"{str(error).splitlines()[0]}\nLabelling needs 1, 0 or nothing in that column. "
            "Fix it, or give another --out: calibrate can read several tables."
        ) from None
    ids = each(
        table.cells[columns.need("camera")],
        lambda names: [folded(name).removeprefix("'") for name in names],
    )
    keys = zip(ids.tolist(), days.astype(str).tolist(), strict=True)
    rows = zip(table.cells.index.tolist(), keys, snow.tolist(), strict=True)
    return [(number, key, value) for number, key, value in rows if key[1] != "NaT"]
