"""NDSI at every camera on every day. Values outlive the rasters that they came from."""

import csv
import io
from base64 import b64decode, b64encode
from collections.abc import Iterator
from datetime import date
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from snowmap.codes import Array
from snowmap.errors import some
from snowmap.files import as_text, fingerprint
from snowmap.pipeline.inventory import Input
from snowmap.pipeline.points import UNCOVERED, Located, better, extract_days, nothing
from snowmap.pipeline.session import Session, day_of
from snowmap.pipeline.settings import camera_mark
from snowmap.rasters.formats import needs_process
from snowmap.rasters.grid import Grid
from snowmap.rasters.scenes import Scene
from snowmap.runtime.tasks import Task, days_a_task
from snowmap.years import Span

if TYPE_CHECKING:
    import pandas as pd


class Extraction:
    """A day's record holds a reading for each site on its roster."""

    def __init__(self, session: Session) -> None:
        self.session, self.workspace = session, session.workspace
        self.cameras = session.ground.cameras
        sites = self.cameras.sites
        self.lon, self.lat = sites["lon"].to_numpy(), sites["lat"].to_numpy()
        self.places = fingerprint(sites["camera"].tolist(), self.lon.tolist(), self.lat.tolist())
        self._unread: set[str] = set()
        self.located, self._keys = cache(self._locate), cache(self._keys_on)
        self._roster, self._places = cache(self._roster_of), cache(self._places_on)

    def _keys_on(self, grid: str) -> Array:
        """A site is known by its camera and its pixel, so that a small correction loses nothing."""
        pixels = self.session.grid(grid).pixels(self.lon, self.lat)
        sites = zip(self.cameras.sites["camera"], *pixels, strict=True)
        return np.array([fingerprint(*site) for site in sites])

    def _locate(self, grid: Grid) -> Located:
        return grid.locate(self.lon, self.lat)

    def _roster_of(self, keys: tuple[str, ...]) -> str:
        name = fingerprint(keys)
        self.workspace.memo(f"roster/{name}", name, lambda: keys)
        return name

    def _places_on(self, roster: str, grid: str) -> Array:
        """Each site's place on a roster, or -1."""
        places = {key: n for n, key in enumerate(self.workspace.data(f"roster/{roster}"))}
        return np.array([places.get(key, -1) for key in self._keys(grid)])

    def _active(self, day: date) -> Array:
        return self.cameras.active(np.datetime64(day))

    def update(self, span: Span) -> None:
        session, inventory, done = self.session, self.session.inventory, set[tuple[date, str]]()
        failures = -1
        while failures != len(inventory.unreadable):
            failures, todo = len(inventory.unreadable), {}
            for day in sorted({*inventory.by_date, *map(day_of, self.workspace.under("extract/"))}):
                if day in span and (job := self._job(day)) and (day, job[0]) not in done:
                    todo[day] = job
            tasks = {}
            pixels = max((scene.grid.size for scene in inventory.scenes), default=1)
            for days in session.runner.batches(list(todo), days_a_task(pixels)):
                scenes = [self._on_scenes(day, todo[day][1]) for day in days]
                isolate = any(needs_process(scene.path) for day in days for scene in todo[day][1])
                tasks[tuple(days)] = Task(extract_days, (scenes,), len(days), isolate)
            days_of = {id(task): days for days, task in tasks.items()}
            for task, results in session.runner.run("Extracting", list(tasks.values())):
                for day, result in zip(days_of[id(task)], results, strict=True):
                    if session.succeeded(result):
                        self._store(day, *todo[day], result)
                        done.add((day, todo[day][0]))
                self.workspace.checkpoint()
        if self._unread:
            session.summary.note(
                "New, renamed or moved cameras have no NDSI on frozen days: "
                f"{some(sorted(self._unread))}. "
                "The earlier readings are kept, and return with the earlier names and positions."
            )

    def _job(self, day: date) -> tuple[str, list[Scene], list[Input]] | None:
        """A day's fingerprint, scenes and lost inputs, if it has to be read."""
        inventory, key = self.session.inventory, f"extract/{day}"
        old = self.workspace.data(key) or {"inputs": [], "lost": []}
        lost = inventory.lost(day, old["inputs"], old["lost"])
        scenes = inventory.usable(inventory.by_date.get(day, ()), lost)
        if not scenes and not lost:
            self.workspace.forget(key)
            return None
        ids = sorted([scene.id for scene in scenes] + [old.id for old in lost])
        mark = fingerprint(self.places, self._active(day).tobytes().hex(), ids, len(lost))
        return (
            None
            if self.workspace.current(key, mark) and not self.workspace.force
            else (mark, scenes, lost)
        )

    def _on_scenes(self, day: date, scenes: list[Scene]) -> tuple[int, list[tuple[Scene, Located]]]:
        active, found = self._active(day), []
        for scene in scenes:
            sites, rows, cols = self.located(scene.grid)
            if (out := np.isin(sites, active)).any():
                found.append((scene, (np.searchsorted(active, sites[out]), rows[out], cols[out])))
        return len(active), found

    def _store(
        self, day: date, mark: str, scenes: list[Scene], lost: list[Input], new: Array
    ) -> None:
        key = f"extract/{day}"
        old = self.workspace.data(key)
        grid = old["grid"] if lost else self.session.grid_key(scenes[0].grid)
        keys = self._keys(grid)[self._active(day)].tolist()
        if lost:  # keep every old reading, even of cameras that are not listed now
            old_keys = self.workspace.data(f"roster/{old['roster']}")
            places = {name: n for n, name in enumerate(dict.fromkeys([*keys, *old_keys]))}
            fresh, kept = nothing(len(places)), nothing(len(places))
            fresh[:, : len(keys)] = new
            kept[:, [places[name] for name in old_keys]] = _readings(old)
            if strangers := set(keys) - set(old_keys):
                self._unread.update(
                    self.cameras.sites["camera"][np.isin(self._keys(grid), list(strangers))]
                )
            keys, new = list(places), better(fresh, kept)
        data = {
            "roster": self._roster(tuple(keys)),
            "grid": grid,
            "readings": b64encode(new.tobytes()).decode(),
            "inputs": [*map(self.session.inventory.as_input, scenes), *lost],
            "lost": [old.id for old in lost],
        }
        self.workspace.remember(key, mark, data)

    def days(self) -> Iterator[tuple[date, Array, Array]]:
        """Each stored day, with the sites that a raster covered and their (codes, ranks)."""
        for key, record in sorted(self.workspace.under("extract/").items()):
            active = self._active(day := day_of(key))
            places = self._places(record.data["roster"], record.data["grid"])[active]
            readings = np.c_[_readings(record.data), nothing(1)][:, places]
            covered = readings[1] != UNCOVERED
            yield day, active[covered], readings[:, covered]

    def inputs(self) -> list[Input]:
        records = self.workspace.under("extract/").values()
        return [Input(*row) for record in records for row in record.data["inputs"]]

    def grids(self) -> list[Grid]:
        return [self.session.grid(key) for key in dict.fromkeys(old.grid for old in self.inputs())]

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        days = list(self.days()) or [(date.min, np.zeros(0, int), nothing(0))]
        sites, readings = (np.concatenate([day[n] for day in days], axis=-1) for n in (1, 2))
        index, names = pd.factorize(self.cameras.sites["camera"])
        dates = np.array([day[0] for day in days], "datetime64[D]").repeat(
            [len(day[1]) for day in days]
        )
        columns = {"camera": pd.Categorical.from_codes(index[sites], names), "date": dates}
        return pd.DataFrame(columns | {"ndsi": readings[0], "rank": readings[1]})

    def write(self, path: Path) -> int:
        """Write extracted.csv a day at a time, and count its rows."""
        names = np.array([_cell(name) for name in self.cameras.sites["camera"]], object)
        endings, rows = np.array([f",{code}\n" for code in range(256)], object), 0
        with path.open("w", encoding="utf-8", newline="") as file:
            file.write("camera,date,ndsi\n")
            for day, sites, readings in self.days():
                file.write("".join(names[sites] + f",{day}" + endings[readings[0]]))
                rows += len(sites)
        return rows


def _readings(data: dict[str, Any]) -> Array:
    return np.frombuffer(b64decode(data["readings"]), np.uint8).reshape(2, -1)


def _cell(name: str) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow([as_text(name)])
    return text.getvalue()[:-1]


def update_extracted(session: Session, span: Span) -> None:
    """Bring extracted.csv up to date. With nothing new, the cameras are not even read."""
    workspace, inventory = session.workspace, session.inventory

    def mark() -> str:
        scenes = [(scene.id, scene.date.toordinal()) for scene in inventory.scenes]
        return fingerprint(camera_mark(session), scenes, sorted(inventory.unreadable), vars(span))

    if workspace.force or not workspace.current("extracted", mark()):
        extraction, rows = session.ground.extraction, []
        extraction.update(span)
        session.ground.check_coverage()
        file = workspace.scratch.stage(lambda path: rows.append(extraction.write(path)))
        facts = {"rows": rows[0], "cameras": len(extraction.cameras.names)}
        workspace.put("extracted", mark(), {"extracted.csv": file}, facts)
