"""The page's web application. It answers only this computer, and only to those with the secret."""

import secrets
from pathlib import Path
from threading import Lock
from typing import Literal

from flask import Flask, Response, abort, request, send_from_directory
from msgspec import DecodeError, Struct, json

from snowmap.errors import UnreadableError
from snowmap.labelling.answers import Answers, ChangedElsewhere
from snowmap.labelling.study import Study
from snowmap.labelling.views import Views

_STATIC = Path(__file__).with_name("static")
# Stated here, because the Windows registry can have them wrong.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Cache-Control": "no-store",  # so that no photo stays in the browser's cache
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_DAYS_AT_ONCE = 48  # examined for one request, so that the page can show progress
Cover = Literal["", "bare", "patchy", "snow", "unusable"]


class DayAnswer(Struct):
    date: str
    cover: Cover
    seen: Cover  # the label that the page was showing
    photo: int | None
    source: Literal["answered", "accepted"]


def create_app(study: Study, answers: Answers, lock: Lock, secret: str, port: int) -> Flask:
    """`lock` guards the answers. Every address starts with `secret`."""
    app, views, base = Flask(__name__, static_folder=None), Views(study, answers), f"/{secret}"
    app.config["MAX_CONTENT_LENGTH"] = 10_000_000
    names = list(study.cameras)

    @app.before_request
    def refuse_strangers() -> None:
        host, given = request.headers.get("Host"), request.path.split("/")[1]
        if (
            host not in (f"127.0.0.1:{port}", f"localhost:{port}")
            or request.headers.get("Origin", f"http://{host}") != f"http://{host}"
            or not secrets.compare_digest(given.encode(), secret.encode())
        ):
            abort(403, "Open the whole address that snowmap label printed. It changes each time.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    app.register_error_handler(DecodeError, lambda error: _text(str(error), 400))
    app.register_error_handler(LookupError, lambda _: _text("There is no such thing.", 404))
    app.register_error_handler(UnreadableError, lambda _: _text("The photo is unreadable.", 404))
    app.register_error_handler(ChangedElsewhere, lambda _: _text("It changed elsewhere.", 409))

    @app.get(f"{base}/")
    @app.get(f"{base}/<name>")
    def static_file(name: str = "page.html") -> Response:
        return send_from_directory(_STATIC, name, mimetype=_TYPES[Path(name).suffix])

    @app.get(f"{base}/thumbnails/<int:number>")
    def thumbnail(number: int) -> Response:
        return Response(study.thumbnail(views.photos[number]), mimetype="image/jpeg")

    @app.get(f"{base}/photos/<int:number>")
    def enlarged(number: int) -> Response:
        return Response(study.enlarged(views.photos[number]), mimetype="image/jpeg")

    @app.get(f"{base}/start")
    def start() -> Response:
        with lock:
            study.retry_unreadable()
            return _json(views.first_camera())

    @app.get(f"{base}/cameras/<int:camera>")
    def calendar(camera: int) -> Response:
        with lock:
            answers.take_in_changes()
            return _json(views.camera(names[camera]))

    @app.get(f"{base}/cameras/<int:camera>/<date>")
    def photos_of_day(camera: int, date: str) -> Response:
        return _json(views.photos_of(names[camera], date))

    @app.post(f"{base}/cameras/<int:camera>/examine")
    def examine(camera: int) -> Response:
        with lock:
            days = study.to_examine(names[camera])
        study.examine(days[:_DAYS_AT_ONCE])
        return _json(None)

    @app.post(f"{base}/cameras/<int:camera>/answers")
    def answer(camera: int) -> Response:
        name, labels, seen = names[camera], {}, {}
        with lock:
            answers.take_in_changes()
            for day in json.decode(request.get_data(), type=list[DayAnswer]):
                paths = [photo.path for photo in study.cameras[name][day.date]]
                path = "" if day.photo is None else views.photos[day.photo].path
                if path and path not in paths:
                    abort(400, "That photo is of another day.")
                key = study.key(name, day.date)
                labels[key] = answers.label(key).changed_to(day.cover, path, day.source, paths)
                seen[key] = day.seen
            return _json(answers.give(name, labels, seen))

    @app.post(f"{base}/undo/<int:number>")
    def undo(number: int) -> Response:
        with lock:
            answers.take_in_changes()
            answers.undo(number)
        return _json(None)

    @app.post(f"{base}/overwritten/restore")
    def restore() -> Response:
        with lock:
            answers.restore_overwritten()
        return _json(None)

    @app.post(f"{base}/overwritten/forget")
    def forget() -> Response:
        with lock:
            answers.forget_overwritten()
        return _json(None)

    return app


def _json(value: object) -> Response:
    return Response(json.encode(value), mimetype="application/json")


def _text(message: str, status: int) -> Response:
    return Response(message, status, mimetype="text/plain")
