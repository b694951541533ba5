import numpy as np
import pytest
from hypothesis import given
from pytest import approx

from snowmap.calibration.counts import Scores
from snowmap.calibration.criteria import Criterion
from tests.calibration.helpers import columns, tied_scores


@pytest.mark.parametrize(
    ("criterion", "merit"),
    [
        (Criterion(), lambda tpr, fpr, right: tpr - fpr),
        (Criterion("closest"), lambda tpr, fpr, right: -((1 - tpr) ** 2) - fpr**2),
        (Criterion("accuracy"), lambda tpr, fpr, right: right),
        (Criterion("cost", 3, 0.2), lambda tpr, fpr, right: -0.6 * (1 - tpr) - 0.8 * fpr),
        (
            Criterion("max_fpr", max_fpr=0.25),
            lambda tpr, fpr, right: tpr if fpr <= 0.25 and tpr else None,
        ),
        (
            Criterion("min_sensitivity", min_sensitivity=0.75),
            lambda tpr, fpr, right: -fpr if tpr >= 0.75 else None,
        ),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
@given(rows=tied_scores)
def test_each_criterion_picks_the_lowest_best_value_above_zero(criterion, merit, rows):
    score, snow = columns(rows)
    merits = {
        cut: merit(
            (score[snow] >= cut).mean(),
            (score[~snow] >= cut).mean(),
            ((score >= cut) == snow).mean(),
        )
        for cut in set(score) - {0}
    }
    allowed = [cut for cut in merits if merits[cut] is not None]
    expected = min(allowed, key=lambda cut: (-round(merits[cut], 10), cut), default=np.nan)
    scores = Scores.of(score, snow)
    assert criterion.choose(scores.thresholds, scores.table) == approx(expected, nan_ok=True)
