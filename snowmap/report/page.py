"""The report as one HTML file that needs no network."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from msgspec import to_builtins

from snowmap.calibration import pixel_wording, wording
from snowmap.calibration.filling_wording import filling_findings, weights_in_words
from snowmap.calibration.measures import Confusion
from snowmap.calibration.record import CalibrationRecord, SnowFrom
from snowmap.errors import count
from snowmap.mapping import full_snow, summaries
from snowmap.mapping.holes import LONGEST_BRIDGE, LONGEST_HARMLESS_GAP
from snowmap.mapping.predictors import SQUARES
from snowmap.mapping.thresholds import RAMP
from snowmap.report import citations
from snowmap.report.contents import Page
from snowmap.report.days import DayViewer, as_url
from snowmap.report.methods import Methods
from snowmap.report.overview import Overview
from snowmap.report.season_dates import DatePair
from snowmap.steps.snow_area import unzoned_in_words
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
        "plain": to_builtins,
        "url": as_url,
        "mark_brackets": _mark_brackets,
        "long_date": wording.long_date,
        "signed": wording.signed,
        "n": lambda number: f"{number:,.0f}",
        "g": lambda number: "n/a" if number is None else f"{number:g}",
        "f3": lambda number: "n/a" if number is None else f"{number:.3f}",
    }
    environment.globals |= {
        "wording": wording,
        "pixel_wording": pixel_wording,
        "weights_in_words": weights_in_words,
        "unzoned_in_words": unzoned_in_words,
        "citations": citations,
        "full_snow": full_snow,
        "RAMP": RAMP,
        "summaries": summaries,
        "LONGEST_BRIDGE": LONGEST_BRIDGE,
        "LONGEST_HARMLESS_GAP": LONGEST_HARMLESS_GAP,
        "NEIGHBOURHOOD": SQUARES[-1],
    }
    return environment


def render(page: Page, pictures: Mapping[str, bytes], days: DayViewer | None, today: date) -> str:
    calibration, maps = page.calibration, page.current_maps
    mapped = (maps.months, maps.satellites) if maps and page.maps_are_assessed else ()
    fill = page.fill_used
    scored = calibration if page.filling_is_scored else None
    context = {
        "page": page,
        "c": calibration,
        "maps": maps,
        "cameras": page.current_cameras,
        "days": days,
        "pictures": pictures,
        "findings": _findings(calibration, page.land, *mapped) if calibration else [],
        "fill": fill,
        "filling_findings": filling_findings(scored, fill, page.max_days) if scored else [],
        "nearby": _nearby(calibration) if calibration else [],
        "by_snow_from": _by_snow_from(calibration) if calibration else [],
        "age": maps and (today - maps.last).days,
        "date_errors": _date_errors(maps.season_dates if maps else {}),
        "partial": _partial_winters(maps) if maps else [],
        "methods": Methods(page),
        "today": today,
        "version": __version__,
    }
    return _environment().get_template("report.html").render(context)


def _findings(calibration: CalibrationRecord, land: Sequence[int], *mapped: Any) -> list[str]:
    advice = pixel_wording.recommendation(calibration)
    caution = pixel_wording.unlike_the_cameras(calibration, land)
    return [*wording.findings(calibration, *mapped), *filter(None, (caution, advice))]


def _partial_winters(maps: Overview) -> list[str]:
    years = [int(name[:4]) for name in maps.seasons if name.endswith("partial")]
    return list(map(maps.years.name if maps.years else str, years))


def _mark_brackets(text: str) -> Markup:
    return Markup(re.sub(r"\[[^]]*\]", r"<mark>\g<0></mark>", str(escape(text))))


def render_summary(calibration: CalibrationRecord) -> str:
    """The findings and the confusion matrix, as a fragment for a notebook."""
    template = _environment().get_template("summary.html")
    return template.render(c=calibration, findings=_findings(calibration, []))


def _nearby(calibration: CalibrationRecord) -> list[dict[str, Any]]:
    """The five observed thresholds on each side of the chosen one, and the customary two."""
    counts = calibration.counts
    values = np.array(counts.ndsi)
    every = Confusion.at_every_cut(np.c_[counts.bare, counts.snow])
    chosen, *customary = np.searchsorted(values, [calibration.threshold, 10, 40]).tolist()
    wanted = {*range(chosen - 5, chosen + 6), *customary}
    names = "accuracy", "sensitivity", "specificity", "youden", "kappa"
    return [
        {"threshold": values[n], "chosen": n == chosen, **{k: getattr(every, k)[n] for k in names}}
        for n in np.flatnonzero(values > 0)
        if n in wanted
    ]


def _by_snow_from(calibration: CalibrationRecord) -> list[tuple[str, SnowFrom]]:
    """Each level that has a name and enough pairs of both labels, with that name."""
    named = [
        (wording.label_name(calibration, one.snow_from), one) for one in calibration.by_snow_from
    ]
    return [
        (name, one) for name, one in named if name and wording.can_choose(one.snow, calibration.n)
    ]


def _date_errors(pairs: Mapping[str, Sequence[DatePair]]) -> list[dict[str, Any]]:
    rows = []
    for name, found in pairs.items():
        if errors := [pair.map - pair.camera for pair in found]:
            title, mae = wording.measure_name(name), np.abs(errors).mean()
            rows.append({"name": title, "n": len(errors), "bias": np.mean(errors), "mae": mae})
    return rows
