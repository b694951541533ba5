"""Gather what the report shows, draw only the figures that changed, and write the page."""

from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from snowmap import __version__
from snowmap.codes import OUTSIDE, Array
from snowmap.errors import ConfigError, InputError, UnreadableError
from snowmap.files import fingerprint
from snowmap.mapping.areas import LEAST_SEEN
from snowmap.mapping.thresholds import Thresholds
from snowmap.pipeline import checks
from snowmap.pipeline.area_table import Row
from snowmap.pipeline.calibrate import stored
from snowmap.pipeline.days import band, read_day
from snowmap.pipeline.filled import published
from snowmap.pipeline.inventory import Input
from snowmap.pipeline.plan import Series, map_name
from snowmap.pipeline.seasons import season_rule
from snowmap.pipeline.session import Session, day_of
from snowmap.pipeline.sheets import Sheet
from snowmap.products import UNNAMED, satellite_at
from snowmap.rasters.grid import Grid, Window
from snowmap.rasters.read import Reader
from snowmap.report.wording import figures_of

Drawing = tuple[str, Callable[[], tuple[Any, ...]]]  # a fingerprint, and the figure's arguments
_PICTURE_SIDE = 600


def _picture(grid: Grid, read: Callable[[Reader, Window], Array]) -> Array:
    """Every nth pixel, few enough for a figure."""
    step = -(-max(grid.shape) // _PICTURE_SIDE)
    with Reader() as reader:
        return np.vstack(
            [
                read(reader, strip)[-strip.row % step :: step, ::step].copy()
                for strip in grid.strips()
            ]
        )


def _output_picture(session: Session, sheet: Sheet, name: str) -> Array:
    """Masked outside the region."""
    address = band(session.workspace.path(name))
    picture = _picture(sheet.grid, lambda reader, strip: reader.stored(address, strip))
    if "cut" not in sheet.layers:
        return picture
    outside = _picture(
        sheet.grid, lambda _, strip: np.asarray(sheet.layer("cut", strip) == OUTSIDE)
    )
    return np.ma.masked_array(picture, outside)


def _draw(session: Session, group: str, drawings: dict[str, Drawing], simulated: bool) -> None:
    workspace = session.workspace
    keys = {name: f"figure/{group}/{name}" for name in drawings}
    workspace.drop(workspace.under(f"figure/{group}/").keys() - set(keys.values()), keep=False)
    for name, (inputs, arguments) in drawings.items():
        mark = fingerprint(inputs, simulated, __version__)
        if workspace.force or not workspace.current(keys[name], mark):
            from snowmap.report.drawing import draw, save

            try:
                figure = draw(name, *arguments(), simulated=simulated)
            except UnreadableError:  # the run has already named the file
                workspace.drop([keys[name]], keep=False)
                continue
            files = {
                f"figures/{name}.{kind}": workspace.scratch.stage(partial(save, figure, kind))
                for kind in ("png", "svg")
            }
            workspace.put(keys[name], mark, files)


def _plain(*arguments: Any) -> Drawing:
    return fingerprint(*arguments), lambda: arguments


def _example(session: Session, planned: list[Series]) -> dict[str, Drawing]:
    """NDSI beside its map, on the day with the most of both snow and bare ground."""
    workspace = session.workspace
    candidates = [
        (min(record.data["areas"][0][:2]), sum(record.data["areas"][0][:2]), series.sheet, day)
        for series in planned
        for day in series.days.values()
        if (record := workspace.records.get(series.key("map", day.date)))
        and record.fingerprint == day.fingerprint
        and not day.frozen
    ]
    if not candidates:
        return {}
    *_, sheet, day = max(candidates, key=lambda candidate: candidate[:2])

    def arguments() -> tuple[Any, ...]:
        codes = _picture(sheet.grid, lambda reader, strip: read_day(reader, sheet, day, strip))
        snow = _output_picture(session, sheet, map_name(sheet, day.date))
        thresholds = sheet.thresholds
        rule = str(thresholds) if thresholds.by_class else f"{thresholds.on(day.date):g}"
        return codes, snow, sheet.grid, f"{day.date} {sheet.name}".strip(), rule

    return {"example": (day.fingerprint, arguments)}


def _latest(session: Session, series: Series) -> dict[str, Drawing]:
    workspace, sheet = session.workspace, series.sheet
    day = day_of(max(workspace.under(f"map/{sheet.name}/")))
    records = [
        r for kind in ("map", "filled") if (r := workspace.records.get(series.key(kind, day)))
    ]
    files = [next(iter(record.files.items())) for record in records]

    def arguments() -> tuple[Any, ...]:
        pictures = [_output_picture(session, sheet, name) for name, _ in files]
        return pictures, sheet.grid, f"{day} {sheet.name}".strip()

    return {"latest": (fingerprint([signature[2] for _, signature in files]), arguments)}


def _seasons(session: Session, series: Series) -> dict[str, Drawing]:
    """The three newest snow years."""
    grid = series.sheet.grid
    records = [
        r for _, r in sorted(session.workspace.under(f"season/{series.sheet.name}/").items())
    ][-3:]

    def arguments() -> tuple[Any, ...]:
        years = [
            (r.data, [_output_picture(session, series.sheet, name) for name in list(r.files)[:3]])
            for r in records
        ]
        return years, grid

    return (
        {"seasons": (fingerprint([r.fingerprint for r in records]), arguments)} if records else {}
    )


def _same_date(rows: list[Row], newest: str) -> list[Row]:
    return [
        row for row in reversed(rows) if row["date"][4:] == newest[4:] and row["date"] <= newest
    ]


def describe_maps(session: Session, planned: list[Series], rows: list[Row]) -> None:
    """Store what the report says of the maps, so that `calibrate` can repeat it unread."""
    workspace, config, sheet = session.workspace, session.config, planned[0].sheet
    maps = workspace.under("map/")
    newest = max(maps, key=lambda key: key[-10:])
    shown = next(series for series in planned if series.sheet.name == newest.split("/")[1])
    dates = sorted({key[-10:] for key in maps})
    seen = {row["date"]: row["seen_fraction"] or 0 for row in rows}  # of filled days too
    ranks = {Input(*row).rank for record in maps.values() for row in record.data["inputs"]}
    overview: dict[str, Any] = {
        "thresholds": sheet.thresholds.fingerprint,
        "rule": str(sheet.thresholds),
        "fixed": bool(config.calibration.threshold),
        "simulated": sheet.simulated,
        "maps": len(maps),
        "tiles": [series.sheet.name for series in planned if series.sheet.name],
        "frozen": sum(bool(record.data["lost"]) for record in maps.values()),
        "first": dates[0],
        "last": dates[-1],
        "months": sorted({int(day[5:7]) for day in seen}),
        "satellites": [satellite_at(rank) for rank in sorted(ranks - {UNNAMED})],
        "mean_seen": float(np.mean([seen[day] for day in dates])),
        "same_date": _same_date(rows, dates[-1]),
        "seasons": sorted({record.data["name"] for record in workspace.under("season/").values()}),
        "season_rule": vars(season_rule(config)),
    }
    if not overview["mean_seen"]:
        session.summary.note("No ground was seen on any day: every map is wholly unknown.")
    drawings = (
        {"snow_area": _plain(rows, LEAST_SEEN)}
        | _example(session, planned)
        | _latest(session, shown)
        | _seasons(session, shown)
    )
    if filled := published(config):
        overview["filling"] = vars(filled.filling) | {
            "hidden": checks.hidden_pixels(session, planned, filled.filling)
        }
    if config.labels and (config.cameras or "extracted" in workspace.records):
        try:
            if filled:
                overview["filling"]["labels"] = checks.against_labels(session, planned, filled)
            if overview["seasons"] and any(
                (dates_seen := checks.against_cameras(session, planned)).values()
            ):
                overview["season_dates"] = dates_seen
                drawings["season_dates"] = _plain(dates_seen)
        except (InputError, ConfigError) as error:
            session.summary.note(f"The maps could not be checked against the labels. {error}")
    _draw(session, "maps", drawings, sheet.simulated)
    if not workspace.current("overview", mark := fingerprint(overview)):
        workspace.put("overview", mark, {}, overview)


def update_report(session: Session) -> None:
    workspace, document, maps = (
        session.workspace,
        stored(session),
        session.workspace.data("overview"),
    )
    drawings = dict.fromkeys(figures_of(document) if document else [], _plain(document))
    _draw(session, "calibration", drawings, bool(document and document["simulated"]))
    assessed = (
        bool(document and maps) and maps["thresholds"] == Thresholds.of(document or {}).fingerprint
    )
    outdated = bool(maps) and not assessed and not maps["fixed"]
    if outdated:
        session.summary.note(
            f"The maps were made with threshold {maps['rule']}. Run snowmap map to renew them."
        )
    figures = {
        key.rsplit("/", 1)[1]: next(iter(r.files.items()))
        for key, r in sorted(workspace.under("figure/").items())
    }
    page = {
        "name": session.config.name or (document and document["name"]),
        "calibration": document,
        "maps": maps,
        "assessed": assessed,
        "outdated": outdated,
        "stale": session.summary.stale,
        "failed": sorted(Path(path).name for path in session.summary.failed),
    }
    mark = fingerprint(page, [signature[2] for _, signature in figures.values()], __version__)
    if workspace.force or not workspace.current("report", mark):
        from snowmap.report.page import render

        pictures = {
            name: Path(workspace.path(file)).read_bytes() for name, (file, _) in figures.items()
        }
        workspace.put(
            "report",
            mark,
            {"report.html": workspace.scratch.text(render(page, pictures, date.today()))},
        )
    session.summary.say(
        f"Report: {workspace.root / 'report.html'}", report=str(workspace.root / "report.html")
    )
