"""The probability of snow, by a logistic model. docs/methods.md gives it, with its errors."""

from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array, BoolArray, ByteArray, FloatArray
from snowmap.mapping.predictors import Predictors

EVEN_ODDS = 50  # percent, from which a pixel is snow
MOST_LEAN = 0.5  # as a share of the log odds that plain observations give an unseen day


class Weights(NamedTuple):
    """Of each term in the log odds of snow. The defaults favour neither class, in any season."""

    today: float = 2.5
    recent: float = 3
    usual: float = 0
    between: float = 0.5
    gap: float = 0
    constant: float = 0
    sine: float = 0
    cosine: float = 0

    @property
    def origin(self) -> str:
        return "default" if self == Weights() else "learned"


class Terms(NamedTuple):
    """What the weights multiply, as float32 arrays that broadcast together."""

    today: Array
    recent: Array
    usual: Array
    between: Array
    gap: Array
    constant: Array
    sine: Array
    cosine: Array

    @classmethod
    def of(cls, predictors: Predictors) -> "Terms":
        days = predictors.dates.reshape(-1, *[1] * (predictors.seen.ndim - 1))
        angle = 2 * np.pi * (days - days.astype("datetime64[Y]")).astype(int) / 365.25
        wave = np.array([np.ones_like(angle), np.sin(angle), np.cos(angle)], np.float32)
        return cls(
            predictors.today,
            predictors.recent,
            predictors.usual,
            predictors.between,
            predictors.gap,
            *wave,
        )


def log_odds(terms: Terms, weights: Weights) -> FloatArray:
    """What the observations say, plus a lean that cannot outweigh them where they are plain."""
    observations = (
        weights.today * terms.today
        + weights.recent * terms.recent
        + weights.usual * terms.usual
        + weights.between * terms.between
    )
    season = (
        weights.constant * terms.constant
        + weights.sine * terms.sine
        + weights.cosine * terms.cosine
    )
    most = MOST_LEAN * max(weights.recent + weights.usual + weights.between, 0)
    return np.asarray(observations + (season + weights.gap * terms.gap).clip(-most, most))


def log_odds_by_ground(terms: Terms, weights: Weights, is_alike: BoolArray) -> FloatArray:
    """With these weights on ground like that which taught them, and the defaults elsewhere."""
    if not is_alike.any():
        return log_odds(terms, Weights())
    odds = log_odds(terms, weights)
    return odds if is_alike.all() else np.where(is_alike, odds, log_odds(terms, Weights()))


def is_snow(odds: FloatArray, settled: BoolArray, nearest_is_snow: BoolArray) -> BoolArray:
    """Neither the labels nor the neighbours can overrule what a pixel's own observations settle."""
    return np.asarray((settled & nearest_is_snow) | (~settled & (odds > 0)))


def percent(odds: FloatArray, snow: BoolArray) -> ByteArray:
    """From log odds, and kept on the side of even odds that the class is on.

    >>> percent(np.array([-2.0, 2.0, 2.0]), np.array([False, True, False])).tolist()
    [12, 88, 49]
    """
    return on_side_of(np.rint(50 + 50 * np.tanh(odds / 2)).astype(np.uint8), snow)


def on_side_of(probability: Array, snow: BoolArray) -> ByteArray:
    return np.where(
        snow, np.maximum(probability, EVEN_ODDS), np.minimum(probability, EVEN_ODDS - 1)
    )
