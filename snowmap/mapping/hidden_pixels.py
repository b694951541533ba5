"""Test gap filling on real data, by hiding pixels that were seen under another day's clouds."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from snowmap.common.arrays import Array, Codes, Evidence
from snowmap.common.codes import CLOUD, UNKNOWN
from snowmap.mapping.classify import classify_codes
from snowmap.mapping.fill import Filling, fill_maps
from snowmap.mapping.observations import NOT_OBSERVED, WATER, evidence


class HiddenScores(NamedTuple):
    """Pixels in the hidden-pixel test."""

    hidden: int = 0
    filled: int = 0
    errors: int = 0
    usual_filled: int = 0
    usual_errors: int = 0


def hidden_pixel_test(
    codes: Codes,
    full_snow: Codes,
    start: date,
    thresholds: Sequence[float | Array],
    filling: Filling,
    days: Sequence[int] | None = None,
    shift: int = 11,
) -> HiddenScores:
    """Score this method and the usual one, on a (time, y, x) cube of codes.

    On each of `days` at once (every third, away from the ends), the clear pixels that are cloud
    `shift` days later are hidden.
    """
    days = range(7, len(codes) - 8, 3) if days is None else days
    hidden = {
        day: (codes[day] <= 100) & (codes[(day + shift) % len(codes)] == CLOUD) for day in days
    }
    shown = codes.copy()
    for day, mask in hidden.items():
        shown[day][mask] = CLOUD
    cube = np.stack([evidence(*pair) for pair in zip(shown, thresholds, strict=True)])
    scores = np.zeros(len(HiddenScores._fields), int)
    span = slice(min(days), max(days) + 1)
    filled = fill_maps(cube, full_snow, start, span, slice(0, cube.shape[1]), filling)
    for day, layers in enumerate(filled, span.start):
        if day in hidden:
            mask = hidden[day]
            truth = classify_codes(codes[day], thresholds[day])[mask]
            usual = _nearest_clear_day(cube, day, filling)[mask]
            scores += [mask.sum(), *_score(layers.snow[mask], truth), *_score(usual, truth)]
    return HiddenScores(*scores.tolist())


def _nearest_clear_day(cube: Evidence, day: int, filling: Filling) -> Array:
    """The usual method: the nearest cloud-free reading, the earlier on a tie."""
    nearest = np.zeros(cube.shape[1:], np.int8)
    for offset in sorted(range(-filling.reach.before, filling.reach.after + 1), key=abs):
        if 0 <= day + offset < len(cube):
            nearest += cube[day + offset] * (nearest == NOT_OBSERVED)
    return np.where((nearest == NOT_OBSERVED) | (nearest == WATER), UNKNOWN, nearest > 0)


def _score(guess: Array, truth: Array) -> tuple[int, int]:
    filled = guess != UNKNOWN
    return int(filled.sum()), int((filled & (guess != truth)).sum())
