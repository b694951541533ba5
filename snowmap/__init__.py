"""Binary snow maps from MODIS and VIIRS NDSI, with a threshold calibrated on camera traps."""

from importlib import import_module
from typing import TYPE_CHECKING

from snowmap.errors import (
    BusyError,
    CalibrationError,
    ConfigError,
    FetchError,
    InputError,
    MissingExtraError,
    OutputError,
    SnowmapError,
    UnreadableError,
)
from snowmap.version import __version__ as __version__

if TYPE_CHECKING:
    from snowmap.api.calibration import Calibration, calibrate
    from snowmap.api.classify import classify
    from snowmap.api.commands import extract, make_maps, run, sample
    from snowmap.api.covariates import Covariates, covariates
    from snowmap.api.cubes import open_maps, open_ndsi, open_seasons
    from snowmap.api.export import export
    from snowmap.api.fill_gaps import fill_gaps
    from snowmap.api.plot import plot
    from snowmap.api.seasons import seasons
    from snowmap.api.summaries import Summaries, summaries
    from snowmap.common.summary import Summary
    from snowmap.demo.files import write_demo

__all__ = [
    "BusyError",
    "Calibration",
    "CalibrationError",
    "ConfigError",
    "Covariates",
    "FetchError",
    "InputError",
    "MissingExtraError",
    "OutputError",
    "SnowmapError",
    "Summaries",
    "Summary",
    "UnreadableError",
    "calibrate",
    "classify",
    "covariates",
    "export",
    "extract",
    "fill_gaps",
    "make_maps",
    "open_maps",
    "open_ndsi",
    "open_seasons",
    "plot",
    "run",
    "sample",
    "seasons",
    "summaries",
    "write_demo",
]

# Imported on first use, so that `snowmap --help` loads no geospatial library.
_HOMES = {
    "api.classify": ("classify",),
    "api.calibration": ("Calibration", "calibrate"),
    "api.covariates": ("Covariates", "covariates"),
    "api.cubes": ("open_maps", "open_ndsi", "open_seasons"),
    "api.export": ("export",),
    "api.fill_gaps": ("fill_gaps",),
    "api.commands": ("extract", "make_maps", "run", "sample"),
    "api.plot": ("plot",),
    "api.seasons": ("seasons",),
    "api.summaries": ("Summaries", "summaries"),
    "demo.files": ("write_demo",),
    "common.summary": ("Summary",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"snowmap.{module}"), name)
    raise AttributeError(f"module 'snowmap' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
