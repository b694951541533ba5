"""From the state of 0.2.0, which is format 2, to format 3."""

from typing import Any

from msgspec import Struct, msgpack

from snowmap.archive.frozen import EVER_FROZEN
from snowmap.archive.listing import FILES, identity
from snowmap.archive.records import MAPS
from snowmap.build import Key
from snowmap.build.state import Record, Records, State
from snowmap.files import Stamp

# Kinds of record that nothing reads any longer.
_WITHDRAWN = {
    "holes",
    "layouts",
    "dips",
    "lists of pixels",
    "dated pixels",
    "filled against labels",
}


class OldRecord(Record, frozen=True):
    lacked: frozenset[str] = frozenset()  # the frozen inputs or days that it was made from


class OldState(Struct):
    records: dict[str, dict[Key, OldRecord]] = {}
    away: Records = {}
    arrays: dict[str, Stamp] = {}


def upgrade(old: OldState) -> State:
    records: Records = {
        kind: dict(of) for kind, of in old.records.items() if kind not in _WITHDRAWN
    }
    records[EVER_FROZEN.name] = {Key(): Record("", facts=msgpack.encode(_ever_frozen(old)))}
    return State(records, old.away, old.arrays)


def _ever_frozen(old: OldState) -> list[str]:
    """The ids of the scenes whose maps have stood in for them in some output."""
    lacked = {name for of in old.records.values() for one in of.values() for name in one.lacked}
    files = old.records.get(FILES.name, {}).items()
    present = {identity(key.part, _facts(record)["edition"]) for key, record in files}
    return [
        source.id
        for key, record in old.records.get(MAPS.name, {}).items()
        for source in msgpack.decode(record.facts, type=MAPS.facts).inputs
        if source.id in lacked or (str(key.day) in lacked and source.file not in present)
    ]


def _facts(record: Record) -> Any:
    return msgpack.decode(record.facts)
