import pandas as pd
import pytest

import snowmap
from tests.helpers import cli, table
from tests.simulation import forest, point_study, simulated

FIRST = ["camera", "date", "snow", "ndsi", "raw_label"]


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_pairs_keep_the_days_median_label_and_the_breakdowns(tmp_path, style):
    rows = forest(3, 1)
    cameras = "[cameras]\npath = 'cameras.csv'\ncolumns = {camera = 'camera'}"
    more = f"snow_from = 5\n{cameras}\n[calibration]\nbreakdowns = ['site', 'note']"
    config = point_study(tmp_path, rows, more)
    depths = [rows.assign(depth=rows["snow"] * 10 + extra, note="=1+1") for extra in (7.5, 0, 1.5)]
    labels = pd.concat(depths)[["camera", "date", "depth", "note"]]
    labels.to_csv(tmp_path / "labels.csv", index=False, **style)
    (tmp_path / "cameras.csv").write_text(
        "camera,lon,lat,site\nc0,8,60,bog\nc1,9,60,bog\nc2,10,60,heath"
    )
    threshold = cli("calibrate", config)["threshold"]
    pairs = table(tmp_path / "out/pairs.csv")
    assert list(pairs) == [*FIRST, "site", "note"] and set(pairs["note"]) == {"'=1+1"}
    assert (pairs["raw_label"] == pairs["snow"] * 10 + 1.5).all()
    assert (pairs["site"] == pairs["camera"].map({"c0": "bog", "c1": "bog", "c2": "heath"})).all()
    # "site" is also a name for the camera, and must not stop the table from being read again.
    assert snowmap.calibrate(tmp_path / "out/pairs.csv").threshold == threshold
    again = snowmap.calibrate(
        tmp_path / "out/pairs.csv", columns={"snow": "raw_label"}, snow_from=9
    )
    assert (again.threshold, again.cameras) == (threshold, 3)


def test_class_names_stay_words():
    frame = simulated().assign(snow=lambda rows: rows["snow"].map({False: "None", True: "Patchy"}))
    settings = {"classes": ["none", "patchy"]}
    result = snowmap.calibrate(frame, snow_from="patchy", breakdowns=["camera"], settings=settings)
    assert list(result.pairs) == FIRST and result.pairs["raw_label"].equals(
        frame["snow"].astype(result.pairs["raw_label"].dtype)
    )


@pytest.mark.parametrize(
    ("shift", "winters"), [(0, ["2019/20", "2020/21"]), (182, ["2020", "2021"])]
)
def test_southern_winters_are_whole_and_named_for_one_year(shift, winters):
    rows = forest(3, 2).assign(date=lambda rows: rows["date"] + pd.Timedelta(days=shift))
    assert list(snowmap.calibrate(rows).breakdown("winter").index) == winters
