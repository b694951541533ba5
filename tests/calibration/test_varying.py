import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression

import snowmap
from tests.calibration.helpers import youden
from tests.simulation import simulated


def test_seasonal_thresholds_equal_a_plain_loop(scandcam):
    pairs, year = scandcam.pairs, pd.date_range("2000-01-01", "2000-12-31")
    number = pd.to_datetime(pairs["date"].dt.strftime("2000-%m-%d")).dt.day_of_year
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
