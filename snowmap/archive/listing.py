"""Which raster files a config names, and what each holds. Only new or changed files are opened."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from snowmap.build import Batch, Builder, Key, Kind, Made, Scratch, Stage, Target
from snowmap.build.state import FOLDER
from snowmap.config import Config, RasterSettings
from snowmap.errors import UnreadableError
from snowmap.files import Stamp, content_hash, stamp
from snowmap.rasters.describe import Description, describe
from snowmap.rasters.find import find_rasters
from snowmap.rasters.formats import needs_process

_OUTPUT_FOLDERS = (FOLDER, "maps", "filled", "seasons", "superseded")
_SMALL_FILE = 100_000  # bytes
_CRASHED = "corrupt: reading it crashed the HDF5 or NetCDF library. Download it again."


@dataclass(frozen=True)
class FileFacts:
    version: Stamp  # its stamp when this content was first seen, so that a copy is no change
    content: str
    description: Description


FILES = Kind("files", FileFacts, note=True)


def identity(path: str, version: Stamp) -> str:
    """Names one content of one file, wherever that is moved or copied."""
    return f"{os.path.basename(path)} {version.size} {version.changed}"  # noqa: PTH119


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
    candidates = entry, *entry.parents
    return next(p for p in candidates if p.is_dir() or not (p.suffix or {*"*?["} & {*str(p)}))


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
    versions: dict[str, Stamp]  # of the files of this name that were seen before, by content
    settings: RasterSettings


class Describe(Stage[FileFacts]):
    kind = FILES
    noun = "raster"
    activity = "Checking rasters"

    def __init__(self, builder: Builder, paths: Sequence[str], settings: RasterSettings) -> None:
        self.builder, self.settings, self.known = builder, settings, builder.outputs(FILES)
        self.listed = {key_of(path, builder.store.root): path for path in paths}
        self.stamps: dict[Key, Stamp] = {}
        for key, path in self.listed.items():
            try:
                self.stamps[key] = stamp(path)
            except OSError as error:
                builder.failed[path] = f"cannot be read ({error.strerror})."

    def targets(self) -> Iterator[Target]:
        options = self.settings.product, self.settings.date_pattern
        readable = {key for key in self.stamps if self.listed[key] not in self.builder.failed}
        for key in sorted(readable):
            yield Target(key, f"{tuple(self.stamps[key])}{options}")
        # A file that is there but not used keeps its record, to tell it from a deleted one.
        for key in self.known.keys() - readable:
            path = path_of(key, self.builder.store.root)
            if os.path.lexists(path) and self.known[key].record.version == FILES.version:
                yield Target(key, self.known[key].record.made_from, lacks=frozenset([path]))

    def batches(self, due: Sequence[Target]) -> Iterator[Batch[FileFacts]]:
        versions: dict[str, dict[str, Stamp]] = defaultdict(dict)
        for key, file in self.known.items():
            versions[os.path.split(key.part)[1]][file.facts.content] = file.facts.version

        def job(target: Target) -> _Job:
            path = self.listed[target.key]
            return _Job(path, self.stamps[target.key], versions[Path(path).name], self.settings)

        risky = {target.key for target in due if needs_process(target.key.part)}
        for target in due:
            if target.key in risky:
                crashed = UnreadableError(self.listed[target.key], _CRASHED)
                yield Batch([target], _describe, [job(target)], isolate=True, if_crashed=crashed)
        safe = [target for target in due if target.key not in risky]
        small = sum(self.stamps[target.key].size for target in due) < _SMALL_FILE * len(due)
        for targets in self.builder.runner.batches(safe, 64 if small else 8):
            yield Batch(targets, _describe, list(map(job, targets)))


def _describe(jobs: Sequence[_Job], _: Scratch) -> Iterator[Made[FileFacts]]:
    for path, current, versions, settings in jobs:
        description = describe(path, settings.product, settings.date_pattern)
        # A VRT's pixels are in other files, so touching it is how a user says that they changed.
        content = str(current) if path.lower().endswith(".vrt") else content_hash(Path(path))
        yield Made(FileFacts(versions.get(content, current), content, description))
