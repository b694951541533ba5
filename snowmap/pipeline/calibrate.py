"""When to calibrate, and which threshold the maps get."""

import re
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snowmap.errors import CalibrationError, InputError, OutputError, count, some
from snowmap.mapping.thresholds import Thresholds
from snowmap.pipeline.session import Session
from snowmap.pipeline.settings import calibration_mark
from snowmap.products import UNNAMED, satellite_at
from snowmap.rasters.assemble import one_instrument
from snowmap.years import Span

if TYPE_CHECKING:
    from snowmap.pipeline.document import Calibrated

KEY = "calibration"


def stored(session: Session) -> dict[str, Any] | None:
    """The folder's calibration document."""
    data = session.workspace.data(KEY)
    return data and data["document"]  # type: ignore[no-any-return]


def calibrate(session: Session, span: Span, mark: str) -> "Calibrated":
    """Join, choose the threshold, and store it under the settings' fingerprint `mark`."""
    from snowmap.pipeline.document import calibrate_joined, short_names

    config, ground, workspace = session.config, session.ground, session.workspace
    joined = ground.joined(span)
    extracted = ground.from_rasters
    class_raster = config.calibration.class_raster
    cameras = ground.cameras if extracted else ground.camera_table
    if class_raster and not cameras:
        raise session.missing("a [cameras] section", 'vary = "class"')
    files = [*ground.label_files, *([Path(cameras.source)] if cameras else [])]
    files += [path for path in (config.rasters.tables if config.rasters else []) if path.is_file()]
    digests = {path: session.digest(path) for path in files if path.is_file()}
    classes = ground.site_classes(class_raster) if class_raster else None
    result = calibrate_joined(
        joined,
        config,
        ground.pixel_groups(joined.pairs),
        cameras=cameras,
        classes=classes,
        instrument=one_instrument(ground.instruments),
        simulated=extracted and any(old.simulated for old in ground.extraction.inputs()),
        screened=not ground.labels.has_ndsi,
        inputs={name: digests[path] for path, name in short_names(digests).items()},
    )
    old = stored(session)
    unseen = joined.dropped.query("reason == 'no raster that day'")["date"].dt.strftime("%Y-%m-%d")
    data = {
        "document": result.document,
        "files": {session.relative(path): digest for path, digest in digests.items()},
        "unseen": sorted(unseen.unique()) if extracted else [],
    }
    workspace.put(KEY, mark, result.stage(workspace.scratch), data)
    _summarise(session, result.document, old)
    return result


def _summarise(session: Session, new: dict[str, Any], old: dict[str, Any] | None) -> None:
    from snowmap.report.wording import headline

    summary, labels = session.summary, new["labels"]
    dropped = ", ".join(f"{n:,} {reason}" for reason, n in labels["dropped"].items())
    summary.say(
        f"{count(labels['rows'], 'label row')} gave {count(new['n'], 'pair')}. Dropped: "
        f"{dropped or 'none'}.",
        label_rows=labels["rows"], n=new["n"], dropped=labels["dropped"],
    )  # fmt: skip
    shown = (
        "threshold",
        "threshold_ci",
        "confusion",
        "accuracy",
        "sensitivity",
        "specificity",
        "auc",
        "simulated",
    )
    summary.say(
        headline(new),
        **{key: new[key] for key in shown},
        held_out_accuracy=new["held_out"]["accuracy"],
    )
    if old and Thresholds.of(old) != Thresholds.of(new):
        summary.say(
            f"The threshold changed from {Thresholds.of(old)} to {Thresholds.of(new)}.",
            previous_threshold=old["threshold"],
        )


