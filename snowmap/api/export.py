"""Export the daily maps, from Python."""

from datetime import date
from pathlib import Path
from typing import Any, Literal

from snowmap.api.arguments import PathLike, span_of
from snowmap.common.summary import Summary
from snowmap.exporting.command import export_maps
from snowmap.request import ConfigSource, Request


def export(
    source: ConfigSource,
    out: PathLike,
    layer: Literal["snow", "filled", "age", "probability"] = "snow",
    *,
    crs: Any = None,
    resolution: float | None = None,
    tile: str | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    force: bool = False,
) -> Summary:
    """Write a region's daily maps as GeoTIFFs, as one NetCDF file, or as an animation.

    Parameters
    ----------
    source
        A config or an output folder. Outputs that are out of date are refused.
    out
        A name that ends in .nc for NetCDF, or in .gif for an animation. Any other name is a folder
        for GeoTIFFs.
    layer, tile
        As for `open_maps`.
    crs
        Such as "EPSG:32632". By default, the maps keep their own.
    resolution
        The pixel size, in the units of the CRS. With `crs`, the default is a round size near the
        maps' own.
    start, end
        The first and the last day to export.
    force
        Whether to overwrite files that already exist.

    Returns
    -------
    Summary
        What was written.

    Examples
    --------
    >>> snowmap.export("demo/demo.toml", "utm", crs="EPSG:32632", end="2021-09-03").facts["files"]
    3
    """
    request = Request.to_open(source, span=span_of(start, end))
    return export_maps(request, Path(out), layer, tile, crs, resolution, overwrite=force)
