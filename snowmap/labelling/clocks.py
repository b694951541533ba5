"""Photos whose camera's clock had plainly been reset. docs/labelling.md lists the signs."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import pairwise

Times = dict[str, datetime]  # of one camera's photos, by path

_FIRST_SATELLITE_DAY = datetime(2000, 2, 24)
_DAY, _MONTH, _YEAR = timedelta(1), timedelta(30), timedelta(365)
_NUMBERED_FOLDER = re.compile(r"(?<![^/])\d{3}\w{5}$")  # as 100RECNX, which 101RECNX follows
_MOST_SKIPPED = 1000  # a wider gap in the photos' numbers is a counter that has started again


def is_possible(time: datetime) -> bool:
    return _FIRST_SATELLITE_DAY <= time <= datetime.now() + _DAY


def is_factory_date(time: datetime) -> bool:
    return (time.month, time.day) == (1, 1)


def reset_clocks(times: Times, usual: datetime) -> set[str]:
    """The paths of the photos with a wrong time. `usual` is the median time of all cameras."""
    latest = datetime.now() + _DAY
    past = {path: time for path, time in times.items() if time <= latest}
    jumped = {path for paths in _cards(past) for path in _beside_a_jump_back(paths, past, usual)}
    rest = {path: time for path, time in past.items() if path not in jumped}
    return (times.keys() - rest.keys()) | set(_from_a_factory_date(rest, usual))


def _cards(times: Times) -> list[list[str]]:
    """Photos that one camera numbered one after another, in that order."""
    cards = defaultdict(list)
    for path in times:
        folder, _, name = path.rpartition("/")
        card = _NUMBERED_FOLDER.sub("#", folder), re.sub(r"\d+", "#", name)
        cards[card].append((folder, len(name), path))
    return [[path for *_, path in sorted(photos)] for photos in cards.values()]


def _beside_a_jump_back(paths: list[str], times: Times, usual: datetime) -> list[str]:
    """The photos on the wrong side of a jump back to 1 January, or by over a year."""
    steps = [times[path] - times[before] for before, path in pairwise(paths)]
    if sum(step < -_DAY for step in steps) > max(2, len(steps) / 100):
        return []  # these names are not in the order of time
    wrong = []
    for n, step in enumerate(steps):  # step n leads from photo n to photo n + 1
        before, after = times[paths[n]], times[paths[n + 1]]
        is_reset = is_factory_date(after)
        if step >= -(_MONTH if is_reset else _YEAR) or _numbers_are_far(paths[n], paths[n + 1]):
            continue
        # The wrong times end, or begin, at a step forward that makes up for this one.
        forward = [m for m, other in enumerate(steps) if other >= -step - _MONTH]
        if is_reset or abs(after - usual) > abs(before - usual):
            last = min((m for m in forward if m > n and steps[m] > _MONTH), default=len(steps))
            wrong += paths[n + 1 : last + 1]
        else:
            first = max((m + 1 for m in forward if m < n), default=0)
            wrong += paths[first : n + 1]
    return wrong


def _numbers_are_far(first: str, second: str) -> bool:
    one, other = (re.findall(r"\d+", path.rpartition("/")[2])[-1:] for path in (first, second))
    return bool(one) and int(other[0]) - int(one[0]) > _MOST_SKIPPED


def _from_a_factory_date(times: Times, usual: datetime) -> list[str]:
    """Photos that start on 1 January and end over a year before the rest, or start before MODIS."""
    paths = sorted(times, key=times.__getitem__)
    gaps = [n for n in range(1, len(paths)) if times[paths[n]] - times[paths[n - 1]] > _YEAR]
    wrong = []
    for start, end in pairwise([0, *gaps, len(paths)] if paths else []):
        first, last = times[paths[start]], times[paths[end - 1]]
        is_apart = end < len(paths) or usual - last > _YEAR
        if not is_possible(first) or (is_apart and is_factory_date(first)):
            wrong += paths[start:end]
    return wrong
