import json

import pandas as pd
import pytest

import snowmap
from tests.helpers import cli, table


@pytest.mark.figures
@pytest.mark.parametrize(
    "vary", ["'season'", "'class'\nclass_raster = 'canopy.tif'\nclass_breaks = [10, 40]"]
)
def test_maps_apply_varying_thresholds_as_calibrated(demo, vary):
    name = vary[1:6]
    (config := demo.with_name(f"{name}.toml")).write_text(
        f"output = '{name}'\n[rasters]\npaths = 'ndsi'\n[cameras]\npath = 'cameras.csv'\n"
        "[labels]\npath = 'labels.csv'\n"
        f"[calibration]\nvary = {vary}\n[region]\nboundary = 'region.geojson'"
    )
    cli("map", config)
    varying = json.loads((demo.parent / name / "calibration.json").read_text())["varying"]
    thresholds = varying.get("by_day") or [row["threshold"] for row in varying["classes"]]
    assert len(set(thresholds)) > 1 and 10 <= min(thresholds) <= max(thresholds) <= 100
    pairs = table(demo.parent / name / "pairs.csv").merge(table(demo.with_name("cameras.csv")))
    mapped = snowmap.sample(config, pairs.drop(columns="snow"))["snow"]
    assert pd.crosstab(mapped, pairs["snow"]).to_numpy().ravel().tolist() == [
        varying["confusion"][k] for k in ("tn", "fn", "fp", "tp")
    ]
    report = (demo.parent / name / "report.html").read_text()
    assert ("which is better than the single" in report) == varying["better"]
    assert "Thresholds in the maps" in report and "Own threshold" not in report
