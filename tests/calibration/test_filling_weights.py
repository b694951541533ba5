import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize
from sklearn.metrics import brier_score_loss, recall_score

import snowmap
from snowmap.calibration import logistic
from snowmap.mapping.probability import Weights
from tests.helpers import cli, table
from tests.simulation import forest, point_study

DEFAULTS = Weights()._asdict()


def filling_of(folder, rows, more=""):
    return snowmap.calibrate(point_study(folder, rows, more)).filling


def test_a_prior_gives_the_penalised_optimum():
    random, prior = np.random.default_rng(0), np.array([1, -2, 0.5])
    design, snow = random.normal(size=(200, 3)), random.random(200) < 0.3

    def cost(weights):
        odds = design @ weights
        return (np.logaddexp(0, odds) - snow * odds).sum() + 5 * ((weights - prior) ** 2).sum()

    ours = logistic.fit(design, np.c_[~snow, snow], prior=prior, pull=10)
    assert ours == approx(minimize(cost, prior).x, abs=1e-4)


@pytest.mark.parametrize(
    ("fill", "vary"),
    [
        ("both", ""),
        ("past", "[calibration]\nvary = 'season'"),
        ("both", "[calibration]\nvary = 'pixel'"),
    ],
)
def test_the_scores_are_those_of_really_leaving_each_camera_out(tmp_path, fill, vary):
    rows, more, days = forest(5 if "pixel" in vary else 4), f"[gaps]\nfill = '{fill}'\n{vary}", []
    rows.loc[(rows["camera"] == "c0") & (rows["ndsi"] == 0) & ~rows["snow"], "ndsi"] = 30
    for camera in rows["camera"].unique():
        others = rows.assign(snow=rows["snow"].where(rows["camera"] != camera))
        found = snowmap.covariates(point_study(tmp_path / camera, others, more)).days
        days.append(found[found["camera"] == camera])
    days = pd.concat(days, ignore_index=True).assign(label=rows["snow"]).dropna(subset="snow")
    unseen, scores = days[days["age_days"] > 0], filling_of(tmp_path, rows, more)[fill]
    label, snow = unseen["label"], unseen["snow"].astype(bool)
    assert scores["used"] == "learned" and scores["unseen"]["n"] == len(unseen)
    expected = {
        "accuracy": (label == snow).mean(),
        "sensitivity": recall_score(label, snow),
        "specificity": recall_score(~label, ~snow),
        "brier": brier_score_loss(label, unseen["snow_probability"]),
        "commoner_class": 1 - label.mean(),
    }
    assert {name: scores["unseen"][name] for name in expected} == approx(expected)
    assert scores["all_days"]["brier"] == approx(
        brier_score_loss(days["label"], days["snow_probability"])
    )
    by_age = days.groupby(pd.cut(days["age_days"], [-1, 0, 1, 3, 7, 254]), observed=True)
    assert [(row["n"], row["accuracy"]) for row in scores["by_age"]] == [
        (len(part), approx((part["label"] == part["snow"]).mean())) for _, part in by_age
    ]
    top = unseen[unseen["snow_probability"] >= 0.9]
    assert scores["reliability"][-1] == approx(
        {"n": len(top), "chance": top["snow_probability"].mean(), "snow": top["label"].mean()}
    )


def test_the_usual_method_is_scored_as_pandas_would_fill(tmp_path):
    rows = forest(3)
    scores = filling_of(tmp_path, rows, "[calibration]\nthreshold = 15")["past"]["unseen"]
    seen = (rows["ndsi"] >= 15).astype(float).where(rows["ndsi"] <= 100)
    last = seen.groupby(rows["camera"]).ffill(limit=30)[seen.isna()].dropna()
    assert scores["nearest_clear_day"]["accuracy"] == approx(
        (last == rows["snow"][last.index]).mean()
    )
    gain = scores["against_nearest_clear_day"]
    assert gain["difference"] == approx(
        scores["accuracy"] - scores["nearest_clear_day"]["accuracy"]
    )
    assert 0 < gain["difference_ci"][0] < gain["difference"] < gain["difference_ci"][1]


def test_weights_that_fail_at_other_cameras_are_not_kept(tmp_path):
    rows = forest(4)
    flickers = np.random.default_rng(0).random(len(rows)) < 0.5
    rows["ndsi"] = rows["ndsi"].where(rows["ndsi"] > 100, 80 * flickers)
    # Under cloud, two cameras always show snow and two never do. So the others always mislead.
    rows["snow"] = np.where(rows["ndsi"] > 100, rows["camera"] < "c2", flickers)
    both = filling_of(tmp_path, rows)["both"]
    assert both["candidates"]["learned"]["error"] > both["candidates"]["default"]["error"]
    assert (both["used"], both["weights"]) == ("default", DEFAULTS)
    assert 1 - both["unseen"]["accuracy"] == approx(both["candidates"]["default"]["error"])
    assert "did worse when held out" in (tmp_path / "out/report.html").read_text()


