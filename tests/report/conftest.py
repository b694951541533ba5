import pytest


@pytest.fixture
def page(browser):
    own = browser.new_page(offline=True)
    problems = []
    own.on("pageerror", lambda error: problems.append(error))
    own.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
    yield own
    assert not problems
