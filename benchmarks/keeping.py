"""What it costs to keep the NDSI, in time and on disk."""

from pathlib import Path

from benchmarks import basin, granules, speed
from benchmarks.measure import SHARED, config, in_turn, ratio, show


def keeping(work: Path) -> None:
    tiles = speed.tiles_in(work)
    _compare(work, "120 tiles", tiles)
    _compare(work, "A small region of those", tiles, "[region]\nbbox = [6, 46, 7, 47]")
    _compare(work, "A stack of 370 days", basin.write_stack(work / "kept-stack.tif", 370))
    if SHARED.exists():
        year = granules.write_granules(work / "kept-granules", granules.DAYS)
        _compare(work, "365 granules", year)
        _compare(work, "A small region of those", year, granules.SMALL_REGION)
        _compare(work, "803 small files", SHARED / "andes-basin/ndsi")


def _compare(work: Path, what: str, rasters: Path, more: str = "") -> None:
    settings = config(out := work / "keeping", rasters, more)
    text = settings.read_text()
    texts = [text.replace("[rasters]", "[rasters]\nkeep_ndsi = false"), text]
    without, kept = in_turn(settings, texts)
    ratio(f"{what}: keeping the NDSI / not", kept, without, most=1.25)
    share = _bytes(out / ".snowmap/ndsi") / _bytes(rasters)
    show("  The copies' size / the rasters'", f"{share:.2f}")


def _bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
