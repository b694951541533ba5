from contextlib import suppress

import pytest

from snowmap.errors import OutputError
from snowmap.incremental.state import State, read_state, write_state
from tests.helpers import cli, refusal, snapshot
from tests.incremental.helpers import Diary, build


def test_any_cut_or_changed_byte_is_reported(tmp_path):
    build(tmp_path, Diary({0: "a", 1: "b"}))
    path = tmp_path / ".snowmap/state"
    whole, state = path.read_bytes(), read_state(path, State)
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(OutputError, match="damaged"):
            read_state(path, State)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        with suppress(OutputError):
            assert read_state(path, State) == state  # a few bytes of gzip's header mean nothing


@pytest.mark.parametrize("command", ["run", "map", "extract", "calibrate"])
def test_a_command_leaves_a_damaged_state_as_it_is(region, command):
    cli("run", config := region.add(0).settings())
    path = region.out / ".snowmap/state"
    path.write_bytes(cut := path.read_bytes()[:-1])
    before = snapshot(region.out)
    assert "damaged" in refusal(command, config, "--force")
    assert snapshot(region.out) == before and path.read_bytes() == cut


def test_a_newer_format_is_refused(tmp_path):
    write_state(tmp_path / "state", State(format_version=4))
    with pytest.raises(OutputError, match="newer snowmap"):
        read_state(tmp_path / "state", State)
