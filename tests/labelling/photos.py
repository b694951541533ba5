"""Small simulated photos, and ways to run `snowmap label` on them."""

import csv
from contextlib import contextmanager
from datetime import datetime, timedelta
from threading import Lock

import numpy as np
from PIL import Image

from snowmap.common.progress import logged
from snowmap.labelling.answers import Answers
from snowmap.labelling.cameras import by_camera
from snowmap.labelling.index import Index
from snowmap.labelling.label_file import LabelFile
from snowmap.labelling.server import create_app
from snowmap.labelling.storage import state_folder
from snowmap.labelling.study import Study
from tests.helpers import cli, spawn

COLOURS = {"bare": (100, 90, 40), "snow": (205, 215, 240), "night": (90, 90, 90)}
COLOURS["mixed"] = 150, 150, 135
ORIGINAL, MODIFIED, MAKE, ORIENTATION = 36867, 306, 271, 274


def noon(number):
    return datetime(2021, 2, 1, 12) + timedelta(number)


def iso(number):
    return noon(number).date().isoformat()


def write_photo(path, taken=None, kind="bare", tags=None, **options):
    """Ground of one colour, under a dark band of trees."""
    random = np.random.default_rng(list(path.name.encode(errors="replace")))
    pixels = np.full((48, 64, 3), COLOURS[kind]) + random.normal(0, 4, (48, 64, 1))
    pixels[:12] *= 0.3
    exif = Image.Exif()
    exif.update(tags or {})
    if taken:
        text = taken if isinstance(taken, str) else f"{taken:%Y:%m:%d %H:%M:%S}"
        exif.get_ifd(0x8769)[ORIGINAL] = text
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.clip(0, 255).astype("u1")).save(path, exif=exif.tobytes(), **options)
    return path


def write_days(folder, kinds):
    """A photo at noon for each letter: bare, snow, mixed or night."""
    for number, letter in enumerate(kinds):
        kind = next(name for name in COLOURS if name[0] == letter)
        write_photo(folder / f"IMG_{number:04}.JPG", noon(number), kind)


def rows(path, encoding="utf-8", **options):
    with path.open(encoding=encoding, newline="") as file:
        return list(csv.DictReader(file, **options))


def suggest(folder, *options, photos="photos"):
    """The summary, and the suggested rows by camera and date."""
    summary = cli("label", folder / photos, "--out", folder / "labels.csv", "--suggest", *options)
    return summary, {(r["camera"], r["date"]): r for r in rows(folder / "labels.suggested.csv")}


@contextmanager
def running(photos, labels, *options, **more):
    """The real command, as a process. It is killed at the end, with no chance to tidy up."""
    with spawn("label", photos, "--out", labels, *options or ["--no-browser"], **more) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield line.split()[-1], process
        finally:
            process.kill()


class Client:
    """The page's side of the conversation, with a new server in this process."""

    def __init__(self, folder):
        self.path = folder / "labels.csv"
        state_folder(self.path).mkdir(exist_ok=True)
        index, file = (
            Index(folder / "photos", state_folder(self.path)),
            LabelFile(self.path, {}, None),
        )
        index.scan(logged)
        file.refresh()
        self.answers = Answers(file)
        study = Study(index, by_camera(index, None, True), self.answers.label)
        self.http = create_app(study, self.answers, Lock(), "secret", 8000).test_client()

    def ask(self, address, method="GET", **options):
        return self.http.open(f"http://127.0.0.1:8000/secret/{address}", method=method, **options)

    def view(self, camera=0):
        return self.ask(f"cameras/{camera}").json

    def covers(self, camera=0):
        return [day["cover"] for day in self.view(camera)["days"]]

    def answer(self, covers, camera=0, source="answered", view=None):
        """`covers` are by the day's number. `view` is what the tab shows, if that is not new."""
        days = (view or self.view(camera))["days"]
        body = [
            {"date": days[n]["date"], "seen": days[n]["cover"], "photo": days[n]["photo"]["number"]}
            | {"cover": cover, "source": source}
            for n, cover in covers.items()
        ]
        return self.ask(f"cameras/{camera}/answers", "POST", json=body)

    def undo(self, response):
        return self.ask(f"undo/{response.json}", "POST")
