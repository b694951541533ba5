"""Where each camera stood, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array, IntArray
from snowmap.common.vectors import read_points
from snowmap.config import CameraSettings
from snowmap.errors import InputError
from snowmap.tables.camtrap import bad_clocks, position_errors
from snowmap.tables.columns import Columns, those_in
from snowmap.tables.dates import EARLIEST, read_times
from snowmap.tables.packages import DESCRIPTOR, package_of
from snowmap.tables.positions import ONE_SPOT_METRES, flatten, metres_apart, positions
from snowmap.tables.read import TABLES, Table, read_table
from snowmap.tables.values import each, folded

# The start and the end of a site that states none.
DAWN, DUSK = np.datetime64(EARLIEST), np.datetime64("2200-01-01")
_DAY_KEYS = 2**20  # more than the days between those, so a camera and a day make one number


@dataclass(frozen=True)
class Cameras:
    """A site is one camera at one place, from `start` to `end`."""

    source: str
    # camera, lon, lat, start, end, error_metres, bad_clock; by camera, then start
    sites: pd.DataFrame
    columns: pd.DataFrame  # the user's own, row for row
    listed: Sequence[str] = ()  # the ids in the user's own order, with or without a position
    # The camera, start and end of each row that has no position.
    unplaced: pd.DataFrame = field(default_factory=pd.DataFrame)

    @cached_property
    def names(self) -> list[str]:
        return list(self.sites["camera"].unique())

    @cached_property
    def deployments(self) -> pd.DataFrame:
        """Each camera's first `start` and last `end`, or NaT where it states none.

        A row without a position counts too, since a detection history would count its days.
        """
        rows = pd.concat([self.sites, self.unplaced])
        dates = rows.groupby("camera").agg({"start": "min", "end": "max"}).loc[self.names]
        return dates.where((dates > DAWN) & (dates < DUSK))

    @property
    def has_deployments(self) -> bool:
        return bool(self.deployments.notna().any(axis=None))

    def imprecise(self, pixel_metres: float) -> Array:
        """The sites whose position may well be in another pixel."""
        return np.flatnonzero(self.sites["error_metres"] > pixel_metres / 2)

    def active(self, day: np.datetime64) -> IntArray:
        """The sites in use on a day. On the day of a move, the new one."""
        start, end, camera = self._arrays
        found = np.flatnonzero((start <= day) & (day <= end))
        last_of_camera = np.diff(camera[found], append=-1) != 0
        return np.compress(last_of_camera, found)

    def site_of(self, camera: pd.Series, days: Array) -> Array:
        """Each row's site, or -1 if its camera was not out that day."""
        start, end, site_camera = self._arrays
        wanted = pd.Index(self.names).get_indexer(camera)
        days = np.where(np.isnat(days), DAWN, days).astype("datetime64[D]")
        site_keys = site_camera * _DAY_KEYS + (start - DAWN).astype(int)
        row_keys = wanted * _DAY_KEYS + (days - DAWN).astype(int)
        site = np.searchsorted(site_keys, row_keys, "right") - 1
        return np.where((site >= 0) & (site_camera[site] == wanted) & (days <= end[site]), site, -1)

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array]:
        start, end = (self.sites[name].to_numpy("datetime64[D]") for name in ("start", "end"))
        return start, end, pd.factorize(self.sites["camera"])[0]


def match_names(column: pd.Series, known: Sequence[str]) -> Array:
    """Ids as `known` spells them, where only letter case differs."""
    spellings: dict[str, str | None] = {}
    for name in known:
        ambiguous = spellings.get(folded(name), name) != name
        spellings[folded(name)] = None if ambiguous else name

    def spelled(name: str) -> str:
        # An apostrophe is put before an id that a spreadsheet would take for a formula.
        return spellings.get(folded(name)) or spellings.get(folded(name).removeprefix("'")) or name

    return each(column, lambda ids: np.array([*map(spelled, ids)], object))


def read_cameras(settings: CameraSettings, timezone: str | None = None) -> Cameras:
    """Read a camera file. `timezone` is the labels', so that both count the same days."""
    found = _read(settings)
    if isinstance(found, Table):
        return cameras_in(found, settings, timezone)
    return cameras_of(found, settings, timezone)


def read_camera_ids(path: Path, given: Mapping[str, str]) -> list[str]:
    """The ids in a camera file, which needs no positions for this."""
    found = _read(CameraSettings(path=path))
    table = found if isinstance(found, Table) else flatten(found, str(path))[0]
    columns = _columns(table, those_in(table.cells.columns, given), "label")
    return [name for name in table.cells[columns.need("camera")].unique() if name]


def _read(settings: CameraSettings) -> Any:
    """A `Table`, or else a GeoDataFrame of points."""
    path = settings.path
    if (path.is_dir() or path.name == DESCRIPTOR) and (package := package_of(path)):
        path = package.tables["deployments"]
    if path.suffix.lower() in TABLES:
        return read_table(path, settings.columns.values(), settings.sheet, "x")
    frame = read_points(path, settings.sheet, 'Choose one with sheet = "..." under [cameras].')
    return frame.dropna(axis=1, how="all")


def _columns(table: Table, given: Mapping[str, str], section: str) -> Columns:
    is_camtrap_dp = {"deploymentID", "deploymentStart"} <= set(table.cells)
    usual = {"camera": "deploymentID"} if is_camtrap_dp else {}
    return Columns(table.source, table.cells.columns, {**usual, **given}, section)


