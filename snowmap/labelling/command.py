"""The two forms of `snowmap label`: the page, and suggestions in a file."""

import io
import logging
import secrets
import socket
import time
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock, Thread
from typing import NoReturn

from snowmap.common.files import SUGGESTED, write_rows
from snowmap.common.progress import Progress
from snowmap.common.summary import Summary, log
from snowmap.errors import BusyError, ConfigError, InputError, OutputError, count, some
from snowmap.incremental.lock import hold
from snowmap.labelling.answers import Answers
from snowmap.labelling.cameras import Days, by_camera, notes_on_photos
from snowmap.labelling.index import Index
from snowmap.labelling.label_file import LabelFile
from snowmap.labelling.labels import as_cell
from snowmap.labelling.questions import confidence
from snowmap.labelling.storage import replace_file, state_folder
from snowmap.labelling.study import Study
from snowmap.tables.cameras import read_camera_ids

_RETRY_SECONDS = 2


@dataclass(frozen=True)
class Settings:
    photos: Path
    out: Path
    cameras: Path | None
    columns: Mapping[str, str]
    date_format: str | None
    check_clocks: bool
    progress: Progress


def open_page(settings: Settings, port: int, *, browser: bool) -> NoReturn:
    """Serve the page until the process is stopped."""
    from waitress.server import create_server

    from snowmap.labelling.server import create_app

    with _inputs(settings) as (file, index), _only_page(file.path), _listening(port) as listener:
        file.check_cover_is_ours()
        answers, lock, secret = Answers(file), Lock(), secrets.token_urlsafe(24)
        study = Study(index, _cameras(settings, index), answers.label)
        log.info("%s", _found(study))
        for note in _notes(file, study):
            log.warning("Note: %s", note)
        port = listener.getsockname()[1]
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # thumbnails always queue
        app = create_app(study, answers, lock, secret, port)
        # With a smaller buffer, waitress would put large photos in temporary files.
        server = create_server(app, sockets=[listener], threads=8, outbuf_overflow=2**24)
        Thread(target=server.run, daemon=True).start()
        address = f"http://127.0.0.1:{port}/{secret}/"
        print(f"Label your photos at {address}", flush=True)
        log.info("Each answer is saved in %s. Press Ctrl+C here when you have finished.", file.path)
        if browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        _keep_saving(answers, index, lock)


def _keep_saving(answers: Answers, index: Index, lock: Lock) -> NoReturn:
    """Try again whatever could not be saved, even after the page has been closed."""
    try:
        while True:
            with lock:
                answers.save()
            index.save()
            time.sleep(_RETRY_SECONDS)
    finally:
        with lock:
            answers.save()
            answers.keep()
        if answers.waiting:
            fate = "Run snowmap label again to save them." if answers.are_kept else "They are lost."
            waiting = count(len(answers.waiting), "day")
            log.warning("Not saved: your answers for %s. %s %s", waiting, answers.problem, fate)


def suggest(settings: Settings) -> Summary:
    """Write a suggestion for each day that has a photo and no label."""
    with _inputs(settings) as (file, index):
        cameras = _cameras(settings, index)
        study = Study(index, cameras, file.label)
        rows: list[list[object]] = []
        with settings.progress("Looking at cameras", len(cameras)) as advance:
            for camera in cameras:
                rows += _suggested_rows(study, camera)
                advance(1)
        path = settings.out.with_name(settings.out.stem + SUGGESTED)
        write_rows(text := io.StringIO(), ["camera", "date", "snow", "confidence", "photo"], rows)
        replace_file(path, text.getvalue().encode())
    suggested = sum(row[2] != "" for row in rows)
    summary = Summary("label", str(path.absolute()), notes=_notes(file, study))
    summary.say("photos", _found(study), cameras=len(cameras), left_out=index.left_out)
    line = (
        f"Wrote {path}, with suggestions for {suggested:,} of {count(len(rows), 'unlabelled day')}."
    )
    summary.say("suggestions", line, unlabelled=len(rows), suggested=suggested)
    if rows and not suggested:
        summary.note(
            f"Nothing could be suggested. {settings.out} needs a day with snow and a day without, "
            "each with a colour photo."
        )
    return summary


def _suggested_rows(study: Study, camera: str) -> Iterator[list[object]]:
    unlabelled = [date for date in study.cameras[camera] if not study.label(camera, date).cover]
    if not unlabelled:
        return
    study.examine(study.to_examine(camera))
    probabilities = study.suggestions(camera).probabilities
    for date in unlabelled:
        if photo := study.photo(camera, date):
            p = probabilities.get(date)
            suggestion = ["", ""] if p is None else [int(p > 0.5), f"{confidence(p):.4f}"]
            yield [as_cell(camera), date, *suggestion, as_cell(photo.path)]


@contextmanager
def _inputs(settings: Settings) -> Iterator[tuple[LabelFile, Index]]:
    """The labels, and an index of the photos that is saved however the command ends."""
    photos, out = settings.photos.resolve(), settings.out.resolve()
    if not photos.is_dir():
        raise InputError(f"{settings.photos}: no such folder.\nGive the folder of the photos.")
    if settings.out.suffix.lower() != ".csv":
        raise ConfigError(f"{settings.out}: the labels are a CSV file.\nEnd its name with .csv.")
    if photos in out.parents:
        raise ConfigError(
            f"{settings.out}: this is inside the photos' folder, where snowmap never writes.\n"
            f"Give a file outside it, such as --out {photos.parent / out.name}."
        )
    file = LabelFile(out, settings.columns, settings.date_format)
    index = Index(photos, state_folder(out))
    try:
        file.refresh()
        yield file, index
    except OSError as error:
        raise OutputError(
            f"{error.filename or out}: {error.strerror}.\n"
            "Check its permissions and the disk's free space, and close it in other programs."
        ) from None
    finally:
        index.save()


def _cameras(settings: Settings, index: Index) -> dict[str, Days]:
    known = read_camera_ids(settings.cameras, settings.columns) if settings.cameras else None
    index.scan(settings.progress)
    if not (cameras := by_camera(index, known, settings.check_clocks)):
        remedy = "\n".join(notes_on_photos(index)[:10]) or "snowmap reads JPEG, PNG and TIFF files."
        raise InputError(f"{settings.photos}: there is no photo that can be labelled.\n{remedy}")
    return cameras


@contextmanager
def _only_page(labels: Path) -> Iterator[None]:
    try:
        with hold(state_folder(labels)):
            yield
    except BusyError:
        raise BusyError(
            f"{labels}: snowmap label is already running on this file.\n"
            "Use the page of that run, or stop it with Ctrl+C."
        ) from None


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        raise ConfigError(
            f"Port {port} is in use, or is not allowed.\nLeave out --port to get a free one."
        ) from None


def _found(study: Study) -> str:
    days = [photos for camera in study.cameras.values() for photos in camera.values()]
    return (
        f"Found {count(sum(map(len, days)), 'photo')} of {count(len(days), 'day')}, "
        f"from {count(len(study.cameras), 'camera')}: {some(study.cameras)}."
    )


def _notes(file: LabelFile, study: Study) -> list[str]:
    notes = file.notes(study.cameras) + notes_on_photos(study.index)
    if kinds := some(f"{n:,} {suffix}" for suffix, n in study.index.other_files.most_common()):
        notes.append(f"These files are not JPEG, PNG or TIFF, so they are not used: {kinds}.")
    return notes
