"""Plain sentences about a calibration, for the terminal and the report."""

import calendar
from collections.abc import Sequence
from datetime import date

from snowmap.calibration.measures import USUAL_MARK
from snowmap.calibration.record import (
    CalibrationRecord,
    Gain,
    HeldOut,
    Intervals,
    Measures,
    Varying,
)
from snowmap.errors import count

_MOST_MISSED, _CLEAR_LEAD = 1 / 3, 0.05  # before a warning
_ENOUGH_TO_JUDGE = 20  # pairs in a month, or pairs of one label
_WHAT_TO_CHECK = "Before you use it, check the labels, and the cameras' clocks and positions."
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
    if share < 1:
        share = min(share, 1 - 10 ** -(digits + 2))
    return f"{share:.{digits}%}"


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


def signed(days: float | None) -> str:
    return "n/a" if days is None else f"{days:+z.1f}".replace("-", "\u2212")


def long_date(day: date | str) -> str:
    day = date.fromisoformat(str(day))
    return f"{day.day} {day:%B %Y}"


def period(first: date | str, last: date | str) -> str:
    if first == last:
        return f"on {long_date(first)}"
    return f"from {long_date(first)} to {long_date(last)}"


def gain(comparison: Gain | Varying) -> str:
    low, high = map(points, comparison.difference_ci)
    return f"{points(comparison.difference)} points, 95% interval {low} to {high}"


def listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def measure_name(measure: str) -> str:
    return {"snow_on": "Snow-on", "snow_off": "Snow-off", "snow_days": "Snow days"}[measure]


def label_name(calibration: CalibrationRecord, level: float) -> str:
    """What a level of the labels is called, or "" if it lies between named classes."""
    if not (classes := calibration.labels.classes):
        return f"{level:g}"
    names: dict[float, str] = dict(enumerate([f"below {classes[0]}", *classes], -1))
    return names.get(level, "")


def can_choose(snow: int, pairs: int) -> bool:
    """Whether there are enough of both labels for a threshold to mean something."""
    return min(snow, pairs - snow) >= _ENOUGH_TO_JUDGE


def units_of(calibration: CalibrationRecord, held: HeldOut | Intervals) -> str:
    """What an interval is over, such as "3 winters"."""
    unit, units = held.unit, held.units
    if unit == "camera" and units < calibration.cameras:
        return f"{units:,} groups of cameras"
    return f"{units:,} {_UNITS.get(unit, f'{unit}s')}"


def fold_name(calibration: CalibrationRecord) -> str:
    held = calibration.held_out
    are_grouped = held.by == "camera" and held.folds < calibration.cameras
    return "group of cameras" if are_grouped else str(held.by)


def varying_verdict(varying: Varying) -> str:
    if varying.better:
        return "better than"
    return "not clearly better than" if varying.difference > 0 else "no better than"


def headline(calibration: CalibrationRecord) -> str:
    """One line for a terminal."""
    held = calibration.held_out
    if calibration.fixed:
        interval, title = "fixed", "Accuracy"
    else:
        interval = f"95% interval {between(calibration.threshold_ci)}"
        title = f"Held-out accuracy (by {held.by})"
    tpr, fpr = calibration.sensitivity, 1 - calibration.specificity
    line = (
        f"Threshold {calibration.threshold:g} ({interval}). "
        f"TPR {tpr:.6f}, FPR {fpr:.6f}, AUC {calibration.auc:.3f}.\n"
        f"{title}: {percent(held.accuracy)} ({between(held.accuracy_ci, '%')}), "
        f"over {units_of(calibration, held)}."
    )
    return f"{line}\n{_varying(calibration)}" if calibration.varying else line


def warning(calibration: CalibrationRecord) -> str:
    """Why a calibration is poor, or "" if it is not."""
    used = calibration.varying or calibration
    accuracy, baselines = used.held_out.accuracy, calibration.baselines
    missed, false = 1 - used.sensitivity, 1 - used.specificity
    faults = []
    if accuracy < USUAL_MARK:
        faults.append(f"It is right only {percent(accuracy)} of the time.")
    if missed > _MOST_MISSED:
        faults.append(f"It misses {percent(missed, 0)} of the snow.")
    if false > _MOST_MISSED:
        faults.append(f"It maps {percent(false, 0)} of the bare ground as snow.")
    # With two or three cameras the interval is always this wide, and the findings say so.
    if calibration.auc_ci[0] <= 0.5 and calibration.auc < USUAL_MARK:
        faults.append("It is not certain that NDSI beats chance.")
    # Where labels are from only a few dates, these beat even a good threshold by a little.
    margin = 0 if faults else _CLEAR_LEAD
    rivals = {"date_alone": "The date alone", "commoner_class": "Guessing the commoner class"}
    for key, rival in rivals.items():
        if key in baselines and baselines[key].accuracy > accuracy + margin:
            faults.append(f"{rival} does better ({percent(baselines[key].accuracy)}).")
    return " ".join([*faults, _WHAT_TO_CHECK]) if faults else ""


