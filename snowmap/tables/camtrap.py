"""Camtrap DP packages: their labels, and their flags for bad clocks and imprecise positions."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from snowmap.common.arrays import Array, FloatArray
from snowmap.common.files import read_text
from snowmap.errors import InputError, some
from snowmap.tables.columns import Columns, plain
from snowmap.tables.packages import DESCRIPTOR, STANDARD_TABLES, package_of
from snowmap.tables.positions import METRES_PER_DEGREE
from snowmap.tables.read import TABLES, Table, read_table
from snowmap.tables.values import matches, numbers


def deployments_beside(path: Path) -> Path | None:
    """The camera table of the Camtrap DP package that a path is, or is in."""
    package = package_of(path)
    return package.tables["deployments"] if package and "observations" in package.tables else None


def package_labels(path: Path) -> Path:
    """For a Camtrap DP package, the table that holds its snow labels. Else the path itself."""
    if not (path.is_dir() or path.name == DESCRIPTOR):
        return path
    if not (package := package_of(path)) or "observations" not in package.tables:
        raise InputError(
            f"{path}: this is no Camtrap DP package, which has tables of deployments and "
            "observations.\n"
            'For a folder of tables, write a pattern such as "labels/*.csv".'
        )
    snow_tables = [
        other
        for name, other in sorted(package.tables.items())
        if name not in STANDARD_TABLES
        and other.suffix.lower() in TABLES
        and any("snow" in plain(n) for n in read_table(other).cells)
    ]
    if len(snow_tables) > 1:
        raise InputError(
            f"{path}: {some(snow_tables)} could each hold the labels.\nGive the path of one."
        )
    return snow_tables[0] if snow_tables else package.tables["observations"]


def from_package(table: Table, columns: Columns) -> tuple[Table, dict[str, str]] | None:
    """Give a Camtrap DP table its deployment, time and snow, from the package's other tables."""
    cells = table.cells
    if not {"observationID", "mediaID"} & set(cells):
        return None
    package = package_of(Path(table.source))
    tables = package.tables if package else {}
    lookups = ("mediaID", "media", "timestamp"), ("observationID", "observations", "eventStart")
    for key, name, time in lookups:
        dated = Columns(table.source, cells.columns, columns.given, "labels").find("date")
        complete = dated and "deploymentID" in cells
        if complete or key not in cells or name not in tables:
            continue
        other = read_table(tables[name]).cells.astype(str)
        if {key, "deploymentID", time} <= set(other):
            found = other.drop_duplicates(key).set_index(key).reindex(cells[key].astype(str))
            cells = cells.assign(deploymentID=found["deploymentID"].fillna("").to_numpy())
            if not dated:
                cells = cells.assign(timestamp=found[time].fillna("").to_numpy())
    given = {"camera": "deploymentID"} if "deploymentID" in cells else {}
    tag = columns.given.get("snow")
    if "observationTags" in cells and not (columns.named(tag) if tag else columns.find("snow")):
        tag_name = re.escape(tag) if tag else "snow[_ ]?(?:cover|depth)?"
        pattern = rf"(?:^|\|)\s*{tag_name}\s*:([^|]*)"  # in name:value | name:value
        snow = cells["observationTags"].astype(str).str.extract(pattern, re.IGNORECASE)[0]
        if snow.isna().all():
            raise InputError(
                f"{table.source}: this Camtrap DP package has no snow labels.\n"
                "Add tags such as snow_cover:true to observationTags, "
                "or a table with a snow column."
            )
        cells = cells.assign(**{tag or "snow": snow.fillna("").str.strip()})
    return replace(table, cells=cells), given | dict(columns.given)


def position_errors(table: Table, columns: Columns, lat: FloatArray) -> Array:
    """How many metres each position may be off, as when it was rounded to protect a species."""
    name = columns.named("coordinateUncertainty") or columns.named("coordinateUncertaintyInMeters")
    stated = np.nan_to_num(numbers(table, name)) if name else 0
    # Rounding moves a point by up to half the diagonal of a cell of that many degrees.
    cell_height = METRES_PER_DEGREE * _precision(Path(table.source))
    rounded = cell_height / 2 * np.hypot(1, np.cos(np.radians(lat)))
    return np.asarray(np.fmax(stated, rounded))


def _precision(deployments: Path) -> float:
    package = package_of(deployments)
    if not (package and package.tables["deployments"] == deployments):
        return 0
    if not (path := package.descriptor).is_file():
        return 0
    try:
        return float(json.loads(read_text(path)).get("coordinatePrecision") or 0)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: its coordinatePrecision cannot be read ({error}).\nExport the package again."
        ) from None


def bad_clocks(table: Table, columns: Columns) -> Array:
    if name := columns.named("timestampIssues"):
        return matches(table.cells[name], ["true", "yes", 1])
    return np.zeros(len(table.cells), bool)
