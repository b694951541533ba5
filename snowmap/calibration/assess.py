"""From pairs to a whole calibration: the threshold, and all that is known of its accuracy."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from snowmap.calibration import breakdowns, roc
from snowmap.calibration.counts import Scores
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.intervals import bootstrap_thresholds, jackknife, percentile_interval
from snowmap.calibration.logistic import Logistic
from snowmap.calibration.measures import Confusion
from snowmap.calibration.pairs import Pairs
from snowmap.calibration.validation import Validation
from snowmap.calibration.varying import leap_days
from snowmap.common.arrays import Array, IntArray
from snowmap.errors import CalibrationError
from snowmap.mapping.thresholds import PixelRule

_LEAST_AUC = 0.55  # with enough pairs, even a useless AUC is "significant"


@dataclass(frozen=True)
class Method:
    criterion: Criterion = field(default_factory=Criterion)
    threshold: float | None = None  # evaluate this one, and choose none
    vary: str | None = None  # "season", "class" or "pixel"
    snow_from: float | None = None
    draws: int = 2000
    seed: int = 0
    measurement: str = ""  # a hash of the full-snow NDSI that the pairs have


def choose_and_assess(pairs: Pairs, method: Method) -> tuple[dict[str, Any], dict[str, Array]]:
    """Choose the threshold and measure it. Return JSON values, and the ROC table's columns."""
    scores = Scores.of(pairs.ndsi, pairs.snow)
    table = scores.table
    criterion = method.criterion
    _check_signal(table)
    best = float(criterion.choose(scores.thresholds, table))
    threshold = method.threshold or best
    if np.isnan(threshold):
        raise CalibrationError(
            f"no observed NDSI value above 0 gives {criterion}.\n"
            "Loosen the limit, or use another criterion."
        )
    validation = Validation(pairs, scores, criterion, threshold, method.threshold is not None)
    unit, units = pairs.unit
    headline = next(iter(pairs.folds))
    by_unit = scores.by(units)
    draws = bootstrap_thresholds(scores.thresholds, by_unit, criterion, method.draws, method.seed)
    interval = percentile_interval(draws, best)
    held_out = {by: validation.held_out(by) for by in pairs.folds}
    fit = Logistic.of(scores.thresholds, table)
    result = {
        "threshold": threshold,
        "threshold_ci": [threshold, threshold] if validation.fixed else interval,
        "fixed": validation.fixed,
        "criterion": {**asdict(criterion), "text": str(criterion)},
        "best": {"threshold": best, "threshold_ci": interval},
        "n": len(pairs.snow),
        "n_snow": pairs.snow.sum(),
        **validation.measure(pairs.ndsi >= threshold, units),
        "auc": roc.auc(table),
        "auc_ci": jackknife(roc.auc, by_unit),
        "auc_delong_ci": roc.delong_interval(table),
        "partial_auc": roc.partial_auc(table),
        "h_measure": roc.h_measure(table),
        "tpr_at_fpr": dict(zip(map(str, roc.TOLERATED_FPRS), roc.tpr_at(table), strict=True)),
        "logistic": asdict(fit),
        "intervals": {
            "unit": unit,
            "units": units.total,
            "draws": method.draws,
            "draws_without_threshold": np.isnan(draws).sum(),
            "seed": method.seed,
        },
        "held_out": held_out[headline],
        "held_out_by": held_out,
        "baselines": validation.baselines(headline),
        "counts": {"ndsi": scores.thresholds, "bare": table[:, 0], "snow": table[:, 1]},
    }
    if pairs.full_snow is not None:
        result["by_pixel"] = validation.vary("pixel", headline)
        result["by_pixel"]["ends"]["measurement"] = method.measurement
        result["camera_pixels"] = breakdowns.camera_pixels(pairs, scores, criterion)
    if method.vary == "pixel":
        result["varying"] = result["by_pixel"]
    elif method.vary:
        result["varying"] = validation.vary(method.vary, headline)
    used = thresholds_used(pairs, result)
    by_day = result.get("varying", {}).get("by_day")
    result["breakdowns"] = breakdowns.breakdowns(pairs, scores, used, by_day, criterion)
    if pairs.amounts is not None and method.snow_from is not None:
        result["by_snow_from"] = breakdowns.by_snow_from(
            pairs.ndsi, pairs.amounts, method.snow_from, criterion
        )
        lower_median, _ = pairs.amounts.T
        result["label_classes"] = breakdowns.label_classes(
            pairs.ndsi, lower_median, method.snow_from
        )
    return plain(result), _roc_table(scores, fit)


def thresholds_used(pairs: Pairs, result: Mapping[str, Any]) -> Array:
    """The threshold that the maps apply at each pair."""
    varying = result.get("varying", {})
    if "by_day" in varying:
        return np.asarray(np.asarray(varying["by_day"])[leap_days(np.asarray(pairs.date))])
    if ends := varying.get("ends"):
        table = PixelRule(ends["forest"], ends["open"]).table(result["threshold"])
        return np.asarray(table[pairs.full_snow])
    used = np.full(len(pairs.ndsi), float(result["threshold"]))
    for row in varying.get("classes", ()):
        used[pairs.stratum == row["class"]] = row["threshold"]
    return used


def _check_signal(table: IntArray) -> None:
    bare, snow = table.sum(0)
    if not bare or not snow:
        raise CalibrationError(
            f"all {bare + snow:,} pairs are of one class, {'snow' if snow else 'bare'}, and a "
            "threshold needs both.\nAdd labels from other seasons, or check snow_from."
        )
    area = float(roc.auc(table))
    low, high = roc.delong_interval(table)
    if high < 0.5 and area < 1 - _LEAST_AUC:
        raise CalibrationError(
            f"the labels run against NDSI: snow labels have the lower values (AUC {area:.2f}).\n"
            "Check that 1 means snow, and that the right columns are used."
        )
    if low <= 0.5 or area < _LEAST_AUC:
        raise CalibrationError(
            f"NDSI predicts these {bare + snow:,} labels no better than chance (AUC {area:.2f}, "
            f"95% interval {low:.2f} to {high:.2f}).\n"
            "Check the dates and the cameras' positions, or add labels."
        )


def _roc_table(scores: Scores, fit: Logistic) -> dict[str, Array]:
    confusion = Confusion.at_every_cut(scores.table)
    return {
        "threshold": scores.thresholds,
        **asdict(confusion),
        "tpr": confusion.sensitivity,
        "fpr": confusion.fpr,
        "youden": confusion.youden,
        "probability": fit.probability(scores.thresholds),
    }


def plain(value: Any) -> Any:
    """NumPy's values as JSON's: whole numbers as int, and NaN as None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and np.isnan(value):
        return None
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
