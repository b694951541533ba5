"""Fetching, against loopback servers that stand in for NASA's search, login and storage."""

import base64
import hashlib
import json
import re
import shutil
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from snowmap.fetching import download, earthdata
from tests.helpers import cli, refusal, scene, write_hdf4

TOKEN, PASSWORD = "secret-token", "secret-password"
BASIC = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()
FETCH = "[fetch]\nstart = 2020-07-01\nend = 2020-07-03\ntiles = ['h11v05']\n"


class Nasa:
    def __init__(self, granule):
        self.granule, self.entries, self.requests = granule, [], []
        self.faults = {"search": [], "file": []}
        self.servers = {name: self._serve(name) for name in ("data", "login", "storage")}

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

    def _serve(nasa, server):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                nasa.requests.append((server, self.path, self.headers["Authorization"]))
                status, headers, body = nasa._answer(server, self.path, self.headers)
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        http.handle_error = lambda *_: None
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        return http

    def _answer(self, server, path, headers):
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
            500: (500, {}, b""),
            "timed out": (
                200,
                {"CMR-Hits": 0, "CMR-Timed-Out": "true"},
                b'{"feed": {"entry": []}}',
            ),
            "cut off": (200, headers | {"Content-Length": len(body)}, body[:100]),
            "short": (200, headers, body[:1500]),
            "login page": (200, {"Content-Type": "text/html"}, b"<html>Log in</html>"),
            "disguised page": (200, headers, b"<html>Log in</html>"),
        }.get(fault, (200, headers, body))


@pytest.fixture
def nasa(tmp_path, monkeypatch):
    fake = Nasa(write_hdf4(tmp_path / "granule", {"NDSI_Snow_Cover": scene()}).read_bytes())
    own = f"{re.escape(fake.url('data'))}|{re.escape(fake.url('login'))}"
    for name, value in {
        "SEARCH": fake.url("data") + "/search",
        "LOGIN": fake.url("login"),
        "OWN_ORIGINS": own,
        "PAGE_SIZE": 2,
    }.items():
        monkeypatch.setattr(earthdata, name, value)
    monkeypatch.setattr(download, "PAUSES", (0, 0, 0))
    monkeypatch.setattr(download, "TIMEOUT", 1)
    monkeypatch.setenv("EARTHDATA_TOKEN", TOKEN)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.delenv("EARTHDATA_USERNAME", raising=False)
    yield fake
    for server in fake.servers.values():
        server.shutdown()
        server.server_close()


def test_the_suite_runs_behind_the_loopback_guard(pytestconfig):
    assert pytestconfig.getoption("--allow-hosts") == "127.0.0.1,::1"
    assert socket.socket.connect.__name__ == "guarded_connect"


def test_a_real_page_of_results_is_filtered_by_tile(data, region, nasa):
    page = (data / "cmr/granules_MOD10A1.json").read_text()
    nasa.entries = json.loads(re.sub(r"https://[^/\"]+", nasa.url("data"), page))["feed"]["entry"]
    cli("fetch", region.settings(FETCH))
    assert [path.name for path in (region.folder / "ndsi").iterdir()] == [
        "MOD10A1.A2020183.h11v05.061.2020337081347.hdf"
    ]


def test_late_and_reprocessed_granules_come_and_deleted_ones_do_not(region, nasa):
    first = [nasa.offer(183), nasa.offer(185)]
    nasa.offer(182), nasa.offer(183, tile="h12v05"), nasa.offer(183, "2020200000000")
    config = region.settings(FETCH)
    assert cli("run", config, "--dry-run")["granules_to_fetch"] == 2
    assert cli("run", config)["maps"] == 2
    (region.folder / "ndsi" / first[0]).unlink()
    later = [nasa.offer(184), nasa.offer(185, "2021001000000")]
    summary = cli("run", config)
    assert (summary["maps"], summary["maps_made"], summary["maps_frozen"]) == (3, 2, 1)
    assert nasa.downloads() == sorted(first + later)


def test_the_regions_tiles_are_found(region, nasa):
    cli(
        "fetch", region.settings("[region]\nbbox = [-78, 38, -76, 40]\n[fetch]\nstart = 2020-07-01")
    )
    assert [re.search(r"h\d\dv\d\d", path)[0] for _, path, _ in nasa.requests] == [
        "h11v05",
        "h12v05",
    ]


