"""Microsoft's Planetary Computer: Terra and Aqua as COGs, with no account."""

import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlparse, urlsplit

import requests
from planetary_computer import sas
from planetary_computer.settings import Settings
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
from snowmap.fetching.download import (
    AnonymousSession,
    PassingError,
    check_status,
    network,
    with_retries,
)
from snowmap.fetching.source import SNOW_LAYER, FileName, Granule, RefusedError

URL = "https://planetarycomputer.microsoft.com/api/stac/v1"
COLLECTION = "modis-10A1-061"
PAGE_SIZE = 250
_RENEW_SECONDS = 60  # before a token expires


class PlanetaryComputer:
    name, at_once = "Planetary Computer", 16
    last_day: date | None = date(2025, 6, 25)
    days_a_search = 92  # the service gives up on a search after 30 seconds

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

    def search(
        self, products: Sequence[str], tile: str, start: date, end: date
    ) -> Iterator[Granule]:
        """By the tile's numbers, so that no request holds a position."""
        numbers = {"modis:horizontal-tile": int(tile[1:3]), "modis:vertical-tile": int(tile[4:])}
        query = {name: {"eq": number} for name, number in numbers.items()}
        items = self._items(datetime=f"{start}/{end}", query=query, limit=PAGE_SIZE)
        return filter(None, map(self._granule, items))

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
                signed, headers=headers, stream=True, timeout=download.TIMEOUT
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
        self.session = AnonymousSession()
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
    """Adds tokens to the links into Microsoft's storage.

    The planetary_computer package can too, but it sets no time-out and sends .netrc's default
    login. One thread at a time asks for a token, since the service fails on quick repeats.
    """

    def __init__(self) -> None:
        self._lock, self._failure = threading.Lock(), ""
        self._tokens: dict[tuple[str, str], sas.SASToken] = {}  # by account and container

    def sign(self, url: str) -> str:
        parts = urlparse(url)
        if parts.query or not parts.netloc.endswith(sas.BLOB_STORAGE_DOMAIN):
            return url
        container = sas.parse_blob_url(parts)
        with self._lock:
            token = self._tokens.get(container)
            if not token or token.ttl() < _RENEW_SECONDS:
                token = self._tokens[container] = self._new_token(*container)
        return f"{url}?{token.token}"

    def _new_token(self, account: str, container: str) -> sas.SASToken:
        if not self._failure:
            try:
                return with_retries(partial(_ask_for_token, account, container))
            except FetchError as error:
                self._failure = f"the request for a token failed: {error} Run again later."
        raise RefusedError(self._failure)

    def forget(self, signed: str) -> None:
        """A token may expire before this machine's clock says so."""
        with self._lock:
            if any(signed.endswith(token.token) for token in self._tokens.values()):
                self._tokens.clear()


def _ask_for_token(account: str, container: str) -> sas.SASToken:
    settings = Settings.get()
    url, key = f"{settings.sas_url}/{account}/{container}", settings.subscription_key
    headers = {"Ocp-Apim-Subscription-Key": key} if key else {}
    with network(url):
        response = download.session().get(url, headers=headers, timeout=download.TIMEOUT)
    check_status(response)
    try:
        return sas.SASToken(**response.json())
    except (ValueError, TypeError):
        raise PassingError("the answer held no token.") from None
