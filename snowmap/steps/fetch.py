"""Download the granules that a region lacks."""

import itertools
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from snowmap.archive import MAPS
from snowmap.archive.layout import region_polygons
from snowmap.archive.listing import download_folder
from snowmap.archive.records import READINGS
from snowmap.archive.unreachable import check_reachable
from snowmap.common.summary import Summary
from snowmap.common.years import days_from
from snowmap.config import FetchSettings
from snowmap.errors import FetchError, InputError, UnreadableError, count, some
from snowmap.fetching.area import Area
from snowmap.fetching.download import PassingError, partial_of, save
from snowmap.fetching.earthdata import Earthdata
from snowmap.fetching.holdings import Holdings
from snowmap.fetching.source import QA_LAYER, SNOW_LAYER, Granule, RefusedError, Slot, Source
from snowmap.rasters.describe import describe
from snowmap.rasters.find import find_rasters
from snowmap.rasters.grid import SINUSOIDAL
from snowmap.rasters.names import tile_in
from snowmap.rasters.polygons import project
from snowmap.rasters.read import Reader
from snowmap.rasters.scenes import Address
from snowmap.run_context import Run
from snowmap.tables.fieldwork import Fieldwork

_MOST_FAILURES, _MOST_FAILED_SEARCHES = 12, 3  # in a row


def fetch_granules(run: Run, fieldwork: Fieldwork) -> None:
    """Search and download. Failures go in the summary, so that a run can map what it has."""
    config, span, summary = run.config, run.request.span, run.summary
    settings, folder = config.fetch, download_folder(config)
    if not (settings and config.rasters and folder):
        raise run.request.missing("a [fetch] and a [rasters] section", "fetching")
    check_reachable(config, run.request, run.builder)
    # QA comes first, since a snow layer that lacks it would stop the maps.
    layers = [SNOW_LAYER] if config.rasters.max_qa is None else [QA_LAYER, SNOW_LAYER]
    area = _area(fieldwork, settings)
    source = _source(settings, area, layers)
    start = max(settings.start, span.start or date.min)
    end = min(settings.end or datetime.now(UTC).date(), span.end or date.max)
    offered = (
        _search(source, settings.products, area.tiles, start, end, summary) if start <= end else []
    )
    paths = find_rasters([folder, *config.rasters.images])
    holdings = Holdings(paths, _used(run, area), area, layers, run.builder)
    lacking = holdings.lacking(offered)
    if run.dry_run:
        line = f"Would download {count(len(lacking), 'granule')}."
        summary.say("fetch", line, granules_to_fetch=len(lacking))
        return
    done = _download(source, lacking, holdings, folder, run) if lacking else 0
    line = (
        f"Downloaded {done:,} of {count(len(lacking), 'new granule')} for {', '.join(area.tiles)} "
        f"from {source.name} into {folder}."
    )
    summary.say("fetch", line, granules_fetched=done)
    for note in source.notes:
        summary.note(note)


def _used(run: Run, area: Area) -> list[str]:
    """The names of the rasters that may have been deleted because their work was done."""
    if run.request.force and run.request.command == "fetch":
        return []
    maps = run.outputs(MAPS).values()
    days = run.outputs(READINGS).values()
    mapped = {tile for tile in area.tiles if area.is_mapped(tile)}
    extracted = (scene.input.name for day in days for scene in day.facts.scenes)
    return [
        *(source.name for output in maps for source in output.facts.inputs),
        *(name for name in extracted if tile_in(name) not in mapped),
    ]


def _source(settings: FetchSettings, area: Area, layers: Sequence[str]) -> Source:
    if settings.source == "earthdata":
        return Earthdata()
    from snowmap.fetching.planetary import PlanetaryComputer

    return PlanetaryComputer(settings.url, area, layers)


def _area(fieldwork: Fieldwork, settings: FetchSettings) -> Area:
    polygons = region_polygons(fieldwork.config.region)
    shapes = [] if polygons is None else project(polygons, SINUSOIDAL)
    area = Area(shapes, _cameras(fieldwork), settings.tiles)
    if not area.tiles:
        raise fieldwork.request.missing("a [region], cameras, or tiles under [fetch]", "fetching")
    return area


