"""Plain sentences on the gap filling's part of a calibration document."""

from snowmap.errors import count
from snowmap.report.wording import Document, between, gain, percent, verdict


def filling_headline(calibration: Document, fill: str) -> str:
    """One line for a terminal."""
    filling = calibration["filling"]
    used, unseen = filling[fill]["used"], filling[fill]["unseen"]
    held_out = " at held-out cameras" if filling["folds"] > 1 else ""
    return (
        f"Gap filling, with {used} weights: {percent(unseen['accuracy'])} of unseen days right"
        f"{held_out} ({_usual(fill)}: {percent(unseen['nearest_clear_day']['accuracy'])})."
    )


def filling_findings(calibration: Document, fill: str) -> list[str]:
    filling = calibration["filling"]
    unseen = filling[fill]["unseen"]
    nearest, commoner = unseen["against_nearest_clear_day"], unseen["against_commoner_class"]
    where = "At cameras that it has not seen"
    interval = (
        f" (95% interval {between(unseen['accuracy_ci'], '%')}, over {_units(calibration, unseen)})"
    )
    if filling["folds"] == 1:
        where, interval = "At the one place with labels", ""
    return [
        f"{where}, filling is right on {percent(unseen['accuracy'])} of the "
        f"{count(unseen['n'], 'labelled day')} that the satellite missed{interval}. "
        f"Its sensitivity on those days is {percent(unseen['sensitivity'])}, and its specificity "
        f"{percent(unseen['specificity'])}.",
        f"It {verdict(nearest)} {_usual(fill)}, which is right "
        f"{percent(unseen['nearest_clear_day']['accuracy'])} of the time ({gain(nearest)}). "
        f"It {verdict(commoner)} guessing the commoner class, which is right "
        f"{percent(unseen['commoner_class'])} of the time ({gain(commoner)}).",
        _weights(filling[fill]),
    ]


def _usual(fill: str) -> str:
    return "the nearest clear day" if fill == "both" else "the last clear day"


def _units(calibration: Document, unseen: Document) -> str:
    are_grouped = calibration["intervals"]["units"] < calibration["cameras"]
    units = unseen["units"]
    return f"{units:,} groups of cameras" if are_grouped else count(units, "camera")


def _weights(filling: Document) -> str:
    candidates = filling["candidates"]
    if "learned" not in candidates:
        return (
            "The default weights are used, since too few cameras have labels of both snow and "
            "bare ground on days that the satellite missed."
        )
    scores = {
        name: f"{percent(found['error'])} wrong, or {percent(found['balanced_error'])} with both "
        f"labels counting alike, and a Brier score of {found['brier']:.3f}"
        for name, found in candidates.items()
    }
    if filling["used"] == "learned":
        return (
            f"The weights were learned from the labels. Held out ({scores['learned']}), they do "
            f"no worse than the defaults ({scores['default']})."
        )
    return (
        f"The default weights are used ({scores['default']}). Weights learned from the labels "
        f"did worse when held out, by at least one measure ({scores['learned']})."
    )
