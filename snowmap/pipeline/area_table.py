"""snow_area.csv, from the areas that each day's record keeps."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import numpy as np

from snowmap.codes import Array
from snowmap.files import as_text, fingerprint, write_csv
from snowmap.mapping.areas import CLASSES, LEAST_SEEN, median_of, totals
from snowmap.pipeline.days import read_bits, unpack
from snowmap.pipeline.layers import ALL
from snowmap.pipeline.plan import Series
from snowmap.pipeline.session import Session, day_of
from snowmap.pipeline.sheets import Sheet, has_region
from snowmap.rasters.cog import deflate
from snowmap.runtime.workspace import Scratch

_SNOW, _BARE, _CLOUD, _NIGHT, _FILL, _WATER, _MASKED, _OUTSIDE, _OTHER = range(len(CLASSES))
_METHOD = 2  # raised when the same maps would give another table
_LAND = [_SNOW, _BARE, _CLOUD, _NIGHT, _FILL, _OTHER]
Row = dict[str, Any]


def always_fill(sheet: Sheet, masks: Sequence[str], scratch: Scratch) -> dict[str, Any]:
    """The pixels that all these masks share, and their area in each zone."""
    bits = read_bits(sheet.cache / masks[0], sheet.grid)
    for mask in masks[1:]:
        bits = bits & read_bits(sheet.cache / mask, sheet.grid)
    area = sum(totals([unpack(bits, strip)], *sheet.ground(strip)) for strip in sheet.grid.strips())
    name = scratch.keep_bytes(deflate(bits))
    return {"mask": name, "km2": sheet.by_zone(np.asarray(area)[:, 0])}


def _padding(session: Session, sheet: Sheet, maps: Sequence[dict[str, Any]]) -> Array:
    """Each zone's area that is fill on every day, as around a basin. It is not land."""
    workspace, masks = session.workspace, {day["fill"] for day in maps}
    # Where clouds are stored as fill too, a few days cannot tell the two apart.
    telling = (
        len(maps) >= 30 or len(masks) < len(maps) or any(day["areas"][0][_CLOUD] for day in maps)
    )
    if has_region(session) or not telling or not all(m and workspace.cached(m) for m in masks):
        return np.zeros(len(sheet.zones))
    key, mark = f"padding/{sheet.name}", fingerprint(sorted(masks), sheet.recipe, sheet.trimmings)
    if not workspace.current(key, mark):
        old, needed = workspace.data(key), sorted(masks)
        if old and masks >= set(old["of"]) and workspace.cached(old["mask"]):
            needed = [old["mask"], *masks - set(old["of"])]
        found = session.runner.one("Finding padding", always_fill, sheet, needed, workspace.scratch)
        workspace.remember(key, mark, found | {"of": sorted(masks)})
    return np.array(workspace.data(key)["km2"])


def _rows(session: Session, planned: list[Series]) -> Iterator[Row]:
    workspace = session.workspace
    days = sorted({day_of(key) for kind in ("map/", "filled/") for key in workspace.under(kind)})
    observed: dict[tuple[date, str], Any] = defaultdict(float)
    filled: dict[tuple[date, str], Any] = defaultdict(lambda: np.zeros(3))
    ages: dict[tuple[date, str], Array] = defaultdict(lambda: np.zeros(255, int))
    for series in planned:
        sheet = series.sheet
        maps = {day: data for day in days if (data := workspace.data(series.key("map", day)))}
        if not maps:
            continue
        padding = _padding(session, sheet, list(maps.values()))
        every = np.array([data["areas"] for data in maps.values()])
        every[..., _FILL] = (every[..., _FILL] - padding).clip(0, None)
        own, water = dict(zip(maps, every, strict=True)), every[..., _WATER].min(0)
        for day in days:
            gaps = workspace.data(series.key("filled", day))
            more = np.array(gaps["areas"]) if gaps else np.c_[np.zeros((len(water), 2)), water]
            areas = own[day] if day in own else _unseen(every[0], more[:, 2])
            for n, zone in enumerate(sheet.zones):
                observed[day, zone] += areas[n]
                filled[day, zone] += more[n]
                if gaps:
                    ages[day, zone][: len(gaps["ages"][n])] += np.array(gaps["ages"][n], int)
    present = {
        zone for (_, zone), km2 in observed.items() if km2[[*_LAND, _WATER, _MASKED]].sum() > 1e-4
    }
    zones = [
        z
        for z in dict.fromkeys(z for s in planned for z in s.sheet.zones)
        if z in present or z == ALL
    ]
    sheet = planned[0].sheet
    for day, zone in ((day, zone) for day in days for zone in zones if (day, zone) in observed):
        row = {
            "date": str(day),
            "zone": zone,
            **_observed(observed[day, zone], sheet.thresholds.on(day)),
        }
        if session.config.gaps:
            row |= _filled(observed[day, zone], filled[day, zone], ages[day, zone])
        row |= _bounds(observed[day, zone])
        if sheet.thresholds.by_class:
            row["threshold_varies_by_class"] = 1
        yield row | {"simulated": 1} if sheet.simulated else row


