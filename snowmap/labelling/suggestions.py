"""Suggest snow or bare ground from a user's answers, by Gaussian process regression.

An answer is +1 for snow and -1 for none. Two days are expected to agree if their ground looks
alike and, at one camera, also if their pictures have the same pattern or their dates are close.
docs/labelling.md gives the measured accuracy.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.special import ndtr

from snowmap.common.arrays import Array, FloatArray
from snowmap.labelling.pictures import GROUND_MEASURES

# The variance of each part of an answer.
_SHARED_GROUND = 0.3  # what snow looks like at any camera
_CAMERA = 0.3  # how snowy a camera is, whatever its pictures show
_OWN_GROUND, _OWN_PATTERN = 0.5, 1.0  # what snow looks like at this camera
_SPELL, _SPELL_DAYS = 0.2, 20  # snow and its absence last
_NOISE, _NOISE_ELSEWHERE = 0.2, 1.0  # at other cameras, it stands for their own parts too
# A measure that hardly varies at a camera is not stretched beyond this variance.
_LEAST_GROUND_VARIANCE, _LEAST_PATTERN_VARIANCE = 0.1, 0.01


@dataclass(frozen=True)
class Examples:
    """Answers at other cameras."""

    measures: FloatArray  # (answers, measures)
    camera: Array
    snow: Array


def probability_of_snow(
    measures: FloatArray, day: Array, answered: Array, snow: Array, others: Examples
) -> FloatArray | None:
    """The probability for each of one camera's days, or None until both answers have been given.

    `day` counts days, `answered` are places among the days, and `snow` are their answers.
    """
    answers = np.where(np.r_[snow, others.snow], 1.0, -1.0)
    if len(set(answers)) < 2:
        return None
    shared = _shared_terms(np.r_[measures, others.measures])
    here, elsewhere = shared[: len(day)], shared[len(day) :]
    terms = np.c_[here, _own_terms(measures)]
    spell = _SPELL * np.exp(-np.abs(day[:, None] - day[answered]) / _SPELL_DAYS)

    # The covariance of each day with each answer, and then that among the answers.
    covariance = np.c_[terms @ terms[answered].T + spell, here @ elsewhere.T]
    among_others = elsewhere @ elsewhere.T + _CAMERA * (others.camera[:, None] == others.camera)
    among = np.r_[covariance[answered], np.c_[elsewhere @ here[answered].T, among_others]]
    noise = np.repeat([_NOISE, _NOISE_ELSEWHERE], [len(snow), len(others.snow)])

    factor = cho_factor(among + np.diag(noise), lower=True)
    mean = covariance @ cho_solve(factor, answers)
    explained = (solve_triangular(factor[0], covariance.T, lower=True) ** 2).sum(0)
    variance = (terms**2).sum(1) + _SPELL + _NOISE - explained
    return np.asarray(ndtr(mean / np.sqrt(variance)))


def _shared_terms(measures: FloatArray) -> FloatArray:
    return np.asarray(measures[:, :GROUND_MEASURES] * np.sqrt(_SHARED_GROUND / GROUND_MEASURES))


def _own_terms(measures: FloatArray) -> FloatArray:
    ground, pattern = np.hsplit(measures, [GROUND_MEASURES])
    return np.column_stack(
        [
            np.full(len(measures), np.sqrt(_CAMERA)),
            _standardised(ground, _LEAST_GROUND_VARIANCE) * np.sqrt(_OWN_GROUND / ground.shape[1]),
            _standardised(pattern, _LEAST_PATTERN_VARIANCE)
            * np.sqrt(_OWN_PATTERN / pattern.shape[1]),
        ]
    )


def _standardised(measures: FloatArray, least_variance: float) -> FloatArray:
    return np.asarray((measures - measures.mean(0)) / np.sqrt(measures.var(0) + least_variance))
