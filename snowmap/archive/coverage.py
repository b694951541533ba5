"""Ground that was never fetched must not pass for ground that the satellite missed."""

from collections.abc import Sequence
from functools import cache

from snowmap.archive.sheets import Sheet
from snowmap.errors import InputError, count
from snowmap.rasters.parts import Part
from snowmap.rasters.scenes import Scene


def check_blocks_cover(sheet: Sheet, scenes: Sequence[Scene]) -> None:
    """Refuse fetched blocks that leave out some of a region."""

    @cache
    def falls_short(part: Part) -> bool:
        for block in part.lacking:
            place = sheet.grid.place(part.tiling.grid.crop(block))
            if shared := place and place.overlap(sheet.grid.whole):
                exclusions = sheet.exclusions(shared)
                if exclusions is None or not exclusions.all():
                    return True
        return False

    if short := [scene for scene in scenes if any(map(falls_short, scene.parts))]:
        products = " and ".join(sorted({str(scene.product) for scene in short}))
        raise InputError(
            f"{short[0].path}: the blocks that were fetched leave out some of the region, in "
            f"{count(len(short), 'raster')} from {short[0].date} to {short[-1].date}.\n"
            f"Run snowmap fetch, with those days and {products} under [fetch]."
        )
