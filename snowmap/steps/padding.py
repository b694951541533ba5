"""The pixels that are fill on every day, as around a basin. They are not land."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from snowmap.archive import Domain, MapFacts
from snowmap.archive.masks import read_mask
from snowmap.common.files import fingerprint
from snowmap.incremental import Builder, Key, Kind, Made, Scratch
from snowmap.rasters.bits import unpack
from snowmap.rasters.cog import deflate

_DAYS_TO_TELL = 30


@dataclass(frozen=True)
class Padding:
    mask: str
    km2: list[float]  # by zone
    of: frozenset[str]  # the days' masks, so that a new day need not read them all again


PADDING = Kind("padding", Padding, is_cache=True)


def find_padding(domain: Domain, maps: Sequence[MapFacts], builder: Builder) -> Padding | None:
    masks = frozenset(facts.fill or "" for facts in maps)
    # Where clouds are stored as fill too, a few days cannot tell the two apart.
    can_tell = len(maps) >= _DAYS_TO_TELL or len(masks) < len(maps)
    if "" in masks or not (can_tell or any(facts.whole.cloud for facts in maps)):
        return None

    def find() -> Made[Padding]:
        old, needed = builder.outputs(PADDING).get(Key(domain.tile)), masks
        if old and old.facts.of <= masks and builder.store.has_array(old.facts.mask):
            needed = masks - old.facts.of | {old.facts.mask}
        arguments = domain, list(map(builder.store.array, needed)), builder.store.scratch
        mask, km2 = builder.runner.one("Finding padding", _shared_by_all, *arguments)
        return Made(Padding(mask, km2, masks), arrays=[mask])

    made_from = fingerprint(sorted(masks), domain.settings_hash, domain.zones_hash)
    return builder.cached(PADDING, Key(domain.tile), made_from, find)


def _shared_by_all(
    domain: Domain, masks: Sequence[Path], scratch: Scratch
) -> tuple[str, list[float]]:
    bits = read_mask(masks[0], domain.grid)
    for mask in masks[1:]:
        bits = bits & read_mask(mask, domain.grid)
    strips = [domain.surface(strip).areas([unpack(bits, strip)]) for strip in domain.grid.strips()]
    return scratch.keep_bytes(deflate(bits)), np.sum(strips, 0)[:, 0].round(6).tolist()
