"""Open one file once, and say which days and layers it holds."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128

from snowmap.common.arrays import Array
from snowmap.common.codes import CLOUD
from snowmap.common.files import fingerprint
from snowmap.common.products import PRODUCTS, Role, product_by_place, product_in, role_of, words
from snowmap.errors import InputError, some
from snowmap.rasters.formats import GDAL_SUFFIXES, open_container, reading
from snowmap.rasters.formats.base import Container, Header, Layer
from snowmap.rasters.grid import MAX_PIXELS, MAX_SIDE, Grid, Window
from snowmap.rasters.names import date_by_pattern, date_in
from snowmap.rasters.partial import PartialRaster, Tiling
from snowmap.rasters.values import Survey, to_codes

USE_DAILY = "Use the NDSI_Snow_Cover layer of MOD10A1, MYD10A1 (version 6 or later) or VNP10A1."
_NAMED_FOR_NDSI = re.compile(
    r"ndsi|snow_cover"
    r"|^_(band_?\w*|data|layer[\d_]*|lyr[\d_]*|variable|xarray_\w+)_$"  # a library's default
    r"|^_(x|a|doy)?[\d_]+(b\d+)?_$"  # a date
    r"|^_(m[oy]d|vnp|vj[12])10_?a1(_sc)?(_[ahv\d]+)*_$"  # the name of a file, as R gives it
)


class UsefulLayer(NamedTuple):
    role: Role
    day: date | None
    name: str
    step: int
    nodata: int | float | None
    digest: str = ""  # of its pixels, day and grid, if its file has other days too
    has_cloud: bool = False  # likewise known only for such a layer


@dataclass(frozen=True)
class Description:
    """A file's grid, layers and values. A side file, such as albedo, has none."""

    layers: list[UsefulLayer] = field(default_factory=list)
    grid: Grid | None = None
    product: str | None = None
    simulated: bool = False
    survey: Survey = field(default_factory=Survey)
    part: PartialRaster | None = None
    depth: int = 1  # days that are compressed together

    @property
    def snow_layers(self) -> list[UsefulLayer]:
        return [layer for layer in self.layers if layer.role in (Role.SNOW, Role.FILLED)]


def describe(
    path: str, product: str | None, pattern: str | None, *, digests: bool = False
) -> Description:
    name = Path(path).name
    with reading(path), closing(open_container(path)) as container:
        header = container.header()
        for stated in (product_in(name), header.product):
            if stated and stated not in PRODUCTS:
                kind = "8-day snow classes" if stated.endswith("10A2") else "another product"
                raise InputError(f"{path}: this is {stated}, {kind}, not daily NDSI.\n{USE_DAILY}")
        folders = Path(path).parts[-2:-4:-1]
        product = product_in(name) or header.product or product or product_by_place(name, folders)
        layers = _useful_layers(path, header, product)
        if not layers:
            return Description()
        grid = _checked_grid(path, header.grid)
        snow = [layer for layer, role in layers if role in (Role.SNOW, Role.FILLED)]
        # A granule's values need no check, and reading any of them would inflate a whole layer.
        survey = Survey(seen=[CLOUD], gaps=True)
        if not header.is_granule:
            windows = header.part.held if header.part else _windows(container, grid)
            survey = _survey(path, container, windows, snow) if snow else Survey()
            last, _ = layers[-1]  # a file that was cut short lacks its end
            container.read(last.name, last.step, Window(grid.height - 1, grid.width - 1, 1, 1))
        single = len({role for _, role in layers}) == len(layers)
        useful = []
        for layer, role in layers:
            day = _date(path, layer, header, pattern, single=single)
            useful.append(UsefulLayer(role, day, layer.name, layer.step, layer.nodata))
        if digests and not single:
            useful = _with_digests(container, grid, useful)
    return Description(useful, grid, product, header.simulated, survey, header.part, header.depth)


def _survey(path: str, container: Container, windows: list[Window], snow: list[Layer]) -> Survey:
    def blocks() -> Iterator[Array]:
        return (container.read(layer.name, layer.step, w) for layer in snow for w in windows)

    survey = Survey.of(blocks(), snow[0].nodata)
    survey.wild |= any(layer.packed for layer in snow)
    if any(100 < value < 200 for value in survey.seen) and not survey.wild:
        for block in blocks():
            to_codes(block, snow[0].nodata, unit_scale=survey.unit_scale, path=path)
    return survey


