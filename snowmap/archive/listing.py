"""Which raster files a config names, and what each holds. Only new or changed files are opened."""

import dataclasses
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from snowmap.common.files import Stamp, content_hash, fingerprint, stamp
from snowmap.config import POINT_TABLES, Config, RasterSettings
from snowmap.errors import UnreadableError
from snowmap.incremental import Batch, Builder, Key, Kind, Made, Outputs, Scratch, Target
from snowmap.incremental.state import FOLDER
from snowmap.rasters.assemble import ContentId, file_id
from snowmap.rasters.describe import Description, describe
from snowmap.rasters.find import find_rasters
from snowmap.rasters.formats import SUFFIXES, needs_process

_OUTPUT_FOLDERS = (FOLDER, "maps", "filled", "seasons", "summaries", "thresholds", "superseded")
_READER = 2  # raise it when `describe` finds more, so that every file is looked at again
_SMALL_FILE = 100_000  # bytes
_CRASHED = "corrupt: reading it crashed the HDF5 or NetCDF library. Download it again."


class FileFacts(Struct, frozen=True):
    description: Description
    stamp: Stamp
    content: str  # a hash of its bytes, or of its path and stamp where that would be wasted
    content_id: ContentId = field(name="edition")
    replaces: frozenset[str] = frozenset()  # the file ids that it had under earlier names or dates
    dropped: frozenset[date] = frozenset()  # days that a stack has had, and has no longer


FILES = Kind("files", FileFacts, is_cache=True, activity="Checking rasters")


def identity(path: str, content_id: ContentId) -> str:
    return file_id(os.path.basename(path), content_id)  # noqa: PTH119


def key_of(path: str, root: Path) -> Key:
    folder, name = os.path.split(path)
    return Key(f"{_relative(folder, root)}/{name}")


@cache
def _relative(folder: str, root: Path) -> str:
    return os.path.relpath(folder, root) if Path(folder).drive == root.drive else folder


def path_of(key: Key, root: Path) -> str:
    return os.path.normpath(os.path.join(root, key.part))  # noqa: PTH118


def download_folder(config: Config) -> Path | None:
    """Where `fetch` puts granules: its own folder, or that of the rasters' first path."""
    if not (config.fetch and config.rasters):
        return None
    return config.fetch.folder or folder_of(config.rasters.paths[0])


def folder_of(entry: Path) -> Path:
    """The folder that a path names or, for a file or a glob, the one that it starts in."""
    is_file = entry.name.lower().endswith((*SUFFIXES, *POINT_TABLES))
    candidates = entry.parents if is_file else (entry, *entry.parents)
    return next(path for path in candidates if path.is_dir() or not re.search("[*?]", str(path)))


def list_rasters(config: Config) -> list[str]:
    """The raster files that a config names, or that `fetch` has brought."""
    if not config.rasters:
        return []
    entries = config.rasters.images
    if config.fetch and (folder := download_folder(config)):
        entries += [folder / f"{product}.A*.h*" for product in config.fetch.products]
    overlays = config.rasters.mask, config.region.zone_raster, config.calibration.class_raster
    outputs = [config.output / name for name in _OUTPUT_FOLDERS]
    return find_rasters(entries, [*outputs, *filter(None, overlays)])


class _Job(NamedTuple):
    path: str
    stamp: Stamp
    settings: RasterSettings
    stand_in: str | None  # used in place of a hash of the content


