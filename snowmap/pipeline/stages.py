"""The order of the stages, from threshold to report."""

from datetime import date, timedelta

from snowmap.errors import ConfigError, InputError, count, some
from snowmap.mapping.thresholds import Thresholds
from snowmap.pipeline import calibrate, filled, maps
from snowmap.pipeline.area_table import update_areas
from snowmap.pipeline.extract import update_extracted
from snowmap.pipeline.plan import Series, map_name, plan
from snowmap.pipeline.reporting import describe_maps, update_report
from snowmap.pipeline.seasons import update_seasons
from snowmap.pipeline.session import Session
from snowmap.pipeline.stac import update_stac
from snowmap.runtime.workspace import Workspace

_FIXED_NAMES = ("snow_area.csv", "report.html", "stac/collection.json")


def wants_seasons(session: Session) -> bool:
    """For commands that make no seasons of their own, but must not leave outdated ones."""
    return bool(session.workspace.under("season/"))


def bring_up_to_date(session: Session, *, seasons: bool) -> list[Series]:
    """Maps and all that follows from them."""
    workspace = session.workspace
    workspace.claim(_FIXED_NAMES)
    session.inventory.describe()
    thresholds = calibrate.thresholds_for_maps(session)
    _keep_readings(session)
    planned = _maps_and_filling(session, thresholds, seasons=seasons)
    if seasons:
        update_seasons(session, planned, filled.for_seasons(session.config))
    else:
        workspace.drop(workspace.under("season/"), keep=True)
    _check_staleness(session, planned)
    if workspace.under("map/"):
        rows = update_areas(session, planned)
        update_stac(session, planned)
        describe_maps(session, planned, rows)
        session.summary.say(f"Maps and tables: {workspace.root}")
        update_report(session)
    else:  # every raster between the dates failed
        workspace.drop(["areas", "overview", "report", *workspace.under("stac")], keep=True)
    return planned


def _keep_readings(session: Session) -> None:
    """Extract as well as map, so that a later calibration does not need the rasters."""
    config = session.config
    from_rasters = config.cameras or (config.labels and "extracted" in session.workspace.records)
    if from_rasters and not session.inventory.settings.tables:
        try:
            update_extracted(session, session.span)
        except (InputError, ConfigError) as error:
            session.summary.note(f"NDSI was not extracted at the cameras. {error}")


def _fillings(session: Session, *, seasons: bool) -> list[filled.Filled]:
    sets = filled.published(session.config), filled.for_seasons(session.config) if seasons else None
    return list(dict.fromkeys(filter(None, sets)))


def _maps_and_filling(session: Session, thresholds: Thresholds, *, seasons: bool) -> list[Series]:
    workspace, fillings = session.workspace, _fillings(session, seasons=seasons)
    while True:
        planned = maps.update_maps(session, thresholds)
        made = [filled.update_filled(session, planned, own) for own in fillings]
        if None not in made:
            break
    if session.config.gaps:
        total = len(workspace.under("filled/"))
        session.summary.say(
            f"Filled maps: {made[0]:,} made, {total:,} in all.", filled=total, filled_made=made[0]
        )
    else:
        workspace.drop(workspace.under("filled/"), keep=True)
    if filled.for_seasons(session.config).kind == "filled" or not seasons:
        workspace.drop(workspace.under("two-sided/"), keep=False)
    return planned


def _check_staleness(session: Session, planned: list[Series]) -> None:
    days, tomorrow = {day for series in planned for day in series.days}, date.today() + timedelta(1)
    newest = max((day for day in days if day <= tomorrow), default=max(days))
    if future := sorted(day for day in days if day > tomorrow):
        session.summary.note(
            f"Some rasters are dated in the future: {some(future, 3)}. Check their names."
        )
    age, limit = (date.today() - newest).days, session.config.schedule.stale_after_days
    session.summary.facts |= {"newest": str(newest), "age_days": age}
    if limit is not None and age > limit:
        session.summary.stale = True
        session.summary.note(
            f"The source is stale: the newest raster, of {newest}, is {count(age, 'day')} old, and "
            f"stale_after_days is {limit}."
        )


def preview(session: Session, *, seasons: bool) -> None:
    """Say what `bring_up_to_date` would do."""
    summary = session.summary
    session.inventory.describe()
    if calibrate.is_due(session):
        days = sum(day in session.span for day in session.inventory.by_date)
        summary.say(
            f"Would calibrate, then map up to {count(days, 'day')}.",
            would_calibrate=True,
            maps_to_make=days,
        )
        return
    thresholds = calibrate.current_thresholds(session)
    workspace = session.workspace
    before, planned = set(workspace.under("map/")), plan(session, thresholds)
    due = [(series.sheet, day.date) for series in planned for day in maps.due(session, series)]
    workspace.claim([*_FIXED_NAMES, *(map_name(*own) for own in due)])
    dates = [day for _, day in due]
    which = f" ({min(dates)} to {max(dates)})" if dates else ""
    summary.say(
        f"Would make {count(len(due), 'map')} at threshold {thresholds}{which}.",
        would_calibrate=False, threshold=thresholds.regional, maps_to_make=len(due),
    )  # fmt: skip
    for own in _fillings(session, seasons=seasons)[:1]:
        number = sum(len(filled.due(session, series, own)) for series in planned)
        more = ", and renew their seasons" * bool(seasons and number)
        summary.say(f"Would fill {count(number, 'day')}{more}.", filled_to_make=number)
    maps.retire(session, planned)
    gone = before - workspace.records.keys() - {f"map/{sheet.name}/{day}" for sheet, day in due}
    aside = {
        "map": len(gone),
        "filled map": 0 if session.config.gaps else len(workspace.under("filled/")),
        "snow year": 0 if seasons else len(workspace.under("season/")),
    }
    if any(aside.values()):
        what = ", ".join(count(number, name) for name, number in aside.items() if number)
        summary.say(f"Would move to superseded/: {what}.", maps_to_supersede=len(gone))


def sweep_cache(workspace: Workspace) -> None:
    """Delete the cached masks and layers that no record needs."""
    needed = {r.data[name] for r in workspace.under("map/").values() for name in ("water", "fill")}
    for record in (workspace.under("layers/") | workspace.under("padding/")).values():
        needed |= {value for value in record.data.values() if isinstance(value, str)}
    for path in workspace.scratch.cache.iterdir():
        if path.name not in needed:
            path.unlink()
