"""Simulated terrain, weather and snow, and what a satellite would see of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy import ndimage

from snowmap.common.arrays import Array
from snowmap.common.codes import CLOUD, LAKE, NO_DECISION

_WARMEST_DAY = 202  # of the year
_LAPSE_RATE = 0.0062  # degrees a metre


@dataclass(frozen=True)
class Land:
    elevation: Array  # metres
    canopy: Array  # share of the sky, from 0 to 1
    lake: Array
    shade: Array  # positive on slopes that face north


def noise(random: np.random.Generator, shape: tuple[int, int], *scales: float) -> Array:
    """Smooth noise with detail at each scale, of unit variance. It wraps around at the edges."""
    field = sum(
        scale**1.9 * ndimage.gaussian_filter(random.standard_normal(shape), scale, mode="wrap")
        for scale in scales
    )
    return np.asarray((field - np.mean(field)) / np.std(field), np.float32)


def make_land(random: np.random.Generator, shape: tuple[int, int]) -> Land:
    hills = noise(random, shape, 14, 6, 2.5, 1)
    valleys = np.exp(-np.abs(noise(random, shape, 16, 6)) * 4)
    elevation = (900 + 260 * hills - 330 * valleys).clip(30, None)
    lake = ndimage.binary_opening(elevation < np.quantile(elevation, 0.035))
    tree_line = 1 / (1 + np.exp((elevation - 850) / 70))
    canopy = (tree_line * (0.6 + 0.2 * noise(random, shape, 3, 1))).clip(0, 0.9) * ~lake
    return Land(elevation, canopy, lake, np.tanh(np.gradient(elevation, axis=0) / 40))


def simulate(
    random: np.random.Generator, land: Land, days: list[date]
) -> Iterator[tuple[Array, Array]]:
    """Each day's snow water in millimetres, and its NDSI codes."""
    shape = land.lake.shape
    sky = noise(random, (384, 512), 22, 9, 3.5, 1.2)
    grain = noise(random, (384, 512), 0.7)
    drift = (1 + 0.25 * noise(random, shape, 3, 1)).clip(0.3, None) * land.elevation / 900
    water = np.zeros(shape, np.float32)
    warmth = storm = 0.0

    def patch(field: Array, row: int, col: int) -> Array:
        rows = field.take(range(row, row + shape[0]), 0, mode="wrap")
        return rows.take(range(col, col + shape[1]), 1, mode="wrap")

    for n, day in enumerate(days):
        warmth = 0.8 * warmth + random.normal(0, 1.7)
        storm = 0.55 * storm + random.normal(0, 0.85)
        summer = np.cos(2 * np.pi * (day.timetuple().tm_yday - _WARMEST_DAY) / 365)
        air = np.float32(6.5 + 10.5 * summer + warmth) - _LAPSE_RATE * land.elevation
        clouds = patch(sky, 23 * n, -61 * n) * 0.8 + np.float32(storm + 0.1)  # blown along each day
        snowfall = 6 * (clouds - 0.4).clip(0, None) * drift * (air < 1)
        melt = (3.2 - land.shade) * air.clip(0, None)
        water = (water + snowfall - melt).clip(0, None)

        cover = 1 - np.exp(-water / 12)
        # Trees hide snow from above, and low sun under thin cloud makes bare ground look white.
        ndsi = cover * (78 - 46 * land.canopy) + (1 - cover) * np.float32(-6 - 22 * summer)
        ndsi += 7 * patch(grain, *random.integers(384, size=2)) + 26 * (clouds + 0.5).clip(0, 0.5)
        codes = np.where(ndsi < 10, 0, ndsi.clip(0, 100)).astype(np.uint8)
        codes[land.lake & (cover < 0.5)] = LAKE
        codes[clouds > -0.02] = NO_DECISION
        codes[clouds > 0] = CLOUD
        yield water, codes
