from collections.abc import Callable
from dataclasses import dataclass

from snowmap.build import Outputs, Wiring
from snowmap.summary import Summary
from tests.build.helpers import Diary, building


@dataclass
class Reader:
    summary: Summary
    pages: Callable[[], Outputs[int]]


def test_a_stage_is_updated_once_and_only_when_its_outputs_are_asked_for(tmp_path):
    updated = []
    with building(tmp_path) as builder:
        wiring = Wiring(builder, [Diary], [builder.summary], {}, updated.append)
        reader = wiring.get(Reader)
        assert reader.summary is builder.summary and wiring.get(Reader) is reader and not updated
        assert reader.pages() is reader.pages() and updated == [Diary]
