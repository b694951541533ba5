"""DataFrames as CSV."""

from collections.abc import Iterator
from io import StringIO

import numpy as np
import pandas as pd

from snowmap.common.files import as_text, write_rows


def csv_text(frame: pd.DataFrame) -> str:
    text = StringIO()
    write_rows(text, list(frame), csv_rows(frame))
    return text.getvalue()


def csv_rows(frame: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    """Rows with ISO dates, whole numbers without a point, blanks for NaN, and text kept as text."""
    columns = []
    for _, column in frame.items():
        index, values = pd.factorize(column)
        if isinstance(values, pd.CategoricalIndex):  # which is slow to go through
            values = values.astype(object).tolist()
        cells = [as_text(value) if isinstance(value, str) else _spelt(value) for value in values]
        columns.append(np.array([*cells, ""], object)[index].tolist())
    return zip(*columns, strict=True)


def _spelt(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, bool | np.bool_) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return str(value)
