from tests.helpers import cli, day, outputs, table


def test_seasons_are_two_sided_whatever_the_bulletins_use(region):
    region.add(*range(0, 20, 2))
    for way in ("past", "both"):
        cli("season", region.settings(f"[gaps]\nfill = '{way}'", output=way))
    past, both = (outputs(region.folder / way) for way in ("past", "both"))
    assert past["seasons/2020-partial/snow_off.tif"] == both["seasons/2020-partial/snow_off.tif"]
    assert past[f"filled/snow_{day(1)}.tif"] != both[f"filled/snow_{day(1)}.tif"]
    assert len(table(region.folder / "past/snow_area.csv")) == 19
