"""Months, normals and season_by_zone.csv, against pandas on the rasters that they come from."""

import shutil

import numpy as np
import pandas as pd
import pytest
from affine import Affine
from rio_cogeo import cog_validate

import snowmap
from tests.helpers import (
    ALL,
    Region,
    cli,
    outputs,
    read,
    refusal,
    scene,
    snapshot,
    table,
    write_tif,
)

MEASURES = "snow_on", "snow_off", "snow_days"
ZONES = "[region]\nzone_raster = 'zones.tif'\n"
SECTIONS = f"{ZONES}[gaps]\n[summaries]\n"


@pytest.fixture(scope="module")
def winters(tmp_path_factory):
    """Two whole snow years and a part, every fifth day. Only the second has snow in the lowland."""
    region, random = Region(tmp_path_factory.mktemp("winters")), np.random.default_rng(0)
    days = pd.date_range("2019-09-01", "2021-10-15", freq="5D")
    year, day_of_year = np.divmod((days - days[0]).days.to_numpy()[:, None, None], 366)
    height = np.arange(6)[:, None] + random.random((6, 8))
    half = np.where(height < 2, 30 * year, 20 * height + 8 * year)
    ndsi = np.where(np.abs(day_of_year - 170) < half, 80, 0).astype("u1")
    ndsi[random.random(ndsi.shape) < 0.3] = 250
    ndsi[:, 0, 0], ndsi[:, 5, 7] = 237, 255
    write_tif(region.folder / "ndsi/stack.tif", ndsi, names=[f"{day:%Y-%m-%d}" for day in days])
    write_tif(region.folder / "zones.tif", np.repeat(np.uint8([[1], [2]]), 3, 0).repeat(8, 1))
    cli("run", region.settings(SECTIONS))
    return region


def pixels(paths):
    """A row for each file, and a column for each pixel."""
    return pd.DataFrame([read(path).ravel() for path in paths], [str(path) for path in paths])


def test_monthly_frequency_equals_a_plain_reckoning(winters):
    snow, age = (pixels(sorted(winters.out.glob(f"filled/{name}_*"))) for name in ("snow", "age"))
    snow.index = age.index = months = pd.PeriodIndex(snow.index.str[-14:-7], freq="M")
    known = snow.where(snow != 255).groupby(months)
    enough = known.count().ge(0.8 * months.unique().days_in_month, axis=0)
    expected = (100 * known.mean()).where(enough & ((age == 0).groupby(months).sum() >= 3))
    found = pixels(sorted(winters.out.glob("summaries/snow_frequency_*"))).replace(255, np.nan)
    assert found.index.str[-11:-4].tolist() == expected.index.astype(str).tolist()
    np.testing.assert_allclose(found, expected, atol=0.5001)
    assert found.iloc[-1].isna().all() and ((found > 0) & (found < 100)).any().any()


def test_normals_and_anomalies_equal_a_plain_reckoning(winters):
    found = table(winters.out / "season_by_zone.csv").set_index(["zone", "snow_year"])
    zones = {"all": range(48), "class 1": range(24), "class 2": range(24, 48)}
    for measure in MEASURES:
        years = pixels(sorted(winters.out.glob(f"seasons/*/{measure}.tif"))).replace(-1, np.nan)
        normal = years[:2].mean(skipna=False)
        path = winters.out / f"summaries/normal_{measure}.tif"
        assert read(path).ravel().tolist() == normal.fillna(-1).tolist() and cog_validate(path)[0]
        for zone, columns in zones.items():
            values, land = years[list(columns)], len(set(columns) - {0, 47})
            anomalies = (values - normal[list(columns)])[:2]
            expected = {
                measure: values.mean(axis=1),
                f"{measure}_share": values.count(axis=1) / land,
                f"{measure}_anomaly": [*anomalies.mean(axis=1), np.nan],
                f"{measure}_anomaly_share": [*(anomalies.count(axis=1) / land), np.nan],
            }
            for column, numbers in expected.items():
                np.testing.assert_allclose(found.loc[zone, column], numbers, atol=1e-3)
    first, second, _ = found.loc["all"].itertuples()
    assert second.snow_off < first.snow_off and second.snow_off_anomaly > first.snow_off_anomaly
    assert found.loc["all", "partial"].tolist() == [0, 0, 1]


