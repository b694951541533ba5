import numpy as np

from tests.helpers import cli, plain_map, read
from tests.rasters.helpers import SCENES, terra_stack


def test_a_stack_follows_a_change_in_its_sidecar(region):
    terra_stack(region.folder / "ndsi")
    cli("map", region.settings())
    times = '{"time": ["2021-01-03", "2021-01-02", "2021-01-01"]}'
    (region.folder / "ndsi/stack.tif.aux.json").write_text(times)
    cli("map", region.config)
    assert np.array_equal(read(region.map(0)), plain_map(SCENES[2], 40))
