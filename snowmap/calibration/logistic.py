"""Logistic regression on counts, for many folds at once."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from snowmap.codes import Array


def fit(design: Array, table: Array, *, firth: bool = False) -> Array:
    """Coefficients (..., terms), for a design (cells, terms) and counts (..., cells, 2)."""
    snow, total = table[..., 1], table.sum(-1)
    terms = design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    coefficients = np.zeros((*table.shape[:-2], terms))
    # The tiny ridge keeps a fold with separated labels, or a single date, solvable.
    ridge = 1e-7
    for _ in range(300):
        p = expit(coefficients @ design.T)
        weight, residual = total * p * (1 - p), snow - total * p
        information = (weight @ products).reshape(*coefficients.shape, terms)
        inverse = np.linalg.inv(information + ridge * np.eye(terms))
        if firth:
            leverage = weight * (inverse.reshape(*coefficients.shape[:-1], -1) @ products.T)
            residual = residual + leverage * (0.5 - p)
        step = (inverse @ (residual @ design - ridge * coefficients)[..., None])[..., 0]
        size = np.abs(step).max(-1, keepdims=True)
        longest = 5 + np.abs(coefficients).max(-1, keepdims=True) / 4
        coefficients = coefficients + step / np.maximum(1, size / longest)
        if size.max() < 1e-7:
            break
    return coefficients


def harmonic(day_of_year: Array) -> Array:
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
    def of(cls, cuts: Array, table: Array) -> "Logistic":
        separated = bool(cuts[table[:, 0] > 0].max() <= cuts[table[:, 1] > 0].min())
        design = np.column_stack([np.ones(len(cuts)), cuts / 100])
        intercept, slope = fit(design, table, firth=separated)
        return cls(float(intercept), float(slope) / 100, separated)

    def probability(self, ndsi: Array) -> Array:
        return np.asarray(expit(self.intercept + self.slope * ndsi))
