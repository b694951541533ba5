import re
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from snowmap.common.years import YearExtent
from snowmap.demo.files import FIRST, LAST
from snowmap.mapping.seasons import FilledDay, Season, SeasonRule, season_layers
from tests.simulation import season_errors

LETTERS = {0: "B", 1: "S", 2: "W", 255: "U"}
YEAR = YearExtent(date(2021, 9, 1), date(2021, 9, 1), date(2022, 8, 31))


def plain_season(text, seen, rule, first_day):
    """Seasons of one pixel, written as S for snow, B for bare, W for water, U for unknown."""
    if set(text) <= {"U", "W"}:
        return [-1] * 6
    text = re.sub("(?<=S)U+(?=S)", lambda gap: "S" * len(gap[0]), text)
    runs = [
        m.span()
        for m in re.finditer(f"S([BUW]{{0,{rule.max_break}}}S)*", text)
        if len(m[0]) >= rule.min_run
    ]
    if runs and rule.rule == "longest":
        runs = [max(runs, key=lambda run: run[1] - run[0])]
    on = runs[0][0] if runs and text[: runs[0][0]].endswith("B") else None
    off = runs[-1][1] if runs and text[runs[-1][1] :].startswith("B") else None

    def gap(date):
        observations = [n for n, clear in enumerate(seen) if clear and date is not None]
        before, after = (
            [n for n in observations if n < date],
            [n for n in observations if n >= date],
        )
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
        np.repeat(
            random.choice([0, 1, 2, 255], 60, p=[0.35, 0.4, 0.05, 0.2]), random.geometric(0.3, 60)
        )[:60]
        for _ in range(40)
    ]
    maps = np.uint8([*spells, [255] * 60, [0] * 60, [1] * 60, [2] * 60]).T
    seen = (random.random(maps.shape) < 0.5) & (maps < 2)
    season = Season(maps.shape[1:], rule, first_day)
    for snow, clear in zip(maps, seen, strict=True):
        season.add(snow, clear)
    texts = ["".join(LETTERS[value] for value in pixel) for pixel in maps.T]
    expected = [
        plain_season(text, clear, rule, first_day)
        for text, clear in zip(texts, seen.T, strict=True)
    ]
    assert np.transpose(list(season.finish().values())).tolist() == expected


def plain_holes(text):
    """The spans of the holes, in a northern year."""
    for gap in re.finditer("U+", text):
        start, stop = gap.span()
        snowy_sides = (text[:start][-1:] + text[stop:][:1]).count("S")
        months = [(YEAR.start + timedelta(n)).month for n in range(start, stop)]
        if [sum(not 6 <= m <= 9 for m in months) >= 10, True, len(months) > 150][snowy_sides]:
            yield start, stop


@given(st.integers(0, 10_000), st.sampled_from(["first-last", "longest"]))
def test_a_whole_year_gives_only_what_its_holes_cannot_change(seed, name):
    random, rule = np.random.default_rng(seed), SeasonRule(name, max_break=0)
    values = random.choice([0, 1, 2, 255], (30, 365), p=[0.5, 0.3, 0.05, 0.15])
    maps = np.uint8([row.repeat(random.geometric(0.03, 365))[:365] for row in values]).T
    days = [FilledDay(np.where(day == 2, np.uint8(255), day), day < 2, day == 2) for day in maps]
    layers = season_layers(days, (30,), YEAR, rule, (6, 7, 8, 9))
    for pixel, (on, off, count) in zip(
        maps.T, np.transpose(list(layers.values())[:3]), strict=True
    ):
        text = "".join(map(LETTERS.get, pixel))
        holes = list(plain_holes(text))
        if not holes:
            assert [on, off, count] == plain_season(text, pixel < 2, rule, 1)[:3]
            continue
        assert count == -1
        for hidden in "SB":  # whatever the holes hide, a date that is given is right
            for start, stop in holes:
                text = text[:start] + hidden * (stop - start) + text[stop:]
            true_on, true_off, *_ = plain_season(text, pixel < 2, rule, 1)
            assert on in (-1, true_on) and off in (-1, true_off)


@pytest.mark.parametrize(("unknown", "count"), [(150, 170), (151, -1)])
def test_snow_on_both_sides_bridges_no_more_than_a_polar_night(unknown, count):
    maps = np.uint8([0] * 30 + [1] * 10 + [255] * unknown + [1] * 10 + [0] * 200)[:365, None]
    days = [FilledDay(day, day < 2, day == 2) for day in maps]
    assert season_layers(days, (1,), YEAR, SeasonRule(), (6, 7, 8, 9))["snow_days"] == count


def test_season_dates_are_close_to_the_simulated_truth():
    errors = season_errors(FIRST, LAST.replace(year=2022), 25)
    assert np.abs(errors["snow_off"]).mean() < 2
    assert np.median(np.abs(errors["snow_on"])) <= 2
