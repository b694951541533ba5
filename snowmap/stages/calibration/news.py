"""Reasons to calibrate again, which a scheduled run gives and does not act on."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from snowmap.build import Builder, Key, Kind, Made
from snowmap.errors import some
from snowmap.files import expand, fingerprint, sha256
from snowmap.ground.fieldwork import Fieldwork
from snowmap.ground.privacy import holds_position
from snowmap.mapping.thresholds import Thresholds

NEWER = Kind("newer tables", list[str], memo=True)
_STEEPEST = 3  # NDSI units a day, in thresholds that vary by season


def newer_tables(document: Mapping[str, Any], fieldwork: Fieldwork, builder: Builder) -> str | None:
    used: dict[str, str] = document["provenance"]["inputs"]  # hashes by name

    def find() -> Made[list[str]]:
        paths, names = set[Path](), {Path(name).name for name in used}
        for path in (path for entry in fieldwork.entries for path in expand(entry)):
            if path.is_dir() or path.name == "datapackage.json":  # a package, for its tables
                paths |= {(path if path.is_dir() else path.parent) / name for name in names}
            elif not path.name.startswith("~$"):
                paths |= {path, *(path.with_name(name) for name in names & {"deployments.csv"})}
        return Made(sorted(p.name for p in paths if p.is_file() and sha256(p) not in used.values()))

    changed = builder.remember(NEWER, Key(), fingerprint(fieldwork.fingerprint, used), find)
    if not changed:
        return None
    return f"There are newer labels or cameras ({some(changed)}) than the calibration has seen."


def faults_of(document: Mapping[str, Any]) -> Iterator[str]:
    """What a stored calibration may have that a new one would not."""
    groups = [row["group"] for rows in document["breakdowns"].values() for row in rows]
    names = [group for group in groups if not re.search(r"^below | to | and above$", group)]
    if any(map(holds_position, names)):
        yield "a breakdown that gives positions away"
    by_day = Thresholds.of(document).by_day
    if any(abs(today - yesterday) > _STEEPEST for yesterday, today in pairwise(by_day)):
        yield "steps in its thresholds, which show as false snowfalls"
