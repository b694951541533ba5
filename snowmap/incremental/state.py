"""What an output folder remembers, and the one file that holds it.

The file is replaced whole, so a reader needs no lock and never meets half a change. It is gzipped
MessagePack, and gzip's checksum shows any damage.
"""

import os
from datetime import date
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import DecodeError, Struct, field, msgpack
from zlib_ng import zlib_ng

from snowmap.common.files import Stamp
from snowmap.errors import OutputError

FORMAT_VERSION = 3
FOLDER = ".snowmap"
T = TypeVar("T")
_GZIP = 31  # zlib's code for that format


class Key(NamedTuple):
    """Identifies one output among those of its kind."""

    part: str = ""  # a tile, a figure's name, or the like
    period: date | int | None = None  # a day or a snow year

    @property
    def day(self) -> date:
        if not isinstance(self.period, date):
            raise TypeError(f"{self} is not of a day")
        return self.period


class File(Struct, array_like=True):
    name: str  # from the output folder
    stamp: Stamp
    sha256: str


class Record(Struct, frozen=True):
    """What is stored about one output. `Target` and `Made` explain the fields."""

    made_from: str
    version: int = 1
    settings_hash: str = field(default="", name="basis")
    files: dict[str, File] = {}  # by role
    arrays: tuple[str, ...] = ()
    facts: bytes = msgpack.encode(None)


Records = dict[str, dict[Key, Record]]  # by the name of their kind


class State(Struct):
    records: Records = {}
    # Outputs whose files have left the folder, and may be put back.
    absent: Records = field(default_factory=dict, name="away")
    arrays: dict[str, Stamp] = {}  # each array's size and time when it was last checked
    format_version: int = FORMAT_VERSION


class _Version(Struct):
    format_version: int


def damaged(path: Path) -> OutputError:
    return OutputError(
        f"{path}: the folder's state is damaged. Nothing was changed.\n"
        f"Restore {FOLDER} from a backup. Or move it out of the folder and pass --force, which "
        "makes again what the rasters allow, and moves the rest to superseded/."
    )


def too_new(path: Path) -> OutputError:
    return OutputError(f"{path}: a newer snowmap wrote this folder.\nUpgrade snowmap.")


def read_state(path: Path, layout: type[T]) -> T:
    """Read the file as `layout`, which is `State` or an earlier format's class."""
    try:
        content = zlib_ng.decompress(path.read_bytes(), _GZIP)
        if msgpack.decode(content, type=_Version).format_version > FORMAT_VERSION:
            raise too_new(path)
        return msgpack.decode(content, type=layout)
    except (DecodeError, zlib_ng.error):  # type: ignore[misc]
        raise damaged(path) from None


def write_state(path: Path, state: State) -> None:
    write_durably(path, zlib_ng.compress(msgpack.encode(state), 1, _GZIP))


def write_durably(path: Path, content: bytes) -> None:
    """Write and flush to disk, so that a power cut cannot leave the file empty after a rename."""
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
