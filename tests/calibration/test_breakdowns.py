import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

import snowmap
from tests.calibration.helpers import youden
from tests.simulation import simulated


@pytest.mark.figures
def test_classes_get_curves_and_other_cuts(tmp_path):
    frame = simulated()
    frame["snow"] = np.digitize(
        frame["ndsi"] + np.random.default_rng(1).normal(0, 10, len(frame)), [25, 50, 70]
    )
    result = snowmap.calibrate(frame, snow_from=2, out=tmp_path)
    assert {row["snow_from"]: row["threshold"] for row in result.by_snow_from} == {
        level: youden(frame["ndsi"], frame["snow"] >= level) for level in (1, 2, 3)
    }
    for own in result.label_classes["each"]:
        inside = frame["snow"] == own["class"]
        assert own["auc"] == approx(
            metrics.roc_auc_score(inside, -abs(frame["ndsi"] - frame["ndsi"][inside].mean()))
        )
    assert (tmp_path / "figures/label_classes.svg").exists()


def test_the_careless_camera_is_listed_first_and_columns_break_accuracy_down():
    frame = simulated().assign(
        habitat=lambda rows: np.where(rows["camera"] < "c3", "forest", "open")
    )
    frame.loc[frame["camera"] == "c5", "snow"] ^= True
    result = snowmap.calibrate(frame, breakdowns=["Habitat"])
    assert result.disagreeing_cameras[0]["camera"] == "c5"
    expected = (
        ((frame["ndsi"] >= result.threshold) == frame["snow"]).groupby(frame["habitat"]).mean()
    )
    assert result.breakdown("Habitat")["accuracy"].to_dict() == approx(expected.to_dict())
