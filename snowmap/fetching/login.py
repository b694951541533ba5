"""An Earthdata login, which is sent only to Earthdata."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from requests.auth import HTTPBasicAuth
from requests.utils import get_netrc_auth

from snowmap.fetching import download
from snowmap.fetching.download import anonymous, check_status, network
from snowmap.fetching.source import RefusedError

# These are not settings, so that no config can send credentials elsewhere.
LOGIN = "https://urs.earthdata.nasa.gov"
OWN_ORIGINS = r"https://([a-z0-9-]+\.)+(earthdata|earthdatacloud)\.nasa\.gov(:443)?"
_MOST_REDIRECTS = 10

_HOW_TO_LOG_IN = (
    "Set EARTHDATA_USERNAME and EARTHDATA_PASSWORD, or add urs.earthdata.nasa.gov to ~/.netrc. "
    "EARTHDATA_TOKEN works too, for the 60 days that a token lasts."
)


@dataclass
class Login:
    token: str | None = field(repr=False)
    account: tuple[str, str] | None = field(repr=False)
    notes: list[str]

    @classmethod
    def find(cls, notes: list[str]) -> "Login":
        token = os.environ.get("EARTHDATA_TOKEN", "").strip()
        user, password = (os.environ.get(f"EARTHDATA_{name}") for name in ("USERNAME", "PASSWORD"))
        account = (user, password) if user and password else get_netrc_auth(LOGIN)
        if not token and not account:
            raise RefusedError(
                f"no Earthdata login was found. {_HOW_TO_LOG_IN} For MODIS up to June 2025, "
                'source = "planetary-computer" under [fetch] needs no login.'
            )
        if not re.fullmatch(r"[!-~]*", token):
            raise RefusedError(
                "EARTHDATA_TOKEN holds spaces or other characters that no token has."
            )
        return cls(token or None, account, notes)

    def open(self, url: str) -> requests.Response:
        token = self.token  # another thread may give it up meanwhile
        response = self._follow(url, token)
        _check_licence(response)
        status = response.status_code
        is_login_page = response.ok and "html" in response.headers.get("Content-Type", "")
        if token and self.account and (status in (401, 403) or is_login_page):
            response.close()
            self.token = None
            response = self.open(url)
            self.notes.append(
                "Earthdata refused EARTHDATA_TOKEN, so the password was used. Tokens last 60 "
                "days: remove or renew it."
            )
        elif status == 401:
            raise RefusedError(f"Earthdata refused the login (401). {_HOW_TO_LOG_IN}")
        elif is_login_page:
            raise RefusedError(
                f"Earthdata sent a login page in place of the file. {_HOW_TO_LOG_IN}"
            )
        check_status(response)
        return response

    def _follow(self, url: str, token: str | None) -> requests.Response:
        """Follow redirects by hand, deciding at each step whether to send credentials."""
        for _ in range(_MOST_REDIRECTS):
            with network(url):
                response = download.session().get(
                    url,
                    auth=self._auth(url, token),
                    stream=True,
                    allow_redirects=False,
                    timeout=download.TIMEOUT,
                )
            if not response.is_redirect:
                break
            response.close()
            url = urljoin(url, response.headers["Location"])
        return response

    def _auth(self, url: str, token: str | None) -> Callable[[Any], Any]:
        """The token goes to Earthdata's hosts only, and the password to its login host only."""
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc}"

        def bearer(request: Any) -> Any:
            request.headers["Authorization"] = f"Bearer {token}"
            return request

        if token:
            return bearer if re.fullmatch(OWN_ORIGINS, origin) else anonymous
        if self.account and origin == LOGIN:
            return HTTPBasicAuth(*(part.encode() for part in self.account))
        return anonymous


def _check_licence(response: requests.Response) -> None:
    if response.status_code != 403:
        return
    with network(response.url), suppress(ValueError, KeyError, TypeError):
        answer = response.json()
        text = f"{answer['error_description']}. Settle that at {answer['resolution_url']}"
        printable = "".join(filter(str.isprintable, text))
        raise RefusedError(f"Earthdata refused the download (403): {printable} and run again.")
