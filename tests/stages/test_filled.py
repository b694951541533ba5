from dataclasses import replace

import numpy as np

from snowmap.stages import filled
from tests.helpers import ALL, cli, day, outputs, read, table


def test_days_that_were_filled_from_a_frozen_map_are_renewed_when_its_raster_returns(region):
    cli("run", config := region.add(0, 1, 2).settings(ALL))
    aside = region.raster(2).rename(region.folder / "aside")
    cli("run", region.add(3, 4).config)
    assert cli("run", config, "--force")["filled_made"] == 0
    from_maps = outputs(region.out)
    aside.rename(region.raster(2))
    cli("run", config)
    cli("run", region.settings(ALL, output="scratch"))
    assert from_maps != outputs(region.out) == outputs(region.folder / "scratch")


def test_a_new_method_renews_what_follows_from_it_whatever_the_dates(region, monkeypatch):
    cli("run", config := region.add(*range(6)).settings(ALL))
    before = read(region.map(0, "filled/snow"))

    def all_snow(*arguments, fill=filled.fill):
        return ((np.ones_like(snow), age, water) for snow, age, water in fill(*arguments))

    monkeypatch.setattr(filled, "fill", all_snow)
    monkeypatch.setattr(filled.Filled, "kind", replace(filled.Filled.kind, version=2))
    summary = cli("run", config, "--start", day(5))
    assert [summary[f"{name}_made"] for name in ("maps", "filled", "seasons")] == [0, 6, 1]
    assert "new method for 6 filled maps" in summary["notes"][0]
    assert (table(region.out / "snow_area.csv")["filled_bare_km2"] == 0).all()
    [old] = region.out.glob(f"superseded/*/filled/snow_{day(0)}.tif")
    assert np.array_equal(read(old), before)


def test_filled_maps_that_had_more_rasters_are_kept_when_the_settings_change(region):
    cli("run", region.add(*range(8)).settings("[gaps]\nmax_days = 1"))
    before = region.map(1, "filled/snow").read_bytes()
    region.raster(0).unlink()
    cli("run", region.settings("[gaps]\nmax_days = 2"))
    kept = sorted(region.out.glob("superseded/*/filled/snow_*"))
    assert len(kept) == 3 and kept[1].read_bytes() == before
