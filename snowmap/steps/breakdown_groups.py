"""The user's columns as groups for a breakdown, under names that give no position away."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from snowmap.common.arrays import Array
from snowmap.errors import ConfigError
from snowmap.tables.cameras import Cameras
from snowmap.tables.columns import Columns, is_coordinate
from snowmap.tables.labels import OWN
from snowmap.tables.privacy import holds_position, is_a_coordinate

_MOST_LEVELS = 30


def public_names(names: list[str], camera: Array) -> list[str]:
    """The cameras' ids, with any id that is a position replaced by a row number."""
    first_rows = np.unique(camera, return_index=True)[1] + 2
    return [
        f"the camera on row {row} of pairs.csv" if holds_position(name) else name
        for name, row in zip(names, first_rows, strict=True)
    ]


def column_groups(
    name: str, frame: pd.DataFrame, cameras: Cameras | None, pixels: Array
) -> tuple[Array, list[str]]:
    """Each pair's group by a column of the labels or the cameras, and the groups' names."""
    leak = ConfigError(
        f'breakdowns: "{name}" would put positions in the report.\nUse another column.'
    )
    if is_coordinate(name):
        raise leak
    column = users_column(name, frame, cameras).astype(str)
    index, texts = pd.factorize(column, sort=True)
    if not all(re.fullmatch(r"([-+]?\d+([.,]\d+)?)?", text) for text in texts):
        if any(map(holds_position, texts)):
            raise leak
        # A code that is unique to each place may be its position, in a notation that we do not
        # know.
        places = pd.Series(pixels).groupby(index).nunique()
        codes = [text for text in texts if len(text) > 5 and len(re.findall(r"\d", text)) > 1]
        if pixels.any() and (places[texts != ""] == 1).all() and len(codes) > len(texts) / 2:
            camera, names = pd.factorize(frame["camera"])
            return text_groups(pd.Series(np.array(public_names(list(names), camera))[camera]))
        return text_groups(column)
    values = np.array([float(text.replace(",", ".") or "nan") for text in texts])[index]
    if is_a_coordinate(values, frame["lon"].to_numpy(), frame["lat"].to_numpy()):
        raise leak
    # A precise number may be a coordinate in a CRS that we do not know.
    precise = any(re.search(r"^[-+]?[1-9]\d{4,6}\b|[.,]\d\d[0-9]*[1-9]", text) for text in texts)
    return _quartiles(values) if len(texts) > 12 or precise else text_groups(column)


def users_column(name: str, frame: pd.DataFrame, cameras: Cameras | None) -> pd.Series:
    """Each pair's cell in a column of the labels or, failing that, of the cameras."""
    given = [] if cameras is None else list(cameras.columns)
    if OWN + name in frame:
        return frame[OWN + name].fillna("")
    if cameras and (found := Columns(cameras.source, given, {}, "cameras").named(name)):
        return pd.Series(np.r_[cameras.columns[found].to_numpy(object), [""]][frame["site"]])
    raise ConfigError(
        f'breakdowns: neither the labels nor the cameras have a column "{name}".\n'
        "Check its spelling."
    )


def _quartiles(values: Array) -> tuple[Array, list[str]]:
    """Group numbers by quartile. A minimum that fills a quarter of the rows gets its own group."""
    known = values[~np.isnan(values)]
    least, are_whole = known.min(), bool((known % 1 == 0).all())
    rest = known[known > least]
    is_common = 0 < len(rest) <= 0.75 * len(known) and least == float(f"{least:.3g}")
    if is_common:
        quantiles = np.quantile(rest, [1 / 3, 2 / 3])
    else:
        quantiles = np.quantile(known, [0.25, 0.5, 0.75])
    breaks = sorted({float(f"{q:.3g}") for q in (np.ceil(quantiles) if are_whole else quantiles)})
    between = [f"{low:g} to under {high:g}" for low, high in pairwise(breaks)]
    first = f"above {least:g} to under {breaks[0]:g}" if is_common else f"below {breaks[0]:g}"
    names = [f"{least:g}", first, *between, f"{breaks[-1]:g} and above", "(empty)"]
    index = np.select(
        [np.isnan(values), is_common & (values == least)],
        [len(names) - 1, 0],
        np.digitize(values, breaks) + 1,
    )
    return index, names


def text_groups(column: pd.Series) -> tuple[Array, list[str]]:
    """A group for each text, with numbers in order of size. Rare ones become "others"."""
    index, texts = pd.factorize(column.astype(str), sort=True)
    common = np.argsort(-np.bincount(index), kind="stable")[:_MOST_LEVELS].tolist()
    common.sort(key=lambda place: _natural_order(texts[place]))
    places = np.full(len(texts), len(common))
    places[common] = range(len(common))
    return places[index], [*(texts[n] or "(empty)" for n in common), "(others)"]


def _natural_order(text: str) -> list[str | float]:
    """Sorts "340 m" before "3050 m"."""
    parts = re.split(r"((?:^-)?\d+(?:[.,]\d+)?)", text)
    return [float(part.replace(",", ".")) if n % 2 else part for n, part in enumerate(parts)]
