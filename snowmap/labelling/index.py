"""Find the photos in a folder, and read their times. Only new and changed files are opened."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import DecodeError, Struct, msgpack

from snowmap.common.progress import Progress
from snowmap.errors import UnreadableError
from snowmap.labelling.pictures import SUFFIXES, opened
from snowmap.labelling.storage import replace_file
from snowmap.labelling.times import time_taken

_CACHE = "photos-1"  # raise the number when a photo would get another time or other measures
# Rubbish bins, a network drive's own thumbnails, and the "._" twins that macOS puts on cards.
_SYSTEM_NAMES = ".", "$RECYCLE.BIN", "#recycle", "@eaDir", "__MACOSX", "System Volume Information"


class Photo(Struct, array_like=True, gc=False):
    path: str  # from the photos' folder, with forward slashes
    stamp: tuple[int, int]  # the file's size and time of change, which only tell when it changes
    time: datetime | None
    time_is_exif: bool
    measures: bytes | None = None  # None until its pixels have been read, and empty if infrared


class Index:
    def __init__(self, root: Path, state: Path) -> None:
        self.root = root
        self.photos: dict[str, Photo] = {}
        self.left_out: dict[str, str] = {}  # the reason, by path
        self.doubts: list[str] = []  # about photos that were kept
        self.other_files: Counter[str] = Counter()  # by suffix
        self.changes = self._saved_changes = 0  # counted, since threads add to them during a save
        self._cache = state / _CACHE

    def scan(self, progress: Progress) -> None:
        known, new = self._load(), {}
        for path, stamp in self._files(str(self.root), "", set()):
            if path in known and known[path].stamp == stamp:
                self.photos[path] = known[path]
            else:
                new[path] = stamp
        if new:
            self.changes += 1
            self._read_headers(new, progress)
            self.save()

    def _read_headers(self, stamps: dict[str, tuple[int, int]], progress: Progress) -> None:
        # Many cameras write slightly faulty EXIF, and Pillow would say so for each photo.
        warnings.filterwarnings("ignore", module="PIL")
        with progress("Reading photos' dates", len(stamps)) as advance:
            for path, stamp in stamps.items():
                try:
                    with opened(f"{self.root}/{path}") as photo:
                        time, is_exif = time_taken(photo, path.rpartition("/")[2])
                    self.photos[path] = Photo(path, stamp, time, is_exif)
                except UnreadableError as error:
                    self.leave_out_unreadable(path, error.reason)
                advance(1)

    def leave_out_unreadable(self, path: str, reason: str) -> None:
        self.left_out[path] = f"Unreadable: {reason}."

    def _files(
        self, folder: str, prefix: str, visited: set[str]
    ) -> Iterator[tuple[str, tuple[int, int]]]:
        """Each photo's path and stamp. Links are followed, but no folder is listed twice."""
        if (real := os.path.realpath(folder)) in visited:
            return
        visited.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            self.leave_out_unreadable(prefix or ".", str(error.strerror))
            return
        for entry in entries:
            path = prefix + entry.name
            if entry.name.startswith(_SYSTEM_NAMES):
                continue
            if (legible := path.encode(errors="replace").decode()) != path:
                self.leave_out_unreadable(legible, "its name is not valid text, so rename it")
                continue
            try:
                if entry.is_dir():
                    yield from self._files(entry.path, f"{path}/", visited)
                elif entry.name.lower().endswith(SUFFIXES):
                    stat = entry.stat()
                    yield path, (stat.st_size, stat.st_mtime_ns)
                else:
                    self.other_files[Path(entry.name).suffix.lower() or "no suffix"] += 1
            except OSError as error:
                self.leave_out_unreadable(path, str(error.strerror))

    def _load(self) -> dict[str, Photo]:
        try:
            photos = msgpack.decode(self._cache.read_bytes(), type=list[Photo])
        except (OSError, DecodeError, UnicodeError):
            return {}
        return {photo.path: photo for photo in photos}

    def save(self) -> None:
        """Keep what has been read. If that fails, the next start is only slower."""
        if (changes := self.changes) != self._saved_changes:
            with suppress(OSError):
                self._cache.parent.mkdir(parents=True, exist_ok=True)
                replace_file(self._cache, msgpack.encode(list(self.photos.values())))
                self._saved_changes = changes
