"""The system's Chromium, for the tests and the benchmarks."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_NAMES = "chromium", "chromium-browser", "google-chrome"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATH = next(filter(None, map(shutil.which, _NAMES)), None)


@contextmanager
def launched():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=PATH, args=_QUIET)
