import numpy as np
import pytest

from snowmap.mapping.summaries import normal, snow_frequency


@pytest.mark.parametrize(
    ("known", "seen", "percent"), [(30, 30, 40), (24, 3, 50), (23, 23, 255), (30, 2, 255)]
)
def test_a_month_needs_four_fifths_of_its_days_and_three_observations(known, seen, percent):
    days = [(np.uint8([n < 12 if n < known else 255]), np.uint8([n >= seen])) for n in range(30)]
    assert snow_frequency(days, 30).item() == percent


def test_a_normal_needs_two_years_and_half_of_them():
    years = np.array([[10, 10, 10], [20, 20, -1], [60, -1, -1], [-1, -1, -1], [-1, -1, -1]])
    assert normal(years).tolist() == [30, -1, -1]
    assert normal(years[:4]).tolist() == [30, 15, -1]
    assert normal(years[:1]).tolist() == normal(years[:0]).tolist() == [-1, -1, -1]
