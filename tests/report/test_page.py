import pandas as pd
import pytest

import snowmap
from tests.helpers import cli, table
from tests.simulation import simulated

pytestmark = pytest.mark.figures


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


CUT_OFF = """[...document.querySelectorAll("main *:not(svg *)")].filter(element => {
  const box = element.getBoundingClientRect(), style = getComputedStyle(element);
  const spills = element.matches("td, th, p, dd") && element.scrollWidth > element.clientWidth + 1;
  return box.width && (box.left < 0 || box.right > innerWidth || spills);
}).map(element => element.outerHTML.slice(0, 80))"""
ONE_ROW = "[...document.querySelectorAll('table.data tbody')].filter(b => b.rows.length < 2).length"


@pytest.mark.parametrize(("width", "media"), [(360, "screen"), (780, "screen"), (680, "print")])
def test_nothing_is_cut_off_and_every_figure_shows(page, demo, width, media):
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(media=media)
    page.goto((demo.parent / "out/report.html").as_uri())
    text = page.inner_text("main")
    assert "can still change" in text and "Nearest clear day" in text and "Hand's H" not in text
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert "Hand's H" in page.inner_text("main")
    assert page.evaluate(CUT_OFF) == [] and page.evaluate(ONE_ROW) == 0
    figures = {path.stem for path in (demo.parent / "out/figures").glob("*.svg")}
    of_maps = {"example", "snow_area", "winters", "seasons", "season_dates"}
    assert {"roc", "confusion", "logistic", "reliability", *of_maps} <= figures
    shown = (
        "[...document.querySelectorAll('figure > img')].filter(i => i.naturalWidth > 300).length"
    )
    assert page.evaluate(shown) == len(figures)


def test_what_says_nothing_is_left_out(page, tmp_path):
    frame = simulated().assign(habitat="bog", slope="flat")
    frame.loc[:29, "slope"] = "steep"
    frame = pd.concat([frame, *[frame[frame["snow"] & (frame["slope"] == "flat")]] * 5])
    result = snowmap.calibrate(frame, breakdowns=["habitat", "slope"], out=tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert result.baselines["commoner_class"]["accuracy"] > 0.8
    assert "80%" not in page.inner_text("#findings") and "By habitat" not in page.inner_text("main")
    own = page.locator("table:has-text('By slope') td:last-child").all_inner_texts()
    assert own == [f"{result.breakdown('slope')['own_threshold']['flat']:g}", ""]
    assert page.evaluate(ONE_ROW) == 0


def test_users_text_stays_text(page, tmp_path):
    name = "</script><img src=x onerror=alert(1)>"
    frame = simulated().assign(habitat=["<b>$x^$</b>", "x" * 90] * 480)
    frame.loc[frame["camera"] == "c0", ["camera", "snow"]] = name, True
    frame.loc[frame["camera"] == "c1", "camera"] = "@SUM(A1)"
    snowmap.calibrate(frame, breakdowns=["habitat"], out=tmp_path)
    page.set_viewport_size({"width": 400, "height": 700})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate(CUT_OFF) == []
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
        "80% mark, a rule of thumb",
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
    assert "in the order Terra, Aqua" in page.inner_text("#methods")