def _cameras(fieldwork: Fieldwork) -> list[Any]:
    """The cameras' positions. Calibration needs their pixels, even outside the region."""
    import geopandas

    config = fieldwork.config
    if fieldwork.has_points or not (config.cameras or config.labels):
        return []
    try:
        sites = fieldwork.cameras.sites
    except InputError:
        if config.cameras:
            raise
        return []  # labels need not have positions, and calibration names any other fault
    return list(geopandas.points_from_xy(sites["lon"], sites["lat"], crs=4326).to_crs(SINUSOIDAL))


def _search(
    source: Source,
    products: Sequence[str],
    tiles: Sequence[str],
    start: date,
    end: date,
    summary: Summary,
) -> list[Granule]:
    """A search that fails does not stop the others, unless several fail in a row."""
    offered: list[Granule] = []
    topic, failures = f"{source.name} search", 0
    starts = days_from(start, end)[:: source.days_a_search]
    for tile, first in itertools.product(tiles, starts):
        last = min(first + timedelta(source.days_a_search - 1), end)
        try:
            for granule in source.search(products, tile, first, last):
                slot = granule.name.slot
                if slot.product in products and slot.tile == tile and first <= slot.day <= last:
                    offered.append(granule)
            failures = 0
        except FetchError as error:
            summary.fail(topic, f"{tile}, {first} to {last}: {error}")
            if (failures := failures + 1) == _MOST_FAILED_SEARCHES:
                break
    if topic in summary.failed:
        return offered
    try:
        for product in products:
            slots = {g.name.slot for g in offered if g.name.slot.product == product}
            _explain_absences(source, product, slots, start, end, summary)
    except FetchError as error:
        summary.fail(topic, str(error))
    return offered


def _explain_absences(
    source: Source, product: str, slots: set[Slot], start: date, end: date, summary: Summary
) -> None:
    days, tiles = Counter(slot.day for slot in slots), len({slot.tile for slot in slots})
    last_day = source.last_day
    # The source may have resumed since its last known day.
    if last_day and max(days, default=date.min) <= last_day < end:
        text = (
            f'{source.name} stopped on {last_day}. For later days, set source = "earthdata" '
            "under [fetch], and keep the folder."
        )
        if start > last_day:
            raise FetchError(text)
        summary.note(text)
    if days:
        if absent := [day for day in days_from(start, max(days)) if days[day] < tiles]:
            line = f"{source.name} has no {product} of {count(len(absent), 'day')}: {some(absent)}."
            summary.say(f"absent {product}", line)
    elif source.has_any(product):
        summary.note(f"{source.name} has no {product} of these tiles from {start} to {end}.")
    else:
        summary.fail(
            product,
            f"{source.name} has no granule of it at all, so it or its version may have been "
            "withdrawn. Choose another under [fetch], or a later release of snowmap.",
        )


def _download(
    source: Source, granules: list[Granule], holdings: Holdings, folder: Path, run: Run
) -> int:
    def bring(granule: Granule) -> None:
        for name in granule.files:
            path = holdings.path_for(name, folder)
            save(path, partial(_attempt, source, granule, path))

    pool, done, failures = ThreadPoolExecutor(source.at_once), 0, 0
    try:
        futures = {pool.submit(bring, granule): granule for granule in granules}
        with run.runner.progress("Downloading", len(granules)) as advance:
            for future in as_completed(futures):
                advance(1)
                try:
                    future.result()
                    holdings.add(futures[future], folder)
                    done, failures = done + 1, 0
                except RefusedError:
                    raise
                except (FetchError, OSError) as error:
                    run.summary.fail([*futures[future].files][-1], str(error))
                    if (failures := failures + 1) == _MOST_FAILURES:
                        raise FetchError(
                            "downloads keep failing. The next run will try again."
                        ) from None
    except FetchError as error:
        run.summary.fail(source.name, str(error))
        pool.shutdown(cancel_futures=True)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return done


def _attempt(source: Source, granule: Granule, path: Path) -> None:
    try:
        source.download(granule, path)
        _read_through(str(partial_of(path)))
    except (UnreadableError, InputError):
        raise PassingError("what arrived is not a whole granule.") from None


def _read_through(path: str) -> None:
    """Read every layer of a download, which tests its checksums."""
    found = describe(path, None, None)
    if found.grid and not found.part:  # blocks were tested as they came
        with Reader() as reader:
            for layer in found.layers:
                reader.stored(Address(path, layer.name, layer.step), found.grid.whole)
