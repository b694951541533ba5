"""Plain sentences on full-snow NDSI, and on thresholds that follow it."""

from collections.abc import Sequence

import numpy as np

from snowmap.calibration.record import CalibrationRecord
from snowmap.calibration.wording import gain, listed, percent
from snowmap.common.arrays import Array
from snowmap.errors import count
from snowmap.mapping.full_snow import GROUNDS, TOO_LITTLE_SNOW, Ground, is_ground, is_measured
from snowmap.mapping.thresholds import Thresholds

ALIKE_WITHIN = 10  # of full-snow NDSI, between a pixel and a camera's pixel
_MUCH = 0.2  # of the land
_CODES = np.arange(101, dtype=np.uint8)


def ground_name(ground: Ground) -> str:
    return {"forest": "forest", "open": "open ground"}[ground]


def share_of(land: Sequence[int], chosen: Array) -> float:
    """The share of the land that has the chosen codes. `land` counts the pixels of each code."""
    return float(np.dot(land, chosen) / sum(land))


def share_of_ground(land: Sequence[int], ground: Ground) -> float:
    return share_of(land, is_ground(_CODES, ground))


def describe_land(land: Sequence[int], thresholds: Thresholds) -> str:
    forest, bright = (percent(share_of_ground(land, ground), 0) for ground in GROUNDS)
    rest = percent(share_of(land, _CODES == TOO_LITTLE_SNOW), 0)
    return (
        f"Of the land, {forest} reads like forest, and {bright} like open ground. On {rest}, there "
        f"is too little snow on record to tell, so the threshold there is {thresholds.regional:g}."
    )


def describe_sites(full_snow: Sequence[int], thresholds: Thresholds) -> str:
    forest, bright = (int(is_ground(np.array(full_snow), ground).sum()) for ground in GROUNDS)
    return (
        f"It is like that of forest at {count(forest, 'site')}, and of open ground at {bright:,}. "
        f"At {len(full_snow) - forest - bright:,}, there is too little snow on record to tell, so "
        f"the threshold there is {thresholds.regional:g}."
    )


def origin_of_ends(from_labels: Sequence[Ground] | None) -> str:
    """Where the rule's two thresholds come from. `from_labels` is None if there are no labels."""
    both = "The thresholds for forest and for open ground"
    if from_labels is None:
        return f"{both} are snowmap's defaults."
    if len(from_labels) == len(GROUNDS):
        return f"{both} were chosen from the labels."
    if not from_labels:
        return f"{both} are snowmap's defaults, because each had too few cameras or pairs."
    chosen, other = map(ground_name, GROUNDS if "forest" in from_labels else GROUNDS[::-1])
    return (
        f"The threshold for {chosen} was chosen from the labels. That for {other} is snowmap's "
        "default, because it had too few cameras or pairs."
    )


def recommendation(calibration: CalibrationRecord) -> str:
    """Advice to use thresholds by pixel, if they clearly beat those in use."""
    rule, used = calibration.by_pixel, calibration.varying
    if not (rule and rule.better) or (used and used.held_out.accuracy >= rule.held_out.accuracy):
        return ""
    return (
        f"A threshold for each pixel would be clearly better. Held out, it is right for "
        f"{percent(rule.held_out.accuracy)} of pairs, against the single threshold's "
        f'{percent(rule.single_accuracy)} ({gain(rule)}). To use it, set vary = "pixel" under '
        f"[calibration]{', and remove the fixed threshold' if calibration.fixed else ''}."
    )


def unlike_the_cameras(calibration: CalibrationRecord, land: Sequence[int]) -> str:
    """A caution, if much of the land is unlike every camera's pixel."""
    if not (land and calibration.camera_pixels):
        return ""
    cameras = np.array(
        [pixel.full_snow_ndsi or TOO_LITTLE_SNOW for pixel in calibration.camera_pixels]
    )
    is_close = np.abs(_CODES[:, None] - cameras) <= ALIKE_WITHIN
    is_unlike = ~(is_close & (is_measured(_CODES)[:, None] == (cameras > 0))).any(1)
    if (share := share_of(land, is_unlike)) < _MUCH:
        return ""
    kinds = {
        "forest": is_ground(_CODES, "forest"),
        "open ground": is_ground(_CODES, "open"),
        "land with little snow": _CODES == TOO_LITTLE_SNOW,
    }
    shares = {name: share_of(land, is_unlike & codes) for name, codes in kinds.items()}
    parts = [name for name, part in shares.items() if part >= share / 10]
    return (
        f"{percent(share, 0)} of the mapped land is unlike any camera's pixel, judged by its NDSI "
        f"under full snow. Most or all of it is {listed(parts)}. The accuracy there is unknown."
    )
