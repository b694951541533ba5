import json

import numpy as np
import pytest

import snowmap
from snowmap.config import CameraSettings
from snowmap.errors import InputError
from snowmap.tables.cameras import read_cameras
from snowmap.tables.packages import package_of
from tests.helpers import cli, refusal, table


def test_the_real_camtrap_package(data):
    cameras = read_cameras(CameraSettings(path=data / "tables/camtrap-dp/deployments.csv"))
    assert cameras.sites.iloc[0].astype(str).tolist()[:3] == ["00a2c20d", "4.774", "51.496"]
    with pytest.raises(InputError, match="no snow labels"):
        snowmap.calibrate(data / "tables/camtrap-dp")


@pytest.mark.parametrize(
    ("precision", "uncertainty", "clock", "reason"),
    [
        (0.001, 187, "false", None),
        (0.001, 1000, "false", "imprecise position"),
        (0.1, "", "", "imprecise position"),
        (None, "", "true", "bad clock"),
    ],
)
def test_rounded_positions_and_bad_clocks_give_no_pairs(
    region, precision, uncertainty, clock, reason
):
    region.add(*range(8)).ground(range(8))
    (package := region.folder / "package").mkdir()
    cameras, rows = (table(region.folder / f"{name}.csv") for name in ("cameras", "labels"))
    first = cameras["camera"] == "c0"
    cameras.rename(columns={"camera": "deploymentID"}).assign(
        deploymentStart=np.where(first & (clock == "true"), "2001-01-01", "2020-12-01"),
        deploymentEnd=np.where(first & (clock == "true"), "2001-03-01", "2021-03-01"),
        coordinateUncertainty=np.where(first, str(uncertainty), ""),
        timestampIssues=np.where(first, clock, "false"),
    ).to_csv(package / "deployments.csv", index=False)
    rows.rename(columns={"camera": "deploymentID", "date": "eventStart"}).rename_axis(
        "observationID"
    ).to_csv(package / "observations.csv")
    (package / "datapackage.json").write_text(json.dumps({"coordinatePrecision": precision}))
    config = region.settings("[labels]\npath = 'package'", None)
    if precision == 0.1:
        assert "96 imprecise position" in refusal("calibrate", config)
        return
    result = snowmap.calibrate(config)
    assert ("c0" in set(result.pairs["camera"])) == (reason is None)
    dropped = result.dropped[result.dropped["reason"] != "cloud"]
    assert list(zip(dropped["camera"], dropped["reason"], strict=True)) == (
        [("c0", reason)] * 8 if reason else []
    )


@pytest.mark.parametrize(
    "entry", ["package", "package/datapackage.json", "package/data/obs.csv.gz"]
)
def test_tables_are_found_by_their_listed_paths_and_may_be_gzipped(region, entry):
    region.add(*range(8)).ground(range(8))
    (package := region.folder / "package/data").mkdir(parents=True)
    cameras, rows = (table(region.folder / f"{name}.csv") for name in ("cameras", "labels"))
    cameras.rename(columns={"camera": "deploymentID"}).to_csv(package / "dep.csv.gz", index=False)
    rows = rows.rename(columns={"camera": "deploymentID", "date": "eventStart"})
    rows.rename_axis("observationID").to_csv(package / "obs.csv.gz")
    paths = {"deployments": "data/dep.csv.gz", "observations": "data/obs.csv.gz"}
    resources = [{"name": name, "path": path} for name, path in paths.items()]
    package.with_name("datapackage.json").write_text(json.dumps({"resources": resources}))
    expected = snowmap.calibrate(region.settings(region.ground(range(8)), None, output="plain"))
    config = region.settings(f"[labels]\npath = '{entry}'", None)
    assert (
        snowmap.calibrate(config).pairs.equals(expected.pairs) and not cli("map", config)["notes"]
    )
    rows[1:].rename_axis("observationID").to_csv(package / "obs.csv.gz")
    assert "newer labels or cameras (obs.csv.gz)" in cli("map", config)["notes"][0]


def test_a_table_in_several_files_is_never_read_in_part(tmp_path):
    def listing(*paths):
        resources = [{"name": "deployments", "path": paths}]
        (tmp_path / "datapackage.json").write_text(json.dumps({"resources": resources}))
        return package_of(tmp_path)

    for name in ("a.csv", "deployments.csv"):
        (tmp_path / name).touch()
    assert listing("a.csv").tables["deployments"].name == "a.csv"
    with pytest.raises(InputError, match="split over several files"):
        listing("deployments.csv", "a.csv")
