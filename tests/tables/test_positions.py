import numpy as np
import pytest
from pyproj import Transformer
from pytest import approx

from snowmap.config import CameraSettings
from snowmap.errors import InputError
from snowmap.tables.cameras import cameras_from_labels, read_cameras
from tests.helpers import refusal
from tests.tables.helpers import labels, triples, written


@pytest.mark.parametrize(
    ("rows", "more", "cause"),
    [
        ("a,60.9,10.1", "", "swapped"),
        ("a,39.0,-108.2", "", "swapped"),
        ("a,560000,6750000", "", "metres, not degrees"),
        ("a,10.1,60.9", "crs = 'EPSG:32632'", "look like degrees"),
        ("a,10.1,60.9\na,10.2,60.9", "", "two places"),
        ("a,-100,40", "", "outside the rasters"),
    ],
)
def test_wrong_positions_are_named(region, rows, more, cause):
    written(region.folder, f"camera,lon,lat\n{rows}\n")
    assert cause in refusal("extract", region.add(0).settings(f"[cameras]\npath = 't.csv'\n{more}"))


def test_the_real_snowex_table(data):
    path = data / "tables/snowex_sd_withfilenames.csv"
    depth = {"snow": "snowdepth_cm"}
    with pytest.raises(InputError, match="swapped"):
        labels(path, snow_from=5, columns=depth)
    rows = labels(path, snow_from=5, columns=depth | {"x": "Latitude", "y": "Longitude"})
    assert (len(rows), rows["date"].isna().sum()) == (17803, 1770)
    assert triples(rows[:1]) == [("W1B", "2019-09-29", 0)]
    assert cameras_from_labels(rows).sites["lon"].between(-109, -107).all()


def sites(tmp_path, text, **settings):
    cameras = read_cameras(CameraSettings(path=written(tmp_path, text), **settings))
    return cameras.sites[["lon", "lat"]].to_numpy()


@pytest.mark.parametrize(
    "written_as",
    [
        "33°30'36\"S;70°15'00\"W",
        "33° 30\u2032 36\u2033 S;70º 15\u2032 0\u2033 W",
        "33 deg 30' 36.00\" S;70 deg 15' 0.00\" W",
        "S33 30.6;W070 15.000",
        "33,51 S;70,25 West",
        "-33:30:36;-70:15",
        "33d30m36s S;-70°15' W",
    ],
)
def test_degrees_minutes_and_seconds(tmp_path, written_as):
    assert sites(tmp_path, f"camera;lat;lon\na;{written_as}\n") == approx(
        np.array([[-70.25, -33.51]])
    )


@pytest.mark.parametrize(
    "latitude", ["70.2 W", "-33.5 N", "33°61'", "33.5°30'", "N 33 S", "33.5 O"]
)
def test_a_position_that_contradicts_itself_is_refused(tmp_path, latitude):
    with pytest.raises(InputError, match="not understood"):
        sites(tmp_path, f"camera;lat;lon\na;{latitude};10\n")


def in_utm(heading, zones, codes, latitude):
    """Cameras on both sides of 12 degrees east."""
    rows = []
    for n, (zone, code, lon) in enumerate(zip(zones, codes, (11.9, 12.1), strict=True)):
        x, y = Transformer.from_crs(4326, code, always_xy=True).transform(lon, latitude)
        rows.append(f"c{n},{x},{y},{zone}\n")
    return f"camera,easting,northing,{heading}\n{''.join(rows)}"


@pytest.mark.parametrize(
    ("heading", "zones", "crs", "latitude"),
    [
        ("UTM zone", ["32", "33"], 32632, 60),
        ("utmZone", ["32N", "33N"], None, 60),
        ("Zone", ["32V", "33V"], 25833, 60),
        ("utm_zone", ["32S", "33S"], 32633, 36),  # the band S
        ("utm_zone", ["32S", "33S"], None, -20),
        ("utm_zone", ["32S", "33S"], 32733, -52),
        ("EPSG", ["32632", "EPSG:32633"], None, 60),
        ("utm_epsg", ["32632", "32633"], 32632, 60),
        ("Camera_UTM_Zone_NAD83", ["Z32", "Z33"], 32632, 60),
        ("Huso", ["32", "33"], 32732, -30),
        ("Projection", ["WGS84 UTM 32N", "WGS 84 / UTM zone 33N"], None, 60),
    ],
)
def test_each_row_is_placed_in_its_own_zone(tmp_path, heading, zones, crs, latitude):
    codes = [32632, 32633] if latitude > 0 else [32732, 32733]
    found = sites(tmp_path, in_utm(heading, zones, codes, latitude), crs=crs)
    assert found == approx(np.array([[11.9, latitude], [12.1, latitude]]), abs=1e-6)