def test_stations_that_nearly_always_have_snow_do_not_spread_it(tmp_path):
    rows = forest(12).query("date.dt.month in (1, 2, 3)")
    thaws = (rows["date"].dt.month == 2) & (rows["date"].dt.day <= 5) & (rows["camera"] < "c4")
    is_hidden = np.random.default_rng(0).random(len(rows)) < 0.15
    ndsi = np.where(rows["ndsi"] > 100, 250, np.where(thaws | is_hidden, 0, 60))
    rows = rows.assign(snow=~thaws, ndsi=ndsi)
    both = filling_of(tmp_path, rows, "[calibration]\nthreshold = 30")["both"]
    default, learned = both["candidates"].values()
    assert learned["error"] < default["error"] and learned["brier"] < default["brier"]
    assert both["used"] == "default"


@pytest.mark.parametrize(
    "rows", [forest(1), forest(2), forest().query("date >= '2021-04-22' or ndsi <= 100 or ~snow")]
)
def test_too_few_cameras_or_labels_keep_the_defaults(tmp_path, rows):
    rows = rows[(rows["date"] < "2021-04-22") | (rows["date"] > "2021-05-20")]
    both = filling_of(tmp_path, rows)["both"]
    assert (list(both["candidates"]), both["weights"]) == (["default"], DEFAULTS)
    page = (tmp_path / "out/report.html").read_text()
    assert "too few cameras have labels" in page
    assert ("that it has not seen, filling" in page) == (rows["camera"].nunique() > 1)


def test_nothing_is_learned_without_labels_on_unseen_days_or_without_a_series(tmp_path):
    rows = forest()
    assert filling_of(tmp_path, rows.assign(snow=rows["snow"].where(rows["ndsi"] <= 100))) is None
    assert snowmap.calibrate(rows).filling is None


def test_the_weights_move_only_with_a_calibration_and_hold_only_at_its_threshold(tmp_path):
    config, out = point_study(tmp_path, forest(), "[covariates]"), tmp_path / "out"
    assert cli("run", config)["weights"] == "learned"
    calibration, days = (out / "calibration.json").read_text(), out / "cameras/days.csv"
    estimates = table(days).drop(columns="label")
    forest(seed=1).drop(columns="ndsi").to_csv(tmp_path / "labels.csv", index=False)
    cli("run", config, "--force")
    assert (out / "calibration.json").read_text() == calibration
    assert table(days).drop(columns="label").equals(estimates)
    assert "cameras/ are of an earlier calibration" in " ".join(cli("calibrate", config)["notes"])
    cli("run", config)
    assert not table(days).drop(columns="label").equals(estimates)
    assert not any("cameras/" in note for note in cli("calibrate", config)["notes"])


def test_the_forest_towers_are_filled_as_well_as_the_manual_says(data, tmp_path):
    towers = data / "forest-towers"
    (config := tmp_path / "towers.toml").write_text(
        f"output = 'out'\n[rasters]\npaths = '{towers}/ndsi.csv'\n"
        f"[labels]\npath = '{towers}/labels_*.csv'\nsnow_from = 3"
    )
    cli("covariates", config)
    filling = json.loads((tmp_path / "out/calibration.json").read_text())["filling"]
    assert filling["folds"] == 8
    for fill, most_wrong, usual in (("both", 0.066, 0.085), ("past", 0.070, 0.094)):
        unseen = filling[fill]["unseen"]
        assert 1 - unseen["accuracy"] <= most_wrong and filling[fill]["all_days"]["brier"] <= 0.055
        assert 1 - unseen["nearest_clear_day"]["accuracy"] == approx(usual, abs=0.0015)
    days = table(tmp_path / "out/cameras/days.csv").set_index(["camera", "date"])
    labels = pd.concat(map(pd.read_csv, towers.glob("labels_*.csv"))).dropna()
    seen = labels.set_index(["camera", "date"])["snow"] >= 3
    assert len(days) == 10 * 4748 and days["label"].dropna().to_dict() == seen.to_dict()


def test_scores_for_another_reach_say_so(tmp_path):
    result = snowmap.calibrate(point_study(tmp_path, forest(3), "[gaps]\nmax_days = 2"))
    for text in (result.summary.lines["filling"], (tmp_path / "out/report.html").read_text()):
        assert "are for max_days = 30, not for your 2" in text
