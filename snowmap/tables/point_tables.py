"""NDSI already extracted at points, by AppEEARS or Earth Engine."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array
from snowmap.common.cloud_as_zero import DipCounts
from snowmap.common.codes import CLOUD, FILL, NO_DECISION, with_flags, worth
from snowmap.common.products import (
    PRODUCTS,
    Product,
    Role,
    possible_days,
    product_by_place,
    product_in,
    rank_of,
    role_of,
)
from snowmap.errors import IF_LABELS_ARE_SOUND, IF_SOUND, InputError
from snowmap.tables import layouts
from snowmap.tables.columns import Columns, plain
from snowmap.tables.dates import read_times
from snowmap.tables.ids import KnownIds
from snowmap.tables.read import Table
from snowmap.tables.values import ndsi_values, numbers

_DAYS_IN_A_SERIES, _MOST_STRAY_DAYS, _LONGEST_GAP = 30, 5, 180
_FIX_DATE = "Correct that date, or delete its rows."


def points_in(
    tables: Sequence[Table],
    given: Mapping[str, str],
    *,
    product: str | None = None,
    max_qa: int | None = None,
    cloud_masked: bool = False,
    check_values: bool = True,
) -> tuple[pd.DataFrame, dict[Product, str]]:
    """Rows of camera, alias, by_file, date, ndsi and rank; and a file of each product.

    AppEEARS may have the site in ID or in Category, so the second is kept as `alias`.
    """
    frames, products = [], {}
    for table in tables:
        path = Path(table.source)
        columns = Columns(table.source, table.cells.columns, given, "rasters")
        table, columns = layouts.with_one_date_column(table, columns)
        if not _ndsi_column(columns):
            table = layouts.from_earth_engine(table, columns)
            columns = Columns(table.source, table.cells.columns, columns.given, "rasters")
        layer = _ndsi_column(columns) or columns.need("ndsi")
        stated = product_in(layer) or product_in(path.name) or product
        table_product = stated or product_by_place(path.name, ())
        if table_product and table_product not in PRODUCTS:
            raise InputError(
                f"{path}: this is {table_product}, not daily NDSI.\nUse MOD10A1's NDSI_Snow_Cover."
            )
        ndsi, unit_scale = ndsi_values(table, layer)
        if unit_scale and not cloud_masked:
            raise InputError(
                f"{path}: NDSI from -1 to 1 has no code for cloud.\n"
                "If cloudy days are left out or empty, set cloud_masked = true under [rasters]."
            )
        ndsi = as_seen(table, layer, ndsi, table_product)
        origin = Product.of(f"{layer} {path.name}", rank_of(table_product))
        if max_qa is not None:
            is_usable = np.isin(_companion(table, Role.QA), origin.usable_qa(max_qa))
            ndsi[~is_usable & (ndsi <= 100)] = NO_DECISION
        category = None if "camera" in given else columns.named("Category")
        days = read_times(table, columns.need("date"), None, "rasters").local_days()
        _check_dates(table, columns.need("date"), days, table_product)
        if check_values:
            _check_stray_days(table, columns.need("date"), days)
        # Without ids, a table with one row a day is of the station that it is named for.
        camera = columns.find("camera") or category
        if not camera and pd.Series(days).dropna().duplicated().any():
            camera = columns.need("camera")
        frame = {
            "camera": table.cells[camera].to_numpy(object) if camera else path.stem,
            "alias": table.cells[category or camera].to_numpy(object) if camera else path.stem,
            "by_file": not camera,
            "date": days,
            "ndsi": np.nan_to_num(ndsi, nan=FILL),
            "rank": rank_of(table_product),
            "file": table.source,
        }
        frames.append(pd.DataFrame(frame).dropna())
        if not (cloud_masked or product_in(layer)) and _never_cloudy(frames[-1]):
            raise InputError(
                f"{path}: every point has a value on every day, so cloud seems to be stored as 0.\n"
                "Export again with unmask(255). Only if every 0 is truly bare ground, set "
                "cloud_masked = true under [rasters]."
            )
        products[origin] = table.source
    return pd.concat(frames, ignore_index=True), products


def _check_dates(table: Table, column: str, days: Array, product: str | None) -> None:
    """Refuse impossible dates. A mistyped year would stretch the series and its occasions."""
    earliest, latest = map(np.datetime64, possible_days(product))
    if (wrong := (days < earliest) | (days > latest)).any():
        raise table.error(column, wrong, "is before the satellite, or in the future", _FIX_DATE)


def _check_stray_days(table: Table, column: str, days: Array) -> None:
    """Refuse a few days that lie far before or after the rest."""
    distinct = np.unique(days[~np.isnat(days)])
    extents = np.split(distinct, np.flatnonzero(np.diff(distinct).astype(int) > _LONGEST_GAP) + 1)
    if max(map(len, extents)) < _DAYS_IN_A_SERIES:
        return
    for extent in (extents[0], extents[-1]):
        if len(extent) <= _MOST_STRAY_DAYS:
            problem = f"has a day that is over {_LONGEST_GAP} days from the rest"
            raise table.error(column, np.isin(days, extent), problem, f"{_FIX_DATE} {IF_SOUND}")


def as_seen(table: Table, column: str, ndsi: Array, product: str | None) -> Array:
    """A column's values, with a flag wherever other columns say that the ground was not seen."""
    if any(role_of(name, None) == Role.FLAGS for name in table.cells):
        ndsi = with_flags(ndsi, _companion(table, Role.FLAGS))
    if role_of(column, product) != Role.FILLED:
        return ndsi
    return np.where((_companion(table, Role.PERSISTENCE) != 0) & (ndsi <= 100), CLOUD, ndsi)


