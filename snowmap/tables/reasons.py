"""Why some rows of a table give no result."""

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array
from snowmap.common.codes import FLAGS


class Reasons:
    """A reason for each row. The first one that a row is given is kept."""

    def __init__(self, rows: int) -> None:
        self.names = [""]
        self.index = np.zeros(rows, np.int8)

    def give(self, name: str, rows: Array | pd.Series) -> None:
        if name not in self.names:
            self.names.append(name)
        self.index[np.asarray(rows) & self.usable] = self.names.index(name)

    def give_flags(self, ndsi: Array) -> None:
        for code in np.unique(ndsi[ndsi > 100]):
            self.give(FLAGS.get(code, "undefined code"), ndsi == code)

    @property
    def usable(self) -> Array:
        return np.asarray(self.index == 0)

    @property
    def column(self) -> pd.Categorical:
        return pd.Categorical.from_codes(self.index, self.names)
