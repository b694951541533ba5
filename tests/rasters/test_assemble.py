from affine import Affine

from tests.helpers import DEGREES, cli, day, refusal, scene, write_tif
from tests.rasters.helpers import ZEROS, mapped, refused


def test_unaligned_grids_and_mixed_instruments_are_refused(region):
    region.add(0)
    write_tif(region.raster(1), scene(), DEGREES @ Affine.translation(0.0005, 0))
    assert cli("map", region.settings())["maps"] == 2
    write_tif(region.raster(1), scene(), DEGREES @ Affine.translation(0.4, 0))
    assert "do not line up" in refusal("map", region.config)
    assert "VIIRS" in refusal("map", region.add(1).add(2, prefix="VNP10A1").config)


def test_a_modis_threshold_is_not_applied_to_viirs(region):
    rows = [f"X,{day(n)},{int(n > 20)},{n * 2}" for n in range(50)]
    (region.folder / "t.csv").write_text("\n".join(["camera,date,snow,NDSImodis", *rows]))
    config = region.add(0, prefix="VJ110A1").settings("[labels]\npath = 't.csv'", None)
    assert "calibrated on MODIS" in refusal("map", config)


def test_folders_and_plain_words_tell_satellites_apart(tmp_path):
    for folder, value in (("aqua", 10), ("terra", 90)):
        write_tif(tmp_path / f"in/{folder}/ndsi_2021-01-01.tif", ZEROS + value)
    assert (mapped(tmp_path / "in", tmp_path / "out") == 1).all()
    write_tif(tmp_path / "in/viirs_2021-01-01.tif", scene())
    assert "VIIRS" in refused(tmp_path / "in")
