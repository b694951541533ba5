"""snowmap's HDF4 reader, against the HDF4 library."""

import shutil
import subprocess
import sys
import tracemalloc
from contextlib import closing

import numpy as np
import pytest

from snowmap.errors import UnreadableError
from snowmap.rasters.formats import open_container, reading
from snowmap.rasters.formats.hdf4 import Hdf4File
from tests.helpers import SHARED, cli, need, plain_map, read, scene, write_hdf4

NDSI = scene(0, (70, 90))
LAYERS = {
    "NDSI_Snow_Cover": NDSI,
    "NDSI_Snow_Cover_Basic_QA": NDSI % 3,
    "NDSI": NDSI * np.int16(-90),
}
LAYOUTS = {
    "plain": [],
    "compressed": ["-t", "*:GZIP 6"],
    "chunked": ["-c", "*:32x40"],
    "compressed chunks": ["-c", "*:32x40", "-t", "*:GZIP 6"],
}


def repacked(source, target, *options):
    if not shutil.which("hrepack") and not SHARED.exists():
        pytest.skip("hrepack is not installed")
    subprocess.run(["hrepack", "-i", source, "-o", target, *options], check=True)
    return target


def granule(folder, *options):
    source = write_hdf4(folder / "source.hdf", LAYERS)
    return repacked(source, folder / "MOD10A1.A2021001.hdf", *options)


def assert_equals_pyhdf(path):
    theirs = need("pyhdf.SD").SD(str(path))
    with closing(Hdf4File(str(path))) as ours:
        assert set(ours.datasets) == set(theirs.datasets())
        for name in ours.datasets:
            expected = theirs.select(name)[:]
            np.testing.assert_array_equal(ours.read(name), expected, strict=True)
        assert ours.attribute("StructMetadata.0") == theirs.attributes()["StructMetadata.0"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_as_pyhdf_reads_it(tmp_path, layout):
    assert_equals_pyhdf(granule(tmp_path, *LAYOUTS[layout]))


def test_a_layer_that_grew_in_linked_blocks(tmp_path):
    pyhdf = need("pyhdf.SD")
    file = pyhdf.SD(str(path := tmp_path / "grown.hdf"), pyhdf.SDC.WRITE | pyhdf.SDC.CREATE)
    layers = [file.create(name, pyhdf.SDC.UINT8, (pyhdf.SDC.UNLIMITED, 90)) for name in "ab"]
    for row in range(0, 70, 10):
        for layer in layers:
            layer[row : row + 10] = NDSI[row : row + 10]
    file.attr("StructMetadata.0").set(pyhdf.SDC.CHAR, "none")
    file.end()
    assert_equals_pyhdf(path)


def test_real_granules_and_their_chunked_copies(data, tmp_path):
    for path in [*data.glob("granules/*"), *data.glob("other-products/*.hdf")]:
        assert_equals_pyhdf(path)
    assert_equals_pyhdf(repacked(path, tmp_path / "c.hdf", "-c", "*:500x700", "-t", "*:GZIP 1"))


def test_granules_are_mapped_without_pyhdf(data, tmp_path):
    script = "import sys; sys.modules['pyhdf'] = None; from snowmap.cli import main; main()"
    arguments = ["map", data / "granules", "--threshold", "41", "--out", tmp_path]
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True)
    for path in data.glob("granules/*"):
        [made] = tmp_path.glob(f"maps/{path.name.split('.')[2]}/*.tif")
        ndsi = need("pyhdf.SD").SD(str(path)).select("NDSI_Snow_Cover")[:]
        assert np.array_equal(read(made), plain_map(ndsi, 41))


@pytest.mark.parametrize("codec", ["RLE", "HUFF 1"])
def test_another_codec_fails_alone_and_the_remedy_works(region, codec):
    path = granule(region.folder, "-t", f"*:{codec}")
    write_hdf4(region.folder / "ndsi/MOD10A1.A2021002.hdf", LAYERS)
    copy = shutil.copy(path, region.folder / "ndsi")
    [failed] = cli("map", region.settings(), status=1)["failed"]
    assert "not DEFLATE" in failed["cause"] and "-t '*:GZIP 6'" in failed["cause"]
    repacked(path, copy, "-t", "*:GZIP 6")
    assert cli("map", region.config)["maps"] == 2


def damage(content, places, random):
    at, copy = int(random.choice(places)), bytearray(content)
    match random.integers(5):
        case 0:
            del copy[at:]
        case 1:
            copy[at : at + 40] = bytes(len(copy[at : at + 40]))
        case 2:
            copy[at : at + 4] = random.bytes(len(copy[at : at + 4]))
        case _:
            copy[at] ^= 1 << random.integers(8)
    return copy


def snow_and_grid(path):
    with reading(str(path)), closing(open_container(str(path))) as container:
        if not (grid := container.header().grid):
            return None, None
        return container.read("NDSI_Snow_Cover", 0, grid.whole), grid


def assert_survives_damage(path, copy, places, trials):
    expected, grid = snow_and_grid(path)
    content, random, failures = path.read_bytes(), np.random.default_rng(0), 0
    tracemalloc.start()
    for trial in range(trials):
        copy.write_bytes(damage(content, places, random))
        try:
            found, place = snow_and_grid(copy)
        except UnreadableError:
            failures += 1
            continue
        if place:
            assert place.agrees(grid), trial
            # Signed bytes are read as the same codes.
            assert np.array_equal(found.view("u1"), expected), trial
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert failures > trials / 10 and peak < 50e6


@pytest.mark.parametrize("layout", ["compressed", "compressed chunks"])
def test_damage_gives_the_right_values_or_a_failure(tmp_path, layout):
    path = granule(tmp_path, *LAYOUTS[layout])
    assert_survives_damage(path, tmp_path / "copy.hdf", np.arange(path.stat().st_size), 700)


def test_damage_to_a_real_granules_structure(data, tmp_path):
    path = max(data.glob("granules/*"))
    with closing(Hdf4File(str(path))) as file:
        small = [np.arange(at, at + size) for at, size in file._places.values() if size < 400]
    assert_survives_damage(path, tmp_path / "copy.hdf", np.r_[0:2700, *small], 400)


def stream_pointer(file):
    """Point the snow layer to the QA layer's stream, which has the same length."""
    snow, qa = (file._places[0x4000 | 702, file.datasets[n].reference][0] for n in [*LAYERS][:2])
    return snow + 8, file._bytes(qa + 8, 2)


def chunk_origin(file):
    """Give the second chunk the place of the first."""
    content = file._bytes(0, file._size)
    return content.index(bytes([0, 0, 0, 0, 0, 0, 0, 1, 0, 61])), bytes(8)


def corner(file):
    return file._bytes(0, file._size).index(b"UpperLeftPointMtrs=(") + 22, b"9"


@pytest.mark.parametrize(
    ("layout", "change"),
    [("compressed", stream_pointer), ("chunked", chunk_origin), ("plain", corner)],
)
def test_damage_that_no_checksum_covers(tmp_path, layout, change):
    path = granule(tmp_path, *LAYOUTS[layout])
    with closing(Hdf4File(str(path))) as file:
        at, new = change(file)
    content = path.read_bytes()
    path.write_bytes(content[:at] + new + content[at + len(new) :])
    with pytest.raises(UnreadableError, match="corrupt"):
        snow_and_grid(path)