def cameras_of(frame: Any, settings: CameraSettings, timezone: str | None = None) -> Cameras:
    """Read cameras from a DataFrame, or from a GeoDataFrame of points."""
    table, columns, crs = flatten(frame, str(settings.path))
    update = {"columns": settings.columns | columns, "crs": settings.crs or crs}
    return cameras_in(table, settings.model_copy(update=update), timezone)


def cameras_in(table: Table, settings: CameraSettings, timezone: str | None) -> Cameras:
    given = {str(role): name for role, name in settings.columns.items()}
    columns = _columns(table, given, "cameras")
    camera = table.cells[columns.need("camera")].to_numpy(object)
    lon, lat = positions(table, columns, settings.crs)
    sites = pd.DataFrame({"camera": camera, "lon": lon, "lat": lat}, table.cells.index)
    for role, default in (("start", DAWN), ("end", DUSK)):
        days = np.full(len(sites), default)
        if name := columns.find(role):
            times = read_times(table, name, settings.date_format, "cameras")
            days = times.local_days(lon, timezone)
        sites[role] = np.where(np.isnat(days), default, days)
    if (backwards := sites["end"] < sites["start"]).any():
        raise table.error(columns.need("end"), backwards, "is before the start", "Fix that row.")
    sites["error_metres"] = position_errors(table, columns, lat)
    sites["bad_clock"] = bad_clocks(table, columns)
    sites = sites[sites["camera"] != ""]
    listed, unplaced = list(sites["camera"].unique()), sites[sites["lon"].isna()]
    unplaced = unplaced[["camera", "start", "end"]].replace([DAWN, DUSK], pd.NaT)
    sites = sites.dropna(subset="lon")
    if sites.empty:
        raise InputError(f"{table.source}: no row has both a camera and a position.\nFill them in.")
    sites = _without_overlaps(sites.sort_values(["camera", "start"], kind="stable"), table.source)
    coordinates = [columns.need("x"), columns.need("y")]
    user_columns = table.cells.loc[sites.index].drop(columns=coordinates).reset_index(drop=True)
    return Cameras(table.source, sites.reset_index(drop=True), user_columns, listed, unplaced)


def _without_overlaps(sites: pd.DataFrame, source: str) -> pd.DataFrame:
    """Merge repeats of one site, and refuse one camera in two places at once."""
    keep = np.ones(len(sites), bool)
    names = "camera", "lon", "lat", "start", "end", "error_metres", "bad_clock"
    camera, lon, lat, start, end, error, bad_clock = (sites[n].to_numpy().copy() for n in names)
    last = 0
    for row in range(1, len(sites)):
        overlaps = camera[row] == camera[last] and start[row] <= end[last]
        if overlaps and metres_apart(lon[row], lat[row], lon[last], lat[last]) <= ONE_SPOT_METRES:
            keep[row] = False
            end[last] = max(end[last], end[row])
            error[last] = error[[last, row]].max()
            bad_clock[last] |= bad_clock[row]
            continue
        moved = start[row] > start[last] and (start[row] == end[last] or end[last] == DUSK)
        if overlaps and not moved:
            raise _two_places(source, camera[row], sites.index[last], sites.index[row])
        if overlaps:
            end[last] = start[row]
        last = row
    return sites.assign(end=end, error_metres=error, bad_clock=bad_clock)[keep]


def _two_places(source: str, camera: str, first: int, second: int) -> InputError:
    return InputError(
        f'{source}: camera "{camera}" is in two places at once (rows {first} and {second}).\n'
        "Give each place its own id or, if the camera moved, "
        "start and end dates that do not overlap."
    )


def cameras_from_labels(labels: pd.DataFrame) -> Cameras:
    """Find the sites from each label's coordinates. A camera stays until a label elsewhere."""
    source = str(labels["file"].iloc[0])
    rows = labels[labels["lon"].notna() & labels["date"].notna() & (labels["camera"] != "")]
    if rows.empty:
        raise InputError(
            f"{source}: the labels have no NDSI and no coordinates.\n"
            "Name the cameras' positions under [cameras], or add columns of latitude and longitude."
        )
    rows = rows.astype({"camera": str}).sort_values(["camera", "date"], kind="stable")
    before = rows.shift()
    same_camera = rows["camera"] == before["camera"]
    metres = metres_apart(rows["lon"], rows["lat"], before["lon"], before["lat"])
    moves = same_camera & (metres > ONE_SPOT_METRES)
    # One move on a day of service is normal. More on one day is two cameras under one id.
    same_day_moves = moves & (rows["date"] == before["date"])
    arrivals = rows[moves | ~same_camera]
    returns = arrivals.duplicated(["camera", "lon", "lat"]).groupby(rows["camera"]).any()
    one_day_only = rows.groupby("camera")["date"].nunique() == 1
    doubled = same_day_moves.groupby(rows["camera"]).any() & (returns | one_day_only)
    if doubled.any():
        camera = doubled.idxmax()
        at = (same_day_moves & (rows["camera"] == camera)).idxmax()
        raise _two_places(str(rows["file"][at]), camera, int(before["row"][at]), rows["row"][at])
    sites = arrivals[["camera", "lon", "lat", "date"]].reset_index(drop=True)
    sites["start"] = sites.pop("date")
    sites["end"] = sites.groupby("camera")["start"].shift(-1).fillna(pd.Timestamp(DUSK))
    sites.loc[~sites["camera"].duplicated(), "start"] = DAWN
    sites = sites.assign(error_metres=0.0, bad_clock=False)
    return Cameras(source, sites, pd.DataFrame(index=sites.index))
