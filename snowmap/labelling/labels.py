"""One day's label, and the cells that hold it in labels.csv."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from snowmap.common.files import as_text
from snowmap.tables.values import split_source

SNOW_OF = {"bare": "0", "patchy": "0", "snow": "1", "unusable": ""}  # by cover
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
        return bool(self.cover) and split_source(self.rows[0].source)[0] == "accepted"

    def changed_to(
        self, cover: str, photo: str, source: str, of_the_day: Collection[str]
    ) -> "Label":
        """The day with another cover, or with none. What the user wrote in its cells is kept.

        `of_the_day` are the paths of the day's photos, which are the names that may be replaced.
        """
        if not cover:
            photo = source = ""
        may_replace_photo = len(self.rows) == 1 and self.photo in of_the_day
        rows = [
            Cells(
                SNOW_OF.get(cover, ""),
                cover,
                row.photo if row.photo and not may_replace_photo else as_cell(photo),
                "; ".join(filter(None, [source, split_source(row.source)[1]])),
            )
            for row in self.rows or [Cells()]
        ]
        return Label(cover, tuple(rows) if any(map(any, rows)) else ())


def as_cell(name: str) -> str:
    """A name that no spreadsheet takes for a formula, and no reader for a comment."""
    return f"'{name}" if name.startswith("# ") else str(as_text(name))
