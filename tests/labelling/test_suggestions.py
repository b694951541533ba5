"""Suggestions, and how the calibration counts those that were accepted."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import PairwiseKernel

from snowmap.labelling.questions import is_worth_asking, questions
from snowmap.labelling.suggestions import Examples, probability_of_snow
from tests.helpers import cli, table
from tests.labelling.photos import Client, iso, suggest, write_days


def test_the_model_is_scikit_learns_gaussian_process():
    random = np.random.default_rng(0)
    own, others = random.normal(size=(12, 16)), random.normal(size=(5, 16))
    day, camera = random.choice(90, 12, replace=False), np.array([0] * 12 + [1, 1, 2, 2, 2])
    measures, least = np.r_[own, others], np.array([0.1] * 10 + [0.01] * 6)
    scaled = (own - own.mean(0)) / np.sqrt(own.var(0) + least)

    def covariance(a, b, **_):
        a, b = int(a[0]), int(b[0])
        value = 0.3 * np.mean(measures[a, :10] * measures[b, :10]) + 0.3 * (camera[a] == camera[b])
        if a < 12 and b < 12:
            alike = scaled[a] * scaled[b]
            value += 0.5 * alike[:10].mean() + alike[10:].mean()
            value += 0.2 * np.exp(-abs(day[a] - day[b]) / 20)
        return value

    answered, snow = np.array([2, 5, 7, 12, 13, 14, 15, 16]), random.random(8) < 0.5
    model = GaussianProcessRegressor(
        PairwiseKernel(metric=covariance), alpha=np.where(answered < 12, 0.2, 1), optimizer=None
    ).fit(answered[:, None], 2.0 * snow - 1)
    mean, spread = model.predict(np.arange(12)[:, None], return_std=True)
    found = probability_of_snow(
        own, day, answered[:3], snow[:3], Examples(others, camera[12:], snow[3:])
    )
    assert found == pytest.approx(norm.cdf(mean / np.sqrt(spread**2 + 0.2)))


def test_suggestions_carry_over_to_other_cameras_but_not_to_infrared_days(tmp_path):
    write_days(tmp_path / "photos/A", "bbsbnssb")
    write_days(tmp_path / "photos/B", "sbs")
    text = f"camera,date,snow,cover\na,{iso(0)},no,\nA,{iso(5)},1,\n"
    text += f"A,{iso(7)},,unusable\nA,{iso(1)},,\n"
    (tmp_path / "labels.csv").write_text(text)
    summary, found = suggest(tmp_path)
    assert [row["snow"] for row in found.values()] == ["0", "1", "0", "", "1", "1", "0", "1"]
    assert found["A", iso(4)]["confidence"] == "" and summary["suggested"] == 7
    assert (
        0.5 < float(found["B", iso(0)]["confidence"]) < float(found["A", iso(6)]["confidence"]) < 1
    )
    assert (tmp_path / "labels.csv").read_text() == text


@pytest.mark.parametrize("second", ["0,bare,answered", "1,snow,accepted", ",unusable,answered"])
def test_nothing_is_suggested_without_an_answer_of_each_kind(tmp_path, second):
    write_days(tmp_path / "photos/A", "bsbs")
    first = "1,snow,answered" if "unusable" in second else "0,patchy,answered"
    (tmp_path / "labels.csv").write_text(
        f"camera,date,snow,cover,source\nA,{iso(0)},{first}\nA,{iso(1)},{second}\n"
    )
    summary, found = suggest(tmp_path)
    assert [row["snow"] for row in found.values()] == ["", ""]
    assert "Nothing could be suggested" in summary["notes"][0]


def test_the_least_certain_days_are_asked_about_first():
    dates = list("abcdefghi")
    assert questions(dates, set(dates) - {"c"}, {}) == ["g", "b"]
    assert questions(dates, set("abcd"), {"a": 0.9, "b": 0.45, "c": 0.2}) == list("bcad")
    assert is_worth_asking(20, {"a": 0.45}) and not is_worth_asking(20, {"a": 0.05})


def test_many_answers_are_thinned_over_the_whole_winter(tmp_path, monkeypatch):
    monkeypatch.setattr("snowmap.labelling.study._MOST_OWN_ANSWERS", 2)
    write_days(tmp_path / "photos/A", "bbsssb")
    answers = "".join(f"A,{iso(n)},{n // 2}\n" for n in range(4))
    (tmp_path / "labels.csv").write_text(f"camera,date,snow\n{answers}")
    assert [row["snow"] for row in suggest(tmp_path)[1].values()] == ["1", "0"]


def test_the_page_returns_to_its_camera_and_suggests_only_once_it_has_seen_all(tmp_path):
    for camera in "ABC":
        write_days(tmp_path / "photos" / camera, "bsbs")
    client = Client(tmp_path)
    for camera, covers in (1, {0: "snow"}), (2, {0: "bare"}), (1, {0: "bare"}):
        client.answer(covers, camera)
    assert Client(tmp_path).ask("start").json == 1
    client.answer({1: "snow"}, 1)
    for number in 4, 5, 6:
        client.ask(f"thumbnails/{number}")
    assert not any(day["suggestion"] for day in client.view(1)["days"])


def test_the_page_asks_for_ten_answers_and_suggests_after_each(tmp_path):
    write_days(tmp_path / "photos/A", kinds := "bbbbbbbbssssssbb")
    client = Client(tmp_path)
    assert client.view()["toExamine"] == 16
    client.ask("cameras/0/examine", "POST")
    dates = [iso(n) for n in range(16)]
    for _ in range(10):
        view = client.view()
        assert view["asks"]
        number = dates.index(view["questions"][0])
        client.answer({number: "snow" if kinds[number] == "s" else "bare"})
    view = client.view()
    assert "".join((day["cover"] or day["suggestion"])[0] for day in view["days"]) == kinds
    assert not view["asks"] and len(table(client.path)) == 10


def test_ten_answers_a_camera_suggest_real_seasons(tmp_path, data):
    truth = pd.read_csv(data / "photos/seasons.csv", index_col=["camera", "date"])["snow"]
    answered = [
        own.index[n * len(own) // 8] for _, own in truth.groupby("camera") for n in (1, 3, 5, 7)
    ]
    for _ in range(3):
        truth[answered].to_csv(tmp_path / "labels.csv")
        suggest(tmp_path, photos=data / "photos/seasons")
        found = pd.read_csv(tmp_path / "labels.suggested.csv", index_col=["camera", "date"])
        answered += list(found.sort_values("confidence").groupby("camera").head(3).index)
    assert len(found) == 353 and (found["snow"] == truth[found.index]).mean() >= 0.98


def test_the_report_counts_accepted_suggestions_even_from_pairs_csv(tmp_path):
    number = np.arange(60)
    labels = pd.DataFrame({"camera": number % 3, "date": list(map(iso, range(60)))}).assign(
        snow=number % 2,
        ndsi=np.where(number < 6, 250, number % 2 * 50 + number % 7),
        source=np.where(number % 4, "answered", "Accepted"),
    )
    labels.to_csv(tmp_path / "labels.csv", index=False)
    cli("calibrate", tmp_path / "labels.csv", "--out", tmp_path / "first")
    report = (tmp_path / "first/report.html").read_text()
    assert "Accepted suggestions make up 15 of the 60 labels, and 13 of the 54 pairs" in report
    assert "Of the 60 labels, 15 (and 13 of the pairs) were accepted suggestions" in report
    cli("calibrate", tmp_path / "first/pairs.csv", "--out", tmp_path / "again")
    assert json.loads((tmp_path / "again/calibration.json").read_text())["labels"]["accepted"] == 13
    labels.drop(columns="source").to_csv(tmp_path / "labels.csv", index=False)
    cli("calibrate", tmp_path / "labels.csv", "--out", tmp_path / "first")
    assert "suggestion" not in (tmp_path / "first/report.html").read_text()


def test_a_file_of_suggestions_is_used_only_if_it_is_named_and_is_then_counted(region):
    sections = region.add(*range(6)).ground(range(6))
    labels = table(region.folder / "labels.csv")
    labels[:50].to_csv(region.folder / "labels.csv", index=False)
    suggested = labels[50:].assign(snow=labels["snow"].where(labels.index < 70), confidence=0.9)
    suggested.to_csv(region.folder / "labels.suggested.csv", index=False)
    for path, counts in (
        ("'labels*.csv'", (50, 0)),
        ("['labels.csv', 'labels.suggested.csv']", (72, 20)),
    ):
        cli("calibrate", region.settings(sections.replace("'labels.csv'", path), threshold=None))
        found = json.loads((region.out / "calibration.json").read_text())["labels"]
        assert (found["rows"], found["accepted"]) == counts
