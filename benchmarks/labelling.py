"""`snowmap label`: how right its suggestions are, and how quick it is."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from io import BytesIO, StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from PIL import ExifTags, Image
from playwright.sync_api import Page

from benchmarks.measure import ENVIRONMENT, ROOT, SHARED, Run, memory, ratio, require, show
from snowmap.common.progress import logged
from snowmap.demo.photos import simulated_photos
from snowmap.labelling.command import Settings, suggest
from tests import chromium

FIRST_DAY = date(2021, 10, 1)
STAMP = b"2000:00:00 00:00:00"  # in a template's EXIF, where each photo's time goes


def suggestions(work: Path) -> None:
    """A simulated user answers four evenly spread days, then twice the three least certain."""
    if not SHARED.exists():
        show("Suggestions", "needs the real photos")
        return
    truth = pd.read_csv(SHARED / "photos/seasons.csv")[["camera", "date", "snow"]]
    truth = truth.sort_values(["camera", "date"]).set_index(["camera", "date"])["snow"]
    labels = work / "suggestions/labels.csv"
    labels.parent.mkdir()

    def suggested(answered: pd.Index) -> pd.DataFrame:
        truth[answered].to_csv(labels)
        suggest(Settings(SHARED / "photos/seasons", labels, None, {}, None, True, logged))
        return pd.read_csv(labels.with_name("labels.suggested.csv"), index_col=["camera", "date"])

    right = []
    for offset in np.arange(0.05, 1, 0.1):
        days = (days.index for _, days in truth.groupby("camera"))
        spread = [own[((np.arange(4) + offset) * len(own) / 4).astype(int)] for own in days]
        answered = spread[0].append(spread[1:])
        for _ in range(2):
            doubtful = suggested(answered).sort_values("confidence").groupby("camera").head(3)
            answered = answered.append(doubtful.index)
        found = suggested(answered)["snow"]
        require(len(found) == len(truth) - 40, "some days are missing")
        right.append(found == truth[found.index])
    shares = [one.mean() for one in right]
    text = f"{np.mean(shares):.1%} ({min(shares):.1%} to {max(shares):.1%})"
    show("Suggestions right after ten answers, in ten trials", text, "98%", np.mean(shares) >= 0.98)
    for camera, share in pd.concat(right).groupby("camera").mean().items():
        show(f"  {camera}", f"{share:.1%}")


def photo_index(work: Path) -> None:
    """100,000 small photos with a camera's EXIF: 100 cameras, 250 days, and four photos a day."""
    photos, labels = work / "many photos", work / "many labels/labels.csv"
    templates = [_template(share, (160, 120)) for share in (0, 1)]
    rows = []
    for camera in range(100):
        times = [_time(day, hour) for day in range(250) for hour in (8, 11, 14, 17)]
        _write_card(
            photos / f"simulated-{camera:03}", [(t, templates[_is_snowy(t)]) for t in times]
        )
        if camera:
            rows += [(f"simulated-{camera:03}", t.date(), int(_is_snowy(t))) for t in times[::4]]
    labels.parent.mkdir()
    pd.DataFrame(rows, columns=["camera", "date", "snow"]).to_csv(labels, index=False)

    with _started(photos, labels) as (first, _, _):
        pass
    if shutil.which("exiftool"):
        started = time.perf_counter()
        command = ["exiftool", "-q", "-r", "-fast2", "-csv", "-DateTimeOriginal", photos]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        peer = Run(time.perf_counter() - started, 0)
        require(pd.read_csv(StringIO(text))["DateTimeOriginal"].count() == 100_000, "few dates")
        ratio("Index 100,000 photos: exiftool / snowmap", peer, first, least=2)
    else:
        show("Index 100,000 photos (exiftool is not installed)", f"{first.seconds:.1f} s")
    with _browser() as page, _started(photos, labels) as (again, address, process):
        show("Open them again", f"{again.seconds:.1f} s", "under 5 s", again.seconds < 5)
        page.goto(address)
        require(page.locator("#cameras li").nth(99).inner_text().endswith("250 days"), "few days")
        page.wait_for_selector("#calendar .suggested")
        _time_answers(page, "An answer, beside 24,750 labels")
        memory("Memory with 100,000 photos", Run(again.seconds, _megabytes(process)), 500)