def describe_files(builder: Builder, listed: Mapping[Key, str], settings: RasterSettings) -> None:
    """Record what each file holds, or put it among the builder's failures."""
    known, root, stamps = builder.outputs(FILES), builder.store.root, dict[Key, Stamp]()
    for key, path in listed.items():
        try:
            stamps[key] = stamp(path)
        except OSError as error:
            builder.failed[path] = f"cannot be read ({error.strerror})."

    def job(key: Key) -> _Job:
        # Hashing reads every byte, which is for nothing if no record is compared or kept. A VRT's
        # pixels are in other files, which its stamp covers.
        needless = key.part.lower().endswith(".vrt") or (builder.store.read_only and not known)
        stand_in = fingerprint(key.part, stamps[key]) if needless else None
        return _Job(listed[key], stamps[key], settings, stand_in)

    def batches(due: Sequence[Target]) -> Iterator[Batch[FileFacts]]:
        recognise = _Recogniser(known, root)
        for target in due:
            if needs_process(target.key.part):
                crashed = UnreadableError(listed[target.key], _CRASHED)
                yield Batch([target], _describe, [job(target.key)], True, crashed, then=recognise)
        safe = [target for target in due if not needs_process(target.key.part)]
        small = sum(stamps[target.key].size for target in due) < _SMALL_FILE * len(due)
        for targets in builder.runner.batches(safe, 64 if small else 8):
            yield Batch(targets, _describe, [job(t.key) for t in targets], then=recognise)

    options = settings.product, settings.date_pattern
    while True:  # again, without any files that failed
        readable = {key for key in stamps if listed[key] not in builder.failed}
        targets = [Target(k, f"{tuple(stamps[k])}{options}{_READER}") for k in sorted(readable)]
        # A file that is there but not used keeps its record, to tell it from a deleted one.
        unused = [key for key in known.keys() - readable if os.path.lexists(path_of(key, root))]
        _, failures = builder.build(FILES, targets, batches=batches, keep=unused)
        if not failures:
            return


def _describe(jobs: Sequence[_Job], _: Scratch) -> Iterator[Made[FileFacts]]:
    for path, current, settings, stand_in in jobs:
        description = describe(path, settings.product, settings.date_pattern, digests=not stand_in)
        content = stand_in or content_hash(Path(path))
        content_id = fingerprint(
            content, _taken_for(description), description.grid and description.grid.values
        )
        yield Made(FileFacts(description, current, content, content_id))


def _taken_for(description: Description) -> tuple[object, ...]:
    """The product and dates that a file is read as. Its path and the settings affect them."""
    return description.product, *(layer.day for layer in description.layers)


class _Recogniser:
    """Recognises a file that was copied, moved, renamed, given another date, or extended."""

    def __init__(self, known: Outputs[FileFacts], root: Path) -> None:
        self._known = {key: file.facts for key, file in known.items()}
        self._by_look = {self._look(key, f): f for key, f in self._known.items()}
        self._gone: dict[Stamp, list[Key]] = defaultdict(list)
        for key, facts in self._known.items():
            if not os.path.lexists(path_of(key, root)):
                self._gone[facts.stamp].append(key)

    @staticmethod
    def _look(key: Key, facts: FileFacts) -> object:
        return key.part.rpartition("/")[2], facts.content, _taken_for(facts.description)

    def __call__(self, target: Target, facts: FileFacts) -> FileFacts:
        same = self._by_look.get(self._look(target.key, facts))
        # A sidecar can give a file another position on the ground without changing its bytes.
        if same and same.description.grid in (None, facts.description.grid):
            return _as_content_id_of(same, facts)
        if (before := self._known.get(target.key)) and _digests(before) & _digests(facts):
            return _as_content_id_of(before, facts)
        replaces, dropped = set[str](), set[date]()
        for key in [target.key] if target.key in self._known else self._gone[facts.stamp]:
            if (earlier := self._known[key]).content == facts.content:
                replaces |= {identity(key.part, earlier.content_id), *earlier.replaces}
                dropped |= earlier.dropped
        return replace(facts, replaces=frozenset(replaces), dropped=frozenset(dropped))


def _digests(facts: FileFacts) -> set[str]:
    return {layer.digest for layer in facts.description.layers if layer.digest}


def _days(facts: FileFacts) -> frozenset[date]:
    return frozenset(layer.day for layer in facts.description.layers if layer.day)


def _as_content_id_of(earlier: FileFacts, facts: FileFacts) -> FileFacts:
    if not _digests(earlier):  # an unchanged file's scenes keep their ids, however they got them
        layers = [layer._replace(digest="") for layer in facts.description.layers]
        facts = replace(facts, description=dataclasses.replace(facts.description, layers=layers))
    dropped = (earlier.dropped | _days(earlier)) - _days(facts)
    return replace(facts, content_id=earlier.content_id, replaces=earlier.replaces, dropped=dropped)
