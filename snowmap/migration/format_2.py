"""From the state of 0.2.0, which is format 2, to format 3."""

from typing import Any

from msgspec import Struct, convert, field, msgpack
from msgspec.structs import replace

from snowmap.archive.frozen import EVER_FROZEN
from snowmap.archive.listing import FILES, identity
from snowmap.archive.records import MAPS, READINGS, Input
from snowmap.common.files import Stamp
from snowmap.common.products import SATELLITES, Product
from snowmap.incremental import Key
from snowmap.incremental.state import Record, Records, State
from snowmap.steps.calibrate import CALIBRATION
from snowmap.steps.readings import SITE_LISTS

UNFINISHED = "unfinished migration"  # a record that stays until a config has been seen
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
    absent: Records = field(default_factory=dict, name="away")
    arrays: dict[str, Stamp] = {}


def upgrade(old: OldState) -> State:
    records: Records = {
        kind: dict(of) for kind, of in old.records.items() if kind not in _WITHDRAWN
    }
    records[EVER_FROZEN.name] = {Key(): Record("", facts=msgpack.encode(_ever_frozen(old)))}
    records[UNFINISHED] = {Key(): Record("")}
    _upgrade_readings(old, records)
    for stored in (records, old.absent):
        for key, record in stored.get(CALIBRATION.name, {}).items():
            stored[CALIBRATION.name][key] = _with_every_key(record)
    return State(records, old.absent, old.arrays)


def _upgrade_readings(old: OldState, records: Records) -> None:
    """A list of sites now holds its grid: that of its scene or, from 0.1.0, a fourth field."""
    lists, days = records.pop(SITE_LISTS.name, {}), records.get(READINGS.name, {})
    for key, record in days.items():
        scenes = _facts(record)["scenes"]
        for source, name, _, *named_on in scenes:
            if old_list := lists.pop(Key(name), None):
                grid = next(filter(None, named_on), None) or convert(source, Input).grid
                facts = msgpack.encode([grid, _facts(old_list)])
                records.setdefault(SITE_LISTS.name, {})[Key(name)] = Record("", facts=facts)
        facts = msgpack.encode({"scenes": [scene[:3] for scene in scenes]})
        # A day that lacked a raster is read again, since that may have come back.
        made_from = "" if old.records[READINGS.name][key].lacked else record.made_from
        days[key] = replace(record, made_from=made_from, facts=facts)


def _with_every_key(calibration: Record) -> Record:
    """One of 0.1.0 named its satellites but no products, and gave all its intervals one unit."""
    facts = _facts(calibration)
    document = facts["document"]
    ranks = [list(SATELLITES.values()).index(name) for name in document["satellites"]]
    products = [Product.of("", rank) for rank in ranks] or [
        Product(None, None, document["instrument"])
    ]
    document.setdefault("products", [product._asdict() for product in products])
    for held_out in (document["held_out"], *document["held_out_by"].values()):
        for key in ("unit", "units"):
            held_out.setdefault(key, document["intervals"][key])
    return replace(calibration, facts=msgpack.encode(facts))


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
