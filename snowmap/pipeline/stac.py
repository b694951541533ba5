"""A static STAC collection of the maps, with relative links."""

import json
from datetime import date
from functools import cache
from typing import Any

from rasterio.crs import CRS

from snowmap.codes import BARE, SNOW, UNKNOWN
from snowmap.files import fingerprint
from snowmap.pipeline.plan import Series
from snowmap.pipeline.session import Session, day_of
from snowmap.pipeline.sheets import Sheet
from snowmap.rasters.grid import SINUSOIDAL, Grid

_EXTENSIONS = [
    f"https://stac-extensions.github.io/{name}/schema.json"
    for name in ("projection/v1.1.0", "raster/v1.1.0", "classification/v2.0.0")
]
_CLASSES = [{"value": BARE, "name": "bare"}, {"value": SNOW, "name": "snow"}]
_COLLECTION = "snowmap"


def _link(relation: str, href: str, kind: str = "json") -> dict[str, str]:
    return {"rel": relation, "href": href, "type": f"application/{kind}"}


@cache
def _placement(grid: Grid) -> tuple[dict[str, Any], dict[str, Any]]:
    west, south, east, north = bbox = [round(edge, 6) for edge in grid.degrees]
    # GeoJSON cuts a shape in two at 180 degrees.
    sides = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    boxes = [[[[w, south], [e, south], [e, north], [w, north], [w, south]]] for w, e in sides]
    geometry: dict[str, Any] = {"type": "MultiPolygon", "coordinates": boxes}
    if len(boxes) == 1:
        geometry = {"type": "Polygon", "coordinates": boxes[0]}
    crs = CRS.from_wkt(grid.crs)
    return {"bbox": bbox, "geometry": geometry}, {
        **({"proj:epsg": code} if grid.crs != SINUSOIDAL and (code := crs.to_epsg()) else {}),
        "proj:wkt2": crs.to_wkt(version="WKT2_2019"),
        "proj:shape": grid.shape,
        "proj:transform": grid.transform[:6],
    }


def _item(name: str, sheet: Sheet, day: date, files: dict[str, str]) -> dict[str, Any]:
    footprint, projection = _placement(sheet.grid)
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "stac_extensions": _EXTENSIONS,
        "id": name,
        "collection": _COLLECTION,
        **footprint,
        "properties": {
            # Noon, so that the date survives tools that shift it to solar time.
            "datetime": f"{day}T12:00:00Z",
            "snowmap:threshold": sheet.thresholds.on(day),
            "snowmap:simulated": sheet.simulated,
            **projection,
        },
        "links": [
            _link(relation, "../collection.json") for relation in ("root", "parent", "collection")
        ],
        "assets": {
            role: {
                "href": f"../../{file}",
                "type": "image/tiff; application=geotiff; profile=cloud-optimized",
                "roles": ["data"],
                "raster:bands": [{"data_type": "uint8", "nodata": UNKNOWN}],
                **({} if role == "age" else {"classification:classes": _CLASSES}),
            }
            for role, file in files.items()
        },
    }


def update_stac(session: Session, planned: list[Series]) -> None:
    workspace, items = session.workspace, {}
    for series in planned:
        sheet, prefix = series.sheet, f"{series.sheet.name}/"
        days = {key[-10:] for kind in ("map/", "filled/") for key in workspace.under(kind + prefix)}
        for day in sorted(days):
            name = f"snow_{day}_{sheet.name}".rstrip("_")
            files: dict[str, str] = {}
            for kind, roles in (("map", ["snow"]), ("filled", ["filled", "age"])):
                if record := workspace.records.get(f"{kind}/{prefix}{day}"):
                    files |= dict(zip(roles, record.files, strict=True))
            items[key := f"stac/{name}"] = name
            if not workspace.current(
                key, mark := f"{sheet.recipe} {sheet.simulated} {list(files)}"
            ):
                file = workspace.scratch.text(json.dumps(_item(name, sheet, day_of(day), files)))
                workspace.put(key, mark, {f"stac/items/{name}.json": file})
    workspace.drop(workspace.under("stac/").keys() - items.keys(), keep=False)
    mark = fingerprint(
        list(items), [(s.sheet.recipe, s.sheet.simulated) for s in planned], session.config.name
    )
    if not workspace.current("stac", mark):
        text = json.dumps(_collection(session, planned, sorted(items.values())), indent=1)
        workspace.put("stac", mark, {"stac/collection.json": workspace.scratch.text(text)})


def _collection(session: Session, planned: list[Series], items: list[str]) -> dict[str, Any]:
    sheet = planned[0].sheet
    west, south, east, north = zip(
        *(_placement(s.sheet.grid)[0]["bbox"] for s in planned), strict=True
    )
    return {
        "type": "Collection",
        "stac_version": "1.0.0",
        "id": _COLLECTION,
        "title": f"Snow maps: {session.config.name}" if session.config.name else "Snow maps",
        "description": (
            f"Daily snow (1) and bare ground (0) from NDSI, at threshold {sheet.thresholds}."
        )
        + " Made from simulated data." * sheet.simulated,
        "license": "various",
        "extent": {
            "spatial": {"bbox": [[min(west), min(south), max(east), max(north)]]},
            "temporal": {
                "interval": [[f"{items[0][5:15]}T00:00:00Z", f"{items[-1][5:15]}T23:59:59Z"]]
            },
        },
        "links": [
            _link("root", "./collection.json"),
            *(_link("item", f"./items/{name}.json", "geo+json") for name in items),
        ],
    }
