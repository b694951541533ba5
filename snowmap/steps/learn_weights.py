"""The gap filling's part of the calibration document."""

from typing import Any

import numpy as np

from snowmap.calibration.assess import Method, plain
from snowmap.calibration.counts import Groups, Scores
from snowmap.calibration.filling_weights import MOST_FOLDS, LabelledSeries, learn_filling
from snowmap.calibration.pairs import Pairs, at_most
from snowmap.calibration.validation import Validation
from snowmap.common.codes import FILL, UNKNOWN
from snowmap.mapping.thresholds import Thresholds
from snowmap.steps.join import Pairing
from snowmap.tables.join import Joined


def filling_of(
    joined: Joined, pairs: Pairs, method: Method, thresholds: Thresholds, pairing: Pairing
) -> dict[str, Any] | None:
    """Learn and score the weights. None if the labels held the NDSI, and so lack unseen days."""
    if joined.days is None:
        return None
    places, readings = pairing.places, pairing.readings
    folds, without_fold = Groups(np.zeros(len(pairs.snow), int), 1), [thresholds]
    if "camera" in pairs.folds:
        folds = at_most(pairs.folds["camera"], MOST_FOLDS)
        scores, fixed = Scores.of(pairs.ndsi, pairs.snow), method.threshold is not None
        validation = Validation(pairs, scores, method.criterion, thresholds.regional, fixed)
        without_fold = validation.thresholds_without(folds, method.vary)
    # A place with no pair has no group, so it is left out.
    paired, a_pair = np.unique(places.of_rows(joined.pairs), return_index=True)
    first, last = np.array([readings["date"].min(), readings["date"].max()], "datetime64[D]")
    calendar = np.arange(first, last + 1)
    series = LabelledSeries(
        first.item(),
        places.series(readings, "ndsi", calendar, FILL)[:, paired],
        places.series(joined.days, "snow", calendar, UNKNOWN)[:, paired],
        np.asarray(pairs.camera)[a_pair],
        folds.of_row[a_pair],
        pairing.place_classes[paired],
        np.asarray(pairs.full_snow)[a_pair],
    )
    filling: dict[str, Any] | None = plain(learn_filling(series, thresholds, without_fold))
    return filling
