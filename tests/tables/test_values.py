import pandas as pd
import pytest

import snowmap
from snowmap.errors import InputError
from tests.tables.helpers import labels, written


def test_label_words_missing_values_and_classes(tmp_path):
    def amounts(*values, **settings):
        text = "camera,date,snow\n" + "".join(f"a,2021-01-01,{value}\n" for value in values)
        return labels(written(tmp_path, text), **settings)["amount"].fillna(-5).tolist()

    assert amounts("Yes", "NO", "TRUE", "false", "Snow", "No Snow", "1.0", "0") == [1, 0] * 4
    assert amounts(
        "-9999",
        "-999.0",
        "NA",
        "-",
        "",
        "9999",
        "1",
        "blurry",
        "-2",
        missing=[1, "Blurry"],
        snow_from=5,
    ) == [-5] * 8 + [-2]
    assert amounts(
        "None", "full", "Patchy", classes=["none", "patchy", "full"], snow_from="patchy"
    ) == [0, 2, 1]


def test_negative_ndsi_in_a_table_is_never_bare():
    frame = pd.DataFrame({"ndsi": [0, 12, 20, 60, 70, 80] * 5, "snow": [0, 0, 0, 1, 1, 1] * 5})
    for scale, mark, reason in ((1, -20, "no NDSI"), (1, -6, "cloud"), (100, -1, "no decision")):
        marked = pd.concat([frame.assign(ndsi=frame["ndsi"] / scale), frame.assign(ndsi=mark)])
        assert snowmap.calibrate(marked).labels["dropped"] == {reason: 30}
    with pytest.raises(InputError, match="negative values"):
        snowmap.calibrate(pd.concat([frame, frame.assign(ndsi=-10 - frame.index)]))


def amounts_of(tmp_path, values, **settings):
    text = "camera,date,depth\n" + "".join(f"a,2021-01-01,{value}\n" for value in values)
    return labels(written(tmp_path, text), **settings)["amount"].fillna(-5).tolist()


@pytest.mark.parametrize(
    ("values", "settings", "expected"),
    [
        ([0, 12, 997, 998], {}, [0, 12, -5, -5]),
        ([0, 340, 9998, 888], {}, [0, 340, -5, -5]),
        ([0, 850, 997, 1210], {}, [0, 850, 997, 1210]),  # in millimetres
        ([0, 12, 997], {"check_values": False}, [0, 12, 997]),
        ([3, "T", "trace", 0], {}, [3, 0, 0, 0]),
        ([3, "T"], {"missing": "T"}, [3, -5]),
        ([0, 12, 88888, 9999998], {}, [0, 12, -5, -5]),
        ([3, "T", "F"], {"missing": "F"}, [3, 0, -5]),
        (["T", "deep", 30, 997], {"classes": ["patchy", "5", "deep"]}, [-1, 2, 1, -5]),
        (["T", "F"], {}, [5, 0]),  # as R writes true and false
    ],
)
def test_codes_and_traces_among_depths(tmp_path, values, settings, expected):
    assert amounts_of(tmp_path, values, snow_from=5, **settings) == expected


@pytest.mark.parametrize(
    ("classes", "snow_from"),
    [
        (["thin (1-5)", "low (5-15)", "deep (15+)"], "low (5-15)"),
        (["thin (1-5)", "low (5-15)", "deep (15+)"], 5),
        (["under 5", 5, "deep"], "5"),
    ],
)
def test_depths_among_classes_are_classed_by_their_size(tmp_path, classes, snow_from):
    values = [0, 1, 2, 4.9, classes[0], 5, 6, 70, classes[-1]]
    settings = {"classes": classes, "snow_from": snow_from}
    is_snow = [amount >= 1 for amount in amounts_of(tmp_path, values, **settings)]
    assert is_snow == [False] * 5 + [True] * 4


def test_a_number_beyond_numbered_classes_is_refused(tmp_path):
    with pytest.raises(InputError, match="not one of the classes"):
        amounts_of(tmp_path, [1, 2, 3, 9], classes=["1", "2", "3"], snow_from="2")


def test_a_depth_is_never_taken_for_a_place_among_classes(tmp_path):
    with pytest.raises(InputError, match="mixes numbers and classes"):
        amounts_of(tmp_path, ["none", 1, "deep"], classes=["none", "deep"], snow_from="deep")


@pytest.mark.parametrize("levels", [5, 14])
def test_the_report_names_classes_that_depths_fell_into(tmp_path, levels):
    depths = [*range(levels)] * 40
    frame = pd.DataFrame({"depth": depths, "ndsi": [min(20 * depth, 90) for depth in depths]})
    classes = [f"from {depth} cm" for depth in range(1, levels)]
    snowmap.calibrate(frame, snow_from=2, settings={"classes": classes}, out=tmp_path)
    assert "Labels of “from 2 cm” or more" in (tmp_path / "report.html").read_text()
