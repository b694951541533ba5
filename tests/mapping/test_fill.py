from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snowmap.mapping.fill import Filling, fill_maps, fill_places
from snowmap.mapping.hidden_pixels import hidden_pixel_test
from snowmap.mapping.observations import evidence
from snowmap.mapping.predictors import HALO
from snowmap.mapping.probability import Weights
from tests.helpers import plain_map, scene
from tests.mapping.reference import plain_filling
from tests.simulation import daily_codes

START = date(2021, 12, 20)
LEARNED = Weights(0.9, 1.2, 2.7, 0.4, -0.6, 1.2, 1.4, 0.6)


def forest(shape):
    return np.full(shape, 55, np.uint8)


def filled(codes, filling, threshold=40, full_snow=None):
    """Snow, age and, if asked for, probability."""
    whole = slice(0, len(codes)), slice(0, codes.shape[1])
    full_snow = forest(codes.shape[1:]) if full_snow is None else full_snow
    days = list(fill_maps(evidence(codes, threshold), full_snow, START, *whole, filling))
    names = ("snow", "age", "probability")[: 2 + filling.probability]
    return np.array([[getattr(day, name) for day in days] for name in names])


def cube(seed, days=14, shape=(7, 9)):
    random = np.random.default_rng(seed)
    codes = np.stack([scene(seed + n, shape) for n in range(days)])
    codes[random.random(codes.shape) < 0.06] = 237
    codes[random.random(days) < 0.4] = 250
    return codes


def assert_as_defined(found, reference):
    snow, age, probability, odds = reference
    blank, is_clear_cut = np.isnan(snow), np.abs(odds) > 1e-4
    assert (found[:, blank] == 255).all()
    assert np.array_equal(found[1][~blank], age[~blank])
    assert np.array_equal(found[0][is_clear_cut], snow[is_clear_cut])
    assert np.abs(found[2] - probability)[is_clear_cut].max(initial=0) < 0.51


@pytest.mark.parametrize("shape", [(5, 30), (30, 5)])
@pytest.mark.parametrize(
    ("filling", "threshold"),
    [
        (Filling(True, 30, LEARNED, ground="forest"), 40),
        (Filling(False, 30), 13),
        (Filling(True, 3), 70),
    ],
)
def test_maps_are_filled_as_the_manual_defines_it(shape, filling, threshold):
    codes = cube(threshold, 36, shape)
    codes[8:22, :2] = 250
    found = filled(codes, replace(filling, probability=True), threshold)
    reference = plain_filling(codes, START, threshold, filling.weights, *filling.reach)
    assert_as_defined(found, reference)
    assert np.array_equal(filled(codes, filling, threshold), found[:2])


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.booleans(), st.sampled_from([1, 2, 5, 30, 254]))
def test_series_are_filled_as_the_manual_defines_it(seed, two_sided, max_days):
    codes, filling = cube(seed, 60, (1, 9)), Filling(two_sided, max_days, LEARNED, ground="forest")
    found = fill_places(evidence(codes[:, 0], 40), forest(9), START, slice(0, 60), filling)
    reference = plain_filling(codes, START, 40, LEARNED, *filling.reach, neighbours=False)
    assert_as_defined(found, reference[:, :, 0])


@given(st.integers(0, 10_000), st.booleans(), st.integers(1, 100))
def test_a_seen_pixel_keeps_its_class_and_every_class_follows_its_probability(
    seed, both, threshold
):
    codes = cube(seed)
    snow, age, probability = filled(codes, Filling(both, 3, LEARNED, True, "forest"), threshold)
    assert (snow == plain_map(codes, threshold))[codes <= 100].all()
    assert np.array_equal(age == 0, codes <= 100)
    assert np.array_equal(snow, np.where(probability == 255, 255, probability >= 50))


@given(st.integers(0, 10_000), st.booleans(), st.integers(1, 9))
def test_no_day_out_of_reach_has_a_say(seed, two_sided, max_days):
    codes, others = cube(seed, 25), cube(seed + 50, 25)
    filling = Filling(two_sided, max_days, LEARNED, True, "forest")
    in_reach = slice(12 - max_days, 13 + max_days * two_sided)
    others[in_reach] = codes[in_reach]
    assert np.array_equal(filled(codes, filling)[:, 12], filled(others, filling)[:, 12])


@pytest.mark.parametrize(("ground", "alike"), [("forest", [10, 71]), ("open", [72, 100])])
def test_learned_weights_apply_only_to_their_own_ground(ground, alike):
    codes, full_snow = cube(1, 36, (5, 12)), np.tile(np.uint8([0, 10, 71, 72, 100, 250]), (5, 2))
    found = filled(codes, Filling(True, 30, LEARNED, True, ground), full_snow=full_snow)
    learned, default = (plain_filling(codes, START, 40, w, 30, 30) for w in (LEARNED, Weights()))
    assert_as_defined(found, np.where(np.isin(full_snow, alike), learned, default))


