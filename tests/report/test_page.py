import shutil

import pandas as pd
import pytest

import snowmap
from tests.helpers import SHARED, cli, table
from tests.simulation import simulated

pytestmark = pytest.mark.figures


@pytest.fixture
def page():
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not chromium and not SHARED.exists():
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        own = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page(
            offline=True
        )
        problems = []
        own.on("pageerror", lambda error: problems.append(error))
        own.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
        yield own
        assert not problems


def test_the_slider_follows_roc_csv_by_keyboard(page, demo):
    curve = table(demo.parent / "out/roc.csv", index_col="threshold")
    page.goto((demo.parent / "out/report.html").as_uri())
    page.focus("#slider")
    page.keyboard.press("Home")
    for cut in range(1, 61):
        row = curve.loc[cut:].iloc[0]
        shown = page.evaluate(
            "['cut', 'tp', 'fp', 'fn', 'tn'].map(id => "
            "+document.getElementById(id).textContent.replace(',', ''))"
        )
        assert shown == [cut, *row[["tp", "fp", "fn", "tn"]]]
        drawn = [
            float(page.get_attribute(*where))
            for where in (("#point", "cx"), ("#point", "cy"), ("#line", "x1"))
        ]
        assert drawn == pytest.approx(
            [46 + 200 * row["fpr"], 208 - 200 * row["tpr"], 12 + 3.1 * cut]
        )
        page.keyboard.press("ArrowRight")


def test_the_page_fits_a_phone_and_shows_every_figure(page, demo):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((demo.parent / "out/report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    figures = sorted(path.stem for path in (demo.parent / "out/figures").glob("*.svg"))
    assert {
        "roc",
        "confusion",
        "logistic",
        "example",
        "snow_area",
        "latest",
        "seasons",
        "season_dates",
        "reliability",
    } <= set(figures)
    assert page.evaluate(
        "[...document.images].filter(image => image.naturalWidth > 300).length"
    ) == len(figures)
    text = page.inner_text("main")
    assert "can still change" in text and "Nearest clear day" in text and "Hand's H" not in text


def test_users_text_stays_text(page, tmp_path):
    name = "</script><img src=x onerror=alert(1)>"
    frame = simulated().assign(habitat="<b>$x^$</b>")
    frame.loc[frame["camera"] == "c0", ["camera", "snow"]] = name, True
    frame.loc[frame["camera"] == "c1", "camera"] = "@SUM(A1)"
    snowmap.calibrate(frame, breakdowns=["habitat"], out=tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert name in page.inner_text("#failures") and "<b>$x^$</b>" in page.inner_text("#failures")
    assert "'@SUM(A1)" in set(pd.read_csv(tmp_path / "pairs.csv")["camera"])


def test_the_scandcam_report_opens_with_what_a_reviewer_would_ask(page, data, tmp_path):
    cli("calibrate", data / "scandcam/data.csv", "--out", tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    opening = page.inner_text("#findings")
    for finding in (
        "41 or more",
        "36 to 45",
        "88.6%",
        "80% mark",
        "does not clearly beat",
        "November, with 71.7%",
        "October, with 25.2% of 119 snow labels",
        "December, with 56.0% of 209 bare labels",
        "69.0% to 96.5%, over 3 winters",
        "87.2%",
        "May, June",
        "too narrow",
    ):
        assert finding in opening


def test_the_report_says_which_satellite_and_months_were_never_checked(page, region):
    sections = region.add(*range(8), 70).add(9, prefix="MYD10A1").ground(range(8))
    cli("map", region.settings(sections + "[gaps]", None))
    page.goto((region.out / "report.html").as_uri())
    opening = page.inner_text("#findings")
    assert "Aqua, which gave no pair" in opening and "No pair is from February and March" in opening
    areas = table(region.out / "snow_area.csv")
    seen = areas["seen_fraction"][areas["cloud_km2"] > 0].mean()
    assert f"with a raster, {seen:.0%} of the land" in page.inner_text("#maps")
    low, high = areas.iloc[-1][["snow_fraction_min", "snow_fraction_max"]]
    assert f"{low:.0%} to {high:.0%} of all the land" in page.inner_text("#latest")
