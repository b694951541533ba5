import numpy as np

import snowmap
from snowmap.config import CameraSettings
from snowmap.tables.cameras import cameras_from_labels, read_cameras
from tests.helpers import day, scene
from tests.tables.helpers import labels, written


def test_a_camera_that_moved_is_read_where_it_stood(region):
    cameras = written(
        region.folder,
        f"camera,lon,lat,start,end\na,10.055,60.945,,{day(1)}\na,10.255,60.845,{day(1)},{day(2)}\n",
    )
    found = snowmap.extract(region.add(0, 1, 2, 3).folder / "ndsi", cameras)["ndsi"].tolist()
    assert found == [scene(0)[5, 5], scene(1)[15, 25], scene(2)[15, 25]]
    rows = labels(
        written(
            region.folder,
            f"camera,lon,lat,date,snow\na,10.055,60.945,{day(0)},1\na,10.255,60.845,{day(2)},1\n",
        )
    )
    moved = cameras_from_labels(rows)
    assert [moved.active(np.datetime64(day(n))).tolist() for n in range(4)] == [[0], [0], [1], [1]]


def test_a_deployment_and_its_labels_share_the_time_zone(tmp_path):
    text = "camera,lat,lon,start,end\na,51,5,2021-06-19T22:10:00Z,2021-06-21T23:30:00Z\n"
    sites = read_cameras(CameraSettings(path=written(tmp_path, text)), "Europe/Brussels").sites
    assert sites[["start", "end"]].astype(str).values.tolist() == [["2021-06-20", "2021-06-22"]]
