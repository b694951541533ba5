"""Lines of longitude and latitude across a map, in any CRS.

Places are shares of the map's width and height, from its top left corner.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from contourpy import LineType, contour_generator

from snowmap.common.arrays import Array
from snowmap.rasters.grid import Grid

_MESH = np.linspace(0, 1, 25)
_STEPS = [n * 10**power for power in range(-3, 1) for n in (1, 2, 2.5, 5)] + [10, 15, 20, 30, 60]
_MOST_LABELS = 3  # on an edge


class Graticule(NamedTuple):
    lines: list[Array]  # each as (points, 2)
    bottom: dict[float, str]  # labels, by their place along that edge
    left: dict[float, str]

    def fitted(self, width: float, height: float) -> "Graticule":
        """Drop labels that would overlap. The map's size is in heights of its lettering."""
        return Graticule(
            self.lines, _apart(self.bottom, 5.5 / width), _apart(self.left, 1.3 / height)
        )


def _apart(labels: dict[float, str], gap: float) -> dict[float, str]:
    kept: dict[float, str] = {}
    for place in sorted(labels):
        if not kept or place - max(kept) >= gap:
            kept[place] = labels[place]
    return kept


@lru_cache(maxsize=4)
def graticule(grid: Grid) -> Graticule:
    lon, lat = grid.to_degrees(*np.meshgrid(_MESH * grid.height, _MESH * grid.width, indexing="ij"))
    if np.isnan(lon).all():
        return Graticule([], {}, {})
    middle = np.degrees(np.angle(np.nansum(np.exp(1j * np.radians(lon)))))
    if not grid.in_degrees:
        lon = middle + (lon - middle + 180) % 360 - 180  # so that there is no jump at 180
    found = Graticule([], {}, {})
    for degrees, line in _lines(lon, along_edge=lon[-1]):
        found.lines.append(line)
        name = _name((degrees + 180) % 360 - 180, "W", "E")
        found.bottom.update({float(x): name for x, y in line[[0, -1]] if y > 1 - 1e-6})
    for degrees, line in _lines(lat, along_edge=lat[:, 0]):
        found.lines.append(line)
        name = _name(degrees, "S", "N")
        # It keeps its label, even if the globe ends before the edge.
        is_level = np.ptp(line[:, 1]) < 1e-6
        found.left.update({float(y): name for x, y in line[[0, -1]] if is_level or x < 1e-6})
    return found


def _lines(degrees: Array, along_edge: Array) -> Iterator[tuple[float, Array]]:
    """Choose round values, so far apart that only a few lines meet the labelled edge."""
    labelled = degrees if np.isnan(along_edge).any() else along_edge
    whole = np.nanmax(degrees) - np.nanmin(degrees)
    span = max(np.nanmax(labelled) - np.nanmin(labelled), whole / 6)
    step = next((step for step in _STEPS if span <= _MOST_LABELS * step), _STEPS[-1])
    contours = contour_generator(_MESH, _MESH, degrees, line_type=LineType.Separate)
    for number in np.arange(np.ceil(np.nanmin(degrees) / step), np.nanmax(degrees) / step):
        yield from ((number * step, np.asarray(line)) for line in contours.lines(number * step))


def _name(degrees: float, negative: str, positive: str) -> str:
    size = round(abs(degrees), 4)
    side = positive if degrees > 0 else negative
    return f"{size:g}°" if size in (0, 180) else f"{size:g}°{side}"
