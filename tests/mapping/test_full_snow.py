import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import snowmap
from snowmap.mapping import full_snow
from snowmap.mapping.thresholds import PixelRule
from tests.mapping.reference import plain_full_snow, plain_threshold
from tests.simulation import daily_codes


def series(seed, days, places=40):
    """Places with any share of cloud, any share of snow, and snow of any brightness."""
    random = np.random.default_rng(seed)
    snow = random.integers(10, random.integers(11, 102, places), (days, places))
    codes = np.where(random.random(snow.shape) < random.random(places) ** 2, snow, snow % 10)
    flags = random.choice([198, 201, 237, 250, 255], snow.shape)
    return np.where(random.random(snow.shape) < 1.1 * random.random(places), flags, codes).astype(
        "u1"
    )


@given(st.integers(0, 10_000), st.sampled_from([1, 3, 9, 31, 254, 255, 256, 700]))
def test_full_snow_ndsi_is_as_the_manual_defines_it(seed, days):
    codes = series(seed, days)
    found = full_snow.of_series(codes)
    assert np.array_equal(
        np.where(full_snow.is_measured(found), found, 255), plain_full_snow(codes)
    )
    assert np.array_equal(found > 100, (codes > 100).all(0))


@pytest.mark.parametrize("in_memory", [700, 10**6])
def test_a_series_on_disk_in_any_order_gives_the_same(monkeypatch, tmp_path, in_memory):
    codes = series(1, 300, 60)
    codes[::3], codes[1::9] = codes[::3] * (codes[::3] > 100), 250  # days without any snow
    monkeypatch.setattr(full_snow, "_IN_MEMORY", in_memory)
    images = np.random.default_rng(0).permutation(codes).reshape(-1, 6, 10)
    found = full_snow.of_images(images, (6, 10), tmp_path)
    assert np.array_equal(found.ravel(), full_snow.of_series(codes))
    assert full_snow.is_measured(found).sum() > 10 and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("snow", "bare_days", "expected"),
    [
        ([50] * 3, 3, 50),  # one cloudy month in a forest
        ([50] * 2, 0, 0),
        ([50] * 5, 20, 0),  # one storm in a desert
        ([50] * 20, 230, 50),
        ([50] * 20, 240, 0),  # a lowland, over years
        ([18, 11, 14, 34], 2, 0),  # a hazy coast
        ([36] * 300, 20, 0),  # a wet salt flat
        ([36] * 190 + [60] * 10, 20, 36),
        ([100] * 900, 0, 100),
    ],
)
def test_a_pixel_needs_enough_snow_by_number_and_by_share(snow, bare_days, expected):
    codes = np.uint8([*snow, *[0] * bare_days, *[250] * 40])[:, None]
    assert full_snow.of_series(codes).tolist() == [expected]
    assert full_snow.of_images(codes, (1, 1)).tolist() == [[expected]]


@given(st.integers(10, 100), st.integers(10, 100), st.integers(1, 100))
def test_the_rule_is_a_straight_line_between_its_ends(forest, bright, regional):
    codes = np.arange(256)
    expected = plain_threshold(
        np.where((codes < 10) | (codes > 100), 255, codes), forest, bright, regional
    )
    assert np.array_equal(PixelRule(forest, bright).table(regional), expected)


def test_the_real_deserts_keep_the_standard_threshold(data):
    codes = daily_codes(sorted(data.glob("western-us/ndsi/2023*")))
    found = full_snow.of_images(codes, codes.shape[1:])
    thresholds = PixelRule().table(40)[found]
    south, rockies = np.s_[480:, :], np.s_[20:120, 220:330]
    assert ((codes[:, *south] >= 10) & (codes[:, *south] < 40)).sum() > 1000
    assert (thresholds[south] < 40).sum() < 10  # of over 100,000 pixels in Mexico and Texas
    assert (thresholds[rockies] < 40).mean() > 0.5


def test_the_western_stations_are_classed_as_well_as_the_manual_says(data):
    folder = data / "western-us"
    readings = snowmap.extract(folder / "ndsi", folder / "stations.csv")
    ndsi = readings.pivot(index="date", columns="camera", values="ndsi")
    depths = pd.read_csv(folder / "depths.csv", parse_dates=["date"])
    depth = (
        depths.pivot(index="date", columns="station", values="snwd_cm").reindex_like(ndsi).values
    )
    codes = ndsi.to_numpy("u1")
    mapped = codes >= PixelRule().table(40)[full_snow.of_series(codes)]
    assert (mapped != (depth >= 3))[(codes <= 100) & ~np.isnan(depth)].mean() <= 0.02
