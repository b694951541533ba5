"""The report's plain sentences, from a calibration document."""

import calendar
from collections.abc import Mapping, Sequence
from typing import Any

from snowmap.errors import count

Document = Mapping[str, Any]
USUAL_MARK = 0.8
_ENOUGH_TO_JUDGE = 30  # pairs in a month
_UNSEEN = {
    "camera": "cameras that it has not seen",
    "snow year": "winters that it has not seen",
    "block of dates": "dates that it has not seen",
    "block of rows": "rows that it has not seen",
}


def percent(share: float | None, digits: int = 1) -> str:
    """A share as a percentage that never rounds to a perfect score."""
    if share is None:
        return "n/a"
    return f"{min(share, 1 - 10 ** -(digits + 2)) if share < 1 else share:.{digits}%}"


def between(interval: Sequence[float] | None, style: str = "g") -> str:
    if not interval:
        return "n/a"
    return " to ".join(percent(end) if style == "%" else format(end, style) for end in interval)


def points(difference: float) -> str:
    """A difference in accuracy, in percentage points."""
    return f"{round(100 * difference, 1) + 0:+.1f}".replace("-", "\u2212").replace("+0.0", "0.0")


def gain(comparison: Document) -> str:
    low, high = map(points, comparison["difference_ci"])
    return f"{points(comparison['difference'])} points, 95% interval {low} to {high}"


def listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def headline(c: Document) -> str:
    """One line for a terminal."""
    interval = "fixed" if c["fixed"] else f"95% interval {between(c['threshold_ci'])}"
    held = c["held_out"]
    how = "Accuracy" if c["fixed"] else f"Held-out accuracy (by {held['by']})"
    line = (
        f"Threshold {c['threshold']:g} ({interval}). TPR {c['sensitivity']:.6f}, FPR "
        f"{1 - c['specificity']:.6f}, AUC {c['auc']:.3f}.\n{how}: {percent(held['accuracy'])} "
        f"({between(held['accuracy_ci'], '%')})."
    )
    return f"{line}\n{_varying(c)}" if "varying" in c else line


def findings(c: Document, mapped_months: Sequence[int] = ()) -> list[str]:
    """What a reader must know, most important first."""
    sentences = [_threshold(c), _varying(c), _accuracy(c), _standard(c), _failures(c)]
    sentences += [_date_alone(c), _unlabelled(c, mapped_months), _caution(c)]
    return [sentence for sentence in sentences if sentence]


def _threshold(c: Document) -> str:
    rule = f"NDSI of {c['threshold']:g} or more is snow."
    if "varying" in c:
        rule = f"The single threshold for the whole region is {c['threshold']:g}."
    if not c["fixed"]:
        return (
            f"{rule} The threshold's 95% interval is {between(c['threshold_ci'])}, from "
            f"{count(c['n'], 'pair')} of a label and NDSI."
        )
    best = c["best"]
    own = f" would choose {best['threshold']:g} (95% interval {between(best['threshold_ci'])})."
    return f"{rule} This threshold was fixed in the settings. The {count(c['n'], 'pair')}" + (
        own if best["threshold"] else " give none."
    )


def _varying(c: Document) -> str:
    if not (v := c.get("varying")):
        return ""
    verdict = "better than" if v["better"] else "no better than"
    return (
        f"The maps use thresholds that vary by {v['by']}. Held out, they are right for "
        f"{percent(v['held_out']['accuracy'])} of pairs, which is {verdict} the single threshold's "
        f"{percent(v['single_accuracy'])} ({gain(v)})."
    )


def _accuracy(c: Document) -> str:
    held, common = c["held_out"], c["baselines"]["commoner_class"]
    low, high = held["accuracy_ci"]
    side = "above" if held["accuracy"] >= USUAL_MARK else "below"
    mark = f"{side} the usual 80% mark" + ", though the interval includes it" * (
        low <= USUAL_MARK <= high
    )
    subject = "the single threshold" if "varying" in c else "it"
    where = "On these pairs" if c["fixed"] else f"On {_UNSEEN[held['by']]}"
    guess = f"guessing the commoner class, which is right {percent(common['accuracy'])} of the time"
    return (
        f"{where}, {subject} is right {percent(held['accuracy'])} of the time (95% interval "
        f"{between(held['accuracy_ci'], '%')}). That is {mark}. It {_verdict(common)} {guess}."
    )


def _verdict(comparison: Document) -> str:
    low, high = comparison["difference_ci"]
    return "beats" if low > 0 else "is less accurate than" if high < 0 else "does not clearly beat"


def _standard(c: Document) -> str:
    if c["fixed"] and c["threshold"] == 40:
        return ""
    standard = c["baselines"]["fixed_40"]
    verdict = _verdict(standard)
    return (
        f"It {verdict} the standard threshold of 40, which is right "
        f"{percent(standard['accuracy'])} of the time ({gain(standard)})."
    )


def _failures(c: Document) -> str:
    errors = (
        f"It misses {percent(1 - c['sensitivity'])} of snow labels, and maps "
        f"{percent(1 - c['specificity'])} of bare labels as snow."
    )
    months = [row for row in c["breakdowns"].get("month", ()) if row["n"] >= _ENOUGH_TO_JUDGE]
    if len(months) < 2:
        return errors
    worst = min(months, key=lambda row: row["accuracy"])
    return (
        f"{errors} It is weakest in {worst['group']}, with {percent(worst['accuracy'])} of "
        f"{count(worst['n'], 'pair')} right."
    )


def _date_alone(c: Document) -> str:
    if not (alone := c["baselines"].get("date_alone")):
        return ""
    return (
        f"The date alone, with no satellite, is right {percent(alone['accuracy'])} of the time. "
        f"Using NDSI makes a difference of {gain(alone)}."
    )


def _unlabelled(c: Document, mapped: Sequence[int]) -> str:
    labelled = c["labels"]["months"]
    months = [calendar.month_name[m] for m in mapped or range(1, 13) if m not in labelled]
    if not labelled or not months:
        return "Every mapped month has labels." if labelled and mapped else ""
    maps = (
        "Those months are mapped, but their accuracy is unknown."
        if mapped
        else "Accuracy in those months is unknown."
    )
    return f"No pair is from {listed(months)}. {maps}"


def _caution(c: Document) -> str:
    unit, units = c["intervals"]["unit"], c["intervals"]["units"]
    if unit != "camera":
        return (
            "The labels name only one camera, or hide their ids, so intervals treat each "
            f"{unit} as "
            "independent. They are too narrow, and accuracy at a new camera may be lower."
        )
    if c["auc_ci"][0] <= 0.5:
        return (
            f"With only {count(units, 'camera')}, it is not certain that NDSI beats chance at a "
            "new one."
        )
    return (
        f"There are only {count(units, 'camera')}, so the threshold's interval is probably too "
        "narrow."
        if units < 10
        else ""
    )


def figures_of(c: Document) -> list[str]:
    """The figures that a calibration has the data for."""
    optional = {
        "months": "month" in c["breakdowns"],
        "by_day": "by_day" in c.get("varying", {}),
        "label_classes": c.get("label_classes"),
    }
    return ["roc", "confusion", "distributions", "logistic", *filter(optional.get, optional)]
