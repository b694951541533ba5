"""A TIFF's directories: the lists of its tags, and where their values lie."""

import os
import struct
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

VALUE_BYTES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 16: 8, 17: 8}  # by type, or 1
_WHOLE = {2: "H", 4: "I", 8: "Q"}  # by their bytes
_PLACE_TAGS, _CRS_TAGS = {33550, 33922, 34264}, {34735, 34736, 34737}

Read = Callable[[int, int], bytes]  # takes an offset and a length
Tags = dict[int, tuple[int, bytes]]  # each one's type and value, by its number


class Tag(IntEnum):
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    TILE_WIDTH = 322
    TILE_HEIGHT = 323
    TILE_OFFSETS = 324
    TILE_LENGTHS = 325
    SAMPLE_FORMAT = 339
    GEO_KEYS = 34735  # the CRS
    GDAL_METADATA = 42112


class Entry(NamedTuple):
    kind: int
    offset: int  # of its value
    length: int


class Directory(NamedTuple):
    entries: dict[int, Entry]  # by tag
    order: str  # of bytes, as `struct` spells it
    link: int  # the offset of the link to the next directory
    link_length: int

    def numbers(self, read: Read, tag: Tag) -> tuple[int, ...]:
        kind, offset, length = self.entries[tag]
        size = VALUE_BYTES[kind]
        return struct.unpack(f"{self.order}{length // size}{_WHOLE[size]}", read(offset, length))

    def geo_tags(self, read: Read) -> Tags:
        wanted = {tag: e for tag, e in self.entries.items() if tag in _PLACE_TAGS | _CRS_TAGS}
        return {
            tag: (entry.kind, read(entry.offset, entry.length)) for tag, entry in wanted.items()
        }


def read_at(file: BinaryIO, offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)


def directories(read: Read) -> Iterator[Directory]:
    """The directory of the raster itself, and then those of its overviews."""
    head = read(0, 16)
    if not head.startswith((b"II", b"MM")):
        raise ValueError("it does not start as a TIFF does")
    order = "<" if head.startswith(b"II") else ">"
    big = b"+" in head[2:4]  # BigTIFF
    # The layouts of a link to a directory, its number of entries, and an entry.
    layouts = ("Q", "Q", "HHQQ") if big else ("I", "H", "HHII")
    link, number, entry = (struct.Struct(order + layout) for layout in layouts)
    position, earliest = link.size, 0
    if not any(head[position : 2 * position]):
        raise ValueError("its header is blank")
    while (start := link.unpack(read(position, link.size))[0]) > earliest:
        [count] = number.unpack(read(start, number.size))
        position, earliest, entries = start + number.size, start, {}
        for tag, kind, values, offset in entry.iter_unpack(read(position, count * entry.size)):
            position += entry.size
            length = values * VALUE_BYTES.get(kind, 1)
            # A short value lies in its entry, in place of an offset.
            entries[tag] = Entry(
                kind, offset if length > link.size else position - link.size, length
            )
        yield Directory(entries, order, position, link.size)


def georeferencing(path: str) -> str | None:
    """Text that two files share only if they have one CRS and transform. None if it lacks either.

    libtiff skips a tag that was cut off, and the file then seems to have no CRS or nodata. Here
    that is an error.
    """
    with Path(path).open("rb") as file:
        read = partial(read_at, file)
        directory, size = next(directories(read)), file.seek(0, os.SEEK_END)
        if max([directory.link, *(e.offset + e.length for e in directory.entries.values())]) > size:
            raise ValueError("its header runs past its end")
        tags = directory.geo_tags(read)
    return repr(tags) if tags.keys() & _PLACE_TAGS and tags.keys() & _CRS_TAGS else None
