"""Who is served, and what."""

import os
import signal
from io import BytesIO
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from PIL import Image

from tests.helpers import cli, refusal
from tests.labelling.photos import Client, iso, noon, running, write_days, write_photo


@pytest.fixture
def client(tmp_path):
    write_days(tmp_path / "photos/A", "bs")
    return Client(tmp_path)


def test_every_address_needs_the_secret_the_host_and_the_origin(client):
    addresses = [
        "",
        "page.js",
        "start",
        "thumbnails/0",
        "photos/0",
        "cameras/0",
        f"cameras/0/{iso(0)}",
    ]
    posts = ["cameras/0/examine", "cameras/0/answers", "undo/0", "overwritten/forget"]
    for method, address in [*(("GET", a) for a in addresses), *(("POST", a) for a in posts)]:
        for start in "/", "/secre/", "/secrets/", "/sécret/":
            response = client.http.open(f"http://127.0.0.1:8000{start}{address}", method=method)
            assert response.status_code == 403
        for headers in (
            {"Host": "photos.example:8000"},
            {"Host": "127.0.0.1:8001"},
            {"Origin": "http://127.0.0.1:8001"},
            {"Origin": "null"},
        ):
            assert client.ask(address, method, headers=headers, json=[]).status_code == 403
        own = {"Origin": "http://127.0.0.1:8000"}
        with client.ask(address, method, headers=own, json=[]) as response:
            assert response.status_code == 200 and response.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    "address",
    ["photos/2", "photos/-1", "photos/A/IMG_0000.JPG", "..%2Fserver.py", "no.js", "cameras/1"],
)
def test_nothing_else_is_served(client, address):
    assert client.ask(address).status_code == 404


@pytest.mark.parametrize(
    ("change", "status"),
    [({"cover": "=1"}, 400), ({"date": iso(9)}, 404), ({"photo": 1}, 400), ({"source": "x"}, 400)],
)
def test_only_real_answers_are_taken(client, change, status):
    day = {"date": iso(0), "cover": "snow", "seen": "", "photo": 0, "source": "answered"}
    assert client.ask("cameras/0/answers", "POST", json=[day | change]).status_code == status
    assert not client.path.exists()


def test_a_photos_position_goes_nowhere(tmp_path):
    hidden = {"comment": b"den 61.2345", "xmp": b"<x>61.2345</x>"}
    gps = {0x8825: {1: "N", 2: (61.0, 14.0, 4.2), 27: b"61.2345"}}
    path = write_photo(tmp_path / "photos/A/a.jpg", noon(0), tags=gps, **hidden)
    assert path.read_bytes().count(b"61.2345") == 3
    client = Client(tmp_path)
    client.answer({0: "bare"})
    for address in "photos/0", "thumbnails/0":
        content = client.ask(address).data
        assert b"61.2345" not in content and not Image.open(BytesIO(content)).getexif()


def test_the_command_opens_a_browser_listens_on_loopback_and_runs_once(tmp_path):
    write_days(photos := tmp_path / "photos/A", "bs")
    labels, opened, browser = tmp_path / "new/labels.csv", tmp_path / "opened", tmp_path / "browser"
    os.mkfifo(opened)
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"')
    browser.chmod(0o755)
    environment = os.environ | {"BROWSER": str(browser)}
    with running(photos, labels, "--quiet", env=environment) as (address, process):
        assert opened.read_text().strip() == address and len(urlsplit(address).path) > 30
        assert "Label snow" in requests.get(address).text
        sockets = psutil.Process(process.pid).net_connections()
        assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
        assert "already running" in cli("label", photos, "--out", labels, status=4)["error"]
        port = urlsplit(address).port
        assert "in use" in refusal("label", photos, "--out", tmp_path / "b.csv", "--port", port)

        labels.with_name("~$labels.csv").touch()
        day = {"date": iso(0), "cover": "bare", "seen": "", "photo": 0, "source": "answered"}
        requests.post(f"{address}cameras/0/answers", json=[day]).raise_for_status()
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read()
        assert "Not saved: your answers for 1 day" in errors and "Traceback" not in errors
