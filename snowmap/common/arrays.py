"""Names for NumPy arrays, by what they hold."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Codes: TypeAlias = NDArray[np.uint8]  # NDSI from 0 to 100, or a flag. codes.py lists them.
Classes: TypeAlias = NDArray[np.uint8]  # BARE, SNOW or UNKNOWN
Evidence: TypeAlias = NDArray[np.int8]  # how strongly each observation speaks for snow

BoolArray: TypeAlias = NDArray[np.bool_]
ByteArray: TypeAlias = NDArray[np.uint8]
IntArray: TypeAlias = NDArray[np.integer[Any]]
FloatArray: TypeAlias = NDArray[np.floating[Any]]
DateArray: TypeAlias = NDArray[np.datetime64]
Array: TypeAlias = NDArray[Any]  # values as a file stores them, or anything else