def _never_cloudy(points: pd.DataFrame) -> bool:
    """Whether two weeks or more have NDSI, some of it 0, at nearly every point on every day."""
    if points.empty:
        return False
    days = (points["date"].max() - points["date"].min()).days + 1
    complete = days >= 14 and len(points) >= 0.98 * days * points["camera"].nunique()
    return bool(complete and points["ndsi"].max() <= 100 and (points["ndsi"] == 0).any())


def check_cloud_is_marked(readings: pd.DataFrame, labels: pd.DataFrame, source: str) -> None:
    """Refuse NDSI that dips to 0 between days of snow, while the camera goes on showing snow.

    `labels` are the camera and date of each snow label.
    """
    unique = readings.dropna(subset="date").drop_duplicates(["camera", "date"], keep=False)
    ndsi = unique.astype({"camera": str}).set_index(["camera", "date"])["ndsi"].fillna(FILL)
    camera, days = labels["camera"].astype(str), labels["date"]
    before, today, after = (
        ndsi.reindex([camera, days + pd.Timedelta(days=n)], fill_value=FILL).to_numpy()
        for n in (-1, 0, 1)
    )
    dips = DipCounts.count([before], today, [after])
    if dips.dip_often() and not dips.mark_cloud:
        raise InputError(
            f"{source}: this stores cloud as 0. On days labelled snow, {dips}.\n"
            f"Export again with unmask(255). {IF_LABELS_ARE_SOUND}"
        )


def one_a_day(points: pd.DataFrame, labelled: Sequence[str] = ()) -> pd.DataFrame:
    """One reading for each camera and day, under the ids that the labels use."""
    known = KnownIds(labelled)
    ids = {name.casefold() for name in labelled}
    files = points["camera"][points["by_file"]].unique()
    points = points.replace({"camera": {name: known.in_file_name(name) or name for name in files}})
    hits = {
        column: len(ids & {name.casefold() for name in points[column].unique()})
        for column in ("camera", "alias")
    }
    if hits["alias"] > hits["camera"] or not (points["camera"] != "").any():
        points = points.assign(camera=points["alias"])
    points = points.drop_duplicates(["camera", "date", "ndsi", "rank"])
    if (twice := points.duplicated(["file", "camera", "date"])).any():
        first = points[twice].iloc[0]
        raise InputError(
            f'{first["file"]}: "{first["camera"]}" has two NDSI values on '
            f"{first['date']:%Y-%m-%d}.\n"
            "Give each point its own id, "
            'or name the id column with columns = { camera = "..." } under [rasters].'
        )
    present = points[points["ndsi"] != FILL]
    if (twice := present.duplicated(["camera", "date", "rank"], keep=False)).any():
        first, second = present[twice].sort_values(["camera", "date", "rank"]).iloc[:2].itertuples()
        raise InputError(
            f'{first.file} and {second.file}: their values for "{first.camera}" on '
            f"{first.date:%Y-%m-%d} differ.\nRemove one. If they are from two satellites, put "
            "MOD10A1 or MYD10A1 in each one's name."
        )
    order = np.lexsort((points["rank"], -worth(points["ndsi"].to_numpy()).astype(int)))
    best = points.iloc[order].drop_duplicates(["camera", "date"])
    return best.sort_values(["date", "camera"])[["camera", "date", "ndsi", "rank"]]


def _ndsi_column(columns: Columns) -> str | None:
    if "ndsi" not in columns.given:
        layers = [name for name in columns.names if plain(name).endswith("ndsisnowcover")]
        layers = [name for name in layers if not layouts.is_dated_band(name)]
        daily = [name for name in layers if "cgf" not in plain(name)] or layers
        if daily:
            return daily[0] if len(daily) == 1 else columns.need("ndsi")
    # Earth Engine names a column for its reducer.
    return columns.find("ndsi") or columns.named("first") or columns.named("mean")


def _companion(table: Table, role: Role) -> Array:
    names = [name for name in table.cells if role_of(name, None) == role]
    if not names:
        raise InputError(
            f"{table.source}: the {role} column is needed, and missing.\nRequest that layer too."
        )
    return numbers(table, min(names, key=len))
