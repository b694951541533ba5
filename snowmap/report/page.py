"""The report as one HTML file that needs no network."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from snowmap.calibration.measures import Confusion
from snowmap.errors import count
from snowmap.report import wording
from snowmap.report.filling import filling_findings
from snowmap.report.overview import Agreement, DatePair, Page
from snowmap.version import __version__


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("snowmap.report"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "percent": wording.percent,
        "between": wording.between,
        "points": wording.points,
        "listed": wording.listed,
        "count": count,
        "n": lambda number: f"{number:,.0f}",
        "g": lambda number: "n/a" if number is None else f"{number:g}",
        "f3": lambda number: "n/a" if number is None else f"{number:.3f}",
    }
    environment.globals["wording"] = wording
    return environment


def render(page: Page, pictures: Mapping[str, bytes], today: date) -> str:
    calibration, maps = page.calibration, None if page.maps_are_outdated else page.maps
    assessed = maps if page.maps_are_assessed else None
    filling = maps.filling if maps else None
    fill = filling.fill if filling else page.fill
    # Scores are of the calibration's own thresholds, so they say nothing of maps at another.
    scored = calibration if calibration and calibration.get("filling") else None
    if filling and not assessed:
        scored = None
    context = {
        "name": page.name,
        "stale": page.stale,
        "failed": page.failed,
        "assessed": page.maps_are_assessed,
        "outdated": page.maps_are_outdated,
        "c": calibration,
        "old_maps": page.maps,
        "maps": maps,
        "simulated": (calibration and calibration["simulated"]) or (maps and maps.simulated),
        "pictures": {name: b64encode(png).decode() for name, png in pictures.items()},
        "findings": wording.findings(calibration, assessed) if calibration else [],
        "fill": fill,
        "filling_findings": filling_findings(scored, fill, page.max_days) if scored else [],
        "filling_is_outdated": page.filling_is_outdated,
        "at_cameras": _at_cameras(filling.at_cameras) if filling else None,
        "nearby": _nearby(calibration) if calibration else [],
        "age": maps and (today - maps.last).days,
        "date_errors": _date_errors(maps.season_dates if maps else {}),
        "partial": [name for name in maps.seasons if name.endswith("partial")] if maps else [],
        "today": today,
        "version": __version__,
    }
    return _environment().get_template("report.html").render(context)


def render_summary(calibration: Mapping[str, Any]) -> str:
    """The findings and the confusion matrix, as a fragment for a notebook."""
    template = _environment().get_template("summary.html")
    return template.render(c=calibration, findings=wording.findings(calibration))


def _nearby(calibration: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The five observed thresholds on each side of the chosen one, and the customary two."""
    counts = calibration["counts"]
    values = np.array(counts["ndsi"])
    every = Confusion.at_every_cut(np.c_[counts["bare"], counts["snow"]])
    chosen, *customary = np.searchsorted(values, [calibration["threshold"], 10, 40]).tolist()
    wanted = {*range(chosen - 5, chosen + 6), *customary}
    names = "accuracy", "sensitivity", "specificity", "youden", "kappa"
    return [
        {"threshold": values[n], "chosen": n == chosen, **{k: getattr(every, k)[n] for k in names}}
        for n in np.flatnonzero(values > 0)
        if n in wanted
    ]


def _at_cameras(counts: Agreement) -> dict[str, Any] | None:
    if not (days := sum(counts)):
        return None
    snow, bare = counts.tp + counts.fn, counts.fp + counts.tn
    return {
        "n": days,
        "accuracy": (counts.tp + counts.tn) / days,
        "sensitivity": counts.tp / snow if snow else None,
        "specificity": counts.tn / bare if bare else None,
        "commoner_class": max(snow, bare) / days,
    }


def _date_errors(pairs: Mapping[str, Sequence[DatePair]]) -> list[dict[str, Any]]:
    rows = []
    for name, found in pairs.items():
        if errors := [pair.map - pair.camera for pair in found]:
            title, mae = name.replace("_", "-").capitalize(), np.abs(errors).mean()
            rows.append({"name": title, "n": len(errors), "bias": np.mean(errors), "mae": mae})
    return rows
