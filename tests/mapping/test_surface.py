import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from snowmap.mapping.areas import age_counts
from snowmap.mapping.surface import Surface


@given(st.integers(1, 40), st.integers(1, 70), st.integers(0, 2), st.booleans())
def test_areas_counts_and_sums_equal_a_plain_loop(height, width, km2_axes, has_zones):
    random, shape = np.random.default_rng(height * width), (height, width)
    km2 = np.array(random.choice([0.2, 0.3], [(), (height, 1), shape][km2_axes]))
    patches = np.sort(random.integers(4, size=shape)) if has_zones else np.array(0)
    age = random.choice(np.uint8([0, 1, 3, 255]), shape)
    surface = Surface.of(shape, km2, patches, 5)
    for patch in range(5):
        inside = np.broadcast_to(patches == patch, shape)
        assert surface.areas([age < 2])[patch] == approx((km2 * (inside & (age < 2))).sum())
        assert surface.sums([age])[patch] == age[inside].sum()
        expected = [(age[inside] == days).sum() for days in range(6)]
        assert age_counts(age, surface, 5)[patch].tolist() == expected
