"""HTTP with time-outs and retries. A file gets its name only once it is verified."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests

from snowmap.common.files import sha256
from snowmap.errors import FetchError, InputError

T = TypeVar("T")
TIMEOUT = 60.0  # seconds of silence
PAUSES = (2.0, 8.0, 30.0)
_LONGEST_PAUSE = 300
_of_this_thread = threading.local()


class PassingError(FetchError):
    """A failure that may not recur."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


def with_retries(attempt: Callable[[], T]) -> T:
    for pause in PAUSES:
        try:
            return attempt()
        except PassingError as error:
            time.sleep(max(pause, min(error.wait, _LONGEST_PAUSE)))
    return attempt()


@contextmanager
def network(url: str) -> Iterator[None]:
    """Name only the host and the kind of failure: URLs and headers can hold credentials."""
    try:
        yield
    except requests.RequestException as error:
        raise PassingError(f"{urlsplit(url).hostname} failed ({type(error).__name__}).") from None


def check_status(response: requests.Response) -> None:
    status = response.status_code
    wait = response.headers.get("Retry-After", "")
    message = f"{urlsplit(response.url).hostname} answered with status {status}."
    if status in (408, 429) or status >= 500:  # timed out, too many requests, or the server's fault
        raise PassingError(message, float(wait) if wait.isdigit() else 0)
    if status not in (200, 206):
        raise FetchError(message)


class AnonymousSession(requests.Session):
    """Sends a login only when it is given one.

    A plain session sends the default entry of ~/.netrc to every host, after a redirect too.
    """

    def __init__(self) -> None:
        super().__init__()
        self.auth = lambda request: request

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        prepared_request.headers.pop("Authorization", None)


def session() -> AnonymousSession:
    """This thread's, which keeps its connections and its cookies."""
    if not hasattr(_of_this_thread, "session"):
        _of_this_thread.session = AnonymousSession()
    return _of_this_thread.session  # type: ignore[no-any-return]


def partial_of(path: Path) -> Path:
    """The hidden file that a download is written to. A killed run's is written over."""
    return path.with_name(f".snowmap-partial-{path.name}")


def stream(response: requests.Response, path: Path) -> None:
    with network(response.url), response, partial_of(path).open("wb") as file:
        file.writelines(response.iter_content(2**16))


def save(path: Path, attempt: Callable[[], None]) -> None:
    """Retry until `attempt` has written and verified `partial_of(path)`, and then name that."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with_retries(attempt)
        partial_of(path).replace(path)
    finally:
        partial_of(path).unlink(missing_ok=True)


def download_table(url: str, path: Path, digest: str) -> None:
    def attempt() -> None:
        with network(url):
            response = session().get(url, stream=True, timeout=TIMEOUT)
        check_status(response)
        stream(response, path)
        if sha256(partial_of(path)) != digest.lower():
            raise FetchError("its SHA-256 is not the one in the config.")

    try:
        save(path, attempt)
    except FetchError as error:
        raise InputError(
            f"{path}: the download failed: {error}\nSave {url} there yourself."
        ) from None
