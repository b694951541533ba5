"""A region's days of NDSI, wherever they lie."""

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
