"""`fetch`, `extract`, `calibrate`, `map`, `season`, `summaries`, `covariates` and `run`."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from snowmap.archive import MAPS, Plan
from snowmap.archive.listing import list_rasters
from snowmap.build import Key, StageClass, Wiring
from snowmap.commands.session import Done, Job, Session, carry_out
from snowmap.commands.update import stages_to_run, update_cameras, update_region
from snowmap.errors import SnowmapError, count
from snowmap.ground.privacy import without_positions
from snowmap.mapping.thresholds import Thresholds
from snowmap.stages.calibration import Calibrate
from snowmap.stages.camera_snow import CameraSnow
from snowmap.stages.cameras import CameraTables
from snowmap.stages.catalogue import Collection, Items
from snowmap.stages.extracted import Extracted
from snowmap.stages.figures import AccuracyFigures
from snowmap.stages.filled import Filled
from snowmap.stages.maps import Maps
from snowmap.stages.normals import Normals
from snowmap.stages.overview import DescribeMaps
from snowmap.stages.readings import Readings
from snowmap.stages.report import Report
from snowmap.stages.season_by_zone import SeasonByZone
from snowmap.stages.seasons import Seasons
from snowmap.stages.snow_area import SnowArea
from snowmap.stages.snow_frequency import SnowFrequency
from snowmap.summary import Summary
from snowmap.version import __version__

if TYPE_CHECKING:
    import pandas as pd

    from snowmap.stages.calibration.document import Calibrated

LOG_VERSION = 1
_CALIBRATION_STAGES: list[StageClass] = [Readings, Extracted, Calibrate, AccuracyFigures, Report]
_OF_THE_DAYS: list[StageClass] = [
    Maps,
    Filled,
    Seasons,
    SnowArea,
    SnowFrequency,
    Normals,
    SeasonByZone,
    Items,
    Collection,
]


def fetch(job: Job) -> Summary:
    return carry_out(job, "fetch", _fetch).summary


def _fetch(session: Session) -> None:
    from snowmap.commands.fetch import fetch_granules  # requests is slow to import

    fetch_granules(session)


def get_labels(session: Session) -> None:
    """Download the labels, if the config says from where and they are not here."""
    labels = session.config.labels
    if labels and labels.url and labels.sha256 and not labels.path[0].exists():
        from snowmap.fetching.download import download_table

        if not session.job.dry_run:
            download_table(labels.url, labels.path[0], labels.sha256)


def extract(job: Job) -> Summary:
    return carry_out(job, "extract", lambda s: s.build(partial(extract_in, s))).summary


def extract_in(session: Session, wiring: Wiring) -> None:
    get_labels(session)
    session.builder.span = session.request.span
    facts = wiring.update(Extracted)[Key()].facts
    found = f"{count(facts.rows, 'value')} at {count(facts.cameras, 'camera')}"
    line = f"{found}: {session.config.output / 'extracted.csv'}"
    session.summary.say("extracted", line, rows=facts.rows, cameras=facts.cameras)


def calibrate(job: Job) -> Done["Calibrated"]:
    def work(session: Session) -> "Calibrated":
        get_labels(session)
        session.builder.span = session.request.span
        session.builder.again.add(Calibrate.kind.name)
        return session.build(partial(_calibrate, session), only=_CALIBRATION_STAGES)

    return carry_out(job, "calibrate", work)


def _calibrate(session: Session, wiring: Wiring) -> "Calibrated":
    wiring.update(Calibrate)
    if not session.job.unstored:
        _check_frozen_days(session, wiring)
        wiring.update(Report)
    return wiring.get(Calibrate).result


def _check_frozen_days(session: Session, wiring: Wiring) -> None:
    """Refuse a threshold that they cannot follow or, with force, move their outputs aside."""
    builder = session.builder
    overview = builder.outputs(DescribeMaps.kind).single
    thresholds = Thresholds.of(wiring.get(Calibrate).result.document)
    if overview and overview.thresholds != thresholds.fingerprint and session.config.has_images:
        wiring.get(Plan)  # making a plan refuses, or gives the days up
        for stage in _OF_THE_DAYS:
            for key in filter(builder.holds_a_day_given_up, builder.outputs(stage.kind)):
                builder.remove(stage.kind, key)


def make_maps(job: Job) -> Summary:
    return carry_out(job, "map", _update).summary


def season(job: Job) -> Summary:
    return carry_out(job, "season", _update).summary


def summaries(job: Job) -> Summary:
    return carry_out(job, "summaries", _update).summary


def _update(session: Session) -> None:
    get_labels(session)
    session.build(partial(update_region, session), only=stages_to_run(session))


def covariates(job: Job) -> Summary:
    return carry_out(job, "covariates", lambda s: s.build(*_covariates(s))).summary


def camera_tables(job: Job) -> Done[dict[str, "pd.DataFrame"]]:
    """`covariates`, which also returns its tables."""

    def work(session: Session) -> dict[str, "pd.DataFrame"]:
        update, stages = _covariates(session)

        def update_and_read(wiring: Wiring) -> dict[str, "pd.DataFrame"]:
            update(wiring)
            return wiring.get(CameraSnow).tables

        return session.build(update_and_read, stages)

    return carry_out(job, "covariates", work)


def _covariates(session: Session) -> tuple[Callable[[Wiring], None], list[StageClass]]:
    """The work, and the stages that it may update."""
    config = session.config
    if not config.rasters:
        needed = "a [rasters] section, with rasters or a point table of daily NDSI"
        raise session.request.missing(needed, "covariates")
    get_labels(session)
    if config.has_images:
        return partial(update_region, session), stages_to_run(session)
    return partial(update_cameras, session), [*_CALIBRATION_STAGES, CameraTables]


def run(job: Job) -> Summary:
    """Every stage whose section the config has. The outcome is appended to runs.jsonl."""
    started, clock = datetime.now(UTC).isoformat(timespec="seconds"), time.monotonic()
    outcome: dict[str, Any] = {"command": "run", "status": None, "error": "stopped before the end"}
    try:
        summary = carry_out(job, "run", _run).summary
        outcome = summary.to_dict()
        return summary
    except SnowmapError as error:
        outcome |= {"status": error.exit_status, "error": str(error)}
        raise
    finally:
        timing = {"started": started, "seconds": round(time.monotonic() - clock, 2)}
        line = {"format_version": LOG_VERSION, "snowmap": __version__, **timing}
        line |= without_positions(outcome)  # people share this log when they ask for help
        if not job.dry_run:
            path = job.config.output / "runs.jsonl"
            with suppress(OSError), path.open("a", encoding="utf-8") as log:
                log.write(json.dumps(line) + "\n")


def _run(session: Session) -> None:
    config, summary = session.config, session.summary
    _note_what_leaves(session)
    if config.fetch:
        get_labels(session)  # they may say where the cameras are
        _fetch(session)
        nothing_to_map = not (session.builder.outputs(MAPS) or list_rasters(config))
        if (summary.failed and nothing_to_map) or summary.facts.get("granules_to_fetch"):
            return
    has_threshold = config.labels or config.calibration.threshold
    if config.has_images and has_threshold:
        _update(session)
    elif config.covariates or session.builder.outputs(CameraTables.kind):
        session.build(*_covariates(session))
    elif session.job.dry_run:
        summary.say("maps", "Would make no maps: they need rasters, and labels or a threshold.")
    elif config.labels:
        get_labels(session)
        session.build(lambda wiring: wiring.update(Report), only=_CALIBRATION_STAGES)
    elif config.cameras:
        session.build(partial(extract_in, session))
    elif not config.fetch:
        needed = "[labels], or a threshold under [calibration] with rasters or [covariates]"
        raise session.request.missing(needed, "a run")


def _note_what_leaves(session: Session) -> None:
    """Other commands make these outputs without their section, but `run` does not keep them."""
    request, outputs = session.request, session.builder.outputs
    leaving = {
        "season": outputs(Seasons.kind) and not request.seasons,
        "covariates": outputs(CameraTables.kind) and not request.covariates,
        "summaries": outputs(Normals.kind) and not request.summaries,
    }
    for section in filter(leaving.get, leaving):
        session.summary.note(
            f"The config has no [{section}], so run moves those outputs to superseded/. Add that "
            "line to keep them."
        )
