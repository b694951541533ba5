"""Text, hashes and spreadsheet-safe CSV."""

import csv
import glob
import gzip
import hashlib
import html
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from xxhash import xxh3_128

from snowmap.errors import InputError

SUGGESTED = ".suggested.csv"  # ends the name of a table of suggestions that nobody has checked
TERRA_SIDECAR = ".aux.json"  # after a stack's name: where R's terra keeps its dates
# After a raster's name. The first two hold some of its content. The others give its place, nodata
# or band names, and a GIS also rewrites them whenever it works out statistics.
_CONTENT_SIDECARS, _HEADER_SIDECARS = (TERRA_SIDECAR, ".msk"), (".aux.xml", ".aux")
_WORLD_FILES = ".tfw", ".tifw", ".wld", ".aux"  # in place of its suffix
_VRT_SOURCE = re.compile(r"<Source(?:Filename|Dataset)([^>]*)>([^<]+)<")
_as_json = json.JSONEncoder(sort_keys=True, default=str).encode
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|-")


def read_text(path: Path) -> str:
    return text_and_encoding(path)[0]


def text_and_encoding(path: Path) -> tuple[str, str]:
    from charset_normalizer import from_bytes

    matches = from_bytes(
        _gunzip(path) if path.suffix == ".gz" else path.read_bytes(),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
    )
    # The library's own ranking can put Windows-1252 above valid UTF-8.
    match = max(matches, key=lambda match: match.multi_byte_usage, default=None)
    if match is None:
        raise InputError(
            f"{path}: its encoding is not UTF-8, UTF-16 or Windows-1252, or it is not text.\n"
            'Save it with the encoding UTF-8. In Excel, choose "CSV UTF-8".'
        )
    encoding = "utf_8_sig" if match.encoding == "utf_8" and match.bom else match.encoding
    return re.sub("\r\n?", "\n", str(match).removeprefix("\ufeff")), encoding


def _gunzip(path: Path) -> bytes:
    try:
        return gzip.decompress(path.read_bytes())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: it cannot be unpacked ({error}).\nExport it again.") from None


def require(path: Path) -> Path:
    if not path.exists():
        raise InputError(
            f"{path}: no such file.\n"
            "Check the path. In a config, paths start at the config's folder."
        )
    return path


def expand(entry: Path) -> list[Path]:
    """The path itself if it exists, since names may hold brackets. Else, its glob's matches."""
    if entry.exists():
        return [entry]
    base = next(parent for parent in entry.parents if parent.exists())
    pattern = str(entry.relative_to(base))
    return [base / match for match in sorted(glob.glob(pattern, root_dir=base, recursive=True))]  # noqa: PTH207


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_hash(path: Path) -> str:
    """Hash all the files of a dataset. SHA-256 would take longer than reading a granule."""
    digest = xxh3_128()
    for member in sorted(_members(str(path), with_headers=False)):
        with Path(member).open("rb") as file:
            while block := file.read(2**22):
                digest.update(block)
    return digest.hexdigest()


def fingerprint(*parts: object) -> str:
    """A short hash of plain values. Pass fields one by one, since a record's layout may change."""
    return fingerprint_bytes(_as_json(parts).encode())


def fingerprint_bytes(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=10).hexdigest()


class Stamp(NamedTuple):
    size: int
    changed: int  # nanoseconds

    @classmethod
    def of_sums(cls, size: int, changed: int) -> "Stamp":
        """Make a stamp from sums over a folder, whose times add up to more than can be stored."""
        return cls(size, changed % 2**64)


def stamp(path: Path | str) -> Stamp:
    """Size and time of change, summed over the files that make up a dataset."""
    stats = [os.stat(member) for member in _members(str(path), with_headers=True)]  # noqa: PTH116
    return Stamp.of_sums(sum(s.st_size for s in stats), sum(s.st_mtime_ns for s in stats))


def _members(path: str, *, with_headers: bool) -> list[str]:
    """The files that make up a dataset. Paths stay text, since Path objects would slow each run."""
    if path.lower().endswith(".shp"):
        return [str(p) for p in Path(path).parent.iterdir() if p.stem == Path(path).stem]
    if os.path.isdir(path):  # noqa: PTH112
        return [str(member) for member in Path(path).rglob("*") if member.is_file()]
    if not path.lower().endswith((".tif", ".tiff", ".vrt")):
        return [path]
    rasters = [path]
    for raster in rasters:  # the list grows, since a VRT may have others as its sources
        if raster.lower().endswith(".vrt"):
            rasters += sorted(set(_sources_of(Path(raster))) - set(rasters))
    sidecars = [raster + suffix for raster in rasters for suffix in _CONTENT_SIDECARS]
    if with_headers:
        sidecars += [raster + suffix for raster in rasters for suffix in _HEADER_SIDECARS]
        sidecars += [raster.rpartition(".")[0] + end for raster in rasters for end in _WORLD_FILES]
    return rasters + [sidecar for sidecar in sidecars if os.access(sidecar, os.F_OK)]


def _sources_of(vrt: Path) -> Iterator[str]:
    """The files that a VRT reads, if they are on this machine."""
    for attributes, text in _VRT_SOURCE.findall(vrt.read_text("utf-8", "replace")):
        name = re.sub(r"^/vsi\w+/", "", html.unescape(text))
        folder = vrt.resolve().parent if "1" in attributes else Path()  # relativeToVRT="1"
        # A layer is written like NETCDF:"file.nc":name, and a member of a zip like a.zip/b.tif.
        paths = [folder / part for part in (name, *name.split('"'), *name.split(":"))]
        files = (file for path in paths for file in (path, *path.parents) if file.is_file())
        if found := next(files, None):
            yield str(found.resolve())


def as_text(cell: object) -> object:
    """Keep a spreadsheet from running a user's text as a formula.

    >>> as_text("=1+1"), as_text("-3.5")
    ("'=1+1", '-3.5')
    """
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky and not _NUMBER.fullmatch(str(cell).strip()) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, header, rows)


def write_rows(file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write rows whose text has been through `as_text`."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(as_text, header))
    writer.writerows(rows)
