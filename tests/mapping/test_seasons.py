import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from snowmap.demo.files import FIRST, LAST
from snowmap.mapping.seasons import Season, SeasonRule
from tests.simulation import season_errors


def plain_season(text, seen, rule, first_day):
    """Seasons of one pixel, written as S for snow, B for bare and U for unknown."""
    if set(text) == {"U"}:
        return [-1] * 6
    text = re.sub("(?<=S)U+(?=S)", lambda gap: "S" * len(gap[0]), text)
    runs = [
        m.span()
        for m in re.finditer(f"S([BU]{{0,{rule.max_break}}}S)*", text)
        if len(m[0]) >= rule.min_run
    ]
    if runs and rule.rule == "longest":
        runs = [max(runs, key=lambda run: run[1] - run[0])]
    on = runs[0][0] if runs and text[: runs[0][0]].endswith("B") else None
    off = runs[-1][1] if runs and text[runs[-1][1] :].startswith("B") else None

    def gap(date):
        views = [n for n, clear in enumerate(seen) if clear and date is not None]
        before, after = [n for n in views if n < date], [n for n in views if n >= date]
        return after[0] - before[-1] - 1 if before and after else -1

    return [
        *(-1 if n is None else n + first_day for n in (on, off)),
        text.count("S"),
        sum(seen),
        gap(on),
        gap(off),
    ]


@given(
    st.integers(0, 10_000),
    st.builds(
        SeasonRule, st.sampled_from(["first-last", "longest"]), st.integers(0, 4), st.integers(1, 8)
    ),
    st.integers(1, 300),
)
def test_seasons_equal_a_plain_reckoning(seed, rule, first_day):
    random = np.random.default_rng(seed)
    spells = [
        np.repeat(random.choice([0, 1, 255], 60, p=[0.4, 0.4, 0.2]), random.geometric(0.3, 60))[:60]
        for _ in range(40)
    ]
    maps = np.uint8([*spells, [255] * 60, [0] * 60, [1] * 60]).T
    seen = (random.random(maps.shape) < 0.5) & (maps != 255)
    season = Season(maps.shape[1:], rule, first_day)
    for snow, clear in zip(maps, seen, strict=True):
        season.add(snow, clear)
    texts = ["".join({0: "B", 1: "S", 255: "U"}[value] for value in pixel) for pixel in maps.T]
    expected = [
        plain_season(text, clear, rule, first_day)
        for text, clear in zip(texts, seen.T, strict=True)
    ]
    assert np.transpose(list(season.finish().values())).tolist() == expected


def test_season_dates_are_close_to_the_simulated_truth():
    errors = season_errors(FIRST, LAST.replace(year=2022), 25)
    assert np.abs(errors["snow_off"]).mean() < 2
    assert np.median(np.abs(errors["snow_on"])) <= 2
