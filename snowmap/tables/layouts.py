"""Bring wide tables, and dates in several columns, to one dated row for each value."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array
from snowmap.common.products import product_in
from snowmap.errors import InputError, some
from snowmap.tables.columns import Columns, plain
from snowmap.tables.dates import is_date, stated_offsets, without_zone
from snowmap.tables.headers import BLANK
from snowmap.tables.read import Table
from snowmap.tables.values import each, folded, matches

_DATE_PARTS = r"year|yyyy|yr", r"month|mon?|mm?", r"day|dy|dd?"
_TIME = r"(utc|gmt|local|lmt)?time(utc|gmt|local|lmt)?"
_CLOCK = r"^(\d\d?:\d\d(?::\d\d)?(?![\d:]).*)"
_TIME_OF_A_ROW = (
    r"(fix|gps|photo|image|obs[a-z]*|acquisition|local|lmt)?(time|hour|clock)?(local|lmt)?"
)
_OTHER_TIMES = "offset|duration|length|sun|dawn|dusk|load|sent|creat|modif|review"
_PAST_MIDNIGHT = r"[ T](?!0?0:00(?::00)?$)\d\d?:\d\d"
_DATED_BAND = re.compile(
    r"(?:X|.+_)?(?P<day>(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d)(?:_(?P<layer>.+))?"
)


def from_wide(
    table: Table, columns: Columns, known: Sequence[str]
) -> tuple[Table, dict[str, str]] | None:
    """Melt a table with a column for each date, or for each known camera."""
    if columns.find("snow"):
        return None
    headings = list(table.cells)
    ids = set(map(folded, known))
    if spread := [n for n, name in enumerate(headings) if is_date(name)]:
        role = "date"
        given = {"date": "date", "snow": "snow"}
    else:
        time = columns.find("date") if ids & set(map(folded, headings)) else None
        if not time:
            return None
        spread = [n for n, name in enumerate(headings) if name and name != time]
        role = "camera"
        given = {"camera": "camera", "snow": "snow", "date": time}
    names = [headings[n] for n in spread]
    return _melt(table, spread, role, names, {"snow": spread}), dict(columns.given) | given


def is_date_part(name: str) -> bool:
    return any(re.fullmatch(pattern, plain(name)) for pattern in _DATE_PARTS)


def is_dated_band(name: str) -> bool:
    return bool(_DATED_BAND.fullmatch(name))


def from_earth_engine(table: Table, columns: Columns) -> Table:
    """Melt NDSI with a column for each day's band, or a chart's with one for each site."""
    headings = list(table.cells)
    bands = {n: band for n, name in enumerate(headings) if (band := _DATED_BAND.fullmatch(name))}
    if bands:
        days = sorted({band["day"] for band in bands.values()})
        places = {(_layer_of(band), band["day"]): n for n, band in bands.items()}
        if len(places) < len(bands):
            raise InputError(
                f"{table.source}: two columns have one day and band.\nExport each satellite apart."
            )
        layers = {layer: [places.get((layer, day), -1) for day in days] for layer, _ in places}
        return _melt(table, list(bands), "date", days, layers)
    time = None if columns.find("camera") else columns.named("system:time_start")
    if not time:
        return table
    sites = [n for n, name in enumerate(headings) if name and name != time]
    return _melt(table, sites, "camera", [headings[n] for n in sites], {"ndsi": sites})


def _layer_of(band: re.Match[str]) -> str:
    """A band's name without its day, and with its product."""
    product = product_in(band[0])
    if band["layer"] and product and not product_in(band["layer"]):
        return f"{product}_{band['layer']}"
    return band["layer"] or "ndsi"


def _melt(
    table: Table, spread: list[int], role: str, names: list[str], values: dict[str, list[int]]
) -> Table:
    """Replace the `spread` columns with a row for each of `names`, which go in the column `role`.

    `values` gives each new column's old ones, in the order of `names`, with -1 for none.
    """
    cells = np.c_[table.cells.to_numpy(object), np.full(len(table.cells), "", object)]
    kept = table.cells.iloc[:, np.setdiff1d(np.arange(table.cells.shape[1]), spread)]
    added = {role: np.tile(np.array(names, object), len(kept))}
    added |= {name: cells[:, places].ravel() for name, places in values.items()}
    return replace(table, cells=kept.iloc[np.arange(len(kept)).repeat(len(names))].assign(**added))


def with_one_date_column(table: Table, columns: Columns) -> tuple[Table, Columns]:
    """Join the columns that only together give the day."""
    return _with_zoned_clock(*_with_joined_parts(table, columns))


