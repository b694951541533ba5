"""extracted.csv: one NDSI value for each camera and day, from the readings or from point tables."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from snowmap.archive import Input, Inventory
from snowmap.build import Key, Kind, Made, Outputs, Scratch, Stage, Target
from snowmap.codes import FILL, Array, says_more
from snowmap.errors import InputError, count, some
from snowmap.files import as_text, fingerprint, write_csv
from snowmap.ground.fieldwork import Fieldwork
from snowmap.rasters.grid import Grid
from snowmap.stages.readings import DayReadings, Sites
from snowmap.summary import Summary

if TYPE_CHECKING:
    import pandas as pd

    from snowmap.ground.cameras import Cameras

COLUMNS = ["camera", "date", "ndsi"]
_UNCOVERED = 255  # in place of a satellite's rank


class _Day(NamedTuple):
    date: date
    sites: Array  # those that a raster covered
    codes: Array
    ranks: Array


@dataclass
class Extraction:
    """The stored readings, as the cameras are listed now."""

    readings: Outputs[DayReadings]
    sites: Sites
    inventory: Inventory

    @cached_property
    def inputs(self) -> list[Input]:
        return [scene.input for day in self.readings.values() for scene in day.facts.scenes]

    @cached_property
    def grids(self) -> list[Grid]:
        grids = [scene.grid for scene in self.inventory.scenes] + [old.grid for old in self.inputs]
        return list(dict.fromkeys(grids))

    def days(self) -> Iterator[_Day]:
        for key, output in self.readings.items():
            active = self.sites.active(key.day)
            codes, ranks = np.full((2, len(active)), [[FILL], [_UNCOVERED]], np.uint8)
            for scene in output.facts.scenes:
                places = self.sites.places(scene.sites, scene.input.grid, scene.named_on)[active]
                new = np.frombuffer(scene.codes + bytes([FILL]), np.uint8)[places]
                taken = (places >= 0) & ((ranks == _UNCOVERED) | says_more(new, codes))
                if (
                    scene.input.id in output.record.lacked
                ):  # its own satellite may have corrected it
                    taken &= (ranks != scene.input.rank) | (codes == FILL)
                codes[taken], ranks[taken] = new[taken], scene.input.rank
            covered = ranks != _UNCOVERED
            yield _Day(key.day, active[covered], codes[covered], ranks[covered])

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        days = list(self.days()) or [_Day(date.min, *np.zeros((3, 0), np.uint8))]
        dates = np.array([day.date for day in days], "datetime64[D]")
        camera, names = pd.factorize(self.sites.camera)
        sites = np.concatenate([day.sites for day in days])
        columns = {
            "camera": pd.Categorical.from_codes(camera[sites], names),
            "date": dates.repeat([len(day.sites) for day in days]),
            "ndsi": np.concatenate([day.codes for day in days]),
            "rank": np.concatenate([day.ranks for day in days]),
        }
        return pd.DataFrame(columns)

    def outside(self) -> Array:
        """The sites that lie on no raster."""
        return _off_the_grids(self.sites.lon, self.sites.lat, self.grids)


def _off_the_grids(lon: Array, lat: Array, grids: Sequence[Grid]) -> Array:
    inside = [site for grid in grids for site in grid.locate(lon, lat)[0]]
    return np.setdiff1d(np.arange(len(lon)), inside)


def check_coverage(cameras: "Cameras", grids: Sequence[Grid]) -> str | None:
    """Refuse if every camera is off the rasters. Otherwise, a sentence that names any that are."""
    camera, lon, lat = (cameras.sites[column].to_numpy() for column in ("camera", "lon", "lat"))
    if not len(outside := _off_the_grids(lon, lat, grids)):
        return None
    names = dict.fromkeys(camera[outside])
    problem = f"{count(len(names), 'camera')} outside the rasters: {some(names)}."
    remedy = "Check their coordinates and CRS, and that the rasters cover them."
    if len(swapped := np.setdiff1d(outside, _off_the_grids(lat, lon, grids))):
        problem = (
            f"latitude and longitude look swapped for {some(dict.fromkeys(camera[swapped]))}: "
            "only the other way round are they on the rasters."
        )
        remedy = "Swap them."
    if len(outside) == len(camera):
        raise InputError(f"{cameras.source}: {problem}\n{remedy}")
    return f"{cameras.source}: {problem}"


@dataclass(frozen=True)
class ExtractedFacts:
    rows: int
    cameras: int


@dataclass
class Extracted(Stage[ExtractedFacts]):
    kind = Kind("extracted", ExtractedFacts)
    noun = "table of NDSI at the cameras"

    fieldwork: Fieldwork
    readings: Callable[[], Outputs[DayReadings]]
    extraction: Callable[[], Extraction]
    summary: Summary

    def targets(self) -> Iterator[Target]:
        readings = [] if self.fieldwork.has_points else self.readings().digests()
        made_from = fingerprint(self.fieldwork.fingerprint, readings)
        yield Target(Key(), made_from, {"table": "extracted.csv"})

    def make(self, target: Target, scratch: Scratch) -> Made[ExtractedFacts]:
        if self.fieldwork.has_points:
            from snowmap.ground.export import csv_rows

            frame = self.fieldwork.point_readings[COLUMNS]
            table = scratch.stage(lambda path: write_csv(path, COLUMNS, csv_rows(frame)))
            return Made(ExtractedFacts(len(frame), frame["camera"].nunique()), {"table": table})
        extraction, rows = self.extraction(), list[int]()
        if problem := check_coverage(self.fieldwork.cameras, extraction.grids):
            self.summary.note(problem)
        table = scratch.stage(lambda path: rows.append(_write(extraction, path)))
        return Made(ExtractedFacts(rows[0], len(self.fieldwork.cameras.names)), {"table": table})


def _write(extraction: Extraction, path: Path) -> int:
    """Write a day at a time, from ready-made pieces of text, and count the rows."""
    names = np.array([_cell(name) for name in extraction.sites.camera], object)
    endings, rows = np.array([f",{code}\n" for code in range(256)], object), 0
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(COLUMNS) + "\n")
        for day in extraction.days():
            file.write("".join(names[day.sites] + f",{day.date}" + endings[day.codes]))
            rows += len(day.sites)
    return rows


def _cell(name: str) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow([as_text(name)])
    return text.getvalue().removesuffix("\n")
