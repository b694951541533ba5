"""GeoTIFFs: one day, one day's several layers, or a stack with a date in each band's name."""

import json
import warnings
from datetime import date
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Compression, MaskFlags
from rasterio.errors import NotGeoreferencedWarning

from snowmap.codes import Array
from snowmap.errors import InputError
from snowmap.files import TERRA_SIDECAR
from snowmap.products import product_in
from snowmap.rasters.formats.base import Header, Layer, is_packed, iso_date
from snowmap.rasters.formats.checksums import DeflatedBlocks, check_directory, span_of_block
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.names import has_date
from snowmap.rasters.parts import Part

# A missing CRS is refused with a message of its own, and pixels are read without one.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio")


class GeoTiff:
    def __init__(self, path: str, *, pixels_only: bool = False) -> None:
        self.path = path
        # Parsing the CRS, or listing a folder of thousands, takes longer than reading a small file.
        options = {"GEOREF_SOURCES": "NONE"} if pixels_only and not path.endswith(".vrt") else {}
        with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"):
            self.file = rasterio.open(path, **options)
            self.masked = MaskFlags.per_dataset in self.file.mask_flag_enums[0]
            deflated = self.file.driver == "GTiff" and self.file.compression == Compression.deflate
            self.blocks = DeflatedBlocks(self.file) if deflated else None

    def header(self) -> Header:
        file = self.file
        if file.driver == "GTiff":
            check_directory(self.path)
        tags = {key.lower(): value for key, value in (file.tags() | file.tags(1)).items()}
        if "ndsi_threshold" in tags:
            raise InputError(
                f"{self.path}: this is a map that snowmap made, not NDSI.\n"
                "Keep output folders out of the rasters' paths."
            )
        bands = zip(
            file.descriptions, file.nodatavals, file.scales, file.offsets, file.colorinterp,
            self._terra_days(), strict=True,
        )  # fmt: skip
        grid = self._grid()
        return Header(
            [
                Layer(name or "", step, day, nodata, is_packed(scale, offset))
                for step, (name, nodata, scale, offset, colour, day) in enumerate(bands, 1)
                if colour != ColorInterp.alpha
            ],
            grid,
            product_in(tags.get("shortname", "")),
            iso_date(tags.get("rangebeginningdate", "")),
            tags.get("long_name", ""),
            "simulated" in tags,
            Part.of(file.tags(), grid) if grid else None,
        )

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
        wkt = self.file.crs.to_wkt() if self.file.crs else ""
        transform = self.file.transform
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
        ranges = tuple((part.start, part.stop) for part in window.slices)
        values = self.blocks.read(step, window) if self.blocks else None
        if values is None:
            values = np.asarray(self.file.read(step, window=ranges))
        if self.masked:
            return np.where(self.file.read_masks(step, window=ranges), values, np.float32("nan"))
        return values

    def close(self) -> None:
        self.file.close()


def read_overview(path: str, step: int) -> Array:
    """The overview that has every nth pixel, where n is a power of two."""
    with (
        rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE"),
        rasterio.open(path, overview_level=step.bit_length() - 2, GEOREF_SOURCES="NONE") as file,
    ):
        return np.asarray(file.read(1))
