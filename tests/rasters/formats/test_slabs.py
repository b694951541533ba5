"""Files that hold many days."""

import shutil
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from affine import Affine

from snowmap.rasters.formats import open_container
from snowmap.rasters.formats.geotiff import GeoTiff
from snowmap.rasters.grid import Window
from tests.helpers import DEGREES, cli, day, outputs, plain_map, read, scene, write_tif


def stack(folder, days, compress="lzw"):
    options = {"interleave": "pixel", "tiled": True, "blockxsize": 16, "blockysize": 16}
    names = [f"{day(number):%Y_%m_%d}_NDSI_Snow_Cover" for number in days]
    return write_tif(folder / "a.tif", [*days.values()], names=names, compress=compress, **options)


def deflated_stack(folder, days):
    return stack(folder, days, "deflate")


def _cube(folder, days):
    """With its rows from the south, and time as its last axis."""
    folder.mkdir(exist_ok=True)
    axes = {"lat": 60.995 - 0.01 * np.arange(24), "lon": 10.005 + 0.01 * np.arange(30)}
    cube = xr.DataArray([*days.values()], {"time": pd.to_datetime([*map(day, days)])} | axes)
    return cube[:, ::-1].transpose("lon", "lat", "time").to_dataset(name="ndsi")


def netcdf(folder, days):
    _cube(folder, days).to_netcdf(folder / "a.nc", encoding={"ndsi": {"chunksizes": (7, 10, 4)}})
    return folder / "a.nc"


def zarr(folder, days):
    options = {"mode": "w", "consolidated": False, "encoding": {"ndsi": {"chunks": (7, 10, 4)}}}
    _cube(folder, days).to_zarr(folder / "a.zarr", **options)
    return folder / "a.zarr"


@pytest.mark.parametrize("write", [stack, deflated_stack, netcdf, zarr])
@pytest.mark.parametrize("memory", [1500, 10**6])
def test_any_window_of_any_day_in_any_order(tmp_path, monkeypatch, write, memory):
    monkeypatch.setattr("snowmap.rasters.formats.slabs.SLAB_BYTES", memory)
    random, days = np.random.default_rng(0), {number: scene(number) for number in range(11)}
    with closing(open_container(str(write(tmp_path, days)))) as container:
        layers = container.header().layers
        for number in random.integers(11, size=60):
            window = Window.around(*random.integers((24, 30), size=(2, 2)).T)
            values = container.read(layers[number].name, layers[number].step, window)
            assert np.array_equal(values, days[number][window.slices])
            values[:] = 0  # as a mosaic may, which must not reach the slab


def test_a_long_stack_is_decoded_a_few_times_and_not_once_a_day(region, monkeypatch):
    stack(region.folder / "ndsi", {number: scene(number) for number in range(200)})
    region.ground([0])
    reads, read_bands = [], GeoTiff._read_bands
    monkeypatch.setattr(GeoTiff, "_read_bands", lambda *a: reads.append(a) or read_bands(*a))
    cli("map", region.settings("[cameras]\npath = 'cameras.csv'"), "--workers", 1)
    assert len(reads) <= 8 and np.array_equal(read(region.map(199)), plain_map(scene(199), 40))


@pytest.mark.parametrize("write", [stack, zarr])
def test_only_the_days_that_change_are_mapped_again(region, write):
    def made(days, **more):
        write(region.folder / "ndsi", days)
        summary = cli("run", region.settings(**more), "--workers", 1)
        assert all(np.array_equal(read(region.map(n)), plain_map(days[n], 40)) for n in days)
        return summary["maps_made"], summary["scenes_kept"]

    days = {number: scene(number) for number in range(5)}
    assert made(days) == (5, 0)
    assert made(days | {5: scene(5), 2: scene(20)}) == (2, 0)
    if write is stack:
        assert made(days) == (1, 1)
        days[5] = scene(50)
        assert made(days) == (1, 0)
        assert made({number: days[number] for number in range(2, 6)}) == (0, 2)
        made(days), made(days, output="scratch")
        assert outputs(region.out) == outputs(region.folder / "scratch")


