"""Plain sentences on the gap filling's part of a calibration."""

from collections.abc import Sequence

from snowmap.calibration.pixel_wording import ground_name, share_of_ground
from snowmap.calibration.record import (
    CalibrationRecord,
    FillingResult,
    FillingResults,
    Gain,
    UnseenScores,
)
from snowmap.calibration.wording import between, gain, percent, verdict
from snowmap.errors import count
from snowmap.mapping.full_snow import Ground


def weights_in_words(ground: Ground | None, land: Sequence[int] = ()) -> str:
    """Which weights are used where. `land` counts the pixels of each full-snow NDSI."""
    if not ground:
        return "default weights"
    where = "in forest" if ground == "forest" else "on open ground"
    share = f" ({percent(share_of_ground(land, ground), 0)} of the land)" if land else ""
    return f"learned weights {where}{share}, and default weights elsewhere"


def filling_headline(filling: FillingResults, fill: str, max_days: int) -> str:
    """One line for a terminal."""
    weights, unseen = weights_in_words(filling.of(fill).ground_in_use), filling.of(fill).unseen
    held_out = " at held-out cameras" if filling.folds > 1 else ""
    return (
        f"Gap filling, with {weights}: {percent(unseen.accuracy)} of unseen days right"
        f"{held_out} ({_usual(fill)}: {percent(unseen.nearest_clear_day['accuracy'])}). "
        f"{_reach(filling, max_days)}"
    ).strip()


def filling_findings(calibration: CalibrationRecord, fill: str, max_days: int) -> list[str]:
    if not (filling := calibration.filling):
        return []
    unseen, is_held_out = filling.of(fill).unseen, filling.folds > 1
    where, interval = "At the one place with labels", ""
    if is_held_out:
        where, units = "At cameras that it has not seen", _units(calibration, unseen)
        interval = f" (95% interval {between(unseen.accuracy_ci, '%')}, over {units})"

    def against(rival: str, accuracy: float, comparison: Gain) -> str:
        right = f"is right {percent(accuracy)} of the time"
        if not is_held_out:
            return f"There, {rival} {right}."
        return f"It {verdict(comparison)} {rival}, which {right} ({gain(comparison)})."

    nearest = unseen.nearest_clear_day["accuracy"], unseen.against_nearest_clear_day
    commoner = unseen.commoner_class, unseen.against_commoner_class
    return [
        f"{where}, filling is right on {percent(unseen.accuracy)} of the "
        f"{count(unseen.n, 'labelled day')} that the satellite missed{interval}. "
        f"Its sensitivity on those days is {percent(unseen.sensitivity)}, and its specificity "
        f"{percent(unseen.specificity)}. {_reach(filling, max_days)}",
        f"{against(_usual(fill), *nearest)} {against('guessing the commoner class', *commoner)}",
        _weights(filling.of(fill)),
    ]


def _reach(filling: FillingResults, max_days: int) -> str:
    if max_days == filling.max_days:
        return ""
    return f"These scores are for max_days = {filling.max_days}, not for your {max_days}."


def _usual(fill: str) -> str:
    return "the nearest clear day" if fill == "both" else "the last clear day"


def _units(calibration: CalibrationRecord, unseen: UnseenScores) -> str:
    are_grouped = calibration.intervals.units < calibration.cameras
    units = unseen.units
    return f"{units:,} groups of cameras" if are_grouped else count(units, "camera")


def _weights(filling: FillingResult) -> str:
    candidates = filling.candidates
    if "learned" not in candidates:
        return (
            "The default weights are used, since too few cameras have labels of both snow and "
            "bare ground on days that the satellite missed. Forest and open ground are counted "
            "apart."
        )
    scores = {
        name: f"{percent(found['error'])} wrong, or {percent(found['balanced_error'])} with both "
        f"labels counting alike, and a Brier score of {found['brier']:.3f}"
        for name, found in candidates.items()
    }
    ground = ground_name(filling.ground) if filling.ground else "all ground"
    if filling.used == "default":
        return (
            f"The default weights are used ({scores['default']}, on {ground}). Weights learned "
            f"from the labels did worse when held out, by at least one measure "
            f"({scores['learned']})."
        )
    if not filling.ground:
        return (
            "These scores are of learned weights, which are not used, because no one kind of "
            "ground taught them. Run snowmap calibrate to learn them again."
        )
    return (
        "The weights were learned from the labels. They apply only to pixels that read like "
        f"{ground}, and all others take the defaults. Held out "
        f"({scores['learned']}), they do no worse than the defaults ({scores['default']})."
    )
