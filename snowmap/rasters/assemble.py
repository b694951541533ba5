"""From described files to scenes: link layers, judge each series, and refuse what could mislead."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from snowmap.common.codes import CLOUD
from snowmap.common.files import fingerprint
from snowmap.common.products import Product, Role, rank_of
from snowmap.errors import IF_SOUND, InputError
from snowmap.rasters.describe import USE_DAILY, Description, UsefulLayer
from snowmap.rasters.grid import Grid
from snowmap.rasters.names import production_in, series_of, tile_in
from snowmap.rasters.scenes import Address, Scene
from snowmap.rasters.values import Survey

VOUCH = "set cloud_masked = true under [rasters] (or pass --cloud-masked)"
# A value that changes when a file's content, dates or product do, and at no other time.
ContentId = Any


def file_id(name: str, content_id: ContentId) -> str:
    """An id for a file's name and content, which stays the same if it is moved or copied."""
    return fingerprint(name, content_id)


@dataclass
class RasterFile:
    path: str
    content_id: ContentId
    grid: Grid
    description: Description

    def __post_init__(self) -> None:
        self.name = os.path.basename(self.path)  # noqa: PTH119 (quicker)
        self.id = file_id(self.name, self.content_id)
        self.series, self.tile = series_of(self.name), tile_in(self.name)
        self.production = production_in(self.name)
        self.survey, self.snow = self.description.survey, self.description.snow_layers
        self.has_one_day = len({layer.day for layer in self.snow}) == 1

    @property
    def nodata(self) -> float | None:
        nodata = self.snow[0].nodata
        return None if nodata is None else float(nodata)

    def granule(self, day: date | None) -> tuple[object, ...]:
        """A key that the layers of one granule share, when each is in a file of its own."""
        return day, self.description.product, self.tile, self.production, self.grid


class _Qualifier(NamedTuple):
    """A layer of QA, persistence or flags."""

    file: RasterFile
    layer: UsefulLayer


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
    check_values: bool,
    max_qa: int | None,
    corrupt: bool = False,
) -> list[Scene]:
    """Every scene in the files, in order.

    `corrupt` says that other files failed. A scene that lacks a layer then waits for it.
    """
    qualifiers = {
        (layer.role, file.granule(layer.day)): _Qualifier(file, layer)
        for file in files
        for layer in file.description.layers
        if layer.role in (Role.QA, Role.PERSISTENCE, Role.FLAGS)
    }
    scenes, snow_files = [], _without_spares([file for file in files if file.snow])
    series = _survey_series(snow_files)
    for file in snow_files:
        has_flags = (Role.FLAGS, file.granule(file.snow[0].day)) in qualifiers
        _check(
            file, series[file.series], vouched=cloud_masked or has_flags, check_values=check_values
        )
        unit_scale = (file.survey if file.survey.decisive else series[file.series]).unit_scale
        rank = rank_of(file.description.product)
        usable_qa = () if max_qa is None else Product.of(file.name, rank).usable_qa(max_qa)
        qa_level = len(usable_qa) - 1 if usable_qa else None
        daily = {layer.day for layer in file.snow if layer.role == Role.SNOW}
        for layer in file.snow:
            if not layer.day or (layer.role == Role.FILLED and layer.day in daily):
                continue
            needed = {Role.PERSISTENCE: layer.role == Role.FILLED, Role.QA: max_qa is not None}
            keys = {role: (role, file.granule(layer.day)) for role in needed if needed[role]}
            found = {role: qualifiers[key] for role, key in keys.items() if key in qualifiers}
            if lacking := keys.keys() - found.keys():
                if corrupt:
                    continue
                raise _lacks(file, lacking.pop())
            if flags := qualifiers.get((Role.FLAGS, file.granule(layer.day))):
                found[Role.FLAGS] = flags
            content_id = layer.digest or file.content_id
            place = (
                file.description.product if layer.digest else (layer.name, layer.step, layer.nodata)
            )
            content_ids = [q.layer.digest or q.file.content_id for q in found.values()]
            addresses = {role: _address(*qualifier) for role, qualifier in found.items()}
            parts = [file.description.part, *(q.file.description.part for q in found.values())]
            scenes.append(
                Scene(
                    fingerprint(file.name, content_id, place, content_ids, unit_scale, qa_level),
                    file.name,
                    file.id,
                    layer.day,
                    file.grid,
                    _address(file, layer),
                    file.description.product,
                    file.tile,
                    file.production,
                    unit_scale,
                    file.description.simulated,
                    addresses.get(Role.PERSISTENCE),
                    addresses.get(Role.QA),
                    usable_qa,
                    tuple(filter(None, parts)),
                    file.description.depth,
                    addresses.get(Role.FLAGS),
                    layer.has_cloud or (file.has_one_day and CLOUD in file.survey.seen),
                )
            )
    without_copies = {(scene.id, scene.date): scene for scene in reversed(scenes)}.values()
    return in_order(without_copies)


