import numpy as np
import pytest
from pytest import approx

import snowmap
from tests.calibration.helpers import youden
from tests.helpers import cli, refusal, table
from tests.simulation import simulated


def test_scandcam_gives_the_published_figures(data, tmp_path):
    summary = cli("calibrate", data / "scandcam/data.csv", "--out", tmp_path)
    assert (summary["threshold"], summary["n"]) == (41, 8918)
    assert summary["confusion"] == {"tp": 4536, "fp": 421, "fn": 573, "tn": 3388}
    curve = table(tmp_path / "roc.csv", index_col="threshold")
    published = [[0.893326, 0.117879], [0.887845, 0.110528], [0.847915, 0.081911]]
    assert curve.loc[[40, 41, 47], ["tpr", "fpr"]].to_numpy() == approx(
        np.array(published), abs=1e-6
    )
    assert curve.loc[41, "probability"] == approx(0.66185, abs=1e-5)


def test_scandcam_agrees_with_proc(scandcam):
    assert scandcam.auc == approx(0.9429690, abs=1e-7)
    assert scandcam.auc_delong_ci == approx([0.938092, 0.947846], abs=1e-6)
    assert scandcam.partial_auc == approx(0.0680675, abs=1e-7)
    assert scandcam.threshold_ci == approx([36, 45], abs=1)
    assert scandcam.intervals["unit"] == "date"


def test_fractions_are_scored_as_maps_will_class_them():
    frame = simulated(cameras=20)
    frame["ndsi"] = (
        (frame["ndsi"] + np.random.default_rng(0).random(len(frame))).clip(0, 100).round(4)
    )
    result = snowmap.calibrate(frame)
    assert result.threshold == youden(np.floor(frame["ndsi"]), frame["snow"])
    for fitted in (result, snowmap.calibrate(frame, threshold=40.5)):
        mapped = snowmap.classify(frame["ndsi"].to_numpy(), fitted.threshold)
        assert mapped.sum() == fitted.confusion["tp"] + fitted.confusion["fp"]


def test_a_fixed_threshold_is_evaluated():
    frame = simulated()
    result = snowmap.calibrate(frame, threshold=55)
    assert result.threshold == 55 and result.best["threshold"] != 55
    assert (
        result.held_out["accuracy"]
        == result.accuracy
        == approx(((frame["ndsi"] >= 55) == frame["snow"]).mean())
    )


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (lambda f: f.assign(snow=1), [], "one class"),
        (lambda f: f.assign(snow=~f["snow"]), [], "run against NDSI"),
        (lambda f: f.assign(snow=f.index % 2), [], "no better than chance"),
        (lambda f: f.assign(snow=f["snow"] * 30), [], "snow_from"),
        (lambda f: f.assign(ndsi=250), [], "no pair is left"),
        (lambda f: f.drop(columns="snow"), [], "no snow column"),
        (lambda f: f.drop(columns="ndsi"), [], "no NDSI column"),
        (lambda f: f, ["--threshold", "0.4"], "did you mean 40"),
        (lambda f: f, ["--criterion", "cost"], "cost_ratio"),
        (lambda f: f, ["--breakdown", "nothing"], "nothing"),
        (
            lambda f: f.assign(ndsi=f["ndsi"].mask(f.index % 9 == 0, 0)),
            ["--criterion", "min_sensitivity", "--min-sensitivity", "1"],
            "Loosen",
        ),
    ],
)
def test_refusals_name_their_cause(tmp_path, change, flags, cause):
    change(simulated()).to_csv(tmp_path / "t.csv", index=False)
    assert cause in refusal("calibrate", tmp_path / "t.csv", "--out", tmp_path / "out", *flags)
    assert not (tmp_path / "out/calibration.json").exists()