def findings(
    calibration: CalibrationRecord, months: Sequence[int] = (), satellites: Sequence[str] = ()
) -> list[str]:
    """What a reader must know, most important first. The months and satellites are the maps'."""
    sentences = [
        _threshold(calibration),
        _varying(calibration),
        _accuracy(calibration),
        _standard(calibration),
        _errors(calibration),
        _weakest(calibration),
        _date_alone(calibration),
        _unlabelled(calibration, months),
        _satellites(calibration, satellites),
        _accepted(calibration),
        caution(calibration),
    ]
    return [sentence for sentence in sentences if sentence]


def _threshold(calibration: CalibrationRecord) -> str:
    rule = f"NDSI of {calibration.threshold:g} or more is snow."
    if calibration.varying:
        rule = f"The single threshold for the whole region is {calibration.threshold:g}."
    pairs = count(calibration.n, "pair")
    if not calibration.fixed:
        return (
            f"{rule} The threshold's 95% interval is {between(calibration.threshold_ci)}, "
            f"from {pairs} of a label and NDSI."
        )
    best = calibration.best
    choice = "give none"
    if best.threshold:
        interval = between(best.threshold_ci)
        choice = f"would choose {best.threshold:g} (95% interval {interval})"
    return f"{rule} This threshold was fixed in the settings. The {pairs} {choice}."


def _accepted(calibration: CalibrationRecord) -> str:
    labels = calibration.labels
    if not labels.accepted:
        return ""
    return (
        f"Accepted suggestions make up {labels.accepted:,} of the {count(labels.rows, 'label')}, "
        f"and {labels.accepted_pairs:,} of the {count(calibration.n, 'pair')}. They were "
        "suggested from the photos alone, without NDSI."
    )


def _varying(calibration: CalibrationRecord) -> str:
    if not (varying := calibration.varying):
        return ""
    return (
        f"The maps use thresholds that vary by {varying.by}. "
        f"Held out, they are right for {percent(varying.held_out.accuracy)} of pairs, "
        f"which is {varying_verdict(varying)} the single threshold's "
        f"{percent(varying.single_accuracy)} ({gain(varying)})."
    )


def _accuracy(calibration: CalibrationRecord) -> str:
    held = calibration.held_out
    common = calibration.baselines["commoner_class"]
    where = "On these pairs" if calibration.fixed else f"On {_UNSEEN[held.by]}"
    subject = _subject(calibration).lower()
    guess = f"guessing the commoner class, which is right {percent(common.accuracy)} of the time"
    return (
        f"{where}, {subject} is right {percent(held.accuracy)} of the time "
        f"(95% interval {between(held.accuracy_ci, '%')}, over {units_of(calibration, held)}). "
        f"{_mark(held) if common.accuracy < USUAL_MARK else ''}"
        f"It {verdict(common)} {guess} ({gain(common)})."
    )


def _mark(held: HeldOut) -> str:
    """It says nothing where guessing would pass it."""
    low, high = held.accuracy_ci
    meets = "meets" if held.accuracy >= USUAL_MARK else "falls short of"
    doubt = ", though the interval includes it" if low <= USUAL_MARK <= high else ""
    return f"That {meets} the 80% mark, a rule of thumb{doubt}. "


def _subject(calibration: CalibrationRecord) -> str:
    return "The single threshold" if calibration.varying else "It"


def verdict(comparison: Gain) -> str:
    low, high = comparison.difference_ci
    if low > 0:
        return "beats"
    return "is less accurate than" if high < 0 else "does not clearly beat"


def _standard(calibration: CalibrationRecord) -> str:
    if calibration.fixed and calibration.threshold == 40:
        return ""
    standard = calibration.baselines["fixed_40"]
    return (
        f"{_subject(calibration)} {verdict(standard)} the standard threshold of 40, which is right "
        f"{percent(standard.accuracy)} of the time ({gain(standard)})."
    )


def scored_as_mapped(calibration: CalibrationRecord) -> bool:
    """Whether the breakdowns are of varying thresholds. A stored calibration's may not be."""
    rows = [row for groups in calibration.breakdowns.values() for row in groups]
    return bool(calibration.varying) and all(row.thresholds for row in rows)


