"""How good the filled maps and the seasons are, in the user's own region."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from snowmap.codes import BARE, MISSING, SNOW, UNKNOWN, Array
from snowmap.errors import UnreadableError
from snowmap.files import fingerprint
from snowmap.mapping.fill import Filling
from snowmap.mapping.hidden import hidden_pixel_test
from snowmap.mapping.seasons import NO_DATE, Season, SeasonRule
from snowmap.pipeline.days import Day, band, read_day
from snowmap.pipeline.filled import Filled
from snowmap.pipeline.plan import Series, map_name
from snowmap.pipeline.points import look_up
from snowmap.pipeline.sample import sample_days
from snowmap.pipeline.seasons import season_rule
from snowmap.pipeline.session import Session, day_of
from snowmap.pipeline.settings import label_mark
from snowmap.pipeline.sheets import Sheet
from snowmap.rasters.grid import Window
from snowmap.rasters.read import Reader
from snowmap.runtime.tasks import Task
from snowmap.years import days_from

AGES = {
    "seen that day": 0,
    "1 day": 1,
    "2 to 3 days": 3,
    "4 to 7 days": 7,
    "8 days or more": 254,
    "not filled": 255,
}
_SIDE, _MONTHS, _LEAST_DAYS = 768, 3, 20
_LABEL_REACH, _MARGIN = 3, 14


def hide_in_month(sheet: Sheet, days: Sequence[Day], clearest: str, filling: Filling) -> Any:
    """The hidden-pixel test, on the square of the sheet with the most of both snow and bare."""
    calendar = days_from(days[0].date, days[-1].date)
    corners = [
        (r, c)
        for r in range(0, sheet.grid.height, _SIDE)
        for c in range(0, sheet.grid.width, _SIDE)
    ]
    squares = [
        w for corner in corners if (w := Window(*corner, _SIDE, _SIDE).overlap(sheet.grid.whole))
    ]
    with Reader() as reader:

        def mixture(window: Window) -> int:
            snow = reader.stored(band(clearest), window)
            return int(min((snow == SNOW).sum(), (snow == BARE).sum()))

        window = max(squares, key=mixture)
        codes = np.full((len(calendar), window.height, window.width), MISSING, np.uint8)
        try:
            for day in days:
                codes[calendar.index(day.date)] = read_day(reader, sheet, day, window)
        except UnreadableError:
            return {}
    return hidden_pixel_test(codes, [sheet.threshold(day, window) for day in calendar], filling)


def hidden_pixels(session: Session, planned: list[Series], filling: Filling) -> dict[str, Any]:
    """Summed over the three months with the most mixed snow cover, where filling is hardest."""
    workspace, months = session.workspace, []
    for series in planned:
        mixture = {
            day: min(data["areas"][0][:2])
            for day in series.days
            if (data := workspace.data(series.key("map", day)))
        }
        for month, own in groupby(mixture, lambda day: f"{day:%Y-%m}"):
            days = [series.days[day] for day in own]
            key = f"check/hidden/{series.sheet.name}/{month}"
            mark = fingerprint([day.fingerprint for day in days], vars(filling))
            # Frozen days no longer show their clouds, but a test made earlier still stands.
            if sum(not day.frozen for day in days) >= _LEAST_DAYS or workspace.current(key, mark):
                clearest = map_name(
                    series.sheet, max((day.date for day in days), key=mixture.__getitem__)
                )
                task = Task(
                    hide_in_month,
                    (series.sheet, days, workspace.path(clearest), filling),
                    1,
                    any(d.isolate for d in days),
                )
                months.append((-sum(mixture[day.date] for day in days), key, mark, task))
    chosen = sorted(months, key=lambda month: month[:2])[:_MONTHS]
    due = {
        id(task): (key, mark) for _, key, mark, task in chosen if not workspace.current(key, mark)
    }
    for task, scores in session.runner.run(
        "Testing the filling", [m[3] for m in chosen if id(m[3]) in due]
    ):
        workspace.remember(*due[id(task)], scores)
    total: Counter[str] = Counter()
    for _, key, _, _ in chosen:
        total.update(workspace.data(key))
    return {**total, "months": sorted({key[-7:] for _, key, _, _ in chosen})}


def _labelled_months(session: Session) -> list[str]:
    def months() -> list[str]:
        return sorted(session.ground.daily_labels["date"].dt.strftime("%Y-%m").unique())

    return list(session.workspace.memo("check/months", label_mark(session), months))


def against_labels(session: Session, planned: list[Series], filled: Filled) -> list[dict[str, Any]]:
    """The filled maps' accuracy at the cameras, by the age of the observation."""
    workspace, labels = session.workspace, label_mark(session)
    marks: dict[str, list[str]] = {month: [] for month in _labelled_months(session)}
    for key, record in sorted(workspace.under("filled/").items()):
        marks.get(key[-10:-3], []).append(next(iter(record.files.values()))[2] + record.fingerprint)
    prints = {month: fingerprint(labels, own) for month, own in marks.items() if own}
    if due := [
        month
        for month, mark in prints.items()
        if not workspace.current(f"check/labels/{month}", mark)
    ]:
        rows = session.ground.daily_labels
        rows = rows.assign(month=rows["date"].dt.strftime("%Y-%m")).query("month in @due")
        mapped = [
            series.sheet.holds(rows["lon"].to_numpy(), rows["lat"].to_numpy()) for series in planned
        ]
        rows = rows.iloc[np.unique(np.concatenate(mapped))]
        days = rows["date"].to_numpy("datetime64[D]")
        snow, age = sample_days(
            session, planned, filled, rows["lon"].to_numpy(), rows["lat"].to_numpy(), days
        )
        group, right = np.searchsorted(list(AGES.values()), age), snow == rows["snow"].to_numpy()
        covered = np.isin(
            days, np.array(list(map(day_of, workspace.under("filled/"))), "datetime64[D]")
        )
        for month in due:
            own = (rows["month"] == month).to_numpy() & covered
            counts = [
                np.bincount(group[own & keep], minlength=len(AGES)).tolist()
                for keep in (True, right)
            ]
            workspace.remember(f"check/labels/{month}", prints[month], counts)
    n, right = sum(
        (np.array(workspace.data(f"check/labels/{m}")) for m in prints),
        np.zeros((2, len(AGES)), int),
    )
    return [
        {"age": name, "n": int(n[k]), "accuracy": None if most == UNKNOWN else right[k] / n[k]}
        for k, (name, most) in enumerate(AGES.items())
        if n[k]
    ]


