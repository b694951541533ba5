"""Check that partial rasters cover the region, so that missing blocks do not pass as unseen."""

from collections.abc import Sequence

from snowmap.archive.domain import Domain
from snowmap.errors import InputError, count
from snowmap.rasters.partial import PartialRaster
from snowmap.rasters.scenes import Scene
from snowmap.run_context import Run


def covers(domain: Domain, part: PartialRaster) -> bool:
    """Whether the blocks that a raster lacks are all outside the region, or masked."""
    for block in part.lacking:
        if shared := domain.touches(part.tiling.grid.crop(block)):
            exclusions = domain.exclusions(shared)
            if exclusions is None or not exclusions.all():
                return False
    return True


def check_blocks(run: Run, domain: Domain, scenes: Sequence[Scene]) -> None:
    """Refuse fetched blocks that leave out some of a region."""
    falling_short = {
        part for part in {p for s in scenes for p in s.parts} if not covers(domain, part)
    }
    short = [scene for scene in scenes if falling_short.intersection(scene.parts)]
    if short and not run.config.region.is_bounded:
        run.summary.note(
            "With no [region], the maps and their areas cover only the blocks that were fetched, "
            "so they change as cameras are added. Give a [region]."
        )
    elif short:
        products = " and ".join(sorted({str(scene.product) for scene in short}))
        raise InputError(
            f"{short[0].path}: the blocks that were fetched leave out some of the region, in "
            f"{count(len(short), 'raster')} from {short[0].date} to {short[-1].date}.\n"
            f"Run snowmap fetch, with those days and {products} under [fetch]."
        )
