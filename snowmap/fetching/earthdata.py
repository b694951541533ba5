"""NASA Earthdata: searching for granules, and downloading them with a login."""

import os
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

import requests
from requests.auth import HTTPBasicAuth
from requests.utils import get_netrc_auth

from snowmap.errors import FetchError
from snowmap.fetching import download
from snowmap.fetching.download import PassingError, check_status, network, with_retries
from snowmap.rasters.names import date_in, production_in, tile_in

# These are not settings, so that no config can send credentials elsewhere.
SEARCH = "https://cmr.earthdata.nasa.gov/search/granules.json"
LOGIN = "https://urs.earthdata.nasa.gov"
OWN_ORIGINS = r"https://([a-z0-9-]+\.)+(earthdata|earthdatacloud)\.nasa\.gov(:443)?"
PAGE_SIZE = 2000
_MOST_REDIRECTS = 10

_HOW_TO_LOG_IN = (
    "Set EARTHDATA_TOKEN, or EARTHDATA_USERNAME and EARTHDATA_PASSWORD, "
    "or add urs.earthdata.nasa.gov to ~/.netrc."
)


class LoginError(FetchError):
    """No download can succeed."""


class Slot(NamedTuple):
    """What every production of one granule has in common."""

    product: str
    day: date
    tile: str


@dataclass(frozen=True)
class Granule:
    name: str
    url: str
    slot: Slot
    production: str


def slot_of(name: str) -> Slot | None:
    """None unless the name is a granule's own, which is safe to use as a file's."""
    match = re.fullmatch(r"([A-Z0-9]+)\.A\d{7}\.h\d\dv\d\d\.\d{3}\.\d{13}\.(hdf|h5)", name)
    if not match:
        return None
    day = date_in(name)
    return Slot(match[1], day, tile_in(name)) if day else None


def _anonymous(request: Any) -> Any:
    """Keeps requests from adding a .netrc's default entry."""
    return request


def search(product: str, tile: str, start: date, end: date) -> list[Granule]:
    """A product's granules of one tile between two dates."""
    query = {
        "provider": "NSIDC_CPRD",
        "short_name": product,
        "version": "61" if product.startswith("M") else "2",
        "temporal": f"{start}T00:00:00Z,{end}T23:59:59Z",
        "readable_granule_name[]": f"*.{tile}.*",
        "options[readable_granule_name][pattern]": "true",
        "sort_key": "start_date",
        "page_size": str(PAGE_SIZE),
    }
    entries: dict[str, Any] = {}
    after = None
    while True:
        page, hits, after = with_retries(partial(_page, query, after))
        known = len(entries)
        entries |= {entry["id"]: entry for entry in page}
        if len(entries) >= hits:
            break
        if len(entries) == known or not after:
            raise FetchError(
                f"the search gave {len(entries):,} of {hits:,} granules. Run again later."
            )
    links = [link for entry in entries.values() for link in entry.get("links", ())]
    urls = [link["href"] for link in links if _is_data(link)]
    # Reversed, so that the first link to each name wins.
    names = {urlsplit(url).path.rpartition("/")[2]: url for url in reversed(urls)}
    granules = []
    for name, url in names.items():
        slot = slot_of(name)
        if slot and slot.product == product and slot.tile == tile and start <= slot.day <= end:
            granules.append(Granule(name, url, slot, production_in(name)))
    return granules


def _is_data(link: dict[str, Any]) -> bool:
    return link.get("rel", "").endswith("/data#") and not link.get("inherited")


def _page(query: dict[str, str], after: str | None) -> tuple[list[Any], int, str | None]:
    headers = {"Client-Id": "snowmap"} | ({"CMR-Search-After": after} if after else {})
    with network(SEARCH):
        response = requests.get(
            SEARCH, query, headers=headers, auth=_anonymous, timeout=download.TIMEOUT
        )
    check_status(response)
    timed_out = (response.headers.get(name, "false") for name in ("CMR-Timed-Out", "CMR-Time-Out"))
    if any(value != "false" for value in timed_out):
        raise PassingError("the search timed out.")
    try:
        entries = response.json()["feed"]["entry"]
        hits = int(response.headers["CMR-Hits"])
    except (ValueError, KeyError, TypeError):
        raise PassingError("the search's answer was not a list of granules.") from None
    return entries, hits, response.headers.get("CMR-Search-After")


@dataclass
class Login:
    token: str | None = field(repr=False)
    account: tuple[str, str] | None = field(repr=False)
    _local: threading.local = field(default_factory=threading.local, repr=False)

    @classmethod
    def find(cls) -> "Login":
        token = os.environ.get("EARTHDATA_TOKEN", "").strip()
        user, password = (os.environ.get(f"EARTHDATA_{name}") for name in ("USERNAME", "PASSWORD"))
        account = (user, password) if user and password else get_netrc_auth(LOGIN)
        if not token and not account:
            raise LoginError(f"no Earthdata login was found. {_HOW_TO_LOG_IN}")
        if not re.fullmatch(r"[!-~]*", token):
            raise LoginError("EARTHDATA_TOKEN holds spaces or other characters that no token has.")
        return cls(token or None, account)

    def _auth(self, url: str) -> Callable[[Any], Any]:
        """The token goes to Earthdata's hosts only, and the password to its login host only."""
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc}"

        def bearer(request: Any) -> Any:
            request.headers["Authorization"] = f"Bearer {self.token}"
            return request

        if self.token:
            return bearer if re.fullmatch(OWN_ORIGINS, origin) else _anonymous
        if self.account and origin == LOGIN:
            return HTTPBasicAuth(*(part.encode() for part in self.account))
        return _anonymous

    def open(self, url: str) -> requests.Response:
        """Follow redirects by hand, deciding at each step whether to send credentials."""
        if not hasattr(self._local, "session"):  # one for each thread
            self._local.session = requests.Session()
        for _ in range(_MOST_REDIRECTS):
            with network(url):
                response: requests.Response = self._local.session.get(
                    url,
                    auth=self._auth(url),
                    stream=True,
                    allow_redirects=False,
                    timeout=download.TIMEOUT,
                )
            if not response.is_redirect:
                break
            response.close()
            url = urljoin(url, response.headers["Location"])
        if response.status_code == 401:
            raise LoginError(f"Earthdata refused the login (401). Tokens expire. {_HOW_TO_LOG_IN}")
        check_status(response)
        if "html" in response.headers.get("Content-Type", ""):
            raise LoginError(f"Earthdata sent a login page in place of the file. {_HOW_TO_LOG_IN}")
        return response

    def download(self, granule: Granule, folder: Path, verify: Callable[[Path], None]) -> None:
        with_retries(lambda: download.save(self.open(granule.url), folder / granule.name, verify))
