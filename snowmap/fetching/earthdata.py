"""NASA Earthdata: whole granules, up to the present."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from snowmap.common.products import VERSIONS, instrument_of
from snowmap.errors import FetchError
from snowmap.fetching.download import (
    PassingError,
    check_status,
    network,
    session,
    stream,
    with_retries,
)
from snowmap.fetching.login import Login
from snowmap.fetching.source import FileName, Granule

SEARCH = "https://cmr.earthdata.nasa.gov/search/granules.json"
PAGE_SIZE = 2000
SEARCH_TIMEOUT = 190.0  # seconds. CMR allows a query 170, and then answers with what it has.


class Earthdata:
    name, at_once = "Earthdata", 4
    last_day: date | None = None
    days_a_search = 100_000  # all at once, since a page holds five years of a tile

    def __init__(self) -> None:
        self.notes: list[str] = []

    @cached_property
    def _login(self) -> Login:
        return Login.find(self.notes)

    def search(self, products: Sequence[str], tile: str, start: date, end: date) -> list[Granule]:
        entries = [entry for product in products for entry in _entries(product, tile, start, end)]
        links = [link for entry in entries for link in entry.get("links", ())]
        urls = [link["href"] for link in links if _is_data(link)]
        # Reversed, so that the first link to each name wins.
        by_name = {urlsplit(url).path.rpartition("/")[2]: url for url in reversed(urls)}
        return [
            Granule(parsed, {name: url})
            for name, url in by_name.items()
            if (parsed := FileName.of(name)) and not parsed.layer
        ]

    def has_any(self, product: str) -> bool:
        _, hits, _ = with_retries(partial(_page, _collection(product) | {"page_size": "1"}, None))
        return bool(hits)

    def download(self, granule: Granule, path: Path) -> None:
        stream(self._login.open(granule.files[path.name]), path)


def _collection(product: str) -> dict[str, str]:
    newest = VERSIONS[instrument_of(product) or ""][-1]
    return {"provider": "NSIDC_CPRD", "short_name": product, "version": str(newest)}


def _entries(product: str, tile: str, start: date, end: date) -> list[Any]:
    query = _collection(product) | {
        "temporal": f"{start}T00:00:00Z,{end}T23:59:59Z",
        # A pattern that starts with a wildcard is costly to CMR.
        "readable_granule_name[]": f"{product}.A*.{tile}.*",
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
            return list(entries.values())
        if len(entries) == known or not after:
            raise FetchError(
                f"the search gave {len(entries):,} of {hits:,} granules. Run again later."
            )


def _is_data(link: dict[str, Any]) -> bool:
    return link.get("rel", "").endswith("/data#") and not link.get("inherited")


def _page(query: Mapping[str, str], after: str | None) -> tuple[list[Any], int, str | None]:
    headers = {"Client-Id": "snowmap"} | ({"CMR-Search-After": after} if after else {})
    with network(SEARCH):
        response = session().get(SEARCH, params=query, headers=headers, timeout=SEARCH_TIMEOUT)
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
