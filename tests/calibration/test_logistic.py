import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression

import snowmap
from snowmap.calibration.counts import Scores
from snowmap.calibration.logistic import Logistic
from tests.simulation import simulated


def test_logistic_fit_agrees_with_scikit_learn():
    frame = simulated()
    theirs = LogisticRegression(C=1e12, tol=1e-10, max_iter=1000).fit(
        frame[["ndsi"]], frame["snow"]
    )
    ours = snowmap.calibrate(frame).logistic
    assert (ours["intercept"], ours["slope"]) == approx(
        (theirs.intercept_[0], theirs.coef_[0, 0]), rel=1e-4
    )


@pytest.mark.parametrize("copies", [5, 50_000])
def test_perfect_separation_gives_a_finite_fit(copies):
    scores = Scores.of(np.repeat([0.0, 20, 60, 80], copies), np.repeat([0, 0, 1, 1], copies))
    fit = Logistic.of(scores.thresholds, scores.table)
    assert fit.separated
    assert 0 < fit.probability(20) < 0.2 and 0.8 < fit.probability(60) < 1
