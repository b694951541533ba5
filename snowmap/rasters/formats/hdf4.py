"""Read the two-dimensional layers and text attributes of an HDF4 file.

The HDF4 library has no wheels for several platforms, and reads damaged data without an error. A
file is a list of elements, each known by a tag and a reference number. Only compressed pixels carry
a checksum, so every other length and reference is checked against the rest of the file.
"""

import math
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import deflate
import numpy as np

from snowmap.common.arrays import Array
from snowmap.errors import UnreadableError

_MAGIC = b"\x0e\x03\x13\x01"
_MAX_LAYER_BYTES = 256 * 2**20  # a MODIS tile's largest layer has 11 MB
_TYPES = {3: "u1", 4: "i1", 5: "f4", 6: "f8", 20: "i1", 21: "u1"}
_TYPES |= {22: "i2", 23: "u2", 24: "i4", 25: "u4"}
_BYTE_ORDERS = {1: ">", 4: "<"}
_ENTRY = np.dtype([("tag", ">u2"), ("reference", ">u2"), ("offset", ">i4"), ("length", ">i4")])
_NO_CODEC, _DEFLATE = 0, 4
_SPECIAL = 0x4000  # in a tag: the element is a header that says where its bytes are


class Tag(IntEnum):
    UNUSED = 1
    BLOCK = 20
    COMPRESSED = 40
    NUMBER_TYPE = 106
    DIMENSIONS = 701
    PIXELS = 702
    TABLE_HEADER = 1962
    TABLE = 1963
    GROUP = 1965


class Storage(IntEnum):
    """The first field of a special element."""

    LINKED = 1
    COMPRESSED = 3
    CHUNKED = 5


@dataclass(frozen=True)
class Dataset:
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    reference: int | None  # of its pixels, if any were written


class _TableHeader(NamedTuple):
    name: str
    length: int  # in bytes


def _check(sound: object, problem: str) -> None:
    if not sound:
        raise ValueError(problem)