def against_cameras(session: Session, planned: list[Series]) -> dict[str, list[list[int]]]:
    """For snow-on and snow-off, pairs of the camera's day and the map's."""
    workspace, pairs = session.workspace, {"snow_on": [], "snow_off": []}  # type: ignore[var-annotated]
    sheets, months = {s.sheet.name: s.sheet for s in planned}, _labelled_months(session)
    for key, record in sorted(workspace.under("season/").items()):
        if any(record.data["first"][:7] <= month <= record.data["last"][:7] for month in months):
            compare = partial(_compare_dates, session, sheets[key.split("/")[1]], key)
            mark = fingerprint(label_mark(session), record.fingerprint)
            for name, found in workspace.memo(f"check/{key}", mark, compare).items():
                pairs[name] += found
    return pairs


def _compare_dates(session: Session, sheet: Sheet, key: str) -> dict[str, list[list[int]]]:
    record, rows = session.workspace.records[key], session.ground.daily_labels
    start, first, last = (
        date.fromisoformat(record.data[name]) for name in ("start", "first", "last")
    )
    day = (rows["date"].to_numpy("datetime64[D]") - np.datetime64(first)).astype(int)
    within = (day >= 0) & (day <= (last - first).days)
    sites, column = np.unique(rows["site"].to_numpy()[within], return_inverse=True)
    labels = np.full(((last - first + timedelta(1)).days, len(sites)), UNKNOWN, np.uint8)
    labels[day[within], column] = rows["snow"].to_numpy()[within]
    cameras = camera_dates(labels, season_rule(session.config), (first - start).days + 1)
    places = session.ground.cameras.sites.iloc[sites]
    files = [session.workspace.path(name) for name in list(record.files)[:2]]
    located = sheet.grid.locate(places["lon"].to_numpy(), places["lat"].to_numpy())
    maps = look_up(session, [(files, located)], (2, len(sites)), NO_DATE)
    return {
        name: sorted(
            [int(a), int(b)]
            for a, b in zip(cameras[name], own, strict=True)
            if NO_DATE not in (a, b)
        )
        for name, own in zip(("snow_on", "snow_off"), maps, strict=True)
    }


def camera_dates(labels: Array, rule: SeasonRule, first_day: int) -> dict[str, Array]:
    """Season dates from (days, cameras) labels, where those are dense enough to give them."""
    series, number = labels.copy(), np.arange(len(labels))[:, None] + first_day
    for gap in range(1, _LABEL_REACH + 1):
        np.copyto(series[gap:], labels[:-gap], where=series[gap:] == UNKNOWN)
        np.copyto(series[:-gap], labels[gap:], where=series[:-gap] == UNKNOWN)
    season = Season(labels.shape[1:], rule, first_day)
    for snow, seen in zip(series, labels != UNKNOWN, strict=True):
        season.add(snow, seen)
    dates, known = season.finish(), series != UNKNOWN
    begins, ends = np.where(known, number, 999).min(0), np.where(known, number, 0).max(0)
    dense = known.sum(0) >= np.maximum(60, 0.8 * (ends - begins))
    return {
        "snow_on": np.where(
            dense & (dates["snow_on"] - begins >= _MARGIN), dates["snow_on"], NO_DATE
        ),
        "snow_off": np.where(
            dense & (ends - dates["snow_off"] >= _MARGIN), dates["snow_off"], NO_DATE
        ),
    }
