import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import snowmap
from snowmap.calibration import roc
from snowmap.calibration.counts import Scores
from snowmap.calibration.criteria import Criterion
from snowmap.calibration.logistic import Logistic
from snowmap.calibration.measures import Confusion
from tests.helpers import cli, refusal, table, write_tif
from tests.simulation import correlated_cameras, coverage

tied_scores = st.lists(st.tuples(st.integers(0, 12), st.booleans()), min_size=4, max_size=80)


def columns(rows):
    score, snow = map(np.array, zip(*rows, strict=True))
    assume(snow.any() and not snow.all() and score.any())
    return score * 7.5, snow


def simulated(cameras=8, days=120, seed=0):
    pairs = correlated_cameras(np.random.default_rng(seed), cameras, days)
    dates = np.tile(pd.date_range("2020-10-01", periods=days, freq="4D"), cameras)
    return pd.DataFrame(
        {
            "camera": [f"c{n}" for n in pairs.camera],
            "date": dates,
            "snow": pairs.snow,
            "ndsi": pairs.ndsi,
        }
    )


def youden(ndsi, snow):
    fpr, tpr, cuts = metrics.roc_curve(snow, ndsi, drop_intermediate=False)
    return min(
        (c for c in cuts if 0 < c <= 100), key=lambda c: (-round((tpr - fpr)[cuts == c][0], 10), c)
    )


@pytest.fixture(scope="module")
def scandcam(data):
    return snowmap.calibrate(data / "scandcam/data.csv", settings={"vary": "season"})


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


def test_seasonal_thresholds_equal_a_plain_loop(scandcam):
    pairs, year = scandcam.pairs, pd.date_range("2000-01-01", "2000-12-31")
    number = (pairs["date"] + pd.DateOffset(year=2000)).dt.day_of_year
    angle = 2 * np.pi * year.day_of_year / 365.25
    waves = pd.DataFrame({"sin": np.sin(angle), "cos": np.cos(angle)}, year.day_of_year)
    design = np.c_[waves.loc[number], pairs["ndsi"]]
    winter, month = (pairs["date"] - pd.DateOffset(months=8)).dt.year, pairs["date"].dt.month
    right = np.zeros(2)
    for held in (winter == name for name in winter.unique()):
        ndsi, snow = pairs["ndsi"][~held], pairs["snow"][~held]
        fit = LogisticRegression(C=1e12, tol=1e-10, max_iter=1000).fit(design[~held], snow)
        even = -(fit.intercept_[0] + waves @ fit.coef_[0, :2]) / fit.coef_[0, 2]
        enough = snow.groupby(month[~held]).sum().loc[lambda n: n >= 20].index
        steps = even.where(year.month.isin(enough), youden(ndsi, snow)).clip(10, 100).drop(60)
        smooth = pd.concat([steps] * 3).rolling(31, center=True).mean().iloc[365:730]
        ours = np.ceil(smooth.round(6)).reindex(year.day_of_year).ffill()
        right += [
            ((pairs["ndsi"][held] >= cuts[number[held]].to_numpy()) == pairs["snow"][held]).sum()
            for cuts in (even.clip(1, 100), ours)
        ]
    assert right[0] / len(pairs) == approx(0.895, abs=1e-3)  # the reference, which is not smoothed
    assert scandcam.varying["held_out"]["accuracy"] == approx(right[1] / len(pairs))
    assert scandcam.varying["by_day"][190] == 41  # July has no labels


@pytest.mark.parametrize("seed", range(4))
def test_seasonal_thresholds_are_smooth_and_the_months_show_them(seed):
    frame = simulated(days=180, seed=seed)
    winter = frame["date"].dt.month.isin([12, 1, 2])
    frame["snow"] = frame["ndsi"] >= np.where(winter, 10, 75)
    frame = frame[frame["date"].dt.month != 3 + seed]
    result = snowmap.calibrate(frame, settings={"vary": "season"})
    days = pd.date_range("2019-01-01", "2021-01-01")
    cuts = pd.Series([result.thresholds.on(day.date()) for day in days], days)
    assert cuts.diff().abs().max() <= 3 and np.ptp(cuts) > 30
    months = result.breakdown("month")
    ranges = cuts.groupby(days.month_name()).agg(lambda own: [own.min(), own.max()])
    assert months["thresholds"].to_dict() == ranges[months.index].to_dict()
    mapped = frame["ndsi"] >= [result.thresholds.on(day.date()) for day in frame["date"]]
    right = (mapped == frame["snow"]).groupby(frame["date"].dt.month_name()).mean()
    assert months["accuracy"].to_dict() == approx(right.to_dict())


def test_a_claim_about_unseen_winters_has_an_interval_over_winters(scandcam):
    held = scandcam.held_out
    assert (held["unit"], held["units"]) == ("snow year", 3)
    assert held["accuracy_ci"] == approx([0.69, 0.96], abs=0.006)


def test_each_held_out_interval_is_over_its_folds():
    by = snowmap.calibrate(simulated()).held_out_by
    assert {name: own["units"] for name, own in by.items()} == {"camera": 8, "snow year": 2}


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


