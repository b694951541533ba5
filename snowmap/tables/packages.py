"""Where the tables of a Camtrap DP package lie. The standard fixes their names, not their paths."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from snowmap.common.files import read_text
from snowmap.errors import InputError

DESCRIPTOR = "datapackage.json"
STANDARD_TABLES = "deployments", "media", "observations"
_DEEPEST = 3  # folders between a table and its descriptor


class Package(NamedTuple):
    descriptor: Path  # which may be absent
    tables: dict[str, Path]  # by name

    @property
    def files(self) -> list[Path]:
        return [*self.tables.values(), *filter(Path.is_file, [self.descriptor])]


def package_of(path: Path) -> Package | None:
    """The package that a folder or descriptor is, or that a table is in."""
    if path.is_dir() or path.name == DESCRIPTOR:
        return _package_in(path if path.is_dir() else path.parent)
    for folder in path.parents[:_DEEPEST]:
        package = _package_in(folder) if (folder / DESCRIPTOR).is_file() else None
        if package and path in package.tables.values():
            return package
    return _package_in(path.parent) if any(path.parent.glob("deployments.csv*")) else None


def _package_in(folder: Path) -> Package | None:
    beside = sorted([*folder.glob("*.csv"), *folder.glob("*.csv.gz")], reverse=True)
    listed = _listed_tables(folder)
    tables = {
        path.name.partition(".csv")[0]: path for path in beside if path not in listed.values()
    }
    tables |= listed
    return Package(folder / DESCRIPTOR, tables) if "deployments" in tables else None


def _listed_tables(folder: Path) -> dict[str, Path]:
    tables = {}
    for name, paths in _listed_paths(folder).items():
        if len(paths) > 1:
            raise InputError(
                f'{folder / DESCRIPTOR}: the table "{name}" is split over several files.\n'
                "Join them into one file, and list only that."
            )
        # Addresses on the web, and paths that leave the package, are not followed.
        if not paths[0].anchor and ".." not in paths[0].parts and (folder / paths[0]).is_file():
            tables[name] = folder / paths[0]
    return tables


def _listed_paths(folder: Path) -> dict[str, list[Path]]:
    """A descriptor that cannot be read lists none. Reading its precision then names the fault."""
    with suppress(OSError, InputError, ValueError, LookupError, TypeError, AttributeError):
        resources = json.loads(read_text(folder / DESCRIPTOR))["resources"]
        listed = {one["name"]: one["path"] for one in resources if one.get("path")}
        return {
            name: [Path(paths)] if isinstance(paths, str) else list(map(Path, paths))
            for name, paths in listed.items()
        }
    return {}
