"""The day slider, in a browser, against the GeoTIFFs."""

import io
from datetime import date, timedelta

import numpy as np
import pytest
from matplotlib.colors import to_hex
from PIL import Image

from snowmap.report import colours
from tests.helpers import MODIS, SPHERE, cli, day, read, scene, table, write_tif


def on_screen(page, selector, shape):
    """The colour in the middle of each of the map's pixels."""
    picture = np.asarray(Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("RGB"))
    rows, cols = (
        ((np.arange(n) + 0.5) * size / n).astype(int)
        for n, size in zip(shape, picture.shape, strict=False)
    )
    return np.array([[to_hex(picture[row, col] / 255) for col in cols] for row in rows])


def test_each_day_shows_its_own_maps_and_numbers(page, region):
    padding, mask = np.zeros((2, 24, 30), bool)
    padding[20:, :4] = mask[10:14, 25:] = True
    write_tif(region.folder / "mask.tif", mask.astype("u1"))
    for number in (-130, 0, 1, 3, 4):  # the first is of the snow year before
        write_tif(region.raster(number), np.where(padding, np.uint8(255), scene(number + 130)))
    cli("run", region.settings("[gaps]\nmax_days = 1", rasters="mask = 'mask.tif'"))
    under = np.where(padding, colours.OUTSIDE, np.where(mask, colours.MASKED, colours.UNSEEN))
    under[0, 3:5] = colours.WATER
    areas = table(region.out / "snow_area.csv", index_col="date")
    page.goto((region.out / "report.html").as_uri())
    page.add_style_tag(content=".day-maps svg { display: none }")
    page.focus("#day")
    page.keyboard.press("Home")
    assert page.inner_text("#day-date") == "2020-09-01"
    page.keyboard.press("End")
    for number in (4, 3, 2, 1):
        assert (
            page.inner_text("#day-date")
            == page.get_attribute("#day", "aria-valuetext")
            == str(day(number))
        )
        assert page.get_attribute("#day-line", "x1") == str(122 + number)
        for selector, kind in (("#day-seen", "maps/snow"), ("#day-filled", "filled/snow")):
            path = region.map(number, kind)
            snow = read(path) if path.exists() else np.full(under.shape, 255)
            expected = np.select(
                [snow == 1, snow == 0], [colours.MAP_SNOW, colours.MAP_BARE], under
            )
            assert (on_screen(page, selector, snow.shape) == expected).all()
        low, high = areas.loc[str(day(number)), ["snow_fraction_min", "snow_fraction_max"]]
        said = (
            "no raster of this day" if number == 2 else f"{low:.0%} to {high:.0%} of all the land"
        )
        assert said in page.inner_text("#day-text")
        page.keyboard.press("ArrowLeft")
    page.click("#day-curve")
    assert page.inner_text("#day-date") == str(date(2020, 9, 1) + timedelta(63))
    assert page.locator(".key li").count() == 6 and "10.2°E" in page.inner_text(".day-maps")


def test_a_new_day_adds_one_picture(region):
    def pictures():
        return {(p.name, p.stat().st_mtime_ns) for p in region.out.glob(".snowmap/days/*")}

    cli("run", region.add(*range(5)).settings("[gaps]\nfill = 'past'"))
    before = pictures()
    cli("run", region.add(5).config)
    assert sorted(name for name, _ in pictures() ^ before) == [
        f"filled_{day(5)}.png",
        f"snow_{day(5)}.png",
    ]
    cli("run", region.add(5, seed=1).config)  # a corrected raster
    picture = Image.open(region.out / f".snowmap/days/snow_{day(5)}.png")
    assert np.array_equal(picture, np.minimum(read(region.map(5)), 2))


def test_a_year_that_has_barely_begun_shows_the_winter_before(region):
    cli("run", region.add(-130, 30, 250, seed=1).settings())
    assert sorted(p.name for p in region.out.glob(".snowmap/days/*")) == [
        f"snow_{day(n)}.png" for n in (30, 250)
    ]


def test_a_year_of_the_most_speckled_tile_would_fit_in_eight_megabytes(region):
    ndsi = np.random.default_rng(0).choice(np.uint8([0, 80, 250]), (2, 1030, 1030))
    for number in (0, 1):
        write_tif(region.raster(number), ndsi[number], MODIS, SPHERE)
    cli("run", region.settings("[gaps]"))
    paths = list(region.out.glob(f".snowmap/days/*{day(1)}.png"))
    assert len(paths) == 2 and 366 * sum(path.stat().st_size for path in paths) * 4 / 3 < 8e6
    picture = np.asarray(Image.open(region.out / f".snowmap/days/snow_{day(1)}.png"))
    assert np.array_equal(picture, np.minimum(read(region.map(1)), 2)[::8, ::8])


@pytest.mark.parametrize(
    ("age", "schedule", "status", "is_news"),
    [(3, "", 0, True), (40, "", 0, False), (40, 60, 0, True), (3, 1, 3, False)],
)
def test_latest_leads_only_while_the_series_is_current(region, age, schedule, status, is_news):
    write_tif(
        region.folder / f"ndsi/{date.today() - timedelta(age)}.tif",
        scene(),
        MODIS @ MODIS.translation(0, 6000),
        SPHERE,
    )
    limit = f"[schedule]\nstale_after_days = {schedule}" if schedule else ""
    cli("run", region.settings(limit), status=status)
    text = (region.out / "report.html").read_text()
    assert ("<h2>Latest" in text, "has stalled" in text) == (is_news, status == 3)
