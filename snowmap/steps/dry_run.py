"""What a dry run says."""

from datetime import date

from snowmap.archive import MAPS, Inventory
from snowmap.errors import count
from snowmap.mapping.thresholds import Thresholds
from snowmap.run_context import Run


def say_would_calibrate(run: Run, scenes: Inventory | None) -> None:
    """All else depends on the threshold, so no more can be said."""
    if scenes:
        days = sum(day in run.request.span for day in scenes.by_date)
        line = f"Would calibrate, then map up to {count(days, 'day')}."
        run.summary.say("maps", line, would_calibrate=True, maps_to_make=days)
    else:
        line = "Would calibrate, then make the camera tables."
        run.summary.say("cameras", line, would_calibrate=True)


def say_what_would_change(run: Run, thresholds: Thresholds) -> None:
    summary, obsolete = run.summary, []
    line = f"At threshold {thresholds}:"
    summary.say("threshold", line, would_calibrate=False, threshold=thresholds.regional)
    for kind, found in run.compared.items():
        if kind.is_cache or kind.disposable:
            continue
        name, due = kind.name.replace(" ", "_"), found.due
        summary.facts |= {f"{name}_to_make": len(due), f"{name}_to_supersede": len(found.obsolete)}
        days = [target.key.day for target in due if isinstance(target.key.period, date)]
        between = f" ({min(days)} to {max(days)})" if days else ""
        if due or kind is MAPS:
            summary.say(kind.name, f"Would make {count(len(due), kind.noun)}{between}.")
        if found.obsolete:
            obsolete.append(count(len(found.obsolete), kind.noun))
    if obsolete:
        summary.say("leaving", f"Would move to superseded/: {', '.join(obsolete)}.")
    if any(found.due or found.obsolete for found in run.compared.values()):
        summary.say("rest", "Would update all else that is out of date, or follows from those.")
