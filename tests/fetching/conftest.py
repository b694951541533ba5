import re

import pytest

from snowmap.fetching import download
from tests.fetching.nasa import TOKEN, Nasa
from tests.helpers import scene, write_hdf4


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(download, "PAUSES", (0, 0, 0))
    monkeypatch.setattr(download, "TIMEOUT", 1)


@pytest.fixture
def nasa(tmp_path, monkeypatch):
    fake = Nasa(write_hdf4(tmp_path / "granule", {"NDSI_Snow_Cover": scene()}).read_bytes())
    own = f"{re.escape(fake.url('data'))}|{re.escape(fake.url('login'))}"
    for name, value in {
        "earthdata.SEARCH": fake.url("data") + "/search",
        "earthdata.PAGE_SIZE": 2,
        "login.LOGIN": fake.url("login"),
        "login.OWN_ORIGINS": own,
    }.items():
        monkeypatch.setattr(f"snowmap.fetching.{name}", value)
    monkeypatch.setenv("EARTHDATA_TOKEN", TOKEN)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.delenv("EARTHDATA_USERNAME", raising=False)
    yield fake
    for server in fake.servers.values():
        server.shutdown()
        server.server_close()
