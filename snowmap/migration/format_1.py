"""From the state of 0.1.0, which is format 1, to format 2.

That state is a journal of JSON lines. Each line sets or removes records, as
`key: [fingerprint, data, files]`, and lists file moves, which are done if a later line follows.
"""

import json
import re
from base64 import b64decode
from collections.abc import Iterable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import convert, msgpack, structs

from snowmap.archive import Input, MapFacts
from snowmap.archive.listing import FILES, FileFacts, identity, list_rasters, path_of
from snowmap.archive.records import packed
from snowmap.common.bands import SEASON
from snowmap.common.codes import FILL
from snowmap.common.files import Stamp, content_hash, fingerprint, stamp
from snowmap.common.products import Role
from snowmap.incremental import File, Key
from snowmap.incremental.moves import Move
from snowmap.incremental.state import FOLDER, damaged, too_new
from snowmap.incremental.store import ARRAYS, STATE, Found
from snowmap.mapping.areas import ClassAreas
from snowmap.mapping.hidden_pixels import HiddenScores
from snowmap.migration.format_2 import OldRecord, OldState, upgrade
from snowmap.rasters.describe import Description, UsefulLayer
from snowmap.rasters.grid import Grid
from snowmap.report.overview import Overview
from snowmap.run_context import Run
from snowmap.steps.snow_area import AreaDay

JOURNAL, CACHE = f"{FOLDER}/journal.jsonl", f"{FOLDER}/cache"
_SIGNPOST = '{"format_version":2}\n'  # makes 0.1.0 say that a newer snowmap wrote the folder
UNADOPTED = "0.1.0 "  # before a calibration's fingerprint, until a config is found to match it


class _Old(NamedTuple):
    fingerprint: str
    data: Any
    files: dict[str, list[Any]]  # size, time and SHA-256, by name


def read_journal(root: Path) -> Found | None:
    """The state in today's format, or None if the folder has no journal."""
    path = root / JOURNAL
    if not path.exists() or not (text := path.read_bytes()):
        return None
    if text == _SIGNPOST.encode():
        raise damaged(root / STATE)
    try:
        records, moves = _parse(path, text)
        state = upgrade(_Converter(records).new)
    except (ValueError, LookupError, TypeError):
        raise damaged(path) from None
    return Found(state, CACHE, [*moves, Move(CACHE, ARRAYS)], {JOURNAL: _SIGNPOST})


def _parse(path: Path, text: bytes) -> tuple[dict[str, _Old], list[Move]]:
    *whole, last = text.split(b"\n")
    lines = list(map(json.loads, whole))
    try:
        lines.append(json.loads(last))
    except ValueError:
        if not lines:
            raise  # otherwise it is empty, or a kill cut it short and it never happened
    if lines[0]["format_version"] > 1:
        raise too_new(path)
    records = {key: value for line in lines for key, value in line["records"].items()}
    moves = [Move(*move) for move in lines[-1]["moves"]]
    return {key: _Old(*value) for key, value in records.items() if value}, moves


