"""A static STAC collection of the daily rasters, with relative links."""

import json
from collections import defaultdict
from functools import cache
from typing import Any

from rasterio.crs import CRS

from snowmap.archive import Domain, MapFacts, Plan
from snowmap.common.bands import DAILY, Band
from snowmap.common.files import fingerprint
from snowmap.incremental import File, Key, Kind, Made, Output, Outputs, Target
from snowmap.rasters.grid import SINUSOIDAL, Grid
from snowmap.run_context import Run
from snowmap.steps.fill import FilledFacts

_EXTENSIONS = [
    f"https://stac-extensions.github.io/{name}/schema.json"
    for name in ("projection/v1.1.0", "raster/v1.1.0", "classification/v2.0.0")
]
_COLLECTION = "snowmap"


ITEMS = Kind(
    "catalogue items", object, disposable=True, patterns=("stac/items/snow_????-??-??*.json",)
)
COLLECTION = Kind("catalogue", object, disposable=True, patterns=("stac/collection.json",))


def write_catalogue(
    run: Run, plan: Plan, maps: Outputs[MapFacts], filled: Outputs[FilledFacts]
) -> None:
    assets: dict[Key, dict[str, File]] = defaultdict(dict)
    outputs: list[Output[Any]] = [*maps.values(), *filled.values()]
    for output in outputs:
        assets[output.key] |= output.record.files
    targets = []
    for key, files in assets.items():
        made_from = f"{plan.domain(key).settings_hash} {plan.simulated} {[*files]}"
        targets.append(
            Target(key, made_from, {"item": f"stac/items/{_id(key)}.json"}, ignores_dates=True)
        )

    def make_item(target: Target) -> Made[object]:
        item = _item(target.key, plan.domain(target.key), assets[target.key])
        return Made(None, {"item": run.scratch.text(json.dumps(item))})

    def make_collection(_: Target) -> Made[object]:
        collection = _collection(plan, run.config.name, sorted(items, key=_id))
        return Made(None, {"collection": run.scratch.text(json.dumps(collection, indent=1))})

    items = run.update(ITEMS, targets, make=make_item)
    made_from = fingerprint(items.digests(), run.config.name)
    targets = [Target(Key(), made_from, {"collection": "stac/collection.json"})] if items else []
    run.update(COLLECTION, targets, make=make_collection)


def _item(key: Key, domain: Domain, files: dict[str, File]) -> dict[str, Any]:
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": _EXTENSIONS,
        "id": _id(key),
        "collection": _COLLECTION,
        **_footprint(domain.grid),
        "properties": {
            # Noon, so that the date survives tools that shift it to solar time.
            "datetime": f"{key.day}T12:00:00Z",
            "snowmap:threshold": domain.thresholds.on(key.day),
            "snowmap:simulated": domain.simulated,
            **_projection(domain.grid),
        },
        "links": [_link(rel, "../collection.json") for rel in ("root", "parent", "collection")],
        "assets": {role: _asset(DAILY[role], file) for role, file in files.items()},
    }


def _collection(plan: Plan, name: str | None, keys: list[Key]) -> dict[str, Any]:
    boxes = [_footprint(series.domain.grid)["bbox"] for series in plan.series.values()]
    west, south, east, north = zip(*boxes, strict=True)
    text = f"Daily snow (1) and bare ground (0) from NDSI, at threshold {plan.thresholds}."
    return {
        "type": "Collection",
        "stac_version": "1.0.0",
        "id": _COLLECTION,
        "title": f"Snow maps: {name}" if name else "Snow maps",
        "description": f"{text} Made from simulated data." if plan.simulated else text,
        "license": "various",
        "extent": {
            "spatial": {"bbox": [[min(west), min(south), max(east), max(north)]]},
            "temporal": {"interval": [[f"{keys[0].day}T00:00:00Z", f"{keys[-1].day}T23:59:59Z"]]},
        },
        "links": [
            _link("root", "./collection.json"),
            *(_link("item", f"./items/{_id(key)}.json", "geo+json") for key in keys),
        ],
    }


def _id(key: Key) -> str:
    return f"snow_{key.day}_{key.part}" if key.part else f"snow_{key.day}"


def _link(relation: str, href: str, kind: str = "json") -> dict[str, str]:
    return {"rel": relation, "href": href, "type": f"application/{kind}"}


def _asset(band: Band, file: File) -> dict[str, Any]:
    unit = {"unit": band.units} if band.units else {}
    asset: dict[str, Any] = {
        "href": f"../../{file.name}",
        "type": "image/tiff; application=geotiff; profile=cloud-optimized",
        "roles": ["data"],
        "raster:bands": [{"data_type": band.dtype, "nodata": band.nodata, **unit}],
    }
    if band.categories:
        asset["classification:classes"] = [
            {"value": value, "name": category.name} for value, category in band.categories.items()
        ]
    return asset


@cache
def _footprint(grid: Grid) -> dict[str, Any]:
    west, south, east, north = bbox = [round(edge, 6) for edge in grid.degrees]
    # GeoJSON cuts a shape in two at 180 degrees.
    sides = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    boxes = [[[[w, south], [e, south], [e, north], [w, north], [w, south]]] for w, e in sides]
    if len(boxes) == 1:
        return {"bbox": bbox, "geometry": {"type": "Polygon", "coordinates": boxes[0]}}
    return {"bbox": bbox, "geometry": {"type": "MultiPolygon", "coordinates": boxes}}


@cache
def _projection(grid: Grid) -> dict[str, Any]:
    crs = CRS.from_wkt(grid.crs)
    code = None if grid.crs == SINUSOIDAL else crs.to_epsg()
    return {
        **({"proj:epsg": code} if code else {}),
        "proj:wkt2": crs.to_wkt(version="WKT2_2019"),
        "proj:shape": grid.shape,
        "proj:transform": grid.transform[:6],
    }
