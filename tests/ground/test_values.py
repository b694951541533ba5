import pandas as pd
import pytest

import snowmap
from snowmap.errors import InputError
from tests.ground.helpers import labels, written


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
