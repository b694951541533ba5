"""What the functions on arrays take as a threshold: a number, a `Calibration` or "pixel"."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from snowmap.calibration.record import CalibrationRecord
from snowmap.common.arrays import Codes
from snowmap.config import check_threshold
from snowmap.errors import ConfigError
from snowmap.mapping.thresholds import STANDARD, PixelRule, Thresholds
from snowmap.rasters.grid import Grid

if TYPE_CHECKING:
    from snowmap.api.calibration import Calibration

AnyThreshold: TypeAlias = "float | Calibration | Literal['pixel']"


class Given(NamedTuple):
    thresholds: Thresholds
    calibration: CalibrationRecord | None = None
    full_snow: Mapping[Grid, Codes] = {}  # as the calibration measured it


def read_threshold(threshold: Any) -> Given:
    if isinstance(threshold, str) and threshold == "pixel":
        return Given(Thresholds(STANDARD, by_pixel=PixelRule()))
    if isinstance(threshold, int | float | np.number):
        number = threshold.item() if isinstance(threshold, np.number) else threshold
        return Given(Thresholds(check_threshold(number)))
    record = getattr(threshold, "record", None)
    if not isinstance(record, CalibrationRecord):
        raise ConfigError('The threshold is one number, what calibrate returns, or "pixel".')
    if record.thresholds.by_class:
        raise ConfigError(
            "These thresholds vary by class, which an array does not show.\n"
            "Make the maps from the config, and open them with open_maps."
        )
    return Given(record.thresholds, record, threshold.full_snow)
