"""What the methods text needs to know. Its sentences are in templates/methods_text.html."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from snowmap.common.products import SATELLITES, VERSIONS, Product
from snowmap.mapping.probability import Weights
from snowmap.report.citations import Citation, dataset, told_apart
from snowmap.report.contents import Page
from snowmap.report.overview import Overview
from snowmap.steps.camera_tables import CameraOverview


class FillingUsed(NamedTuple):
    fill: str
    max_days: int
    weights: Weights


@dataclass
class Methods:
    page: Page
    cited: set[str] = field(default_factory=set)

    def cite(self, citation: Citation) -> str:
        self.cited.add(citation.full)
        return citation.short

    @property
    def outputs(self) -> Overview | CameraOverview | None:
        return self.page.current_maps or self.page.current_cameras

    @cached_property
    def products(self) -> list[Product]:
        """The products of the outputs, or else of the calibration. Simulated data has none."""
        if self.page.is_simulated:
            return []
        found = self.outputs.products if self.outputs else []
        if not found and self.page.calibration:
            found = [Product(**product) for product in self.page.calibration.products]
        stated = set(map(self._with_version, found or [Product(None, None, None)]))
        return sorted(stated, key=str)

    @property
    def datasets(self) -> dict[Product, Citation]:
        named = [product for product in self.products if product.name]
        return dict(zip(named, told_apart(list(map(dataset, named))), strict=True))

    def _with_version(self, product: Product) -> Product:
        fits = self.page.version in VERSIONS.get(product.instrument or "", ())
        return product._replace(version=product.version or (self.page.version if fits else None))

    @property
    def satellites(self) -> list[str]:
        """The satellites, in the order that their observations are used."""
        prefixes = {product.name[:3] for product in self.products if product.name}
        return [name for prefix, name in SATELLITES.items() if prefix in prefixes]

    @property
    def keys_to_set(self) -> list[str]:
        """The keys under [rasters] that would supply what the files' names do not say."""
        is_lacking = {
            "product": any(not product.name for product in self.products),
            "version": any(not product.version for product in self.products),
        }
        return [key for key in is_lacking if is_lacking[key]] if self.outputs else []

    @property
    def filling(self) -> FillingUsed | None:
        maps, cameras = self.page.current_maps, self.page.current_cameras
        if maps and maps.filling:
            return FillingUsed(maps.filling.fill, maps.filling.max_days, maps.filling.weights)
        if cameras:
            return FillingUsed(cameras.fill, cameras.max_days, cameras.weights)
        if maps and maps.seasons:
            return FillingUsed("both", maps.max_days, maps.season_weights)
        return None
