"""An Earthdata login, which is sent only to Earthdata."""

import json
import netrc
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from requests.auth import HTTPBasicAuth

from snowmap.fetching import download
from snowmap.fetching.download import check_status, network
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
        account = (user, password) if user and password else _account_in_netrc()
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
        status = response.status_code
        is_login_page = response.ok and "html" in response.headers.get("Content-Type", "")
        with network(response.url):
            explanation = response.text if status in (400, 401, 403) else ""
        _check_licence(status, explanation)
        is_bad_token = status == 400 and "invalid_token" in explanation
        if token and self.account and (status in (401, 403) or is_bad_token or is_login_page):
            response.close()
            self.token = None
            response = self.open(url)
            self.notes.append(
                "Earthdata refused EARTHDATA_TOKEN, so the password was used. Tokens last 60 "
                "days: remove or update it."
            )
        elif status == 401 or is_bad_token:
            raise RefusedError(f"Earthdata refused the login ({status}). {_HOW_TO_LOG_IN}")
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

    def _auth(self, url: str, token: str | None) -> Callable[[Any], Any] | None:
        """The token goes to Earthdata's hosts only, and the password to its login host only."""
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc}"

        def bearer(request: Any) -> Any:
            request.headers["Authorization"] = f"Bearer {token}"
            return request

        if token:
            return bearer if re.fullmatch(OWN_ORIGINS, origin) else None
        if self.account and origin == LOGIN:
            return HTTPBasicAuth(*(part.encode() for part in self.account))
        return None


def _account_in_netrc() -> tuple[str, str] | None:
    """Earthdata's own entry. A default entry holds the password of some other service."""
    named = os.environ.get("NETRC")
    for path in [named] if named else ["~/.netrc", "~/_netrc"]:
        with suppress(OSError, netrc.NetrcParseError, KeyError):
            entries = netrc.netrc(Path(path).expanduser()).hosts
            user, account, password = entries[str(urlsplit(LOGIN).hostname)]
            return user or account, password
    return None


def _check_licence(status: int, explanation: str) -> None:
    """With a token, Earthdata explains in JSON. With a password, it sends a page."""
    with suppress(ValueError, KeyError, TypeError):
        answer = json.loads(explanation)
        text = f"{answer['error_description']}. Settle that at {answer['resolution_url']}"
        printable = "".join(filter(str.isprintable, text))
        raise RefusedError(f"Earthdata refused the download ({status}): {printable} and run again.")
    if "EULA" in explanation:
        raise RefusedError(
            f"Earthdata refused the download ({status}), because your account has not accepted "
            f"the licence (EULA) for this data. Log in at {LOGIN}/profile, accept it under EULAs, "
            "and run again."
        )
