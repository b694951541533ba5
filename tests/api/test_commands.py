import geopandas

import snowmap
from tests.helpers import table


def test_from_frames_and_cubes_to_the_same_calibration_as_the_config(demo, capfd):
    cameras = table(demo.with_name("cameras.csv"))
    points = geopandas.GeoDataFrame(
        cameras[["camera"]],
        geometry=geopandas.points_from_xy(cameras["lon"], cameras["lat"]),
        crs=4326,
    ).to_crs(25832)
    readings = snowmap.extract(snowmap.open_ndsi(demo), points)
    assert readings.astype(str).equals(table(demo.parent / "out/extracted.csv").astype(str))
    result = snowmap.calibrate(table(demo.with_name("labels.csv")), ndsi=readings)
    stored = table(demo.parent / "out/pairs.csv").drop(columns="habitat")
    assert result.pairs.astype({"raw_label": int}).astype(str).equals(stored.astype(str))
    assert "simulated" in result._repr_html_() and f"Threshold {result.threshold}" in repr(result)
    assert capfd.readouterr() == ("", "")


def test_make_maps_and_run_return_summaries(region):
    summary = snowmap.make_maps(
        region.add(0, 1).folder / "ndsi", threshold=40, out=region.out, end="2021-01-01"
    )
    assert (summary.status, summary.facts["maps"]) == (0, 1)
    assert snowmap.run(region.settings()).facts["maps_made"] == 1
