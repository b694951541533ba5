"""The report's plain sentences, from a calibration document."""

import calendar
from collections.abc import Mapping, Sequence
from typing import Any

from snowmap.errors import count

Document = Mapping[str, Any]
USUAL_MARK = 0.8
_ENOUGH_TO_JUDGE = 20  # pairs in a month, or pairs of one label
_UNSEEN = {
    "camera": "cameras that it has not seen",
    "snow year": "winters that it has not seen",
    "block of dates": "dates that it has not seen",
    "block of rows": "rows that it has not seen",
}
_UNITS = {
    "snow year": "winters",
    "block of dates": "blocks of dates",
    "block of rows": "blocks of rows",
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
    if abs(difference) < 1e-12:
        return "0.0"
    # Which side of 0 an interval ends on decides the verdict, so that must show.
    style = "+.1f" if abs(difference) >= 0.0005 else "+.1g"
    return format(100 * difference, style).replace("-", "\u2212")


def gain(comparison: Document) -> str:
    low, high = map(points, comparison["difference_ci"])
    return f"{points(comparison['difference'])} points, 95% interval {low} to {high}"


def listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def units_of(c: Document, held: Document) -> str:
    """What an interval is over, such as "3 winters"."""
    own = held if "unit" in held else c["intervals"]  # a stored calibration may have only that one
    unit, units = own["unit"], own["units"]
    if unit == "camera" and units < c["cameras"]:
        return f"{units:,} groups of cameras"
    return f"{units:,} {_UNITS.get(unit, f'{unit}s')}"


def varying_verdict(v: Document) -> str:
    if v["better"]:
        return "better than"
    return "not clearly better than" if v["difference"] > 0 else "no better than"


def headline(c: Document) -> str:
    """One line for a terminal."""
    interval = "fixed" if c["fixed"] else f"95% interval {between(c['threshold_ci'])}"
    held = c["held_out"]
    how = "Accuracy" if c["fixed"] else f"Held-out accuracy (by {held['by']})"
    line = (
        f"Threshold {c['threshold']:g} ({interval}). TPR {c['sensitivity']:.6f}, FPR "
        f"{1 - c['specificity']:.6f}, AUC {c['auc']:.3f}.\n{how}: {percent(held['accuracy'])} "
        f"({between(held['accuracy_ci'], '%')}), over {units_of(c, held)}."
    )
    return f"{line}\n{_varying(c)}" if "varying" in c else line


def findings(c: Document, maps: Document | None = None) -> list[str]:
    """What a reader must know, most important first. `maps` are those made with this threshold."""
    sentences = [_threshold(c), _varying(c), _accuracy(c), _standard(c), _errors(c), _weakest(c)]
    sentences += [_date_alone(c), _unlabelled(c, maps["months"] if maps else ())]
    sentences += [_satellites(c, maps.get("satellites", ()) if maps else ()), _caution(c)]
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
    verdict = varying_verdict(v)
    return (
        f"The maps use thresholds that vary by {v['by']}. Held out, they are right for "
        f"{percent(v['held_out']['accuracy'])} of pairs, which is {verdict} the single threshold's "
        f"{percent(v['single_accuracy'])} ({gain(v)})."
    )


def _accuracy(c: Document) -> str:
    held, common = c["held_out"], c["baselines"]["commoner_class"]
    low, high = held["accuracy_ci"]
    mark = "meets" if held["accuracy"] >= USUAL_MARK else "falls short of"
    doubt = ", though the interval includes it" if low <= USUAL_MARK <= high else ""
    where = "On these pairs" if c["fixed"] else f"On {_UNSEEN[held['by']]}"
    guess = f"guessing the commoner class, which is right {percent(common['accuracy'])} of the time"
    return (
        f"{where}, {_subject(c).lower()} is right {percent(held['accuracy'])} of the time (95% "
        f"interval {between(held['accuracy_ci'], '%')}, over {units_of(c, held)}). That {mark} the "
        f"usual 80% mark{doubt}. It {_verdict(common)} {guess} ({gain(common)})."
    )


def _subject(c: Document) -> str:
    return "The single threshold" if "varying" in c else "It"


def _verdict(comparison: Document) -> str:
    low, high = comparison["difference_ci"]
    return "beats" if low > 0 else "is less accurate than" if high < 0 else "does not clearly beat"


def _standard(c: Document) -> str:
    if c["fixed"] and c["threshold"] == 40:
        return ""
    standard = c["baselines"]["fixed_40"]
    verdict = _verdict(standard)
    return (
        f"{_subject(c)} {verdict} the standard threshold of 40, which is right "
        f"{percent(standard['accuracy'])} of the time ({gain(standard)})."
    )


def scored_as_mapped(c: Document) -> bool:
    """Whether the breakdowns are of varying thresholds. A stored calibration's may not be."""
    rows = [row for groups in c["breakdowns"].values() for row in groups]
    return "varying" in c and all("thresholds" in row for row in rows)


def _errors(c: Document) -> str:
    own = c["varying"] if scored_as_mapped(c) else c
    subject = "the maps miss" if scored_as_mapped(c) else f"{_subject(c).lower()} misses"
    return (
        f"Over all pairs, {subject} {percent(1 - own['sensitivity'])} of snow labels, and "
        f"{percent(1 - own['specificity'])} of bare labels are mapped as snow."
    )


def _weakest(c: Document) -> str:
    """By each measure, since a month of mostly one label is accurate whatever befalls the other."""
    months, sentences = c["breakdowns"].get("month", ()), []
    measures = (
        ("accuracy", "Accuracy", "pair", "right", [row["n"] for row in months]),
        ("sensitivity", "Sensitivity", "snow label", "found", [row["snow"] for row in months]),
        ("specificity", "Specificity", "bare label", "right", [r["n"] - r["snow"] for r in months]),
    )
    for measure, title, noun, outcome, sizes in measures:
        judged = [
            (row[measure], row["group"], size)
            for row, size in zip(months, sizes, strict=True)
            if size >= _ENOUGH_TO_JUDGE
        ]
        if judged and len(months) > 1 and min(judged)[0] < 1:
            share, month, size = min(judged)
            sentences.append(
                f"{title} is weakest in {month}, with {percent(share)} of {count(size, noun)} "
                f"{outcome}."
            )
    if sentences:
        sentences.append(f"Months with under {_ENOUGH_TO_JUDGE} such labels are not judged.")
    return " ".join(sentences)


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
        return "Every calendar month with maps has pairs." if labelled and mapped else ""
    those = "that month" if len(months) == 1 else "those months"
    if mapped:
        return f"No pair is from {listed(months)}. There are maps of {those}, of unknown accuracy."
    return f"No pair is from {listed(months)}. Accuracy in {those} is unknown."


def _satellites(c: Document, mapped: Sequence[str]) -> str:
    if not c["satellites"] or not (others := [s for s in mapped if s not in c["satellites"]]):
        return ""
    return f"The maps use {listed(others)}, which gave no pair. That part's accuracy is unknown."


def _caution(c: Document) -> str:
    unit, units = c["intervals"]["unit"], c["intervals"]["units"]
    if unit != "camera":
        held_out_unit = c["held_out"].get("unit", unit)
        which = "the intervals" if held_out_unit == unit else "the intervals that are not held out"
        cause = "All the cameras share a pixel"
        if c["cameras"] == 1:
            cause = "The labels name only one camera, or hide their ids"
        return (
            f"{cause}, so {which}, the threshold's among them, treat each {unit} as independent. "
            "They are too narrow, and accuracy at a new camera may be lower."
        )
    sentences, few = [], count(units, "camera")
    if units < c["cameras"]:
        few = f"{units:,} groups"
        sentences.append(
            f"The {c['cameras']:,} cameras count as {few}. Those that share a pixel or a spot are "
            "not independent, so they are in one group."
        )
    if c["auc_ci"][0] <= 0.5:
        sentences.append(f"With {few}, it is not certain that NDSI beats chance at a new camera.")
    elif units < 10:
        sentences.append(f"With only {few}, the threshold's interval is probably too narrow.")
    return " ".join(sentences)


def figures_of(c: Document) -> list[str]:
    """The figures that a calibration has the data for."""
    optional = {
        "months": "month" in c["breakdowns"],
        "by_day": "by_day" in c.get("varying", {}),
        "label_classes": c.get("label_classes"),
    }
    return ["roc", "confusion", "distributions", "logistic", *filter(optional.get, optional)]
