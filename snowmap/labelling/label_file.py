"""labels.csv on the disk, where other programs may change it or hold it open."""

from collections.abc import Collection, Mapping
from pathlib import Path

from snowmap.common.files import text_and_encoding
from snowmap.errors import InputError, OutputError, some
from snowmap.labelling.label_table import LabelTable
from snowmap.labelling.labels import SNOW_OF, Key, Label
from snowmap.labelling.storage import replace_file
from snowmap.tables.values import folded

_NO_LABEL = Label()


class LabelFile:
    def __init__(self, path: Path, columns: Mapping[str, str], date_format: str | None) -> None:
        self.path, self._columns, self._date_format = path, columns, date_format
        self._table, self._encoding = LabelTable(path, "", {}, None), "utf_8"
        self._content = b""  # as it was last read or written
        self._cameras: dict[str, str] = {}  # each id as it is spelled, by its folded form

    def label(self, key: Key) -> Label:
        return self._table.labels.get(key, _NO_LABEL)

    def refresh(self) -> bool:
        """Read the file if it has changed, and say whether it had."""
        content = self._bytes()
        if content == self._content:
            return False
        text, encoding = text_and_encoding(self.path) if content.strip() else ("", "utf_8")
        table = LabelTable(self.path, text, self._columns, self._date_format)
        self._table, self._encoding, self._content = table, encoding, content
        self._cameras = {key[0]: table.camera(key) for key in table.labels}
        return True

    def _bytes(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def notes(self, cameras: Collection[str]) -> list[str]:
        """What looks wrong in the file. `cameras` are those that have photos."""
        name, notes, with_photos = self.path.name, [], set(map(folded, cameras))
        if days := self._table.disagreements:
            notes.append(f"{name}: snow and cover disagree for {some(days)}. Only snow counts.")
        unknown = [spelled for key, spelled in self._cameras.items() if key not in with_photos]
        unlabelled = [camera for camera in cameras if folded(camera) not in self._cameras]
        if unknown and unlabelled:
            notes.append(
                f"{name} has labels for cameras with no photos ({some(unknown)}), and had none "
                f"for {some(unlabelled)}. If these are the same cameras, spell their ids alike. "
                "A spreadsheet can change an id such as 007 to 7."
            )
        return notes

    def check_cover_is_ours(self) -> None:
        """Refuse a column of that name which holds something else, such as the vegetation."""
        if foreign := self._table.foreign_covers:
            raise InputError(
                f'{self.path}: the column "cover" holds {some(foreign)}, and snowmap writes '
                f"{some(SNOW_OF)} there.\nRename that column, or fix those cells."
            )

    def write(self, labels: Mapping[Key, Label], cameras: Mapping[Key, str]) -> None:
        """Change some days. `cameras` are their ids, as they should be spelled.

        After a failure, the same days must be given again, since the table keeps their new cells.
        """
        self.check_cover_is_ours()
        self._check_is_free()
        for key, label in labels.items():
            self._table.put(key, cameras[key], label)
        try:
            content = self._table.text().encode(self._encoding)
        except UnicodeEncodeError:
            raise OutputError(
                f"The encoding of {self.path.name} lacks a letter in a camera's or a photo's "
                'name. Save the file as UTF-8. In Excel, choose "CSV UTF-8".'
            ) from None
        if self._bytes() != self._content:
            raise OutputError(f"Another program is changing {self.path.name}.")
        replace_file(self.path, content)
        self._content = content
        self._table.labels |= labels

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