def test_the_library_gives_the_files_and_a_quiet_run_leaves_them(winters, tmp_path):
    region = Region(shutil.copytree(winters.folder, tmp_path / "copy"))
    before, result = snapshot(region.out), snowmap.summaries(region.config)
    assert snapshot(region.out) == before
    month = read(region.out / "summaries/snow_frequency_2020-04.tif")
    assert np.array_equal(result.frequency.sel(time="2020-04-01").fillna(255), month)
    normal = read(region.out / "summaries/normal_snow_off.tif")
    assert np.array_equal(result.normals["snow_off"].fillna(-1), normal)
    assert result.by_zone.equals(table(region.out / "season_by_zone.csv"))
    assert result.normals.rio.crs == result.frequency.rio.crs == "EPSG:4326"
    assert "Winters compared" in (region.out / "report.html").read_text()


def test_summaries_fill_by_default_follow_new_days_and_leave_when_unasked(region):
    notes = cli("summaries", region.add(*range(27)).settings())["notes"]
    assert "They need 2 whole snow years" in " ".join(notes)
    assert (read(region.out / "summaries/normal_snow_days.tif") == -1).all()
    cli("map", region.add(27, 28).config)
    cli("run", region.settings("[gaps]\n[summaries]", output="scratch"))
    ours, scratch = outputs(region.out), outputs(region.folder / "scratch")
    names = "summaries/snow_frequency_2021-01.tif", "season_by_zone.csv"
    assert [ours[name] for name in names] == [scratch[name] for name in names]
    assert (read(region.out / names[0]) <= 100).mean() > 0.9
    cli("run", region.settings(ALL))
    assert not list(region.out.glob("summaries/*")) and list(
        region.out.glob("superseded/*/summaries")
    )


def test_tiles_are_summed_and_hemispheres_are_not_mixed(region):
    for tile, north in (("h18v08", 1), ("h18v09", -1)):
        for number in (1, 2):
            place = Affine(0.01, 0, 10, 0, -0.01, north)
            write_tif(
                region.folder / f"ndsi/MOD10A1.A202100{number}.{tile}.tif",
                scene(north + number + 1),
                place,
            )
    assert "both sides of the equator" in refusal("summaries", region.settings())
    cli("summaries", region.settings("[season]\nstart = '09-01'"))
    days = pixels(list(region.out.glob("seasons/*/*/snow_days.tif"))).replace(-1, np.nan)
    found = table(region.out / "season_by_zone.csv")["snow_days"].item()
    assert len(days) == 2 and found == pytest.approx(days.stack().mean(), abs=1e-3)
    assert (region.out / "summaries/h18v09/snow_frequency_2021-01.tif").exists()


def test_a_hole_in_the_rasters_is_no_anomaly(region):
    """Equal winters, with no July. In the second, one pixel lacks autumn, and one the melt."""
    days = pd.date_range("2021-09-01", "2023-08-31")
    days = days[(days.day % 9 == 1) & (days.month != 7) | (days == days[-1])]
    ndsi = np.where(days.month.isin([12, 1, 2, 3]), 80, 0).astype("u1")[:, None, None].repeat(4, 2)
    ndsi[(days >= "2022-09-01") & (days < "2023-02-01"), 0, 0] = 255
    ndsi[(days >= "2023-03-05") & (days < "2023-04-15"), 0, 1] = 250
    ndsi[(days >= "2023-01-01") & (days < "2023-03-01"), 0, 2] = 211  # bridged, as the night is
    write_tif(region.folder / "ndsi/stack.tif", ndsi, names=[f"{day:%Y-%m-%d}" for day in days])
    notes = cli("summaries", region.settings("[gaps]\nmax_days = 6"))["notes"]
    found = table(region.out / "season_by_zone.csv")
    assert found["snow_days_anomaly"].tolist() == [0, 0] and found["snow_days"].nunique() == 1
    assert found["snow_days_share"].tolist() == [1, 0.5] and "in snow year 2022" in " ".join(notes)
    assert (read(region.out / "summaries/normal_snow_days.tif") > 0).tolist() == [[0, 0, 1, 1]]
