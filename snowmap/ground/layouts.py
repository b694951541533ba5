"""Bring wide tables, Camtrap DP packages and Timelapse exports to one row for each label."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from snowmap.errors import InputError, some
from snowmap.ground.columns import Columns, plain
from snowmap.ground.dates import is_date
from snowmap.ground.tables import Table, read_table
from snowmap.ground.values import each, folded

_PACKAGE_TABLES = ("deployments.csv", "media.csv", "observations.csv")


def deployments_beside(path: Path) -> Path | None:
    """The camera table of the Camtrap DP package that a path is, or is in."""
    deployments = (path if path.is_dir() else path.parent) / "deployments.csv"
    is_package = deployments.is_file() and deployments.with_name("observations.csv").is_file()
    return deployments if is_package else None


def package_labels(path: Path) -> Path:
    """For a Camtrap DP package, the table that holds its snow labels. Else the path itself."""
    if not (path.is_dir() or path.name == "datapackage.json"):
        return path
    if not (deployments := deployments_beside(path)):
        raise InputError(
            f"{path}: this is no Camtrap DP package, which has deployments.csv and "
            "observations.csv.\n"
            'For a folder of tables, write a pattern such as "labels/*.csv".'
        )
    own = [
        other
        for other in sorted(deployments.parent.glob("*.csv"))
        if other.name not in _PACKAGE_TABLES
        and any("snow" in plain(n) for n in read_table(other).cells)
    ]
    if len(own) > 1:
        raise InputError(f"{path}: {some(own)} could each hold the labels.\nGive the path of one.")
    return own[0] if own else deployments.with_name("observations.csv")


def from_package(table: Table, columns: Columns) -> tuple[Table, dict[str, str]] | None:
    """Give a Camtrap DP table its deployment, time and snow, from the package's other tables."""
    cells, folder = table.cells, Path(table.source).parent
    if not {"observationID", "mediaID"} & set(cells):
        return None
    lookups = (
        ("mediaID", "media.csv", "timestamp"),
        ("observationID", "observations.csv", "eventStart"),
    )
    for key, name, time in lookups:
        dated = Columns(table.source, cells.columns, columns.given, "labels").find("date")
        if key in cells and not (dated and "deploymentID" in cells) and (folder / name).is_file():
            other = read_table(folder / name).cells.astype(str)
            if {key, "deploymentID", time} <= set(other):
                found = other.drop_duplicates(key).set_index(key).reindex(cells[key].astype(str))
                cells = cells.assign(deploymentID=found["deploymentID"].fillna("").to_numpy())
                cells = (
                    cells if dated else cells.assign(timestamp=found[time].fillna("").to_numpy())
                )
    given = {"camera": "deploymentID"} if "deploymentID" in cells else {}
    tag = columns.given.get("snow")
    if "observationTags" in cells and not (columns.named(tag) if tag else columns.find("snow")):
        pattern = rf"(?:^|\|)\s*{re.escape(tag) if tag else 'snow[_ ]?(?:cover|depth)?'}\s*:([^|]*)"
        snow = cells["observationTags"].astype(str).str.extract(pattern, re.IGNORECASE)[0]
        if snow.isna().all():
            raise InputError(
                f"{table.source}: this Camtrap DP package has no snow labels.\n"
                "Add tags such as snow_cover:true to observationTags, or a table with a snow "
                "column."
            )
        cells = cells.assign(**{tag or "snow": snow.fillna("").str.strip()})
    return replace(table, cells=cells), given | dict(columns.given)


def from_wide(
    table: Table, columns: Columns, known: Sequence[str]
) -> tuple[Table, dict[str, str]] | None:
    """Melt a table with a column for each date, or for each known camera."""
    if columns.find("snow"):
        return None
    headings = list(table.cells)
    ids = set(map(folded, known))
    if spread := [n for n, name in enumerate(headings) if is_date(name)]:
        role, given = "date", {"date": "date", "snow": "snow"}
    elif ids & set(map(folded, headings)) and (time := columns.find("date")):
        spread = [n for n, name in enumerate(headings) if name and name != time]
        role, given = "camera", {"camera": "camera", "snow": "snow", "date": time}
    else:
        return None
    values = table.cells.iloc[:, spread].to_numpy(object)
    kept = table.cells.iloc[:, [n for n in range(len(headings)) if n not in spread]]
    names = np.array(headings, object)[spread]
    long = kept.iloc[np.repeat(np.arange(len(kept)), len(spread))].assign(
        **{role: np.tile(names, len(kept)), "snow": values.ravel()}
    )
    return replace(table, cells=long), dict(columns.given) | given


def with_one_date_column(table: Table, columns: Columns) -> tuple[Table, Columns]:
    """Join columns of year, month and day, where there is no date beside them."""
    parts = [columns.named(name) for name in ("year", "month", "day")]
    if not all(parts) or "date" in columns.given or columns.find("date") != parts[2]:
        return table, columns
    year, month, day = (table.cells[name].astype(str) for name in parts)
    cells = table.cells.assign(date=(year + "-" + month + "-" + day).str.strip("-"))
    return replace(table, cells=cells), Columns(
        table.source, cells.columns, columns.given, "labels"
    )


def station_folders(paths: pd.Series, known: Sequence[str]) -> pd.Series:
    """Timelapse's RelativePath as a camera: itself or the folder that is known, else the first."""
    ids = set(map(folded, known))

    def station(path: str) -> str:
        folders = re.split(r"[\\/]+", path.strip("\\/"))
        return next((name for name in (path, *folders) if folded(name) in ids), folders[0])

    return pd.Series(each(paths, lambda texts: np.array(list(map(station, texts)), object)))
