import numpy as np
import pandas as pd
import pytest
from pytest import approx

import snowmap
from tests.helpers import write_tif
from tests.simulation import simulated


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