def is_due(session: Session) -> bool:
    """Whether there is no calibration yet, or the settings behind it have changed."""
    workspace, config = session.workspace, session.config
    if not config.labels:
        if config.calibration.threshold:
            return False
        raise session.missing(
            "[labels] to calibrate on, or a threshold under [calibration]", "mapping"
        )
    path = Path(workspace.path("calibration.json"))
    if KEY not in workspace.records or not path.exists():
        return True
    if not workspace.untouched(KEY, "calibration.json"):
        raise OutputError(
            f"{path}: the file was changed after snowmap wrote it.\n"
            "To use a threshold of your own, set "
            "it under [calibration]. To restore the file, run snowmap calibrate."
        )
    return workspace.records[KEY].fingerprint != calibration_mark(session, config)


def thresholds_for_maps(session: Session) -> Thresholds:
    """Calibrate if that is due. Otherwise a running series keeps its threshold."""
    config, fixed = session.config, session.config.calibration.threshold
    if is_due(session):
        old = stored(session)
        try:
            calibrate(session, Span(), calibration_mark(session, config))
        except CalibrationError as error:
            if not fixed:
                raise
            session.summary.note(f"The fixed threshold could not be evaluated. {error}")
            session.workspace.drop([KEY], keep=True)
        if old and (was := Thresholds.of(old)) != (now := current_thresholds(session)):
            session.summary.note(
                f"The settings changed, and with them the threshold: from {was} to {now}."
            )
    elif config.labels:
        note_news(session)
    elif session.configured:  # and no longer with labels
        session.workspace.drop([KEY], keep=True)
    return current_thresholds(session)


def current_thresholds(session: Session) -> Thresholds:
    document, fixed = stored(session), session.config.calibration.threshold
    if document and fixed in (None, document["threshold"]):
        _check_satellites(session, document)
    return Thresholds(fixed) if fixed else Thresholds.of(document or {})


def note_news(session: Session) -> None:
    from snowmap.rasters.find import expand

    data, labels = session.workspace.data(KEY), session.config.labels
    known = {Path(session.absolute(path)): digest for path, digest in data["files"].items()}
    listed = [p for entry in (labels.path if labels else []) for p in expand(entry) if p.is_file()]
    files = [p for p in {*known, *listed} if p.is_file() and p.name != "datapackage.json"]
    news = None
    if changed := sorted(p.name for p in files if session.digest(p) != known.get(p)):
        news = f"There are newer labels or cameras ({some(changed)}) than the calibration has seen."
    elif data["unseen"] and set(data["unseen"]) & set(map(str, session.inventory.by_date)):
        news = "Rasters have arrived for labelled days since the calibration."
    if news:
        session.summary.note(f"{news} The threshold is kept; snowmap calibrate would use them.")
    _note_faults(session, data["document"])


def _note_faults(session: Session, document: dict[str, Any]) -> None:
    """What a stored calibration may have that a new one would not."""
    from snowmap.ground.privacy import holds_position

    groups = [row["group"] for rows in document["breakdowns"].values() for row in rows]
    names = [group for group in groups if not re.search(r"^below | to | and above$", group)]
    by_day = Thresholds.of(document).by_day
    steps = [abs(today - yesterday) for yesterday, today in pairwise(by_day)]
    faults = {
        "a breakdown that gives positions away": any(map(holds_position, names)),
        "steps in its thresholds, which show as false snowfalls": max(steps, default=0) > 3,
    }
    for fault in filter(faults.get, faults):
        session.summary.note(f"The stored calibration has {fault}. Run snowmap calibrate.")


def _check_satellites(session: Session, document: dict[str, Any]) -> None:
    scenes = session.inventory.scenes
    if other := next(
        (s for s in scenes if s.instrument and document["instrument"] not in (None, s.instrument)),
        None,
    ):
        raise InputError(
            f"{other.path}: this is {other.instrument}, and the threshold was calibrated on "
            f"{document['instrument']}.\n"
            f"Calibrate on {other.instrument} data, in an output folder of its own."
        )
    names = {satellite_at(scene.rank) for scene in scenes if scene.rank != UNNAMED}
    if document["satellites"] and (new := sorted(names - set(document["satellites"]))):
        session.summary.note(
            f"The maps use {some(new)}, which gave none of the calibration's pairs."
        )
