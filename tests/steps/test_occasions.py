"""Occasions, labels and the wide table, against plain reckonings from days.csv."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import snowmap
from tests.helpers import CAMERAS, POINTS, cli, refusal, table
from tests.simulation import forest, point_study

FIXED = "[calibration]\nthreshold = 40\n"


def plain_occasions(days, deployments, start, length):
    days = days.assign(
        occasion=(pd.to_datetime(days["date"]) - pd.Timestamp(start)).dt.days // length + 1
    )
    last, out = days["occasion"].max(), days.merge(deployments).query("start <= date <= end")
    out = out.drop_duplicates(["camera", "date"]).assign(seen=lambda rows: rows["age_days"] == 0)
    found = out.groupby(["camera", "occasion"]).agg(
        days=("date", "size"),
        days_seen=("seen", "sum"),
        snow_fraction=("snow", "mean"),
        days_known=("snow", "count"),
    )
    every = pd.MultiIndex.from_product(
        [days["camera"].unique(), range(1, last + 1)], names=found.index.names
    )
    found = found.reindex(every).fillna({"days": 0, "days_seen": 0, "days_known": 0}).reset_index()
    starts = pd.Timestamp(start) + pd.to_timedelta((found["occasion"] - 1) * length, "D")
    found.insert(2, "start", starts.astype(str))
    found.insert(3, "end", (starts + pd.Timedelta(days=length - 1)).astype(str))
    return found.assign(snow_fraction_with_labels=found["snow_fraction"])


@pytest.mark.parametrize(
    ("keys", "start", "length"),
    [
        ("", "2019-09-01", 7),
        ("start = 2019-11-05\noccasion_days = 10", "2019-11-05", 10),
        (
            "start = '2019-08-01'\noccasion_days = 1\n[gaps]\nfill = 'past'\nmax_days = 2",
            "2019-08-01",
            1,
        ),
    ],
)
def test_occasions_equal_a_plain_reckoning(tmp_path, keys, start, length):
    forest(4, 1).drop(columns="snow").to_csv(tmp_path / "ndsi.csv", index=False)
    deployments = pd.DataFrame(
        [
            ("c0", 10.0, "2019-10-03", "2020-01-20"),
            ("c0", 10.0, "2020-02-11", "2020-05-01"),  # after a flat battery
            ("c1", 10.1, "2019-01-01", "2019-12-24"),
            ("c1", 10.2, "2019-12-24", "2030-01-01"),  # moved
            ("c2", 10.3, "2018-01-01", "2018-12-31"),
        ],
        columns=["camera", "lon", "start", "end"],
    ).assign(lat=60.0)
    deployments.to_csv(tmp_path / "cameras.csv", index=False)
    (tmp_path / "c.toml").write_text(f"{POINTS}{CAMERAS}[covariates]\n{keys}")
    result = snowmap.covariates(tmp_path / "c.toml")
    unlisted = pd.DataFrame([{"camera": "c3", "start": "1900", "end": "2100"}])
    days, written = (table(tmp_path / f"out/cameras/{name}.csv") for name in ("days", "occasions"))
    expected = plain_occasions(days, pd.concat([deployments, unlisted]), start, length)
    for found in (written, result.occasions.astype({"start": str, "end": str})):
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-6)
    assert "Not deployed in any occasion: c2" in " ".join(result.summary.notes)


def detection_history(deployments, day1, length):
    """The days in each cell of camtrapR's `detectionHistory`, by its manual.

    Its matrix of camera operation runs from the first setup to the last retrieval. With day1 =
    "station", each row is moved left to its own setup. The columns are then cut into occasions.
    """
    first = {"station": None, "survey": min(start for start, _ in deployments.values())}
    rows = {}
    for camera, (setup, retrieval) in deployments.items():
        origin = first.get(day1, day1) or setup
        days = [origin + timedelta(n) for n in range((retrieval - origin).days + 1)]
        rows[camera] = [day if day >= setup else None for day in days]
    cuts = range(0, max(map(len, rows.values())), length)
    return {
        camera: [list(filter(None, row[cut : cut + length])) for cut in cuts]
        for camera, row in rows.items()
    }


def staggered(folder, deployments):
    folder.mkdir(exist_ok=True)
    forest(len(deployments), 1).drop(columns="snow").to_csv(folder / "ndsi.csv", index=False)
    rows = [(name, 10 + int(name[1:]), 60, *dates) for name, dates in deployments.items()]
    columns = ["camera", "lon", "lat", "start", "end"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "cameras.csv", index=False)
    return folder / "study.toml"


@pytest.mark.parametrize("day1", ["station", "survey", date(2019, 11, 1)])
@pytest.mark.parametrize(("seed", "length"), [(0, 7), (1, 1), (2, 10)])
def test_the_documented_settings_give_camtraprs_occasions(tmp_path, day1, seed, length):
    random, deployments = np.random.default_rng(seed), {}
    for number in random.permutation(5):
        setup = date(2019, 10, 1) + timedelta(int(random.integers(120)))
        deployments[f"c{number}"] = setup, setup + timedelta(int(random.integers(40, 126)))
    setups, retrievals = zip(*deployments.values(), strict=True)
    keys = f"start = {min(setups) if day1 == 'survey' else day1}\nend = {max(retrievals)}"
    keys = "count_from = 'camera'" if day1 == "station" else keys
    config = staggered(tmp_path, deployments)
    config.write_text(f"{POINTS}{CAMERAS}[covariates]\noccasion_days = {length}\n{keys}")
    cli("covariates", config)
    days, long, wide = (
        table(tmp_path / f"out/cameras/{name}.csv")
        for name in ("days", "occasions", "occasions_wide")
    )
    snow = days.set_index(["camera", "date"])["snow"].to_dict()
    history = detection_history(deployments, day1, length)
    means = {
        camera: [pd.Series([snow[camera, str(day)] for day in cell]).mean() for cell in row]
        for camera, row in history.items()
    }
    expected = pd.DataFrame(means).T.rename(columns=lambda n: f"o{n + 1}").rename_axis("camera")
    pd.testing.assert_frame_equal(wide.set_index("camera"), expected, check_dtype=False, atol=1e-6)
    assert expected.stack().nunique() > 1 and expected.isna().any(axis=None)
    for row in long.itertuples():
        cell = history[row.camera][row.occasion - 1]
        assert row.days == len(cell) and all(row.start <= str(day) <= row.end for day in cell)


def test_the_end_cuts_each_camera_s_last_occasion_short(tmp_path):
    config = staggered(tmp_path, {"c0": ("2020-01-01", None), "c1": ("2020-01-13", "2020-05-01")})
    keys = "count_from = 'camera'\nend = 2020-01-17"
    config.write_text(f"{POINTS}{CAMERAS}[covariates]\n{keys}")
    cli("covariates", config)
    found = table(tmp_path / "out/cameras/occasions.csv").fillna("")
    assert found[["start", "end", "days"]].to_numpy().tolist() == [
        ["2020-01-01", "2020-01-07", 7],
        ["2020-01-08", "2020-01-14", 7],
        ["2020-01-15", "2020-01-17", 3],
        ["2020-01-13", "2020-01-17", 5],
        ["", "", 0],
        ["", "", 0],
    ]


def test_a_row_without_a_position_moves_no_occasion(tmp_path):
    config = staggered(tmp_path, {"c0": ("2019-11-01", "2020-01-23")})
    config.write_text(f"{POINTS}{CAMERAS}[covariates]\ncount_from = 'camera'")
    whole = snowmap.covariates(config)
    (tmp_path / "cameras.csv").write_text(
        "camera,lon,lat,start,end\nc0,,,2019-11-01,2019-11-14\nc0,10,60,2019-11-15,2020-01-16\n"
        "c0,,,2020-01-17,2020-01-23\nc0,,,,"
    )
    result = snowmap.covariates(config)
    expected = whole.occasions_wide.assign(o1=np.nan, o2=np.nan, o12=np.nan)
    assert result.occasions_wide.equals(expected) and not whole.summary.notes
    assert "position: c0 (row 2), c0 (row 4)" in result.summary.notes[0]


@pytest.mark.parametrize(
    ("dates", "words"),
    [
        (("2020-01-01", None), "no end date for c0, so the occasions go on"),
        (("2020-08-01", "2020-10-01"), "to 2020-10-01, and the NDSI from 2019-09-01 to 2020-08-30"),
        (("2019-08-01", "2019-10-01"), "The occasions run from 2019-08-01"),
    ],
)
def test_occasions_that_may_not_match_the_study_are_named(tmp_path, dates, words):
    config = staggered(tmp_path, {"c0": dates})
    config.write_text(f"{POINTS}{CAMERAS}[covariates]\ncount_from = 'camera'")
    [note] = cli("covariates", config)["notes"]
    assert words in note


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("count_from = 'camera'", "there is none for c1"),
        ("count_from = 'camera'\nstart = 2020-01-01", "start"),
        ("count_from = 'station'", "'study' or 'camera'"),
        ("start = 2020-02-01\nend = 2020-01-01", "end"),
        ("end = 2010-01-01", "the first day that could count is 2019-09-01"),
    ],
)
def test_occasions_that_cannot_be_meant_are_refused(tmp_path, keys, cause):
    config = staggered(tmp_path, {"c0": ("2020-01-01", None), "c1": (None, None)})
    config.write_text(f"{POINTS}{CAMERAS}[covariates]\n{keys}")
    assert cause in refusal("covariates", config)
    assert not (tmp_path / "out/cameras").exists()


def test_the_wide_table_keeps_the_users_order_and_ids(tmp_path):
    rows = forest(4, 1).replace({"c0": "007", "c1": "=1+1", "c2": "NA"})
    config = point_study(tmp_path, rows, FIXED + CAMERAS)
    (tmp_path / "cameras.csv").write_text("camera,lon,lat\nNA,10,60\nlost,,\n=1+1,11,60\n007,12,60")
    result = snowmap.covariates(config)
    wide = table(tmp_path / "out/cameras/occasions_wide.csv", dtype={"camera": str})
    assert wide["camera"].tolist() == ["NA", "lost", "'=1+1", "007", "c3"]
    assert wide.iloc[:, 1:].equals(result.occasions_wide.iloc[:, 1:])
    by_camera = result.occasions_wide.set_index("camera")
    assert by_camera.loc["lost"].isna().all()
    for camera, occasions in result.occasions.groupby("camera"):
        assert by_camera.loc[camera].tolist() == occasions["snow_fraction"].tolist()


def test_a_simulated_wide_table_says_so_and_has_only_occasions(demo):
    columns = list(table(demo.parent / "out/cameras/occasions_wide.csv"))
    assert columns == ["camera", *(f"simulated_o{n}" for n in range(1, len(columns)))]


def test_labels_stand_beside_the_estimates_and_change_none(tmp_path):
    rows = forest(3, 1)
    rows["snow"] = rows["snow"].astype(float).where(rows.index % 3 > 0)
    config = point_study(tmp_path, rows)
    config.write_text(POINTS)
    without = snowmap.covariates(config)
    assert without.days["label"].isna().all()
    # One camera is too few to learn weights from, which would change the estimates.
    rows["snow"] = rows["snow"].where(rows["camera"] == "c1")
    result = snowmap.covariates(point_study(tmp_path, rows, FIXED))
    assert result.days.drop(columns="label").equals(without.days.drop(columns="label"))
    assert result.occasions_wide.equals(without.occasions_wide)
    days = table(tmp_path / "out/cameras/days.csv")
    assert days["label"].equals(rows["snow"]) and (days["label"] > days["snow"]).any()
    weeks = [days["camera"], days.groupby("camera").cumcount() // 7]
    expected = days["label"].fillna(days["snow"]).groupby(weeks).mean()
    found = table(tmp_path / "out/cameras/occasions.csv")["snow_fraction_with_labels"]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_day_s_label_is_the_majority_of_its_usable_rows(tmp_path):
    more = f"snow_from = 5\nexclude = {{ fog = 1 }}\n{FIXED}{CAMERAS}"
    config = point_study(tmp_path, forest(1, 1), more)
    (tmp_path / "cameras.csv").write_text(
        "camera,lon,lat,start,end,timestampIssues\n"
        "c0,10,60,2019-09-02,2019-09-07,false\nc0,10,60,2019-09-08,,true"
    )
    depths = [[9], [5], [4], [9, 0], [9, 9, 0], [], [0], [9]]  # on each day from 1 September
    lines = [f"c0,2019-09-0{n},{depth},0\n" for n, day in enumerate(depths, 1) for depth in day]
    lines += [f"c0,2019-09-0{n},9,1\n" for n in (6, 7, 7)]
    (tmp_path / "labels.csv").write_text("camera,date,snow,fog\n" + "".join(lines))
    labels = snowmap.covariates(config).days["label"][:8]
    assert labels.fillna(-1).tolist() == [-1, 1, 0, -1, 1, -1, 0, -1]


def test_a_scheduled_run_takes_in_new_labels_and_keeps_its_tables_if_they_are_unreadable(region):
    ground = region.add(*range(8)).ground(range(6))
    cli("run", config := region.settings(f"{ground}[covariates]"))
    labels, days = region.folder / "labels.csv", region.out / "cameras/days.csv"
    labels.write_text(labels.read_text() + "c0,2021-01-08,1\n")
    cli("run", config)
    found = table(days)
    assert found["label"].count() == 6 * 12 + 1
    labels.write_text(labels.read_text() + "c0,03/04/2021,1\n")
    assert "day-first" in str(cli("run", config, status=1)["failed"]) and table(days).equals(found)
