"""Which granules a region has, or had and used, and whether those hold all of its area."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from snowmap.common.files import stamp
from snowmap.errors import InputError, UnreadableError
from snowmap.fetching.area import Area
from snowmap.fetching.blocks import part_in
from snowmap.fetching.source import QA_LAYER, SNOW_LAYER, FileName, Granule, Slot
from snowmap.incremental import Builder, Key, Kind, Made
from snowmap.rasters.partial import PartialRaster

# By a file's name, and kept when it is deleted. The list is empty if it is not a part.
PARTS = Kind("fetched parts", list[PartialRaster], is_cache=True)


class Holdings:
    def __init__(
        self,
        paths: Iterable[str],
        used: Iterable[str],
        area: Area,
        layers: Sequence[str],
        builder: Builder,
    ) -> None:
        self._paths = {Path(path).name: Path(path) for path in paths}
        self._area, self._layers, self._builder = area, layers, builder
        self._names: dict[Slot, list[FileName]] = defaultdict(list)
        for name in filter(None, map(FileName.of, {*self._paths, *used})):
            if name.layer in (None, SNOW_LAYER):
                self._names[name.slot].append(name)

    def lacking(self, offered: Iterable[Granule]) -> list[Granule]:
        """The latest production of each granule that is needed, with only the files that are."""
        in_order = sorted(offered, key=lambda granule: granule.name)
        lacking = []
        for granule in {granule.name.slot: granule for granule in in_order}.values():
            held = self._names[granule.name.slot]
            if not any(self._serves(name, granule.name) for name in held):
                files = {
                    name: url for name, url in granule.files.items() if not self._is_here(name)
                }
                parts = [part for name in held for part in self._parts(name.of_layer(SNOW_LAYER))]
                lacking.append(replace(granule, files=files, earlier=parts))
        return lacking

    def path_for(self, name: str, folder: Path) -> Path:
        """A file that lacks blocks gets them where it lies."""
        return self._paths.get(name, folder / name)

    def add(self, granule: Granule, folder: Path) -> None:
        """Record what has arrived, and delete any fetched blocks that it replaces."""
        for name in granule.files:
            self._paths[name] = self.path_for(name, folder)
            self._covers(name)
        replaced = [
            held for held in self._names[granule.name.slot] if held.layer and held != granule.name
        ]
        for name in (held.of_layer(layer) for held in replaced for layer in (SNOW_LAYER, QA_LAYER)):
            if name in self._paths and self._parts(name):
                self._paths.pop(name).unlink()

    def _serves(self, held: FileName, offered: FileName) -> bool:
        if held.production != offered.production or not held.layer:
            return held.production >= offered.production
        names = [held.of_layer(layer) for layer in self._layers]
        if held.of_layer(SNOW_LAYER) in self._paths:
            return all(map(self._is_here, names))
        # It was used and then deleted, and is not needed again unless it lacked something.
        recorded = [Key(name) in self._builder.outputs(PARTS) for name in names]
        return all(map(self._covers, names)) and (all(recorded) or not any(recorded))

    def _is_here(self, name: str) -> bool:
        return name in self._paths and self._covers(name)

    def _covers(self, name: str) -> bool:
        return all(self._area.blocks(part.tiling) <= part.blocks for part in self._parts(name))

    def _parts(self, name: str) -> list[PartialRaster]:
        path, stored = self._paths.get(name), self._builder.outputs(PARTS).get(Key(name))
        if not (path and path.suffix == ".tif" and path.exists()):
            return stored.facts if stored else []

        def look() -> Made[list[PartialRaster]]:
            with suppress(UnreadableError, InputError):  # the run will name it
                return Made(list(filter(None, [part_in(path)])))
            return Made(stored.facts if stored else [])

        return self._builder.cached(PARTS, Key(name), str(stamp(path)), look)