def _with_digests(container: Container, grid: Grid, layers: list[UsefulLayer]) -> list[UsefulLayer]:
    """Hash each layer, so that adding or correcting one day of a stack changes no other day."""
    hashes, cloudy = [xxh3_128() for _ in layers], set[UsefulLayer]()
    rows, _ = container.block_shape() or grid.shape
    for strip in grid.strips(max(rows, 256) * grid.width):
        for layer, digest in zip(layers, hashes, strict=True):
            values = np.ascontiguousarray(container.read(layer.name, layer.step, strip))
            digest.update(values.data)
            if layer not in cloudy and (values == CLOUD).any():
                cloudy.add(layer)
    return [
        layer._replace(
            digest=fingerprint(digest.hexdigest(), layer.day, layer.nodata, grid.values),
            has_cloud=layer in cloudy,
        )
        for layer, digest in zip(layers, hashes, strict=True)
    ]


def _useful_layers(path: str, header: Header, product: str | None) -> list[tuple[Layer, Role]]:
    """The layers that give or qualify NDSI. None, for a side file such as albedo."""
    layers = header.layers
    if len(layers) == 1 and Path(path).suffix.lower() in GDAL_SUFFIXES:
        text = f"{Path(path).stem} {layers[0].name} {header.legend}"
        found = [(layers[0], role_of(text, product))]
    else:
        found = [(layer, role_of(layer.name, product)) for layer in layers]
        # Beside the snow cover layer, one called NDSI is the raw index.
        named = any("ndsi_snow_cover" in words(layer.name) for layer in layers)
        wanted = re.compile("ndsi_snow_cover") if named else _NAMED_FOR_NDSI
        found = [
            (layer, role)
            for layer, role in found
            if role not in (Role.SNOW, Role.FILLED)
            or wanted.search(words(layer.name))
            or (layer.day and not layer.name)
        ]
        if not {Role.SNOW, Role.FILLED, Role.CLASSES, Role.PERCENT} & {role for _, role in found}:
            is_of_a_product = product or any(role == Role.FLAGS for _, role in found)
            if found and is_of_a_product and len(found) == len(layers):
                return [(layer, role) for layer, role in found if role != Role.SIDE]
            names = some(dict.fromkeys(layer.name for layer in layers if layer.name))
            raise InputError(
                f"{path}: no layer is named for NDSI ({names or 'its bands have no names'}).\n"
                "Name the layer NDSI_Snow_Cover. In a stack, put each band's date in its "
                "description."
            )
    for _, role in found:
        if role in (Role.CLASSES, Role.PERCENT):
            raise InputError(f"{path}: this holds {role}, not NDSI.\n{USE_DAILY}")
    return [(layer, role) for layer, role in found if role != Role.SIDE]


def _checked_grid(path: str, grid: Grid | None) -> Grid:
    if grid is None:
        raise InputError(
            f"{path}: the raster has no CRS or no position, so it cannot be placed on the ground.\n"
            "Export it again with both, or assign its true CRS: rio edit-info --crs CRS FILE"
        )
    if grid.too_large:
        raise InputError(
            f"{path}: {grid.width:,} x {grid.height:,} pixels is past the limit of {MAX_SIDE:,} "
            f"a side and {MAX_PIXELS:,} in all.\nSplit it into tiles, and map them apart."
        )
    return grid


def _windows(container: Container, grid: Grid) -> list[Window]:
    """The file's blocks, with narrow strips taken several at a time."""
    height, width = container.block_shape() or (1, grid.width)
    if width >= grid.width:
        height = max(height, 250_000 // grid.width)
    return Tiling(grid, (height, width)).windows


def _date(
    path: str, layer: Layer, header: Header, pattern: str | None, *, single: bool
) -> date | None:
    """A layer's date: from a time axis, or else its name, its file's name or the metadata."""
    file = Path(path)
    named = (pattern and date_by_pattern(layer.name, pattern)) or date_in(layer.name)
    if layer.day or named or not single:
        return layer.day or named
    if pattern:
        return date_by_pattern(file.as_posix(), pattern)
    return date_in(file.name) or header.day
