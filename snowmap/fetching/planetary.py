"""Microsoft's Planetary Computer: Terra and Aqua as COGs, with no account."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import planetary_computer
import requests
from planetary_computer.sas import TOKEN_CACHE
from pystac import STACError, STACTypeError
from pystac_client import Client
from pystac_client.errors import ClientTypeError
from pystac_client.exceptions import APIError
from pystac_client.stac_api_io import StacApiIO
from pystac_client.warnings import DoesNotConformTo

from snowmap.errors import FetchError
from snowmap.fetching import download
from snowmap.fetching.area import Area
from snowmap.fetching.blocks import save_blocks
from snowmap.fetching.download import PassingError, anonymous, check_status, network, with_retries
from snowmap.fetching.source import SNOW_LAYER, FileName, Granule, RefusedError

URL = "https://planetarycomputer.microsoft.com/api/stac/v1"
COLLECTION = "modis-10A1-061"
PAGE_SIZE = 250


class PlanetaryComputer:
    name, at_once = "Planetary Computer", 16
    last_day: date | None = date(2025, 6, 25)

    def __init__(self, url: str | None, area: Area, layers: Sequence[str]) -> None:
        self._url, self._area, self._layers = url or URL, area, layers
        self._signer = _Signer()
        self.notes: list[str] = []

    @cached_property
    def _client(self) -> Client:
        return Client.open(self._url, stac_io=_RetryingIO(), timeout=download.TIMEOUT)

    def _items(self, **query: Any) -> Iterator[dict[str, Any]]:
        try:
            yield from self._client.search(collections=[COLLECTION], **query).items_as_dicts()
        except (ClientTypeError, STACError, STACTypeError, DoesNotConformTo, KeyError):
            raise FetchError(
                f"{urlsplit(self._url).hostname} did not answer as a STAC API does. Check url "
                "under [fetch]."
            ) from None

    def search(self, products: Sequence[str], tile: str, start: date, end: date) -> list[Granule]:
        """By the tile's numbers, so that no request holds a position."""
        numbers = {"modis:horizontal-tile": int(tile[1:3]), "modis:vertical-tile": int(tile[4:])}
        query = {name: {"eq": number} for name, number in numbers.items()}
        items = self._items(datetime=f"{start}/{end}", query=query, limit=PAGE_SIZE)
        return list(filter(None, map(self._granule, items)))

    def _granule(self, item: dict[str, Any]) -> Granule | None:
        """An item's platform and id may be incomplete, but its files' names are not."""
        urls = {layer: asset.get("href", "") for layer, asset in item.get("assets", {}).items()}
        name = FileName.of(urlsplit(urls.get(SNOW_LAYER, "")).path.rpartition("/")[2])
        if not (name and urls.keys() >= set(self._layers)):
            return None
        return Granule(name, {name.of_layer(layer): urls[layer] for layer in self._layers})

    def has_any(self, product: str) -> bool:
        return any(self._items(max_items=1, limit=1))

    def download(self, granule: Granule, path: Path) -> None:
        request = partial(self._request, granule.files[path.name])
        save_blocks(request, self._area, granule.earlier, path)

    def _request(self, url: str, start: int, stop: int) -> requests.Response:
        signed, headers = self._signer.sign(url), {"Range": f"bytes={start}-{stop - 1}"}
        with network(url):
            response = download.session().get(
                signed, headers=headers, auth=anonymous, stream=True, timeout=download.TIMEOUT
            )
        if response.status_code in (401, 403) and signed != url:
            self._signer.forget(signed)
            raise PassingError(f"{urlsplit(url).hostname} refused its own token.")
        check_status(response)
        return response


class _RetryingIO(StacApiIO):
    """pystac-client does not retry a server that is busy, and its errors hold whole addresses."""

    def __init__(self) -> None:
        super().__init__(max_retries=None)
        self.session.auth = anonymous
        self.session.hooks["response"].append(_check_unless_redirect)

    def read_json(self, source: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return with_retries(partial(_attempt, partial(super().read_json, source, *args, **kwargs)))


def _check_unless_redirect(response: requests.Response, **_: Any) -> None:
    if not response.is_redirect:
        check_status(response)


def _attempt(read: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    try:
        return read()
    except (APIError, ValueError) as error:
        cause = error.__context__ or error
        if isinstance(cause, FetchError):
            raise cause from None
        raise PassingError(f"the search failed ({type(cause).__name__}).") from None


class _Signer:
    """One thread at a time asks for a token, since the service balks at quick repeats."""

    def __init__(self) -> None:
        self._lock, self._failure = threading.Lock(), ""

    def sign(self, url: str) -> str:
        with self._lock:
            if not self._failure:
                try:
                    return with_retries(partial(_sign, url))
                except PassingError as error:
                    self._failure = f"{error} Run again later."
        raise RefusedError(self._failure)

    def forget(self, signed: str) -> None:
        """The package renews a token by this machine's clock, which may be slow."""
        with self._lock:
            if any(signed.endswith(token.token) for token in TOKEN_CACHE.values()):
                TOKEN_CACHE.clear()


def _sign(url: str) -> str:
    """On a thread of its own, because the package sets no time-out."""
    signed: Future[str] = Future()

    def ask() -> None:
        try:
            signed.set_result(planetary_computer.sign_url(url))
        except Exception as error:
            signed.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        return signed.result(download.TIMEOUT)
    except (OSError, ValueError, TypeError) as error:
        raise PassingError(f"the request for a token failed ({type(error).__name__}).") from None