class _Fields:
    """Reads an element's big-endian fields in turn."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f">{layout}", self.data, self.position)
        self.position += struct.calcsize(f">{layout}")
        return values

    def text(self) -> str:
        (length,) = self.take("H")
        return str(self.take(f"{length}s")[0].decode("latin-1"))


class Hdf4File:
    def __init__(self, path: str) -> None:
        self.path = path
        # The many small parts lie together, so a large buffer brings them in a few reads.
        self._file = Path(path).open("rb", buffering=2**16)  # noqa: SIM115 (closed by `close`)
        self._size = self._file.seek(0, os.SEEK_END)
        self._places: dict[tuple[int, int], tuple[int, int]] = {}  # offset and length
        self.datasets: dict[str, Dataset] = {}
        self._attributes: dict[str, int] = {}
        try:
            self._list_elements()
            self._list_groups()
            self._check_streams()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def attribute(self, name: str) -> str:
        """A text attribute of the file, or "" if there is none."""
        if name not in self._attributes:
            return ""
        return self._table(self._attributes[name]).decode("latin-1")

    def read(self, name: str) -> Array:
        """A whole layer."""
        dataset = self.datasets[name]
        size = math.prod(dataset.shape) * dataset.dtype.itemsize
        _check(0 < size <= _MAX_LAYER_BYTES, f"{name} has an impossible size")
        if dataset.reference is None:
            raise ValueError(f"{name} has no pixels")
        header = self._header(Tag.PIXELS, dataset.reference)
        if header and header.take("H") == (Storage.CHUNKED,):
            values = self._chunks(header, dataset)
        else:
            data = self._element(Tag.PIXELS, dataset.reference, size)
            values = np.frombuffer(data, dataset.dtype).reshape(dataset.shape)
        return values.astype(dataset.dtype.newbyteorder("="), copy=False)

    def _bytes(self, offset: int, length: int) -> bytes:
        _check(0 <= offset <= offset + length <= self._size, "a part lies beyond the file's end")
        self._file.seek(offset)
        return self._file.read(length)

    def _list_elements(self) -> None:
        _check(self._bytes(0, 4) == _MAGIC, "it is not HDF4")
        position, listed = len(_MAGIC), 0
        while position:
            count, following = struct.unpack(">HI", self._bytes(position, 6))
            table = self._bytes(position + 6, 12 * count)
            entries = np.frombuffer(table, _ENTRY)
            entries = entries[(entries["tag"] != Tag.UNUSED) & (entries["offset"] != -1)].tolist()
            self._places |= {entry[:2]: entry[2:] for entry in entries}
            listed += len(entries)
            _check(not following or following >= position + 6 + len(table), "its index loops")
            position = following
        _check(listed == len(self._places), "a part is listed twice")
        end = max(map(sum, self._places.values()), default=0)
        _check(end <= self._size, "a part lies beyond the file's end")

    def _references(self, tag: int) -> list[int]:
        return [reference for stored, reference in self._places if stored & ~_SPECIAL == tag]

    def _plain(self, tag: int, reference: int) -> bytes:
        _check((tag, reference) in self._places, "a part is missing")
        return self._bytes(*self._places[tag, reference])

    def _header(self, tag: int, reference: int) -> _Fields | None:
        special = (tag | _SPECIAL, reference) in self._places
        return _Fields(self._plain(tag | _SPECIAL, reference)) if special else None

    def _list_groups(self) -> None:
        """Each layer is a group, and one more group lists the file's attributes."""
        claimed = []
        for reference in self._references(Tag.GROUP):
            fields = _Fields(self._plain(Tag.GROUP, reference))
            (count,) = fields.take("H")
            members = list(zip(fields.take(f"{count}H"), fields.take(f"{count}H"), strict=True))
            name, kind = fields.text(), fields.text()
            if kind == "Var0.0":
                claimed += [member for tag, member in members if tag == Tag.PIXELS]
                self._add_dataset(name, dict(members))
            elif kind == "CDF0.0":
                tables = [member for tag, member in members if tag == Tag.TABLE_HEADER]
                self._attributes = {self._table_header(table).name: table for table in tables}
        claimed_once = len(set(claimed)) == len(claimed)
        all_claimed = set(self._references(Tag.PIXELS)) <= set(claimed)
        _check(claimed_once and all_claimed, "its layers do not match their pixels")

    def _add_dataset(self, name: str, members: dict[int, int]) -> None:
        dimensions = _Fields(self._plain(Tag.DIMENSIONS, members.get(Tag.DIMENSIONS, 0)))
        if dimensions.take("H") != (2,):
            return
        _, kind, bits, order = self._plain(Tag.NUMBER_TYPE, members.get(Tag.NUMBER_TYPE, 0))
        _check(kind in _TYPES, f"{name} has an unknown number type")
        dtype = np.dtype(_BYTE_ORDERS.get(order, ">") + _TYPES[kind])
        _check(bits == 8 * dtype.itemsize, f"{name} has an unknown number type")
        _check(name not in self.datasets, f"two layers are called {name}")
        self.datasets[name] = Dataset(dimensions.take("II"), dtype, members.get(Tag.PIXELS))

    def _check_streams(self) -> None:
        """Refuse layers that share a stream, whose checksum would pass the wrong pixels."""
        streams = []
        for place in sorted(place for (tag, _), place in self._places.items() if tag & _SPECIAL):
            storage, _, _, stream = _Fields(self._bytes(*place)).take("HHIH")
            if storage == Storage.COMPRESSED:
                streams.append(stream)
        _check(len(set(streams)) == len(streams), "two layers share their pixels")

    def _table_header(self, reference: int) -> _TableHeader:
        fields = _Fields(self._plain(Tag.TABLE_HEADER, reference))
        _, rows, row_bytes, columns = fields.take("HIHH")
        fields.take(f"{8 * columns}x")  # each column's type, size, offset and order
        for _ in range(columns):
            fields.text()
        return _TableHeader(fields.text(), rows * row_bytes)

    def _table(self, reference: int) -> bytes:
        data = self._stored(Tag.TABLE, reference)
        _check(len(data) == self._table_header(reference).length, "a table has the wrong length")
        return data

    def _stored(self, tag: int, reference: int) -> bytes:
        """An element's bytes, whether they lie in one piece or in linked blocks."""
        if not (header := self._header(tag, reference)):
            return self._plain(tag, reference)
        if header.take("H") != (Storage.LINKED,):
            raise self._unsupported("it keeps data in another file, or in a rare layout")
        length, _, _, first = header.take("IIIH")
        blocks, total = [], 0
        for block in self._linked_blocks(first):
            blocks.append(self._plain(Tag.BLOCK, block))
            total += len(blocks[-1])
            _check(total <= self._size, "its blocks overlap")
        _check(total >= length, "a block is missing")
        return b"".join(blocks)[:length]

    def _linked_blocks(self, table: int) -> Iterator[int]:
        """Each table of blocks starts with the reference of the next table."""
        seen: set[int] = set()
        while table:
            listed = np.frombuffer(self._plain(Tag.BLOCK, table), ">u2").tolist()
            for reference in filter(None, listed):
                _check(reference not in seen, "a block is listed twice")
                seen.add(reference)
            table, *blocks = listed
            yield from filter(None, blocks)

    def _element(self, tag: int, reference: int, size: int) -> bytes | bytearray:
        """The bytes of a layer or a chunk, inflated if need be."""
        data: bytes | bytearray
        header = self._header(tag, reference)
        if header and header.take("H") == (Storage.COMPRESSED,):
            _, length, stream, _, codec = header.take("HIHHH")
            _check(length == size, "a layer has the wrong length")
            if codec not in (_NO_CODEC, _DEFLATE):
                raise self._unsupported("its compression is not DEFLATE")
            data = self._stored(Tag.COMPRESSED, stream)
            if codec == _DEFLATE:
                data = deflate.zlib_decompress(data, size)  # which tests the checksum
        else:
            data = self._stored(tag, reference)
        _check(len(data) == size, "a layer has the wrong length")
        return data

    def _chunks(self, header: _Fields, dataset: Dataset) -> Array:
        *_, pixels, chunk_pixels, _, _, table, _, _, rank = header.take("IBIIIIHHHHI")
        _, height, rows, _, width, cols, fill_bytes = header.take("7I")
        size = chunk_pixels * dataset.dtype.itemsize
        _check(
            (rank, (height, width)) == (2, dataset.shape)
            and (pixels, chunk_pixels) == (height * width, rows * cols)
            and 0 < size <= _MAX_LAYER_BYTES,
            "a layer's chunks do not fit it",
        )
        chunks = list(struct.iter_unpack(">IIHH", self._table(table)))
        places = {(row, col) for row, col, _, _ in chunks}
        references = {reference for *_, reference in chunks}
        _check(len(places) == len(references) == len(chunks), "a chunk is listed twice")
        # Chunks that were never written hold the layer's fill value.
        fill = np.frombuffer(header.take(f"{fill_bytes}s")[0], dataset.dtype)[0]
        values = np.full(dataset.shape, fill, dataset.dtype)
        for row, col, tag, reference in chunks:
            part = values[row * rows : (row + 1) * rows, col * cols : (col + 1) * cols]
            _check(part.size, "a chunk lies outside its layer")
            chunk = np.frombuffer(self._element(tag, reference, size), dataset.dtype)
            part[:] = chunk.reshape(rows, cols)[: part.shape[0], : part.shape[1]]
        return values

    def _unsupported(self, cause: str) -> UnreadableError:
        return UnreadableError(
            self.path,
            f"snowmap cannot read this HDF4 file: {cause}. Download NASA's own granule, or "
            "convert this one: hrepack -i IN -o OUT -t '*:GZIP 6'",
        )
