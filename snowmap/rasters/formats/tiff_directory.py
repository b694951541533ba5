"""A TIFF's first directory: the list of its tags, and where their values lie."""

import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_VALUE_BYTES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 16: 8, 17: 8}  # by type, or 1
_PLACE_TAGS, _CRS_TAGS = {33550, 33922, 34264}, {34735, 34736, 34737}

Read = Callable[[int, int], bytes]  # takes an offset and a length
Tags = dict[int, tuple[int, bytes]]  # each one's type and value, by its number


class Entry(NamedTuple):
    tag: int
    kind: int
    offset: int  # of its value
    length: int


class Directory(NamedTuple):
    entries: list[Entry]
    link: int  # the offset of the link to the next directory
    link_length: int

    def geo_tags(self, read: Read) -> Tags:
        wanted = (entry for entry in self.entries if entry.tag in _PLACE_TAGS | _CRS_TAGS)
        return {entry.tag: (entry.kind, read(entry.offset, entry.length)) for entry in wanted}


def first_directory(read: Read) -> Directory:
    head = read(0, 16)
    if not head.startswith((b"II", b"MM")):
        raise ValueError("it does not start as a TIFF does")
    order = "<" if head.startswith(b"II") else ">"
    big = b"+" in head[2:4]  # BigTIFF
    # The layouts of the directory's offset, its number of entries, and an entry.
    layouts = ("8xQ", "Q", "HHQQ") if big else ("4xI", "H", "HHII")
    start, number, entry = (struct.Struct(order + layout) for layout in layouts)
    offset_length = 8 if big else 4  # a value this short lies in its entry, in place of an offset
    [position] = start.unpack_from(head)
    [count] = number.unpack(read(position, number.size))
    position += number.size
    entries = []
    for tag, kind, values, offset in entry.iter_unpack(read(position, count * entry.size)):
        position += entry.size
        length = values * _VALUE_BYTES.get(kind, 1)
        place = offset if length > offset_length else position - offset_length
        entries.append(Entry(tag, kind, place, length))
    return Directory(entries, position, offset_length)


def georeferencing(path: str) -> str | None:
    """Text that two files share only if they have one CRS and transform. None if it lacks either.

    libtiff skips a tag that was cut off, and the file then seems to have no CRS or nodata. Here
    that is an error.
    """
    with Path(path).open("rb") as file:

        def read(offset: int, length: int) -> bytes:
            file.seek(offset)
            return file.read(length)

        directory, size = first_directory(read), file.seek(0, os.SEEK_END)
        if max([directory.link, *(e.offset + e.length for e in directory.entries)]) > size:
            raise ValueError("its header runs past its end")
        tags = directory.geo_tags(read)
    return repr(tags) if tags.keys() & _PLACE_TAGS and tags.keys() & _CRS_TAGS else None