@pytest.mark.parametrize(
    ("search", "file"),
    [
        ([429, 500, "timed out"], [500, "cut off", "short"]),
        (["stall", "disguised page"], ["stall", 429, "disguised page"]),
    ],
)
def test_passing_faults_are_retried(region, nasa, search, file):
    name, nasa.faults = nasa.offer(183), {"search": search, "file": file}
    cli("fetch", region.settings(FETCH))
    assert {path.name: path.read_bytes() for path in (region.folder / "ndsi").iterdir()} == {
        name: nasa.granule
    }


@pytest.mark.parametrize(
    ("faults", "token", "cause"),
    [
        ({"search": [500] * 4}, TOKEN, "status 500"),
        ({"file": ["cut off"] * 4}, TOKEN, "failed"),
        ({"file": ["login page"]}, TOKEN, "login page"),
        ({}, "secret-expired", "401"),
        ({}, "", "no Earthdata login"),
    ],
)
def test_when_fetching_fails_the_run_maps_what_it_has(
    region, nasa, monkeypatch, faults, token, cause
):
    nasa.offer(183)
    cli("fetch", config := region.settings(FETCH))
    nasa.offer(184)
    nasa.faults |= faults
    monkeypatch.setenv("EARTHDATA_TOKEN", token)
    summary = cli("run", config, status=1)
    assert summary["maps"] == len(list((region.folder / "ndsi").iterdir())) == 1
    assert cause in summary["failed"][0]["cause"]
    assert not any(
        b"secret" in path.read_bytes() for path in region.out.rglob("*") if path.is_file()
    )


@pytest.mark.parametrize("login", ["token", "environment", "netrc"])
def test_credentials_reach_only_earthdatas_hosts(region, nasa, monkeypatch, login):
    if login != "token":
        monkeypatch.delenv("EARTHDATA_TOKEN")
    if login == "environment":
        monkeypatch.setenv("EARTHDATA_USERNAME", "me")
        monkeypatch.setenv("EARTHDATA_PASSWORD", PASSWORD)
    else:
        (region.folder / "netrc").write_text(f"machine 127.0.0.1 login me password {PASSWORD}")
    nasa.offer(183)
    assert cli("fetch", region.settings(FETCH))["granules_fetched"] == 1
    sent = [(server, header) for server, _, header in nasa.requests if header]
    assert sent == [("data", f"Bearer {TOKEN}") if login == "token" else ("login", BASIC)]


def test_which_origins_are_earthdatas():
    own = ["https://urs.earthdata.nasa.gov", "https://data.nsidc.earthdatacloud.nasa.gov"]
    others = [
        "http://urs.earthdata.nasa.gov",
        "https://urs.earthdata.nasa.gov.example",
        "https://notearthdata.nasa.gov",
    ]
    assert [origin for origin in own + others if re.fullmatch(earthdata.OWN_ORIGINS, origin)] == own


def test_a_public_table_is_downloaded_once_and_checked(tmp_path, nasa):
    nasa.granule = ("snow,ndsi\n" + "".join(f"{int(n > 20)},{2 * n}\n" for n in range(50))).encode()
    config = tmp_path / "public.toml"
    text = (
        f"output = 'out'\n[labels]\npath = 'data/t.csv'\nurl = '{nasa.url('storage')}/t.csv'\n"
        "sha256 = "
    )
    config.write_text(text + "'0'")
    assert "SHA-256" in refusal("calibrate", config) and not list(tmp_path.glob("data/*"))
    config.write_text(text + repr(hashlib.sha256(nasa.granule).hexdigest()))
    assert cli("calibrate", config)["threshold"] == cli("calibrate", config)["threshold"] == 42
    assert len(nasa.downloads()) == 2
    (tmp_path / "data/t.csv").write_text("snow,ndsi\n")
    assert "SHA-256" in refusal("calibrate", config)


def test_a_first_run_that_cannot_fetch_exits_1(region, nasa):
    nasa.faults["search"] = [500] * 4
    assert cli("run", region.settings(FETCH), status=1)["failed"][0]["file"] == "Earthdata search"


def test_a_fresh_runner_needs_no_rasters_but_a_vanished_drive_gets_no_downloads(region, nasa):
    nasa.offer(183)
    cli("run", config := region.settings(FETCH))
    shutil.rmtree(region.folder / "ndsi")
    assert cli("run", config)["maps_frozen"] == 1
    (drive := region.folder / "drive").mkdir()
    (region.folder / "ndsi").symlink_to(drive)
    nasa.offer(184)
    cli("run", config)
    shutil.rmtree(drive)
    nasa.offer(185)
    assert "leads nowhere" in cli("run", config, status=1)["failed"][0]["cause"]
    assert len(nasa.downloads()) == 2
