"""Scores with many ties, and a reference for the threshold."""

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st
from sklearn import metrics

tied_scores = st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=4, max_size=80)


def columns(rows):
    score, snow = map(np.array, zip(*rows, strict=True))
    assume(snow.any() and not snow.all() and score.any())
    return score * 7.5, snow


def youden(ndsi, snow):
    fpr, tpr, cuts = metrics.roc_curve(snow, ndsi, drop_intermediate=False)
    return min(
        (c for c in cuts if 0 < c <= 100), key=lambda c: (-round((tpr - fpr)[cuts == c][0], 10), c)
    )
