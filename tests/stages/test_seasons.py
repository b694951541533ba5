import shutil

import pytest

import snowmap
from tests.helpers import cli, day, outputs, table


def test_seasons_are_two_sided_whatever_the_bulletins_use(region):
    region.add(*range(0, 20, 2))
    for way in ("past", "both"):
        cli("season", region.settings(f"[gaps]\nfill = '{way}'", output=way))
    past, both = (outputs(region.folder / way) for way in ("past", "both"))
    assert past["seasons/2020-partial/snow_off.tif"] == both["seasons/2020-partial/snow_off.tif"]
    assert past[f"filled/snow_{day(1)}.tif"] != both[f"filled/snow_{day(1)}.tif"]
    assert len(table(region.folder / "past/snow_area.csv")) == 19


def test_seasons_of_other_weights_are_refused_even_without_filled_maps(demo, tmp_path):
    folder = shutil.copytree(demo.parent, tmp_path / "demo")
    config = folder / "demo.toml"
    config.write_text(config.read_text().replace('[gaps]\nfill = "both"', ""))
    cli("run", config, "--start", "2022-01-01", "--end", "2022-01-10")
    assert snowmap.open_seasons(folder / "out")["partial"].all()
    table(folder / "labels.csv").iloc[40:].to_csv(folder / "labels.csv", index=False)
    assert "other weights" in " ".join(cli("calibrate", config)["notes"])
    with pytest.raises(snowmap.OutputError, match="Run snowmap map"):
        snowmap.open_seasons(folder / "out")
