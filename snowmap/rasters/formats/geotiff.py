"""GeoTIFFs: one day, one day's several layers, or a stack with a date in each band's name."""

import json
import warnings
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.enums import ColorInterp, Compression, Interleaving, MaskFlags
from rasterio.errors import NotGeoreferencedWarning

from snowmap.common.arrays import Array
from snowmap.common.files import TERRA_SIDECAR
from snowmap.common.products import product_in
from snowmap.errors import InputError
from snowmap.rasters.formats.base import Header, Layer, cf_days, is_packed, iso_date, refuse_a_map
from snowmap.rasters.formats.checksums import DeflatedBlocks, span_of_block
from snowmap.rasters.formats.slabs import Chunking, Slabs
from snowmap.rasters.formats.tiff_directory import georeferencing
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.names import has_date
from snowmap.rasters.partial import PartialRaster

# A missing CRS is refused with a message of its own, and pixels are read without one.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio")

# Parsing a CRS takes longer than reading a small file, and a series has the same one throughout.
_parsed: dict[str, tuple[str, Affine]] = {}


class GeoTiff:
    def __init__(self, path: str, *, pixels_only: bool = False) -> None:
        self.path, self._slabs = path, Slabs()
        is_tiff = not path.lower().endswith(".vrt")
        self._geo = georeferencing(path) if is_tiff and not pixels_only else None
        if self._geo and any(map(Path.exists, _sidecars(path))):
            self._geo = None
        self._place = _parsed.get(self._geo) if self._geo else None
        options = {"GEOREF_SOURCES": "NONE"} if is_tiff and (pixels_only or self._place) else {}
        # Listing a folder of thousands is slow too.
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"):
            self.file = file = rasterio.open(path, **options)
            flags = file.mask_flag_enums[0]
        self.masked = (
            self._has_alpha if MaskFlags.alpha in flags else MaskFlags.per_dataset in flags
        )
        deflated = file.driver == "GTiff" and file.compression == Compression.deflate
        self.blocks = DeflatedBlocks(file) if deflated else None
        depth = file.count if file.count > 1 and file.interleaving == Interleaving.pixel else 1
        self._chunking = Chunking(
            (file.count, *file.shape),
            (depth, *self.block_shape()),
            np.dtype(file.dtypes[0]).itemsize,
        )

    def header(self) -> Header:
        file, file_tags = self.file, self.file.tags()
        tags = {key.lower(): value for key, value in (file_tags | file.tags(1)).items()}
        refuse_a_map(self.path, tags)
        names, days = zip(*map(self._from_netcdf, file.indexes), strict=True)
        day, legend = iso_date(tags.get("rangebeginningdate", "")), tags.get("long_name", "")
        if file.count == 1:  # its own name comes first, since tags outlive what they describe
            day, legend, names, days = day or days[0], f"{legend} {names[0]}", ("",), (None,)
        bands = zip(
            (own or name for own, name in zip(file.descriptions, names, strict=True)),
            file.nodatavals,
            file.scales,
            file.offsets,
            (own or day for own, day in zip(self._terra_days(), days, strict=True)),
            strict=True,
        )
        grid = self._grid()
        return Header(
            [
                Layer(name, step, day, nodata, is_packed(scale, offset))
                for step, (name, nodata, scale, offset, day) in enumerate(bands, 1)
                if not (step == file.count and self._has_alpha)
            ],
            grid,
            product_in(tags.get("shortname", "")),
            day,
            legend,
            "simulated" in tags,
            PartialRaster.of(file_tags, grid) if grid else None,
            depth=self._chunking.chunk[0],
        )

    @cached_property
    def _has_alpha(self) -> bool:
        """Whether the last band is alpha. GDAL says so of any fourth band, even in a stack."""
        if self.file.colorinterp[-1] != ColorInterp.alpha:
            return False
        name = (self.file.descriptions[-1] or "alpha").lower()
        is_dated = self._terra_days()[-1] or self._from_netcdf(self.file.count)[1]
        return name in ("alpha", "mask") and not is_dated

    def _from_netcdf(self, band: int) -> tuple[str, date | None]:
        """The variable and the day of a band that GDAL copied from a NetCDF file."""
        own, day = self.file.tags(band), None
        for key, value in own.items():
            if key.startswith("NETCDF_DIM_"):
                axis, tags = key.removeprefix("NETCDF_DIM_"), self.file.tags()
                if "since" in (units := tags.get(f"{axis}#units", "")):
                    calendar = tags.get(f"{axis}#calendar", "standard")
                    [day] = cf_days(np.array([float(value)]), units, calendar)
        return own.get("NETCDF_VARNAME", ""), day

    def _terra_days(self) -> list[date | None]:
        """Each band's date as R's terra keeps it: beside the file, or in the band's metadata."""
        sidecar = Path(self.path + TERRA_SIDECAR)
        count = self.file.count
        names = [name or "" for name in self.file.descriptions]
        # A sidecar can outlive its stack, so a date in a name comes first.
        if count == 1 or (len(set(names)) == count and all(map(has_date, names))):
            return [None] * count
        times = json.loads(sidecar.read_bytes()).get("time", ()) if sidecar.exists() else ()
        if len(times) == count:
            return [iso_date(str(time)) for time in times]
        return [iso_date(self.file.tags(band).get("DATE_TIME", "")) for band in self.file.indexes]

    def _grid(self) -> Grid | None:
        crs = self.file.crs
        wkt, transform = self._place or (crs.to_wkt() if crs else "", self.file.transform)
        if self._geo:
            _parsed[self._geo] = wkt, transform
        if not wkt or transform.is_identity or wkt.startswith(("LOCAL_CS", "ENGCRS")):
            return None
        if transform.b or transform.d or transform.a <= 0 or transform.e >= 0:
            raise InputError(
                f"{self.path}: the grid is rotated or upside down.\n"
                "Make it north-up with nearest-neighbour resampling: gdalwarp -r near IN OUT"
            )
        return Grid.of(wkt, transform, self.file.shape)

    def block_shape(self) -> tuple[int, int]:
        height, width = self.file.block_shapes[0]
        return height, width

    def block_span(self, block: Window) -> tuple[int, int]:
        """The offset and length of one block of the first band."""
        height, width = self.block_shape()
        return span_of_block(self.file, 1, block.row // height, block.col // width)

    def read(self, layer: str, step: int, window: Window) -> Array:
        return self._slabs.read(self._read_bands, "", self._chunking, step - 1, window)

    def _read_bands(self, _: str, steps: range, window: Window) -> Array:
        bands = [step + 1 for step in steps]
        ranges = tuple((part.start, part.stop) for part in window.slices)
        plain = self.blocks.read(bands[0], window) if self.blocks else None
        values = self.file.read(bands, window=ranges) if plain is None else plain[None]
        if self.masked:
            return np.where(self.file.read_masks(1, window=ranges), values, np.float32("nan"))
        return np.asarray(values)

    def close(self) -> None:
        self.file.close()


def _sidecars(path: str) -> list[Path]:
    """Where GDAL finds a CRS, nodata or band names that overrule the file's."""
    return [Path(f"{path}.aux.xml"), Path(f"{path}.aux"), Path(path).with_suffix(".aux")]
