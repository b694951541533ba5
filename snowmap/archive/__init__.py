"""A region's days of NDSI, wherever they lie.

When a raster that was mapped is deleted, its map stays and nothing is made again:

- With a config, its NDSI was kept (kept.py). `Inventory._with_copies` lists the copy in its place,
  under the same id, so every later result is the same as with the raster.
- With no copy, the day is frozen. frozen.py reads its map back as a scene, and plan.py refuses a
  new threshold, region or mask for it.
- With neither a copy nor a map, the day leaves the series.

If a whole folder of rasters has gone, unreachable.py stops the run: its drive may be unmounted.
"""

from snowmap.archive.days import Day, read_day
from snowmap.archive.domain import Domain
from snowmap.archive.inventory import Inventory, find_scenes
from snowmap.archive.plan import Plan, Series, plan_maps
from snowmap.archive.records import MAPS, Input, MapFacts

# fmt: off
__all__ = [
    "MAPS",
    "Day",
    "Domain",
    "Input",
    "Inventory",
    "MapFacts",
    "Plan",
    "Series",
    "find_scenes",
    "plan_maps",
    "read_day",
]
