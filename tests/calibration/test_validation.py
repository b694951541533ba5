import pandas as pd
from pytest import approx

import snowmap
from tests.calibration.helpers import youden
from tests.simulation import simulated


def test_scandcam_held_out_and_baselines(scandcam):
    assert (scandcam.held_out["by"], scandcam.held_out["accuracy"]) == (
        "snow year",
        approx(0.886, abs=5e-4),
    )
    accuracy = {name: rule["accuracy"] for name, rule in scandcam.baselines.items()}
    assert [accuracy["fixed_10"], accuracy["fixed_40"]] == approx([0.8466, 0.8885], abs=5e-5)
    assert accuracy["commoner_class"] == approx(5109 / 8918)
    assert accuracy["date_alone"] == approx(0.872, abs=1e-3)
    months = snowmap.calibrate(scandcam.pairs).breakdown("month")
    assert months.loc["November", "accuracy"] == approx(0.717, abs=5e-4)
    assert list(scandcam.breakdown("winter")["own_threshold"]) == [59, 45, 31]


def test_a_claim_about_unseen_winters_has_an_interval_over_winters(scandcam):
    held = scandcam.held_out
    assert (held["unit"], held["units"]) == ("snow year", 3)
    assert held["accuracy_ci"] == approx([0.69, 0.96], abs=0.006)


def test_each_held_out_interval_is_over_its_folds():
    by = snowmap.calibrate(simulated()).held_out_by
    assert {name: own["units"] for name, own in by.items()} == {"camera": 8, "snow year": 2}


def test_held_out_accuracy_equals_a_plain_loop():
    frame = simulated()
    result = snowmap.calibrate(frame)
    for by, fold in {
        "camera": frame["camera"],
        "snow year": (frame["date"] - pd.DateOffset(months=8)).dt.year,
    }.items():
        right = sum(
            (
                (own["ndsi"] >= youden(frame["ndsi"][fold != name], frame["snow"][fold != name]))
                == own["snow"]
            ).sum()
            for name, own in frame.groupby(fold)
        )
        assert result.held_out_by[by]["accuracy"] == approx(right / len(frame))
    assert result.held_out["by"] == "camera"


def test_one_camera_in_one_winter_is_held_out_by_blocks_of_dates():
    result = snowmap.calibrate(simulated(cameras=1, days=70))
    assert (result.held_out["by"], result.intervals["unit"]) == ("block of dates", "date")
    assert "too narrow" in result._repr_html_()