class _Converter:
    """Converts a journal's records. An output that gets no `made_from` will be made again."""

    def __init__(self, old: dict[str, _Old]) -> None:
        self.old, self.new = old, OldState()
        self.stamps: dict[str, Stamp] = {}
        self.looks: dict[object, str] = {}  # with the first file that had each
        self.misread: set[str] = set()  # 0.1.0 took negative marks of cloud for bare ground
        for name, record in old.items():
            if name.startswith("file/"):
                self._file(name.removeprefix("file/"), record)
        for name, record in old.items():
            self._convert(name, record)

    def _convert(self, name: str, old: _Old) -> None:
        data, made_from = old.data, "" if self.misread else old.fingerprint
        add = partial(self._add, old)
        match name.split("/"):
            case ["map", tile, day]:
                self._map(_key(tile, day), old)
            case ["filled" | "two-sided" as kind, tile, day]:
                more = {"settings_hash": data["basis"], "lacked": frozenset(data["from_maps"])}
                add(kind, _key(tile, day), data, ["filled", "age"], made_from, **more)
            case ["season", tile, year]:
                key = Key(tile, int(year))
                add("seasons", key, data, SEASON, made_from, settings_hash=data["settings"])
            case ["extract", day]:
                add("readings", _key("", day), {"scenes": self._readings(data)})
            case ["calibration"]:
                facts = {"document": data["document"], "days_without_rasters": data["unseen"]}
                add("calibration", Key(), facts, old.files, UNADOPTED + old.fingerprint)
            case ["check", "hidden", tile, month]:
                add("hidden pixels", _key(tile, f"{month}-01"), HiddenScores(**data), [], made_from)
            case ["stac", item]:
                _, day, *tiles = item.split("_")
                add("catalogue items", _key("".join(tiles), day), {}, ["item"])
            case ["figure", group, figure]:
                figures = "map figures" if group == "maps" else "accuracy figures"
                add(figures, Key(figure), {}, ["png", "svg"])
            case ["roster", roster]:
                add("site lists", Key(roster), data)
            case ["sample", *path]:
                add("samples", Key("/".join(path)), data)
            case ["overview"]:
                add("overview", Key(), _overview(data))
            case ["demo"]:
                add("demo", Key(), None, old.files)
            case ["flagged"]:
                add("sound series", Key(), data)
            case ["areas"]:
                add(
                    "snow area",
                    Key(),
                    {"days": [], "curves": {}, "zones": 0, "padding": {}},
                    ["table"],
                )
            case ["extracted"]:
                add("extracted", Key(), data, ["table"])
            case ["stac"]:
                add("catalogue", Key(), {}, ["collection"])
            case ["report"]:
                add("report", Key(), {}, ["page"])

    def _add(
        self, old: _Old, kind: str, key: Key, facts: object,
        roles: Iterable[str] = (), made_from: str = "", **more: Any,
    ) -> None:  # fmt: skip
        files = [File(name, Stamp(*stamp), sha) for name, (*stamp, sha) in old.files.items()]
        by_role = dict(zip(roles, files, strict=True))
        record = OldRecord(made_from, files=by_role, facts=msgpack.encode(facts), **more)
        self.new.records.setdefault(kind, {})[key] = record

    def _grid(self, name: str) -> Grid:
        return Grid(*self.old[f"grid/{name}"].data)

    def _input(self, row: list[Any]) -> Input:
        scene, path, rank, production, grid, instrument, simulated = row
        file = identity(path, self.stamps.get(path, Stamp(0, 0)))
        name = path.rpartition("/")[2]
        return Input(scene, name, file, rank, production, self._grid(grid), instrument, simulated)

    def _map(self, key: Key, old: _Old) -> None:
        data = old.data
        facts = MapFacts(
            self._grid(data["grid"]),
            data["trimmings"],
            data["rule"],
            None if "varying" in data["rule"] else float(data["rule"]),
            list(map(self._input, data["inputs"])),
            ClassAreas(*data["areas"][0]),
            packed(np.array(data["areas"])),
            data["water"],
            data["fill"],
        )
        misread = any(path in self.misread for _, path, *_ in data["inputs"])
        was_thawed = data["from_map"] and not data["lost"]
        self._add(
            old, "maps", key, facts, ["snow"], "" if misread or was_thawed else old.fingerprint,
            settings_hash=data["recipe"],
            lacked=frozenset(data["lost"] if data["from_map"] else []),
            arrays=tuple(filter(None, (facts.water, facts.fill))),
        )  # fmt: skip

    def _readings(self, data: dict[str, Any]) -> list[tuple[object, ...]]:
        """A day held only the best reading of each site, and its satellite."""
        codes, ranks = np.frombuffer(b64decode(data["readings"]), np.uint8).reshape(2, -1)
        return [
            (
                source,
                data["roster"],
                np.where(ranks == source.rank, codes, np.uint8(FILL)).tobytes(),
                self._grid(data["grid"]),
            )
            for source in sorted(map(self._input, data["inputs"]), key=lambda source: source.rank)
        ]

    def _file(self, path: str, old: _Old) -> None:
        layers = [
            UsefulLayer(Role[role], day and date.fromisoformat(day), *place)
            for role, day, *place in old.data["layers"]
        ]
        size, time, *_ = re.findall(r"\d+", old.fingerprint)
        stamp = self.stamps[path] = Stamp.of_sums(int(size), int(time))
        # A stamp stood for a file's content, which fails for two files of one name, day and stamp.
        look = path.rpartition("/")[2], stamp, tuple(layer.day for layer in layers)
        content = "" if self.looks.setdefault(look, path) != path else fingerprint(stamp)
        description = Description(layers, product=old.data.get("product"))
        self._add(old, "files", Key(path), FileFacts(description, stamp, content, stamp))
        if old.data.get("survey", {}).get("negative"):
            self.misread.add(path)


def _key(tile: str, day: str) -> Key:
    return Key(tile, date.fromisoformat(day))


def _overview(data: dict[str, Any]) -> Overview:
    same_date = [[row.get(name) for name in AreaDay._fields] for row in data["same_date"]]
    if filling := data.get("filling"):
        filling = filling | {
            "hidden": [filling["hidden"].get(name, 0) for name in HiddenScores._fields],
            "hidden_months": filling["hidden"]["months"],
        }
    changed = {"same_date": same_date, "filling": filling}
    return convert({"satellites": []} | data | changed, Overview)


def hash_rasters(run: Run) -> None:
    """0.1.0 knew a raster by its size and time. Those that are unchanged get a hash."""
    files = run.outputs(FILES).values()
    unhashed = [file for file in files if file.facts.content == fingerprint(file.facts.stamp)]
    listed = {
        (Path(p).name, stamp(p)): p
        for p in list_rasters(run.config)
        if unhashed and Path(p).exists()
    }
    for file in unhashed:
        path, its_stamp = path_of(file.key, run.store.root), file.facts.stamp
        if not (Path(path).exists() and stamp(path) == its_stamp):
            path = listed.get((Path(path).name, its_stamp), "")  # the project may have been moved
        if path:
            facts = msgpack.encode(structs.replace(file.facts, content=content_hash(Path(path))))
            record = structs.replace(file.record, facts=facts)
            run.store.put(FILES.name, file.key, record, with_any_commit=True)
