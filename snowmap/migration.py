"""Open an output folder that snowmap 0.1.0 wrote. No other code knows its format.

Its state is a journal of JSON lines. Each line sets or removes records, as
`key: [fingerprint, data, files]`, and lists file moves, which are done if a later line follows.
"""

import json
import os
import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import convert, msgpack

from snowmap.archive.listing import FileFacts, identity
from snowmap.archive.records import Input, MapFacts
from snowmap.bands import SEASON
from snowmap.build.builder import Builder
from snowmap.build.moves import Move
from snowmap.build.state import FOLDER, File, Key, Record, State, damaged, too_new
from snowmap.build.store import ARRAYS, STATE, Found
from snowmap.codes import FILL
from snowmap.config import Config
from snowmap.files import Stamp, fingerprint, read_text, sha256
from snowmap.products import Role
from snowmap.rasters.describe import Description, UsefulLayer
from snowmap.rasters.grid import Grid
from snowmap.report.overview import AreaDay, HiddenScores, Overview
from snowmap.request import Request
from snowmap.stages.calibration import settings_fingerprint
from snowmap.stages.readings import SceneReadings

JOURNAL, CACHE = f"{FOLDER}/journal.jsonl", f"{FOLDER}/cache"
_SIGNPOST = '{"format_version":2}\n'  # makes 0.1.0 say that a newer snowmap wrote the folder
_UNADOPTED = "0.1.0 "  # before a calibration's fingerprint, until a config is found to match it
_DEEPEST = 12  # folders


class _Old(NamedTuple):
    fingerprint: str
    data: Any
    files: dict[str, list[Any]]  # size, time and SHA-256, by name


def migrate(root: Path) -> Found | None:
    """The state in today's format, or None if the folder has no journal."""
    path = root / JOURNAL
    if not path.exists() or not (text := path.read_bytes()):
        return None
    if text == _SIGNPOST.encode():
        raise damaged(root / STATE)
    try:
        records, moves = _read_journal(path, text)
        state = _Converter(records).state()
    except (ValueError, LookupError, TypeError):
        raise damaged(path) from None
    return Found(state, CACHE, [*moves, Move(CACHE, ARRAYS)], {JOURNAL: _SIGNPOST})


def _read_journal(path: Path, text: bytes) -> tuple[dict[str, _Old], list[Move]]:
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


