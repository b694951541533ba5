"""Labels joined to NDSI. Every label row is either used or dropped with its reason."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array
from snowmap.common.years import Span
from snowmap.tables.cameras import Cameras
from snowmap.tables.labels import Labels
from snowmap.tables.reasons import Reasons


@dataclass(frozen=True)
class Joined:
    pairs: pd.DataFrame  # the labels' columns, with snow, ndsi, rank, site, low and high
    rows: pd.DataFrame  # every label row, with its reason, or "" if it was used
    snow_from: float
    days: pd.DataFrame | None = None  # as the pairs, with the days that were not seen

    @property
    def dropped(self) -> pd.DataFrame:
        return self.rows.loc[self.rows["reason"] != "", ["file", "row", "camera", "date", "reason"]]

    @property
    def counts(self) -> dict[str, int]:
        counts = self.dropped["reason"].value_counts()
        return {str(reason): int(n) for reason, n in counts.items() if n}


def _screen(labels: Labels, span: Span, known: Collection[str] | None = None) -> Reasons:
    rows = labels.rows
    reasons = Reasons(len(rows))
    reasons.give("excluded", rows["excluded"])
    if labels.dated:
        reasons.give("no date", rows["date"].isna())
    if span.start:
        reasons.give("outside the dates", rows["date"] < pd.Timestamp(span.start))
    if span.end:
        reasons.give("outside the dates", rows["date"] > pd.Timestamp(span.end))
    if known is not None:
        reasons.give("unknown camera", ~rows["camera"].isin(known))
    reasons.give("no label", rows["amount"].isna())
    return reasons


def _with_sites(rows: pd.DataFrame, cameras: Cameras | None) -> pd.DataFrame:
    if cameras is None:
        return rows.assign(site=-1)
    site = cameras.site_of(rows["camera"], rows["date"].to_numpy("datetime64[D]"))
    place = {name: np.r_[cameras.sites[name].to_numpy(), np.nan][site] for name in ("lon", "lat")}
    return rows.assign(site=site, **place)


def _screen_sites(
    reasons: Reasons, site: pd.Series, cameras: Cameras | None, pixel_metres: float
) -> None:
    """Drop the labels whose position is imprecise, or whose camera's clock was wrong."""
    if cameras:
        reasons.give("bad clock", site.isin(np.flatnonzero(cameras.sites["bad_clock"])))
        reasons.give("imprecise position", site.isin(cameras.imprecise(pixel_metres)))


def row_for_row(
    labels: Labels, cameras: Cameras | None, snow_from: float, span: Span, pixel_metres: float
) -> Joined:
    """Pair labels with NDSI in the same row. Equal rows all count, as ids may be hidden."""
    rows = _with_sites(labels.rows, cameras)
    reasons = _screen(labels, span)
    _screen_sites(reasons, rows["site"], cameras, pixel_metres)
    reasons.give("no NDSI", rows["ndsi"].isna())
    reasons.give_flags(rows["ndsi"].to_numpy())
    pairs = rows[reasons.usable]
    pairs = pairs.assign(
        snow=pairs["amount"] >= snow_from, low=pairs["amount"], high=pairs["amount"]
    )
    return Joined(pairs, rows.assign(reason=reasons.column), snow_from)


def join(
    labels: Labels,
    extracted: pd.DataFrame,
    cameras: Cameras | None,
    snow_from: float,
    span: Span,
    pixel_metres: float,
    *,
    outside: Collection[int] = (),
    masked: Collection[int] = (),
) -> Joined:
    """Make one pair for each camera and day. `outside` and `masked` are the numbers of sites."""
    known = cameras.names if cameras else extracted["camera"].unique()
    rows = _with_sites(labels.rows, cameras)
    reasons = _screen(labels, span, known)
    if cameras:
        # A bad clock is the likely reason for a label outside its deployment.
        clocks = cameras.sites.groupby("camera")["bad_clock"].all()
        reasons.give("bad clock", rows["camera"].isin(clocks.index[clocks]))
        reasons.give("not deployed", rows["site"] < 0)
    _screen_sites(reasons, rows["site"], cameras, pixel_metres)
    reasons.give("outside the rasters", rows["site"].isin(outside))
    reasons.give("masked", rows["site"].isin(masked))
    names = pd.Index(known)
    place = pd.Index(_keys(extracted, names)).get_indexer(_keys(rows, names))
    for column in ("ndsi", "rank"):
        rows[column] = np.r_[extracted[column].to_numpy(float), np.nan][place]
    days = _by_day(rows[reasons.usable], snow_from)
    reasons.give("no raster that day", place < 0)
    reasons.give_flags(rows["ndsi"].to_numpy())
    tied = days["snow"].isna()
    reasons.give("tie", np.isin(_keys(rows, names), _keys(days[tied], names)))
    days = days[~tied].astype({"snow": bool})
    return Joined(days[days["ndsi"] <= 100], rows.assign(reason=reasons.column), snow_from, days)


def daily(labels: Labels, cameras: Cameras | None, snow_from: float) -> pd.DataFrame:
    """The label of each camera and day that has one, whatever the satellite saw."""
    rows = _with_sites(labels.rows, cameras)
    usable = _screen(labels, Span()).usable
    if cameras:
        with_good_clock = np.flatnonzero(~cameras.sites["bad_clock"])
        usable &= rows["site"].isin(with_good_clock) | ~rows["camera"].isin(cameras.names)
    return _by_day(rows[usable], snow_from).dropna(subset="snow")


def _by_day(rows: pd.DataFrame, snow_from: float) -> pd.DataFrame:
    """Each camera and day's row with the lower median label, and `snow` by majority or NaN.

    The majority is snow if the lower median is, and bare if the upper median is.
    """
    rows = rows[rows["date"].notna()]
    groups = rows.groupby(["camera", "date"], observed=True, sort=False)["amount"]
    day = groups.ngroup().to_numpy()
    low, high = (
        groups.quantile(0.5, interpolation=way).to_numpy()[day] for way in ("lower", "higher")
    )
    snow = np.where(low >= snow_from, 1, np.where(high < snow_from, 0, np.nan))
    medians = rows.assign(low=low, high=high, snow=snow)[rows["amount"] == low]
    return medians.drop_duplicates(["camera", "date"]).sort_values(["camera", "date"])


def _keys(rows: pd.DataFrame, names: pd.Index) -> Array:
    """One number for each row's camera and day."""
    index, cameras = pd.factorize(rows["camera"])
    days = rows["date"].fillna(pd.Timestamp(0)).to_numpy("datetime64[D]").astype(int)
    return np.asarray(names.get_indexer(np.asarray(cameras))[index] * 2**20 + days)
