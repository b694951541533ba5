import pytest

import snowmap
from tests.simulation import coverage, simulated


@pytest.mark.parametrize("seed", range(12))
def test_every_interval_holds_its_estimate(seed):
    frame = simulated(cameras=2 + 2 * seed, days=20 + 10 * seed, seed=seed)
    if seed % 2:
        frame["snow"] = (frame["ndsi"] >= 40) ^ (frame.index < seed // 4)

    def intervals(part):
        for key, value in part.items():
            if isinstance(value, dict):
                yield from intervals(value)
            elif key.endswith("_ci") and part.get(key[:-3]) is not None:
                yield key, value[0], part[key[:-3]], value[1]

    found = list(intervals(snowmap.calibrate(frame, settings={"draws": 200}).document))
    assert len(found) > 30 and [own for own in found if not own[1] <= own[2] <= own[3]] == []


def test_perfect_agreement_does_not_claim_certainty():
    frame = simulated().assign(snow=lambda rows: rows["ndsi"] >= 40)
    result = snowmap.calibrate(frame)
    assert result.accuracy == 1 and result.accuracy_ci[0] < 0.99


@pytest.mark.parametrize("cameras", [5, 10, 40])
def test_the_accuracy_interval_covers_the_truth(cameras):
    ours, by_rows = coverage(cameras, 600)
    assert 0.92 <= ours <= 0.98
    assert by_rows < 0.8
