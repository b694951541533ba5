import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snowmap.mapping.fill import HALO, Filling, evidence, fill
from snowmap.mapping.hidden import hidden_pixel_test
from tests.helpers import plain_map, scene
from tests.simulation import daily_codes


def filled(codes, filling, threshold=40):
    layers = zip(*fill(evidence(codes, threshold), range(len(codes)), filling), strict=True)
    return [np.stack(layer) for layer in layers]


def cube(seed, days=14, shape=(7, 9)):
    random = np.random.default_rng(seed)
    codes = np.stack([scene(seed + n, shape) for n in range(days)])
    codes[random.random(codes.shape) < 0.06] = 237
    codes[random.random(days) < 0.4] = 250
    return codes


@given(st.integers(0, 10_000), st.booleans(), st.sampled_from([1, 2, 5, 30, 254]))
def test_filling_keeps_views_and_reaches_exactly_as_far_as_allowed(seed, two_sided, max_days):
    codes, filling = cube(seed), Filling(two_sided, max_days)
    snow, age, _ = filled(codes, filling)
    assert (snow == plain_map(codes, 40))[codes <= 100].all()
    assert ((snow == 255) == (age == 255)).all()
    for day, row, col in np.ndindex(codes.shape):
        views = [
            n for n, code in enumerate(codes[:, row, col]) if code <= 100 or code in (237, 239)
        ]
        near = min(
            (n for n in views if -max_days <= n - day <= filling.ahead),
            key=lambda n: abs(n - day),
            default=None,
        )
        assert age[day, row, col] == (
            255 if near is None or codes[near, row, col] > 100 else abs(near - day)
        )


@given(st.integers(0, 10_000), st.integers(1, 13))
def test_filling_from_the_past_never_looks_ahead(seed, days):
    codes = cube(seed)
    assert np.array_equal(
        filled(codes, Filling(False))[0][:days], filled(codes[:days], Filling(False))[0]
    )


@pytest.mark.parametrize("two_sided", [True, False])
def test_blocks_of_space_and_time_change_no_pixel(two_sided, monkeypatch):
    codes, filling = cube(3, 50, (70, 90)), Filling(two_sided, 12)
    whole = filled(codes, filling)[0]
    monkeypatch.setattr("snowmap.mapping.fill._COLUMNS", 7)
    monkeypatch.setattr("snowmap.mapping.fill._DAYS", 3)
    part = evidence(codes[8 : 30 + filling.ahead, 25 - HALO : 40 + HALO], 40)
    found = np.stack([snow for snow, _, _ in fill(part, range(12, 22), filling)])
    assert np.array_equal(found[:, HALO:-HALO], whole[20:30, 25:40])


@pytest.mark.parametrize("two_sided", [True, False])
@pytest.mark.parametrize(("before", "after"), [(0, 55), (0, 90), (85, 0), (60, 25)])
def test_a_snowfall_or_melt_seen_once_is_not_blurred(two_sided, before, after):
    days = np.uint8([before] * 12 + [after] + [250] * 4 + [after])
    snow = filled(days[:, None, None].repeat(9, 1).repeat(9, 2), Filling(two_sided))[0]
    assert (snow[12:] == (after >= 40)).all()


def test_a_change_under_cloud_falls_in_the_middle_of_the_gap():
    days = np.uint8([0] * 10 + [250] * 6 + [90] * 10)
    assert filled(days[:, None, None], Filling())[0].ravel().tolist() == [0] * 13 + [1] * 13


def test_the_longest_reach_does_not_overflow():
    days = np.uint8([100] + [250] * 400 + [100])
    assert (filled(days[:, None, None], Filling(True, 254))[0] == 1).all()


@pytest.mark.parametrize(
    ("two_sided", "usual", "goal"), [(True, 0.936, 0.15), (False, 0.931, 0.10)]
)
def test_filling_beats_the_usual_method_on_real_series(data, two_sided, usual, goal):
    january = daily_codes(sorted(data.glob("western-us/ndsi/2023*")))
    stated = hidden_pixel_test(january, [41] * 31, Filling(two_sided))
    assert 1 - stated["usual_errors"] / stated["usual_filled"] == pytest.approx(usual, abs=5e-4)
    others = hidden_pixel_test(january, [41] * 31, Filling(two_sided), range(8, 24, 3), shift=17)
    andes = daily_codes(sorted(data.glob("andes-basin/ndsi/*")))
    thirds = [
        hidden_pixel_test(andes, [41] * len(andes), Filling(two_sided), range(n, 810, 3))
        for n in (7, 8, 9)
    ]
    for score in (stated, others, {key: sum(third[key] for third in thirds) for key in stated}):
        assert score["errors"] <= (1 - goal) * score["usual_errors"]
        assert score["filled"] >= score["usual_filled"]
