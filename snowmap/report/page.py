"""The report as one HTML file that needs no network."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from snowmap import __version__
from snowmap.calibration.measures import Confusion
from snowmap.errors import count
from snowmap.report import wording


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


def render(page: Mapping[str, Any], pictures: Mapping[str, bytes], today: date) -> str:
    c, maps = page["calibration"], None if page["outdated"] else page["maps"]
    context = {
        **page,
        "c": c,
        "old_maps": page["maps"],
        "maps": maps,
        "simulated": any(part and part["simulated"] for part in (c, maps)),
        "pictures": {name: b64encode(png).decode() for name, png in pictures.items()},
        "findings": wording.findings(c, maps if page["assessed"] else None) if c else [],
        "nearby": _nearby(c) if c else [],
        "age": maps and (today - date.fromisoformat(maps["last"])).days,
        "date_errors": _date_errors(maps.get("season_dates", {}) if maps else {}),
        "partial": [name for name in maps["seasons"] if name.endswith("partial")] if maps else [],
        "today": today,
        "version": __version__,
    }
    return _environment().get_template("report.html").render(context)


def render_summary(c: Mapping[str, Any]) -> str:
    """The findings and the confusion matrix, as a fragment for a notebook."""
    return _environment().get_template("summary.html").render(c=c, findings=wording.findings(c))


def _nearby(c: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The five observed thresholds on each side of the chosen one, and the customary two."""
    cuts = np.array(c["counts"]["ndsi"])
    every = Confusion.at_every_cut(np.c_[c["counts"]["bare"], c["counts"]["snow"]])
    chosen, *customary = np.searchsorted(cuts, [c["threshold"], 10, 40]).tolist()
    places = sorted(
        {*range(chosen - 5, chosen + 6), *customary} & {*np.flatnonzero(cuts > 0).tolist()}
    )
    names = "accuracy", "sensitivity", "specificity", "youden", "kappa"
    return [
        {"threshold": cuts[n], "chosen": n == chosen, **{k: getattr(every, k)[n] for k in names}}
        for n in places
    ]


def _date_errors(pairs: Mapping[str, Sequence[Sequence[int]]]) -> list[dict[str, Any]]:
    errors = {name: np.diff(own)[:, 0] for name, own in pairs.items() if own}
    return [
        {
            "name": name.replace("_", "-").capitalize(),
            "n": len(e),
            "bias": e.mean(),
            "mae": np.abs(e).mean(),
        }
        for name, e in errors.items()
    ]
