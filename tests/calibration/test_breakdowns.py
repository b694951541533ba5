import numpy as np
import pandas as pd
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


def test_classes_of_snow_that_ndsi_cannot_tell_apart_do_not_look_distinct():
    random = np.random.default_rng(0)
    level = random.choice([0, 0, 0, 0, 1, 2, 3], 3000)
    ndsi = np.where(level, random.integers(50, 90, 3000), random.integers(0, 30, 3000))
    result = snowmap.calibrate(pd.DataFrame({"snow": level, "ndsi": ndsi}), snow_from=1)
    bare, *snowy = result.label_classes["each"]
    assert (bare["against_next"]["auc"], bare["against_alike"]) == (1, None)
    for own in snowy:
        inside, among = level == own["class"], level > 0
        closeness = -abs(ndsi - ndsi[inside].mean())
        expected = metrics.roc_auc_score(inside[among], closeness[among])
        assert own["auc"] > 0.8 and own["against_alike"]["auc"] == approx(expected) == approx(
            0.5, abs=0.05
        )
        assert own["ndsi_percentiles"][2] == np.median(ndsi[inside])
    both = np.isin(level, [1, 2])
    assert snowy[0]["against_next"]["auc"] == approx(
        metrics.roc_auc_score(level[both] == 2, ndsi[both])
    )


def test_every_camera_under_80_percent_is_listed_and_no_other(tmp_path):
    rows = pd.DataFrame(
        [(f"c{c}", n) for c in range(60) for n in range(20)], columns=["camera", "n"]
    )
    rows = rows.assign(snow=rows["n"] % 2, number=rows.index // 20)
    is_wrong = rows["n"] < np.select([rows["number"] < 12, rows["number"] < 20], [5, 4], 0)
    result = snowmap.calibrate(rows.assign(ndsi=70 * (rows["snow"] ^ is_wrong)), out=tmp_path)
    assert {row["camera"] for row in result.disagreeing_cameras} == {f"c{n}" for n in range(12)}
    page = (tmp_path / "report.html").read_text()
    assert "at 12 of the 60 cameras" in page and "The other 2" in page and ">c11<" in page


@pytest.mark.parametrize(
    ("values", "groups"),
    [
        ([340, 3050, 1200, -5], {"-5": 1, "340": 1, "1200": 1, "3050": 1}),
        (["3050 m", "340 m"], {"340 m": 1, "3050 m": 1}),
        (
            [0] * 82 + [*range(1, 19)],
            {"0": 82, "above 0 to under 7": 6, "7 to under 13": 6, "13 and above": 6},
        ),
        (range(20), {"below 5": 5, "5 to under 10": 5, "10 to under 15": 5, "15 and above": 5}),
    ],
)
def test_a_groups_name_says_what_it_holds_and_numbers_are_in_order(values, groups):
    rows = pd.DataFrame(
        [(v, n % 2, 70 * (n % 2)) for v in values for n in range(10)], columns=["v", "snow", "ndsi"]
    )
    found = snowmap.calibrate(rows, breakdowns=["v"]).breakdown("v")["n"] // 10
    assert list(found.items()) == list(groups.items())


def test_a_breakdown_with_one_group_is_explained(tmp_path):
    rows = simulated().rename(columns={"ndsi": "CGF_NDSI_Snow_Cover"})
    rows["Cloud_Persistence"] = rows.index % 3
    result = snowmap.calibrate(rows, breakdowns=["Cloud_Persistence"], out=tmp_path)
    assert 'no breakdown by "Cloud_Persistence"' in result.summary.notes[0]
    assert "no breakdown by Cloud_Persistence" in (tmp_path / "report.html").read_text()
