"""Choose the maps and the format, and put the files in place once all of them are whole."""

import os
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from snowmap.calibration.wording import period
from snowmap.commands import explaining_errors
from snowmap.common.bands import DAILY
from snowmap.common.summary import Summary
from snowmap.common.years import days_from
from snowmap.errors import InputError, OutputError, count, some
from snowmap.exporting.daily_maps import DailyMaps
from snowmap.exporting.resampling import choose_resampling, distortion_in_words, pixels_in_words
from snowmap.incremental import Output
from snowmap.incremental.moves import rename
from snowmap.incremental.state import FOLDER
from snowmap.opening import Opened, joined_grid, open_daily
from snowmap.rasters.cog import write_cog
from snowmap.request import Request

_FILES = {".nc": "a NetCDF file", ".gif": "an animation"}


def export_maps(
    request: Request,
    out: Path,
    layer: str,
    tile: str | None,
    crs: Any,
    resolution: float | None,
    *,
    overwrite: bool,
) -> Summary:
    opened, out = open_daily(request, layer, tile), out.expanduser().absolute()
    days, suffix = _days(request, opened), out.suffix.lower()
    is_one_file = suffix in _FILES
    names = [Path(tiles[0].path(layer)).name for tiles in days.values()]
    targets = [out] if is_one_file else [out / name for name in names]
    with explaining_errors(request, out):
        _refuse_the_region_s_own(request, opened, out)
        _refuse_what_is_there(targets, overwrite=overwrite)
        # The grid holds all the tiles, whatever the dates, so that separate exports line up.
        own = joined_grid(opened.grids[output.key.part] for output in opened.outputs)
        resampling = choose_resampling(own, crs, resolution)
        targets[0].parent.mkdir(parents=True, exist_ok=True)
        with (
            TemporaryDirectory(prefix=".snowmap-partial-", dir=targets[0].parent) as folder,
            request.progress("Exporting", len(days)) as advance,
        ):
            drafts = [Path(folder, str(number)) for number in range(len(targets))]
            maps = DailyMaps(opened, DAILY[layer], days, resampling, advance)
            _write(maps, suffix, drafts)
            _refuse_what_is_there(targets, overwrite=overwrite)  # one may have come meanwhile
            for draft, target in zip(drafts, targets, strict=True):
                rename(draft, target)
    summary = _summary(request, maps, out, len(targets))
    if overwrite and not is_one_file:
        _note_other_maps(summary, targets)
    return summary


def _summary(request: Request, maps: DailyMaps, out: Path, files: int) -> Summary:
    summary, suffix, days = Summary("export", str(out)), out.suffix.lower(), maps.days
    form, first, last = _FILES.get(suffix, "a folder of GeoTIFFs"), min(days), max(days)
    grid = "" if suffix == ".gif" else f", with {pixels_in_words(maps.resampling.grid)}"
    line = f"Exported {count(len(days), 'day')} {period(first, last)} as {form}{grid}: {out}"
    summary.say("export", line, days=len(days), files=files, layer=maps.band.name)
    if maps.opened.simulated:
        summary.say_simulated()
    if distortion := distortion_in_words(maps.resampling):
        summary.note(distortion)
    asked = days_from(request.span.start or first, request.span.end or last)
    if absent := [str(day) for day in asked if day not in days]:
        summary.note(f"There is no map for {count(len(absent), 'day')}: {some(absent, 3)}.")
    return summary


def _days(request: Request, opened: Opened) -> dict[date, list[Output[Any]]]:
    tiles = defaultdict(list)
    for output in opened.outputs:
        tiles[output.key.day].append(output)
    if not (days := sorted(day for day in tiles if day in request.span)):
        raise InputError(
            f"{request.source}: no map lies between the start and the end that you gave.\n"
            f"There are {count(len(tiles), 'day')}, from {min(tiles)} to {max(tiles)}."
        )
    return {day: tiles[day] for day in days}


def _write(maps: DailyMaps, suffix: str, paths: Sequence[Path]) -> None:
    """Each format's libraries are imported only if it is asked for."""
    if suffix == ".nc":
        from snowmap.exporting.netcdf import write_netcdf

        write_netcdf(maps, paths[0])
    elif suffix == ".gif":
        from snowmap.exporting.animation import write_animation

        write_animation(maps, paths[0])
    else:
        _write_geotiffs(maps, dict(zip(maps.days, paths, strict=True)))


def _write_geotiffs(maps: DailyMaps, paths: dict[date, Path]) -> None:
    def write(day: date) -> None:
        write_cog(paths[day], maps.read(day), maps.resampling.grid, maps.band, maps.tags(day))

    list(maps.each_day(write))


def _refuse_the_region_s_own(request: Request, opened: Opened, out: Path) -> None:
    """Not even --force may replace the maps or the NDSI, or mix an export in with them."""
    inputs = request.config.rasters.paths if request.config.rasters else []
    for folder in (*opened.folders, request.config.output / FOLDER, *inputs):
        if out.resolve().is_relative_to(folder.resolve()):
            raise OutputError(
                f"{folder}: the region's own inputs or outputs are there.\n"
                "Export to a place outside it."
            )


def _refuse_what_is_there(targets: Sequence[Path], *, overwrite: bool) -> None:
    if files := [folder for folder in targets[0].parents if folder.is_file()]:
        raise OutputError(f"{files[0]}: this is a file, and not a folder.\nGive another name.")
    if folders := [target for target in targets if target.is_dir()]:
        raise OutputError(f"{folders[0]}: this is a folder.\nGive another name.")
    if not overwrite and (taken := [t.name for t in targets if os.path.lexists(t)]):
        raise OutputError(
            f"{targets[0].parent}: it already holds {some(taken, 3)}. Nothing was exported.\n"
            "Give another name or, to overwrite, pass --force (in Python: force=True)."
        )


def _note_other_maps(summary: Summary, targets: Sequence[Path]) -> None:
    prefix = targets[0].name.partition("_")[0]
    if others := sorted(set(targets[0].parent.glob(f"{prefix}_*.tif")) - set(targets)):
        summary.note(
            f"The folder also holds {some((path.name for path in others), 3)}, which this export "
            "did not write. They may have another grid, layer or threshold."
        )