@pytest.mark.parametrize("source", ["positions", "series", "point table", "rasters"])
def test_cameras_in_one_pixel_are_one_unit(region, source):
    five = simulated(cameras=5, days=40).assign(ndsi=lambda rows: rows["ndsi"].round())
    five["ndsi"] = five["ndsi"].mask(five["ndsi"] < 10, 0)
    five["date"] = np.tile(pd.date_range("2021-01-01", periods=40), 5)
    place = five["camera"].str[1].astype(int)
    five = five.assign(lon=10.001 + 0.03 * place, lat=60.985)
    # On the rasters they stand 50 m apart, which only the pixel makes one.
    step = 0.001 if source == "rasters" else 0.0001
    copies = pd.concat(
        five.assign(camera=five["camera"] + f"-{n}", lon=five["lon"] + n * step) for n in range(8)
    )

    def calibrated(frame, output):
        if source == "series":
            return snowmap.calibrate(frame.drop(columns=["lon", "lat"]))
        if source == "point table":
            return snowmap.calibrate(frame[["camera", "date", "snow"]], ndsi=frame)
        if source == "positions":
            return snowmap.calibrate(frame)
        frame.drop(columns="ndsi").to_csv(region.folder / "labels.csv", index=False)
        config = region.settings("[labels]\npath = 'labels.csv'", None, output=output)
        return snowmap.calibrate(config)

    for n, (_, own) in enumerate(five.groupby("date") if source == "rasters" else ()):
        write_tif(region.raster(n), np.uint8([[250] * 15, own["ndsi"].repeat(3)]))
    few, many = calibrated(five, "few"), calibrated(copies, "many")
    assert (many.cameras, many.intervals["units"], many.held_out["folds"]) == (40, 5, 5)
    assert many.threshold_ci == few.threshold_ci
    assert many.held_out["accuracy_ci"] == approx(few.held_out["accuracy_ci"])
    assert many.baselines["fixed_40"]["difference_ci"] == approx(
        few.baselines["fixed_40"]["difference_ci"]
    )
    assert "40 cameras count as 5 groups" in many._repr_html_()


def test_positions_alone_show_a_shared_pixel():
    frame = simulated(cameras=4)
    # The first two are 110 m apart, around the centre of a MODIS pixel.
    lat = frame["camera"].map({"c0": 60.0016, "c1": 60.0026, "c2": 60.0062, "c3": 61})
    assert snowmap.calibrate(frame.assign(lon=0.004, lat=lat)).intervals["units"] == 3
    # These are 10 m apart, on either side of the edge of a tile.
    lat = frame["camera"].map({"c0": 59.99995, "c1": 60.00005, "c2": 60.5, "c3": 61})
    assert snowmap.calibrate(frame.assign(lon=0.004, lat=lat)).intervals["units"] == 3


@pytest.mark.parametrize(
    "notation",
    [
        "{lat:.5f}, {lon:.5f}",
        "{lat:.2f}N {lon:.2f}E",
        "{lat:.4f},{lon:.4f}",
        "POINT ({lon:.1f} {lat:.1f})",
        "by the lake ({lat:.4f})",
        "61°14'{n}\" N",
        "61 14 0{n} N",
        "32V 61234{n} 678901{n}",
        "32VNM1234{n}5678{n}",
        "{lat:.5f}",
        "{lon:.2f}",
    ],
)
def test_a_breakdown_by_positions_under_another_name_is_refused(notation):
    frame = simulated()
    n = frame["camera"].str[1].astype(int)
    frame = frame.assign(lon=10.4321 + n / 7, lat=61.2345 + n / 9)
    frame["where"] = [
        notation.format(lon=lon, lat=lat, n=k)
        for lon, lat, k in zip(frame["lon"], frame["lat"], n, strict=True)
    ]
    with pytest.raises(snowmap.ConfigError, match="positions"):
        snowmap.calibrate(frame, breakdowns=["where"])


def test_no_position_is_repeated_from_numbers_or_ids(tmp_path):
    frame = simulated()
    n = frame["camera"].str[1].astype(int)
    frame = frame.assign(
        camera="61.2345" + n.astype(str) + "_10.4321",
        utm=612340 + 1111 * n,
        gps=61.2345 + n / 9,
        grid="SU 1234" + n.astype(str) + " 67890",
        band=np.where(n < 4, "1,000-1,500 m", "0.25-0.50"),
        elevation=1200 + 111 * n,
        visit=np.where(n < 4, "13.04.2021", "2021-04-14 10:00:00.123"),
    )
    result = snowmap.calibrate(frame, breakdowns=list(frame)[4:], out=tmp_path)
    for name in ("report.html", "calibration.json"):
        text = (tmp_path / name).read_text()
        assert not any(part in text for part in ("61.234", "612340", "SU 1234"))
        assert " of pairs.csv" in text and "1,000-1,500 m" in text
    assert [len(result.breakdown(name)) for name in ("elevation", "visit")] == [8, 2]