@pytest.mark.parametrize(
    ("heading", "zones", "crs", "cause"),
    [
        ("utm_zone", ["32", "33"], None, "hemisphere"),
        ("utm_zone", ["32S", "33S"], None, "hemisphere"),
        ("utm_zone", ["33", "33"], 32632, "contradicts the CRS"),
        ("utm_zone", ["32N", ""], None, "no UTM zone"),
        ("zone", ["32", "33"], 32632, "may hold UTM zones"),
    ],
)
def test_a_doubtful_zone_is_refused(tmp_path, heading, zones, crs, cause):
    with pytest.raises(InputError, match=cause):
        sites(tmp_path, in_utm(heading, zones, [32632, 32633], 36), crs=crs)


@pytest.mark.parametrize(
    ("heading", "zones"),
    [
        ("zone", ["1", "2"]),
        ("zone", ["alpine", "forest"]),
        ("zone", ["1N", "2S"]),
        ("zone", ["32E", "33W"]),  # which are not the bands of 60 north
        ("grid_zone", ["North", "South"]),
        ("UTM north (m)", ["6 654 321", "6 654 322"]),
        ("CRS", ["WGS84", "WGS84"]),
        ("CRS", ["UTM32", "UTM32"]),
        ("EPSG", ["32632", ""]),
        ("utm_zone", ["32V", ""]),
    ],
)
def test_other_zones_and_repeats_of_the_crs_move_no_camera(tmp_path, heading, zones):
    found = sites(tmp_path, in_utm(heading, zones, [32632] * 2, 60), crs=32632)
    assert found[:, 0] == approx([11.9, 12.1])


def test_one_zone_may_straddle_the_equator(tmp_path):
    text = "camera,easting,northing,utm_zone\na,500000,10000,36N\nb,500000,9990000,36M\n"
    assert sites(tmp_path, text, crs=32636)[:, 1] == approx([0.09, -0.09], abs=0.001)


def test_a_national_grid_has_no_zones(tmp_path):
    found = sites(tmp_path, in_utm("utm_zone", ["32V", "33V"], [3006] * 2, 60), crs=3006)
    assert found[:, 0] == approx([11.9, 12.1])


@pytest.mark.parametrize(
    "text",
    [
        "camera,Latitude (°S),Longitude (°W)\na,33.5,70.25",
        "camera,lat,lon\n,deg S,deg W\na,33.5,-70.25",
        "camera,lat,N/S,lon,E/W\na,33 30 00,S,70 15 00,W",
        "camera,lat,lon\na,S33 30.0,W70 15.0\n101,-33.5,-70.25",
    ],
)
def test_a_hemisphere_counts_wherever_it_is_stated(tmp_path, text):
    assert sites(tmp_path, text).tolist() == [[-70.25, -33.5]] * (1 + ("101" in text))


def test_an_s_that_could_be_seconds_or_south_is_refused(tmp_path):
    with pytest.raises(InputError, match="N or S"):
        sites(tmp_path, "camera,lat,lon\na,33d30m36S,70d15m00W")


def test_cameras_come_from_all_of_a_kml_files_folders(tmp_path):
    def folder(name, shape):
        placemark = f"<Placemark><name>{name}</name>{shape}</Placemark>"
        return f"<Folder><name>{name}s</name>{placemark}</Folder>"

    point = "<Point><coordinates>{},60,0</coordinates></Point>".format
    path = "<LineString><coordinates>10,60,0 11,60,0</coordinates></LineString>"
    folders = folder("a", point(10)) + folder("road", path) + folder("b", point(11))
    kml = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
    cameras = read_cameras(CameraSettings(path=written(tmp_path, kml, name="c.kml")))
    assert cameras.names == ["a", "b"] and cameras.sites["lon"].tolist() == [10, 11]
