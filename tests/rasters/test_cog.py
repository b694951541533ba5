import numpy as np
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from rio_cogeo import cog_validate

from snowmap.common.bands import Band
from snowmap.rasters.cog import CogWriter
from snowmap.rasters.cog_reader import read_coarsest, read_pixels, read_window
from snowmap.rasters.grid import Grid, Window
from tests.helpers import MODIS


@given(
    st.integers(1, 1300),
    st.integers(8, 1300),
    st.sampled_from(["uint8", "int16", "float32"]),
    st.integers(40, 700),
)
def test_written_files_are_valid_cogs_that_gdal_reads_back(
    tmp_path_factory, height, width, dtype, rows
):
    values = (
        np.random.default_rng(rows)
        .choice([0, 1, 255], (height, 1 + width // 8))
        .repeat(8, 1)[:, :width]
    )
    values[:520, :1030] = rows % 2  # whole tiles of one value, and some that nearly are
    values[height // 3, width // 3] = 255
    writer = CogWriter(
        Grid.of("EPSG:32633", MODIS, values.shape),
        Band("snow", "snow", dtype),
        {"NOTE": "a <b> & ø"},
    )
    for top in range(0, height, rows):
        writer.add(values[top : top + rows])
    writer.save(path := tmp_path_factory.getbasetemp() / "written.tif")
    assert cog_validate(path, strict=True) == (True, [], [])
    with rasterio.open(path) as file:
        assert np.array_equal(file.read(1), values)
        assert (file.crs.to_epsg(), file.transform, file.nodata) == (32633, MODIS, 255)
        assert (file.tags()["NOTE"], file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == (
            "a <b> & ø",
            "COG",
        )
        levels = len(file.overviews(1))
    assert np.array_equal(read_coarsest(path), values[:: 1 << levels, :: 1 << levels])
    ys, xs = np.random.default_rng(rows).integers(values.shape, size=(3, 2)).T
    assert np.array_equal(read_pixels(path, ys, xs), values[ys, xs])
    window = Window.around(ys, xs)
    assert np.array_equal(read_window(path, window), values[window.slices])
    for level in range(levels):
        with rasterio.open(path, overview_level=level) as file:
            assert np.array_equal(file.read(1), values[:: 2 << level, :: 2 << level])