@dataclass
class _Converter:
    """An empty `made_from` has an output made again. What is only a cache is left behind."""

    old: dict[str, _Old]

    def __post_init__(self) -> None:
        self.new = State()
        files = {key[5:]: file for key, file in self.old.items() if key.startswith("file/")}
        self.versions = {
            path: Stamp(*map(int, re.findall(r"\d+", file.fingerprint)[:2]))
            for path, file in files.items()
        }
        # 0.1.0 took negative marks of cloud for bare ground.
        self.misread = {
            p for p, file in files.items() if file.data.get("survey", {}).get("negative")
        }

    def state(self) -> State:
        for name, old in self.old.items():
            match name.split("/"):
                case ["map", tile, day]:
                    self._map(Key(tile, date.fromisoformat(day)), old)
                case ["filled" | "two-sided" as kind, tile, day]:
                    self._add(
                        kind, Key(tile, date.fromisoformat(day)), old, old.data, ["filled", "age"],
                        made_from="" if self.misread else old.fingerprint,
                        basis=old.data["basis"], lacked=frozenset(old.data["from_maps"]),
                    )  # fmt: skip
                case ["season", tile, year]:
                    self._add(
                        "seasons", Key(tile, int(year)), old, old.data, list(SEASON),
                        made_from=old.fingerprint, basis=old.data["settings"],
                    )  # fmt: skip
                case ["extract", day]:
                    readings = {"scenes": self._readings(old.data)}
                    self._add("readings", Key(period=date.fromisoformat(day)), old, readings)
                case ["calibration"]:
                    facts = {
                        "document": old.data["document"],
                        "days_without_rasters": old.data["unseen"],
                    }
                    made_from = _UNADOPTED + old.fingerprint
                    self._add(
                        "calibration", Key(), old, facts, list(old.files), made_from=made_from
                    )
                case ["check", "hidden", tile, month] if not self.misread:
                    key, scores = (
                        Key(tile, date.fromisoformat(f"{month}-01")),
                        HiddenScores(**old.data),
                    )
                    self._add("hidden pixels", key, old, scores, made_from=old.fingerprint)
                case ["file", *path]:
                    self._file("/".join(path), old)
                case ["stac", item]:
                    _, day, *tiles = item.split("_")
                    key = Key("".join(tiles), date.fromisoformat(day))
                    self._add("catalogue items", key, old, {}, ["item"])
                case ["figure", group, figure]:
                    figures = "map figures" if group == "maps" else "accuracy figures"
                    self._add(figures, Key(figure), old, {}, ["png", "svg"])
                case ["roster", roster]:
                    self._add("site lists", Key(roster), old, old.data)
                case ["sample", *path]:
                    self._add("samples", Key("/".join(path)), old, old.data)
                case ["flagged"]:
                    self._add("sound series", Key(), old, old.data)
                case ["overview"]:
                    self._add("overview", Key(), old, _overview(old.data))
                case ["areas"]:
                    self._add("snow area", Key(), old, {"days": []}, ["table"])
                case ["extracted"]:
                    self._add("extracted", Key(), old, old.data, ["table"])
                case ["stac"]:
                    self._add("catalogue", Key(), old, {}, ["collection"])
                case ["report"]:
                    self._add("report", Key(), old, {}, ["page"])
                case ["demo"]:
                    self._add("demo", Key(), old, None, list(old.files))
        return self.new

    def _add(
        self,
        kind: str,
        key: Key,
        old: _Old,
        facts: object,
        roles: list[str] | None = None,
        made_from: str = "",
        **more: Any,
    ) -> None:
        files = {
            role: File(name, Stamp(size, changed), digest)
            for role, (name, (size, changed, digest)) in zip(
                roles or [], old.files.items(), strict=True
            )
        }
        record = Record(made_from, files=files, facts=msgpack.encode(facts), **more)
        self.new.records.setdefault(kind, {})[key] = record

    def _grid(self, name: str) -> Grid:
        return Grid(*self.old[f"grid/{name}"].data)

    def _input(self, row: list[Any]) -> Input:
        scene, path, rank, production, grid, instrument, simulated = row
        file = identity(path, self.versions.get(path, Stamp(0, 0)))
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
            data["areas"],
            data["water"],
            data["fill"],
            shares={},
        )
        misread = any(path in self.misread for _, path, *_ in data["inputs"])
        self._add(
            "maps", key, old, facts, ["snow"], "" if misread else old.fingerprint,
            basis=data["recipe"],
            lacked=frozenset(data["lost"] or ["?"] if data["from_map"] else []),
            arrays=tuple(filter(None, (facts.water, facts.fill))),
        )  # fmt: skip

    def _readings(self, data: dict[str, Any]) -> list[SceneReadings]:
        """A day held only the best reading of each site, and its satellite."""
        codes, ranks = np.frombuffer(b64decode(data["readings"]), np.uint8).reshape(2, -1)
        return [
            SceneReadings(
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
        self._add("files", Key(path), old, FileFacts(self.versions[path], "", Description(layers)))


def _overview(data: dict[str, Any]) -> Overview:
    same_date = [[row.get(name) for name in AreaDay._fields] for row in data["same_date"]]
    if filling := data.get("filling"):
        filling = filling | {
            "hidden": [filling["hidden"].get(name, 0) for name in HiddenScores._fields],
            "hidden_months": filling["hidden"]["months"],
            "labels": [list(row.values()) for row in filling.get("labels", [])],
        }
    return convert(
        {"satellites": []} | data | {"same_date": same_date, "filling": filling}, Overview
    )


def adopt_calibration(request: Request, builder: Builder) -> None:
    """Give a migrated calibration today's fingerprint, if this config is the one behind it."""
    config, old = request.as_written, builder.store.records("calibration").get(Key())
    if not (config and old and old.made_from.startswith(_UNADOPTED)):
        return
    if old.made_from.removeprefix(_UNADOPTED) in _old_fingerprints(config, request.source):
        made_from = settings_fingerprint(config, builder)
        record = Record(made_from, basis=made_from, files=old.files, facts=old.facts)
        builder.store.put("calibration", Key(), record, note=True)


def _old_fingerprints(config: Config, source: str) -> Iterator[str]:
    """0.1.0 spelt paths from the output folder, so try each depth that this may have had."""
    sections = config.labels, config.cameras, config.rasters, config.calibration
    settings = [section and section.model_dump(exclude_defaults=True) for section in sections]
    classes = config.calibration.class_raster
    digest = classes and classes.exists() and sha256(classes)
    text, absolute = read_text(Path(source)), set[Path]()

    def spelt(value: Any, earlier_root: Path) -> Any:
        if isinstance(value, list):
            return [spelt(item, earlier_root) for item in value]
        if isinstance(value, dict):
            return {key: spelt(item, earlier_root) for key, item in value.items()}
        if not isinstance(value, Path):
            return value
        root = config.output
        if value.as_posix() in text:
            root = earlier_root
            absolute.add(value)
        folder = os.path.relpath(value.parent, root) if value.drive == root.drive else value.parent
        return f"{folder}/{value.name}"

    yield fingerprint(spelt(settings, config.output), digest, config.year_start)
    for shared in {folder for path in absolute for folder in path.parents}:
        for depth in range(_DEEPEST):
            yield fingerprint(
                spelt(settings, shared.joinpath(*"?" * depth)), digest, config.year_start
            )
