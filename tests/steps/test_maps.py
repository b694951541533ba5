import json

import pandas as pd
import pytest

import snowmap
from tests.helpers import cli, table


@pytest.mark.figures
@pytest.mark.parametrize(
    "vary", ["'season'", "'class'\nclass_raster = 'canopy.tif'\nclass_breaks = [10, 40]"]
)
def test_maps_apply_varying_thresholds_as_calibrated(demo, tmp_path, vary):
    for name in ("ndsi", "cameras.csv", "labels.csv", "canopy.tif", "region.geojson"):
        (tmp_path / name).symlink_to(demo.with_name(name))  # the demo itself is shared
    out = tmp_path / "out"
    (config := tmp_path / "varying.toml").write_text(
        "output = 'out'\n[rasters]\npaths = 'ndsi'\n[cameras]\npath = 'cameras.csv'\n"
        "[labels]\npath = 'labels.csv'\n"
        f"[calibration]\nvary = {vary}\n[region]\nboundary = 'region.geojson'"
    )
    cli("map", config)
    varying = json.loads((out / "calibration.json").read_text())["varying"]
    thresholds = varying.get("by_day") or [row["threshold"] for row in varying["classes"]]
    assert len(set(thresholds)) > 1 and 10 <= min(thresholds) <= max(thresholds) <= 100
    pairs = table(out / "pairs.csv").merge(table(demo.with_name("cameras.csv")))
    mapped = snowmap.sample(config, pairs.drop(columns="snow"))["snow"]
    assert pd.crosstab(mapped, pairs["snow"]).to_numpy().ravel().tolist() == [
        varying["confusion"][k] for k in ("tn", "fn", "fp", "tp")
    ]
    report = (out / "report.html").read_text()
    assert ("which is better than the single" in report) == varying["better"]
    assert "Thresholds in the maps" in report and "Own threshold" not in report