@pytest.mark.parametrize(
    ("score", "auc", "variance"),
    [
        ("s100b", 0.731368563685637, 0.00266868245717244),
        ("wfns", 0.823678861788618, 0.00146991470882363),
    ],
)
def test_delong_on_asah(data, score, auc, variance):
    asah = pd.read_csv(data / "roc/asah.csv")
    counts = Scores.of(asah[score].to_numpy(), (asah["outcome"] == "Poor").to_numpy()).table
    assert (roc.auc(counts), roc.delong_variance(counts)) == approx((auc, variance), rel=1e-12)


def test_h_measure_on_pima(data):
    pima = pd.read_csv(data / "roc/pima.csv")
    counts = Scores.of(pima["lda_score"].to_numpy(), (pima["type"] == "Yes").to_numpy()).table
    assert (roc.h_measure(counts, (2, 2)), roc.h_measure(counts)) == approx(
        (0.4401067, 0.4802968), abs=1e-7
    )


def test_the_worked_example_of_accuracy():
    assert Confusion(*np.array([6, 3, 2, 5])).accuracy == 0.6875


@given(tied_scores)
def test_curve_and_measures_agree_with_scikit_learn(rows):
    score, snow = columns(rows)
    scores = Scores.of(score, snow)
    assert np.array(roc.curve(scores.table)) == approx(
        np.array(metrics.roc_curve(snow, score, drop_intermediate=False)[:2])
    )
    assert roc.auc(scores.table) == approx(metrics.roc_auc_score(snow, score))
    standardised = 0.5 * (1 + (roc.partial_auc(scores.table) - 0.005) / 0.095)
    assert standardised == approx(metrics.roc_auc_score(snow, score, max_fpr=0.1))
    assert -1e-9 <= roc.h_measure(scores.table) <= 1
    middle, every = len(scores.cuts) // 2, Confusion.at_every_cut(scores.table)
    assume(middle)
    theirs = {
        "accuracy": metrics.accuracy_score,
        "precision": metrics.precision_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "f1": metrics.f1_score,
        "kappa": metrics.cohen_kappa_score,
        "mcc": metrics.matthews_corrcoef,
        "npv": lambda a, b: metrics.precision_score(~a, ~b),
    }
    for name, measure in theirs.items():
        assert getattr(every, name)[middle] == approx(measure(snow, score >= scores.cuts[middle]))


@pytest.mark.parametrize(
    ("criterion", "merit"),
    [
        (Criterion(), lambda tpr, fpr, right: tpr - fpr),
        (Criterion("closest"), lambda tpr, fpr, right: -((1 - tpr) ** 2) - fpr**2),
        (Criterion("accuracy"), lambda tpr, fpr, right: right),
        (Criterion("cost", 3, 0.2), lambda tpr, fpr, right: -0.6 * (1 - tpr) - 0.8 * fpr),
        (
            Criterion("max_fpr", max_fpr=0.25),
            lambda tpr, fpr, right: tpr if fpr <= 0.25 and tpr else None,
        ),
        (
            Criterion("min_sensitivity", min_sensitivity=0.75),
            lambda tpr, fpr, right: -fpr if tpr >= 0.75 else None,
        ),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
@given(rows=tied_scores)
def test_each_criterion_picks_the_lowest_best_value_above_zero(criterion, merit, rows):
    score, snow = columns(rows)
    merits = {
        cut: merit(
            (score[snow] >= cut).mean(),
            (score[~snow] >= cut).mean(),
            ((score >= cut) == snow).mean(),
        )
        for cut in set(score) - {0}
    }
    allowed = [cut for cut in merits if merits[cut] is not None]
    expected = min(allowed, key=lambda cut: (-round(merits[cut], 10), cut), default=np.nan)
    scores = Scores.of(score, snow)
    assert criterion.choose(scores.cuts, scores.table) == approx(expected, nan_ok=True)


def test_logistic_fit_agrees_with_scikit_learn():
    frame = simulated()
    theirs = LogisticRegression(C=1e12, tol=1e-10, max_iter=1000).fit(
        frame[["ndsi"]], frame["snow"]
    )
    ours = snowmap.calibrate(frame).logistic
    assert (ours["intercept"], ours["slope"]) == approx(
        (theirs.intercept_[0], theirs.coef_[0, 0]), rel=1e-4
    )


@pytest.mark.parametrize("copies", [5, 50_000])
def test_perfect_separation_gives_a_finite_fit(copies):
    scores = Scores.of(np.repeat([0.0, 20, 60, 80], copies), np.repeat([0, 0, 1, 1], copies))
    fit = Logistic.of(scores.cuts, scores.table)
    assert fit.separated
    assert 0 < fit.probability(20) < 0.2 and 0.8 < fit.probability(60) < 1


def test_perfect_agreement_does_not_claim_certainty():
    frame = simulated().assign(snow=lambda rows: rows["ndsi"] >= 40)
    result = snowmap.calibrate(frame)
    assert result.accuracy == 1 and result.accuracy_ci[0] < 0.99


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


@pytest.mark.parametrize("cameras", [5, 10, 40])
def test_the_accuracy_interval_covers_the_truth(cameras):
    ours, by_rows = coverage(cameras, 600)
    assert 0.92 <= ours <= 0.98
    assert by_rows < 0.8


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
