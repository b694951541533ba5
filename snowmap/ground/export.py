"""DataFrames as rows for CSV."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from snowmap.files import as_text


def csv_rows(frame: pd.DataFrame) -> Iterator[tuple[object, ...]]:
    """Rows with ISO dates, whole numbers without a point, blanks for NaN, and text kept as text."""
    columns = []
    for _, column in frame.items():
        index, values = pd.factorize(column)
        cells = [
            as_text(v) if isinstance(v, str) else _spelt(v) for v in values.astype(object).tolist()
        ]
        columns.append(np.array([*cells, ""], object)[index].tolist())
    return zip(*columns, strict=True)


def _spelt(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, bool | np.bool_) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return str(value)
