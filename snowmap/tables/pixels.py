"""Which cameras share a pixel. Those see one NDSI series, so they are one observation."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array, IntArray
from snowmap.tables.positions import ONE_SPOT_METRES, metres_apart

_RUN = 3  # equal readings above 0, which make two cameras worth comparing
# Two pixels would not share a series by chance if it has so many values, or changes.
_LEAST_VALUES, _LEAST_CHANGES = 4, 10
_FURTHEST_METRES = 10_000  # between cameras whose equal series count
_EARTH_RADIUS = 6_371_000  # metres

Locator = Callable[[Array, Array], tuple[Array, Array]]  # rows and columns of positions
Link = tuple[int, int]


def pixel_groups(pairs: pd.DataFrame, readings: pd.DataFrame, grids: Sequence[Locator]) -> IntArray:
    """A group number for each pair. Cameras at one spot or in one pixel have the same number.

    `readings` are the cameras' NDSI by date. Equal series show a shared pixel where positions are
    missing, or where the rasters were resampled.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    camera, names = pd.factorize(pairs["camera"])
    places = pairs[["lon", "lat"]].assign(camera=camera).drop_duplicates()
    located = places.dropna()
    links = [
        *_at_one_spot(located),
        *(link for grid in grids for link in _in_one_pixel(located, grid)),
        *_with_one_series(readings, pd.Index(np.asarray(names)), places.groupby("camera").first()),
    ]
    ends = np.array(links, int).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), tuple(ends)), (len(names), len(names)))
    _, group = connected_components(graph, directed=False)
    return np.asarray(group[camera])


def _with_one_key(camera: Array, key: Array) -> set[Link]:
    """Links from each camera to the first camera that shares one of its keys."""
    rows = pd.DataFrame({"camera": camera, "key": key})
    first = rows.groupby("key")["camera"].transform("first")
    other = first != rows["camera"]
    return set(zip(first[other], rows["camera"][other], strict=True))


def _in_one_pixel(places: pd.DataFrame, grid: Locator) -> set[Link]:
    if places.empty:
        return set()
    rows, cols = grid(places["lon"].to_numpy(), places["lat"].to_numpy())
    placed = np.isfinite(rows + cols)
    pixel = rows[placed] * 2**24 + cols[placed]  # no grid is that wide
    return _with_one_key(places["camera"].to_numpy()[placed], pixel)


def _at_one_spot(places: pd.DataFrame) -> Iterator[Link]:
    """Link cameras a few steps apart, which see the same snow even across a pixel's edge."""
    from scipy.spatial import KDTree

    places = places.round(4).drop_duplicates()  # a position on every row wanders by a few metres
    lon, lat = np.radians(places[["lon", "lat"]].to_numpy(float)).T
    on_sphere = np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    camera = places["camera"].to_numpy()
    for first, second in KDTree(_EARTH_RADIUS * on_sphere).query_pairs(ONE_SPOT_METRES):
        yield camera[first], camera[second]


def _with_one_series(
    readings: pd.DataFrame, names: pd.Index, places: pd.DataFrame
) -> Iterator[Link]:
    index, cameras = pd.factorize(readings["camera"])
    rows = readings[["date", "ndsi"]].assign(camera=names.get_indexer(np.asarray(cameras))[index])
    rows = rows[(rows["camera"] >= 0) & (rows["ndsi"] <= 100) & rows["date"].notna()]
    rows = rows.drop_duplicates(["camera", "date"]).sort_values(["camera", "date"])
    snowy = rows[rows["ndsi"] > 0]
    camera = snowy["camera"].to_numpy()
    keys = pd.util.hash_pandas_object(snowy[["date", "ndsi"]], index=False).to_numpy()
    # A run that reaches into the next camera only costs a needless comparison.
    runs = sum((np.roll(keys, -n) for n in range(1, _RUN)), keys)
    candidates = _with_one_key(camera, runs)
    starts = np.searchsorted(rows["camera"], np.arange(len(names) + 1))
    dates, ndsi = rows["date"].to_numpy(), rows["ndsi"].to_numpy()
    position = places[["lon", "lat"]].to_numpy(float)
    for first, second in candidates:
        if metres_apart(*position[first], *position[second]) > _FURTHEST_METRES:
            continue
        a, b = (slice(starts[n], starts[n + 1]) for n in (first, second))
        _, in_a, in_b = np.intersect1d(dates[a], dates[b], assume_unique=True, return_indices=True)
        series = ndsi[a][in_a]
        values = len(np.unique(series[series > 0]))
        changes = np.count_nonzero(np.diff(series))
        distinctive = values >= _LEAST_VALUES or changes >= _LEAST_CHANGES
        if distinctive and (series == ndsi[b][in_b]).all():
            yield first, second