@pytest.mark.parametrize("two_sided", [True, False])
def test_blocks_of_space_and_time_change_no_pixel(two_sided, monkeypatch):
    codes, filling = cube(3, 50, (70, 90)), Filling(two_sided, 12, LEARNED, True, "forest")
    ground = (
        np.random.default_rng(0).choice(np.uint8([0, 55, 85]), (7, 9)).repeat(10, 0).repeat(10, 1)
    )
    whole = filled(codes, filling, full_snow=ground)
    square = evidence(codes[:, None, 30 - HALO : 31 + HALO, 50 - HALO : 51 + HALO], 40)
    assert np.array_equal(
        fill_places(square, ground[30, 50:51], START, slice(5, 45), filling),
        whole[:, 5:45, 30, 50:51],
    )
    monkeypatch.setattr("snowmap.mapping.fill.BLOCK_ROWS", 11)
    monkeypatch.setattr("snowmap.mapping.fill._BLOCK_COLS", 11)
    monkeypatch.setattr("snowmap.mapping.fill._BLOCK_DAYS", 4)
    monkeypatch.setattr("snowmap.mapping.predictors._STEP_PIXELS", 1)
    part = evidence(codes[8 : 30 + filling.reach.after, 25 - HALO : 40 + HALO], 40)
    ground = ground[25 - HALO : 40 + HALO]
    days = fill_maps(
        part, ground, START + timedelta(8), slice(12, 22), slice(HALO, HALO + 15), filling
    )
    found = [[day.snow, day.age, day.probability] for day in days]
    assert np.array_equal(np.swapaxes(found, 0, 1), whole[:, 20:30, 25:40])


@pytest.mark.parametrize("two_sided", [True, False])
@pytest.mark.parametrize(("lean", "ndsi"), [(50, 0), (50, 39), (-50, 90), (-50, 40)])
def test_no_weights_or_neighbours_overrule_observations_that_agree(two_sided, lean, ndsi):
    codes = cube(5, 120, (9, 9))
    codes[:, 4, 4] = np.where(np.random.default_rng(0).random(120) < 0.2, ndsi, 250)
    snow = filled(codes, Filling(two_sided, 30, Weights(gap=lean, constant=lean), ground="forest"))[
        0, :, 4, 4
    ]
    assert set(snow) - {255} == {ndsi >= 40}


@pytest.mark.parametrize(("lean", "plain", "stray"), [(50, 0, 90), (-50, 90, 0)])
def test_one_stray_view_does_not_let_the_season_take_over(lean, plain, stray):
    days = np.uint8([plain, 250] * 40)
    days[40] = stray
    snow = filled(days[:, None, None], Filling(weights=Weights(constant=lean), ground="forest"))[
        0
    ].ravel()
    assert (np.delete(snow, range(39, 42)) == (plain >= 40)).all()


@pytest.mark.parametrize("two_sided", [True, False])
@pytest.mark.parametrize(("before", "after"), [(0, 70), (0, 90), (85, 0), (60, 15)])
def test_a_snowfall_or_melt_seen_once_is_not_blurred(two_sided, before, after):
    days = np.uint8([before] * 12 + [250, 250, after] + [250] * 4 + [after])
    snow = filled(days[:, None, None].repeat(9, 1).repeat(9, 2), Filling(two_sided))[0]
    assert (snow[14:] == (after >= 40)).all()


@pytest.mark.parametrize("half", [3, 28])
def test_a_change_under_cloud_falls_in_the_middle_of_the_gap(half):
    days = np.uint8([0] * 10 + [250] * 2 * half + [90] * 10)
    snow = filled(days[:, None, None], Filling())[0].ravel()
    assert snow.tolist() == [0] * (10 + half) + [1] * (10 + half)


def test_the_longest_reach_does_not_overflow():
    days = np.uint8([100] + [250] * 400 + [100] * 2500 + [250])
    snow, age = filled(days[:, None, None], Filling(True, 254))
    assert (snow == 1).all() and age.max() == 200


def test_the_hidden_pixel_test_counts_both_methods():
    codes = np.uint8([90] * 6 + [0, 90, 90] + [250] * 3)[:, None, None]
    scores = hidden_pixel_test(codes, forest((1, 1)), START, [40] * 12, Filling(), [7], shift=3)
    assert scores._asdict() == {
        "hidden": 1,
        "filled": 1,
        "errors": 0,
        "usual_filled": 1,
        "usual_errors": 1,
    }


@pytest.mark.parametrize(
    ("two_sided", "usual", "goal"), [(True, 0.936, 0.15), (False, 0.931, 0.10)]
)
def test_filling_beats_the_usual_method_on_real_series(data, two_sided, usual, goal):
    def test(codes, *how):
        ground = forest(codes.shape[1:])
        return hidden_pixel_test(codes, ground, START, [41] * len(codes), Filling(two_sided), *how)

    january = daily_codes(sorted(data.glob("western-us/ndsi/2023*")))
    stated = test(january)
    assert 1 - stated.usual_errors / stated.usual_filled == pytest.approx(usual, abs=5e-4)
    andes = daily_codes(sorted(data.glob("andes-basin/ndsi/*")))
    thirds = [test(andes, range(n, 810, 3)) for n in (7, 8, 9)]
    for score in (stated, test(january, range(8, 24, 3), 17), *thirds):
        assert score.errors <= (1 - goal) * score.usual_errors
        assert score.filled >= score.usual_filled


def test_neighbours_that_read_bare_for_a_day_do_not_melt_a_hidden_pixel():
    codes = np.full((21, 30, 30), 50, np.uint8)
    codes[:6], codes[10] = 0, 0
    codes[9:12, 15, 15] = 250
    assert filled(codes, Filling())[0, 9:12, 15, 15].tolist() == [1, 1, 1]
