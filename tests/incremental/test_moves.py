import errno
import os
import time
from pathlib import Path

import pytest

from snowmap.errors import OutputError
from tests.incremental.helpers import Diary, build, pages


@pytest.mark.parametrize("saved", [False, True])
def test_an_output_that_is_open_elsewhere_is_named_and_the_next_run_finishes(
    tmp_path, monkeypatch, saved
):
    build(tmp_path, Diary({0: "a", 1: "b"}))
    page, stage = tmp_path / "pages/0.txt", Diary({0: "x", 1: "y"})

    def replace_as_windows_does(source, target, replace=Path.replace):
        if target == page:
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(OutputError) as caught:
        patch.setattr(Path, "replace", replace_as_windows_does)
        build(tmp_path, stage)
    assert str(caught.value).startswith(f"{page}: ") and "staging" not in str(caught.value)
    if saved:
        page.write_text("edited")
        os.utime(page, (time.time() + 1,) * 2)
    assert build(tmp_path, stage) == [] and pages(tmp_path) == {0: "xblue", 1: "yblue"}
    assert pages(tmp_path, "superseded/*/pages") == ({0: "edited"} if saved else {})