def _with_zoned_clock(table: Table, columns: Columns) -> tuple[Table, Columns]:
    """A date in UTC needs its time of day to become a local date."""
    zoned = [name for name in table.cells if not np.isnan(stated_offsets(table, name)).all()]
    date = columns.find("date") if zoned else None
    if not date or table.cells[date].head(20).astype(str).str.contains(_PAST_MIDNIGHT).any():
        return table, columns
    clocks = _clock_columns(table, date)
    if date in zoned:
        chosen = [name for name in clocks if name in zoned] or clocks
    else:  # beside a local clock, a date that names no zone is the local one
        is_local = re.search("local|lmt", date.lower()) or set(clocks) - set(zoned)
        chosen = [] if is_local else clocks
    if not chosen:
        return table, columns
    if len(chosen) > 1:
        raise InputError(
            f'{table.source}: {some(chosen)} could each be the time of "{date}".\n'
            "Give the date and its time in one column, or remove the columns of other times."
        )
    dates = table.cells[date].astype(str).str.replace(r"[ T]0?0:00(:00)?$", "", regex=True)
    clock = pd.Series(each(table.cells[chosen[0]], _clock_times), dates.index)
    return _as_date_column(table, columns, [date, *chosen], dates, clock)


def _clock_columns(table: Table, date: str) -> list[str]:
    """The columns that may give each row's time of day: by their names, or else by their cells."""
    named, others = [], []
    for name, column in table.cells.items():
        words, first = plain(without_zone(name)), column[column != ""].head(20).tolist()
        if name == date or not first:
            continue
        if re.fullmatch(_TIME_OF_A_ROW, words) and pd.notna(_clock_times(first)).any():
            named.append(name)
        elif any(re.match(_CLOCK, cell) for cell in first) and not re.search(_OTHER_TIMES, words):
            others.append(name)
    return named or others


def _clock_times(cells: list[str]) -> Array:
    """Times such as 02:01, also from 02.01.00, 0201, whole hours, and a spreadsheet's day zero."""
    texts = pd.Series(cells, dtype=object).str.replace(r"^(1899|190[04])-\S+ |\.0$", "", regex=True)
    is_digits = texts.str.fullmatch(r"\d{1,6}")
    if is_digits.any():
        width = texts[is_digits].str.len().max()
        texts = texts.mask(is_digits, texts.str.zfill(width + width % 2).str.ljust(4, "0"))
    texts = texts.str.replace(r"^(\d\d?)[.h]?(\d\d)(\.?\d\d)?$", r"\1:\2", regex=True)
    return np.asarray(texts.str.extract(_CLOCK)[0], object)


def _with_joined_parts(table: Table, columns: Columns) -> tuple[Table, Columns]:
    """Join columns of year, month, day and perhaps time, where there is no date beside them."""

    def called(pattern: str) -> list[str]:
        return [name for name in table.cells if re.fullmatch(pattern, plain(name))]

    parts = [called(pattern) for pattern in _DATE_PARTS]
    if any(len(names) != 1 for names in parts):
        return table, columns
    [year_name], [month_name], [day_name] = parts
    times = called("time") or called(_TIME)
    joined = [year_name, month_name, day_name, *times]
    if "date" in columns.given:
        dated = columns.find("date") not in joined
    else:
        others = [name for name in table.cells if name not in joined]
        dated = bool(Columns(table.source, others, columns.given, columns.section).find("date"))
    # Beside year, month and day, a column called time may still hold the whole date.
    first_cells = (text for name in (day_name, *times) for text in table.cells[name].head(20))
    if dated or any(map(is_date, first_cells)):
        return table, columns
    # A column with an empty cell comes out of pandas as 2021.0.
    year, month, day = (
        table.cells[name].astype(str).replace(r"[.,]0+$", "", regex=True)
        for name in (year_name, month_name, day_name)
    )
    lacking = np.any([matches(part, BLANK) for part in (year, month, day)], axis=0)
    dates = (year + "-" + month + "-" + day).mask(lacking, "")
    clock = table.cells[times[0]].astype(str).str.extract(_CLOCK)[0] if len(times) == 1 else None
    return _as_date_column(table, columns, joined, dates, clock)


def _as_date_column(
    table: Table, columns: Columns, joined: list[str], dates: pd.Series, clock: pd.Series | None
) -> tuple[Table, Columns]:
    """Add a column of `dates`, with any `clock` times."""
    if clock is not None:
        dates = dates.mask(clock.notna() & ~matches(dates, BLANK), dates + " " + clock)
    name = " + ".join(joined)
    cells = table.cells.assign(**{name: dates})
    units = {name: " ".join(table.units.get(part, "") for part in joined)}
    columns = Columns(table.source, cells.columns, {**columns.given, "date": name}, columns.section)
    return replace(table, cells=cells, units={**table.units, **units}), columns
