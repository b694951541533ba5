"""The page, in a real browser and against the real command."""

import json

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.helpers import cli, table
from tests.labelling.photos import iso, noon, rows, running, write_days, write_photo


class Tab:
    def __init__(self, browser, address, height=800):
        self.page = browser.new_page(viewport={"width": 1440, "height": height})
        # The page's clock moves on only when the user has had time to look.
        self.page.add_init_script("window.now = 0; performance.now = () => window.now")
        self.problems = []
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("request", lambda r: r.url.startswith(address) or self.problems.append(r.url))
        self.page.goto(address)
        self.settle()

    def settle(self):
        self.page.wait_for_function(
            """() => document.body.ariaBusy === "false"
            && !document.querySelector("#advice").textContent.includes("looking at")"""
        )
        self.page.evaluate("window.now += 1000")
        assert not self.problems

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def accept(self):
        self.page.evaluate("import('./calendar.js').then((calendar) => calendar.loaded())")
        self.press("a")

    def text(self, selector):
        return self.page.inner_text(selector)

    @property
    def tags(self):
        return self.page.locator(".day .tag").all_inner_texts()

    @property
    def photo(self):
        return self.text("#caption").split(" · ")[-1]


def looks_snowy(path):
    """What a person would answer: whether half of the open foreground is white."""
    return (np.asarray(Image.open(path).convert("L"))[135:] > 150).mean() >= 0.5


def test_a_simulated_winter_is_labelled_survives_a_kill_and_calibrates(browser, demo, tmp_path):
    photos, labels = demo.parent / "photos/simulated-02", tmp_path / "labels.csv"
    with running(photos, labels) as (address, _):
        tab, actions = Tab(browser, address), 0
        while "Every day" not in (advice := tab.text("#advice")):
            if advice.startswith("How much"):
                tab.press("3" if looks_snowy(photos / tab.photo) else "1")
            else:
                tab.accept()
            assert (actions := actions + 1) < 35
    saved = table(labels)
    accepted = saved[saved["source"] == "accepted"]
    right = [looks_snowy(photos / row.photo) == row.snow for row in accepted.itertuples()]
    assert len(accepted) > 220 and np.mean(right) > 0.97

    with running(photos, labels) as (address, _):
        again = Tab(browser, address)
        assert again.tags == tab.tags and f"All {len(saved)} days" in again.text("#cameras")
    (config := tmp_path / "region.toml").write_text(
        f"output = 'out'\n[rasters]\npaths = ['{demo.parent}/out/extracted.csv']\n"
        "[labels]\npath = 'labels.csv'\n"
    )
    summary = cli("calibrate", config)
    assert summary["label_rows"] == len(saved) and summary["accuracy"] > 0.85
    calibration = json.loads((tmp_path / "out/calibration.json").read_text())
    assert calibration["labels"]["accepted"] == len(accepted)


def test_keys_and_clicks_label_days_and_ranges_and_problems_are_shown(browser, tmp_path):
    name, labels = "<img src=x onerror=alert(1)>", tmp_path / "labels.csv"
    write_days(tmp_path / "photos" / name, "bbbbsssnsbbb")
    write_photo(tmp_path / "photos" / name / "dusk.jpg", noon(0).replace(hour=17), "night")
    write_days(tmp_path / "photos/B", "bs")
    with running(tmp_path / "photos", labels) as (address, process):
        tab = Tab(browser, address)
        assert tab.text("#camera") == name and not tab.page.locator("nav img").count()
        tab.press("Home", ".", "Enter")
        assert tab.page.locator("#photo").bounding_box()["width"] > 900
        tab.press("2", "Escape", "Shift+ArrowRight", "1")
        assert tab.tags[:4] == ["Patchy", "Bare", "Bare", ""]
        assert rows(labels)[0]["photo"] == f"{name}/dusk.jpg"

        tab.page.click("#day-5")
        tab.page.click("button.snow")
        tab.settle()
        assert [tag.strip("?") for tag in tab.tags[3:9]] == [
            "bare",
            "snow",
            "Snow",
            "snow",
            "infrared",
            "snow",
        ]
        assert len(rows(labels)) == 4
        tab.press("c", "3")
        assert tab.tags[6:10] == ["Snow", "Snow", "✓ Snow", "bare?"]
        tab.press("j", "z")
        assert tab.text("#camera") == name and len(rows(labels)) == 4
        tab.press("Home", "Delete")
        assert [row["date"] for row in rows(labels)] == [iso(1), iso(2), iso(5)]

        other = Tab(browser, address)
        # Held up, so that the second tab cannot see the first one's answer in time.
        other.page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")
        tab.press("End", "4")
        other.press("End")
        other.page.keyboard.type("33")
        other.settle()
        assert "changed in another tab" in other.text("#problem") and other.tags[-1] == "Unusable"

        other.press("Home")
        expect(other.page.locator("#problem")).to_be_hidden(timeout=30_000)

        (lock := tmp_path / ".~lock.labels.csv#").touch()
        tab.press("Home", "1")
        assert "Not saved yet" in tab.text("#problem") and "not saved" in tab.text("#status")
        lock.unlink()
        expect(tab.page.locator("#problem")).to_be_hidden(timeout=30_000)
        assert rows(labels)[0]["cover"] == "bare"

        process.kill()
        process.wait()
        tab.press("Home", "3")
        assert "was not saved" in tab.text("#problem") and tab.tags[0] == "Bare"


