import shutil

import numpy as np

import snowmap


def test_the_catalogue_loads_in_odc_stac_after_a_move(demo, tmp_path):
    import odc.stac
    import pystac

    moved = shutil.copytree(demo.parent / "out", tmp_path / "moved")
    items = list(pystac.Collection.from_file(moved / "stac/collection.json").get_items())
    for item in items[100:103]:
        item.make_asset_hrefs_absolute()
    loaded = odc.stac.load(items[100:103])
    assert len(items) == 318
    for layer in ("snow", "filled", "age"):
        assert np.array_equal(loaded[layer], snowmap.open_maps(moved, layer)[100:103])
