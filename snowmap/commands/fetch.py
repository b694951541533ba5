"""Download the granules that a region lacks."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

from snowmap.archive import MAPS
from snowmap.archive.layout import region_polygons
from snowmap.archive.listing import download_folder
from snowmap.archive.vanished import check_reachable
from snowmap.commands.session import Session
from snowmap.config import FetchSettings
from snowmap.errors import FetchError, InputError, UnreadableError, count
from snowmap.fetching import earthdata
from snowmap.fetching.download import PassingError
from snowmap.fetching.earthdata import Granule, Login, LoginError
from snowmap.rasters.describe import describe
from snowmap.rasters.find import find_rasters
from snowmap.rasters.grid import SINUSOIDAL, tile_grid
from snowmap.rasters.names import production_in
from snowmap.rasters.polygons import project

_AT_ONCE = 4


def _tiles(session: Session, settings: FetchSettings) -> list[str]:
    import shapely

    if settings.tiles:
        return settings.tiles
    if (polygons := region_polygons(session.config.region)) is None:
        raise session.request.missing("a [region], or tiles under [fetch]", "fetching")
    shapes = project(polygons, SINUSOIDAL)
    if session.config.cameras:  # calibration needs their tiles too
        import geopandas

        sites = session.fieldwork.cameras.sites
        shapes += list(
            geopandas.points_from_xy(sites["lon"], sites["lat"], crs=4326).to_crs(SINUSOIDAL)
        )
    tree = shapely.STRtree(shapes)
    # A metre's margin, because a region that ends on a parallel only touches the next tile.
    return [
        f"h{h:02}v{v:02}"
        for h in range(36)
        for v in range(18)
        if len(tree.query(shapely.box(*tile_grid(h, v).bounds).buffer(-1), "intersects"))
    ]


def _lacking(session: Session, folder: Path, offered: Iterable[Granule]) -> list[Granule]:
    """The latest production of each granule, unless it is here or was mapped and then deleted."""
    entries = [folder, *(session.config.rasters.images if session.config.rasters else [])]
    maps = session.builder.outputs(MAPS).values()
    mapped = [source.name for output in maps for source in output.facts.inputs]
    have: dict[object, str] = {}
    for name in (*mapped, *(Path(path).name for path in find_rasters(entries))):
        slot = earthdata.slot_of(name)
        have[slot] = max(have.get(slot, ""), production_in(name))
    latest = {granule.slot: granule for granule in sorted(offered, key=lambda g: g.production)}
    return sorted(
        (g for g in latest.values() if g.production > have.get(g.slot, "")), key=lambda g: g.name
    )


def _verify(product: str, path: Path) -> None:
    try:
        describe(str(path), product, None)
    except (UnreadableError, InputError):
        raise PassingError("what arrived is not a whole granule.") from None


def fetch_granules(session: Session) -> None:
    """Failures are put in the summary, so that a run can go on with what it has."""
    settings, span = session.config.fetch, session.request.span
    folder = download_folder(session.config)
    if not settings or not folder:
        raise session.request.missing("a [fetch] and a [rasters] section", "fetching")
    check_reachable(session.config, session.request, session.builder)
    start = max(settings.start, span.start or date.min)
    end = min(settings.end or datetime.now(UTC).date(), span.end or date.max)
    tiles, offered = _tiles(session, settings), []
    try:
        for product in settings.products if start <= end else []:
            for tile in tiles:
                offered += earthdata.search(product, tile, start, end)
    except FetchError as error:
        session.summary.fail("Earthdata search", str(error))
    lacking = _lacking(session, folder, offered)
    if session.job.dry_run:
        session.summary.say(
            "fetch",
            f"Would download {count(len(lacking), 'granule')}.",
            granules_to_fetch=len(lacking),
        )
        return
    done = _download(session, lacking, folder) if lacking else 0
    session.summary.say(
        "fetch",
        f"Downloaded {done:,} of {count(len(lacking), 'new granule')} for {', '.join(tiles)} "
        f"into {folder}.",
        granules_fetched=done,
    )


def _download(session: Session, granules: list[Granule], folder: Path) -> int:
    pool, done, failures = ThreadPoolExecutor(_AT_ONCE), 0, 0
    try:
        login = Login.find()
        futures = {
            pool.submit(login.download, g, folder, partial(_verify, g.slot.product)): g
            for g in granules
        }
        with session.builder.runner.progress("Downloading", len(granules)) as advance:
            for future in as_completed(futures):
                advance(1)
                try:
                    future.result()
                    done, failures = done + 1, 0
                except LoginError:
                    raise
                except (FetchError, OSError) as error:
                    session.summary.fail(futures[future].name, str(error))
                    if (failures := failures + 1) == 3 * _AT_ONCE:
                        raise FetchError(
                            "downloads keep failing. The next run will try again."
                        ) from None
    except FetchError as error:
        session.summary.fail("Earthdata", str(error))
        pool.shutdown(cancel_futures=True)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return done
