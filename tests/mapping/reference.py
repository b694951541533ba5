"""Gap filling as docs/methods.md defines it, one pixel at a time. It shares no code or constant."""

import math
from datetime import timedelta
from functools import cache

import numpy as np


def plain_filling(codes, start, threshold, weights, before, after, neighbours=True):
    """The class, age and unrounded chance in percent, and the log odds. NaN where not filled."""
    days, height, width = codes.shape

    def evidence(day, y, x):
        margin = (int(codes[day, y, x]) - threshold + 0.5) / min(threshold / 2, 20)
        return math.copysign(math.ceil(15 * min(abs(margin), 1)) / 15, margin)

    @cache
    def cloud_free(day, y, x):
        """Nearest first, and the earlier on a tie."""
        near = sorted(range(day - before, day + after + 1), key=lambda other: abs(other - day))
        near = [other for other in near if 0 <= other < days]
        return [n for n in near if codes[n, y, x] <= 100 or codes[n, y, x] in (237, 239)]

    def observations(day, y, x):
        return [n for n in cloud_free(day, y, x) if codes[n, y, x] <= 100]

    @cache
    def in_windows(day, y, x, *windows):
        others = [n for n in observations(day, y, x) if n != day]
        return [evidence(n, y, x) for window in windows for n in others if abs(n - day) <= window]

    def usual(*place):
        values = in_windows(*place, 8, 24)
        return sum(values) / (len(values) + 3)

    @cache
    def surpluses(*place):
        return [value - usual(*place) for value in in_windows(*place, 1, 2, 4)]

    def alone(*place):
        return usual(*place) + sum(surpluses(*place)) / (len(surpluses(*place)) + 1)

    def recent(day, y, x):
        if not neighbours:
            return alone(day, y, x)
        surplus = number = departure = clear = 0
        for row in range(max(y - 13, 0), min(y + 14, height)):
            for col in range(max(x - 13, 0), min(x + 14, width)):
                absent = max(abs(row - y), abs(col - x))
                weight = 73 if absent <= 1 else 9 if absent <= 4 else 1
                surplus += weight * sum(surpluses(day, row, col))
                number += weight * len(surpluses(day, row, col))
                if codes[day, row, col] <= 100 and codes[day, y, x] > 100:
                    departure += weight * (evidence(day, row, col) - alone(day, row, col))
                    clear += weight
        return usual(day, y, x) + surplus / (number + 73) + 2 * departure / (clear + 20)

    def between(day, y, x):
        last = next((n for n in cloud_free(day, y, x) if n < day), None)
        coming = next((n for n in cloud_free(day, y, x) if n > day), None)
        ends = [n for n in (last, coming) if n is not None and codes[n, y, x] <= 100]
        return np.interp(day, ends, [evidence(n, y, x) for n in ends])

    result = np.full((4, *codes.shape), np.nan)
    for place in np.ndindex(codes.shape):
        day, y, x = place
        if not cloud_free(*place) or codes[(nearest := cloud_free(*place)[0]), y, x] > 100:
            continue
        age = abs(nearest - day)
        angle = 2 * math.pi * ((start + timedelta(day)).timetuple().tm_yday - 1) / 365.25
        lean = weights.constant + weights.sine * math.sin(angle) + weights.cosine * math.cos(angle)
        lean += weights.gap * min(age, 8) / 8
        most = (weights.recent + weights.usual + weights.between) / 2
        odds = weights.recent * recent(*place) + weights.usual * usual(*place)
        odds += weights.between * between(*place) if age else weights.today * evidence(*place)
        odds += min(max(lean, -most), most)
        classes = {evidence(n, y, x) > 0 for n in observations(*place)}
        snow = odds > 0 if age and len(classes) == 2 else evidence(nearest, y, x) > 0
        last = [n for n in cloud_free(*place) if day - 2 <= n <= day][:1]
        coming = [n for n in cloud_free(*place) if day <= n <= day + 2][:1]
        if last and coming and all(threshold <= codes[n, y, x] <= 100 for n in last + coming):
            snow = True
        probability = 100 / (1 + math.exp(-odds))
        result[:, day, y, x] = (
            snow,
            age,
            max(probability, 50) if snow else min(probability, 49),
            odds,
        )
    return result


def plain_full_snow(codes):
    """Each pixel's full-snow NDSI from codes by day, or 255 for too little snow."""

    def of_one(series):
        clear = series[series <= 100]
        snow = clear[clear >= 10]
        needed = max(3, 0.08 * len(clear), min(20, len(clear) / 2))
        if len(snow) < needed or (snow >= 40).sum() < (len(snow) + 10) // 20:
            return 255
        percentile = math.floor(np.percentile(snow, 90) + 0.5 + 1e-9)
        return percentile if percentile >= 35 or snow.max() >= 40 else 255

    return np.apply_along_axis(of_one, 0, codes)


def plain_threshold(full_snow, forest=10, bright=45, regional=40):
    along = ((np.asarray(full_snow, float) - 62) / 19.5).clip(0, 1)
    return np.where(full_snow == 255, regional, np.ceil(forest + along * (bright - forest) - 1e-9))
