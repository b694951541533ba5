"""Logistic regression on counts, for many folds at once."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from snowmap.common.arrays import Array, FloatArray

_RIDGE = 1e-7  # keeps a fold with separated labels, or a single date, solvable
_MOST_STEPS, _CONVERGED = 300, 1e-7


def fit(
    design: FloatArray,
    table: Array,
    *,
    firth: bool = False,
    prior: Array | float = 0,
    pull: float = _RIDGE,
) -> Array:
    """Coefficients (..., terms), for a design (cells, terms) and counts (..., cells, 2).

    They have a normal prior, whose mean is `prior` and whose precision is `pull`.
    """
    snow, total = table[..., 1], table.sum(-1)
    terms = design.shape[1]
    coefficients = np.zeros((*table.shape[:-2], terms))
    for _ in range(_MOST_STEPS):
        probability = expit(coefficients @ design.T)
        weight = total * probability * (1 - probability)
        residual = snow - total * probability
        information = (design.T * weight[..., None, :]) @ design
        inverse = np.linalg.inv(information + pull * np.eye(terms))
        if firth:
            leverage = weight * ((design @ inverse) * design).sum(-1)
            residual = residual + leverage * (0.5 - probability)
        gradient = residual @ design - pull * (coefficients - prior)
        step = (inverse @ gradient[..., None])[..., 0]
        size = np.abs(step).max(-1, keepdims=True)
        # Far from the answer, a whole step of Newton's method overshoots.
        longest = 5 + np.abs(coefficients).max(-1, keepdims=True) / 4
        coefficients = coefficients + step / np.maximum(1, size / longest)
        if size.max() < _CONVERGED:
            break
    return coefficients


def harmonic(day_of_year: Array) -> FloatArray:
    """A constant and one yearly wave, as three columns."""
    angle = 2 * np.pi * day_of_year / 365.25
    return np.column_stack([np.ones(len(angle)), np.sin(angle), np.cos(angle)])


@dataclass(frozen=True)
class Logistic:
    """The probability of a snow label, given NDSI."""

    intercept: float
    slope: float
    separated: bool  # then plain estimates are infinite, and these are Firth's (1993)

    @classmethod
    def of(cls, ndsi: Array, table: Array) -> "Logistic":
        bare, snow = table.T
        separated = bool(ndsi[bare > 0].max() <= ndsi[snow > 0].min())
        design = np.column_stack([np.ones(len(ndsi)), ndsi / 100])
        intercept, slope = fit(design, table, firth=separated)
        return cls(float(intercept), float(slope) / 100, separated)

    def probability(self, ndsi: Array) -> Array:
        return np.asarray(expit(self.intercept + self.slope * ndsi))
