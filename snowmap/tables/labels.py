"""Label tables of any layout, as one frame with a row for each label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from snowmap.common.arrays import BoolArray
from snowmap.common.files import SUGGESTED
from snowmap.common.products import Product, instrument_in, product_in, rank_of
from snowmap.config import LabelSettings
from snowmap.errors import InputError, some
from snowmap.tables import camtrap, layouts
from snowmap.tables.cameras import Cameras, match_names
from snowmap.tables.columns import Columns, plain
from snowmap.tables.dates import read_times
from snowmap.tables.ids import KnownIds, camera_ids
from snowmap.tables.point_tables import as_seen
from snowmap.tables.positions import positions
from snowmap.tables.read import Table
from snowmap.tables.values import (
    amounts,
    depth_codes,
    each,
    matches,
    ndsi_values,
    raw_labels,
    split_source,
    with_numbers_classed,
)

OWN = "own:"  # before the names of the user's columns
PAIRS_COLUMNS = ["camera", "date", "snow", "ndsi", "raw_label"]  # the first of pairs.csv
_GHCN_STATION = re.compile(r"[A-Z]{2}[01CEMNRSW][0-9A-Z]{4}\d{4}")
_DEPTH_UNIT = re.compile(r"(?<![a-z])(cm|mm|m|in)\W*(start of day values)?$")


@dataclass
class Labels:
    # file, row, camera, date, raw_label, amount, excluded, accepted, lon, lat; maybe ndsi and rank
    rows: pd.DataFrame
    products: dict[Product, str] = field(default_factory=dict)  # with a file of each
    notes: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)  # with a file of each
    dated: bool = True

    @property
    def has_ndsi(self) -> bool:
        return "ndsi" in self.rows


def labels_in(
    tables: Sequence[Table],
    settings: LabelSettings,
    cameras: Cameras | None = None,
    *,
    known: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> Labels:
    """Read label tables. `known` are further camera ids, and `keep` are columns to carry along."""
    known = cameras.names if cameras else known
    labels = Labels(pd.DataFrame())
    ids = KnownIds(known, [table.source for table in tables])
    frames = [_rows(table, settings, cameras, ids, keep, labels) for table in tables]
    if len({"ndsi" in frame for frame in frames}) > 1:
        raise InputError(
            f"{some(table.source for table in tables)}: some of these hold NDSI and some do not.\n"
            "Give every table an NDSI column, or none."
        )
    if len(labels.units) > 1:
        raise InputError(
            f"{some(labels.units.values())}: these give depths in different units "
            f"({some(labels.units)}).\nUse one unit."
        )
    rows = pd.concat(frames, ignore_index=True)
    # Reversed, so that the first spelling of each id wins.
    first_spellings = {name.casefold(): name for name in rows["camera"].unique()[::-1]}
    spellings = known or list(first_spellings.values())
    rows["camera"] = pd.Categorical(match_names(rows["camera"], spellings))
    if not known and not (rows["camera"] != "").any() and rows["lon"].notna().any():
        place = rows.groupby(["lon", "lat"], sort=False).ngroup()
        rows["camera"] = pd.Categorical(place.map(lambda n: f"site {n + 1:.0f}" if n >= 0 else ""))
    labels.rows = rows
    return labels


def _rows(
    table: Table,
    settings: LabelSettings,
    cameras: Cameras | None,
    known_ids: KnownIds,
    keep: Sequence[str],
    labels: Labels,
) -> pd.DataFrame:
    known = known_ids.names
    given = {str(role): name for role, name in settings.columns.items()}
    if list(table.cells)[: len(PAIRS_COLUMNS)] == PAIRS_COLUMNS:
        # The user's columns follow, and may have names such as "site" or "depth".
        given = {role: role for role in ("camera", "date", "snow", "ndsi")} | given
    columns = Columns(table.source, table.cells.columns, given, "labels")
    table, columns = layouts.with_one_date_column(table, columns)
    columns = _without_snowfall(table, columns)
    reshaped = camtrap.from_package(table, columns) or layouts.from_wide(table, columns, known)
    if reshaped:
        table, given = reshaped
        columns = Columns(table.source, table.cells.columns, given, "labels")
    cells = table.cells
    snow, ndsi = columns.need("snow"), columns.find("ndsi")
    rows = pd.DataFrame({"row": cells.index})
    rows["file"] = pd.Categorical.from_codes(np.zeros(len(rows), int), [table.source])
    rows["lon"] = rows["lat"] = np.nan
    located = cameras is None and columns.find("x") and columns.find("y")
    if located:
        rows["lon"], rows["lat"] = positions(table, columns, settings.crs)

    ids = camera_ids(table, columns, known_ids)
    camera = columns.find("camera")
    if ids is None and not (ndsi or located):
        raise columns.missing(
            "no camera column was found, and the file's name holds no known camera",
            "camera",
            " If the file is of one camera, start its name with that camera's id.",
        )
    rows["camera"] = match_names(pd.Series("", cells.index) if ids is None else ids, known)
    rows["excluded"] = _excluded(columns, cells, settings)

    time = columns.find("date") if ndsi else columns.need("date")
    if time:
        lon = rows["lon"]
        if cameras:
            lon = rows["camera"].map(cameras.sites.groupby("camera")["lon"].first())
        times = read_times(table, time, settings.date_format)
        rows["date"] = times.local_days(
            lon.to_numpy(float), settings.timezone, pd.factorize(rows["camera"])[0]
        )
    else:
        rows["date"] = np.full(len(rows), "NaT", "datetime64[D]")
        labels.dated = False
        labels.notes.append(f"{table.source} has no date column, so nothing is checked by date.")

    # Rows without a date, such as totals and units, are dropped whatever they hold.
    unused = (rows["excluded"] | (rows["date"].isna() & bool(time))).to_numpy()
    skip = unused | matches(cells[snow], settings.missing)
    if reshaped and known:  # a wide table's other columns, such as notes, are not labels
        skip |= ~rows["camera"].isin(known).to_numpy()
    least = None if settings.snow_from is None else settings.least_snow
    rows["amount"] = amounts(table, snow, least, classes=settings.classes, skip=skip)
    if settings.check_values and len(codes := depth_codes(rows["amount"].to_numpy())):
        rows["amount"] = rows["amount"].mask(rows["amount"].isin(codes))
        named = " or ".join(f"{code:.10g}" for code in codes)
        labels.notes.append(
            f'{table.source}: in "{snow}", {named} lies far above '
            "all the other values, so it is taken for a code that means no label. Add it to "
            "missing under [labels] to confirm this. If it is real, set check_values = false there."
        )
    if settings.classes and least is not None:
        values = rows["amount"].to_numpy()
        rows["amount"] = with_numbers_classed(table, snow, values, least, settings.classes)
    rows["accepted"] = _accepted(table) & rows["amount"].notna()
    rows["raw_label"] = raw_labels(cells[snow], rows["amount"].to_numpy(), settings.classes)
    if unit := _DEPTH_UNIT.search(snow.casefold()):
        labels.units[unit[1]] = table.source
    nameless = (rows["camera"] == "") & rows["amount"].notna()
    if camera and not ndsi and not located and nameless.mean() > 0.25:
        problem = "is empty on many labelled rows, as when its cells are merged"
        raise table.error(camera, nameless.to_numpy(), problem, "Write the camera on every row.")
    if ndsi:
        rows["ndsi"], unit_scale = ndsi_values(table, ndsi, unused)
        product = product_in(ndsi)
        rows["rank"] = rank_of(product)
        rows["ndsi"] = as_seen(table, ndsi, rows["ndsi"].to_numpy(), product)
        labels.products[Product.of(ndsi, rank_of(product), instrument_in(ndsi))] = table.source
        if unit_scale:
            labels.notes.append(
                f'{table.source}: "{ndsi}" runs from -1 to 1, and was multiplied by 100.'
            )
    for name in keep:
        if column := columns.named(name):
            rows[OWN + name] = cells[column].to_numpy(object)
    return rows


def _without_snowfall(table: Table, columns: Columns) -> Columns:
    """In GHCN-Daily, SNOW is the day's snowfall, and SNWD the depth."""
    name = columns.named(columns.given.get("snow", "snow"))
    depth = columns.named("snwd")
    if not name:
        return columns
    has_ghcn_ids = any(map(_GHCN_STATION.fullmatch, table.cells.head(1).to_numpy().ravel()))
    in_ghcn = depth or has_ghcn_ids or {"PRCP", "TMAX", "SNOW_ATTRIBUTES"} & set(columns.names)
    # A column of 0 and 1 is the user's own yes or no.
    above_one = pd.to_numeric(np.asarray(table.cells[name].unique()), errors="coerce") > 1
    is_ghcn_snowfall = plain(name) == "snow" and in_ghcn and above_one.any()
    if not (is_ghcn_snowfall or re.search("snowfall|newsnow", plain(name))):
        return columns
    if depth and "snow" not in columns.given:
        return Columns(table.source, columns.names, {**columns.given, "snow": depth}, "labels")
    remedy = (
        f'Set columns = {{ snow = "{depth}" }} under [labels].'
        if depth
        else "Use a depth. If this is one, call it depth."
    )
    raise InputError(
        f'{table.source}: "{name}" is the day\'s snowfall, so snow that lies from earlier days '
        f"would count as bare ground.\n{remedy}"
    )


def _accepted(table: Table) -> BoolArray:
    """The rows that `snowmap label` suggested, and that the user accepted."""
    sources = [column for name, column in table.cells.items() if name.casefold() == "source"]
    if not sources:
        return np.full(len(table.cells), table.source.endswith(SUGGESTED))
    return each(sources[0], lambda texts: [split_source(t)[0] == "accepted" for t in texts])


def _excluded(columns: Columns, cells: pd.DataFrame, settings: LabelSettings) -> pd.Series:
    excluded = np.zeros(len(cells), bool)
    for name, values in settings.exclude.items():
        if not (column := columns.named(name)):
            raise InputError(
                f'{columns.source}: there is no column "{name}", which exclude names.\n'
                f"The columns are {some(columns.names, 15)}."
            )
        excluded |= matches(cells[column], values)
    return pd.Series(excluded)
