import pytest

import snowmap


@pytest.fixture(scope="session")
def scandcam(data):
    return snowmap.calibrate(data / "scandcam/data.csv", settings={"vary": "season"})
