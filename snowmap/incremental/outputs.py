"""Stored outputs as other steps read them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic

from msgspec import msgpack

from snowmap.common.files import fingerprint_bytes
from snowmap.incremental.state import Key, Record
from snowmap.incremental.store import Store
from snowmap.incremental.targets import Facts, Kind


@dataclass
class Output(Generic[Facts]):
    key: Key
    record: Record
    _decode: Callable[[bytes], Facts]
    _store: Store

    @cached_property
    def facts(self) -> Facts:
        return self._decode(self.record.facts)

    @cached_property
    def digest(self) -> str:
        """A fingerprint of its files and facts, for the targets that are made from it."""
        hashes = "".join(file.sha256 for file in self.record.files.values())
        return fingerprint_bytes(hashes.encode() + self.record.facts)

    def path(self, role: str) -> str:
        """The file's path now, which is a temporary one until the output is committed."""
        return self._store.path(self.record.files[role].name)


class Outputs(Mapping[Key, Output[Facts]]):
    """The stored outputs of one kind, in order of their keys. It changes as the store does."""

    def __init__(self, store: Store, kind: Kind[Facts]) -> None:
        self._store, self._records = store, store.records(kind.name)
        self._decode = msgpack.Decoder(kind.facts).decode
        self._read: dict[Key, Output[Facts]] = {}
        self.made: set[Key] = set()  # the keys of those that this run has made

    def __getitem__(self, key: Key) -> Output[Facts]:
        record, output = self._records[key], self._read.get(key)
        if output is None or output.record is not record:
            output = self._read[key] = Output(key, record, self._decode, self._store)
        return output

    def __iter__(self) -> Iterator[Key]:
        return iter(sorted(self._records))

    def __len__(self) -> int:
        return len(self._records)

    def __contains__(self, key: object) -> bool:
        return key in self._records

    @property
    def single(self) -> Facts | None:
        """The facts of a kind that has just one output, if that exists."""
        return self[Key()].facts if Key() in self else None

    def of_tile(self, tile: str) -> list[Output[Facts]]:
        return [self[key] for key in self if key.part == tile]

    def digests(self) -> list[str]:
        return [output.digest for output in self.values()]
