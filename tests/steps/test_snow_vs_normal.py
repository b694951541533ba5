"""snow_vs_normal.csv, against pandas on the filled maps."""

import html
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from affine import Affine

import snowmap
from tests.helpers import Region, cli, table, write_tif

EQUAL_AREAS = {"transform": Affine(500, 0, 4_300_000, 0, -500, 4_200_000), "crs": "EPSG:3035"}
SECTIONS = "[gaps]\nmax_days = 1\n[summaries]\n"


def write_days(region, ndsi_by_day):
    ndsi, names = np.uint8(list(ndsi_by_day.values())), list(map(str, ndsi_by_day))
    write_tif(region.folder / "ndsi/stack.tif", ndsi, names=names, **EQUAL_AREAS)


def row_of_pixels(snow, cloud=0):
    return [[80] * snow + [0] * (20 - snow - cloud) + [250] * cloud]


@pytest.fixture(scope="module")
def springs(tmp_path_factory):
    """Two weeks of three years, around a leap day. A sixth of the land is in no zone."""
    region, random = Region(tmp_path_factory.mktemp("springs")), np.random.default_rng(0)
    days = [date(year, 2, 22) + timedelta(n) for year in range(2019, 2022) for n in range(14)]
    ndsi = 80 * (random.random((len(days), 6, 8)) < random.random((len(days), 1, 1)))
    ndsi[random.random(ndsi.shape) < 0.2] = 250
    ndsi[3:9, :2] = 250
    write_days(region, dict(zip(days, ndsi, strict=True)))
    zones = np.uint8([[1], [1], [1], [2], [2], [255]]).repeat(8, 1)
    write_tif(region.folder / "zones.tif", zones, **EQUAL_AREAS)
    cli("run", region.settings(f"[region]\nzone_raster = 'zones.tif'\n{SECTIONS}"))
    return region


def test_every_row_equals_a_plain_reckoning(springs):
    filled = snowmap.open_maps(springs.config, "filled", masked=True).compute()
    found = table(springs.out / "snow_vs_normal.csv", parse_dates=["date"])
    assert " ".join(found) == "date zone snow_fraction normal lowest highest years"
    zones = {"all": range(6), "class 1": [0, 1, 2], "class 2": [3, 4], "no zone": [5]}
    assert list(found["zone"].unique()) == list(zones)
    for zone, rows in zones.items():
        part = filled[:, list(rows)]
        is_known = part.notnull().mean(["y", "x"]) >= 0.8
        fraction = part.mean(["y", "x"]).where(is_known).to_series()
        same_days = (fraction.index + pd.DateOffset(years=n) for n in (-2, -1, 1, 2))
        others = pd.DataFrame([fraction.reindex(days).to_numpy() for days in same_days])
        expected = fraction, others.mean(), others.min(), others.max(), others.count()
        ours = found[found["zone"] == zone].drop(columns="zone").set_index("date")
        assert ours.index.equals(fraction.index)
        np.testing.assert_allclose(ours.T, expected, atol=1e-5)
    leap_day = found.set_index(["date", "zone"]).loc[pd.Timestamp("2020-02-29"), "years"]
    assert leap_day.to_dict() == {"all": 1, "class 1": 1, "class 2": 2, "no zone": 2}


def test_land_in_no_zone_is_named_by_the_run_the_report_and_the_library(springs):
    assert cli("run", springs.config)["no_zone"] == pytest.approx(1 / 6, abs=1e-4)
    result = snowmap.summaries(springs.config)
    for text in ((springs.out / "report.html").read_text(), repr(result)):
        assert "16.7% of the land lies in no zone" in text
    assert result.vs_normal.equals(table(springs.out / "snow_vs_normal.csv", parse_dates=["date"]))
    latest = result.vs_normal.query("zone == 'all'").iloc[-1]
    assert f" {latest.snow_fraction:.1%}" in repr(result)
    assert len(repr(result).splitlines()) < 10 and f"{len(result.vs_normal):,} rows" in repr(result)


@pytest.mark.parametrize(
    ("years", "words"),
    [
        (
            [(4, 0), (9, 0), (1, 5), (14, 0), (5, 0)],
            "snow covered 25.0% of the land. The normal for that date is 45.0%. That is the mean "
            "of the 3 other years with enough known land, which ranged from 20.0% to 70.0%.",
        ),
        (
            [(4, 4), (5, 0)],
            "Only 1 other year has enough known land on that date, and it had 25.0%",
        ),
        ([(4, 5), (5, 0)], "No other year has enough known land"),
        ([(4, 0), (5, 5)], "under 80% of the land is known"),
    ],
)
def test_the_reports_latest_section_compares_the_newest_day(region, years, words):
    newest = date.today() - timedelta(2 if f"{date.today():%m%d}" == "0301" else 1)
    days = [newest.replace(newest.year - n) for n in reversed(range(len(years)))]
    write_days(region, {day: row_of_pixels(*year) for day, year in zip(days, years, strict=True)})
    assert words in snowmap.run(region.settings(SECTIONS)).lines["vs normal"]
    page = html.unescape((region.out / "report.html").read_text())
    assert words in page.split('id="latest"')[1].split("</section>")[0]


@pytest.mark.parametrize(
    ("cloud", "words"),
    [
        (4, "snow covered 25.0% of the land"),
        (5, "saw only 75.0% of the land. The snow cover is estimated at 25.0%"),
        (18, "saw only 10.0% of the land, and half of it was last seen 3 days or more before."),
    ],
)
def test_a_day_under_cloud_is_given_as_an_estimate(region, cloud, words):
    newest = np.where(np.arange(20) < 20 - cloud, row_of_pixels(5), 250)
    write_days(region, {date(2021, 1, 1): row_of_pixels(5), date(2021, 1, 4): newest})
    summary = snowmap.run(region.settings("[summaries]"))
    assert words in summary.lines["vs normal"]
    assert cli("run", region.config)["vs_normal"] == {
        "date": "2021-01-04",
        "snow_fraction": pytest.approx(0.25, abs=1e-4),
        **dict.fromkeys(["normal", "lowest", "highest"]),
        "years": 0,
        "seen_fraction": pytest.approx(1 - cloud / 20, abs=1e-4),
        "median_age_days": 3 * (cloud > 10),
    }


def test_the_table_needs_no_filled_maps_and_leaves_with_the_summaries(region):
    cli("run", region.add(*range(4), *range(365, 368)).settings("[gaps]\n[summaries]"))
    path = region.out / "snow_vs_normal.csv"
    expected = path.read_text()
    cli("run", region.settings("[summaries]", output="plain"))
    assert (region.folder / "plain" / path.name).read_text() == expected
    summary = snowmap.run(region.settings("[gaps]"))
    assert not path.exists() and "vs normal" not in summary.lines and "no_zone" not in summary.facts
