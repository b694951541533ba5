"""Where a threshold fails, and how it depends on what is called snow."""

import calendar
from collections.abc import Sequence
from typing import Any

import numpy as np

from snowmap.calibration import roc
from snowmap.calibration.counts import Groups, Scores, numbered, tally_confusion
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.measures import USUAL_MARK, Confusion
from snowmap.calibration.pairs import Pairs
from snowmap.calibration.varying import ENOUGH, MONTH_OF_DAY
from snowmap.common.arrays import Array, BoolArray, FloatArray, IntArray
from snowmap.mapping.full_snow import is_measured

_MOST_CLASSES = 11
_BOX = 5, 25, 50, 75, 95  # percentiles
_FULL_SNOW_STEP = 5  # an exact value could single out a camera's pixel in a small region
_DISTANCE_BINS = np.arange(0, 105, 5)


def breakdowns(
    pairs: Pairs, scores: Scores, used: Array, by_day: Array | None, criterion: Criterion
) -> dict[str, list[dict[str, Any]]]:
    """Each group's accuracy in the maps, and the threshold that it would choose alone.

    `used` is the maps' threshold at each pair, and `by_day` on each day if it varies by season.
    """
    groupings = dict(pairs.breakdowns)
    if pairs.date is not None:
        start = pairs.snow_year.month
        months = [calendar.month_name[(start - 1 + n) % 12 + 1] for n in range(12)]
        winters = [pairs.snow_year.name(year) for year in np.unique(pairs.winter)]
        by_date = {
            "month": ((pairs.month - start) % 12, months),
            "winter": (numbered(pairs.winter).of_row, winters),
        }
        groupings = by_date | groupings
    mapped = pairs.ndsi >= used
    result: dict[str, list[dict[str, Any]]] = {}
    for by, (index, names) in groupings.items():
        groups = Groups(index, len(names))
        chosen_alone = criterion.choose(scores.thresholds, scores.by(groups))
        result[by] = []
        for n, table in enumerate(tally_confusion(pairs.snow, mapped, groups)):
            if not table.any():
                continue
            applied = used[index == n]
            if by == "month" and by_day is not None:  # on its days without labels too
                month = pairs.month[index == n][0]
                applied = by_day[month - 1 == MONTH_OF_DAY]
            span = [applied.min(), applied.max()]
            thresholds = {"own_threshold": chosen_alone[n], "thresholds": span}
            result[by].append({"group": names[n], **_summary(table), **thresholds})
    return result


def disagreeing(
    pairs: Pairs, mapped: BoolArray, camera: IntArray, names: Sequence[str]
) -> list[dict[str, Any]]:
    """The cameras that fall short of the usual mark, in order of the lower bound of their error."""
    table = tally_confusion(pairs.snow, mapped, Groups(camera, len(names)))
    cameras = Confusion.of(table)
    wrong, n = cameras.fp + cameras.fn, cameras.n
    # Wilson's bound, so that one wrong day out of one does not top the list.
    z, z_squared = 1.96, 3.84
    spread = z * np.sqrt(wrong * (n - wrong) / n + z_squared / 4)
    bound = (wrong + z_squared / 2 - spread) / (n + z_squared)
    worst = [k for k in np.argsort(-bound, kind="stable") if cameras.accuracy[k] < USUAL_MARK]
    return [{"camera": names[k], **_summary(table[k])} for k in worst]


def camera_pixels(pairs: Pairs, scores: Scores, criterion: Criterion) -> list[dict[str, Any]]:
    """Each camera's rounded full-snow NDSI and own threshold, in an order that names none."""
    codes = np.asarray(pairs.full_snow)
    full_snow = np.where(is_measured(codes), np.rint(codes / _FULL_SNOW_STEP) * _FULL_SNOW_STEP, 0)
    # A camera that moved may have stood in two pixels.
    pixels, index = np.unique(np.asarray(pairs.camera) * 256 + full_snow, return_inverse=True)
    table = scores.by(Groups(index, len(pixels)))
    own = criterion.choose(scores.thresholds, table)
    own = np.where(table.sum(1).min(-1) >= ENOUGH, np.nan_to_num(own), 0)
    return [
        {"full_snow_ndsi": ndsi or None, "own_threshold": threshold or None}
        for ndsi, threshold in np.unique(np.c_[pixels % 256, own], axis=0).tolist()
    ]


def _summary(table: IntArray) -> dict[str, Any]:
    group = Confusion.of(table)
    return {
        "n": group.n,
        "snow": group.tp + group.fn,
        "false_snow": group.fp,
        "missed_snow": group.fn,
        **{name: getattr(group, name) for name in ("accuracy", "sensitivity", "specificity")},
    }


def by_snow_from(
    ndsi: Array, amounts: FloatArray, chosen: float, criterion: Criterion
) -> list[dict[str, Any]]:
    """The threshold if other amounts counted as snow."""
    lower_median, upper_median = amounts.T
    levels = np.unique(lower_median)[1:]  # from the least amount, every day would be snow
    if len(levels) >= _MOST_CLASSES:
        levels = chosen * np.array([0.2, 0.5, 2, 5, 10, 20])
    rows = []
    for level in np.union1d(levels, chosen):
        snow = lower_median >= level
        untied = snow | (upper_median < level)
        if not untied.any():
            continue
        scores = Scores.of(ndsi[untied], snow[untied])
        threshold = criterion.choose(scores.thresholds, scores.table)
        if not np.isnan(threshold):
            accuracy = ((ndsi >= threshold) == snow)[untied].mean()
            measures = {"threshold": threshold, "accuracy": accuracy, "auc": roc.auc(scores.table)}
            rows.append({"snow_from": level, "snow": snow.sum(), **measures})
    return rows


def label_classes(ndsi: Array, amounts: FloatArray, snow_from: float) -> dict[str, Any] | None:
    """How well NDSI tells each label class from the rest, and from the classes like it.

    The curves score a pair by how close it is to the class's mean NDSI. Bare ground alone makes
    every snow class look distinct, so each is also set against its own side of `snow_from`.
    """
    levels = np.unique(amounts)
    if not 2 < len(levels) <= _MOST_CLASSES:
        return None
    classes = []
    for level, following in zip(levels, [*levels[1:], np.nan], strict=True):
        inside = amounts == level
        distance = np.abs(ndsi - ndsi[inside].mean())
        scores = Scores.of(-distance, inside)
        alike, is_next = (amounts >= snow_from) == (level >= snow_from), amounts == following
        classes.append(
            {
                "class": level,
                "n": inside.sum(),
                "mean_ndsi": ndsi[inside].mean(),
                "auc": roc.auc(scores.table),
                "tpr_at_fpr": roc.tpr_at(scores.table),
                "curve": np.round(roc.curve(scores.table), 4),
                "inside": np.histogram(distance[inside], _DISTANCE_BINS)[0],
                "outside": np.histogram(distance[~inside], _DISTANCE_BINS)[0],
                "ndsi_percentiles": np.percentile(ndsi[inside], _BOX),
                "is_snow": level >= snow_from,
                "against_alike": _separation(-distance[alike], inside[alike]),
                "against_next": _separation(ndsi[inside | is_next], is_next[inside | is_next]),
            }
        )
    return {"each": classes, "mean_tpr_at_fpr": np.mean([c["tpr_at_fpr"] for c in classes], 0)}


def _separation(score: Array, is_positive: BoolArray) -> dict[str, Any] | None:
    if is_positive.all() or not is_positive.any():
        return None
    table = Scores.of(score, is_positive).table
    return {"auc": roc.auc(table), "curve": np.round(roc.curve(table), 4)}
