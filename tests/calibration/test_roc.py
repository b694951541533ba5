import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from pytest import approx
from sklearn import metrics

from snowmap.calibration import roc
from snowmap.calibration.counts import Scores
from snowmap.calibration.measures import Confusion
from tests.calibration.helpers import columns, tied_scores


@pytest.mark.parametrize(
    ("score", "auc", "variance"),
    [
        ("s100b", 0.731368563685637, 0.00266868245717244),
        ("wfns", 0.823678861788618, 0.00146991470882363),
    ],
)
def test_delong_on_asah(data, score, auc, variance):
    asah = pd.read_csv(data / "roc/asah.csv")
    counts = Scores.of(asah[score].to_numpy(), (asah["outcome"] == "Poor").to_numpy()).table
    assert (roc.auc(counts), roc.delong_variance(counts)) == approx((auc, variance), rel=1e-12)


def test_h_measure_on_pima(data):
    pima = pd.read_csv(data / "roc/pima.csv")
    counts = Scores.of(pima["lda_score"].to_numpy(), (pima["type"] == "Yes").to_numpy()).table
    assert (roc.h_measure(counts, (2, 2)), roc.h_measure(counts)) == approx(
        (0.4401067, 0.4802968), abs=1e-7
    )


@given(tied_scores)
def test_curve_and_measures_agree_with_scikit_learn(rows):
    score, snow = columns(rows)
    scores = Scores.of(score, snow)
    assert np.array(roc.curve(scores.table)) == approx(
        np.array(metrics.roc_curve(snow, score, drop_intermediate=False)[:2])
    )
    assert roc.auc(scores.table) == approx(metrics.roc_auc_score(snow, score))
    standardised = 0.5 * (1 + (roc.partial_auc(scores.table) - 0.005) / 0.095)
    assert standardised == approx(metrics.roc_auc_score(snow, score, max_fpr=0.1))
    assert -1e-9 <= roc.h_measure(scores.table) <= 1
    middle, every = len(scores.thresholds) // 2, Confusion.at_every_cut(scores.table)
    assume(middle)
    theirs = {
        "accuracy": metrics.accuracy_score,
        "precision": metrics.precision_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "f1": metrics.f1_score,
        "kappa": metrics.cohen_kappa_score,
        "mcc": metrics.matthews_corrcoef,
        "npv": lambda a, b: metrics.precision_score(~a, ~b),
    }
    for name, measure in theirs.items():
        assert getattr(every, name)[middle] == approx(
            measure(snow, score >= scores.thresholds[middle])
        )
