"""From described files to scenes: link layers, judge each series, and refuse what could mislead."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from snowmap.errors import InputError
from snowmap.files import fingerprint
from snowmap.products import Role
from snowmap.rasters.describe import USE_DAILY
from snowmap.rasters.grid import Grid
from snowmap.rasters.names import production_in, series_of, tile_in
from snowmap.rasters.scenes import Address, Scene
from snowmap.rasters.values import Survey

VOUCH = "set cloud_masked = true under [rasters] (or pass --cloud-masked)"


@dataclass
class RasterFile:
    path: str
    stamp: list[int]
    grid: Grid
    facts: Mapping[str, Any]  # from `describe`

    @cached_property
    def name(self) -> str:
        return os.path.basename(self.path)  # noqa: PTH119 (quicker)

    @cached_property
    def series(self) -> str:
        return series_of(self.name)

    @cached_property
    def survey(self) -> Survey:
        return Survey(**self.facts["survey"])

    @cached_property
    def snow(self) -> list[list[Any]]:
        return [layer for layer in self.facts["layers"] if layer[0] in ("SNOW", "FILLED")]

    @property
    def nodata(self) -> float | None:
        *_, nodata = self.snow[0]
        return None if nodata is None else float(nodata)


def _survey_series(files: Iterable[RasterFile]) -> dict[str, Survey]:
    """The values of each series as a whole, since one clear day proves nothing."""
    series: dict[str, Survey] = defaultdict(Survey)
    for file in files:
        series[file.series] += file.survey
    return series


def assemble(
    files: list[RasterFile],
    *,
    cloud_masked: bool,
    max_qa: int | None,
    corrupt: bool = False,
) -> list[Scene]:
    """Every scene in the files, by date, and within a day in the order that they are used.

    `corrupt` says that other files failed. A scene that lacks a layer then waits for it.
    """
    helpers = {
        (Role[role], day, *_kin(file)): (file, Address(file.path, *where))
        for file in files
        for role, day, *where in file.facts["layers"]
        if role in ("QA", "PERSISTENCE")
    }
    scenes, snow_files = [], _without_spares([file for file in files if file.snow])
    series = _survey_series(snow_files)
    for file in snow_files:
        _check(file, series[file.series], cloud_masked=cloud_masked)
        survey = file.survey if file.survey.decisive else series[file.series]
        daily = {day for role, day, *_ in file.snow if role == "SNOW"}
        for role, day, *where in file.snow:
            if role == "FILLED" and day in daily:
                continue
            needs = [Role.PERSISTENCE] * (role == "FILLED") + [Role.QA] * (max_qa is not None)
            linked = {need: helpers.get((need, day, *_kin(file))) for need in needs}
            found = {need: link for need, link in linked.items() if link}
            if lacking := linked.keys() - found.keys():
                if corrupt:
                    continue
                raise _lacks(file, lacking.pop())
            stamps = [other.stamp for other, _ in found.values()]
            addresses = {need: address for need, (_, address) in found.items()}
            scenes.append(
                Scene(
                    fingerprint(file.name, file.stamp, where, stamps, survey.unit_scale, max_qa),
                    date.fromisoformat(day),
                    file.grid,
                    Address(file.path, *where),
                    file.facts["product"],
                    tile_in(file.name),
                    production_in(file.name),
                    survey.unit_scale,
                    file.facts["simulated"],
                    addresses.get(Role.PERSISTENCE),
                    addresses.get(Role.QA),
                    max_qa,
                )
            )
    return sorted(scenes, key=lambda scene: (scene.date, scene.rank, scene.path))


def latest_productions(scenes: list[Scene]) -> list[Scene]:
    """Of two productions of one granule, the later."""
    rivals = defaultdict(list)
    for scene in scenes:
        rivals[scene.date, scene.rank, scene.tile].append(scene)
    return [
        scene
        for scene in scenes
        if not scene.production
        or not any(
            other.production > scene.production and other.grid.agrees(scene.grid)
            for other in rivals[scene.date, scene.rank, scene.tile]
        )
    ]


def one_instrument(examples: Mapping[str | None, str]) -> str | None:
    """The instrument of a region, given an example file of each that it has."""
    if "MODIS" in examples and "VIIRS" in examples:
        raise InputError(
            f"{examples['MODIS']} is MODIS and {examples['VIIRS']} is VIIRS. They need different "
            "thresholds and lie on different grids.\nGive each its own config and output folder."
        )
    return next((name for name in examples if name), None)


def _kin(file: RasterFile) -> tuple[object, ...]:
    """What the layers of one granule share when each is in a file of its own."""
    return file.facts["product"], tile_in(file.name), production_in(file.name), file.grid


def _without_spares(files: list[RasterFile]) -> list[RasterFile]:
    """Leave out raw and gap-filled layers that came in one download with the daily layer."""

    def is_raw(file: RasterFile) -> bool:
        named = re.search(r"(?<![a-z])NDSI(?![_ ]?snow)", file.name, re.IGNORECASE)
        return bool(named) and (file.survey.wild or _raw_by_name(file))

    def is_filled(file: RasterFile) -> bool:
        return all(layer[0] == "FILLED" for layer in file.snow)

    spares = {file.path for file in files if is_filled(file) or is_raw(file)}
    if not spares:
        return files
    days = {
        (layer[1], *_kin(file)) for file in files if file.path not in spares for layer in file.snow
    }
    return [
        file
        for file in files
        if file.path not in spares or any((s[1], *_kin(file)) not in days for s in file.snow)
    ]


def _raw_by_name(file: RasterFile) -> bool:
    """AppEEARS and NSIDC name the layer exactly, so there NDSI alone means the raw index."""
    return bool(re.search(r"(\.\d{3}|_500m|_2D)_+NDSI_(doy|\d{8}T|[0-9a-f]{8}\.)", file.name))


def _check(file: RasterFile, series: Survey, *, cloud_masked: bool) -> None:
    survey = file.survey
    dated = all(layer[1] for layer in file.snow)
    if (survey.wild and dated) or _raw_by_name(file):
        problem = (
            "this is the raw NDSI layer or another scaled one, which is not screened for cloud.\n"
            f"{USE_DAILY} Save any other NDSI as plain floats, with no scale factor."
        )
    elif other := (survey.decisive and survey.impostor()) or series.impostor():
        problem = f"this holds {other}, not NDSI.\n{USE_DAILY}"
    elif not dated:
        problem = (
            "no date was found in its name, or in the name of each of its bands.\n"
            "Put one there, such as 2020-03-01, or set date_pattern under [rasters], such as "
            '"%d%m%Y".'
        )
    elif survey.signed_index:
        problem = (
            "this has many negative values, as in NDSI from -100 to 100, among which a code for "
            f"cloud would pass as bare ground.\n{USE_DAILY} Save any other NDSI as floats from -1 "
            "to 1, with clouds as NaN."
        )
    elif cloud_masked:
        return
    elif (survey if survey.decisive else series).unit_scale:
        problem = (
            "this is NDSI from -1 to 1, which has no code for cloud.\n"
            f"If clouds have been set to nodata, {VOUCH}."
        )
    elif survey.low_values or (survey.low and series.low_values):
        problem = (
            "this has values of 1 to 9, which NDSI_Snow_Cover never has. It may be percent snow "
            f"cover, or blended by resampling.\n{USE_DAILY} Only if it is NDSI x 100 with clouds "
            f"as nodata, {VOUCH}."
        )
    elif file.nodata == 0:
        problem = (
            "nodata is 0, so cloud cannot be told from bare ground. Earth Engine writes cloud as "
            f"0.\nExport again with unmask(255). Only if every 0 is truly bare ground, {VOUCH}."
        )
    else:
        return
    raise InputError(f"{file.path}: {problem}")


def _lacks(file: RasterFile, role: Role) -> InputError:
    if role == Role.QA:
        return InputError(
            f"{file.path}: max_qa is set, but there is no Basic_QA layer for this raster.\n"
            "Download that layer into the same folder, or remove max_qa."
        )
    return InputError(
        f"{file.path}: this layer is gap-filled, and without Cloud_Persistence old views would "
        "pass as that day's.\nDownload that layer into the same folder, or use the daily product."
    )