def photo_page(work: Path) -> None:
    """A winter of 3-megapixel photos: three by night and three by day, or only the night's."""
    photos, size = work / "large photos", (2048, 1536)
    bare, snow, night = _template(0, size), _template(1, size), _template(1, size, "L")
    times = [_time(day, hour) for day in range(243) for hour in (1, 4, 10, 13, 15, 22)]
    card = [
        (t, (bare, snow)[_is_snowy(t)] if 9 < t.hour < 16 and t.day % 5 else night) for t in times
    ]
    _write_card(photos / "simulated", card)
    labels = work / "large labels/labels.csv"
    labels.parent.mkdir()
    labels.write_text("camera,date,snow\nsimulated,2021-10-01,0\nsimulated,2022-02-01,1\n")
    with _browser() as page:
        started = time.perf_counter()
        with _started(photos, labels) as (_, address, process):
            page.goto(address)
            page.wait_for_selector(".day")
            page.evaluate("import('./calendar.js').then((calendar) => calendar.loaded())")
            seconds = time.perf_counter() - started
            what = f"A winter of {len(bare) / 1000:.0f} kB photos on screen, from the command"
            show(what, f"{seconds:.1f} s", "under 5 s", seconds < 5)
            page.wait_for_selector("#calendar .suggested")
            seconds = time.perf_counter() - started
            show("Its first suggestions", f"{seconds:.1f} s")
            _time_answers(page, "An answer")
            memory("Memory", Run(seconds, _megabytes(process)), 500)


def _time_answers(page: Page, what: str) -> None:
    """From the key to the new suggestions on the page."""
    times = []
    for key in "13" * 10:
        page.wait_for_timeout(300)  # the page ignores a key that comes sooner than anyone can look
        started = time.perf_counter()
        page.keyboard.press(key)
        page.wait_for_function("() => document.body.ariaBusy === 'false'")
        times.append(time.perf_counter() - started)
        require("Saved" in page.inner_text("#status"), "an answer was not taken")
    text = f"{np.median(times):.2f} s (at most {max(times):.2f} s)"
    show(f"{what}, until the suggestions show", text, "under 0.2 s", np.median(times) < 0.2)


def _time(day: int, hour: int) -> datetime:
    return datetime.fromordinal(FIRST_DAY.toordinal()) + timedelta(day, hours=hour)


def _is_snowy(moment: datetime) -> bool:
    return moment.month in (12, 1, 2, 3)


def _template(snow: float, size: tuple[int, int], mode: str = "RGB") -> bytes:
    """A simulated photo, with as much fine detail as a real one."""
    random = np.random.default_rng(0)
    *_, (_, photo) = simulated_photos(random, {FIRST_DAY: snow})
    pixels = np.asarray(Image.open(BytesIO(photo)).resize(size).convert(mode).convert("RGB"))
    noisy = (pixels + random.normal(0, 11, (*pixels.shape[:2], 1))).clip(0, 255).astype(np.uint8)
    tag, exif = ExifTags.Base, Image.Exif()
    exif.update({tag.Make: "SIMULATED", tag.Model: "TRAP", tag.DateTime: STAMP.decode()})
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {
            **dict.fromkeys([tag.DateTimeOriginal, tag.DateTimeDigitized], STAMP.decode()),
            tag.ExposureTime: 0.01,
            tag.ISOSpeedRatings: 100,
            tag.MakerNote: bytes(700),
        }
    )
    Image.fromarray(noisy).save(content := BytesIO(), "JPEG", exif=exif, quality=75)
    return content.getvalue()


def _write_card(folder: Path, photos: list[tuple[datetime, bytes]]) -> None:
    (folder := folder / "DCIM/100MEDIA").mkdir(parents=True)
    for number, (taken, template) in enumerate(photos, 1):
        content = template.replace(STAMP, f"{taken:%Y:%m:%d %H:%M:%S}".encode())
        (folder / f"IMG_{number:04}.JPG").write_bytes(content)


@contextmanager
def _started(photos: Path, labels: Path) -> Iterator[tuple[Run, str, psutil.Process]]:
    """The time until the address is printed, that address, and the process."""
    command = ["-m", "snowmap", "label", photos, "--out", labels, "--no-browser", "--quiet"]
    started = time.perf_counter()
    with psutil.Popen(
        [sys.executable, *command], cwd=ROOT, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            address = process.stdout.readline().split()[-1]
            yield Run(time.perf_counter() - started, 0), address, process
        finally:
            process.terminate()


@contextmanager
def _browser() -> Iterator[Page]:
    with chromium.launched() as browser:
        yield browser.new_page(viewport={"width": 1440, "height": 800})


def _megabytes(process: psutil.Process) -> float:
    """The most that the process has held, on Linux."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1000