def test_only_suggestions_on_the_screen_are_accepted(browser, tmp_path):
    write_days(tmp_path / "photos/A", "b" * 118 + "ss")
    write_days(tmp_path / "photos/B", "mmm")
    labels = tmp_path / "labels.csv"
    labels.write_text(f"camera,date,snow\nA,{iso(0)},0\nA,{iso(60)},0\nA,{iso(119)},1\n")
    with running(tmp_path / "photos", labels) as (address, _):
        tab = Tab(browser, address, height=500)

        def accepted():
            return [n for n, tag in enumerate(tab.tags) if tag.startswith("✓")]

        def on_screen():
            frame = tab.page.locator("#calendar").bounding_box()
            boxes = tab.page.eval_on_selector_all(
                ".day", "days => days.map(d => d.getBoundingClientRect().toJSON())"
            )
            return [
                n
                for n, box in enumerate(boxes)
                if frame["y"] <= box["top"] and box["bottom"] <= 500
            ]

        tab.press("Home", "ArrowDown")
        assert tab.text("#selection").startswith("12 February")
        tab.press("Home")
        visible = on_screen()
        tab.page.click(f"#day-{visible[-1]}")
        tab.press("2")
        assert on_screen() == visible
        tab.press("z", "Home")
        tab.accept()
        assert accepted() == visible[1:] and 10 < len(visible) < 60
        tab.press("z", "Home", "c", "1")
        assert accepted() == visible[1:]
        tab.press("Home", "Shift+End", "1")
        assert accepted() == visible[1:] and "replacing 1 label" in tab.text("#status")
        tab.press("z", "z", "Home", "Shift+End")
        visible = on_screen()
        tab.accept()
        assert accepted() == visible[:-1]
        tab.press("z", "Home", "ArrowRight", "Enter", "a")
        assert accepted() == [1]

        tab.press("Escape", "j")
        tab.accept()
        assert [tag[4:] for tag in tab.tags] == ["???"] * 3
        tab.press("Home", "Shift+End")
        tab.accept()
        assert accepted() == [0, 1, 2]


def test_nothing_is_labelled_before_it_could_be_seen(browser, tmp_path):
    write_days(tmp_path / "photos/A", "b" * 118 + "ss")
    labels = tmp_path / "labels.csv"
    with running(tmp_path / "photos", labels) as (address, _):
        tab = Tab(browser, address, height=500)
        tab.page.keyboard.type("11")
        tab.settle()
        assert len(rows(labels)) == 1 and "ignored" in tab.text("#status")
        tab.page.click("button.bare")
        tab.settle()
        tab.page.dispatch_event("button.bare", "click", {"detail": 2})
        tab.settle()
        assert len(rows(labels)) == 2

        tab.page.click("#day-61")
        tab.press("c")
        assert "to the end of the screen" in tab.text("#status")
        assert 10 < tab.page.locator("[aria-selected=true]").count() < 50
        tab.press("End", "3", "Home")
        tab.page.keyboard.type("1a")
        tab.settle()
        assert len(rows(labels)) == 4
        tab.page.keyboard.type("aa")
        tab.settle()
        assert 10 < len(rows(labels)) < 50 and "ignored" in tab.text("#status")

        before = len(rows(labels))
        tab.page.dispatch_event(
            "#calendar", "keydown", {"key": "1", "code": "Digit1", "repeat": True}
        )
        tab.settle()
        tab.page.route("**/thumbnails/*", lambda route: route.abort())
        tab.page.reload()
        tab.settle()
        tab.accept()
        assert len(rows(labels)) == before
