import hashlib
import json
import re
import shutil
import socket
from urllib.parse import unquote

import pytest

from snowmap.fetching import earthdata
from snowmap.fetching.login import OWN_ORIGINS
from tests.fetching.nasa import BASIC, LICENCE, PASSWORD, TOKEN
from tests.helpers import cli, refusal, scene
from tests.rasters.helpers import as_nasa_writes_it, with_damaged_pixels

FETCH = "[fetch]\nstart = 2020-07-01\nend = 2020-07-03\ntiles = ['h11v05']\n"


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
    assert (summary["maps"], summary["maps_made"], summary["scenes_kept"]) == (3, 2, 1)
    assert nasa.downloads() == sorted(first + later)


def test_the_regions_tiles_are_found(region, nasa):
    nasa.offer(183)
    cli(
        "fetch", region.settings("[region]\nbbox = [-78, 38, -76, 40]\n[fetch]\nstart = 2020-07-01")
    )
    patterns = [re.search(r"name\[]=([^&]+)", unquote(path))[1] for _, path, _ in nasa.requests[:2]]
    assert patterns == ["MOD10A1.A*.h11v05.*", "MOD10A1.A*.h12v05.*"]


@pytest.mark.parametrize(
    ("search", "file"),
    [
        ([429, 500, "timed out"], [500, "cut off", "short"]),
        (["stall", "disguised page"], ["stall", 429, "disguised page"]),
    ],
)
def test_passing_faults_are_retried(region, nasa, monkeypatch, search, file):
    monkeypatch.setattr(earthdata, "SEARCH_TIMEOUT", 1)
    name, nasa.faults = nasa.offer(183), {"search": search, "file": file}
    cli("fetch", region.settings(FETCH))
    assert {path.name: path.read_bytes() for path in (region.folder / "ndsi").iterdir()} == {
        name: nasa.granule
    }


@pytest.mark.parametrize(
    ("faults", "token", "cause"),
    [
        ({"search": [500] * 4}, TOKEN, "status 500"),
        ({"search": ["a hit short"] * 2}, TOKEN, "2 of 3 granules"),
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
    assert [origin for origin in own + others if re.fullmatch(OWN_ORIGINS, origin)] == own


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
    assert cli("run", config)["scenes_kept"] == 1
    (drive := region.folder / "drive").mkdir()
    (region.folder / "ndsi").symlink_to(drive)
    nasa.offer(184)
    cli("run", config)
    shutil.rmtree(drive)
    nasa.offer(185)
    assert "leads nowhere" in cli("run", config, status=1)["failed"][0]["cause"]
    assert len(nasa.downloads()) == 2


def test_a_search_may_take_longer_than_a_download_may_stall(region, nasa):
    nasa.offer(183)
    nasa.faults["search"] = ["stall"]
    cli("fetch", region.settings(FETCH))
    assert sum("search" in path for _, path, _ in nasa.requests) == 1


@pytest.mark.parametrize(("password", "status"), [(PASSWORD, 0), ("wrong", 1)])
def test_an_expired_token_gives_way_to_the_password(region, nasa, monkeypatch, password, status):
    for name, value in {"TOKEN": "expired", "USERNAME": "me", "PASSWORD": password}.items():
        monkeypatch.setenv(f"EARTHDATA_{name}", value)
    for day in (183, 184, 185):
        nasa.offer(day)
    summary = cli("fetch", region.settings(FETCH), status=status)
    assert summary["granules_fetched"] == (0 if status else 3)
    assert ("the password was used" in " ".join(summary["notes"])) == (not status)
    assert {server for server, _, header in nasa.requests if "Basic" in str(header)} == {"login"}


def test_a_licence_refusal_stops_the_fetch_and_says_where_to_go(region, nasa):
    for day in range(183, 213):
        nasa.offer(day)
    nasa.faults["file"] = ["licence"] * 99
    config = region.settings(FETCH.replace("07-03", "07-30"))
    [failure] = cli("fetch", config, status=1)["failed"]
    assert LICENCE["error_description"] in failure["cause"]
    assert LICENCE["resolution_url"] in failure["cause"]
    assert len(set(nasa.downloads())) == len(nasa.downloads()) <= 8


def test_a_withdrawn_product_is_a_failure_and_a_quiet_spell_is_not(region, nasa):
    assert "withdrawn" in cli("fetch", region.settings(FETCH), status=1)["failed"][0]["cause"]
    nasa.offer(100)
    assert "no MOD10A1 of these tiles from 2020-07-01" in cli("fetch", region.config)["notes"][0]


def test_a_fetch_with_no_end_is_watched(region, nasa):
    nasa.offer(183)
    endless = FETCH.replace("end = 2020-07-03", "")
    assert "stale_after_days is 10" in cli("run", region.settings(endless), status=3)["notes"][0]
    cli("run", region.config, "--end", "2020-07-03")
    cli("run", region.settings(f"{endless}[schedule]\nstale_after_days = 99999"))


def test_a_granule_with_damaged_pixels_gets_no_name(region, nasa):
    nasa.granule = with_damaged_pixels(as_nasa_writes_it(region.folder / "g", scene()).read_bytes())
    nasa.offer(183)
    assert "not a whole granule" in str(cli("fetch", region.settings(FETCH), status=1)["failed"])
    assert not list(region.folder.glob("ndsi/*"))


def test_an_unaccepted_licence_is_not_taken_for_a_bad_password(region, nasa, monkeypatch):
    for name, value in {"TOKEN": "", "USERNAME": "me", "PASSWORD": PASSWORD}.items():
        monkeypatch.setenv(f"EARTHDATA_{name}", value)
    nasa.offer(183)
    nasa.faults["file"] = ["licence page"]
    [failure] = cli("fetch", region.settings(FETCH), status=1)["failed"]
    assert "not accepted the licence" in failure["cause"] and "PASSWORD" not in failure["cause"]


def test_a_token_rejected_with_status_400_gives_way_to_the_password(region, nasa, monkeypatch):
    nasa.offer(183)
    nasa.faults["file"] = ["bad token"] * 2
    [failure] = cli("fetch", region.settings(FETCH), status=1)["failed"]
    assert "refused the login (400)" in failure["cause"]
    monkeypatch.setenv("EARTHDATA_USERNAME", "me")
    monkeypatch.setenv("EARTHDATA_PASSWORD", PASSWORD)
    assert "the password was used" in cli("fetch", region.config)["notes"][0]


def test_a_default_entry_in_netrc_is_sent_nowhere(region, nasa, monkeypatch):
    (region.folder / "netrc").write_text("default login me password for-another-service")
    monkeypatch.delenv("EARTHDATA_TOKEN")
    nasa.offer(183)
    nasa.faults = {"search": ["moved"], "file": []}
    assert "no Earthdata login" in str(cli("fetch", region.settings(FETCH), status=1)["failed"])
    nasa.faults["file"] = ["moved"]
    labels = f"[labels]\npath = 't.csv'\nurl = '{nasa.url('storage')}/t.csv'\nsha256 = '0'"
    assert "SHA-256" in refusal("calibrate", region.settings(labels))
    assert nasa.downloads() == ["moved.csv", "moved.csv", "t.csv"]
    assert not any(header for _, _, header in nasa.requests)