def in_order(scenes: Iterable[Scene]) -> list[Scene]:
    """Sort scenes by date, and within a day in the order that they are used."""
    return sorted(scenes, key=lambda scene: (scene.date, scene.rank, scene.name, scene.id))


def _address(file: RasterFile, layer: UsefulLayer) -> Address:
    return Address(file.path, layer.name, layer.step, layer.nodata)


def latest_productions(scenes: list[Scene]) -> list[Scene]:
    """Keep only the latest production of each granule."""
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
    """Return the region's one instrument, or refuse a mixture. `examples` has a file of each."""
    if "MODIS" in examples and "VIIRS" in examples:
        raise InputError(
            f"{examples['MODIS']} is MODIS and {examples['VIIRS']} is VIIRS. They need different "
            "thresholds and lie on different grids.\nGive each its own config and output folder."
        )
    return next((name for name in examples if name), None)


def _without_spares(files: list[RasterFile]) -> list[RasterFile]:
    """Leave out raw and gap-filled layers that came in one download with the daily layer."""

    def is_raw(file: RasterFile) -> bool:
        named = re.search(r"(?<![a-z])NDSI(?![_ ]?snow)", file.name, re.IGNORECASE)
        return bool(named) and (file.survey.wild or _raw_by_name(file))

    def is_filled(file: RasterFile) -> bool:
        return all(layer.role == Role.FILLED for layer in file.snow)

    def granules(file: RasterFile) -> set[object]:
        return {file.granule(layer.day) for layer in file.snow}

    spares = {file.path for file in files if is_filled(file) or is_raw(file)}
    if not spares:
        return files
    daily = {granule for file in files if file.path not in spares for granule in granules(file)}
    return [file for file in files if file.path not in spares or not granules(file) <= daily]


def _raw_by_name(file: RasterFile) -> bool:
    """Whether the name is AppEEARS's or NSIDC's for the raw index, which they call NDSI alone."""
    return bool(re.search(r"(\.\d{3}|_500m|_2D)_+NDSI_(doy|\d{8}T|[0-9a-f]{8}\.)", file.name))


def _check(file: RasterFile, series: Survey, *, vouched: bool, check_values: bool) -> None:
    survey = file.survey
    undated = [layer for layer in file.snow if not layer.day]
    impostor = (survey.decisive and survey.impostor()) or series.impostor()
    if (survey.wild and not undated) or _raw_by_name(file):
        problem = (
            "this is the raw NDSI layer or another scaled one, which is not screened for cloud.\n"
            f"{USE_DAILY} Save any other NDSI as plain floats, with no scale factor."
        )
    elif impostor and check_values:
        problem = f"this holds {impostor}, not NDSI.\n{USE_DAILY} {IF_SOUND}"
    elif undated and len({layer.role for layer in file.snow}) < len(file.snow):
        which = "none is" if undated == file.snow else f"{len(undated):,} are not"
        problem = (
            f"it has {len(file.snow):,} bands, and {which} dated.\n"
            "Put each band's date in its description, such as 2020-03-01, or save the days as "
            "NetCDF. For dates in another form, set date_pattern under [rasters]."
        )
    elif undated:
        problem = (
            "no date was found in its name.\nPut one there, such as 2020-03-01, or set "
            'date_pattern under [rasters], such as "%d%m%Y".'
        )
    elif survey.signed_index:
        problem = (
            "this has many negative values, as in NDSI from -100 to 100, among which a code for "
            f"cloud would pass as bare ground.\n{USE_DAILY} Save any other NDSI as floats from -1 "
            "to 1, with clouds as NaN."
        )
    elif vouched:
        return
    elif (survey if survey.decisive else series).unit_scale:
        problem = (
            "this is NDSI from -1 to 1, which has no code for cloud.\n"
            f"If clouds have been set to nodata, {VOUCH}."
        )
    elif check_values and (survey.low_values or (survey.low and series.low_values)):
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
