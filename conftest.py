import gc
import shutil
from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from hypothesis import settings
from loky import get_reusable_executor

import snowmap
from tests.helpers import SHARED, Region, cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "figures: draw the report's figures in full")
    config.addinivalue_line("markers", "frozen: keep no NDSI, so a deleted raster freezes its day")


def pytest_collection_finish():
    gc.freeze()  # or every collection of garbage would go through all the imported libraries


@pytest.fixture(autouse=True)
def _blank_figures(request, monkeypatch):
    """Drawing is most of a small run's time, so only the tests of figures do it."""
    if not request.node.get_closest_marker("figures"):
        from matplotlib.figure import Figure

        monkeypatch.setattr("snowmap.report.drawing.draw", lambda *_, **__: Figure((0.1, 0.1)))


@pytest.fixture(autouse=True)
def _reused_processes(request, monkeypatch):
    """Worker processes are slow to start, so only the tests of tasks start new ones each run."""

    def reused(workers):
        pool = get_reusable_executor(workers, timeout=600)
        return SimpleNamespace(submit=pool.submit, shutdown=lambda **_: None)

    if request.path.name != "test_tasks.py":
        monkeypatch.setattr("snowmap.incremental.tasks._processes", reused)


@pytest.fixture(scope="session")
def data():
    if not SHARED.exists():
        pytest.skip("../shared/data, which holds the real data, is absent")
    return SHARED / "data"


@pytest.fixture
def browser():
    from tests import chromium

    if not chromium.PATH and not SHARED.exists():
        pytest.skip("Chromium is not installed")
    with chromium.launched() as launched:
        yield launched


@pytest.fixture
def region(tmp_path, request):
    return Region(tmp_path, keep_ndsi=not request.node.get_closest_marker("frozen"))


@pytest.fixture(scope="session")
def demo(tmp_path_factory, worker_id):
    """The first winter of the demo, after a whole run. Tests must not change it."""
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "demo"  # the workers share one
    with FileLock(f"{folder}.lock"):
        if not (folder / "out/report.html").exists():
            cli("run", snowmap.write_demo(folder, last=date(2022, 7, 15)))
    return folder / "demo.toml"


@pytest.fixture(autouse=True)
def _examples(request, doctest_namespace, monkeypatch):
    """The examples in docstrings run beside a folder named demo, with the usual imports."""
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(snowmap=snowmap, np=np, pd=pd)
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
        if "demo/" in request.node.dtest.docstring:
            shutil.copytree(request.getfixturevalue("demo").parent, "demo")
