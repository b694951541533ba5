import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from snowmap.mapping.areas import age_counts
from snowmap.mapping.surface import Runs, Surface


@given(st.integers(1, 40), st.integers(1, 70), st.integers(0, 2), st.integers(0, 30))
def test_areas_counts_and_sums_equal_a_plain_loop(height, width, km2_axes, run_count):
    random, shape = np.random.default_rng(height * width), (height, width)
    km2 = np.array(random.choice([0.2, 0.3], [(), (height, 1), shape][km2_axes]))
    runs = Runs(
        *np.sort(random.integers(height * width + 1, size=(2, run_count)), 0), np.arange(run_count)
    )
    age = random.choice(np.uint8([0, 1, 3, 255]), shape)
    surface = Surface.of(shape, km2, runs, run_count + 1)
    for zone, (start, stop) in enumerate([*zip(runs.start, runs.stop, strict=True), (0, 0)]):
        inside = np.isin(np.arange(age.size), range(start, stop)).reshape(shape)
        assert surface.areas([age < 2])[zone] == approx((km2 * (inside & (age < 2))).sum())
        assert surface.sums([age])[zone] == age[inside].sum()
        expected = [(age[inside] == days).sum() for days in range(6)]
        assert age_counts(age, surface, 5)[zone].tolist() == expected