def test_a_stack_that_has_grown_is_still_withdrawn_whole(region):
    for length in (3, 4):
        stack(region.folder / "ndsi", {number: scene(number) for number in range(length)})
        cli("run", region.settings())
    (region.folder / "other").mkdir()
    shutil.move(region.add(9).raster(9), region.folder / "other")
    region.config.write_text(region.config.read_text().replace("ndsi", "other"))
    assert cli("run", region.config)["maps"] == 1


def test_days_that_have_left_a_stack_stay_when_it_is_renamed(region):
    for days in (range(3), range(2, 5)):
        path = stack(region.folder / "ndsi", {number: scene(number) for number in days})
        cli("run", region.settings())
    path.rename(path.with_name("b.tif"))
    assert [cli("run", region.config)[key] for key in ("maps", "scenes_kept")] == [5, 2]


def test_a_day_that_two_stacks_share_is_one_source(region):
    for folder, days in (("first", range(3)), ("second", range(2, 5))):
        stack(region.folder / "ndsi" / folder, {number: scene(number) for number in days})
    cli("run", region.add(2, seed=1, prefix="MYD10A1").settings(rasters="product = 'MOD10A1'"))
    before = read(region.map(2))
    region.raster(2, "MYD10A1").unlink()
    zones = write_tif(region.folder / "zones.tif", (scene() > 50).astype("u1"))
    cli("run", region.settings(f"[region]\nzone_raster = '{zones}'", rasters="product = 'MOD10A1'"))
    assert np.array_equal(read(region.map(2)), before)


def test_a_change_to_a_stacks_qa_or_last_rows_is_seen(region):
    ndsi, qa = np.stack([scene(n, (300, 20)) for n in range(3)]), np.zeros((3, 300, 20), "u1")
    layers = "NDSI_Snow_Cover", "NDSI_Snow_Cover_Basic_QA"
    names = [f"{day(number):%Y_%m_%d}_{layer}" for layer in layers for number in range(3)]

    def made():
        write_tif(region.folder / "ndsi/a.tif", [*ndsi, *qa], names=names)
        summary = cli("run", region.settings(rasters="max_qa = 1"))
        assert np.array_equal(read(region.map(1)), np.where(qa[1], 255, plain_map(ndsi[1], 40)))
        return summary["maps_made"]

    assert made() == 3
    qa[1, :50] = 2
    assert made() == 1
    ndsi[1, -1] = 77
    assert made() == 1


def test_a_cubes_layers_are_kept_apart(region):
    cube = _cube(region.folder / "ndsi", {number: scene(number) for number in range(5)})
    cube.assign(Basic_QA=cube["ndsi"] % 2).to_netcdf(path := region.folder / "ndsi/a.nc")
    with closing(open_container(str(path))) as container:
        ndsi, qa = (container.read(name, 2, Window(0, 0, 24, 30)) for name in ("ndsi", "Basic_QA"))
    assert np.array_equal(ndsi, scene(2)) and np.array_equal(qa, scene(2) % 2)


def test_a_stack_that_is_moved_on_the_ground_is_mapped_again(region):
    names, box = [str(day(number)) for number in range(3)], "[region]\nbbox = [10, 60.8, 10.2, 61]"
    for shift in (0, 2):
        transform = DEGREES @ Affine.translation(-shift, 0)
        write_tif(region.folder / "ndsi/a.tif", [*map(scene, range(3))], transform, names=names)
        cli("run", region.settings(box))
        assert np.array_equal(read(region.map(1)), plain_map(scene(1), 40)[:20, shift : shift + 20])


def test_a_stack_that_was_stored_without_digests_keeps_its_maps(region, monkeypatch):
    path = stack(region.folder / "ndsi", {number: scene(number) for number in range(3)})
    with monkeypatch.context() as patch:
        patch.setattr("snowmap.rasters.describe._with_digests", lambda _, __, layers: layers)
        cli("run", region.settings())
    path.touch()
    assert cli("run", region.config)["maps_made"] == 0
