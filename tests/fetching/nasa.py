"""Loopback servers that stand in for NASA's search, login and storage."""

import base64
import json
import time
from functools import partial
from urllib.parse import parse_qs, urlsplit

from tests.fetching.servers import serve

TOKEN, PASSWORD = "secret-token", "secret-password"
BASIC = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
LICENCE = {
    "status_code": 403,
    "error_description": "EULA Acceptance Failure",
    "resolution_url": "https://urs.example/approve_app?client_id=snow",
}


class Nasa:
    def __init__(self, granule):
        self.granule, self.entries, self.requests = granule, [], []
        self.faults = {"search": [], "file": []}
        self.servers = {
            name: serve(partial(self._answer, name)) for name in ("data", "login", "storage")
        }

    def url(self, name):
        return f"http://127.0.0.1:{self.servers[name].server_port}"

    def offer(self, day, production="2020337081347", tile="h11v05"):
        name = f"MOD10A1.A2020{day}.{tile}.061.{production}.hdf"
        links = [
            {"rel": "x/data#", "href": f"{self.url('data')}/{name}"},
            {"rel": "x/data#", "href": "/", "inherited": True},
        ]
        self.entries.append({"id": name, "links": links})
        return name

    def downloads(self):
        return sorted(
            path.split("?")[0][1:] for server, path, _ in self.requests if server == "storage"
        )

    def _answer(self, server, path, headers, _):
        self.requests.append((server, path, headers["Authorization"]))
        name = urlsplit(path).path
        if name == "/search":
            return self._faulty("search", *self._page(parse_qs(urlsplit(path).query), headers))
        if server == "storage":
            return self._faulty("file", {}, self.granule)
        if server == "login":
            allowed = headers["Authorization"] == BASIC
            return (
                (302, {"Location": f"{self.url('data')}{name}?code=1"}, b"")
                if allowed
                else (401, {}, b"")
            )
        allowed = headers["Authorization"] == f"Bearer {TOKEN}" or "code" in path
        return (
            302,
            {
                "Location": f"{self.url('storage')}{name}?secret-signature"
                if allowed
                else self.url("login") + name
            },
            b"",
        )

    def _page(self, query, headers):
        assert (query["provider"], query["version"]) == (["NSIDC_CPRD"], ["61"])
        first = int(headers.get("CMR-Search-After", 0))
        last = first + int(query["page_size"][0])
        body = json.dumps({"feed": {"entry": self.entries[first:last]}}).encode()
        return {"CMR-Hits": len(self.entries), "CMR-Search-After": last}, body

    def _faulty(self, kind, headers, body):
        fault = self.faults[kind].pop(0) if self.faults[kind] else None
        if fault == "stall":
            time.sleep(1.5)
        return {
            429: (429, {"Retry-After": "0"}, b""),
            "licence": (403, {}, json.dumps(LICENCE).encode()),
            "licence page": (401, {"Content-Type": "text/html"}, b"<p>Please accept the EULA</p>"),
            "bad token": (400, {}, b'{"error": "invalid_token"}'),
            "moved": (302, {"Location": f"{self.url('storage')}/moved.csv"}, b""),
            500: (500, {}, b""),
            "timed out": (
                200,
                {"CMR-Hits": 0, "CMR-Timed-Out": "true"},
                b'{"feed": {"entry": []}}',
            ),
            "a hit short": (200, headers | {"CMR-Hits": len(self.entries) + 1}, body),
            "cut off": (200, headers | {"Content-Length": len(body)}, body[:100]),
            "short": (200, headers, body[:1500]),
            "login page": (200, {"Content-Type": "text/html"}, b"<html>Log in</html>"),
            "disguised page": (200, headers, b"<html>Log in</html>"),
        }.get(fault, (200, headers, body))
