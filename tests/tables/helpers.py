"""Write a small table, and read its labels."""

import numpy as np

from snowmap.config import LabelSettings
from snowmap.tables.labels import labels_in
from snowmap.tables.read import read_table


def labels(path, known=(), **settings):
    own = LabelSettings(path=path, **settings)
    return labels_in([read_table(path, own.columns.values(), own.sheet)], own, known=known).rows


def triples(rows):
    return [
        (r.camera, f"{r.date:%Y-%m-%d}", None if np.isnan(r.amount) else r.amount)
        for r in rows.itertuples()
    ]


def written(tmp_path, text, encoding="utf-8", name="t.csv"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name