def _unseen(typical: Array, water: Array) -> Array:
    """A sheet's areas on a day without a raster: all its land is unknown."""
    areas = np.zeros_like(typical)
    areas[:, _MASKED], areas[:, _WATER] = typical[:, _MASKED], water
    areas[:, _FILL] = (typical[:, [*_LAND, _WATER]].sum(1) - water).clip(0, None)
    return areas


def _fraction(snow: float, bare: float, land: float) -> float | None:
    known = snow + bare
    return round(snow / known, 6) if known > 0 and known >= LEAST_SEEN * land - 1e-5 else None


def _observed(areas: Array, threshold: float) -> Row:
    snow, bare, cloud, night, fill, water, masked, _, other = areas.tolist()
    unknown = cloud + night + fill + other
    land = snow + bare + unknown
    return {
        **_km2(snow=snow, bare=bare, unknown=unknown),
        "seen_fraction": round((snow + bare) / land, 6) if land else None,
        "snow_fraction": _fraction(snow, bare, land),
        "threshold": threshold,
        **_km2(
            cloud=cloud, night=night, no_data=fill, other_unknown=other, water=water, masked=masked
        ),
    }


def _bounds(areas: Array) -> Row:
    """The snow fraction if all unseen land were bare, and if it were all snow."""
    snow, bare, land = float(areas[_SNOW]), float(areas[_BARE]), float(areas[_LAND].sum())
    return {
        "snow_fraction_min": round(snow / land, 6) if land else None,
        "snow_fraction_max": round(1 - bare / land, 6) if land else None,
    }


def _filled(observed: Array, areas: Array, ages: Array) -> Row:
    snow, bare, water = areas.tolist()
    land = float(observed[[*_LAND, _WATER]].sum()) - water
    return {
        **_km2(filled_snow=snow, filled_bare=bare, filled_unknown=max(land - snow - bare, 0)),
        "filled_snow_fraction": _fraction(snow, bare, land),
        "median_age_days": median_of(ages),
    }


def _km2(**areas: float) -> Row:
    return {f"{name}_km2": round(value, 4) for name, value in areas.items()}


def update_areas(session: Session, planned: list[Series]) -> list[Row]:
    """Bring the table up to date, and return the rows of the whole region."""
    workspace = session.workspace
    records = workspace.under("map/") | workspace.under("filled/")
    made = sorted(
        (key, r.fingerprint, r.data.get("from_map"), r.data["areas"][0])
        for key, r in records.items()
    )
    mark = fingerprint(made, has_region(session), _METHOD)
    if workspace.force or not workspace.current("areas", mark):
        rows = list(_rows(session, planned))
        cells = [[as_text(cell) for cell in row.values()] for row in rows]
        file = workspace.scratch.stage(lambda path: write_csv(path, list(rows[0]), cells))
        shown = (
            "date",
            "snow_km2",
            "bare_km2",
            "seen_fraction",
            "snow_fraction",
            "snow_fraction_min",
            "snow_fraction_max",
            "filled_snow_fraction",
            "median_age_days",
        )
        whole = [{name: row.get(name) for name in shown} for row in rows if row["zone"] == ALL]
        workspace.put("areas", mark, {"snow_area.csv": file}, whole)
    return list(workspace.data("areas"))
