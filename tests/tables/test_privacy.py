import json

import numpy as np
import pytest
from typer.testing import CliRunner

import snowmap
from snowmap.cli import app
from tests.simulation import simulated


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
    "rows",
    [
        'a,"60.98765, 10.12345",,',
        "a,60 degrees 98765,10.1,",
        "a,60.9,10.1,\nN60.98765_E10.12345,60.9,10.1,2030-01-01",
        "a,60.9,10.1,\n32V 612345 6798765,,,",
        "a,60.9,10.1,\nlat60.98765lon10.12345,,,",
        "a,60.9,10.1,\n60p98765N_10p12345E,,,",
        "a,60.9,10.1,\n60x98765x10x12345,,,",
        "60.98765 10.12345,60.9,10.1,\n60.98765 10.12345,60.8,10.1,",
    ],
)
def test_no_position_reaches_the_log_of_runs(region, rows):
    (region.folder / "c.csv").write_text(f"camera,lat,lon,start\n{rows}\n")
    config = region.add(0).settings("[cameras]\npath = 'c.csv'\n[covariates]")
    assert "98765" in CliRunner().invoke(app, ["run", str(config)]).stderr
    log = (region.out / "runs.jsonl").read_text()
    assert "98765" not in log and "12345" not in log and json.loads(log)["maps"] == 1


def test_a_table_that_is_named_for_its_position_is_not_named_in_the_report(tmp_path):
    simulated().to_csv(path := tmp_path / "61.23456_10.43210.csv")
    snowmap.calibrate(path, out=tmp_path / "out")
    for name in ("report.html", "calibration.json"):
        assert "61.23456" not in (tmp_path / "out" / name).read_text()
