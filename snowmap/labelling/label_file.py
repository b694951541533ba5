"""Read labels.csv as `calibrate` does, and change days in it while keeping all else."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from snowmap.common.files import as_text, read_text
from snowmap.errors import InputError, OutputError, some
from snowmap.labelling.storage import replace_file
from snowmap.tables.columns import Columns, those_in
from snowmap.tables.dates import read_times
from snowmap.tables.headers import find_delimiter
from snowmap.tables.read import Table, table_in
from snowmap.tables.values import amounts, each, folded

SNOW_OF = {"bare": "0", "patchy": "0", "snow": "1", "unusable": ""}  # by cover
_HEADER = ["camera", "date", "snow", "cover", "photo", "source"]
Key = tuple[str, str]  # a camera's folded id, and an ISO date


class Cells(NamedTuple):
    """The cells of a row that an answer fills, as they are written."""

    snow: str = ""
    cover: str = ""
    photo: str = ""
    source: str = ""


class Label(Struct, frozen=True, array_like=True, gc=False):
    """What the file says of one day. A day that was labelled elsewhere can have several rows."""

    cover: str = ""  # empty if the day has no label
    rows: tuple[Cells, ...] = ()

    @property
    def photo(self) -> str:
        return self.rows[0].photo.removeprefix("'") if self.rows else ""

    @property
    def is_accepted(self) -> bool:
        return bool(self.cover) and self.rows[0].source.strip().casefold() == "accepted"

    def changed_to(self, cover: str, photo: str, source: str) -> "Label":
        if not cover:
            return Label()
        photos = [row.photo for row in self.rows] if len(self.rows) > 1 else [as_cell(photo)]
        return Label(cover, tuple(Cells(SNOW_OF[cover], cover, name, source) for name in photos))


def as_cell(name: str) -> str:
    """A name that no spreadsheet takes for a formula, and no reader for a comment."""
    return f"'{name}" if name.startswith("# ") else str(as_text(name))


class LabelFile:
    def __init__(self, path: Path, columns: Mapping[str, str], date_format: str | None) -> None:
        self.path, self._given, self._date_format = path, columns, date_format
        self.labels: dict[Key, Label] = {}
        self.notes: list[str] = []
        self._content: bytes | None = None  # the bytes that all the rest was read from

    def refresh(self) -> bool:
        """Read the file if it has changed, and say whether it had."""
        content = self._bytes()
        if content == self._content:
            return False
        self._read(read_text(self.path) if content.strip() else "")
        self._content = content
        # Excel shows UTF-8 rightly only after a byte order mark, so its files get one back.
        is_from_excel = {"\ufeff", "\ufffd"} & set(content.decode(errors="replace"))
        self._encoding = "utf-8-sig" if is_from_excel else "utf-8"
        return True

    def _bytes(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _read(self, text: str) -> None:
        text = text or ",".join(_HEADER)
        named = {name.casefold() for name in self._given.values()}
        delimiter, header = find_delimiter(text.split("\n")[:2000], named, "snow")
        records = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
        head, body = records[: header.row + 1], records[header.row + 1 :]
        table = table_in(self.path, text, named) if any(map(any, body)) else None
        places = self._places(head[-1])
        for record in body:
            record += [""] * (len(head[-1]) - len(record))
        rows, values = defaultdict(list), defaultdict(list)
        for number, key, value in self._values(table) if table else []:
            rows[key].append(records[number - 1])
            values[key].append(value)

        # Nothing below can fail, so a file that cannot be read leaves the last good one in use.
        self._delimiter, self._head, self._body, self._at = delimiter, head, body, places
        self._rows: dict[Key, list[list[str]]] = dict(rows)
        in_order = [record for key in sorted(rows) for record in rows[key]]
        self._is_sorted = in_order == [record for record in body if any(record)]
        self.labels = {key: self._label(rows[key], values[key]) for key in rows}
        self.notes = self._disagreements()

    def _columns(self, names: list[str]) -> Columns:
        return Columns(str(self.path), names, those_in(names, self._given), "label")

    def _places(self, header: list[str]) -> dict[str, int]:
        """Where each of our columns is. Those that are missing are added to the header."""
        names = [name.strip() for name in header]
        columns = self._columns(names)
        places = {role: names.index(columns.need(role)) for role in _HEADER[:3]}
        for role in _HEADER[3:]:
            if not (name := columns.named(role)):
                header.append(role)
            places[role] = names.index(name) if name else len(header) - 1
        if len(set(places.values())) < len(places):
            raise InputError(
                f"{self.path}: snowmap needs the names {some(_HEADER[3:])} for columns of its own."
                "\nGive the column of the camera, the date or the snow another name."
            )
        return places

    def _values(self, table: Table) -> list[tuple[int, Key, float]]:
        """Each dated row's number, camera and date, and its snow: 1, 0 or NaN."""
        columns = self._columns(list(table.cells))
        days = read_times(table, columns.need("date"), self._date_format, "label").local_days()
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

    def _label(self, records: list[list[str]], values: list[float]) -> Label:
        """The snow column decides, by majority, since that is what `calibrate` reads."""
        rows = tuple(Cells(*(record[self._at[n]] for n in Cells._fields)) for record in records)
        stated, lead = rows[0].cover.strip().casefold(), values.count(1) - values.count(0)
        if lead > 0:
            return Label("snow", rows)
        if lead < 0:
            return Label("patchy" if stated == "patchy" else "bare", rows)
        return Label("unusable" if stated == "unusable" and 1 not in values else "", rows)

    def _disagreements(self) -> list[str]:
        days = [
            " on ".join(key)
            for key, label in self.labels.items()
            if len(label.rows) == 1
            and label.rows[0].cover.strip().casefold() in SNOW_OF.keys() - {label.cover}
        ]
        note = f"{self.path.name}: snow and cover disagree for {some(days)}. Only snow counts."
        return [note] if days else []

    def check_cover_is_ours(self) -> None:
        """Refuse a column of that name which holds something else, such as the vegetation."""
        values = {row.cover for label in self.labels.values() for row in label.rows}
        if foreign := sorted(value for value in values if folded(value) not in ("", *SNOW_OF)):
            raise InputError(
                f'{self.path}: the column "cover" holds {some(foreign)}, and snowmap writes '
                f"{some(SNOW_OF)} there.\nRename that column, or fix those cells."
            )

    def write(self, labels: Mapping[Key, Label], names: Mapping[Key, str]) -> None:
        """Change some days. `names` are their cameras' ids, as they should be spelled."""
        self._check_is_free()
        content, self._content = self._content, None  # so that it is read again after a failure
        for key, label in labels.items():
            self._put(key, names[key], label)
        body = self._body
        if self._is_sorted:
            body = [record for key in sorted(self._rows) for record in self._rows[key]]
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self._delimiter, lineterminator="\n")
        writer.writerows([*self._head, *filter(any, body)])
        if self._bytes() != content:
            raise OutputError(f"Another program is changing {self.path.name}.")
        replace_file(self.path, written := text.getvalue().encode(self._encoding))
        self._content = written
        self.labels |= labels

    def _check_is_free(self) -> None:
        """A spreadsheet that has the file open would later save its old copy over ours."""
        for name in f".~lock.{self.path.name}#", f"~${self.path.name}":
            if self.path.with_name(name).exists():
                raise OutputError(
                    f"{self.path.name} is open in a spreadsheet program. Close it there. "
                    f"If it is not open, delete the hidden file {name} beside it."
                )
        if self.path.exists():
            self.path.open("r+b").close()  # fails if it is read-only, or open in Excel on Windows

    def _put(self, key: Key, camera: str, label: Label) -> None:
        records = self._rows.setdefault(key, [])
        while len(records) < len(label.rows):
            record = [""] * len(self._head[-1])
            record[self._at["camera"]], record[self._at["date"]] = as_cell(camera), key[1]
            records.append(record)
            self._body.append(record)
        for number, record in enumerate(records):
            cells = label.rows[number] if number < len(label.rows) else Cells()
            for name, cell in cells._asdict().items():
                record[self._at[name]] = cell
        # A row that is no longer needed goes, unless it holds something of the user's.
        for record in records[len(label.rows) :]:
            if not any(cell for n, cell in enumerate(record) if n not in self._at.values()):
                record.clear()
        records[:] = filter(None, records)
