"""Some blocks of a remote GeoTIFF, saved as a whole raster with no data in the others."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import requests

from snowmap.common.arrays import Array
from snowmap.common.bands import Band
from snowmap.common.codes import FILL
from snowmap.errors import FetchError, UnreadableError
from snowmap.fetching.area import Area
from snowmap.fetching.download import PassingError, network, partial_of
from snowmap.rasters.cog import write_cog
from snowmap.rasters.formats import reading
from snowmap.rasters.formats.geotiff import GeoTiff
from snowmap.rasters.formats.tiff_directory import directories
from snowmap.rasters.grid import SINUSOIDAL
from snowmap.rasters.partial import PartialRaster, Tiling

Request = Callable[[int, int], requests.Response]  # for the bytes from a start, up to a stop
_LEAST_BYTES = 4096  # of a request for part of the header
_NEAR_BYTES = 2048  # ranges that are this close share a request


def part_in(path: Path) -> PartialRaster | None:
    """None for a file that `save_blocks` did not write."""
    with reading(str(path)), closing(GeoTiff(str(path))) as file:
        return file.header().part


class _Copy:
    """A local file of a remote one's length, which holds only the bytes that were asked for."""

    def __init__(self, request: Request, file: BinaryIO) -> None:
        self._request, self._file, self._held = request, file, list[tuple[int, int]]()

    def read(self, offset: int, length: int) -> bytes:
        if not self._holds(offset, length):
            self._bring(offset, offset + max(length, _LEAST_BYTES))
        self._file.seek(offset)
        return self._file.read(length)

    def write(self, offset: int, data: bytes) -> None:
        self._file.seek(offset)
        self._file.write(data)

    def bring(self, spans: Iterable[tuple[int, int]]) -> None:
        """Each is an offset and a length."""
        ranges: list[list[int]] = []
        for offset, length in sorted(span for span in spans if not self._holds(*span)):
            if ranges and offset <= ranges[-1][1] + _NEAR_BYTES:
                ranges[-1][1] = max(ranges[-1][1], offset + length)
            else:
                ranges.append([offset, offset + length])
        for start, stop in ranges:
            self._bring(start, stop)

    def _holds(self, offset: int, length: int) -> bool:
        return any(start <= offset and offset + length <= stop for start, stop in self._held)

    def _bring(self, start: int, stop: int) -> None:
        response = self._request(start, stop)
        with network(response.url):
            data = response.content
        if response.status_code == requests.codes.ok:  # the server sends only whole files
            start, size = 0, len(data)
        else:
            given = re.fullmatch(
                r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", "")
            )
            size = int(given[2]) if given and int(given[1]) == start else 0
            if not size or len(data) != min(stop, size) - start:
                raise PassingError("a block arrived cut short, or was not the one asked for.")
        self._file.truncate(size)
        self.write(start, data)
        self._held.append((start, start + len(data)))


def save_blocks(request: Request, area: Area, earlier: Iterable[PartialRaster], path: Path) -> None:
    """Write `partial_of(path)`, with the area's blocks and any that its day has had before."""
    with _remote(request, partial_of(path.with_name(f"copy-{path.name}"))) as (copy, remote):
        header = remote.header()
        if not (header.grid and header.grid.crs == SINUSOIDAL and remote.file.dtypes == ("uint8",)):
            raise FetchError("it is not a layer of bytes on the MODIS grid.")
        tiling = Tiling(header.grid, remote.block_shape())
        values, held = _held(path, tiling)
        had = (part.blocks for part in earlier if part.tiling.block_shape == tiling.block_shape)
        wanted = area.blocks(tiling).union(held, *had)
        windows = [block for number, block in enumerate(tiling.windows) if number in wanted - held]
        copy.bring(map(remote.block_span, windows))
        for window in windows:
            values[window.slices] = remote.read("", 1, window)
    tags = PartialRaster(tiling, wanted).tags
    if header.simulated:
        tags["SIMULATED"] = "Made from simulated data"
    layer = path.stem.partition("_")[2]
    write_cog(partial_of(path), values, header.grid, Band("ndsi", layer), tags)


@contextmanager
def _remote(request: Request, scratch: Path) -> Iterator[tuple[_Copy, GeoTiff]]:
    """The remote file's header, open in GDAL. A block can be read once it has been brought."""
    try:
        with scratch.open("w+b", buffering=0) as file, reading(str(scratch)):
            copy = _Copy(request, file)
            directory = next(directories(copy.read))
            copy.bring((entry.offset, entry.length) for entry in directory.entries.values())
            # The next directories are the overviews, which blend cloud with ground.
            copy.write(directory.link, bytes(directory.link_length))
            with closing(GeoTiff(str(scratch))) as remote:
                yield copy, remote
    finally:
        scratch.unlink(missing_ok=True)


def _held(path: Path, tiling: Tiling) -> tuple[Array, frozenset[int]]:
    """The pixels and blocks that were fetched before, unless they can no longer be read."""
    with suppress(UnreadableError), reading(str(path)):
        if path.exists():
            with closing(GeoTiff(str(path))) as file:
                if (part := file.header().part) and part.tiling == tiling:
                    return file.read("", 1, tiling.grid.whole), part.blocks
    return np.full(tiling.grid.shape, FILL, np.uint8), frozenset()
