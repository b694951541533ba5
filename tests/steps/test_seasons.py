import shutil

import numpy as np
import pandas as pd
import pytest

import snowmap
from tests.helpers import cli, day, outputs, read, table, write_tif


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


@pytest.mark.parametrize("rule", ["first-last", "longest"])
def test_rasters_zones_cameras_and_arrays_agree_on_water_and_holes(region, rule):
    """Two equal years. Snow lies from 15 November to 14 May, which is 181 days."""
    days = pd.date_range("2020-09-01", "2022-08-31")
    month_day = days.month * 100 + days.day
    night = (month_day >= 1105) | (month_day < 207)
    winter = np.where((month_day >= 1115) | (month_day < 515), 70, 0)
    pixels = {
        "whole": (winter, 181, 257),
        "stray snow on a lake": (np.where(month_day.isin([1010, 720]), 55, 237), 2, -1),
        "lake ice": (np.where(winter, 70, 237), 181, -1),
        "night within the snow": (
            np.where(night & (month_day > 1120) | (month_day < 207), 211, winter),
            181,
            257,
        ),
        "no summer": (np.where(days.month.isin([6, 7, 8]), 255, winter), 181, 257),
        "snow comes in the night": (np.where(night, 211, winter), -1, 257),
        "no winter": (np.where(days.month.isin([11, 12, 1, 2, 3, 4, 5]), 255, winter), -1, -1),
    }
    series, snow_days, snow_off = map(list, zip(*pixels.values(), strict=True))
    ndsi = np.uint8(series).T[:, None].repeat(2, 1)
    ndsi[days.day == 25] = 250
    write_tif(region.folder / "ndsi/stack.tif", ndsi, names=[f"{day:%Y-%m-%d}" for day in days])
    write_tif(region.folder / "zones.tif", np.uint8([range(7)] * 2))
    rows = "".join(f"c{n},{10.005 + n / 100},60.995\n" for n in range(7))
    (region.folder / "cameras.csv").write_text(f"camera,lon,lat\n{rows}")
    sections = "[region]\nzone_raster = 'zones.tif'\n[cameras]\npath = 'cameras.csv'\n"
    cli("run", region.settings(f"{sections}[season]\nrule = '{rule}'\n[covariates]\n[summaries]"))

    assert read(region.out / "seasons/2020/snow_days.tif")[0].tolist() == snow_days
    assert read(region.out / "seasons/2020/snow_off.tif")[0].tolist() == snow_off
    assert read(region.out / "summaries/normal_snow_days.tif")[0].tolist() == snow_days
    cameras = table(region.out / "cameras/seasons.csv").query("snow_year == 2020")
    zones = table(region.out / "season_by_zone.csv").query("snow_year == 2020 and zone != 'all'")
    for found in (cameras, zones):
        assert found["snow_days"].fillna(-1).tolist() == snow_days
        assert found["partial"].tolist() == [int(count < 0) for count in snow_days]
    layers = snowmap.seasons(snowmap.fill_gaps(snowmap.open_ndsi(region.config), 40), rule=rule)
    assert layers.equals(snowmap.open_seasons(region.config))