def _errors(calibration: CalibrationRecord) -> str:
    measures: Measures = calibration
    subject = f"{_subject(calibration).lower()} misses"
    if calibration.varying and scored_as_mapped(calibration):
        measures, subject = calibration.varying, "the maps miss"
    return (
        f"Over all pairs, {subject} {percent(1 - measures.sensitivity)} of snow labels, and "
        f"{percent(1 - measures.specificity)} of bare labels are mapped as snow."
    )


def _weakest(calibration: CalibrationRecord) -> str:
    """By each measure, since a month of mostly one label is accurate whatever befalls the other."""
    months = calibration.breakdowns.get("month", ())
    if len(months) < 2:
        return ""
    sentences = []
    measures = (
        ("accuracy", "Accuracy", "pair", "right", [row.n for row in months]),
        ("sensitivity", "Sensitivity", "snow label", "found", [row.snow for row in months]),
        ("specificity", "Specificity", "bare label", "right", [r.n - r.snow for r in months]),
    )
    for measure, title, noun, outcome, sizes in measures:
        judged = [
            (getattr(row, measure), row.group, size)
            for row, size in zip(months, sizes, strict=True)
            if size >= _ENOUGH_TO_JUDGE
        ]
        if not judged:
            continue
        share, month, size = min(judged)
        if share < 1:
            sentences.append(
                f"{title} is weakest in {month}, with {percent(share)} of {count(size, noun)} "
                f"{outcome}."
            )
    if sentences:
        sentences.append(f"Months with under {_ENOUGH_TO_JUDGE} such labels are not judged.")
    return " ".join(sentences)


def _date_alone(calibration: CalibrationRecord) -> str:
    if not (alone := calibration.baselines.get("date_alone")):
        return ""
    return (
        f"The date alone, with no satellite, is right {percent(alone.accuracy)} of the time. "
        f"Using NDSI makes a difference of {gain(alone)}."
    )


def _unlabelled(calibration: CalibrationRecord, mapped: Sequence[int]) -> str:
    labelled = calibration.labels.months
    if not labelled:
        return ""
    months = [calendar.month_name[m] for m in mapped or range(1, 13) if m not in labelled]
    if not months:
        return "Every calendar month with maps has pairs." if mapped else ""
    those = "that month" if len(months) == 1 else "those months"
    if mapped:
        return f"No pair is from {listed(months)}. There are maps of {those}, of unknown accuracy."
    return f"No pair is from {listed(months)}. Accuracy in {those} is unknown."


def _satellites(calibration: CalibrationRecord, mapped: Sequence[str]) -> str:
    others = [satellite for satellite in mapped if satellite not in calibration.satellites]
    if not calibration.satellites or not others:
        return ""
    return f"The maps use {listed(others)}, which gave no pair. That part's accuracy is unknown."


def caution(calibration: CalibrationRecord) -> str:
    unit, units = calibration.intervals.unit, calibration.intervals.units
    if unit != "camera":
        held_out_unit = calibration.held_out.unit
        which = "the intervals" if held_out_unit == unit else "the intervals that are not held out"
        cause = "All the cameras share a pixel"
        if calibration.cameras == 1:
            cause = "The labels name only one camera, or hide their ids"
        return (
            f"{cause}, so {which}, the threshold's among them, treat each {unit} as independent. "
            "They are too narrow, and accuracy at a new camera may be lower."
        )
    sentences = []
    few = count(units, "camera")
    if units < calibration.cameras:
        few = f"{units:,} groups"
        sentences.append(
            f"The {calibration.cameras:,} cameras count as {few}. "
            "Those that share a pixel or a spot are not independent, so they are in one group."
        )
    if calibration.auc_ci[0] <= 0.5:
        sentences.append(f"With {few}, it is not certain that NDSI beats chance at a new camera.")
    elif units < 10:
        sentences.append(f"With only {few}, the threshold's interval is probably too narrow.")
    return " ".join(sentences)


def compares_neighbours(calibration: CalibrationRecord) -> bool:
    """Whether it sets neighbouring label classes against each other. A stored one may not."""
    return bool(calibration.label_classes and calibration.label_classes.each[0].ndsi_percentiles)


def figures_of(calibration: CalibrationRecord) -> list[str]:
    """The figures that a calibration has the data for."""
    optional = {
        "months": len(calibration.breakdowns.get("month", ())) > 1,
        "by_day": calibration.varying and calibration.varying.by_day,
        "camera_pixels": calibration.cameras > 1
        and any(p.full_snow_ndsi and p.own_threshold for p in calibration.camera_pixels),
        "label_classes": compares_neighbours(calibration),
        "reliability": calibration.filling,
    }
    available = [name for name, has_data in optional.items() if has_data]
    return ["roc", "confusion", "distributions", "logistic", *available]
