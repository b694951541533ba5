"""Bring a region's maps, and all that follows from them, up to date; or say what that would do."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from snowmap.archive import Inventory, Plan
from snowmap.archive.arrivals import check_arrivals
from snowmap.build import Key, StageClass, Wiring
from snowmap.commands.session import Session
from snowmap.errors import CalibrationError, ConfigError, InputError, count
from snowmap.mapping.thresholds import Thresholds
from snowmap.stages import all_stages
from snowmap.stages.calibration import Calibrate
from snowmap.stages.cameras import CameraTables
from snowmap.stages.extracted import Extracted
from snowmap.stages.figures import AccuracyFigures
from snowmap.stages.filled import Filled
from snowmap.stages.maps import Maps
from snowmap.stages.report import Report
from snowmap.years import Span


def update_region(session: Session, wiring: Wiring) -> None:
    builder, config, inventory = session.builder, session.config, wiring.get(Inventory)
    if not (inventory.scenes or builder.outputs(Maps.kind)):
        raise inventory.nothing_found()
    _need_a_threshold(session, "mapping")
    builder.span = Span()  # a calibration uses every day, whichever are to be mapped
    _calibrate_if_due(session, wiring)
    builder.span = session.request.span
    if Calibrate in session.compared and session.compared[Calibrate].due:
        days = sum(day in builder.span for day in inventory.by_date)
        line = f"Would calibrate, then map up to {count(days, 'day')}."
        session.summary.say("maps", line, would_calibrate=True, maps_to_make=days)
        return
    plan, stages = wiring.get(Plan), _stages_after_the_threshold()
    _check_span(session, plan)
    builder.store.claim(name for stage in stages for name in stage.patterns if "/" not in name)
    _keep_readings(session, wiring)
    _note_changed_pairs(session, wiring)
    # With --end, the fetch was not meant to reach today.
    limit = config.schedule.stale_after_days if builder.span.end else config.stale_after_days
    check_arrivals(plan, limit, config.schedule.ended, session.summary)
    wiring.update(Filled)  # before the camera tables, so that its faults are not taken for theirs
    with _failing_alone(session, "cameras/", "The camera tables were not renewed."):
        wiring.update(CameraTables)
    for stage in stages:
        wiring.update(stage)
    if session.job.dry_run:
        _say_what_would_change(session, plan.thresholds)


def update_cameras(session: Session, wiring: Wiring) -> None:
    """For a study with point tables, and no rasters."""
    _need_a_threshold(session, "covariates")
    _calibrate_if_due(session, wiring)
    if Calibrate in session.compared and session.compared[Calibrate].due:
        line = "Would calibrate, then make the camera tables."
        session.summary.say("cameras", line, would_calibrate=True)
        return
    _note_changed_pairs(session, wiring)
    for stage in (CameraTables, AccuracyFigures, Report):
        wiring.update(stage)
    if session.job.dry_run:
        _say_what_would_change(session, wiring.get(Thresholds))


def _need_a_threshold(session: Session, purpose: str) -> None:
    if not (session.config.labels or session.config.calibration.threshold):
        needed = "[labels] to calibrate on, or a threshold under [calibration]"
        raise session.request.missing(needed, purpose)


def stages_to_run(session: Session) -> list[StageClass]:
    """Without a config, a command adds to the folder, so it leaves any calibration there alone."""
    return [stage for stage in all_stages() if session.request.has_config or stage is not Calibrate]


def _stages_after_the_threshold() -> list[StageClass]:
    """Memos are made only as these need them. The report is last, since it lists the failures."""
    placed = Calibrate, Extracted, Maps, Report
    return [Maps, *(s for s in all_stages() if s not in placed and not s.kind.memo), Report]


def _calibrate_if_due(session: Session, wiring: Wiring) -> None:
    try:
        wiring.update(Calibrate)
    except CalibrationError as error:
        if not session.config.calibration.threshold:
            raise
        session.summary.note(f"The fixed threshold could not be evaluated. {error}")
        session.builder.remove(Calibrate.kind, Key())


def _note_changed_pairs(session: Session, wiring: Wiring) -> None:
    if session.config.labels and not session.job.dry_run:
        wiring.get(Calibrate).note_changed_pairs()


def _check_span(session: Session, plan: Plan) -> None:
    days = {day for series in plan.series.values() for day in series.days}
    if not any(day in session.request.span for day in days) and not session.summary.failed:
        raise InputError(
            f"{session.job.source}: no raster lies between --start and --end.\n"
            f"There are {count(len(days), 'day')}, from {min(days)} to {max(days)}."
        )


def _keep_readings(session: Session, wiring: Wiring) -> None:
    """Extract as well as map, so that a later calibration does not need the rasters."""
    config = session.config
    has_sites = config.cameras or (config.labels and session.builder.outputs(Extracted.kind))
    if has_sites and not session.fieldwork.has_points:
        problem = "NDSI was not read at the cameras, so keep the rasters until it is."
        with _failing_alone(session, "extracted.csv", problem):
            wiring.update(Extracted)


@contextmanager
def _failing_alone(session: Session, output: str, problem: str) -> Iterator[None]:
    """A fault in the cameras' own files does not stop the maps, unless those are not the point."""
    try:
        yield
    except (InputError, ConfigError) as error:
        if session.request.command == "covariates":
            raise
        session.summary.fail(output, f"{problem} {error}")


def _say_what_would_change(session: Session, thresholds: Thresholds) -> None:
    summary, leaving = session.summary, []
    line = f"At threshold {thresholds}:"
    summary.say("threshold", line, would_calibrate=False, threshold=thresholds.regional)
    for stage, outcome in session.compared.items():
        kind, due = stage.kind, outcome.due
        if kind.memo or kind.disposable:
            continue
        name = kind.name.replace(" ", "_")
        summary.facts |= {f"{name}_to_make": len(due), f"{name}_to_supersede": len(outcome.leaving)}
        days = [target.key.day for target in due if isinstance(target.key.period, date)]
        between = f" ({min(days)} to {max(days)})" if days else ""
        if due or stage is Maps:
            summary.say(kind.name, f"Would make {count(len(due), stage.noun)}{between}.")
        if outcome.leaving:
            leaving.append(count(len(outcome.leaving), stage.noun))
    if leaving:
        summary.say("leaving", f"Would move to superseded/: {', '.join(leaving)}.")
    if any(outcome.due or outcome.leaving for outcome in session.compared.values()):
        summary.say("rest", "Would renew all else that is out of date, or follows from those.")
