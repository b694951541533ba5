"""Fingerprints of the settings and tables behind a calibration. No table is read for them."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from snowmap.config import Config
from snowmap.errors import InputError
from snowmap.files import fingerprint, stamp
from snowmap.pipeline.session import Session
from snowmap.rasters.find import expand


def _portable(session: Session, section: BaseModel | None) -> Any:
    """Only what the user set, so that a later release's new keys change no fingerprint."""

    def convert(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(convert, value))
        return session.relative(value) if isinstance(value, Path) else value

    return section and {k: convert(v) for k, v in section.model_dump(exclude_defaults=True).items()}


def calibration_mark(session: Session, config: Config) -> str:
    """Changes when `map` has to calibrate again."""
    sections = config.labels, config.cameras, config.rasters, config.calibration
    classes = config.calibration.class_raster
    return fingerprint(
        [_portable(session, section) for section in sections],
        classes and classes.exists() and session.digest(classes),
        config.year_start,
    )


def tables_in(entries: list[Path]) -> list[Path]:
    """The files that paths and globs name."""
    files = []
    for entry in entries:
        # Excel keeps a lock file beside an open workbook.
        if not (matches := [path for path in expand(entry) if not path.name.startswith("~$")]):
            raise InputError(
                f"{entry}: no such file.\n"
                "Check the path. In a config, paths start at the config's folder."
            )
        files += matches
    return list(dict.fromkeys(files))


def _stamps(entries: list[Path]) -> list[list[int]]:
    return [stamp(path) for entry in entries for path in expand(entry)]


def label_mark(session: Session) -> str:
    labels = session.config.labels
    return fingerprint(
        _portable(session, labels), labels and _stamps(labels.path), camera_mark(session)
    )


def camera_mark(session: Session) -> str:
    cameras, labels = session.config.cameras, session.config.labels
    if cameras:
        files = [cameras.path, cameras.path.with_name("datapackage.json")]
        return fingerprint(_portable(session, cameras), _stamps(files), labels and labels.timezone)
    names = "deployments.csv", "datapackage.json"
    packages = [path.with_name(name) for path in labels.path for name in names] if labels else []
    return fingerprint(_portable(session, labels), labels and _stamps(labels.path + packages))
