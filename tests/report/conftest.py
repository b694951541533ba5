import shutil

import pytest

from tests.helpers import SHARED


@pytest.fixture
def page():
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not chromium and not SHARED.exists():
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        own = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page(
            offline=True
        )
        problems = []
        own.on("pageerror", lambda error: problems.append(error))
        own.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
        yield own
        assert not problems
